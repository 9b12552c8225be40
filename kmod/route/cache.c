// SPDX-License-Identifier: GPL-2.0
/* Allocation, sharing and replacement of cached routes. */
#include <linux/hash.h>

#include "base/netns.h"
#include "route/cache.h"

/* The bytes of a route that decide whether it equals another. */
#define ROUTE_KEY_LEN offsetof(struct ringlb_route, ref)

/*
 * The newest routes, by a hash of their dst. Backends on one link have equal
 * routes, and sharing one saves their packets a cache miss. These pointers hold
 * no reference.
 */
static struct ringlb_route __rcu *recent_routes[64];

static struct ringlb_route __rcu **get_recent_slot(const struct dst_entry *dst)
{
	return &recent_routes[hash_ptr(dst, ilog2(ARRAY_SIZE(recent_routes)))];
}

/* Moves a reference to @route, which may be NULL, into @slot. */
void ringlb_route_replace(struct ringlb_route __rcu **slot,
			  struct ringlb_route *route)
{
	struct ringlb_route *old;

	/* NOLINTNEXTLINE(bugprone-branch-clone): xchg() switches on the size. */
	old = unrcu_pointer(xchg(slot, RCU_INITIALIZER(route)));
	if (!old || !refcount_dec_and_test(&old->ref))
		return;
	cmpxchg(get_recent_slot(old->result.dst), RCU_INITIALIZER(old), NULL);
	dst_release(old->result.dst);
	kfree_rcu(old, rcu);
}

/* Consumes the dst reference of @template, also on failure. */
static struct ringlb_route *alloc_route(const struct ringlb_route *template)
{
	struct ringlb_route *route =
		kmemdup(template, sizeof(*template), GFP_ATOMIC | __GFP_NOWARN);

	if (route)
		refcount_set(&route->ref, 1);
	else
		dst_release(template->result.dst);
	return route;
}

/* Like alloc_route(), but reuses a recent route that equals @template. */
static struct ringlb_route *
get_shared_route(const struct ringlb_route *template)
{
	struct ringlb_route __rcu **slot =
		get_recent_slot(template->result.dst);
	struct ringlb_route *route = rcu_dereference(*slot);

	if (route && !memcmp(route, template, ROUTE_KEY_LEN) &&
	    refcount_inc_not_zero(&route->ref)) {
		dst_release(template->result.dst);
		return route;
	}
	route = alloc_route(template);
	if (route)
		rcu_assign_pointer(*slot, route);
	return route;
}

/*
 * The slow half of ringlb_route_get().
 *
 * With @as_next_hop the dst must contain its next hop, since the neighbour
 * cannot be derived from the packet. Otherwise it should not: a dst without
 * one learns the path MTU, and is shared by all backends on a link.
 */
struct ringlb_route *ringlb_route_renew(struct ringlb_route __rcu **slot,
					struct net *net, int vrf,
					const struct in6_addr *addr,
					bool as_next_hop)
{
	struct ringlb_route template, *route;
	struct ringlb_route_result *result = &template.result;

	/* get_shared_route() compares the padding too. */
	memset(&template, 0, sizeof(template));
	if (!ringlb_route_lookup(net, vrf, addr,
				 as_next_hop ? FLOWI_FLAG_KNOWN_NH : 0, result))
		return NULL;
	template.ifindex = READ_ONCE(result->dst->dev)->ifindex;
	set_bit(template.ifindex % RINGLB_ROUTE_DEVICE_SLOTS,
		ringlb_net(net)->route_devices);
	template.can_xmit_direct = ringlb_dst_can_xmit_direct(result->dst) &&
				   !result->is_local &&
				   (result->is_on_link || !as_next_hop);
	route = get_shared_route(&template);
	if (route)
		ringlb_route_replace(slot, route);
	return route;
}

/*
 * Gives an IPv4 packet for a local address its input route, from @slot if that
 * is valid. The caller has validated the source address. Needs RCU.
 */
void ringlb_route_set_input4(struct ringlb_route __rcu **slot, struct net *net,
			     struct sk_buff *skb)
{
	const struct ringlb_route *route = rcu_dereference(*slot);
	const struct iphdr *ip = ip_hdr(skb);
	struct dst_entry *dst;

	if (likely(route &&
		   ringlb_dst_is_valid(net, route->result.dst, 0, false))) {
		ringlb_skb_set_dst(skb, route->result.dst);
		return;
	}
	skb_dst_drop(skb);
	if (ip_route_input_noref(skb, ip->daddr, ip->saddr, 0, skb->dev))
		return;
	/* Only its realm depends on the source address. */
	dst = skb_dst(skb);
	if (ringlb_dst_is_local(dst, false) && !dst_tclassid(skb) &&
	    dst_hold_safe(dst))
		ringlb_route_replace(slot, alloc_route(&(struct ringlb_route){
						   .result.dst = dst }));
}

/* Puts a copy of @route, with @ingress at @index, in @slot. Best effort. */
void ringlb_route_add_ingress(struct ringlb_route __rcu **slot,
			      const struct ringlb_route *route, u32 index,
			      struct ringlb_route_ingress ingress)
{
	struct ringlb_route template = {}, *copy;

	if (!dst_hold_safe(route->result.dst))
		return;
	memcpy(&template, route, ROUTE_KEY_LEN);
	template.ingresses[index] = ingress;
	copy = alloc_route(&template);
	if (copy)
		ringlb_route_replace(slot, copy);
}
