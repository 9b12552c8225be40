// SPDX-License-Identifier: GPL-2.0
/*
 * Selects the flow to evict when the table is full.
 *
 * States are tried in the order of &enum ringlb_flow_state; a proven or pinned
 * flow is never evicted. Within a state, the victim is the oldest flow of one
 * of two backends: the new flow's, and the next candidate in round-robin order.
 * The much larger service loses a flow, or else the older flow is evicted. So a
 * flood evicts its own flows, and not those of other services.
 */
#include "flow/evict.h"
#include "flow/queue.h"
#include "flow/state.h"

/* How many active flows are compared to select a victim. */
#define ACTIVE_SAMPLE_COUNT 8U
/* How many pinned flows are skipped in search of a victim. */
#define MAX_SKIP_COUNT 64U

/* Also drops queues that have nothing evictable from the list of candidates. */
static struct ringlb_backend *
get_next_candidate(struct ringlb_flow_table *table,
		   enum ringlb_flow_state state)
{
	struct list_head *candidates = &table->eviction_candidates[state];
	struct ringlb_backend *backend = NULL;

	if (list_empty(candidates))
		return NULL;

	spin_lock_bh(&table->lock);
	while (!backend && !list_empty(candidates)) {
		struct ringlb_queue *queue = list_first_entry(
			candidates, struct ringlb_queue, candidate_node);

		backend = container_of(queue - state, struct ringlb_backend,
				       queues[0]);
		if (ringlb_queue_has_evictable(backend, state)) {
			list_move_tail(&queue->candidate_node, candidates);
		} else {
			list_del_init(&queue->candidate_node);
			backend = NULL;
		}
	}
	spin_unlock_bh(&table->lock);
	return backend;
}

static struct ringlb_flow *get_first_flow(struct ringlb_backend *backend,
					  enum ringlb_flow_state state)
{
	return list_first_entry_or_null(&backend->queues[state].flows,
					struct ringlb_flow, queue_node);
}

/* The idle time of the first flow in a queue, or 0 if that is empty. */
u32 ringlb_evict_get_oldest_idle(struct ringlb_backend *backend,
				 enum ringlb_flow_state state)
{
	const struct ringlb_flow *flow;
	u32 idle;

	spin_lock_bh(&backend->lock);
	flow = get_first_flow(backend, state);
	idle = flow ? ringlb_flow_get_idle(flow) : 0;
	spin_unlock_bh(&backend->lock);
	return idle;
}

/* The queue of active flows is not sorted by age, so rotate it and sample. */
static struct ringlb_flow *sample_active_flows(struct ringlb_backend *backend)
{
	struct ringlb_queue *queue = &backend->queues[RINGLB_FLOW_ACTIVE];
	struct ringlb_flow *oldest = NULL;

	for (u32 i = 0; i < min(queue->len, ACTIVE_SAMPLE_COUNT); i++) {
		struct ringlb_flow *flow =
			get_first_flow(backend, RINGLB_FLOW_ACTIVE);

		if (!ringlb_flow_is_pinned(flow, RINGLB_FLOW_ACTIVE) &&
		    (!oldest ||
		     ringlb_flow_get_idle(flow) > ringlb_flow_get_idle(oldest)))
			oldest = flow;
		list_move_tail(&flow->queue_node, &queue->flows);
	}
	return oldest;
}

/*
 * A queue has both pinned and unpinned flows only with local clients, or after
 * a change of mode. Rotation then delays the expiry of the pinned ones, so any
 * that has expired is a victim too.
 */
static struct ringlb_flow *find_oldest_unpinned(struct ringlb_backend *backend,
						enum ringlb_flow_state state)
{
	for (u32 i = 0; i < MAX_SKIP_COUNT; i++) {
		struct ringlb_flow *flow = get_first_flow(backend, state);

		if (!ringlb_flow_is_pinned(flow, state) ||
		    ringlb_flow_get_idle(flow) >=
			    READ_ONCE(backend->service->idle_timeout))
			return flow;
		list_move_tail(&flow->queue_node,
			       &backend->queues[state].flows);
	}
	return NULL;
}

static void evict_locked(struct ringlb_flow *flow)
{
	this_cpu_inc(flow->backend->lb->stats->evicted);
	__ringlb_flow_remove(flow, true);
}

/* Returns the evicted flow, readable until the caller leaves RCU, or NULL. */
struct ringlb_flow *ringlb_evict_oldest(struct ringlb_backend *backend,
					enum ringlb_flow_state state)
{
	struct ringlb_flow *flow = NULL;

	spin_lock_bh(&backend->lock);
	if (ringlb_queue_count_unpinned(&backend->queues[state]))
		flow = state == RINGLB_FLOW_ACTIVE ?
			       sample_active_flows(backend) :
			       find_oldest_unpinned(backend, state);
	if (flow)
		evict_locked(flow);
	spin_unlock_bh(&backend->lock);
	return flow;
}

/* Evicts @flow, unless it is no longer evictable or has been removed. */
bool ringlb_evict_flow(struct ringlb_flow *flow)
{
	bool evictable;

	spin_lock_bh(&flow->backend->lock);
	evictable = !(flow->flags & RINGLB_F_DEAD) &&
		    ringlb_flow_is_evictable(flow, flow->flags);
	if (evictable)
		evict_locked(flow);
	spin_unlock_bh(&flow->backend->lock);
	return evictable;
}

/* An estimate of the flows in @state that the service of @backend has. */
static u64 estimate_service_flows(const struct ringlb_backend *backend,
				  enum ringlb_flow_state state)
{
	return (u64)READ_ONCE(backend->queues[state].len) *
	       max(READ_ONCE(backend->service->nr_backends), 1U);
}

/* Whether @backend, rather than @other, should lose a flow in @state. */
static bool is_better_victim(struct ringlb_backend *backend,
			     struct ringlb_backend *other,
			     enum ringlb_flow_state state)
{
	u64 size = estimate_service_flows(backend, state);
	u64 other_size = estimate_service_flows(other, state);

	if (state != RINGLB_FLOW_CLOSED && backend->service != other->service &&
	    (size > 2 * other_size || other_size > 2 * size))
		return size > other_size;
	return ringlb_evict_get_oldest_idle(backend, state) >=
	       ringlb_evict_get_oldest_idle(other, state);
}

/* Evicts one flow, of any backend, for a new flow of @backend. */
bool ringlb_evict_one(struct ringlb_backend *backend)
{
	struct ringlb_flow_table *table = ringlb_get_flow_table(backend->lb);

	for (int state = 0; state < RINGLB_FLOW_PROVEN; state++) {
		struct ringlb_backend *victim =
			get_next_candidate(table, state);

		if (victim != backend &&
		    ringlb_queue_has_evictable(backend, state) &&
		    (!victim || is_better_victim(backend, victim, state)))
			victim = backend;
		if (victim && ringlb_evict_oldest(victim, state))
			return true;
	}
	return ringlb_evict_oldest(backend, RINGLB_FLOW_OPENING);
}
