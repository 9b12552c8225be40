// SPDX-License-Identifier: GPL-2.0
/* Finds the MSS option of a TCP header, and lowers it. */
#include "output/mss.h"

/* The offset of the MSS value in the linear header @tcp, or 0 if it has none. */
static u32 find_mss(const struct tcphdr *tcp)
{
	u32 offset = sizeof(*tcp), len = __tcp_hdrlen(tcp);
	const u8 *bytes = (const u8 *)tcp;

	while (offset + TCPOLEN_MSS <= len && bytes[offset] != TCPOPT_EOL) {
		if (bytes[offset] == TCPOPT_MSS &&
		    bytes[offset + 1] == TCPOLEN_MSS)
			return offset + TCPOLEN_MSS - sizeof(__be16);
		offset += bytes[offset] == TCPOPT_NOP ?
				  1 :
				  max_t(u8, bytes[offset + 1], 1);
	}
	return 0;
}

/* Lowers the MSS of a packet that ringlb_mss_is_announced() accepts to @limit. */
enum ringlb_verdict ringlb_mss_clamp(struct ringlb_context *ctx, u32 limit)
{
	struct tcphdr *tcp = ringlb_packet_l4(&ctx->pkt);
	u32 offset;
	u16 old, new;

	if (skb_ensure_writable(ctx->skb,
				ctx->pkt.l4_offset + __tcp_hdrlen(tcp)))
		return RINGLB_DROP_NO_MEMORY;
	ringlb_context_reload(ctx);
	tcp = ringlb_packet_l4(&ctx->pkt);
	offset = find_mss(tcp);
	old = offset ? get_unaligned_be16((u8 *)tcp + offset) : 0;
	if (old <= limit)
		return RINGLB_OK;

	new = limit;
	put_unaligned_be16(new, (u8 *)tcp + offset);
	/* At an odd offset, the two bytes are in different words of the checksum. */
	if (offset % 2) {
		old = swab16(old);
		new = swab16(new);
	}
	inet_proto_csum_replace2(&tcp->check, ctx->skb, htons(old), htons(new),
				 false);
	return RINGLB_OK;
}
