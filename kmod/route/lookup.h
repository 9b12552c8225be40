/* SPDX-License-Identifier: GPL-2.0 */
/* Uncached output route lookups, for both address families. */
#ifndef _RINGLB_ROUTE_LOOKUP_H
#define _RINGLB_ROUTE_LOOKUP_H

#include "base/addr.h"
#include "base/internals.h"

/**
 * struct ringlb_route_result - a route to one address
 * @dst: holds a reference
 * @cookie: for dst_check()
 * @is_local: the address is this host's
 * @is_on_link: the route has no gateway
 * @has_saddr: @saddr is valid
 * @saddr: the routable source address that this host would use
 */
struct ringlb_route_result {
	struct dst_entry *dst;
	u32 cookie;
	bool is_local;
	bool is_on_link;
	bool has_saddr;
	struct in6_addr saddr;
};

struct dst_entry *ringlb_route_lookup_dst(struct net *net, int vrf, u32 mark,
					  const __be32 *saddr,
					  const __be32 *daddr, bool v6);
bool ringlb_route_lookup(struct net *net, int vrf, const struct in6_addr *addr,
			 u8 lookup_flags, struct ringlb_route_result *result);
bool ringlb_route_uses_source(struct net *net, int vrf,
			      const struct in6_addr *daddr,
			      const struct in6_addr *saddr);

/* Whether a packet's mark can select another route than the cached one. */
static inline bool ringlb_route_has_rules(const struct net *net, bool v6)
{
	return v6 ? fib6_has_custom_rules(net) : fib4_has_custom_rules(net);
}

static inline u32 ringlb_dst_get_cookie6(const struct dst_entry *dst)
{
	return rt6_get_cookie(container_of(dst, struct rt6_info, dst));
}

/* Whether @dst delivers to this host. */
static inline bool ringlb_dst_is_local(const struct dst_entry *dst, bool v6)
{
	if (dst_xfrm(dst))
		return false;
	if (v6)
		return container_of(dst, struct rt6_info, dst)->rt6i_flags &
		       RTF_LOCAL;
	return container_of(dst, struct rtable, dst)->rt_type == RTN_LOCAL;
}

/* Whether a packet on @dst can go to its neighbour without dst_output(). */
static inline bool ringlb_dst_can_xmit_direct(const struct dst_entry *dst)
{
	return !dst->lwtstate && !(READ_ONCE(dst->dev)->flags & IFF_LOOPBACK);
}

/* Replaces the route of @skb with @dst, without a reference. Needs RCU. */
static inline void ringlb_skb_set_dst(struct sk_buff *skb,
				      struct dst_entry *dst)
{
	skb_dst_drop(skb);
	/* @dst is never NULL; the test lets the compiler simplify the helper. */
	if (likely(dst))
		skb_dst_set_noref(skb, dst);
}

#endif /* _RINGLB_ROUTE_LOOKUP_H */
