/* SPDX-License-Identifier: GPL-2.0 */
/* Applies a flow's &struct ringlb_rewrite to an skb, and counts the packet. */
#ifndef _RINGLB_OUTPUT_REWRITE_H
#define _RINGLB_OUTPUT_REWRITE_H

#include "flow/rewrite.h"
#include "output/xmit.h"
#include "packet/skb.h"

__sum16 ringlb_compute_icmp_checksum(const struct ringlb_context *ctx);
enum ringlb_verdict ringlb_rewrite_skb(struct ringlb_context *ctx,
				       const struct ringlb_flow *flow,
				       enum ringlb_dir dir, u32 encap_len);

static inline enum ringlb_csum_state
ringlb_skb_get_csum_state(const struct sk_buff *skb, const void *l4)
{
	/* CHECKSUM_PARTIAL can also refer to a packet that this one carries. */
	if (likely(skb->ip_summed != CHECKSUM_PARTIAL) ||
	    (skb_checksum_start(skb) != l4 &&
	     !(skb_shinfo(skb)->gso_type & SKB_GSO_UDP_TUNNEL_CSUM)))
		return RINGLB_CSUM_COMPLETE;
	return RINGLB_CSUM_PSEUDO_HEADER;
}

/* ringlb_rewrite_packet() for a writable skb, whose metadata is cleared too. */
static inline void __ringlb_rewrite_skb(const struct ringlb_context *ctx,
					const struct ringlb_flow *flow,
					enum ringlb_dir dir, bool dnat, bool v6)
{
	struct sk_buff *skb = ctx->skb;

	skb_forward_csum(skb);
	ringlb_rewrite_packet(
		&ctx->pkt, flow, dir, dnat,
		ringlb_skb_get_csum_state(skb, ringlb_packet_l4(&ctx->pkt)),
		v6);
	ringlb_xmit_scrub(skb, ctx->in_firewall);
}

#endif /* _RINGLB_OUTPUT_REWRITE_H */
