/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keyed hash of the flow and service tables. Its key is random, and it is
 * unrelated to the ring's hash, which all gateways must compute alike.
 */
#ifndef _RINGLB_BASE_HASH_H
#define _RINGLB_BASE_HASH_H

#include <linux/hash.h>

#include "base/addr.h"

extern u32 ringlb_hash_secret[8][2];

void ringlb_hash_init(void);

/* One term of NH, the universal hash of UMAC (RFC 4418). */
static inline u64 ringlb_hash_pair(u32 a, u32 b, unsigned int key_index)
{
	return (u64)(a + ringlb_hash_secret[key_index][0]) *
	       (b + ringlb_hash_secret[key_index][1]);
}

/* The fold is not linear, so one known collision does not reveal others. */
static inline u32 ringlb_hash_finish(u64 sum)
{
	return __hash_32(lower_32_bits(sum) ^ upper_32_bits(sum));
}

static inline u32 ringlb_hash_addr_port(const __be32 *addr, __be16 port,
					bool v6)
{
	const u32 *words = (__force const u32 *)addr;
	u64 sum = ringlb_hash_pair(words[0], (__force u16)port, 0);

	if (v6)
		sum += ringlb_hash_pair(words[1], words[2], 1) +
		       ringlb_hash_pair(words[3], 0, 2);
	return ringlb_hash_finish(sum);
}

static inline u32 ringlb_hash_destination(const struct ringlb_tuple *tuple,
					  bool v6)
{
	const u32 *words =
		(__force const u32 *)ringlb_addr_words(&tuple->daddr, v6);
	u64 sum = ringlb_hash_pair(words[0], (__force u16)tuple->dport, 0) +
		  ringlb_hash_pair(v6 ? words[3] : 0,
				   (u32)tuple->vrf * 8 + tuple->proto, 2);

	if (v6)
		sum += ringlb_hash_pair(words[1], words[2], 1);
	return ringlb_hash_finish(sum);
}

static inline u32 ringlb_hash_endpoints(struct ringlb_endpoints endpoints,
					u8 proto, int vrf, bool v6)
{
	__be32 ports = ringlb_ports_combine(endpoints.sport, endpoints.dport);
	u64 sum = ringlb_hash_pair((__force u32)ports, (u32)vrf * 8 + proto, 3);

#pragma GCC unroll 4
	for (unsigned int i = 0; i < ringlb_nr_words(v6); i++)
		sum += ringlb_hash_pair((__force u32)endpoints.saddr[i],
					(__force u32)endpoints.daddr[i], 4 + i);
	return ringlb_hash_finish(sum);
}

static inline u32 ringlb_hash_tuple(const struct ringlb_tuple *tuple, bool v6)
{
	return ringlb_hash_endpoints(ringlb_tuple_get_endpoints(tuple, v6),
				     tuple->proto, tuple->vrf, v6);
}

#endif /* _RINGLB_BASE_HASH_H */
