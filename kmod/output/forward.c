// SPDX-License-Identifier: GPL-2.0
/*
 * The general output path. It handles stale routes, TTL expiry, IPsec, packets
 * over the MTU, and local clients and backends.
 */
#include <linux/moduleparam.h>

#include "flow/route.h"
#include "output/forward.h"
#include "output/mss.h"
#include "output/mtu.h"
#include "output/reject.h"
#include "output/rewrite.h"
#include "output/tunnel.h"
#include "route/xfrm.h"

DEFINE_STATIC_KEY_FALSE(ringlb_slow_path_key);
static bool force_slow_path;

static int set_force_slow_path(const char *value,
			       const struct kernel_param *param)
{
	int err = param_set_bool(value, param);

	if (force_slow_path)
		static_branch_enable(&ringlb_slow_path_key);
	else
		static_branch_disable(&ringlb_slow_path_key);
	return err;
}

static const struct kernel_param_ops force_slow_path_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_force_slow_path,
	.get = param_get_bool,
};

module_param_cb(force_slow_path, &force_slow_path_ops, &force_slow_path, 0644);
MODULE_PARM_DESC(force_slow_path,
		 "Send every packet through the general path, for debugging");

/* Whether no IPsec policy covers packets like @tuple to the backend's address. */
static bool is_next_hop_unprotected(const struct ringlb_context *ctx,
				    const struct ringlb_flow *flow,
				    struct ringlb_tuple tuple)
{
	struct dst_entry *dst;
	bool is_unprotected;

	tuple.daddr = flow->backend->endpoint.addr;
	dst = ringlb_xfrm_lookup(ctx->lb->net, ctx->skb, &tuple);
	is_unprotected = dst == skb_dst(ctx->skb);
	dst_release(dst);
	return is_unprotected;
}

/* This must precede the MTU check, since a transform lowers the MTU. */
static enum ringlb_verdict apply_xfrm_policy(const struct ringlb_context *ctx,
					     const struct ringlb_flow *flow,
					     struct ringlb_endpoints endpoints,
					     enum ringlb_dir dir)
{
	/* An ICMP error is matched as the packet that it quotes (RFC 4301, 6.2). */
	struct ringlb_tuple tuple = ctx->pkt.tuple;

	ringlb_tuple_set_endpoints(&tuple, endpoints, tuple.v6);
	/* A policy for the backend cannot carry a packet that is for the VIP. */
	if (dir == RINGLB_TO_BACKEND && ringlb_flow_keeps_vip(flow) &&
	    !is_next_hop_unprotected(ctx, flow, tuple))
		return RINGLB_DROP_IPSEC;
	return ringlb_xfrm_apply(ctx->lb->net, ctx->skb, &tuple) ?
		       RINGLB_DROP_IPSEC :
		       RINGLB_OK;
}

/*
 * A local client sends from the VIP, so the route to it has the path MTU that
 * the client learned toward the backends. That MTU does not apply to replies.
 */
static enum ringlb_verdict
forward_to_local_client(struct ringlb_context *ctx,
			const struct ringlb_flow *flow)
{
	struct dst_entry *dst = skb_dst(ctx->skb);
	enum ringlb_verdict verdict;

	verdict = ringlb_rewrite_skb(ctx, flow, RINGLB_TO_CLIENT, 0);
	if (!verdict)
		ringlb_xmit_to_neighbour(ctx->skb, dst, READ_ONCE(dst->dev),
					 ctx->pkt.tuple.v6);
	return verdict;
}

/*
 * Sets the skb's route, in direction @dir. @route is that to the backend, or
 * NULL for the client.
 *
 * A mark does not affect an on-link backend: a routing table that selects an
 * uplink usually has nothing but a default route.
 */
static bool set_route(const struct ringlb_context *ctx,
		      struct ringlb_flow *flow,
		      const struct ringlb_route *route, enum ringlb_dir dir)
{
	bool v6 = route ? flow->backend->v6 : flow->type.v6;
	struct sk_buff *skb = ctx->skb;
	struct dst_entry *dst;

	if (!skb->mark || !ringlb_route_has_rules(ctx->lb->net, v6) ||
	    (route && route->result.is_on_link)) {
		dst = route ? route->result.dst :
			      ringlb_flow_get_client_dst(flow);
		ringlb_skb_set_dst(skb, dst);
	} else {
		dst = ringlb_flow_lookup_marked_dst(flow, dir, skb->mark);
		skb_dst_drop(skb);
		skb_dst_set(skb, dst);
	}
	return dst;
}

/**
 * ringlb_forward_packet - route, rewrite and send a packet; needs RCU
 * @ctx: a packet of @flow, or an ICMP error about one
 * @flow: in the table; or a template, if @dir is RINGLB_TO_BACKEND
 * @dir: the packet's direction
 *
 * Return: RINGLB_PASS, with the packet unchanged, if this host is its backend.
 */
enum ringlb_verdict ringlb_forward_packet(struct ringlb_context *ctx,
					  struct ringlb_flow *flow,
					  enum ringlb_dir dir)
{
	bool v6 = ctx->pkt.tuple.v6;
	struct ringlb_rewrite rewrite = ringlb_flow_get_rewrite(flow, dir, v6);
	const struct ringlb_route *route = NULL;
	struct net *net = ctx->lb->net;
	struct sk_buff *skb = ctx->skb;
	enum ringlb_verdict verdict;
	u32 mtu;

	if (dir == RINGLB_TO_BACKEND) {
		route = ringlb_flow_get_route(flow);
		if (!route)
			return RINGLB_DROP_NO_ROUTE;
		if (ringlb_flow_is_local_delivery(flow, route))
			return RINGLB_PASS;
		if (!route->result.is_on_link && ringlb_flow_keeps_vip(flow))
			return RINGLB_DROP_NOT_ON_LINK;
	}
	if (!set_route(ctx, flow, route, dir))
		return RINGLB_DROP_NO_ROUTE;
	if (ringlb_ip_ttl(ctx->pkt.data, v6) <= 1)
		return ringlb_reject_with_error(ctx, flow, RINGLB_DROP_TTL, 0);

	if (route && rewrite.encap)
		return ringlb_tunnel_forward(ctx, flow, route, rewrite.encap);

	if (ringlb_xfrm_has_policy(net, XFRM_POLICY_OUT)) {
		verdict = apply_xfrm_policy(ctx, flow, rewrite.endpoints, dir);
		if (verdict)
			return verdict;
	}
	if (!route && ringlb_dst_is_local(skb_dst(skb), v6))
		return forward_to_local_client(ctx, flow);
	mtu = dst_mtu(skb_dst(skb));
	verdict = ringlb_mtu_enforce(ctx, flow, mtu);
	if (!verdict && flow->type.dnat && ringlb_mss_is_announced(&ctx->pkt))
		verdict = ringlb_mss_clamp(ctx,
					   ringlb_mss_get_limit(skb->dev, flow,
								dir, mtu, v6));
	if (verdict)
		return verdict;
	verdict = ringlb_rewrite_skb(ctx, flow, dir, 0);
	if (verdict)
		return verdict;

	/* Conntrack would never see a local backend's replies. */
	if (route && route->result.is_local)
		ringlb_skb_set_untracked(skb);
	ringlb_xmit_routed(ctx->lb, skb, ctx->in_firewall, v6);
	return RINGLB_OK;
}
