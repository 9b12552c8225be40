/* SPDX-License-Identifier: GPL-2.0 */
/* Tests whether a packet can belong to a flow, by its IP header alone. */
#ifndef _RINGLB_PACKET_FILTER_H
#define _RINGLB_PACKET_FILTER_H

#include "base/netns.h"
#include "packet/view.h"

/* These four test the IP header @ip, and have false positives. */
static inline bool ringlb_is_to_vip(const struct ringlb_net *lb, void *ip,
				    bool v6)
{
	return ringlb_addr_filter_test(&lb->filters->vips,
				       ringlb_ip_daddr(ip, v6), v6);
}

static inline bool ringlb_is_from_backend(const struct ringlb_net *lb, void *ip,
					  bool v6)
{
	return ringlb_addr_filter_test(&lb->filters->backends,
				       ringlb_ip_saddr(ip, v6), v6);
}

/* The filter of backends has the VIPs too. */
static inline bool ringlb_is_to_backend(const struct ringlb_net *lb, void *ip,
					bool v6)
{
	return ringlb_addr_filter_test(&lb->filters->backends,
				       ringlb_ip_daddr(ip, v6), v6);
}

/* An ICMP error can come from any router, and be addressed to any client. */
static inline bool ringlb_is_reply_or_icmp(const struct ringlb_net *lb,
					   void *ip, bool v6)
{
	return ringlb_is_from_backend(lb, ip, v6) ||
	       ringlb_ip_proto(ip, v6) == ringlb_icmp_proto(v6);
}

#endif /* _RINGLB_PACKET_FILTER_H */
