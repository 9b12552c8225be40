/* SPDX-License-Identifier: GPL-2.0 */
/* The flow table of a network namespace. */
#ifndef _RINGLB_FLOW_TABLE_H
#define _RINGLB_FLOW_TABLE_H

#include <linux/refcount.h>

#include "base/netns.h"
#include "flow/map.h"

#define RINGLB_BUCKET_LOCK_BITS 10

/* 1/RINGLB_RESERVE_RATIO of max_flows is divided among the backends. */
#define RINGLB_RESERVE_RATIO 16

/* The key of each of the three hash tables; see flow/hashtable.h. */
enum ringlb_key_type {
	RINGLB_KEY_CLIENT, /* the client's address and port */
	RINGLB_KEY_REQUEST, /* the tuple of the client's packets */
	RINGLB_KEY_REPLY, /* the tuple of the backend's packets */
	RINGLB_NR_KEY_TYPES
};

/**
 * struct ringlb_usage - of the table, or of the sources toward a backend
 * @capacity: in flows
 * @nr_open: the flows that are not closed
 * @nr_held: those of them that are live or pinned; the rest is free
 * @nr_evictable: those of @nr_held that a new flow can evict
 */
struct ringlb_usage {
	u32 capacity;
	u32 nr_open;
	u32 nr_held;
	u32 nr_evictable;
};

/* One CPU's part of the sums of &ringlb_queue.nr_pinned, by state. */
struct ringlb_pinned_counts {
	u32 flows[RINGLB_FLOW_PROVEN];
};

/**
 * struct ringlb_flow_table - the flows of a namespace that has services
 * @lb: the namespace
 * @buckets: the hash tables, by &enum ringlb_key_type
 * @grow_threshold: the number of flows above which each is too small
 * @is_half_full: a new flow has found @count above half of max_flows
 * @pinned: the numbers of pinned flows
 * @count: of flows, including those that are being inserted
 * @nr_by_tuple: how many of those are not hashed by RINGLB_KEY_CLIENT
 * @nr_tombstones: the size of @tombstones
 * @lock: guards @gc_list and @eviction_candidates; nests inside
 *	&ringlb_backend.lock
 * @gc_list: the backends that have had flows. Read under RCU. Only @gc_work
 *	removes one, once it is deleted and has no flows.
 * @eviction_candidates: for each evictable state, the queues that have, or
 *	recently had, evictable flows
 * @gc_work: expires flows
 * @resize_work: resizes @buckets
 * @resize_mutex: held to resize @buckets, and to iterate over them
 * @bucket_locks: guard the hash chains. They nest inside &ringlb_backend.lock,
 *	and those of the other key types nest inside RINGLB_KEY_CLIENT's.
 * @usage: cached while @is_half_full; its capacity is unused
 * @usage_time: when @usage was computed, in jiffies
 * @clients: their counters; see flow/client.c
 * @tombstones: see flow/tombstone.h
 * @tombstone_cursor: the next of their buckets that @gc_work scans
 * @sweep_deadline: in seconds since boot, when every flow that is out of order
 *	in its queue has expired; written under &ringlb_net.mutex
 * @sweep_time: when the last complete sweep for such flows began, in seconds
 * @sweep_start_time: when the current one began
 * @sweep_key: where it resumes; see &ringlb_iter_position.sort_key
 * @ref: one for the namespace, and one for each iterator
 */
struct ringlb_flow_table {
	struct ringlb_net *lb;
	struct ringlb_buckets __rcu *buckets[RINGLB_NR_KEY_TYPES];
	int grow_threshold[RINGLB_NR_KEY_TYPES];
	bool is_half_full;
	struct ringlb_pinned_counts __percpu *pinned;
	atomic_t count ____cacheline_aligned_in_smp;
	atomic_t nr_by_tuple;
	atomic_t nr_tombstones;
	spinlock_t lock; /* guards gc_list and eviction_candidates */
	struct list_head gc_list;
	struct list_head eviction_candidates[RINGLB_FLOW_PROVEN];
	struct delayed_work gc_work;
	struct work_struct resize_work;
	struct mutex resize_mutex; /* guards the buckets pointers */
	/* Each guards the chains whose hashes start with its index. */
	spinlock_t bucket_locks[RINGLB_NR_KEY_TYPES]
			       [1 << RINGLB_BUCKET_LOCK_BITS];
	struct ringlb_usage usage ____cacheline_aligned_in_smp;
	unsigned long usage_time;
	struct ringlb_map clients ____cacheline_aligned_in_smp;
	struct ringlb_map tombstones ____cacheline_aligned_in_smp;
	u32 tombstone_cursor;
	u32 sweep_deadline;
	u32 sweep_time;
	u32 sweep_start_time;
	u64 sweep_key;
	refcount_t ref;
};

/* Under RCU or &ringlb_net.mutex. Never NULL in a hook, or while a flow lives. */
static inline struct ringlb_flow_table *
ringlb_get_flow_table(const struct ringlb_net *lb)
{
	return ringlb_dereference(lb, lb->flow_table);
}

#endif /* _RINGLB_FLOW_TABLE_H */
