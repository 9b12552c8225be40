// SPDX-License-Identifier: GPL-2.0
/*
 * Passes the module's flows to the directory, and installs replicas.
 *
 * Netlink events report most changes immediately. Periodic dumps of the flow
 * table (sweeps) find the rest: flows that a ring change has pinned, flows
 * whose timestamp needs a refresh, and events lost to a socket overrun.
 */
#include <errno.h>
#include <stdckdint.h>
#include <sys/param.h>

#include "daemon/core/config_cache.h"
#include "daemon/core/loop.h"
#include "kernel_sync.h"
#include "lib/mapping/fingerprint.h"
#include "lib/util/clock.h"

static constexpr u32 MIN_SWEEP_INTERVAL_MS = 100;
static constexpr u32 MAX_SWEEP_INTERVAL_MS = 30000;
static constexpr u32 COMMIT_POLL_INTERVAL_MS = 5;
/*
 * The time between requested sweeps, as a multiple of the last one's duration.
 */
static constexpr u32 SWEEP_BACKOFF_FACTOR = 4;
/* Capacity for tombstones and for the entries of failed publishers. */
static constexpr u32 SPARE_ENTRIES = 1 << 20;
/*
 * For a flow of any protocol whose service is not in the cache yet. The sweep
 * that follows the service's arrival publishes the real timeout.
 */
static constexpr u32 PROVISIONAL_TIMEOUT_SECONDS = RINGLB_DEFAULT_UDP_TIMEOUT;

static struct node *node;
static struct client *request_client, *event_client, *dump_client;
static struct event *read_event, *sweep_timer;
static bool sweep_running, sweep_requested;
static u64 sweep_started_ms, earliest_sweep_ms;

static struct flow make_flow_from_key(const struct flow_key *key)
{
	struct flow flow = {
		.protocol = key->protocol,
		.vip = { key->vip, key->vip_port },
		.client = { key->client, key->client_port },
	};

	memcpy(flow.vrf, key->vrf, sizeof(flow.vrf));
	return flow;
}

static struct shared_flow parse_flow_message(const struct message *msg)
{
	const struct service *service =
		config_cache_find_service(message_get_name(msg));
	struct shared_flow shared;
	struct flow flow = {};

	flow_from_message(&flow, msg);
	shared = (struct shared_flow){
		.key = { .client = flow.client.addr,
			 .client_port = flow.client.port,
			 .vip = flow.vip.addr,
			 .vip_port = flow.vip.port,
			 .protocol = flow.protocol },
		.path = { .backend = flow.backend.addr,
			  .backend_port = flow.backend.port,
			  .source = flow.source.addr,
			  .source_port = flow.source.port,
			  .mode = flow.mode },
		.idle_ms = flow.idle,
		.timeout_ms = 1000 * (service ? service->idle_timeout :
						PROVISIONAL_TIMEOUT_SECONDS),
		.state = flow.state,
		.flags = flow.flags,
	};
	memcpy(shared.key.vrf, flow.vrf, strlen(flow.vrf));
	return shared;
}

/* Sends the message built on @request_client. Returns 0 or a positive errno. */
static int send_request(void)
{
	struct error err;

	return client_call(request_client, nullptr, nullptr, &err) ?
		       err.code ?: EIO :
		       0;
}

static bool install_replica(void *, const struct shared_flow *shared)
{
	const struct flow_path *path = &shared->path;
	struct flow flow = make_flow_from_key(&shared->key);

	flow.backend =
		(struct ringlb_endpoint){ path->backend, path->backend_port };
	flow.source =
		(struct ringlb_endpoint){ path->source, path->source_port };
	flow.mode = path->mode;
	flow.state = shared->state;
	flow.flags = shared->flags;
	flow.idle = shared->idle_ms;
	message_build_flow_new(request_client, &flow);
	return !send_request();
}

static bool remove_flow(void *, const struct flow_key *key, u32 min_idle_ms)
{
	struct flow flow = make_flow_from_key(key);

	nla_put_u32(message_build_flow_key(request_client, RINGLB_CMD_FLOW_DEL,
					   &flow),
		    RINGLB_A_IDLE, min_idle_ms);
	return send_request() != EBUSY;
}

/* If the request fails, the module's lookup timeout has the same effect. */
static void report_not_found(void *, const struct flow_key *key)
{
	struct flow flow = make_flow_from_key(key);

	message_build_flow_key(request_client, RINGLB_CMD_FLOW_MISS, &flow);
	send_request();
}

const struct flow_table_ops kernel_flow_table_ops = {
	.install = install_replica,
	.remove = remove_flow,
	.report_not_found = report_not_found,
};

static void request_sweep(void)
{
	sweep_requested = true;
	if (!sweep_running)
		arm_timer_at(sweep_timer, earliest_sweep_ms);
}

static void limit_sweep_interval(const struct service *service, void *arg)
{
	u64 *interval_ms = arg;

	*interval_ms = MIN(*interval_ms, service->idle_timeout * 1000 /
						 REFRESHES_PER_TIMEOUT);
}

