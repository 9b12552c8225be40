// SPDX-License-Identifier: GPL-2.0
/* Expires flows. No flow has a timer: a worker scans the queues every second. */
#include "flow/client.h"
#include "flow/evict.h"
#include "flow/gc.h"
#include "flow/hashtable.h"
#include "flow/iter.h"
#include "flow/queue.h"
#include "flow/retired.h"
#include "flow/share.h"
#include "flow/state.h"

/* Of a closed flow, and of any flow whose backend is deleted. */
#define CLOSED_TIMEOUT (120 * HZ)
/* A half-closed DSR flow is closed again after this long without an ACK. */
#define HALF_CLOSED_TIMEOUT (5 * HZ)

/* The most flows that are scanned while the backend's lock is held. */
#define BATCH_SIZE 256
/* A queue of live flows is scanned completely in at most this many runs. */
#define MAX_RUNS_PER_SCAN 32
#define MIN_FLOWS_PER_RUN 16
/* A sweep of the hash tables takes at most this many runs. */
#define MAX_RUNS_PER_SWEEP 8

/* Drops the gc_list reference of a deleted backend that has no flows left. */
static void release_backend_if_empty(struct ringlb_flow_table *table,
				     struct ringlb_backend *backend,
				     bool expire_all)
{
	bool is_empty;

	spin_lock_bh(&backend->lock);
	is_empty = !ringlb_backend_count_flows(backend, RINGLB_FLOW_CLOSED);
	spin_unlock_bh(&backend->lock);
	if (!is_empty)
		return;
	/* After a failure, the next run tries again. */
	if (backend->has_ended_flows &&
	    ringlb_retired_addr_add(table->lb, &backend->endpoint.addr) &&
	    !expire_all)
		return;

	spin_lock_bh(&table->lock);
	list_del_rcu(&backend->gc_node);
	for (int state = 0; state < RINGLB_NR_STATES; state++)
		list_del_init(&backend->queues[state].candidate_node);
	spin_unlock_bh(&table->lock);
	ringlb_backend_put(backend);
}

static u32 get_timeout(const struct ringlb_backend *backend,
		       enum ringlb_flow_state state)
{
	const struct ringlb_service *service = backend->service;
	u32 timeout = READ_ONCE(service->idle_timeout);

	if (state == RINGLB_FLOW_CLOSED || READ_ONCE(backend->deleted))
		timeout = min_t(u32, timeout, CLOSED_TIMEOUT);
	else if (state != RINGLB_FLOW_OPENING)
		/* A live flow's last_seen is updated at most once a second. */
		timeout += HZ;
	if (state == RINGLB_FLOW_OPENING)
		timeout = min_t(u32, timeout,
				service->protocol->opening_timeout * HZ);
	return timeout;
}

/* Scans up to @count flows. Returns false if no later flow can have expired. */
static bool expire_batch(struct ringlb_backend *backend,
			 enum ringlb_flow_state state, u32 timeout, u32 count)
{
	struct list_head *flows = &backend->queues[state].flows;
	struct ringlb_flow *flow, *tmp;

	list_for_each_entry_safe(flow, tmp, flows, queue_node) {
		u32 idle = ringlb_flow_get_idle(flow);

		if (!count--) {
			list_rotate_to_front(&flow->queue_node, flows);
			return true;
		}
		if (idle >= timeout)
			__ringlb_flow_remove(flow, true);
		else if (state <= RINGLB_FLOW_OPENING)
			return false; /* these queues are sorted by age */
		else if (idle >= HALF_CLOSED_TIMEOUT &&
			 ringlb_flags_have_last_fin(flow->flags))
			__ringlb_flow_update(flow, RINGLB_F_CLOSED, 0);
		else
			ringlb_client_recount(flow);
	}
	return false;
}

static void expire_queue(struct ringlb_backend *backend,
			 enum ringlb_flow_state state, bool expire_all)
{
	u32 count = READ_ONCE(backend->queues[state].len), timeout;
	bool has_more = count;

	if (!has_more)
		return;
	timeout = expire_all ? 0 : get_timeout(backend, state);
	/* Scan all live flows within an eighth of their timeout. */
	if (state > RINGLB_FLOW_OPENING)
		count = count / clamp_t(u32, timeout / (8 * HZ), 1,
					MAX_RUNS_PER_SCAN) +
			MIN_FLOWS_PER_RUN;

	while (has_more && count) {
		u32 batch_size = min_t(u32, count, BATCH_SIZE);

		rcu_read_lock();
		spin_lock_bh(&backend->lock);
		has_more = expire_batch(backend, state, timeout, batch_size);
		/* The queue can qualify now, if flow_reserve has decreased. */
		ringlb_queue_add_candidate(backend, state);
		spin_unlock_bh(&backend->lock);
		rcu_read_unlock();
		count -= batch_size;
		cond_resched();
	}
}

