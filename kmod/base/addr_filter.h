/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counting Bloom filters of addresses, with one hash function. The hooks use
 * them to pass unrelated traffic at the cost of one bit test. Each also has an
 * exact index, for decisions in which a false positive would affect the packet.
 */
#ifndef _RINGLB_BASE_ADDR_FILTER_H
#define _RINGLB_BASE_ADDR_FILTER_H

#include <linux/hash.h>
#include <linux/rbtree_latch.h>

#include "base/addr.h"
#include "base/compat.h"

#define RINGLB_FILTER_BITS 16

/* A member of a filter. Several can have the same address. */
struct ringlb_addr_entry {
	struct latch_tree_node node;
	struct in6_addr addr;
};

/**
 * struct ringlb_addr_filter - a set of addresses, with false positives
 * @multiplier: GOLDEN_RATIO_64; a load is shorter than a 64-bit immediate
 * @bitmap: the nonzero @counts. Packets read only this, without a lock.
 * @counts: addresses by hash. A count that reaches U8_MAX never decreases.
 * @entries: &ringlb_addr_entry.node; read under RCU
 * @lock: serializes updates of @bitmap, @counts and @entries
 */
struct ringlb_addr_filter {
	u64 multiplier;
	DECLARE_BITMAP(bitmap, 1 << RINGLB_FILTER_BITS);
	u8 counts[1 << RINGLB_FILTER_BITS];
	struct latch_tree_root entries;
	spinlock_t lock; /* guards bitmap, counts and entries */
};

/**
 * struct ringlb_addr_filters - a network namespace's filters
 * @vips: the destination addresses of clients' packets
 * @backends: the source addresses of replies
 */
struct ringlb_addr_filters {
	struct ringlb_addr_filter vips;
	struct ringlb_addr_filter backends;
};

/* The caller frees the result with kvfree(). */
struct ringlb_addr_filters *ringlb_addr_filters_alloc(void);
void ringlb_addr_filter_add(struct ringlb_addr_filter *filter,
			    struct ringlb_addr_entry *entry,
			    const struct in6_addr *addr);
void ringlb_addr_filter_remove(struct ringlb_addr_filter *filter,
			       struct ringlb_addr_entry *entry);
bool ringlb_addr_filter_contains(struct ringlb_addr_filter *filter,
				 const __be32 *addr, bool v6);

static inline u32
ringlb_addr_filter_hash(const struct ringlb_addr_filter *filter,
			const __be32 *addr, bool v6)
{
	const u64 *halves = (const u64 *)addr;

	if (!v6)
		return hash_32((__force u32)*addr, RINGLB_FILTER_BITS);
	return (get_unaligned(halves) ^ get_unaligned(halves + 1)) *
		       filter->multiplier >>
	       (64 - RINGLB_FILTER_BITS);
}

/* Returns false only if @addr is certainly not in @filter. */
static inline bool
ringlb_addr_filter_test(const struct ringlb_addr_filter *filter,
			const __be32 *addr, bool v6)
{
	return test_bit(ringlb_addr_filter_hash(filter, addr, v6),
			filter->bitmap);
}

#endif /* _RINGLB_BASE_ADDR_FILTER_H */
