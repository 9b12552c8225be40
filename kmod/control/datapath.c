// SPDX-License-Identifier: GPL-2.0
/*
 * Starts and stops the flow table, address filters and hooks of a namespace.
 * They exist only while it has services. Both need &ringlb_net.mutex.
 *
 * The backends of deleted services can still send. So the filters and the records
 * of ended flows stay, with the guard hooks, while there are retired addresses.
 */
#include "base/local_addr.h"
#include "control/datapath.h"
#include "flow/ended.h"
#include "flow/gc.h"
#include "flow/hashtable.h"
#include "flow/retired.h"
#include "input/hooks.h"

#define GUARD_INTERVAL (3600 * HZ)

static atomic_t nr_namespaces;

static void free_flow_table(struct ringlb_net *lb)
{
	struct ringlb_flow_table *table = rcu_replace_pointer(
		lb->flow_table, NULL, lockdep_is_held(&lb->mutex));

	if (table)
		ringlb_flow_table_put(table);
}

/* For a datapath that is not running. Frees what the guard hooks do not need. */
static void update_guard(struct ringlb_net *lb, bool is_exit)
{
	ringlb_retired_addrs_expire(lb, is_exit || !lb->guard_ops);
	if (lb->nr_retired_addrs) {
		queue_delayed_work(system_power_efficient_wq, &lb->guard_work,
				   GUARD_INTERVAL);
		return;
	}
	ringlb_hooks_unregister_guard(lb);
	ringlb_ended_flows_free(lb);
	kvfree(lb->filters);
	lb->filters = NULL;
}

/* &ringlb_net.guard_work. */
void ringlb_datapath_run_guard_work(struct work_struct *work)
{
	struct ringlb_net *lb =
		container_of(work, struct ringlb_net, guard_work.work);

	mutex_lock(&lb->mutex);
	if (!ringlb_get_flow_table(lb))
		update_guard(lb, false);
	mutex_unlock(&lb->mutex);
}

/* Does nothing if the datapath is running. */
int ringlb_datapath_start(struct ringlb_net *lb)
{
	struct ringlb_flow_table *table;
	int err = -ENOMEM;

	lockdep_assert_held(&lb->mutex);
	if (ringlb_get_flow_table(lb))
		return 0;

	if (!lb->filters)
		lb->filters = ringlb_addr_filters_alloc();
	table = ringlb_flow_table_alloc(lb);
	rcu_assign_pointer(lb->flow_table, table);
	if (!lb->filters || !table)
		goto err_free;
	ringlb_local_addr_scan(lb);
	err = ringlb_hooks_register(lb);
	if (err)
		goto err_free;
	ringlb_hooks_unregister_guard(lb);
	ringlb_gc_start(table);
	atomic_inc(&nr_namespaces);
	return 0;

err_free:
	free_flow_table(lb);
	update_guard(lb, false);
	return err;
}

/*
 * Every service must have been deleted. This removes their flows, which frees
 * the services and backends. With @is_exit, it removes the guard hooks too.
 */
void ringlb_datapath_stop(struct ringlb_net *lb, bool is_exit)
{
	struct ringlb_flow_table *table = ringlb_get_flow_table(lb);

	lockdep_assert_held(&lb->mutex);
	if (table) {
		/* In this order, every reply matches a flow or its record. */
		ringlb_gc_stop(table);
		if (lb->nr_retired_addrs && !is_exit)
			ringlb_hooks_register_guard(lb);
		ringlb_hooks_unregister(lb);
		cancel_work_sync(&table->resize_work);
		atomic_dec(&nr_namespaces);
		/* RCU callbacks release routes, which must precede the namespace's exit. */
		rcu_barrier();
		free_flow_table(lb);
	}
	update_guard(lb, is_exit);
}

/* The number of network namespaces whose datapath is running. */
u32 ringlb_datapath_count_namespaces(void)
{
	return atomic_read(&nr_namespaces);
}
