/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replaces addresses and ports in headers, and updates Internet checksums
 * incrementally. A checksum is a remainder modulo 2^16 - 1, so the differences
 * of the replaced words are added as integers and reduced once.
 */
#ifndef _RINGLB_PACKET_NAT_H
#define _RINGLB_PACKET_NAT_H

#include <net/checksum.h>

#include "packet/view.h"

/* What a decrement of the TTL adds to the sum of an IPv4 header. */
#define RINGLB_TTL_DIFF (-(__force u16)htons(0x0100))

/*
 * Returns @check updated for words whose sum changed by @diff.
 *
 * Multiplying by (2^64 - 1) / (2^16 - 1) leaves the remainder in the top 16
 * bits and the negated quotient in the lowest. Adding S32_MAX keeps the
 * quotient from borrowing from the remainder.
 */
static inline __sum16 ringlb_csum_add(__sum16 check, s64 diff)
{
	u64 sum = (__force u16)check - diff, multiplier = U64_MAX / U16_MAX;

	/* Otherwise GCC expands the multiplication to six shifts and adds. */
	OPTIMIZER_HIDE_VAR(multiplier);
	return (__force __sum16)((sum * multiplier + S32_MAX) >> 48);
}

/* Overwrites @words with @new_words, and returns the change of their sum. */
static inline s64 ringlb_nat_replace_words(__be32 *words,
					   const __be32 *new_words, bool v6)
{
	s64 diff = 0;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < ringlb_nr_words(v6); i++) {
		__be32 word = new_words[i];

		diff += (s64)(__force u32)word - (__force u32)words[i];
		words[i] = word;
	}
	return diff;
}

/*
 * Sets the addresses of header @ip. @header_diff is any other change that the
 * IPv4 header checksum must include. Returns the change of the pseudo-header.
 */
static inline s64 ringlb_nat_set_addrs(void *ip, const __be32 *saddr,
				       const __be32 *daddr, int header_diff,
				       bool v6)
{
	s64 diff = ringlb_nat_replace_words(ringlb_ip_saddr(ip, v6), saddr, v6);
	struct iphdr *ip4 = ip;

	diff += ringlb_nat_replace_words(ringlb_ip_daddr(ip, v6), daddr, v6);
	if (!v6)
		ip4->check = ringlb_csum_add(ip4->check, diff + header_diff);
	return diff;
}

/* Sets the ports of header @l4, and returns the change of its sum. */
static inline s64 ringlb_nat_set_ports(void *l4, __be16 sport, __be16 dport)
{
	__be32 ports = ringlb_ports_combine(sport, dport);

	return ringlb_nat_replace_words(l4, &ports, false);
}

#endif /* _RINGLB_PACKET_NAT_H */
