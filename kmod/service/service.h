/* SPDX-License-Identifier: GPL-2.0 */
/* A service: a protocol, VIP and ports whose flows are spread over backends. */
#ifndef _RINGLB_SERVICE_SERVICE_H
#define _RINGLB_SERVICE_SERVICE_H

#include <linux/refcount.h>

#include "base/netns.h"
#include "protocol/ops.h"
#include "service/options.h"

/**
 * struct ringlb_service - a service
 * @key: constant
 * @protocol: the operations for @key.proto; constant
 * @snapshot: what new flows use; NULL before the first commit and after deletion
 * @vip_route: the cached route to the VIP, which tells whether that is local
 * @input_route: the cached result of IPv4 input routing for the VIP
 * @idle_timeout: in jiffies; a copy for flows, which can outlive @snapshot
 * @gue_port: a copy, for the same reason
 * @skips_firewall: the options have RINGLB_FIREWALL_NEW_FLOWS; also a copy
 * @nr_backends: as committed
 * @lb: the namespace; constant
 * @ref: one for the configuration, and one for each backend
 * @rcu: for freeing
 * @vip_entry: in &ringlb_addr_filters.vips
 * @backend_entry: the VIP, in &ringlb_addr_filters.backends
 * @options: as committed; @snapshot owns them
 * @name_node: in &ringlb_net.services_by_name, while @pending.present
 * @backends: &ringlb_backend.node, with those that a transaction adds or deletes
 * @reweight_node: in &ringlb_net.reweight_list, or empty
 * @all_down: see RINGLB_A_ALL_DOWN
 * @failed_over: see RINGLB_A_FAILED_OVER
 * @pending: the state in the open transaction; outside one, the committed state
 * @pending.txn_node: in &ringlb_txn.services, or empty
 * @pending.present: the service is not deleted
 * @pending.options: a changed copy of @options, or NULL
 * @pending.nr_backends: not counting deleted ones
 * @pending.failed_over: as requested, until the transaction is prepared
 * @pending.all_down: set when the transaction is prepared, like the next five
 * @pending.needs_reweight: the service belongs on &ringlb_net.reweight_list
 * @pending.needs_snapshot: the options or an effective weight change
 * @pending.nr_members: the backends that have an effective weight
 * @pending.snapshot: the new snapshot, if one is needed
 * @pending.event: the event to send, or RINGLB_CMD_UNSPEC
 * @pending.seq: the nlmsg_seq of the request that added the service
 *
 * &ringlb_net.mutex guards every field but the two routes. Packets read those up to
 * @lb.
 */
struct ringlb_service {
	struct ringlb_service_key key;
	const struct ringlb_protocol_ops *protocol;
	struct ringlb_snapshot __rcu *snapshot;
	struct ringlb_route __rcu *vip_route;
	struct ringlb_route __rcu *input_route;
	u32 idle_timeout;
	__be16 gue_port;
	bool skips_firewall;
	u32 nr_backends;
	struct ringlb_net *lb;
	refcount_t ref;
	struct rcu_head rcu;
	struct ringlb_addr_entry vip_entry, backend_entry;
	const struct ringlb_options *options;
	struct rb_node name_node;
	struct rb_root backends;
	struct list_head reweight_node;
	bool all_down;
	bool failed_over;
	struct {
		struct list_head txn_node;
		bool present;
		struct ringlb_options *options;
		u32 nr_backends;
		bool failed_over;
		bool all_down;
		bool needs_reweight;
		bool needs_snapshot;
		u32 nr_members;
		struct ringlb_snapshot *snapshot;
		enum ringlb_cmd event;
		u32 seq;
	} pending;
};

struct ringlb_service *
ringlb_service_alloc(struct ringlb_net *lb,
		     const struct ringlb_service_key *key);
void ringlb_service_put(struct ringlb_service *service);

/* These need &ringlb_net.mutex, and see the open transaction's changes. */
const struct ringlb_options *
ringlb_service_get_options(const struct ringlb_service *service);
void ringlb_service_link_name(struct ringlb_service *service);
void ringlb_service_unlink_name(struct ringlb_service *service);
struct ringlb_service *ringlb_service_lower_bound(struct ringlb_net *lb,
						  const char *name);
struct ringlb_service *ringlb_service_find_by_name(struct ringlb_net *lb,
						   const char *name);

static inline struct ringlb_service *ringlb_service_entry(struct rb_node *node)
{
	return rb_entry_safe(node, struct ringlb_service, name_node);
}

#endif /* _RINGLB_SERVICE_SERVICE_H */
