/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's copies of kernel helpers, and its reads of private kernel state.
 * Each saves a call in the per-packet path, or has no helper, and must be
 * reviewed for each new kernel. With CONFIG_DEBUG_NET, a result that lets a
 * packet skip work is compared with the kernel's own helper, if one exists.
 */
#ifndef _RINGLB_BASE_INTERNALS_H
#define _RINGLB_BASE_INTERNALS_H

#include <linux/netfilter.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_bridge.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <net/ip6_route.h>
#include <net/ndisc.h>
#include <net/netns/generic.h>
#include <net/route.h>
#include <net/sch_generic.h>
#include <net/xfrm.h>

#include "base/compat.h"

#define RINGLB_CHECK_INTERNALS IS_ENABLED(CONFIG_DEBUG_NET)

static inline bool __ringlb_dst_is_valid(const struct net *net,
					 struct dst_entry *dst, u32 cookie,
					 bool v6)
{
	const struct rt6_info *rt = container_of(dst, struct rt6_info, dst);
	const struct fib6_info *from;
	u32 current_cookie;

	if (READ_ONCE(dst->obsolete) != DST_OBSOLETE_FORCE_CHK)
		return false;
	if (!v6)
		return container_of(dst, struct rtable, dst)->rt_genid ==
		       rt_genid_ipv4(net);

	from = rcu_dereference(rt->from);
	if (unlikely(!from || rt->sernum ||
		     (rt->rt6i_flags | from->fib6_flags) & RTF_EXPIRES))
		return dst_check(dst, cookie);
	return fib6_get_cookie_safe(from, &current_cookie) &&
	       current_cookie == cookie;
}

/* dst_check(), without its indirect call in the common case. */
static inline bool ringlb_dst_is_valid(const struct net *net,
				       struct dst_entry *dst, u32 cookie,
				       bool v6)
{
	bool was_invalid = RINGLB_CHECK_INTERNALS && !dst_check(dst, cookie);
	bool valid = __ringlb_dst_is_valid(net, dst, cookie, v6);

	/* The second dst_check() allows for an expiry time that was extended. */
	DEBUG_NET_WARN_ON_ONCE(valid && was_invalid && !dst_check(dst, cookie));
	return valid;
}

static inline u32 __ringlb_dst_get_mtu(const struct dst_entry *dst,
				       const struct net_device *dev, bool v6)
{
	u32 mtu = dst_metric_raw(dst, RTAX_MTU);
	const struct inet6_dev *idev;

	if (!v6)
		mtu = container_of(dst, struct rtable, dst)->rt_pmtu ?: mtu;
	if (unlikely(mtu))
		return mtu;
	if (!v6)
		return READ_ONCE(dev->mtu);
	idev = __in6_dev_get(dev);
	return idev ? READ_ONCE(idev->cnf.mtu6) : 0;
}

/*
 * dst_mtu() for a @dst on @dev that has no lwtunnel, without its indirect
 * call. The result is lower than dst_mtu() if a learned path MTU has expired.
 */
static inline u32 ringlb_dst_get_mtu(const struct dst_entry *dst,
				     const struct net_device *dev, bool v6)
{
	u32 previous_mtu = RINGLB_CHECK_INTERNALS ? dst_mtu(dst) : 0;
	u32 mtu = __ringlb_dst_get_mtu(dst, dev, v6);

	/* dst_mtu() is read before and after, since the MTU can change. */
	DEBUG_NET_WARN_ON_ONCE(min(mtu, IP_MAX_MTU) >
			       max(previous_mtu, dst_mtu(dst)));
	return mtu;
}

/* Whether dst_neigh_lookup() finds the address of @neigh, or fails. */
static inline bool ringlb_neigh_is_next_hop(const struct neighbour *neigh,
					    const struct dst_entry *dst,
					    const void *daddr)
{
	struct neighbour *expected = dst_neigh_lookup(dst, daddr);
	bool is_equal;

	if (!expected)
		return true;
	is_equal = !memcmp(neigh->primary_key, expected->primary_key,
			   neigh->tbl->key_len);
	neigh_release(expected);
	return is_equal;
}

