/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flow lookup. A flow is hashed either by its client or by its tuples.
 *
 * Most flows keep the client's address and port toward the backend. One entry,
 * under RINGLB_KEY_CLIENT, then serves both directions, and a first packet can
 * prefetch its bucket before its backend is selected. Only one flow for each
 * address and port has such an entry, or a sender could build a chain of any
 * length. The other flows, and those with source NAT, have an entry under
 * RINGLB_KEY_REQUEST and, unless they are DSR, one under RINGLB_KEY_REPLY.
 */
#ifndef _RINGLB_FLOW_HASHTABLE_H
#define _RINGLB_FLOW_HASHTABLE_H

#include <linux/prefetch.h>

#include "base/hash.h"
#include "flow/flow.h"
#include "flow/table.h"

/**
 * struct ringlb_buckets - one hash table
 * @shift: converts a hash to an index in @heads
 * @new_buckets: during a resize, the table that the flows are moving to
 * @heads: the chains, linked through &ringlb_flow.next. A head's low bits are
 *	the union of the tags of its flows: a small Bloom filter, which ends most
 *	failing lookups without a cache miss on another flow.
 * @rcu: for freeing
 */
struct ringlb_buckets {
	u32 shift;
	struct ringlb_buckets __rcu *new_buckets;
	struct ringlb_flow __rcu **heads;
	struct rcu_head rcu;
};

struct ringlb_flow *ringlb_flow_find(const struct ringlb_net *lb,
				     const struct ringlb_tuple *tuple,
				     enum ringlb_dir dir);
u32 ringlb_flow_hash(const struct ringlb_flow *flow, enum ringlb_key_type type);
bool __ringlb_hashtable_add_by_client(struct ringlb_flow_table *table,
				      struct ringlb_flow *flow, u32 hash);
enum ringlb_verdict
ringlb_hashtable_add_by_tuple(struct ringlb_flow_table *table,
			      struct ringlb_flow *flow);
void ringlb_hashtable_remove(struct ringlb_flow_table *table,
			     struct ringlb_flow *flow);
void ringlb_hashtable_resize(struct ringlb_flow_table *table);
struct ringlb_flow_table *ringlb_flow_table_alloc(struct ringlb_net *lb);
void ringlb_flow_table_put(struct ringlb_flow_table *table);

/* The key type that holds the whole tuple of packets in direction @dir. */
static inline enum ringlb_key_type ringlb_key_type_for(enum ringlb_dir dir)
{
	return dir == RINGLB_TO_BACKEND ? RINGLB_KEY_REQUEST : RINGLB_KEY_REPLY;
}

/* The element of &ringlb_flow.next that the chains of @type use. */
static inline enum ringlb_dir ringlb_key_type_link(enum ringlb_key_type type)
{
	return type == RINGLB_KEY_REPLY ? RINGLB_TO_CLIENT : RINGLB_TO_BACKEND;
}

/* A flow that is hashed by client points its unused link at itself. */
static inline bool ringlb_flow_is_by_client(const struct ringlb_flow *flow)
{
	return rcu_access_pointer(flow->next[RINGLB_TO_CLIENT]) == flow;
}

static inline u32 __ringlb_flow_hash(const struct ringlb_flow *flow,
				     enum ringlb_key_type type, bool v6)
{
	if (type == RINGLB_KEY_CLIENT)
		return ringlb_hash_addr_port(
			ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6),
			flow->client_port, v6);
	return ringlb_hash_endpoints(
		ringlb_flow_get_endpoints(flow, ringlb_key_type_link(type), v6),
		flow->type.proto, ringlb_flow_get_vrf(flow), v6);
}

/* The RINGLB_KEY_CLIENT hash of a packet that has @tuple and direction @dir. */
static inline u32 ringlb_hash_client(const struct ringlb_tuple *tuple,
				     enum ringlb_dir dir, bool v6)
{
	struct ringlb_endpoints endpoints =
		ringlb_tuple_get_endpoints(tuple, v6);

	if (dir == RINGLB_TO_CLIENT)
		endpoints = ringlb_endpoints_reverse(endpoints);
	return ringlb_hash_addr_port(endpoints.saddr, endpoints.sport, v6);
}

static inline unsigned long ringlb_bucket_tag(u32 hash)
{
	return BIT(hash % RINGLB_FLOW_ALIGN_BITS);
}

static inline unsigned long
ringlb_bucket_get_tags(const struct ringlb_flow *head)
{
	return (unsigned long)head % BIT(RINGLB_FLOW_ALIGN_BITS);
}

