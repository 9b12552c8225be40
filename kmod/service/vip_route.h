/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether input routing is certain to deliver a packet locally. It can then be
 * skipped; and with no chain in the way, a flow's first packet can be admitted
 * early, in PRE_ROUTING or XDP.
 */
#ifndef _RINGLB_SERVICE_VIP_ROUTE_H
#define _RINGLB_SERVICE_VIP_ROUTE_H

#include "base/local_addr.h"
#include "packet/view.h"
#include "route/cache.h"
#include "route/rp_filter.h"
#include "service/service.h"

/* Whether an input route depends on nothing but the packet's addresses. */
static inline bool ringlb_net_has_simple_routes(const struct net *net, bool v6)
{
	return v6 ? !fib6_has_custom_rules(net) &&
			       !fib6_routes_require_src(net) :
		    !fib4_has_custom_rules(net);
}

static inline const struct ringlb_route *
ringlb_service_get_vip_route(struct net *net, struct ringlb_service *service,
			     bool v6)
{
	return ringlb_route_get(&service->vip_route, net, 0, &service->key.vip,
				false, v6);
}

/* Whether input routing would accept the addresses of @pkt on @dev, as local. */
static inline bool
ringlb_input_route_is_local(const struct ringlb_net *lb,
			    const struct net_device *dev,
			    const struct ringlb_packet *pkt,
			    const struct ringlb_route *vip_route, bool v6)
{
	__be32 saddr = *ringlb_addr_words(&pkt->tuple.saddr, false);
	struct in_device *in_dev;
	int rp_filter;

	if (unlikely(!vip_route || !vip_route->result.is_local))
		return false;
	/* IPv6 validates the source address before PRE_ROUTING. */
	if (v6)
		return true;

	in_dev = __in_dev_get_rcu(dev);
	if (unlikely(!in_dev || !ringlb_ipv4_is_unicast(saddr)))
		return false;
	rp_filter = IN_DEV_RPFILTER(in_dev);
	if (!rp_filter && !ringlb_local_addr_test(lb, saddr))
		return true;
	/* On an interface without an address, loose mode is strict too. */
	return ringlb_has_reverse_route4(
		lb->net, dev, pkt->data,
		rp_filter == 1 ||
			(rp_filter && !rcu_access_pointer(in_dev->ifa_list)));
}

#endif /* _RINGLB_SERVICE_VIP_ROUTE_H */
