// SPDX-License-Identifier: GPL-2.0
/* Uncached output route lookups, for both address families. All need RCU. */
#include "route/lookup.h"

static struct dst_entry *lookup_dst4(struct net *net, struct flowi4 *fl)
{
	struct rtable *rt = ip_route_output_key(net, fl);

	if (IS_ERR(rt))
		return NULL;
	if (rt->rt_type == RTN_UNICAST || rt->rt_type == RTN_LOCAL)
		return &rt->dst;
	ip_rt_put(rt);
	return NULL;
}

static struct dst_entry *lookup_dst6(struct net *net, struct flowi6 *fl)
{
	struct dst_entry *dst = ip6_route_output(net, NULL, fl);

	if (!dst->error)
		return dst;
	dst_release(dst);
	return NULL;
}

/* Returns a reference, or NULL. @saddr need not be a local address. */
struct dst_entry *ringlb_route_lookup_dst(struct net *net, int vrf, u32 mark,
					  const __be32 *saddr,
					  const __be32 *daddr, bool v6)
{
	if (v6) {
		struct flowi6 fl = { .flowi6_oif = vrf, .flowi6_mark = mark };

		ringlb_addr_set(&fl.saddr, saddr, true);
		ringlb_addr_set(&fl.daddr, daddr, true);
		return lookup_dst6(net, &fl);
	}
	return lookup_dst4(net,
			   &(struct flowi4){ .flowi4_oif = vrf,
					     .flowi4_mark = mark,
					     .flowi4_flags = FLOWI_FLAG_ANYSRC,
					     .saddr = *saddr,
					     .daddr = *daddr });
}

static void lookup_route4(struct net *net, int vrf, const struct in6_addr *addr,
			  u8 lookup_flags, struct ringlb_route_result *result)
{
	struct flowi4 fl = {
		.flowi4_oif = vrf,
		.flowi4_flags = lookup_flags,
		.daddr = *ringlb_addr_words(addr, false),
	};

	result->dst = lookup_dst4(net, &fl);
	if (!result->dst)
		return;
	result->is_local = ringlb_dst_is_local(result->dst, false);
	result->is_on_link =
		!container_of(result->dst, struct rtable, dst)->rt_uses_gateway;
	result->has_saddr = fl.saddr != 0;
	ipv6_addr_set_v4mapped(fl.saddr, &result->saddr);
}

static void lookup_route6(struct net *net, int vrf, const struct in6_addr *addr,
			  u8 lookup_flags, struct ringlb_route_result *result)
{
	struct flowi6 fl = {
		.flowi6_oif = vrf,
		.flowi6_flags = lookup_flags,
		.daddr = *addr,
	};
	const struct rt6_info *rt;

	result->dst = lookup_dst6(net, &fl);
	if (!result->dst)
		return;
	rt = container_of(result->dst, struct rt6_info, dst);
	result->cookie = ringlb_dst_get_cookie6(result->dst);
	result->is_local = ringlb_dst_is_local(result->dst, true);
	result->is_on_link = !(rt->rt6i_flags & RTF_GATEWAY);
	result->has_saddr = !ip6_route_get_saddr(net, rcu_dereference(rt->from),
						 &fl.daddr, 0, vrf,
						 &result->saddr) &&
			    !(ipv6_addr_type(&result->saddr) &
			      (IPV6_ADDR_LINKLOCAL | IPV6_ADDR_LOOPBACK));
}

/* Fills a zeroed @result. Returns false if there is no route to @addr. */
bool ringlb_route_lookup(struct net *net, int vrf, const struct in6_addr *addr,
			 u8 lookup_flags, struct ringlb_route_result *result)
{
	if (ipv6_addr_v4mapped(addr))
		lookup_route4(net, vrf, addr, lookup_flags, result);
	else
		lookup_route6(net, vrf, addr, lookup_flags, result);
	return result->dst;
}

/* Whether this host selects @saddr as the source of its packets to @daddr. */
bool ringlb_route_uses_source(struct net *net, int vrf,
			      const struct in6_addr *daddr,
			      const struct in6_addr *saddr)
{
	struct ringlb_route_result result = {};

	if (!ringlb_route_lookup(net, vrf, daddr, 0, &result))
		return false;
	dst_release(result.dst);
	return result.has_saddr && ipv6_addr_equal(&result.saddr, saddr);
}