/*
 * The lookup of ip_neigh_for_gw() and ip_neigh_gw6(), for packets to @daddr.
 * Returns NULL if the neighbour must be created, or is of the other family.
 */
static inline struct neighbour *ringlb_neigh_find(const struct dst_entry *dst,
						  struct net_device *dev,
						  const __be32 *daddr, bool v6)
{
	const struct rt6_info *rt6 = container_of(dst, struct rt6_info, dst);
	const struct rtable *rt = container_of(dst, struct rtable, dst);
	const struct in6_addr *daddr6 = (const struct in6_addr *)daddr;
	struct neighbour *neigh = NULL;

	if (v6)
		neigh = __ipv6_neigh_lookup_noref(dev,
						  rt6_nexthop(rt6, daddr6));
	else if (likely(rt->rt_gw_family != AF_INET6))
		neigh = __ipv4_neigh_lookup_noref(
			dev, (__force u32)rt_nexthop(rt, *daddr));
	/* The device is compared last, since unregistering it changes dst->dev. */
	DEBUG_NET_WARN_ON_ONCE(neigh &&
			       !ringlb_neigh_is_next_hop(neigh, dst, daddr) &&
			       READ_ONCE(dst->dev) == dev);
	return neigh;
}

/* Whether br_netfilter has passed @skb to the hook though it is only bridged. */
static inline bool ringlb_skb_is_bridged_only(const struct sk_buff *skb)
{
#if IS_ENABLED(CONFIG_BRIDGE_NETFILTER)
	return nf_bridge_info_exists(skb) &&
	       nf_bridge_info_get(skb)->pkt_otherhost;
#else
	return false;
#endif
}

/* Whether an IPsec policy can apply in direction @dir, an XFRM_POLICY_*. */
static inline bool ringlb_xfrm_has_policy(const struct net *net, int dir)
{
#ifdef CONFIG_XFRM
	return READ_ONCE(net->xfrm.policy_count[dir]) ||
	       READ_ONCE(net->xfrm.policy_default[dir]) !=
		       XFRM_USERPOLICY_ACCEPT;
#else
	return false;
#endif
}

static inline bool __ringlb_xfrm_has_any_policy(const struct net *net)
{
#ifdef CONFIG_XFRM
	const unsigned int *count = net->xfrm.policy_count;
	const u8 *defaults = net->xfrm.policy_default;

	/* One load covers the first two directions. */
	BUILD_BUG_ON(XFRM_POLICY_IN + XFRM_POLICY_OUT != 1);
	/* A packet that races with a new policy may or may not be matched. */
	if (data_race(get_unaligned((const u64 *)count) |
		      count[XFRM_POLICY_FWD]))
		return true;
	BUILD_BUG_ON(XFRM_USERPOLICY_ACCEPT & XFRM_USERPOLICY_BLOCK);
	/* The same holds for a new default. */
	return data_race(get_unaligned((const u16 *)defaults) |
			 defaults[XFRM_POLICY_FWD]) &
	       (XFRM_USERPOLICY_BLOCK << BITS_PER_BYTE | XFRM_USERPOLICY_BLOCK);
#else
	return false;
#endif
}

/* Whether an IPsec policy can apply to @skb in any direction. */
static inline bool ringlb_xfrm_has_any_policy(struct net *net,
					      struct sk_buff *skb)
{
	if (__ringlb_xfrm_has_any_policy(net))
		return true;
#if defined(CONFIG_XFRM) && defined(CONFIG_DEBUG_NET)
	for (int dir = 0; dir < XFRM_POLICY_MAX; dir++)
		DEBUG_NET_WARN_ON_ONCE(!secpath_exists(skb) &&
				       !__xfrm_check_nopolicy(net, skb, dir) &&
				       !__ringlb_xfrm_has_any_policy(net));
#endif
	return false;
}

