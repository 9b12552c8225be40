// SPDX-License-Identifier: GPL-2.0
/* Adapts the ring, which userspace also compiles, to the scheduler interface. */
#include "scheduler/consistent_hash.h"

static void *alloc_ring(const struct ringlb_member *members, u32 count)
{
	return ringlb_ring_alloc(members, count);
}

static void free_ring(void *ring)
{
	ringlb_ring_free(ring);
}

static noinline u32 prefetch_and_select(void *ring, u64 hash)
{
	ringlb_ring_prefetch(ring, hash);
	return ringlb_ring_lookup(ring, hash);
}

u32 ringlb_consistent_hash_select(void *ring, u64 hash, bool prefetch)
{
	return prefetch ? prefetch_and_select(ring, hash) :
			  ringlb_ring_lookup(ring, hash);
}

static u32 rank_members(const void *ring, u64 hash, u32 *best, u32 count)
{
	return ringlb_ring_rank(ring, hash, best, count);
}

const struct ringlb_scheduler_ops ringlb_consistent_hash_ops = {
	.deterministic = true,
	.alloc_state = alloc_ring,
	.estimate_size = ringlb_ring_estimate_size,
	.free_state = free_ring,
	.select_member = ringlb_consistent_hash_select,
	.rank_members = rank_members,
};
