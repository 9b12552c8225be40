// SPDX-License-Identifier: GPL-2.0
/*
 * Transactions. Changes go to the "pending" fields of services and backends,
 * which packets do not read. prepare_txn() then does everything that can fail.
 * publish_txn() or roll_back_txn() follows, and neither can fail.
 */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <ringlb/mode.h>

#include "base/extack.h"
#include "control/datapath.h"
#include "control/txn.h"
#include "flow/ended.h"
#include "flow/table.h"
#include "output/abort.h"
#include "service/snapshot.h"
#include "service/table.h"
#include "service/weight.h"

#define REWEIGHT_INTERVAL (HZ / 4)
/* How long the endpoints of an aborted connection have to answer its probes. */
#define ABORT_TIMEOUT HZ

/* A transaction leaves 1/MEMORY_MARGIN_RATIO of the available memory. */
#define MEMORY_MARGIN_RATIO 8
/* Up to this size it is always attempted, so that a failover is not refused. */
#define UNCHECKED_SIZE SZ_16M

#define for_each_txn_service(service, tmp, txn)                  \
	list_for_each_entry_safe(service, tmp, &(txn)->services, \
				 pending.txn_node)

void ringlb_txn_begin(struct ringlb_txn *txn, struct ringlb_net *lb,
		      struct netlink_ext_ack *extack)
{
	const struct ringlb_service_table *table = ringlb_get_service_table(lb);

	lockdep_assert_held(&lb->mutex);
	*txn = (struct ringlb_txn){
		.lb = lb,
		.extack = extack,
		.services = LIST_HEAD_INIT(txn->services),
		.max_flows = lb->max_flows,
		.max_client_flows = lb->max_client_flows,
		.nr_services = table ? table->count : 0,
		.nr_backends = lb->nr_backends,
	};
}

/* Must precede any change to the pending state of @service or its backends. */
void ringlb_txn_include(struct ringlb_txn *txn, struct ringlb_service *service)
{
	if (list_empty(&service->pending.txn_node))
		list_add_tail(&service->pending.txn_node, &txn->services);
}

static bool is_committed(const struct ringlb_service *service)
{
	return service->options;
}

static bool has_config_change(const struct ringlb_backend *backend)
{
	const struct ringlb_backend_config *old = &backend->config;
	const struct ringlb_backend_config *new = &backend->pending;

	if (!old->present || !new->present)
		return old->present != new->present;
	return old->weight != new->weight || old->drain != new->drain ||
	       old->backup != new->backup;
}

static bool has_any_change(const struct ringlb_backend *backend)
{
	const struct ringlb_backend_config *old = &backend->config;
	const struct ringlb_backend_config *new = &backend->pending;

	return has_config_change(backend) ||
	       (new->present &&
		(old->effective_weight != new->effective_weight ||
		 old->health != new->health ||
		 strcmp(old->reason, new->reason) != 0));
}

static bool are_options_equal(const struct ringlb_options *a,
			      const struct ringlb_options *b)
{
	return a->check_len == b->check_len &&
	       !memcmp(a, b, ringlb_options_size(a));
}

/* Returns the bytes that the service's new scheduler state needs. */
static size_t prepare_service(struct ringlb_txn *txn,
			      struct ringlb_service *service)
{
	const struct ringlb_options *options =
		ringlb_service_get_options(service);
	const struct ringlb_options *old = service->options;
	bool needs_snapshot = !old || !are_options_equal(old, options);
	struct ringlb_backend *backend, *tmp;

	service->pending.nr_members = ringlb_compute_weights(service);
	/* After a rollback, the next run of reweight_work unlinks it again. */
	if (service->pending.needs_reweight &&
	    list_empty(&service->reweight_node))
		list_add_tail(&service->reweight_node, &txn->lb->reweight_list);

