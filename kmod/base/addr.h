/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Addresses and tuples, with one code path for both families.
 *
 * An address is either a struct in6_addr, IPv4-mapped for IPv4, or an array of
 * 32-bit words as in an IP header: one word for IPv4 and four for IPv6. The
 * parameter @v6 selects the family, and is a constant in the per-packet paths.
 */
#ifndef _RINGLB_BASE_ADDR_H
#define _RINGLB_BASE_ADDR_H

#include <net/inet_hashtables.h>
#include <net/ipv6.h>

enum ringlb_dir {
	RINGLB_TO_BACKEND,
	RINGLB_TO_CLIENT,
	RINGLB_NR_DIRS
};

/* The identity of a packet's flow, in the direction of that packet. */
struct ringlb_tuple {
	struct in6_addr saddr, daddr;
	__be16 sport, dport;
	u8 proto;
	bool v6;
	int vrf; /* the ifindex of the VRF device, or 0 */
};

/* Ports, and pointers to the words of addresses that are stored elsewhere. */
struct ringlb_endpoints {
	const __be32 *saddr, *daddr;
	__be16 sport, dport;
};

static inline unsigned int ringlb_nr_words(bool v6)
{
	return v6 ? 4 : 1;
}

static inline const __be32 *ringlb_addr_words(const struct in6_addr *addr,
					      bool v6)
{
	return &addr->s6_addr32[v6 ? 0 : 3];
}

static inline void ringlb_addr_set(struct in6_addr *addr, const __be32 *words,
				   bool v6)
{
	if (v6)
		*addr = *(const struct in6_addr *)words;
	else
		ipv6_addr_set_v4mapped(*words, addr);
}

static inline void ringlb_words_copy(__be32 *to, const __be32 *from, bool v6)
{
	if (v6)
		*(struct in6_addr *)to = *(const struct in6_addr *)from;
	else
		*to = *from;
}

static inline bool ringlb_words_equal(const __be32 *a, const __be32 *b, bool v6)
{
	if (v6)
		return ipv6_addr_equal((const struct in6_addr *)a,
				       (const struct in6_addr *)b);
	return *a == *b;
}

/* Whether @addr can be the address of a remote host. */
static inline bool ringlb_ipv4_is_unicast(__be32 addr)
{
	return !ipv4_is_zeronet(addr) && !ipv4_is_loopback(addr) &&
	       !ipv4_is_multicast(addr) && !ipv4_is_lbcast(addr);
}

static inline struct ringlb_endpoints
ringlb_tuple_get_endpoints(const struct ringlb_tuple *tuple, bool v6)
{
	return (struct ringlb_endpoints){ ringlb_addr_words(&tuple->saddr, v6),
					  ringlb_addr_words(&tuple->daddr, v6),
					  tuple->sport, tuple->dport };
}

static inline void ringlb_tuple_set_endpoints(struct ringlb_tuple *tuple,
					      struct ringlb_endpoints endpoints,
					      bool v6)
{
	ringlb_addr_set(&tuple->saddr, endpoints.saddr, v6);
	ringlb_addr_set(&tuple->daddr, endpoints.daddr, v6);
	tuple->sport = endpoints.sport;
	tuple->dport = endpoints.dport;
	tuple->v6 = v6;
}

static inline struct ringlb_endpoints
ringlb_endpoints_reverse(struct ringlb_endpoints endpoints)
{
	return (struct ringlb_endpoints){ endpoints.daddr, endpoints.saddr,
					  endpoints.dport, endpoints.sport };
}

/* Returns both ports as the first word of a transport header. */
static inline __be32 ringlb_ports_combine(__be16 sport, __be16 dport)
{
	return (__force __be32)INET_COMBINED_PORTS(sport, (__force u16)dport);
}

#endif /* _RINGLB_BASE_ADDR_H */
