/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each backend queues its flows by state, so that new flows of different
 * backends share no lock. The flow table lists the backends that the garbage
 * collector must visit, and the queues that have evictable flows.
 *
 * Every function here that changes a queue needs RCU and &ringlb_backend.lock.
 */
#ifndef _RINGLB_FLOW_QUEUE_H
#define _RINGLB_FLOW_QUEUE_H

#include "flow/flow.h"
#include "flow/table.h"

void __ringlb_queue_add_candidate(struct ringlb_backend *backend,
				  enum ringlb_flow_state state);
void __ringlb_queue_add_to_gc_list(struct ringlb_backend *backend);
void __ringlb_queue_count_pinned(const struct ringlb_flow *flow,
				 enum ringlb_flow_state state, int delta);

/*
 * Whether @flow, in @state, is unproven but must not be evicted: its backend
 * may send data to its source, which another client would then get.
 */
static inline bool ringlb_flow_is_pinned(const struct ringlb_flow *flow,
					 enum ringlb_flow_state state)
{
	return unlikely(flow->type.snat) &&
	       (state == RINGLB_FLOW_ACTIVE ||
		(state == RINGLB_FLOW_OPENING &&
		 !flow->service->protocol->has_connections));
}

/* Whether @flow can be evicted while it has @flags. */
static inline bool ringlb_flow_is_evictable(const struct ringlb_flow *flow,
					    u16 flags)
{
	enum ringlb_flow_state state = ringlb_flags_get_state(flags);

	return state != RINGLB_FLOW_PROVEN &&
	       !ringlb_flow_is_pinned(flow, state);
}

/* Without the backend's lock, the result can be negative. */
static inline s32 ringlb_queue_count_unpinned(const struct ringlb_queue *queue)
{
	return READ_ONCE(queue->len) - READ_ONCE(queue->nr_pinned);
}

/*
 * The number of opening flows that are evicted only after active ones. Without
 * it, no handshake could complete in a table that is full of active flows.
 */
static inline u32
ringlb_queue_get_opening_quota(const struct ringlb_backend *backend)
{
	return READ_ONCE(backend->queues[RINGLB_FLOW_ACTIVE].len) /
	       RINGLB_RESERVE_RATIO;
}

/* Whether new flows may evict those of @backend that are in @state. */
static inline bool
ringlb_queue_has_evictable(const struct ringlb_backend *backend,
			   enum ringlb_flow_state state)
{
	s32 len = ringlb_queue_count_unpinned(&backend->queues[state]);

	if (state == RINGLB_FLOW_OPENING)
		return len > (s32)READ_ONCE(backend->lb->flow_reserve) &&
		       len > (s32)ringlb_queue_get_opening_quota(backend);
	return state != RINGLB_FLOW_PROVEN && len > 0;
}

/* Adds a queue to &ringlb_flow_table.eviction_candidates, if it qualifies. */
static inline void ringlb_queue_add_candidate(struct ringlb_backend *backend,
					      enum ringlb_flow_state state)
{
	if (list_empty(&backend->queues[state].candidate_node) &&
	    ringlb_queue_has_evictable(backend, state))
		__ringlb_queue_add_candidate(backend, state);
}

static inline void ringlb_queue_add_to_gc_list(struct ringlb_backend *backend)
{
	if (unlikely(!backend->on_gc_list))
		__ringlb_queue_add_to_gc_list(backend);
}

/* Appends @flow to the queue for its state. */
static inline void ringlb_queue_add_flow(struct ringlb_flow *flow)
{
	enum ringlb_flow_state state = ringlb_flags_get_state(flow->flags);
	struct ringlb_backend *backend = flow->backend;
	struct ringlb_queue *queue = &backend->queues[state];

	list_add_tail(&flow->queue_node, &queue->flows);
	WRITE_ONCE(queue->len, queue->len + 1);
	this_cpu_inc(backend->lb->stats->flows[state]);
	if (ringlb_flow_is_pinned(flow, state))
		__ringlb_queue_count_pinned(flow, state, 1);
	else
		ringlb_queue_add_candidate(backend, state);
}

static inline void ringlb_queue_remove_flow(struct ringlb_flow *flow)
{
	enum ringlb_flow_state state = ringlb_flags_get_state(flow->flags);
	struct ringlb_queue *queue = &flow->backend->queues[state];

	list_del(&flow->queue_node);
	WRITE_ONCE(queue->len, queue->len - 1);
	this_cpu_dec(flow->backend->lb->stats->flows[state]);
	if (ringlb_flow_is_pinned(flow, state))
		__ringlb_queue_count_pinned(flow, state, -1);
}

#endif /* _RINGLB_FLOW_QUEUE_H */
