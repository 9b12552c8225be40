/* SPDX-License-Identifier: GPL-2.0 */
/* The module's state in each network namespace. */
#ifndef _RINGLB_BASE_NETNS_H
#define _RINGLB_BASE_NETNS_H

#include <linux/mutex.h>
#include <linux/netfilter.h>
#include <linux/ratelimit.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>

#include "base/addr_filter.h"
#include "base/stats.h"

#define RINGLB_LOCAL_ADDR_BITS 12
#define RINGLB_ROUTE_DEVICE_SLOTS 1024

struct ringlb_backend;
struct ringlb_flow;
struct ringlb_net;
struct ringlb_service;

/* Each kind has its own budget, so that a flood of one starves no other. */
enum ringlb_ratelimit {
	RINGLB_LIMIT_REJECT, /* resets and port unreachable errors */
	RINGLB_LIMIT_TOO_BIG, /* too-big errors */
	RINGLB_LIMIT_TTL, /* time exceeded errors */
	RINGLB_LIMIT_RELAY, /* received ICMP errors that match no flow */
	RINGLB_LIMIT_TUNNEL_MTU, /* received too-big errors about tunnels */
	RINGLB_LIMIT_TUNNEL_ERROR, /* other received errors about tunnels */
	RINGLB_LIMIT_LOOKUP, /* RINGLB_CMD_FLOW_MISS events */
	RINGLB_NR_LIMITS
};

/**
 * struct ringlb_event_ops - how the lower layers send netlink events
 * @notify_service: a service changed; called under &ringlb_net.mutex
 * @notify_backend: a backend changed; called under &ringlb_net.mutex
 * @notify_commit: a transaction's last event; called under &ringlb_net.mutex
 * @notify_flow: a flow changed; called under RCU, and must not sleep
 */
struct ringlb_event_ops {
	void (*notify_service)(const struct ringlb_service *service,
			       enum ringlb_cmd cmd);
	void (*notify_backend)(const struct ringlb_backend *backend,
			       enum ringlb_cmd cmd);
	void (*notify_commit)(const struct ringlb_net *lb);
	void (*notify_flow)(const struct ringlb_flow *flow,
			    enum ringlb_cmd cmd);
};

/**
 * struct ringlb_net - a network namespace's state
 * @net: the namespace
 * @filters: of addresses; allocated while @flow_table or @guard_ops is
 * @flow_table: NULL while there are no services. It is set before the hooks
 *	are registered and cleared after its last flow is removed.
 * @service_table: the services by address; NULL while there are none
 * @ended_flows: see flow/ended.h; NULL before the first service in nat mode
 * @stats: counters
 * @max_flows: the capacity of @flow_table
 * @max_client_flows: see RINGLB_A_MAX_CLIENT_FLOWS
 * @nr_backends: in all services
 * @flow_reserve: the number of flows that is reserved for each backend
 * @lookup_timeout: how long a new flow waits for @directory_portid to reply to
 *	RINGLB_CMD_FLOW_MISS, in milliseconds; 0 if no socket has that role
 * @nr_lsm_hooks: in POST_ROUTING, indexed by v6; see base/chains.h
 * @has_hooks: all of @hook_ops are registered, so XDP may use the tables
 * @events: constant
 * @hook_ops: the registered netfilter hooks; allocated while @flow_table is
 * @mutex: guards the configuration: the fields here, the services and the
 *	backends. Packets never take it; they read with RCU or READ_ONCE().
 * @services_by_name: &ringlb_service.name_node
 * @generation: see RINGLB_A_GENERATION
 * @checker_portid: the netlink port ID of the health checker, or 0
 * @directory_portid: that of the flow directory, or 0
 * @batches: the uncommitted changes of each netlink socket
 * @reweight_list: the services that have a backend in slow start
 * @reweight_work: recomputes the weights of @reweight_list periodically, and
 *	stops the datapath at @stop_time
 * @stop_time: until when, in jiffies, the datapath runs without a service, to
 *	complete the resets of the last one's connections
 * @retired_addrs: see flow/retired.h
 * @nr_retired_addrs: the length of that list
 * @guard_ops: the hooks that drop the replies of ended flows while there is no
 *	@flow_table; or NULL
 * @guard_work: removes @guard_ops once @retired_addrs have expired
 * @ratelimits: bound the packets and events that received packets can cause
 * @error_message: an extack message with numbers; Linux 6.1 cannot format one
 * @route_devices: a Bloom filter of the ifindexes that cached routes have had
 * @local_addrs: a Bloom filter of this host's IPv4 addresses
 */
struct ringlb_net {
	struct net *net;
	struct ringlb_addr_filters *filters;
	struct ringlb_flow_table __rcu *flow_table;
	struct ringlb_service_table __rcu *service_table;
	struct ringlb_ended_flows __rcu *ended_flows;
	struct ringlb_stats __percpu *stats;
	u32 max_flows;
	u32 max_client_flows;
	u32 nr_backends;
	u32 flow_reserve;
	u32 lookup_timeout;
	u32 nr_lsm_hooks[2];
	bool has_hooks;
	const struct ringlb_event_ops *events;
	struct nf_hook_ops *hook_ops;
	struct mutex mutex; /* guards the configuration */
	struct rb_root services_by_name;
	u32 generation;
	u32 checker_portid;
	u32 directory_portid;
	struct list_head batches;
	struct list_head reweight_list;
	struct delayed_work reweight_work;
	u64 stop_time;
	struct list_head retired_addrs;
	u32 nr_retired_addrs;
	struct nf_hook_ops *guard_ops;
	struct delayed_work guard_work;
	struct ratelimit_state ratelimits[RINGLB_NR_LIMITS];
	char error_message[96];
	DECLARE_BITMAP(route_devices, RINGLB_ROUTE_DEVICE_SLOTS);
	DECLARE_BITMAP(local_addrs, 1 << RINGLB_LOCAL_ADDR_BITS);
};

/* Dereferences @p under either RCU or &ringlb_net.mutex. */
#define ringlb_dereference(lb, p) \
	rcu_dereference_check(p, lockdep_is_held(&(lb)->mutex))

extern unsigned int ringlb_net_id;

struct ringlb_net *ringlb_net(const struct net *net);
int ringlb_net_init(struct net *net, const struct ringlb_event_ops *events);
void ringlb_net_exit(struct ringlb_net *lb);

/* Takes a token from the budget of @kind. Returns false if none is left. */
static inline bool ringlb_ratelimit_allow(struct ringlb_net *lb,
					  enum ringlb_ratelimit kind)
{
	return __ratelimit(&lb->ratelimits[kind]);
}

static inline void ringlb_count_drop(const struct ringlb_net *lb,
				     enum ringlb_verdict reason)
{
	this_cpu_inc(lb->stats->drops[reason]);
}

#endif /* _RINGLB_BASE_NETNS_H */
