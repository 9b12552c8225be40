/* SPDX-License-Identifier: GPL-2.0 */
/* Reverse-path checks for packets that bypass input routing. */
#ifndef _RINGLB_ROUTE_RP_FILTER_H
#define _RINGLB_ROUTE_RP_FILTER_H

#include <linux/inetdevice.h>

#include "base/addr.h"

/* The rp_filter setting of @dev: 0 if off, 1 if strict, or 2. Needs RCU. */
static inline u8 ringlb_rp_filter_get_mode(const struct net_device *dev)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);

	return in_dev ? min_t(u32, IN_DEV_RPFILTER(in_dev), 2) : 0;
}

bool ringlb_rp_filter_accepts(struct sk_buff *skb, __be32 vip);
bool ringlb_has_reverse_route4(struct net *net, const struct net_device *dev,
			       const struct iphdr *ip, bool strict);
bool ringlb_is_reverse_path(struct net *net, int vrf,
			    const struct in6_addr *addr, int ifindex);

#endif /* _RINGLB_ROUTE_RP_FILTER_H */
