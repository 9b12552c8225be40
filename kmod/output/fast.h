/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast output path. It only tests that a packet needs none of the work of
 * ringlb_forward_packet(), and then applies the same rewrite, inline.
 */
#ifndef _RINGLB_OUTPUT_FAST_H
#define _RINGLB_OUTPUT_FAST_H

#include "flow/route.h"
#include "flow/track.h"
#include "output/encap.h"
#include "output/mss.h"
#include "output/mtu.h"
#include "output/rewrite.h"

enum ringlb_fast_caller {
	RINGLB_FAST_HOOK, /* has only found the flow */
	RINGLB_FAST_TRACKED, /* has updated the flow's state from the packet */
	RINGLB_FAST_CREATED, /* has created the flow, and validated its route */
};

/* Whether the skb can go to the neighbour of @dst, with @encap_len bytes more. */
static inline bool ringlb_fast_is_eligible(const struct ringlb_context *ctx,
					   const struct ringlb_flow *flow,
					   struct dst_entry *dst, u32 cookie,
					   const struct net_device *dev,
					   enum ringlb_fast_caller caller,
					   u32 encap_len, u32 *mtu, bool v6)
{
	struct net *net = ctx->lb->net;
	struct sk_buff *skb = ctx->skb;

	if (unlikely((caller != RINGLB_FAST_CREATED &&
		      !ringlb_dst_is_valid(net, dst, cookie, v6)) ||
		     (unlikely(ringlb_route_has_rules(net, v6)) &&
		      (skb->mark || ringlb_flow_marks_packets(flow))) ||
		     ringlb_xfrm_has_any_policy(net, skb) || skb->ignore_df ||
		     skb_cloned(skb) ||
		     skb_headroom(skb) < encap_len + LL_RESERVED_SPACE(dev)))
		return false;
	*mtu = ringlb_dst_get_mtu(dst, dev, v6);
	return *mtu >= encap_len && ringlb_mtu_allows(skb, *mtu - encap_len);
}

/* @inner_v6 is the packet's family, and @v6 the backend's. */
static inline enum ringlb_verdict ringlb_fast_forward_tunnel(
	const struct ringlb_context *ctx, struct ringlb_flow *flow, u16 flags,
	enum ringlb_encap encap, enum ringlb_fast_caller caller, bool inner_v6,
	bool v6)
{
	const struct ringlb_route *route = ringlb_flow_peek_route(flow, false);
	u32 encap_len = ringlb_encap_get_len(encap, v6);
	struct ringlb_encap_params params __uninitialized;
	struct sk_buff *skb = ctx->skb;
	struct net_device *dev;
	u32 mtu;

	if (unlikely(!route || !route->can_xmit_direct ||
		     !route->result.has_saddr ||
		     !ringlb_encap_can_offload(skb, encap_len) ||
		     (!ctx->in_firewall &&
		      ringlb_encap_meets_other_chains(ctx->lb, flow, inner_v6,
						      v6))))
		return RINGLB_PASS;
	dev = READ_ONCE(route->result.dst->dev);
	if (unlikely(!ringlb_fast_is_eligible(ctx, flow, route->result.dst,
					      route->result.cookie, dev, caller,
					      encap_len, &mtu, v6)))
		return RINGLB_PASS;

	if (caller == RINGLB_FAST_HOOK)
		ringlb_track_packet(flow, flags, &ctx->pkt, RINGLB_TO_BACKEND);
	params = ringlb_encap_get_params(&ctx->pkt, flow, route, encap,
					 inner_v6, v6);
	__ringlb_rewrite_skb(ctx, flow, RINGLB_TO_BACKEND, false, inner_v6);
	ringlb_skb_set_dst(skb, route->result.dst);
	skb_set_transport_header(skb, ctx->pkt.l4_offset);
	if (unlikely(ringlb_encap_push(ctx->lb->net, skb, &params, v6)))
		return RINGLB_DROP_NO_MEMORY;
	ringlb_xmit_direct(ctx->lb, skb, route->result.dst, dev,
			   ctx->in_firewall, v6);
	return RINGLB_OK;
}

