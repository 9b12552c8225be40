/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs several nodes of the real cluster protocol with a simulated clock,
 * network and flow table. A test identifies each flow by a number.
 */
#ifndef _CLUSTER_SIM_H
#define _CLUSTER_SIM_H

#include <sodium.h>

#include "daemon/directory/node.h"

static constexpr int SIM_GATEWAYS = 8;
static constexpr int SIM_STEP_MS = 25;
static constexpr int SIM_SWEEP_MS = 10000;
static constexpr int SIM_TIMEOUT_MS = 600000;
static constexpr u64 SIM_REALTIME_MS = 1800000000000;

struct sim_flow {
	struct flow_map_node map_node;
	struct flow_path path;
	s64 last_seen_ms;
	bool is_replica;
};

struct gateway {
	struct node *node; /* null while the daemon is not running */
	struct node_config config;
	struct flow_map table;
	int partition; /* datagrams pass only within one partition */
	s64 clock_skew_ms;
	bool fails_installs;
	u64 table_changes; /* flows that the directory installed or removed */
	u64 not_found_count;
};

struct datagram {
	STAILQ_ENTRY(datagram) queue;
	u32 from, to;
	size_t len;
	u8 bytes[LINK_MAX_DATAGRAM];
};

STAILQ_HEAD(datagrams, datagram);

static struct {
	u64 random_state;
	s64 now_ms;
	u32 count;
	struct gateway gateways[SIM_GATEWAYS];
	struct ringlb_endpoint addresses[SIM_GATEWAYS];
	struct datagrams in_flight, capture;
	bool capturing;
	u32 loss_percent, delay_percent;
	u64 datagrams, bytes, sessions;
} sim;

#define GW(index) (&sim.gateways[index])
#define for_each_gateway(gw)                                                   \
	for (struct gateway *gw = sim.gateways; gw < sim.gateways + sim.count; \
	     gw++)

static inline u32 sim_get_random(void)
{
	sim.random_state =
		sim.random_state * 6364136223846793005ULL + 1442695040888963407;
	return sim.random_state >> 32;
}

static inline void sim_fill_random(void *const buffer, const size_t size)
{
	for (size_t i = 0; i < size; i++)
		((u8 *)buffer)[i] = sim_get_random();
}

/* Clears the simulation, and seeds its random numbers and libsodium's. */
static inline void sim_reset(u64 seed)
{
	static struct randombytes_implementation deterministic = {
		.random = sim_get_random,
		.buf = sim_fill_random,
	};

	randombytes_set_implementation(&deterministic);
	if (sodium_init() < 0)
		abort();
	memset(&sim, 0, sizeof(sim));
	sim.random_state = seed;
}

static inline struct in6_addr sim_make_ip(u32 ip)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff),
						 htonl(ip) } };
}

static inline struct ringlb_endpoint sim_get_address(u32 index)
{
	return (struct ringlb_endpoint){ sim_make_ip(0x0a000001 + index),
					 htons(9655) };
}

static inline u32 sim_get_index(const struct ringlb_endpoint *address)
{
	return ntohl(address->addr.s6_addr32[3]) - 0x0a000001;
}

static inline struct shared_flow sim_make_flow(u32 number)
{
	return (struct shared_flow){
		.key = { .client = sim_make_ip(0xc6120000 + number / 1000),
			 .client_port = htons(30000 + number % 1000),
			 .vip = sim_make_ip(0xcb00710a),
			 .vip_port = htons(80),
			 .protocol = IPPROTO_TCP },
		.path = { .backend = sim_make_ip(0x0a010000 + number % 251),
			  .backend_port = htons(80),
			  .mode = RINGLB_MODE_IPIP },
		.timeout_ms = SIM_TIMEOUT_MS,
		.state = RINGLB_FLOW_ACTIVE,
	};
}

