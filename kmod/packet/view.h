/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A view of a packet that does not depend on struct sk_buff. Parsing, flow
 * lookup, state tracking and rewriting use only this.
 */
#ifndef _RINGLB_PACKET_VIEW_H
#define _RINGLB_PACKET_VIEW_H

#include <linux/icmp.h>
#include <linux/icmpv6.h>
#include <net/ip.h>

#include "base/addr.h"

/**
 * struct ringlb_packet - a packet, from its network header on
 * @data: the network header
 * @len: the packet's length
 * @linear_len: how many bytes can be accessed at @data
 * @l4_offset: the offset of the transport header
 * @quoted_offset: for an ICMP error, the offset of the quoted packet; else 0
 * @quoted_l4_offset: the offset of the quoted packet's transport header
 * @tuple: the packet's own. For an ICMP error it is the reverse of the quoted
 *	packet's, and so the tuple of the flow's packets in the error's direction.
 */
struct ringlb_packet {
	void *data;
	u32 len;
	u32 linear_len;
	u32 l4_offset;
	u32 quoted_offset;
	u32 quoted_l4_offset;
	struct ringlb_tuple tuple;
};

static inline u32 ringlb_ip_header_len(bool v6)
{
	return v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
}

static inline u8 ringlb_icmp_proto(bool v6)
{
	return v6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP;
}

static inline u8 ringlb_ip_proto(const void *ip, bool v6)
{
	return v6 ? ((const struct ipv6hdr *)ip)->nexthdr :
		    ((const struct iphdr *)ip)->protocol;
}

static inline u8 ringlb_ip_ttl(const void *ip, bool v6)
{
	return v6 ? ((const struct ipv6hdr *)ip)->hop_limit :
		    ((const struct iphdr *)ip)->ttl;
}

static inline __be32 *ringlb_ip_saddr(void *ip, bool v6)
{
	return ip + (v6 ? offsetof(struct ipv6hdr, saddr) :
			  offsetof(struct iphdr, saddr));
}

/* In both families, the destination address follows the source address. */
static inline __be32 *ringlb_ip_daddr(void *ip, bool v6)
{
	return ringlb_ip_saddr(ip, v6) + ringlb_nr_words(v6);
}

/* Whether the header has its minimum length and is not an IPv4 fragment's. */
static inline bool ringlb_ip_is_basic(const void *ip, bool v6)
{
	const struct iphdr *ip4 = ip;

	return v6 || (ip4->version == IPVERSION && ip4->ihl == 5 &&
		      !ip_is_fragment(ip4));
}

/* Every supported transport header starts with the two ports. */
static inline struct ringlb_endpoints
ringlb_ip_get_endpoints(void *ip, const void *l4, bool v6)
{
	const __be16 *ports = l4;

	return (struct ringlb_endpoints){ ringlb_ip_saddr(ip, v6),
					  ringlb_ip_daddr(ip, v6), ports[0],
					  ports[1] };
}

static inline void *ringlb_packet_l4(const struct ringlb_packet *pkt)
{
	return pkt->data + pkt->l4_offset;
}

/* The length of the transport header and its payload. */
static inline u32 ringlb_packet_l4_len(const struct ringlb_packet *pkt)
{
	return pkt->len - pkt->l4_offset;
}

static inline bool ringlb_packet_is_icmp_error(const struct ringlb_packet *pkt)
{
	return pkt->quoted_offset;
}

/* The MTU that a too-big error reports; 0 for any other ICMP error. */
static inline u32
ringlb_packet_get_reported_mtu(const struct ringlb_packet *pkt)
{
	const struct icmp6hdr *icmp6 = ringlb_packet_l4(pkt);
	const struct icmphdr *icmp = ringlb_packet_l4(pkt);

	if (pkt->tuple.v6)
		return icmp6->icmp6_type == ICMPV6_PKT_TOOBIG ?
			       ntohl(icmp6->icmp6_mtu) :
			       0;
	if (icmp->type != ICMP_DEST_UNREACH || icmp->code != ICMP_FRAG_NEEDED)
		return 0;
	return max_t(u32, ntohs(icmp->un.frag.mtu), IPV4_MIN_MTU);
}

/* Fills @pkt->tuple from the IP header and a linear transport header. */
static inline void ringlb_packet_read_tuple(struct ringlb_packet *pkt, u8 proto,
					    bool v6)
{
	ringlb_tuple_set_endpoints(
		&pkt->tuple,
		ringlb_ip_get_endpoints(pkt->data, ringlb_packet_l4(pkt), v6),
		v6);
	pkt->tuple.proto = proto;
}

#endif /* _RINGLB_PACKET_VIEW_H */
