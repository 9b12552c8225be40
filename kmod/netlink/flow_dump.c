// SPDX-License-Identifier: GPL-2.0
/* The requests that list or flush all the flows that match a filter. */
#include <linux/sort.h>

#include "flow/hashtable.h"
#include "flow/iter.h"
#include "flow/notify.h"
#include "flow/state.h"
#include "netlink/attr.h"
#include "netlink/fill.h"
#include "netlink/flow_dump.h"
#include "netlink/message.h"
#include "output/abort.h"

/* Up to these limits, a backend's flows are found without a scan of all flows. */
#define MAX_TARGET_KEYS 16384
#define MAX_TARGET_KEYS_PER_BACKEND 1024

/**
 * struct flow_scan - the state of a dump or a flush
 * @table: holds a reference; NULL if there are no flows left to visit
 * @iter: the position in @table
 * @target_keys: the array that @iter.target_keys points into, or NULL
 * @service: the filter by service, if its protocol is not 0
 * @client: the filter by client, if @has_client
 * @has_client: see @client
 * @v6: the family of @client
 * @prefix_len: of @client, as an IPv6 or IPv4-mapped address
 * @backend: the filter by backend, if @has_backend; port 0 matches any port
 * @has_backend: see @backend
 * @reset: see RINGLB_A_RESET
 * @replicated_only: see RINGLB_A_SHARED
 * @nr_flushed: the result of a flush
 * @skb: the buffer that a dump is filling
 * @cb: that dump
 */
struct flow_scan {
	struct ringlb_flow_table *table;
	struct ringlb_iter iter;
	u64 *target_keys;
	struct ringlb_service_key service;
	struct in6_addr client;
	bool has_client;
	bool v6;
	u8 prefix_len;
	struct ringlb_endpoint backend;
	bool has_backend;
	bool reset;
	bool replicated_only;
	u32 nr_flushed;
	struct sk_buff *skb;
	struct netlink_callback *cb;
};

static int parse_client_filter(const struct ringlb_request *req,
			       struct flow_scan *scan)
{
	const struct nlattr *client = req->attrs[RINGLB_A_CLIENT];
	const struct nlattr *prefix = req->attrs[RINGLB_A_PREFIX_LEN];
	u8 bits = client ? nla_len(client) * BITS_PER_BYTE : 0;

	if (prefix && (!client || nla_get_u8(prefix) > bits))
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"the prefix is longer than its address");
	if (client) {
		scan->has_client = true;
		scan->v6 = ringlb_attr_get_addr(client, &scan->client);
		scan->prefix_len =
			128 - bits + ringlb_attr_get_u8(prefix, bits);
	}
	return 0;
}

static int parse_backend_filter(const struct ringlb_request *req,
				struct flow_scan *scan)
{
	const struct nlattr *port = req->attrs[RINGLB_A_BACKEND_PORT];
	const struct nlattr *addr = req->attrs[RINGLB_A_BACKEND];

	if (port && !addr)
		return ringlb_set_extack(req->extack, -EINVAL,
					 "a backend's port needs its address");
	if (addr) {
		scan->has_backend = true;
		ringlb_attr_get_addr(addr, &scan->backend.addr);
		scan->backend.port = ringlb_attr_get_port(port, 0);
	}
	return 0;
}

static bool matches_backend(const struct flow_scan *scan,
			    const struct ringlb_backend *backend)
{
	const struct ringlb_endpoint *endpoint = &backend->endpoint;

	if (scan->service.proto &&
	    !ringlb_key_equal(&scan->service, &backend->service->key))
		return false;
	return !scan->has_backend ||
	       (ipv6_addr_equal(&scan->backend.addr, &endpoint->addr) &&
		(!scan->backend.port || scan->backend.port == endpoint->port));
}

/* Returns false past the limits, which bound the time that the lock is held. */
static bool add_target_keys(struct flow_scan *scan,
			    struct ringlb_backend *backend)
{
	u32 *count = &scan->iter.nr_target_keys;
	const struct ringlb_flow *flow;
	bool fits;

	spin_lock_bh(&backend->lock);
	fits = ringlb_backend_count_flows(backend, RINGLB_FLOW_CLOSED) <=
	       min_t(u32, MAX_TARGET_KEYS_PER_BACKEND,
		     MAX_TARGET_KEYS - *count);
	for (int state = 0; fits && state < RINGLB_NR_STATES; state++)
		list_for_each_entry(flow, &backend->queues[state].flows,
				    queue_node)
			scan->target_keys[(*count)++] =
				ringlb_iter_get_sort_key(flow);
	spin_unlock_bh(&backend->lock);
	return fits;
}

