/* SPDX-License-Identifier: GPL-2.0 */
/* The largest MSS that a translated TCP connection may announce. */
#ifndef _RINGLB_FLOW_MSS_H
#define _RINGLB_FLOW_MSS_H

#include <net/tcp.h>

#include "flow/route.h"
#include "packet/view.h"

/* Whether the packet is a SYN or a SYN-ACK that has options. */
static inline bool ringlb_mss_is_announced(const struct ringlb_packet *pkt)
{
	const struct tcphdr *tcp = ringlb_packet_l4(pkt);

	return pkt->tuple.proto == IPPROTO_TCP &&
	       !ringlb_packet_is_icmp_error(pkt) && unlikely(tcp->syn) &&
	       __tcp_hdrlen(tcp) > sizeof(*tcp);
}

/*
 * The largest MSS for a packet in @dir whose route has this @mtu. The route to
 * the client is not looked up before the first reply, so that a SYN flood costs
 * no lookups; a SYN uses the MTU of @dev, which received it.
 */
static inline u32 ringlb_mss_get_limit(const struct net_device *dev,
				       const struct ringlb_flow *flow,
				       enum ringlb_dir dir, u32 mtu, bool v6)
{
	const struct ringlb_route *route;

	if (dir == RINGLB_TO_BACKEND) {
		mtu = min(mtu, READ_ONCE(dev->mtu));
	} else {
		route = ringlb_flow_get_route(flow);
		mtu = route ? min(mtu, dst_mtu(route->result.dst)) : mtu;
	}
	return mtu - ringlb_ip_header_len(v6) - sizeof(struct tcphdr);
}

/* Returns false only if the first option is an MSS of at most @limit. */
static inline bool ringlb_mss_may_exceed(const struct ringlb_packet *pkt,
					 u32 limit)
{
	u32 offset = pkt->l4_offset + sizeof(struct tcphdr);
	const u32 header = TCPOPT_MSS << 24 | TCPOLEN_MSS << 16;

	return pkt->linear_len < offset + TCPOLEN_MSS ||
	       get_unaligned_be32(pkt->data + offset) - header > limit;
}

#endif /* _RINGLB_FLOW_MSS_H */
