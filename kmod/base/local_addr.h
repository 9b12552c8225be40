/* SPDX-License-Identifier: GPL-2.0 */
/* A Bloom filter of this host's IPv4 addresses, which are invalid as sources. */
#ifndef _RINGLB_BASE_LOCAL_ADDR_H
#define _RINGLB_BASE_LOCAL_ADDR_H

#include "base/internals.h"
#include "base/netns.h"

extern struct notifier_block ringlb_inetaddr_notifier;

void ringlb_local_addr_scan(struct ringlb_net *lb);

static inline u32 ringlb_local_addr_hash(__be32 addr)
{
	return hash_32((__force u32)addr, RINGLB_LOCAL_ADDR_BITS);
}

/* Returns false only if @addr is certainly not local. */
static inline bool ringlb_local_addr_test(const struct ringlb_net *lb,
					  __be32 addr)
{
	return ringlb_fib4_has_custom_local_routes(lb->net) ||
	       test_bit(ringlb_local_addr_hash(addr), lb->local_addrs);
}

#endif /* _RINGLB_BASE_LOCAL_ADDR_H */