/* The hooks that are registered at @hooknum, or NULL. Needs RCU. */
static inline const struct nf_hook_entries *
ringlb_nf_get_hooks(const struct net *net, enum nf_inet_hooks hooknum, bool v6)
{
	if (v6)
		return rcu_dereference(net->nf.hooks_ipv6[hooknum]);
	return rcu_dereference(net->nf.hooks_ipv4[hooknum]);
}

/* @entries must not be NULL. */
static inline u32 __ringlb_nf_count_hooks(const struct nf_hook_entries *entries)
{
	return entries->num_hook_entries;
}

static inline u32 ringlb_nf_count_hooks(const struct nf_hook_entries *entries)
{
	return entries ? __ringlb_nf_count_hooks(entries) : 0;
}

/* The private data of the hook at @index, which must exist. */
static inline const void *
ringlb_nf_get_priv(const struct nf_hook_entries *entries, u32 index)
{
	return entries->hooks[index].priv;
}

/*
 * Whether the hook at @index has @priority, and is no chain: those of nftables
 * and iptables have private data. IPv6 has the same priorities as IPv4.
 */
static inline bool
ringlb_nf_is_builtin_hook(const struct nf_hook_entries *entries, u32 index,
			  enum nf_ip_hook_priorities priority)
{
	return !entries->hooks[index].priv &&
	       nf_hook_entries_get_hook_ops(entries)[index]->priority ==
		       priority;
}

/* Whether a route of type "local" was added for other than an address. */
static inline bool ringlb_fib4_has_custom_local_routes(const struct net *net)
{
	return net->ipv4.fib_has_custom_local_routes;
}

#if RINGLB_HAS_XDP
/* net_generic(), for a caller that is under RCU already. */
static inline void *ringlb_net_generic_rcu(const struct net *net,
					   unsigned int id)
{
	void *data = rcu_dereference(net->gen)->ptr[id];

	DEBUG_NET_WARN_ON_ONCE(data != net_generic(net, id));
	return data;
}

/* Whether @dev has an XDP program in native mode. */
static inline bool ringlb_dev_has_xdp(const struct net_device *dev)
{
	return READ_ONCE(dev->xdp_state[XDP_MODE_DRV].prog) ||
	       READ_ONCE(dev->xdp_state[XDP_MODE_DRV].link);
}

/* Whether tc or a netdev chain sees the packets that @dev receives. */
static inline bool ringlb_dev_has_ingress_filter(const struct net_device *dev)
{
	unsigned long hooks = 0;

#ifdef CONFIG_NET_XGRESS
	hooks |= (unsigned long)rcu_access_pointer(dev->tcx_ingress);
#endif
#ifdef CONFIG_NETFILTER_INGRESS
	hooks |= (unsigned long)rcu_access_pointer(dev->nf_hooks_ingress);
#endif
	return hooks;
}

/*
 * Whether tc, a netdev chain or a configured qdisc sees the packets that @dev
 * sends. Only a default qdisc has handle 0, and its children cannot be changed.
 * A qdisc and its block are freed after an RCU grace period.
 */
static inline bool ringlb_dev_has_egress_filter(const struct net_device *dev)
{
	struct Qdisc *qdisc = rcu_dereference(dev->qdisc);
	const struct Qdisc_class_ops *ops;
	const struct tcf_block *block;
	unsigned long hooks = 0;

#ifdef CONFIG_NET_XGRESS
	hooks |= (unsigned long)rcu_access_pointer(dev->tcx_egress);
#endif
#ifdef CONFIG_NETFILTER_EGRESS
	hooks |= (unsigned long)rcu_access_pointer(dev->nf_hooks_egress);
#endif
	/* Only noqueue has no enqueue(). */
	if (unlikely(hooks) || !qdisc->enqueue)
		return hooks;
	if (qdisc->handle)
		return true;
	ops = qdisc->ops->cl_ops;
	if (!ops || likely(!ops->tcf_block))
		return false;
	block = ops->tcf_block(qdisc, 0, NULL);
	return block && !list_empty(&block->chain_list);
}
#endif

#endif /* _RINGLB_BASE_INTERNALS_H */