	/* Listeners identify services by name, so a rename is a delete and add. */
	if (!old || strcmp(old->name, options->name) != 0)
		service->pending.event = RINGLB_CMD_SERVICE_NEW;
	else if (needs_snapshot ||
		 service->all_down != service->pending.all_down ||
		 service->failed_over != service->pending.failed_over)
		service->pending.event = RINGLB_CMD_SERVICE_SET;
	txn->config_changed |= needs_snapshot;
	txn->backend_changed |= service->pending.event != RINGLB_CMD_UNSPEC;

	ringlb_for_each_backend(backend, tmp, service) {
		needs_snapshot |= backend->config.effective_weight !=
				  backend->pending.effective_weight;
		txn->config_changed |= has_config_change(backend);
		txn->backend_changed |= has_any_change(backend);
	}
	service->pending.needs_snapshot = needs_snapshot;
	if (!needs_snapshot)
		return 0;
	return ringlb_scheduler_get_ops(options->scheduler)
		->estimate_size(service->pending.nr_members);
}

/* An allocation of more than is available would wake the OOM killer. */
static int check_memory(const struct ringlb_txn *txn, u64 size)
{
	u64 available = (u64)si_mem_available() << PAGE_SHIFT;
	struct ringlb_net *lb = txn->lb;

	available -= available / MEMORY_MARGIN_RATIO;
	if (size <= max_t(u64, available, UNCHECKED_SIZE))
		return 0;
	snprintf(
		lb->error_message, sizeof(lb->error_message),
		"the change needs %llu MiB of memory, and %llu MiB are available",
		DIV_ROUND_UP_ULL(size, SZ_1M), available / SZ_1M);
	if (txn->extack)
		txn->extack->_msg = lb->error_message;
	return -ENOMEM;
}

static int alloc_service_state(const struct ringlb_txn *txn,
			       struct ringlb_service *service)
{
	const struct ringlb_mode_info *mode =
		ringlb_mode_get_info(ringlb_service_get_options(service)->mode);

	if (mode->dnat && !mode->snat &&
	    ringlb_ended_flows_alloc(txn->lb, txn->max_flows))
		return -ENOMEM;
	service->pending.snapshot =
		ringlb_snapshot_alloc(service, service->pending.nr_members);
	return service->pending.snapshot ? 0 : -ENOMEM;
}

static bool is_added(const struct ringlb_service *service)
{
	return service->pending.present && !is_committed(service);
}

static int prepare_service_table(struct ringlb_txn *txn)
{
	struct ringlb_service *service, *tmp, *conflict, **added;
	struct ringlb_service_table *table;
	u32 nr_added = 0;

	for_each_txn_service(service, tmp, txn) {
		nr_added += is_added(service);
		txn->service_table_changed |= service->pending.present !=
					      is_committed(service);
	}
	if (!txn->service_table_changed || !txn->nr_services)
		return 0;

	added = kvmalloc_array(nr_added, sizeof(*added), GFP_KERNEL);
	if (!added)
		return -ENOMEM;
	nr_added = 0;
	for_each_txn_service(service, tmp, txn)
		if (is_added(service))
			added[nr_added++] = service;
	table = ringlb_service_table_merge(ringlb_get_service_table(txn->lb),
					   added, nr_added, txn->nr_services,
					   &conflict);
	kvfree(added);

	if (table == ERR_PTR(-EADDRINUSE)) {
		txn->seq = conflict->pending.seq;
		return ringlb_set_extack(
			txn->extack, -EADDRINUSE,
			"another service has this protocol and VIP, and the same port or an overlapping range");
	}
	if (IS_ERR(table))
		return PTR_ERR(table);
	txn->service_table = table;
	return 0;
}

static int prepare_txn(struct ringlb_txn *txn)
{
	struct ringlb_service *service, *tmp;
	u64 size = 0;
	int err;

	txn->seq = 0;
	err = prepare_service_table(txn);
	if (err)
		return err;
	for_each_txn_service(service, tmp, txn) {
		if (service->pending.present)
			size += prepare_service(txn, service);
		cond_resched();
	}
	err = check_memory(txn, size);
	if (err || txn->dry_run)
		return err;

	for_each_txn_service(service, tmp, txn) {
		if (service->pending.present && service->pending.needs_snapshot)
			err = alloc_service_state(txn, service);
		if (err)
			return err;
		cond_resched();
	}
	txn->config_changed |= txn->service_table_changed ||
			       txn->max_flows != txn->lb->max_flows ||
			       txn->max_client_flows !=
				       txn->lb->max_client_flows;
	return 0;
}

