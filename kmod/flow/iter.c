// SPDX-License-Identifier: GPL-2.0
/* Resumable iteration over all flows, while flows and hash tables change. */
#include "flow/hashtable.h"
#include "flow/iter.h"

/* How many positions are visited between two calls of cond_resched(). */
#define BATCH_SIZE 1024

/* Every flow is in exactly one of the hash tables before RINGLB_KEY_REPLY. */
#define END_KEY ((u64)RINGLB_KEY_REPLY << 32)

/* The key type of that hash table, followed by the flow's hash in it. */
u64 ringlb_iter_get_sort_key(const struct ringlb_flow *flow)
{
	enum ringlb_key_type type = ringlb_flow_is_by_client(flow) ?
					    RINGLB_KEY_CLIENT :
					    RINGLB_KEY_REQUEST;

	return (u64)type << 32 | ringlb_flow_hash(flow, type);
}

static bool is_before(const struct ringlb_iter_position *a,
		      const struct ringlb_iter_position *b)
{
	return a->sort_key != b->sort_key ? a->sort_key < b->sort_key :
					    a->address < b->address;
}

/*
 * Advances @position to the first flow of its bucket that is not before it.
 * If there is none, advances it to the next bucket and returns NULL.
 */
static struct ringlb_flow *seek_flow(const struct ringlb_flow_table *table,
				     struct ringlb_iter_position *position)
{
	enum ringlb_key_type type = upper_32_bits(position->sort_key);
	const struct ringlb_buckets *buckets = rcu_dereference_protected(
		table->buckets[type], lockdep_is_held(&table->resize_mutex));
	struct ringlb_iter_position best = {
		((position->sort_key >> buckets->shift) + 1) << buckets->shift
	};
	struct ringlb_flow *flow, *found = NULL;

	flow = rcu_dereference(*ringlb_buckets_get_head(
		buckets, lower_32_bits(position->sort_key)));
	for (flow = ringlb_bucket_get_first(flow); flow;
	     flow = rcu_dereference(flow->next[ringlb_key_type_link(type)])) {
		struct ringlb_iter_position candidate = {
			ringlb_iter_get_sort_key(flow), (unsigned long)flow
		};

		if (!is_before(&candidate, position) &&
		    is_before(&candidate, &best)) {
			best = candidate;
			found = flow;
		}
	}
	*position = best;
	return found;
}

/* Advances to the next target key, if any are set. Returns false at the end. */
static bool skip_to_target(struct ringlb_iter *iter)
{
	if (!iter->target_keys)
		return iter->position.sort_key < END_KEY;
	while (iter->nr_target_keys &&
	       *iter->target_keys < iter->position.sort_key) {
		iter->target_keys++;
		iter->nr_target_keys--;
	}
	if (iter->nr_target_keys &&
	    *iter->target_keys > iter->position.sort_key)
		iter->position =
			(struct ringlb_iter_position){ *iter->target_keys };
	return iter->nr_target_keys;
}

/**
 * ringlb_iter_run - visit each flow once; may sleep
 * @table: the caller holds a reference
 * @iter: where to resume
 * @visit: called under RCU. Returns false to stop and resume at that flow.
 * @arg: for @visit
 *
 * Return: true if the iteration is complete.
 */
bool ringlb_iter_run(struct ringlb_flow_table *table, struct ringlb_iter *iter,
		     bool (*visit)(struct ringlb_flow *, void *), void *arg)
{
	bool proceed = true;

	while (proceed && skip_to_target(iter)) {
		mutex_lock(&table->resize_mutex);
		rcu_read_lock();
		for (int i = 0;
		     i < BATCH_SIZE && proceed && skip_to_target(iter); i++) {
			struct ringlb_flow *flow =
				seek_flow(table, &iter->position);

			proceed = !flow || visit(flow, arg);
			iter->position.address += flow && proceed;
		}
		rcu_read_unlock();
		mutex_unlock(&table->resize_mutex);
		cond_resched();
	}
	return proceed;
}
