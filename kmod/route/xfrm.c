// SPDX-License-Identifier: GPL-2.0
/* Applies IPsec policy to the route of an skb. */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "route/xfrm.h"

/*
 * Returns a reference to the route of @skb, transformed by the policy that
 * matches @tuple and skb->mark; or NULL if the policy forbids the packet.
 */
struct dst_entry *ringlb_xfrm_lookup(struct net *net, const struct sk_buff *skb,
				     const struct ringlb_tuple *tuple)
{
	struct dst_entry *dst = skb_dst(skb);
	struct flowi fl = {};

	fl.flowi_oif = READ_ONCE(dst->dev)->ifindex;
	fl.flowi_mark = skb->mark;
	fl.flowi_proto = tuple->proto;
	if (tuple->v6) {
		fl.u.ip6.saddr = tuple->saddr;
		fl.u.ip6.daddr = tuple->daddr;
		fl.u.ip6.fl6_sport = tuple->sport;
		fl.u.ip6.fl6_dport = tuple->dport;
	} else {
		fl.u.ip4.saddr = *ringlb_addr_words(&tuple->saddr, false);
		fl.u.ip4.daddr = *ringlb_addr_words(&tuple->daddr, false);
		fl.u.ip4.fl4_sport = tuple->sport;
		fl.u.ip4.fl4_dport = tuple->dport;
	}

	if (!dst_hold_safe(dst))
		return NULL;
	dst = xfrm_lookup(net, dst, &fl, NULL, 0);
	return IS_ERR(dst) ? NULL : dst;
}

/* Sets the route of @skb, which will be sent with @tuple, to that result. */
int ringlb_xfrm_apply(struct net *net, struct sk_buff *skb,
		      const struct ringlb_tuple *tuple)
{
	struct dst_entry *dst = ringlb_xfrm_lookup(net, skb, tuple);

	if (!dst)
		return -EPERM;
	skb_dst_drop(skb);
	skb_dst_set(skb, dst);
	return 0;
}

/* Whether the disable_policy sysctl exempts what @dev receives. Needs RCU. */
bool ringlb_xfrm_is_disabled(const struct net_device *dev, bool v6)
{
	const struct inet6_dev *idev = __in6_dev_get(dev);
	struct in_device *in_dev = __in_dev_get_rcu(dev);

	if (!v6)
		return in_dev && IN_DEV_ORCONF(in_dev, NOPOLICY);
	return READ_ONCE(dev_net(dev)->ipv6.devconf_all->disable_policy) ||
	       (idev && READ_ONCE(idev->cnf.disable_policy));
}