/* Removes @service from the transaction, and resets its pending state. */
static void reset_pending(struct ringlb_service *service)
{
	list_del_init(&service->pending.txn_node);
	kfree(service->pending.options);
	service->pending.options = NULL;
	service->pending.snapshot = NULL;
	service->pending.event = RINGLB_CMD_UNSPEC;
	service->pending.nr_backends = service->nr_backends;
	service->pending.failed_over = service->failed_over;
}

static void abort_flows(const struct ringlb_txn *txn,
			struct ringlb_backend *backend)
{
	if (!txn->is_exit && ringlb_abort_backend_flows(backend))
		txn->lb->stop_time = get_jiffies_64() + ABORT_TIMEOUT;
}

static void delete_backend(const struct ringlb_txn *txn,
			   struct ringlb_backend *backend)
{
	ringlb_backend_unlink(backend);
	abort_flows(txn, backend);
	ringlb_backend_put(backend);
}

static void delete_service(const struct ringlb_txn *txn,
			   struct ringlb_service *service)
{
	struct ringlb_backend *backend, *tmp;

	ringlb_snapshot_publish(service, NULL);
	ringlb_for_each_backend(backend, tmp, service)
		delete_backend(txn, backend);
	list_del(&service->reweight_node);
	reset_pending(service);
	ringlb_service_put(service);
}

static void publish_flow_policy(const struct ringlb_txn *txn,
				struct ringlb_backend *backend)
{
	enum ringlb_flow_policy old = backend->flow_policy;
	enum ringlb_flow_policy new = ringlb_compute_flow_policy(backend);

	WRITE_ONCE(backend->flow_policy, new);
	/* The policies are ordered by severity; each step up resets the flows. */
	if (new > old && backend->pending.health == RINGLB_HEALTH_DOWN &&
	    backend->service->options->on_down == RINGLB_ON_DOWN_RESET)
		abort_flows(txn, backend);
}

/* With @is_new_service, listeners know none of the service's backends yet. */
static void publish_backend(const struct ringlb_txn *txn,
			    struct ringlb_backend *backend, bool is_new_service)
{
	const struct ringlb_event_ops *events = backend->lb->events;
	bool was_known = backend->config.present && !is_new_service;
	struct ringlb_backend_config *config = &backend->config;
	bool has_changed = has_any_change(backend);

	*config = backend->pending;
	if (!config->present) {
		if (was_known)
			events->notify_backend(backend, RINGLB_CMD_BACKEND_DEL);
		delete_backend(txn, backend);
		return;
	}

	publish_flow_policy(txn, backend);
	if (!was_known)
		events->notify_backend(backend, RINGLB_CMD_BACKEND_NEW);
	else if (has_changed)
		events->notify_backend(backend, RINGLB_CMD_BACKEND_SET);
}

static void publish_service(const struct ringlb_txn *txn,
			    struct ringlb_service *service)
{
	enum ringlb_cmd event = service->pending.event;
	struct ringlb_backend *backend, *tmp;

	WRITE_ONCE(service->nr_backends, service->pending.nr_backends);
	service->all_down = service->pending.all_down;
	service->failed_over = service->pending.failed_over;
	if (!service->pending.needs_reweight)
		list_del_init(&service->reweight_node);
	reset_pending(service);

	if (event)
		service->lb->events->notify_service(service, event);
	ringlb_for_each_backend(backend, tmp, service)
		publish_backend(txn, backend, event == RINGLB_CMD_SERVICE_NEW);
}