static inline bool sim_install_flow(void *ctx, const struct shared_flow *flow)
{
	struct gateway *gw = ctx;
	struct sim_flow *existing = flow_map_find(&gw->table, &flow->key);
	s64 last_seen_ms = sim.now_ms - flow->idle_ms;

	if (existing && flow_path_equal(&existing->path, &flow->path)) {
		existing->last_seen_ms = last_seen_ms > existing->last_seen_ms ?
						 last_seen_ms :
						 existing->last_seen_ms;
		return true;
	}
	if (gw->fails_installs || (existing && !existing->is_replica))
		return false;
	existing =
		existing ?:
			flow_map_add(&gw->table, &flow->key, sizeof(*existing));
	existing->path = flow->path;
	existing->last_seen_ms = last_seen_ms;
	existing->is_replica = true;
	gw->table_changes++;
	return true;
}

static inline bool sim_remove_flow(void *ctx, const struct flow_key *key,
				   u32 min_idle_ms)
{
	struct gateway *gw = ctx;
	struct sim_flow *existing = flow_map_find(&gw->table, key);

	if (!existing)
		return true;
	if (sim.now_ms - existing->last_seen_ms < min_idle_ms)
		return false;
	flow_map_remove(&gw->table, &existing->map_node);
	gw->table_changes++;
	return true;
}

static inline void sim_report_not_found(void *ctx, const struct flow_key *)
{
	((struct gateway *)ctx)->not_found_count++;
}

static inline void sim_append_datagram(struct datagrams *list,
				       const struct datagram *datagram)
{
	struct datagram *copy = malloc(sizeof(*copy));

	*copy = *datagram;
	STAILQ_INSERT_TAIL(list, copy, queue);
}

static inline void sim_clear_datagrams(struct datagrams *list)
{
	struct datagram *datagram;

	while ((datagram = STAILQ_FIRST(list))) {
		STAILQ_REMOVE_HEAD(list, queue);
		free(datagram);
	}
}

static inline void sim_send_datagram(void *ctx,
				     const struct ringlb_endpoint *to,
				     const u8 *bytes, size_t len)
{
	struct datagram datagram = {
		.from = (struct gateway *)ctx - sim.gateways,
		.to = sim_get_index(to),
		.len = len,
	};

	memcpy(datagram.bytes, bytes, len);
	sim.datagrams++;
	sim.bytes += len;
	if (sim.capturing)
		sim_append_datagram(&sim.capture, &datagram);
	if (sim_get_random() % 100 >= sim.loss_percent)
		sim_append_datagram(&sim.in_flight, &datagram);
}

static inline void sim_count_session(void *, const struct peer *peer)
{
	sim.sessions += peer->link.up;
}

static inline void sim_deliver_datagram(struct datagram datagram)
{
	struct node *node = sim.gateways[datagram.to].node;

	if (node)
		node_receive_datagram(node, &sim.addresses[datagram.from],
				      datagram.bytes, datagram.len);
}

static inline void sim_sweep_flow(void *ctx, void *item)
{
	struct sim_flow *existing = item;
	struct gateway *gw = ctx;
	struct shared_flow flow = sim_make_flow(0);

	flow.key = existing->map_node.key;
	flow.path = existing->path;
	/* The module updates a flow's timestamp at most once a second. */
	flow.idle_ms =
		sim.now_ms - existing->last_seen_ms + sim_get_random() % 1000;
	if (sim.now_ms - existing->last_seen_ms >= SIM_TIMEOUT_MS)
		flow_map_remove(&gw->table, &existing->map_node);
	else if (!existing->is_replica)
		directory_sweep_flow(&gw->node->dir, &flow);
}

static inline void sim_sweep_table(struct gateway *gw)
{
	directory_start_sweep(&gw->node->dir);
	flow_map_visit_all(&gw->table, sim_sweep_flow, gw);
	directory_finish_sweep(&gw->node->dir);
	directory_retry_installs(&gw->node->dir, false);
}

static inline void sim_run_step(void)
{
	struct datagrams arriving = STAILQ_HEAD_INITIALIZER(arriving);
	struct datagram *datagram;

	sim.now_ms += SIM_STEP_MS;
	for_each_gateway(gw)
		if (gw->node)
			gw->node->dir.now_ms = sim.now_ms;

	STAILQ_CONCAT(&arriving, &sim.in_flight);
	STAILQ_FOREACH(datagram, &arriving, queue) {
		if (sim_get_random() % 100 < sim.delay_percent)
			sim_append_datagram(&sim.in_flight, datagram);
		else if (sim.gateways[datagram->from].partition ==
			 sim.gateways[datagram->to].partition)
			sim_deliver_datagram(*datagram);
	}
	sim_clear_datagrams(&arriving);

	for_each_gateway(gw) {
		if (gw->node && sim.now_ms % SIM_SWEEP_MS == 0)
			sim_sweep_table(gw);
		if (gw->node)
			node_run(gw->node);
	}
}

