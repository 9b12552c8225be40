// SPDX-License-Identifier: GPL-2.0
/* The infrequent parts of queueing: the flow table's lists, and pinned flows. */
#include "flow/queue.h"

void __ringlb_queue_add_candidate(struct ringlb_backend *backend,
				  enum ringlb_flow_state state)
{
	struct ringlb_flow_table *table = ringlb_get_flow_table(backend->lb);

	lockdep_assert_held(&backend->lock);
	spin_lock(&table->lock);
	list_move_tail(&backend->queues[state].candidate_node,
		       &table->eviction_candidates[state]);
	spin_unlock(&table->lock);
}

void __ringlb_queue_add_to_gc_list(struct ringlb_backend *backend)
{
	struct ringlb_flow_table *table = ringlb_get_flow_table(backend->lb);

	lockdep_assert_held(&backend->lock);
	backend->on_gc_list = true;
	refcount_inc(&backend->ref);
	spin_lock(&table->lock);
	list_add_tail_rcu(&backend->gc_node, &table->gc_list);
	spin_unlock(&table->lock);
}

void __ringlb_queue_count_pinned(const struct ringlb_flow *flow,
				 enum ringlb_flow_state state, int delta)
{
	struct ringlb_backend *backend = flow->backend;
	struct ringlb_flow_table *table = ringlb_get_flow_table(backend->lb);
	struct ringlb_queue *queue = &backend->queues[state];

	lockdep_assert_held(&backend->lock);
	WRITE_ONCE(queue->nr_pinned, queue->nr_pinned + delta);
	this_cpu_add(table->pinned->flows[state], delta);
}
