// SPDX-License-Identifier: GPL-2.0
/* Reverse-path checks for packets that bypass input routing. All need RCU. */
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/route.h>

#include "base/compat.h"
#include "route/rp_filter.h"

/*
 * Applies the rp_filter sysctl of skb->dev to an IPv4 packet; IPv6 has none.
 * The packet is routed as if it were addressed to @vip, which is local, so the
 * result does not depend on whether forwarding is enabled.
 */
bool ringlb_rp_filter_accepts(struct sk_buff *skb, __be32 vip)
{
	if (!ringlb_rp_filter_get_mode(skb->dev))
		return true;
	skb_dst_drop(skb);
	if (ip_route_input_noref(skb, vip, ip_hdr(skb)->saddr, 0, skb->dev))
		return false;
	skb_dst_drop(skb);
	return true;
}

/* Whether @fl has a unicast route; if @dev is set, with a next hop on @dev. */
static bool has_unicast_route4(struct net *net, struct flowi4 *fl,
			       const struct net_device *dev)
{
	struct fib_result res __uninitialized;

	return !fib_lookup(net, fl, &res, 0) && res.type == RTN_UNICAST &&
	       (!dev || fib_info_nh_uses_dev(res.fi, dev));
}

/*
 * Whether the source of an IPv4 packet certainly has a route; if @strict,
 * through @dev. Valid only in a namespace that has no routing rules.
 */
__flatten bool ringlb_has_reverse_route4(struct net *net,
					 const struct net_device *dev,
					 const struct iphdr *ip, bool strict)
{
	struct flowi4 fl = { .daddr = ip->saddr };

	/* A nonzero DSCP can select another route. */
	return !(ip->tos & INET_DSCP_MASK) &&
	       has_unicast_route4(net, &fl, strict ? dev : NULL);
}

/* Whether two IPv6 routes are next hops of one multipath route, or equal. */
static bool is_same_route6(const struct rt6_info *a, const struct rt6_info *b)
{
	const struct fib6_info *from_a = rcu_dereference(a->from);
	const struct fib6_info *from_b = rcu_dereference(b->from);

	return from_a && from_b && from_a->fib6_table == from_b->fib6_table &&
	       from_a->fib6_dst.plen == from_b->fib6_dst.plen &&
	       from_a->fib6_metric == from_b->fib6_metric;
}

/*
 * The second lookup prefers a next hop on @dev. But routing rules can match its
 * output interface too, so its result counts only if it is the best route.
 */
static bool is_reverse_path6(struct net *net, int vrf,
			     const struct in6_addr *addr,
			     const struct net_device *dev)
{
	struct rt6_info *best = rt6_lookup(net, addr, NULL, vrf, NULL, 0);
	struct rt6_info *rt =
		rt6_lookup(net, addr, NULL, dev->ifindex, NULL, 0);
	bool found = best && rt && READ_ONCE(rt->dst.dev) == dev &&
		     is_same_route6(best, rt);

	if (best)
		ip6_rt_put(best);
	if (rt)
		ip6_rt_put(rt);
	return found;
}

/* Whether the best route to @addr has a next hop on @ifindex. */
bool ringlb_is_reverse_path(struct net *net, int vrf,
			    const struct in6_addr *addr, int ifindex)
{
	const struct net_device *dev = dev_get_by_index_rcu(net, ifindex);
	struct flowi4 fl = { .flowi4_oif = vrf,
			     .daddr = *ringlb_addr_words(addr, false) };

	if (!dev)
		return false;
	if (ipv6_addr_v4mapped(addr))
		return has_unicast_route4(net, &fl, dev);
	return is_reverse_path6(net, vrf, addr, dev);
}