static inline struct ringlb_flow *
ringlb_bucket_get_first(struct ringlb_flow *head)
{
	return PTR_ALIGN_DOWN(head, BIT(RINGLB_FLOW_ALIGN_BITS));
}

static inline void ringlb_bucket_set(struct ringlb_flow __rcu **head,
				     struct ringlb_flow *first,
				     unsigned long tags)
{
	rcu_assign_pointer(*head,
			   (struct ringlb_flow *)((unsigned long)first | tags));
}

static inline struct ringlb_flow __rcu **
ringlb_buckets_get_head(const struct ringlb_buckets *buckets, u32 hash)
{
	return &buckets->heads[hash >> buckets->shift];
}

/* The first flow in the chain for @hash, or NULL if the tags exclude @hash. */
static inline struct ringlb_flow *
ringlb_buckets_get_chain(const struct ringlb_buckets *buckets, u32 hash)
{
	struct ringlb_flow *head =
		rcu_dereference(*ringlb_buckets_get_head(buckets, hash));

	return (unsigned long)head & ringlb_bucket_tag(hash) ?
		       ringlb_bucket_get_first(head) :
		       NULL;
}

/* Adds @flow at the head of its chain. The caller holds the bucket's lock. */
static inline void ringlb_buckets_push(const struct ringlb_buckets *buckets,
				       enum ringlb_key_type type,
				       struct ringlb_flow *flow, u32 hash)
{
	struct ringlb_flow __rcu **head =
		ringlb_buckets_get_head(buckets, hash);
	struct ringlb_flow *old = rcu_dereference_protected(*head, true);

	rcu_assign_pointer(flow->next[ringlb_key_type_link(type)],
			   ringlb_bucket_get_first(old));
	ringlb_bucket_set(head, flow,
			  ringlb_bucket_get_tags(old) |
				  ringlb_bucket_tag(hash));
}

/* Whether the packets of @flow in direction @dir have @tuple. */
static inline bool ringlb_flow_matches(const struct ringlb_flow *flow,
				       enum ringlb_key_type type,
				       const struct ringlb_tuple *tuple,
				       enum ringlb_dir dir, bool v6)
{
	struct ringlb_endpoints a, b = ringlb_tuple_get_endpoints(tuple, v6);

	/* DSR flows are hashed by client too, but have no replies. */
	if (flow->type.v6 != v6 ||
	    (dir == RINGLB_TO_CLIENT && type == RINGLB_KEY_CLIENT &&
	     !flow->type.dnat))
		return false;
	a = ringlb_flow_get_endpoints(flow, dir, v6);
	return ringlb_ports_combine(a.sport, a.dport) ==
		       ringlb_ports_combine(b.sport, b.dport) &&
	       ringlb_words_equal(a.saddr, b.saddr, v6) &&
	       ringlb_words_equal(a.daddr, b.daddr, v6) &&
	       flow->type.proto == tuple->proto &&
	       ringlb_flow_get_vrf(flow) == tuple->vrf;
}

/* Looks up a packet's flow in the one hash table of @type. Needs RCU. */
static inline struct ringlb_flow *ringlb_hashtable_search(
	const struct ringlb_flow_table *table, enum ringlb_key_type type,
	const struct ringlb_tuple *tuple, enum ringlb_dir dir, bool v6)
{
	const struct ringlb_buckets *buckets =
		rcu_dereference(table->buckets[type]);
	u32 hash = type == RINGLB_KEY_CLIENT ?
			   ringlb_hash_client(tuple, dir, v6) :
			   ringlb_hash_tuple(tuple, v6);
	enum ringlb_dir link = ringlb_key_type_link(type);
	struct ringlb_flow *flow;

	do {
		for (flow = ringlb_buckets_get_chain(buckets, hash); flow;
		     flow = rcu_dereference(flow->next[link]))
			if (likely(ringlb_flow_matches(flow, type, tuple, dir,
						       v6)))
				return flow;
		/* Pairs with move_last_flow(): a moved flow is in new_buckets. */
		smp_rmb();
		buckets = rcu_dereference(buckets->new_buckets);
	} while (unlikely(buckets));
	return NULL;
}

/**
 * ringlb_hashtable_find - look up a packet's flow; needs RCU
 * @table: the flows
 * @tuple: the packet's
 * @dir: its direction
 * @expect_miss: skip the second hash table if it is empty. That reads
 *	@table->nr_by_tuple, whose cache line every new flow writes.
 * @v6: the packet's family
 *
 * Return: the flow, or NULL.
 */
