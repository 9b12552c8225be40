/* SPDX-License-Identifier: GPL-2.0 */
/* An Ethernet frame in an XDP program, and the view of its IP packet. */
#ifndef _RINGLB_XDP_FRAME_H
#define _RINGLB_XDP_FRAME_H

#include <linux/if_vlan.h>
#include <net/xdp.h>

#include "base/netns.h"
#include "packet/ip_header.h"
#include "protocol/protocol.h"
#include "xdp/device.h"

/**
 * struct ringlb_frame - one frame's state, on the stack of the kfunc
 * @lb: the network namespace of the receiving device
 * @xdp: the frame
 * @dev: the device that the stack would receive the packet on
 * @has_filter: tc or a netdev chain would see the packet on its way in
 * @pkt: the view of the IP packet, without any padding
 */
struct ringlb_frame {
	struct ringlb_net *lb;
	struct xdp_buff *xdp;
	struct net_device *dev;
	bool has_filter;
	struct ringlb_packet pkt;
};

/*
 * Defines the function @name@version(lb, xdp, ip), for a frame whose basic header
 * @ip, of IP @version, is within its bounds. It has a copy of @body for TCP and
 * one for UDP, with all of their callees inlined.
 */
#define RINGLB_DEFINE_XDP_COPY(name, version, body)                          \
	noinline __flatten int name##version(struct ringlb_net *lb,          \
					     struct xdp_buff *xdp, void *ip) \
	{                                                                    \
		const bool v6 = (version) == 6;                              \
                                                                             \
		if (likely(ringlb_ip_proto(ip, v6) == IPPROTO_TCP))          \
			return body(lb, xdp, ip, IPPROTO_TCP, v6);           \
		if (ringlb_ip_proto(ip, v6) == IPPROTO_UDP)                  \
			return body(lb, xdp, ip, IPPROTO_UDP, v6);           \
		return ringlb_xdp_pass_frame(lb, RINGLB_XDP_NO_SERVICE);     \
	}

/* Defines the static function @name(lb, xdp, ip, v6), for both families. */
/* clang-format off */
#define RINGLB_DEFINE_XDP_HANDLER(name, body)                                  \
	static RINGLB_DEFINE_XDP_COPY(name, 4, body)                           \
	static RINGLB_DEFINE_XDP_COPY(name, 6, body)                           \
	static int name(struct ringlb_net *lb, struct xdp_buff *xdp, void *ip, \
			bool v6)                                               \
	{                                                                      \
		return v6 ? name##6(lb, xdp, ip) : name##4(lb, xdp, ip);       \
	}
/* clang-format on */

bool ringlb_xdp_is_checksum_complete(void *ip, u32 len, bool v6);

/* Counts a frame that is left to the stack, and returns the kfunc's result. */
static inline int ringlb_xdp_pass_frame(const struct ringlb_net *lb,
					enum ringlb_xdp_result reason)
{
	this_cpu_inc(lb->stats->xdp[reason]);
	return XDP_PASS;
}

/* Sets @frame->pkt, after the checks that ip_rcv() or ipv6_rcv() would make. */
static inline bool ringlb_frame_parse(struct ringlb_frame *frame, void *ip,
				      u8 proto, bool v6)
{
	const struct ipv6hdr *ip6 = ip;
	const struct iphdr *ip4 = ip;
	struct ringlb_packet *pkt = &frame->pkt;

	pkt->data = ip;
	pkt->len = v6 ? sizeof(*ip6) + ntohs(ip6->payload_len) :
			ntohs(ip4->tot_len);
	pkt->linear_len = pkt->len;
	pkt->l4_offset = ringlb_ip_header_len(v6);
	pkt->quoted_offset = 0;
	pkt->tuple.vrf = 0;

	return likely(
		pkt->len >= pkt->l4_offset + (proto == IPPROTO_TCP ?
						      sizeof(struct tcphdr) :
						      sizeof(struct udphdr)) &&
		ip + pkt->len <= frame->xdp->data_end &&
		!xdp_buff_has_frags(frame->xdp) &&
		(v6 ? ip6->version == 6 : ringlb_ipv4_is_checksum_valid(ip4)) &&
		ringlb_ip_ttl(ip, v6) > 1 &&
		ringlb_parse_basic(pkt, proto, v6));
}

/* Sets @frame->dev, if the stack would give the packet to IP on that device. */
static inline enum ringlb_xdp_result
ringlb_frame_find_input(struct ringlb_frame *frame, bool v6)
{
	const struct ethhdr *eth = frame->xdp->data;
	struct net_device *dev = frame->xdp->rxq->dev;
	const struct inet6_dev *idev;

	if (likely(frame->pkt.data == eth + 1 &&
		   ringlb_xdp_is_direct_input(dev))) {
		frame->has_filter = ringlb_dev_has_ingress_filter(dev);
	} else {
		struct ringlb_xdp_input input =
			ringlb_xdp_resolve_input(frame->xdp);

		if (input.result)
			return input.result;
		if (dev->rtnl_link_ops &&
		    !ringlb_xdp_is_checksum_complete(frame->pkt.data,
						     frame->pkt.len, v6))
			return RINGLB_XDP_CHECKSUM_OFFLOAD;
		frame->has_filter = input.has_filter;
		dev = input.dev;
	}
	frame->dev = dev;

	if (unlikely(!ether_addr_equal_64bits(eth->h_dest, dev->dev_addr)))
		return RINGLB_XDP_NO_SERVICE;
	idev = v6 ? __in6_dev_get(dev) : NULL;
	if (v6 && unlikely(!idev || READ_ONCE(idev->cnf.disable_ipv6)))
		return RINGLB_XDP_INPUT_DEVICE;
	return RINGLB_XDP_FORWARDED;
}

/* Initializes @frame. It can be forwarded only if the result is 0. */
static inline enum ringlb_xdp_result
ringlb_frame_init(struct ringlb_frame *frame, struct ringlb_net *lb,
		  struct xdp_buff *xdp, void *ip, u8 proto, bool v6)
{
	frame->lb = lb;
	frame->xdp = xdp;
	if (unlikely(!ringlb_frame_parse(frame, ip, proto, v6)))
		return RINGLB_XDP_HEADER;
	return ringlb_frame_find_input(frame, v6);
}

#endif /* _RINGLB_XDP_FRAME_H */