static void schedule_next_sweep(void)
{
	u64 now = get_monotonic_ms(), interval_ms = MAX_SWEEP_INTERVAL_MS;
	u64 backoff_ms = MAX((now - sweep_started_ms) * SWEEP_BACKOFF_FACTOR,
			     MIN_SWEEP_INTERVAL_MS);

	config_cache_visit_services(limit_sweep_interval, &interval_ms);
	sweep_running = false;
	earliest_sweep_ms = now + MIN(backoff_ms, interval_ms);
	arm_timer(sweep_timer,
		  sweep_requested ? earliest_sweep_ms - now : interval_ms);
}

static int on_dumped_flow(const struct message *msg, void *, struct error *)
{
	struct shared_flow flow = parse_flow_message(msg);

	directory_sweep_flow(&node->dir, &flow);
	return 0;
}

/* Returns 1, or -1 on error. */
[[nodiscard]] static int start_sweep(struct error *err)
{
	sweep_running = true;
	sweep_requested = false;
	sweep_started_ms = get_monotonic_ms();
	directory_start_sweep(&node->dir);
	nla_put_flag(client_start_request(dump_client, RINGLB_CMD_FLOW_GET),
		     RINGLB_A_SHARED);
	return client_dump_begin(dump_client, err) ?: 1;
}

/*
 * Reads one datagram of the dump per call, so as not to block the event loop.
 */
static void on_sweep_timer(evutil_socket_t, short, void *)
{
	struct error err;
	int ret; /* 1: more to read; 0: complete; -1: failed */

	if (config_cache_is_commit_running()) {
		arm_timer(sweep_timer, COMMIT_POLL_INTERVAL_MS);
		return;
	}
	node->dir.now_ms = get_monotonic_ms();
	ret = sweep_running ? client_dump_step(dump_client, on_dumped_flow,
					       nullptr, &err) :
			      start_sweep(&err);
	if (ret > 0) {
		arm_timer(sweep_timer, 0);
	} else {
		if (!ret)
			directory_finish_sweep(&node->dir);
		sweep_requested |= ret < 0;
		directory_retry_installs(&node->dir, false);
		schedule_next_sweep();
	}
	node_run(node);
}

static int on_flow_event(const struct message *msg, void *, struct error *)
{
	struct shared_flow flow = parse_flow_message(msg);

	if (msg->cmd == RINGLB_CMD_FLOW_NEW)
		directory_handle_new_flow(&node->dir, &flow);
	else if (msg->cmd == RINGLB_CMD_FLOW_DEL)
		directory_handle_deleted_flow(&node->dir, &flow);
	else if (msg->cmd == RINGLB_CMD_FLOW_MISS)
		resolver_start_lookup(&node->resolver, &flow.key);
	return 0;
}

static void on_events_readable(evutil_socket_t, short, void *)
{
	struct error err;

	node->dir.now_ms = get_monotonic_ms();
	if (client_read_events(event_client, on_flow_event, nullptr, &err))
		request_sweep();
	node_run(node);
}

static bool has_new_backend(const struct service *old,
			    const struct service *new)
{
	for (u32 i = 0; i < new->nr_backends; i++)
		if (!old ||
		    !service_find_backend(old, &new->backends[i].endpoint))
			return true;
	return false;
}

void kernel_sync_on_service_changed(const struct service *old,
				    const struct service *new)
{
	/*
	 * Deleting a backend deletes its replicas, so adding it must restore
	 * them.
	 */
	if (new && has_new_backend(old, new))
		directory_retry_installs(&node->dir, true);
	if (!old || !new || old->generation != new->generation ||
	    service_get_fingerprint(old) != service_get_fingerprint(new))
		request_sweep();
}

/*
 * If every gateway's table is full, a directory holds @max_flows local flows
 * and on average @node->copies * @max_flows owned entries.
 */
static void update_entry_limit(void)
{
	u32 max_flows = config_cache_get_max_flows(), limit;

	if (ckd_add(&limit, (node->copies + 1ULL) * max_flows, SPARE_ENTRIES))
		limit = UINT32_MAX;
	node->dir.max_entries = limit;
}

void kernel_sync_on_cache_synced(void)
{
	update_entry_limit();
}

int kernel_sync_apply_config(struct error *err)
{
	update_entry_limit();
	nla_put_u32(client_start_request(request_client, RINGLB_CMD_ATTACH),
		    RINGLB_A_ASK_TIMEOUT,
		    node_is_standby(node) ? 0 : node->resolver.timeout_ms);
	return client_call(request_client, nullptr, nullptr, err);
}

int kernel_sync_attach(struct node *new_node, struct error *err)
{
	node = new_node;
	request_client = client_open(err);
	dump_client = request_client ? client_open(err) : nullptr;
	event_client = dump_client ? client_open(err) : nullptr;
	if (!event_client ||
	    client_subscribe(event_client, RINGLB_MCGRP_FLOWS, err))
		return -1;

	read_event =
		watch_readable(client_get_fd(event_client), on_events_readable);
	sweep_timer = create_timer(on_sweep_timer);
	sweep_running = false;
	request_sweep();
	return kernel_sync_apply_config(err);
}

void kernel_sync_detach(void)
{
	if (read_event) {
		event_free(read_event);
		event_free(sweep_timer);
	}
	client_close(event_client);
	client_close(dump_client);
	client_close(request_client);
	read_event = nullptr;
	event_client = nullptr;
	dump_client = nullptr;
	request_client = nullptr;
}