/* Enforces a max_flows that was lowered below the number of flows. */
static void evict_excess_flows(const struct ringlb_flow_table *table,
			       struct ringlb_backend *backend)
{
	bool evicted = true;

	while (evicted && (u32)atomic_read(&table->count) >
				  READ_ONCE(table->lb->max_flows)) {
		rcu_read_lock();
		evicted = ringlb_evict_one(backend);
		rcu_read_unlock();
		cond_resched();
	}
}

static void expire_flows(struct ringlb_flow_table *table, bool expire_all)
{
	struct list_head *node = READ_ONCE(table->gc_list.next);

	/* Other CPUs only append to gc_list, so this needs no lock and can sleep. */
	while (node != &table->gc_list) {
		struct ringlb_backend *backend =
			list_entry(node, struct ringlb_backend, gc_node);

		for (int state = 0; state < RINGLB_NR_STATES; state++)
			expire_queue(backend, state, expire_all);
		evict_excess_flows(table, backend);
		ringlb_share_update_backend(backend);
		node = READ_ONCE(node->next);
		if (READ_ONCE(backend->deleted))
			release_backend_if_empty(table, backend, expire_all);
		cond_resched();
	}
}

/**
 * ringlb_gc_note_idle_time - expire a flow whose last_seen was set by netlink
 * @flow: in the table. The caller holds &ringlb_net.mutex.
 *
 * A queue of closed or opening flows is then no longer sorted by age, and a
 * sorted insertion would take linear time. So the garbage collector also sweeps
 * the hash tables, until @flow is due.
 */
void ringlb_gc_note_idle_time(const struct ringlb_flow *flow)
{
	struct ringlb_flow_table *table =
		ringlb_get_flow_table(flow->backend->lb);
	enum ringlb_flow_state state = ringlb_flow_get_state(flow);
	u32 timeout = get_timeout(flow->backend, state);
	u32 lifetime = timeout - min(timeout, ringlb_flow_get_idle(flow));
	/* Both terms are rounded down. */
	u32 deadline = ktime_get_seconds() + lifetime / HZ + 2;

	if (state <= RINGLB_FLOW_OPENING && deadline > table->sweep_deadline)
		WRITE_ONCE(table->sweep_deadline, deadline);
}

static bool is_expired_in_sorted_queue(const struct ringlb_flow *flow)
{
	enum ringlb_flow_state state = ringlb_flow_get_state(flow);

	return state <= RINGLB_FLOW_OPENING &&
	       ringlb_flow_get_idle(flow) >= get_timeout(flow->backend, state);
}

/* @arg points to the number of flows that this run may still visit. */
static bool sweep_flow(struct ringlb_flow *flow, void *arg)
{
	u32 *budget = arg;

	if (!(*budget)--)
		return false;
	if (!is_expired_in_sorted_queue(flow))
		return true;
	spin_lock_bh(&flow->backend->lock);
	if (!(flow->flags & RINGLB_F_DEAD) && is_expired_in_sorted_queue(flow))
		__ringlb_flow_remove(flow, true);
	spin_unlock_bh(&flow->backend->lock);
	return true;
}

static void sweep_unsorted_flows(struct ringlb_flow_table *table)
{
	u32 budget =
		atomic_read(&table->count) / MAX_RUNS_PER_SWEEP + BATCH_SIZE;
	struct ringlb_iter iter = { .position.sort_key = table->sweep_key };

	if (table->sweep_time >= READ_ONCE(table->sweep_deadline))
		return;
	if (!table->sweep_key)
		table->sweep_start_time = ktime_get_seconds();
	if (ringlb_iter_run(table, &iter, sweep_flow, &budget)) {
		table->sweep_time = table->sweep_start_time;
		table->sweep_key = 0;
	} else {
		table->sweep_key = iter.position.sort_key;
	}
}

static void run_gc_work(struct work_struct *work)
{
	struct ringlb_flow_table *table =
		container_of(work, struct ringlb_flow_table, gc_work.work);

	expire_flows(table, false);
	sweep_unsorted_flows(table);
	ringlb_retired_addrs_expire(table->lb, false);
	ringlb_tombstone_expire(table);
	ringlb_hashtable_resize(table);
	queue_delayed_work(system_long_wq, &table->gc_work, HZ);
}

void ringlb_gc_start(struct ringlb_flow_table *table)
{
	INIT_DELAYED_WORK(&table->gc_work, run_gc_work);
	queue_delayed_work(system_long_wq, &table->gc_work, HZ);
}

/* Removes all flows. Every backend must be deleted. */
void ringlb_gc_stop(struct ringlb_flow_table *table)
{
	cancel_delayed_work_sync(&table->gc_work);
	while (!list_empty(&table->gc_list))
		expire_flows(table, true);
}
