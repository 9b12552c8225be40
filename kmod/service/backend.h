/* SPDX-License-Identifier: GPL-2.0 */
/* A backend: a server that gets a share of a service's flows. */
#ifndef _RINGLB_SERVICE_BACKEND_H
#define _RINGLB_SERVICE_BACKEND_H

#include <ringlb/ring.h>

#include "service/port_state.h"
#include "service/service.h"

struct ringlb_counters {
	struct {
		u64 packets, bytes;
	} dir[RINGLB_NR_DIRS];
};

/**
 * struct ringlb_backend_config - a backend's settings and health
 * @present: the backend is part of its service
 * @drain: it gets no new flows
 * @backup: it gets new flows only while no other backend is up
 * @slow_start_percent: the part of @weight that is in effect
 * @weight: as configured
 * @effective_weight: @weight * @slow_start_percent; 0 if it gets no new flows
 * @health: as the health checker reported it
 * @slow_start_time: when slow start began, in jiffies
 * @reason: why the backend is down
 */
struct ringlb_backend_config {
	bool present;
	bool drain;
	bool backup;
	u8 slow_start_percent;
	u32 weight;
	u32 effective_weight;
	enum ringlb_health health;
	unsigned long slow_start_time;
	char reason[RINGLB_REASON_SIZE];
};

/**
 * struct ringlb_queue - the flows of a backend that are in one state
 * @flows: &ringlb_flow.queue_node; oldest first, if they are closed or opening
 * @candidate_node: in &ringlb_flow_table.eviction_candidates, or empty; guarded
 *	by &ringlb_flow_table.lock
 * @len: of @flows
 * @nr_pinned: how many of those are pinned; see ringlb_flow_is_pinned()
 */
struct ringlb_queue {
	struct list_head flows;
	struct list_head candidate_node;
	u32 len;
	u32 nr_pinned;
};

/**
 * enum ringlb_flow_policy - what becomes of a backend's existing flows
 * @RINGLB_FLOWS_KEEP: they stay
 * @RINGLB_FLOWS_MONITOR: a connection is reset if it stalls
 * @RINGLB_FLOWS_MOVE_HANDSHAKES: the same, and a SYN starts a new flow
 * @RINGLB_FLOWS_INVALID: a connection is reset, and any other flow moves
 */
enum ringlb_flow_policy {
	RINGLB_FLOWS_KEEP,
	RINGLB_FLOWS_MONITOR,
	RINGLB_FLOWS_MOVE_HANDSHAKES,
	RINGLB_FLOWS_INVALID,
} __packed;

/**
 * struct ringlb_backend - a backend
 * @endpoint: constant. Its port is 0 if the destination port is not translated.
 * @v6: the family of @endpoint
 * @flow_policy: follows from its health, or from its deletion
 * @routes: cached; for packets that are addressed to it, and to the VIP
 * @counters: of packets and bytes
 * @lb: the namespace; constant
 * @service: its owner; holds a reference
 * @lock: guards the fields from here to @nr_admitted, and &ringlb_flow.flags
 * @deleted: no flow can be added
 * @on_gc_list: @gc_node is linked, and holds a reference. Flows hold none, so
 *	that reference keeps a deleted backend until its flows are gone.
 * @has_ended_flows: flow/ended.h has had a record of one of its flows
 * @queues: its flows, by state
 * @nr_admitted: the flows that were ever created
 * @gc_node: in &ringlb_flow_table.gc_list, from its first flow on
 * @ports: what is known about the source ports toward it
 * @ref: one for the configuration, and one for @gc_node
 * @rcu: for freeing
 * @filter_entry: in &ringlb_addr_filters.backends
 * @node: in &ringlb_service.backends
 * @config: as committed; guarded by &ringlb_net.mutex, like @node and @pending
 * @pending: as in the open transaction; outside one, equal to @config
 */
struct ringlb_backend {
	struct ringlb_endpoint endpoint;
	bool v6;
	enum ringlb_flow_policy flow_policy;
	struct ringlb_route __rcu *routes[2];
	struct ringlb_counters __percpu *counters;
	struct ringlb_net *lb;
	struct ringlb_service *service;

	spinlock_t lock ____cacheline_aligned_in_smp; /* guards the queues */
	bool deleted;
	bool on_gc_list;
	bool has_ended_flows;
	struct ringlb_queue queues[RINGLB_NR_STATES];
	u64 nr_admitted;
	struct list_head gc_node;

	struct ringlb_port_state ports;
	refcount_t ref;
	struct rcu_head rcu;
	struct ringlb_addr_entry filter_entry;
	struct rb_node node;
	struct ringlb_backend_config config, pending;
};

void ringlb_backend_put(struct ringlb_backend *backend);
int ringlb_backend_validate(const struct ringlb_service_key *key,
			    const struct ringlb_endpoint *endpoint,
			    enum ringlb_mode mode,
			    struct netlink_ext_ack *extack);

/* These need &ringlb_net.mutex. */
struct ringlb_backend *
ringlb_backend_create(struct ringlb_service *service,
		      const struct ringlb_endpoint *endpoint);
void ringlb_backend_unlink(struct ringlb_backend *backend);
struct ringlb_backend *
ringlb_backend_lower_bound(const struct ringlb_service *service,
			   const struct ringlb_endpoint *endpoint);
struct ringlb_backend *
ringlb_backend_find(const struct ringlb_service *service,
		    const struct ringlb_endpoint *endpoint);

static inline struct ringlb_backend *ringlb_backend_entry(struct rb_node *node)
{
	return rb_entry_safe(node, struct ringlb_backend, node);
}

/* Iterates in the order of endpoints. The body may delete @backend. */
#define ringlb_for_each_backend(backend, tmp, service)                         \
	for ((backend) = ringlb_backend_entry(rb_first(&(service)->backends)); \
	     (backend) &&                                                      \
	     ((tmp) = ringlb_backend_entry(rb_next(&(backend)->node)), true);  \
	     (backend) = (tmp))

/* The number of flows whose &enum ringlb_flow_state is at least @min_state. */
static inline u32
ringlb_backend_count_flows(const struct ringlb_backend *backend,
			   enum ringlb_flow_state min_state)
{
	u32 count = 0;

	for (int state = min_state; state < RINGLB_NR_STATES; state++)
		count += READ_ONCE(backend->queues[state].len);
	return count;
}

#endif /* _RINGLB_SERVICE_BACKEND_H */