static int compare_sort_keys(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* If the matching backends have few flows, restricts the iterator to their keys. */
static void collect_target_keys(struct flow_scan *scan)
{
	struct ringlb_backend *backend;
	bool fits = true;

	scan->target_keys = kvmalloc_array(MAX_TARGET_KEYS,
					   sizeof(*scan->target_keys),
					   GFP_KERNEL | __GFP_NOWARN);
	if (!scan->target_keys)
		return;

	rcu_read_lock();
	list_for_each_entry_rcu(backend, &scan->table->gc_list, gc_node)
		if (fits && matches_backend(scan, backend))
			fits = add_target_keys(scan, backend);
	rcu_read_unlock();
	if (!fits)
		return;
	sort(scan->target_keys, scan->iter.nr_target_keys,
	     sizeof(*scan->target_keys), compare_sort_keys, NULL);
	scan->iter.target_keys = scan->target_keys;
}

static int begin_scan(const struct ringlb_request *req, struct flow_scan *scan)
{
	struct ringlb_net *lb = req->lb;
	int err;

	*scan = (struct flow_scan){
		.reset = req->attrs[RINGLB_A_RESET],
		.replicated_only = req->attrs[RINGLB_A_SHARED],
	};
	err = parse_client_filter(req, scan) ?: parse_backend_filter(req, scan);
	if (err)
		return err;

	mutex_lock(&lb->mutex);
	if (req->attrs[RINGLB_A_NAME]) {
		const struct ringlb_service *service =
			ringlb_attr_find_service(req);

		if (IS_ERR(service))
			err = PTR_ERR(service);
		else
			scan->service = service->key;
	}
	scan->table = err ? NULL : ringlb_get_flow_table(lb);
	if (scan->table)
		refcount_inc(&scan->table->ref);
	mutex_unlock(&lb->mutex);

	if (scan->table && (scan->service.proto || scan->has_backend))
		collect_target_keys(scan);
	return err;
}

/* May be called more than once. */
static void end_scan(struct flow_scan *scan)
{
	if (scan->table)
		ringlb_flow_table_put(scan->table);
	scan->table = NULL;
	kvfree(scan->target_keys);
	scan->target_keys = NULL;
}

static void continue_scan(struct flow_scan *scan,
			  bool (*visit)(struct ringlb_flow *, void *))
{
	if (scan->table &&
	    ringlb_iter_run(scan->table, &scan->iter, visit, scan))
		end_scan(scan);
}

static bool matches_filter(const struct flow_scan *scan,
			   const struct ringlb_flow *flow)
{
	bool v6 = flow->type.v6;
	struct in6_addr client;

	if (!matches_backend(scan, flow->backend))
		return false;
	if (!scan->has_client)
		return true;
	ringlb_addr_set(&client,
			ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6), v6);
	return scan->v6 == v6 &&
	       ipv6_prefix_equal(&client, &scan->client, scan->prefix_len);
}

static bool flush_flow(struct ringlb_flow *flow, void *arg)
{
	struct flow_scan *scan = arg;

	if (matches_filter(scan, flow))
		scan->nr_flushed += scan->reset ?
					    ringlb_abort_flow(flow) :
					    ringlb_flow_remove(flow, true);
	return true;
}

int ringlb_nl_flow_flush_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ringlb_request req = ringlb_request_from_info(info);
	struct sk_buff *reply = ringlb_reply_begin(info);
	struct flow_scan scan;
	int err;

	err = reply ? begin_scan(&req, &scan) : -ENOMEM;
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	continue_scan(&scan, flush_flow);
	return ringlb_reply_end(reply, info,
				!nla_put_u32(reply, RINGLB_A_COUNT,
					     scan.nr_flushed));
}

/* Not a start() callback, which on Linux 6.1 has no extack. */
static int begin_dump(struct netlink_callback *cb)
{
	struct nlattr *attrs[RINGLB_A_MAX + 1];
	struct ringlb_request req = { ringlb_net(sock_net(cb->skb->sk)), attrs,
				      cb->extack };
	struct flow_scan *scan;
	int err;

	err = ringlb_attr_parse_message(cb->nlh, attrs);
	if (err)
		return err;
	scan = kmalloc(sizeof(*scan), GFP_KERNEL);
	if (!scan)
		return -ENOMEM;
	err = begin_scan(&req, scan);
	if (err)
		kfree(scan);
	else
		cb->args[0] = (long)scan;
	return err;
}

/* Returns false if the dump's buffer is full. */
static bool dump_flow(struct ringlb_flow *flow, void *arg)
{
	const struct ringlb_snapshot *snapshot = ringlb_flow_get_snapshot(flow);
	const struct flow_scan *scan = arg;
	void *header;

	if (!snapshot || !matches_filter(scan, flow))
		return true;
	if (scan->replicated_only &&
	    (!ringlb_flags_are_live(READ_ONCE(flow->flags)) ||
	     !ringlb_flow_needs_replication(flow, snapshot)))
		return true;
	header = ringlb_dump_begin_message(scan->skb, scan->cb,
					   RINGLB_CMD_FLOW_NEW);
	return header &&
	       ringlb_dump_end_message(scan->skb, header,
				       ringlb_fill_flow(scan->skb, flow,
							snapshot->options));
}

int ringlb_nl_flow_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	int err = cb->args[0] ? 0 : begin_dump(cb);
	struct flow_scan *scan = (struct flow_scan *)cb->args[0];

	if (err)
		return err;
	scan->skb = skb;
	scan->cb = cb;
	continue_scan(scan, dump_flow);
	return (int)skb->len;
}

int ringlb_nl_flow_get_done(struct netlink_callback *cb)
{
	struct flow_scan *scan = (struct flow_scan *)cb->args[0];

	if (scan)
		end_scan(scan);
	kfree(scan);
	return 0;
}