static inline enum ringlb_verdict
ringlb_fast_forward_dst(const struct ringlb_context *ctx,
			struct ringlb_flow *flow, u16 flags,
			struct dst_entry *dst, u32 cookie, enum ringlb_dir dir,
			bool dnat, enum ringlb_fast_caller caller, bool v6)
{
	struct net_device *dev = READ_ONCE(dst->dev);
	u32 mtu;

	if (unlikely(!ringlb_fast_is_eligible(ctx, flow, dst, cookie, dev,
					      caller, 0, &mtu, v6)))
		return RINGLB_PASS;
	/* The hooks have excluded a SYN with too large an MSS. */
	if (dnat && caller != RINGLB_FAST_HOOK &&
	    ringlb_mss_is_announced(&ctx->pkt) &&
	    unlikely(ringlb_mss_may_exceed(
		    &ctx->pkt,
		    ringlb_mss_get_limit(ctx->skb->dev, flow, dir, mtu, v6))))
		return RINGLB_PASS;

	if (caller == RINGLB_FAST_HOOK)
		ringlb_track_packet(flow, flags, &ctx->pkt, dir);
	__ringlb_rewrite_skb(ctx, flow, dir, dnat, v6);
	ringlb_skb_set_dst(ctx->skb, dst);
	ringlb_xmit_direct(ctx->lb, ctx->skb, dst, dev, ctx->in_firewall, v6);
	return RINGLB_OK;
}

static inline enum ringlb_verdict
ringlb_fast_forward_backend(const struct ringlb_context *ctx,
			    struct ringlb_flow *flow, u16 flags, bool dnat,
			    enum ringlb_fast_caller caller, bool v6)
{
	const struct ringlb_route *route = ringlb_flow_peek_route(flow, !dnat);

	if (unlikely(!route || !route->can_xmit_direct))
		return RINGLB_PASS;
	return ringlb_fast_forward_dst(ctx, flow, flags, route->result.dst,
				       route->result.cookie, RINGLB_TO_BACKEND,
				       dnat, caller, v6);
}

/**
 * ringlb_fast_forward - forward a packet, if it is eligible for the fast path
 * @ctx: the packet; not an ICMP error
 * @flow: its flow
 * @flags: @flow->flags, as the caller has read them
 * @dir: the packet's direction; a constant, like the following parameters
 * @caller: what has been done for the packet
 * @v6: the packet's family
 *
 * Return: RINGLB_PASS, with nothing changed, if the packet needs
 * ringlb_forward_packet().
 */
static inline enum ringlb_verdict
ringlb_fast_forward(const struct ringlb_context *ctx, struct ringlb_flow *flow,
		    u16 flags, enum ringlb_dir dir,
		    enum ringlb_fast_caller caller, bool v6)
{
	if (unlikely(ringlb_ip_ttl(ctx->pkt.data, v6) <= 1))
		return RINGLB_PASS;

	if (dir == RINGLB_TO_CLIENT) {
		struct dst_entry *dst = rcu_dereference(flow->client_dst);

		if (unlikely(!dst || !ringlb_dst_can_xmit_direct(dst)))
			return RINGLB_PASS;
		return ringlb_fast_forward_dst(
			ctx, flow, flags, dst,
			v6 ? READ_ONCE(flow->client_cookie) : 0, dir,
			flow->type.dnat, caller, v6);
	}

	/* The compiler makes a copy for each call, without the others' tests. */
	if (flow->type.dnat)
		return ringlb_fast_forward_backend(ctx, flow, flags, true,
						   caller, v6);
	if (!flow->type.encap)
		return ringlb_fast_forward_backend(ctx, flow, flags, false,
						   caller, v6);
	if (flow->backend->v6 != v6)
		return ringlb_fast_forward_tunnel(
			ctx, flow, flags, flow->type.encap, caller, v6, !v6);
	if (flow->type.encap == RINGLB_ENCAP_IPIP)
		return ringlb_fast_forward_tunnel(
			ctx, flow, flags, RINGLB_ENCAP_IPIP, caller, v6, v6);
	return ringlb_fast_forward_tunnel(ctx, flow, flags, flow->type.encap,
					  caller, v6, v6);
}

#endif /* _RINGLB_OUTPUT_FAST_H */