static void publish_txn(struct ringlb_txn *txn)
{
	struct ringlb_service *service, *tmp;
	struct ringlb_net *lb = txn->lb;

	if (txn->config_changed)
		lb->generation = lb->generation + 1 ?: 1;
	WRITE_ONCE(lb->max_flows, txn->max_flows);
	WRITE_ONCE(lb->max_client_flows, txn->max_client_flows);
	WRITE_ONCE(lb->nr_backends, txn->nr_backends);
	WRITE_ONCE(lb->flow_reserve, txn->max_flows / RINGLB_RESERVE_RATIO /
					     max(txn->nr_backends, 1U));

	for_each_txn_service(service, tmp, txn)
		if (is_committed(service) &&
		    (!service->pending.present ||
		     service->pending.event == RINGLB_CMD_SERVICE_NEW))
			lb->events->notify_service(service,
						   RINGLB_CMD_SERVICE_DEL);

	/* A service has its snapshot before the new table makes it reachable. */
	for_each_txn_service(service, tmp, txn)
		if (service->pending.snapshot)
			ringlb_snapshot_publish(service,
						service->pending.snapshot);
	if (txn->service_table_changed) {
		struct ringlb_service_table *old = ringlb_get_service_table(lb);

		rcu_assign_pointer(lb->service_table, txn->service_table);
		if (old)
			kvfree_rcu(old, rcu);
	}

	for_each_txn_service(service, tmp, txn) {
		if (service->pending.present)
			publish_service(txn, service);
		else
			delete_service(txn, service);
		cond_resched();
	}
	if (txn->config_changed || txn->backend_changed)
		lb->events->notify_commit(lb);
}

static void roll_back_txn(struct ringlb_txn *txn)
{
	struct ringlb_backend *backend, *next;
	struct ringlb_service *service, *tmp;

	kvfree(txn->service_table);
	/* Unlink every name first, since the old names can collide with them. */
	for_each_txn_service(service, tmp, txn)
		if (service->pending.present)
			ringlb_service_unlink_name(service);

	for_each_txn_service(service, tmp, txn) {
		cond_resched();
		ringlb_snapshot_free_rcu(service->pending.snapshot);
		if (!is_committed(service)) {
			delete_service(txn, service);
			continue;
		}
		ringlb_for_each_backend(backend, next, service) {
			backend->pending = backend->config;
			if (!backend->config.present)
				delete_backend(txn, backend);
		}
		reset_pending(service);
		service->pending.present = true;
		ringlb_service_link_name(service);
	}
}

/* Commits if @err, the result of the changes, is 0; otherwise rolls back. */
int ringlb_txn_end(struct ringlb_txn *txn, int err)
{
	struct ringlb_net *lb = txn->lb;
	bool is_stop_pending = false;

	if (!err)
		err = prepare_txn(txn);
	if (err || txn->dry_run)
		roll_back_txn(txn);
	else
		publish_txn(txn);

	if (!ringlb_get_service_table(lb)) {
		is_stop_pending = !txn->is_exit &&
				  time_is_after_jiffies64(lb->stop_time);
		if (!is_stop_pending)
			ringlb_datapath_stop(lb, txn->is_exit);
	}
	if (is_stop_pending || !list_empty(&lb->reweight_list))
		queue_delayed_work(system_power_efficient_wq,
				   &lb->reweight_work, REWEIGHT_INTERVAL);
	return err;
}

/* &ringlb_net.reweight_work. ringlb_txn_end() requeues it, also on failure. */
void ringlb_txn_run_reweight(struct work_struct *work)
{
	struct ringlb_net *lb =
		container_of(work, struct ringlb_net, reweight_work.work);
	struct ringlb_service *service;
	struct ringlb_txn txn;

	mutex_lock(&lb->mutex);
	ringlb_txn_begin(&txn, lb, NULL);
	list_for_each_entry(service, &lb->reweight_list, reweight_node)
		ringlb_txn_include(&txn, service);
	ringlb_txn_end(&txn, 0);
	mutex_unlock(&lb->mutex);
}