static inline void sim_run(u32 ms)
{
	for (u32 i = 0; i < ms / SIM_STEP_MS; i++)
		sim_run_step();
}

static inline void sim_stop_daemon(struct gateway *gw)
{
	node_free(gw->node);
	gw->node = nullptr;
}

/* Starts or restarts the daemon, without changing the flow table. */
static inline void sim_start_daemon(struct gateway *gw)
{
	static const struct node_ops ops = {
		{ sim_install_flow, sim_remove_flow, sim_report_not_found },
		sim_send_datagram,
		sim_count_session,
	};

	sim_stop_daemon(gw);
	gw->node = node_alloc(&ops, gw, &gw->config, sim.now_ms,
			      SIM_REALTIME_MS + sim.now_ms + gw->clock_skew_ms);
	sim_sweep_table(gw);
}

static inline void sim_reload_config(struct gateway *gw)
{
	if (!node_configure(gw->node, &gw->config))
		abort();
}

static inline void sim_init_table(struct flow_map *table)
{
	if (!flow_map_init(table))
		abort();
}

/* Stops the daemon and clears the flow table. */
static inline void sim_crash_gateway(struct gateway *gw)
{
	sim_stop_daemon(gw);
	flow_map_exit(&gw->table);
	sim_init_table(&gw->table);
}

/* Configures @count gateways, and starts the first @running of them. */
static inline void sim_init(u64 seed, u32 count, u32 running, u32 copies)
{
	sim_reset(seed);
	STAILQ_INIT(&sim.in_flight);
	STAILQ_INIT(&sim.capture);
	sim.count = count;
	for (u32 i = 0; i < count; i++) {
		sim.addresses[i] = sim_get_address(i);
		sim.gateways[i].config = (struct node_config){
			.self = { sim_get_address(i), { { "the key" }, 1 } },
			.gateways = sim.addresses,
			.nr_gateways = count,
			.copies = copies,
			.peer_timeout_ms = 3000,
			.lookup_timeout_ms = 5000,
		};
		sim_init_table(&sim.gateways[i].table);
	}
	for (u32 i = 0; i < running; i++)
		sim_start_daemon(&sim.gateways[i]);
}

static inline void sim_exit(void)
{
	for_each_gateway(gw) {
		sim_stop_daemon(gw);
		flow_map_exit(&gw->table);
	}
	sim_clear_datagrams(&sim.in_flight);
	sim_clear_datagrams(&sim.capture);
}

static inline struct sim_flow *sim_find_flow(struct gateway *gw, u32 number)
{
	struct shared_flow flow = sim_make_flow(number);

	return flow_map_find(&gw->table, &flow.key);
}

/* Simulates a mid-connection packet. Returns true if it is forwarded. */
static inline bool sim_receive_packet(struct gateway *gw, u32 number)
{
	struct sim_flow *existing = sim_find_flow(gw, number);
	struct shared_flow flow = sim_make_flow(number);

	if (!existing) {
		if (!node_is_standby(gw->node))
			resolver_start_lookup(&gw->node->resolver, &flow.key);
		return false;
	}
	flow.path = existing->path;
	if (existing->is_replica && gw->node)
		directory_handle_new_flow(&gw->node->dir, &flow);
	existing->is_replica = false;
	existing->last_seen_ms = sim.now_ms;
	return true;
}

static inline void sim_open_flow(struct gateway *gw, u32 number)
{
	struct shared_flow flow = sim_make_flow(number);

	sim_install_flow(gw, &flow);
	sim_receive_packet(gw, number);
}

static inline void sim_close_flow(struct gateway *gw, u32 number)
{
	struct shared_flow flow = sim_make_flow(number);

	flow.state = RINGLB_FLOW_CLOSED;
	sim_remove_flow(gw, &flow.key, 0);
	if (gw->node)
		directory_handle_deleted_flow(&gw->node->dir, &flow);
}

#endif /* _CLUSTER_SIM_H */
