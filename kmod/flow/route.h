/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flow's routes to its backend and its client. Every function needs RCU, and
 * a returned route is valid until the caller leaves it.
 */
#ifndef _RINGLB_FLOW_ROUTE_H
#define _RINGLB_FLOW_ROUTE_H

#include "flow/flow.h"
#include "route/cache.h"

/* How far a reply's source address can be trusted, given its interface. */
enum ringlb_reply_path {
	RINGLB_REPLY_SYMMETRIC, /* a route to the backend uses the interface */
	RINGLB_REPLY_ASYMMETRIC, /* none does, so the source may be spoofed */
	RINGLB_REPLY_FILTERED, /* rp_filter rejects the packet */
};

struct ringlb_route *ringlb_flow_get_route(const struct ringlb_flow *flow);
bool ringlb_flow_has_local_delivery(const struct ringlb_flow *flow);
struct dst_entry *ringlb_flow_lookup_marked_dst(const struct ringlb_flow *flow,
						enum ringlb_dir dir, u32 mark);
struct dst_entry *ringlb_flow_get_client_dst(struct ringlb_flow *flow);
bool ringlb_flow_is_symmetric_path(const struct ringlb_flow *flow,
				   const struct net_device *dev);
enum ringlb_reply_path
ringlb_flow_check_reply_path(const struct ringlb_flow *flow,
			     struct sk_buff *skb, u32 ingress);

/* Whether packets leave with the VIP as their outermost destination. */
static inline bool ringlb_flow_keeps_vip(const struct ringlb_flow *flow)
{
	return !flow->type.dnat && !flow->type.encap;
}

/* Whether the backend is this host, and gets the packets unchanged. */
static inline bool
ringlb_flow_is_local_delivery(const struct ringlb_flow *flow,
			      const struct ringlb_route *route)
{
	return route->result.is_local && !flow->type.dnat;
}

/* The route to the backend as it is cached: NULL, or not yet validated. */
static inline struct ringlb_route *
ringlb_flow_peek_route(const struct ringlb_flow *flow, bool keeps_vip)
{
	return rcu_dereference(flow->backend->routes[keeps_vip]);
}

/* A valid route to the backend, or NULL. */
static inline struct ringlb_route *
__ringlb_flow_get_route(struct net *net, const struct ringlb_flow *flow)
{
	struct ringlb_backend *backend = flow->backend;
	bool keeps_vip = ringlb_flow_keeps_vip(flow);

	return ringlb_route_get(&backend->routes[keeps_vip], net,
				ringlb_flow_get_vrf(flow),
				&backend->endpoint.addr, keeps_vip,
				backend->v6);
}

/* The XFRM_POLICY_* under which a packet in direction @dir is received. */
static inline int ringlb_flow_get_xfrm_dir(const struct ringlb_flow *flow,
					   enum ringlb_dir dir)
{
	/* Without source NAT, a reply is addressed to the client. */
	return dir == RINGLB_TO_CLIENT && !flow->type.snat ? XFRM_POLICY_FWD :
							     XFRM_POLICY_IN;
}

#endif /* _RINGLB_FLOW_ROUTE_H */
