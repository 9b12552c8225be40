/* SPDX-License-Identifier: GPL-2.0 */
/* Converts between packet descriptions and Ethernet frames. */
#ifndef _INJECTOR_PACKET_H
#define _INJECTOR_PACKET_H

#include <linux/in6.h>
#include <linux/netdevice.h>
#include <linux/skbuff.h>

#define GUE_PORT 6080

/*
 * A packet's header fields, in host byte order. An address is the IPv4 address
 * or the last 32 bits of the IPv6 address. The structure has no padding, so it
 * can be compared with memcmp().
 */
struct packet {
	u32 saddr, daddr;
	u32 seq, ack;
	u16 sport, dport;
	u8 protocol, tcp_flags, ttl, payload_len;
	/* The remaining fields describe only transmitted packets. */
	u32 tunnel_daddr;
	u16 gue_port;
	u16 neighbour; /* the last 16 bits of the destination MAC address */
};

struct in6_addr packet_make_ipv6_addr(u32 addr);
struct sk_buff *packet_build(const struct packet *p, bool ipv6,
			     struct net_device *dev);
int packet_parse(struct sk_buff *skb, bool ipv6, struct packet *p);

#endif /* _INJECTOR_PACKET_H */
