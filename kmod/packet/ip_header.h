/* SPDX-License-Identifier: GPL-2.0 */
/* Builds and checks IP headers that have no options. */
#ifndef _RINGLB_PACKET_IP_HEADER_H
#define _RINGLB_PACKET_IP_HEADER_H

#include "packet/nat.h"

/* The parameters of an IP header that the module builds. */
struct ringlb_ip_params {
	const __be32 *saddr, *daddr;
	u8 proto;
	u8 dsfield;
	bool may_fragment;
};

/* The sum of the header's 32-bit words; see packet/nat.h. */
static inline u64 ringlb_ipv4_sum_header(const struct iphdr *ip)
{
	const u32 *words = (const u32 *)ip;

	return (u64)words[0] + words[1] + words[2] + words[3] + words[4];
}

static inline bool ringlb_ipv4_is_checksum_valid(const struct iphdr *ip)
{
	return !ringlb_csum_add(0, ringlb_ipv4_sum_header(ip));
}

/*
 * The packet must not exceed IP_MAX_MTU. The IPv4 ID is 0: a datagram that is
 * never fragmented needs none (RFC 6864).
 */
static inline void ringlb_ip_build_header(void *header,
					  const struct ringlb_ip_params *ip,
					  u32 payload_len, bool v6)
{
	if (v6) {
		struct ipv6hdr *ip6 = header;

		ip6_flow_hdr(ip6, ip->dsfield, 0);
		ip6->payload_len = htons(payload_len);
		ip6->nexthdr = ip->proto;
		ip6->hop_limit = IPV6_DEFAULT_HOPLIMIT;
		ringlb_words_copy(ip6->saddr.s6_addr32, ip->saddr, true);
		ringlb_words_copy(ip6->daddr.s6_addr32, ip->daddr, true);
	} else {
		u32 first = IPVERSION << 28 | sizeof(struct iphdr) / 4 << 24 |
			    ip->dsfield << 16;
		__be32 *words = header;

		/* In whole words, the compiler folds the checksum's constants. */
		words[0] = htonl(first + sizeof(struct iphdr) + payload_len);
		words[1] = ip->may_fragment ? 0 : htonl(IP_DF);
		words[2] = htonl(IPDEFTTL << 24 | ip->proto << 16);
		words[3] = *ip->saddr;
		words[4] = *ip->daddr;
		((struct iphdr *)header)->check =
			ringlb_csum_add(0, ringlb_ipv4_sum_header(header));
	}
}

#endif /* _RINGLB_PACKET_IP_HEADER_H */
