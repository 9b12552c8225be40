// SPDX-License-Identifier: GPL-2.0
/* Rewrites any skb of a flow: one that is cloned, or an ICMP error. */
#include "output/rewrite.h"

/* For a received ICMP error, the result is 0 if its checksum is correct. */
__sum16 ringlb_compute_icmp_checksum(const struct ringlb_context *ctx)
{
	const struct ringlb_packet *pkt = &ctx->pkt;
	bool v6 = pkt->tuple.v6;
	struct ringlb_ip_params ip = { ringlb_ip_saddr(pkt->data, v6),
				       ringlb_ip_daddr(pkt->data, v6),
				       ringlb_icmp_proto(v6) };

	return ringlb_xmit_compute_checksum(ctx->skb, pkt->l4_offset, &ip, v6);
}

static void translate_icmp_error(const struct ringlb_context *ctx,
				 const struct ringlb_flow *flow,
				 enum ringlb_dir dir)
{
	const struct ringlb_packet *pkt = &ctx->pkt;
	struct icmphdr *icmp = ringlb_packet_l4(pkt);
	bool v6 = pkt->tuple.v6;
	struct ringlb_rewrite rewrite = ringlb_flow_get_rewrite(flow, dir, v6);
	const __be32 *saddr = rewrite.endpoints.saddr;

	if (!rewrite.translate)
		return;
	/* A backend that sees the client's address may see its router's too. */
	if (dir == RINGLB_TO_BACKEND && !flow->type.snat)
		saddr = ringlb_ip_saddr(pkt->data, v6);
	ringlb_rewrite_translate_error(pkt, rewrite.endpoints, saddr);
	icmp->checksum = 0;
	icmp->checksum = ringlb_compute_icmp_checksum(ctx);
	ctx->skb->ip_summed = CHECKSUM_NONE;
}

/*
 * Rewrites a routed packet, and leaves headroom for @encap_len bytes of outer
 * headers. After this, no ICMP error can quote the original packet.
 */
enum ringlb_verdict ringlb_rewrite_skb(struct ringlb_context *ctx,
				       const struct ringlb_flow *flow,
				       enum ringlb_dir dir, u32 encap_len)
{
	const struct net_device *dev = READ_ONCE(skb_dst(ctx->skb)->dev);

	if (skb_cow(ctx->skb, encap_len + LL_RESERVED_SPACE(dev)))
		return RINGLB_DROP_NO_MEMORY;
	ringlb_context_reload(ctx);
	if (ringlb_packet_is_icmp_error(&ctx->pkt))
		translate_icmp_error(ctx, flow, dir);
	if (ctx->pkt.tuple.v6)
		__ringlb_rewrite_skb(ctx, flow, dir, flow->type.dnat, true);
	else
		__ringlb_rewrite_skb(ctx, flow, dir, flow->type.dnat, false);
	return RINGLB_OK;
}