static inline struct ringlb_flow *
ringlb_hashtable_find(const struct ringlb_flow_table *table,
		      const struct ringlb_tuple *tuple, enum ringlb_dir dir,
		      bool expect_miss, bool v6)
{
	struct ringlb_flow *flow = ringlb_hashtable_search(
		table, RINGLB_KEY_CLIENT, tuple, dir, v6);

	if (flow || (expect_miss && !atomic_read(&table->nr_by_tuple)))
		return flow;
	return ringlb_hashtable_search(table, ringlb_key_type_for(dir), tuple,
				       dir, v6);
}

/* Prefetches the bucket that a flow is about to be added to. Needs RCU. */
static inline void
ringlb_hashtable_prefetch(const struct ringlb_flow_table *table,
			  enum ringlb_key_type type, u32 hash)
{
	prefetchw(ringlb_buckets_get_head(rcu_dereference(table->buckets[type]),
					  hash));
}

static inline spinlock_t *
ringlb_hashtable_get_lock(struct ringlb_flow_table *table,
			  enum ringlb_key_type type, u32 hash)
{
	return &table->bucket_locks[type]
				   [hash >> (32 - RINGLB_BUCKET_LOCK_BITS)];
}

/* Schedules a resize if the hash table of @type is too small for @count. */
static inline void ringlb_hashtable_check_load(struct ringlb_flow_table *table,
					       enum ringlb_key_type type,
					       int count)
{
	if (unlikely(count > READ_ONCE(table->grow_threshold[type])) &&
	    !work_pending(&table->resize_work))
		queue_work(system_long_wq, &table->resize_work);
}

/* Whether a flow that is hashed by tuple has the tuple of @flow for @dir. */
static inline bool
ringlb_hashtable_has_duplicate(const struct ringlb_flow_table *table,
			       const struct ringlb_flow *flow,
			       enum ringlb_dir dir, bool v6)
{
	struct ringlb_tuple tuple __uninitialized;

	if (dir == RINGLB_TO_CLIENT && !ringlb_flow_is_nat(flow))
		return false;
	ringlb_flow_get_tuple(flow, dir, &tuple, v6);
	return ringlb_hashtable_search(table, ringlb_key_type_for(dir), &tuple,
				       dir, v6);
}

/* Returns false if another flow has the client's key or one of the tuples. */
static inline bool
ringlb_hashtable_add_by_client(struct ringlb_flow_table *table,
			       struct ringlb_flow *flow, bool v6)
{
	u32 hash = __ringlb_flow_hash(flow, RINGLB_KEY_CLIENT, v6);
	spinlock_t *lock =
		ringlb_hashtable_get_lock(table, RINGLB_KEY_CLIENT, hash);
	const struct ringlb_buckets *buckets;
	bool added = true;

	RCU_INIT_POINTER(flow->next[RINGLB_TO_CLIENT], flow);
	spin_lock(lock);
	buckets = rcu_dereference(table->buckets[RINGLB_KEY_CLIENT]);
	if (atomic_read(&table->nr_by_tuple) &&
	    (ringlb_hashtable_has_duplicate(table, flow, RINGLB_TO_BACKEND,
					    v6) ||
	     ringlb_hashtable_has_duplicate(table, flow, RINGLB_TO_CLIENT, v6)))
		added = false;
	else if (unlikely(rcu_access_pointer(buckets->new_buckets) ||
			  ringlb_buckets_get_chain(buckets, hash)))
		added = __ringlb_hashtable_add_by_client(table, flow, hash);
	else
		ringlb_buckets_push(buckets, RINGLB_KEY_CLIENT, flow, hash);
	spin_unlock(lock);
	ringlb_hashtable_check_load(table, RINGLB_KEY_CLIENT,
				    atomic_read(&table->count) -
					    atomic_read(&table->nr_by_tuple));
	return added;
}

/**
 * ringlb_hashtable_add - hash a flow; needs RCU and its backend's lock
 * @table: its count already includes @flow
 * @flow: not hashed yet
 * @v6: its family
 *
 * Return: RINGLB_DROP_NO_PORT if another flow has the tuple of its replies, or
 * else RINGLB_DROP_RACE if another has the tuple of its requests.
 */
static inline enum ringlb_verdict
ringlb_hashtable_add(struct ringlb_flow_table *table, struct ringlb_flow *flow,
		     bool v6)
{
	lockdep_assert_held(&flow->backend->lock);
	if (!flow->type.snat && flow->source_port == flow->client_port &&
	    ringlb_hashtable_add_by_client(table, flow, v6))
		return RINGLB_OK;
	return ringlb_hashtable_add_by_tuple(table, flow);
}

#endif /* _RINGLB_FLOW_HASHTABLE_H */
