/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cached routes to backends and VIPs. A slot is an RCU pointer in a backend or
 * a service. A route is immutable; a stale one is replaced in its slot.
 */
#ifndef _RINGLB_ROUTE_CACHE_H
#define _RINGLB_ROUTE_CACHE_H

#include "route/lookup.h"

#define RINGLB_ROUTE_MAX_INGRESSES 8

/**
 * struct ringlb_route_ingress - an interface on which replies passed rp_filter
 * @ifindex: 0 in an unused entry
 * @rp_filter: the setting under which they passed. Changing it flushes no route.
 * @is_reverse_path: a route to the backend uses this interface
 */
struct ringlb_route_ingress {
	u32 ifindex;
	u8 rp_filter;
	bool is_reverse_path;
};

/**
 * struct ringlb_route - a cached route
 * @result: of the lookup; holds a reference to its dst
 * @ifindex: of the dst's device
 * @can_xmit_direct: packets can go straight to the route's neighbour
 * @ingresses: other interfaces that replies arrive on. A route that has any
 *	belongs to one backend; otherwise backends with equal routes share it.
 * @ref: one for each slot that points to it
 * @rcu: for freeing
 *
 * A cached route does not block the removal of its device: the stack then
 * points the dst at the blackhole device and marks it obsolete.
 */
struct ringlb_route {
	struct ringlb_route_result result;
	u32 ifindex;
	bool can_xmit_direct;
	struct ringlb_route_ingress ingresses[RINGLB_ROUTE_MAX_INGRESSES];
	refcount_t ref;
	struct rcu_head rcu;
};

void ringlb_route_replace(struct ringlb_route __rcu **slot,
			  struct ringlb_route *route);
struct ringlb_route *ringlb_route_renew(struct ringlb_route __rcu **slot,
					struct net *net, int vrf,
					const struct in6_addr *addr,
					bool as_next_hop);
void ringlb_route_set_input4(struct ringlb_route __rcu **slot, struct net *net,
			     struct sk_buff *skb);
void ringlb_route_add_ingress(struct ringlb_route __rcu **slot,
			      const struct ringlb_route *route, u32 index,
			      struct ringlb_route_ingress ingress);

/**
 * ringlb_route_get - get a valid route to an address
 * @slot: where the route is cached
 * @net: the network namespace
 * @vrf: the ifindex of the VRF device, or 0
 * @addr: the destination
 * @as_next_hop: packets on this route have another destination than @addr
 * @v6: the family of @addr
 *
 * Return: the route, valid until the caller leaves RCU, or NULL.
 */
static inline struct ringlb_route *
ringlb_route_get(struct ringlb_route __rcu **slot, struct net *net, int vrf,
		 const struct in6_addr *addr, bool as_next_hop, bool v6)
{
	struct ringlb_route *route = rcu_dereference(*slot);

	if (likely(route && ringlb_dst_is_valid(net, route->result.dst,
						route->result.cookie, v6)))
		return route;
	return ringlb_route_renew(slot, net, vrf, addr, as_next_hop);
}

#endif /* _RINGLB_ROUTE_CACHE_H */
