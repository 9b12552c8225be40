// SPDX-License-Identifier: GPL-2.0
/* The general path of encapsulation: IPsec, fragmentation and nested offloads. */
#include "output/encap.h"
#include "output/mtu.h"
#include "output/reject.h"
#include "output/rewrite.h"
#include "output/tunnel.h"
#include "route/xfrm.h"

/* Consumes @skb only if it returns true. */
static bool encapsulate_and_send(const struct ringlb_context *ctx,
				 struct sk_buff *skb,
				 const struct ringlb_encap_params *params,
				 bool v6)
{
	if (ringlb_encap_push(ctx->lb->net, skb, params, v6))
		return false;
	ringlb_xmit_routed(ctx->lb, skb, ctx->in_firewall, v6);
	return true;
}

/* Completes segmentation and checksum offload in software, and then sends. */
static enum ringlb_verdict
send_segments(const struct ringlb_context *ctx, struct sk_buff *skb,
	      const struct ringlb_encap_params *params, u32 encap_len, bool v6)
{
	struct net_device *dev = READ_ONCE(skb_dst(skb)->dev);
	struct sk_buff *segments = skb, *next;

	if (skb_is_gso(skb)) {
		skb_reset_mac_header(skb);
		skb->dev = dev;
		segments = skb_gso_segment(skb, 0);
		if (IS_ERR_OR_NULL(segments))
			return RINGLB_DROP_OFFLOAD;
		consume_skb(skb);
	}

	skb_list_walk_safe(segments, skb, next) {
		skb_mark_not_on_list(skb);
		skb->encapsulation = 0;
		if ((skb->ip_summed == CHECKSUM_PARTIAL &&
		     skb_checksum_help(skb)) ||
		    skb_cow_head(skb, encap_len + LL_RESERVED_SPACE(dev)) ||
		    !encapsulate_and_send(ctx, skb, params, v6)) {
			ringlb_count_drop(ctx->lb, RINGLB_DROP_NO_MEMORY);
			kfree_skb_reason(skb, SKB_DROP_REASON_NOMEM);
		}
	}
	return RINGLB_OK;
}

/* IPsec policy is matched against the outer headers. */
static int apply_xfrm_policy(struct net *net, struct sk_buff *skb,
			     const struct ringlb_encap_params *params, bool v6)
{
	struct ringlb_endpoints endpoints = { params->ip.saddr,
					      params->ip.daddr, params->sport,
					      params->dport };
	struct ringlb_tuple outer = { .proto = params->ip.proto };

	ringlb_tuple_set_endpoints(&outer, endpoints, v6);
	return ringlb_xfrm_apply(net, skb, &outer);
}

/* Rejects a packet that is too big, or sets @fragment for the outer packet. */
static enum ringlb_verdict enforce_mtu(const struct ringlb_context *ctx,
				       const struct ringlb_flow *flow,
				       u32 encap_len, bool *fragment)
{
	u32 min_mtu = ctx->pkt.tuple.v6 ? IPV6_MIN_MTU : IPV4_MIN_MTU;
	struct sk_buff *skb = ctx->skb;
	u32 outer_mtu = dst_mtu(skb_dst(skb));
	u32 inner_mtu = outer_mtu - min(outer_mtu, encap_len);

	if (!skb_is_gso(skb) && skb->len + encap_len > IP_MAX_MTU)
		return ringlb_reject_with_error(ctx, flow, RINGLB_DROP_TOO_BIG,
						inner_mtu);
	*fragment = !ringlb_mtu_allows(skb, inner_mtu);

	/* The sender of a reassembled datagram already accepts fragmentation. */
	if (skb->ignore_df)
		return RINGLB_OK;
	return ringlb_mtu_enforce(ctx, flow, max(inner_mtu, min_mtu));
}

/* The skb's dst must be that of @route, and its TTL above 1. */
enum ringlb_verdict ringlb_tunnel_forward(struct ringlb_context *ctx,
					  const struct ringlb_flow *flow,
					  const struct ringlb_route *route,
					  enum ringlb_encap encap)
{
	bool v6 = flow->backend->v6;
	u32 encap_len = ringlb_encap_get_len(encap, v6);
	struct ringlb_encap_params params;
	struct net *net = ctx->lb->net;
	struct sk_buff *skb = ctx->skb;
	enum ringlb_verdict verdict;

	if (!route->result.has_saddr)
		return RINGLB_DROP_NO_SOURCE;
	params = ringlb_encap_get_params(&ctx->pkt, flow, route, encap,
					 ctx->pkt.tuple.v6, v6);
	if (ringlb_xfrm_has_policy(net, XFRM_POLICY_OUT) &&
	    apply_xfrm_policy(net, skb, &params, v6))
		return RINGLB_DROP_IPSEC;

	verdict = enforce_mtu(ctx, flow, encap_len, &params.ip.may_fragment);
	if (verdict)
		return verdict;
	verdict = ringlb_rewrite_skb(ctx, flow, RINGLB_TO_BACKEND, encap_len);
	if (verdict)
		return verdict;
	skb_set_transport_header(skb, ctx->pkt.l4_offset);

	if (!ringlb_encap_can_offload(skb, encap_len))
		return send_segments(ctx, skb, &params, encap_len, v6);
	return encapsulate_and_send(ctx, skb, &params, v6) ?
		       RINGLB_OK :
		       RINGLB_DROP_NO_MEMORY;
}
