// SPDX-License-Identifier: GPL-2.0
/* The requests about one flow: install it, delete it, or end its lookup. */
#include "flow/gc.h"
#include "flow/hashtable.h"
#include "flow/insert.h"
#include "flow/state.h"
#include "netlink/attr.h"
#include "netlink/flow.h"
#include "route/lookup.h"
#include "service/table.h"

typedef int flow_handler_t(const struct ringlb_request *req,
			   const struct ringlb_tuple *tuple);

/* RINGLB_A_IDLE, in jiffies. */
static u32 get_idle(const struct ringlb_request *req)
{
	u32 ms = ringlb_attr_get_u32(req->attrs[RINGLB_A_IDLE], 0);

	return msecs_to_jiffies(min(ms, RINGLB_MAX_IDLE_TIMEOUT * 1000U));
}

static int parse_source(const struct ringlb_request *req,
			struct ringlb_flow *template)
{
	const struct nlattr *source = req->attrs[RINGLB_A_SOURCE];
	bool v6 = template->type.v6;
	struct in6_addr addr;

	if (source) {
		if (ringlb_attr_get_addr(source, &addr) != v6)
			return ringlb_set_extack(
				req->extack, -EINVAL,
				"the source and the VIP are of different address families");
		ringlb_flow_set_addr(template, RINGLB_ADDR_SOURCE,
				     ringlb_addr_words(&addr, v6), v6);
		ringlb_flow_enable_snat(template);
	} else if (template->type.snat) {
		return ringlb_set_extack(req->extack, -EINVAL,
					 "a full-nat flow needs a source");
	}
	if (ringlb_flow_is_nat(template))
		template->source_port =
			ringlb_attr_get_port(req->attrs[RINGLB_A_SOURCE_PORT],
					     template->client_port);
	return 0;
}

/* Parses a flow record into the @template of a replica. */
static int parse_record(const struct ringlb_request *req,
			const struct ringlb_tuple *tuple,
			struct ringlb_flow *template)
{
	static const u16 state_flags[RINGLB_NR_STATES] = {
		[RINGLB_FLOW_CLOSED] = RINGLB_F_ESTABLISHED | RINGLB_F_CLOSED,
		[RINGLB_FLOW_ACTIVE] = RINGLB_F_ESTABLISHED,
		[RINGLB_FLOW_PROVEN] = RINGLB_F_ESTABLISHED | RINGLB_F_VERIFIED,
	};
	struct ringlb_service *service =
		ringlb_service_match(req->lb, tuple, tuple->v6);
	const struct ringlb_scheduler_ops *scheduler;
	struct nlattr **attrs = req->attrs;
	struct ringlb_backend *backend;
	enum ringlb_mode mode;
	int err;

	if (!attrs[RINGLB_A_MODE] || !attrs[RINGLB_A_FLOW_STATE])
		return ringlb_set_extack(
			req->extack, -EINVAL,
			"a flow's mode and state are required");
	if (!service)
		return ringlb_set_extack(req->extack, -ENOENT,
					 "no such service");
	backend = ringlb_attr_find_backend(req, service);
	if (IS_ERR(backend))
		return PTR_ERR(backend);
	mode = nla_get_u8(attrs[RINGLB_A_MODE]);
	err = ringlb_backend_validate(&service->key, &backend->endpoint, mode,
				      req->extack);
	if (err)
		return err;

	scheduler = ringlb_scheduler_get_ops(service->options->scheduler);
	ringlb_flow_init_template(template, tuple, service, backend, mode,
				  scheduler->deterministic, tuple->v6);
	template->flags |= state_flags[nla_get_u8(attrs[RINGLB_A_FLOW_STATE])];
	template->flags |= ringlb_attr_get_u32(attrs[RINGLB_A_FLOW_FLAGS], 0) &
			   RINGLB_F_EXPORTED;
	template->last_seen -= get_idle(req);
	template->ingress = RINGLB_INGRESS_REPLICA;
	/* The first packet that passes the firewall sets the mark. */
	template->type.skips_firewall = service->skips_firewall;
	/* The first packet sets the mark, if a route or a policy can depend on it. */
	template->type.has_mark =
		service->skips_firewall ||
		ringlb_route_has_rules(req->lb->net, template->type.v6) ||
		ringlb_xfrm_has_policy(req->lb->net, XFRM_POLICY_OUT);
	return parse_source(req, template);
}

/* Whether two flows with the same tuple forward their packets identically. */
static bool has_same_forwarding(const struct ringlb_flow *a,
				const struct ringlb_flow *b)
{
	bool v6 = b->type.v6;

	return a->backend == b->backend && a->source_port == b->source_port &&
	       a->type.dnat == b->type.dnat && a->type.snat == b->type.snat &&
	       a->type.encap == b->type.encap &&
	       ringlb_words_equal(
		       ringlb_flow_get_addr(a, RINGLB_ADDR_SOURCE, v6),
		       ringlb_flow_get_addr(b, RINGLB_ADDR_SOURCE, v6), v6);
}

/* Whether a flow other than @old has the source of @template. */
static bool is_source_in_use(const struct ringlb_flow *template,
			     const struct ringlb_flow *old)
{
	const struct ringlb_flow *owner = ringlb_snat_find_owner(template);

	return ringlb_flow_is_nat(template) && owner && owner != old;
}

/* Converts a failure of ringlb_flow_insert() to an error with a message. */
static int get_insert_error(const struct ringlb_request *req,
			    enum ringlb_verdict reason)
{
	switch (reason) {
	case RINGLB_DROP_TABLE_FULL:
		return ringlb_set_extack(req->extack, -ENOSPC,
					 "the flow table is full");
	case RINGLB_DROP_NO_PORT:
		return ringlb_set_extack(
			req->extack, -EADDRINUSE,
			"another flow has this source toward the backend");
	case RINGLB_DROP_RACE:
		return ringlb_set_extack(
			req->extack, -EEXIST,
			"a packet created this flow concurrently");
	default:
		return ringlb_set_extack(req->extack, -ENOMEM,
					 "the kernel is out of memory");
	}
}

static int install_flow(const struct ringlb_request *req,
			const struct ringlb_tuple *tuple)
{
	struct ringlb_flow template = {}, *old, *flow;
	enum ringlb_verdict reason;
	int err;

	err = parse_record(req, tuple, &template);
	if (err)
		return err;

	old = ringlb_flow_find(req->lb, tuple, RINGLB_TO_BACKEND);
	if (old && has_same_forwarding(old, &template)) {
		ringlb_flow_merge_record(old, &template);
		ringlb_gc_note_idle_time(old);
		return 0;
	}
	if (old && ringlb_flow_get_state(old) > RINGLB_FLOW_OPENING &&
	    !ringlb_flow_is_replica(old) && !ringlb_flow_is_invalid(old))
		return ringlb_set_extack(
			req->extack, -EEXIST,
			"the client has a live flow with another backend, mode or source");
	if (is_source_in_use(&template, old))
		return get_insert_error(req, RINGLB_DROP_NO_PORT);
	if (old)
		ringlb_flow_remove(old, false);

	flow = ringlb_flow_insert(&template, NULL, &reason);
	if (!flow)
		return get_insert_error(req, reason);
	ringlb_gc_note_idle_time(flow);
	return 0;
}

static struct ringlb_flow *find_flow(const struct ringlb_request *req,
				     const struct ringlb_tuple *tuple)
{
	struct ringlb_flow *flow = NULL;

	if (ringlb_get_flow_table(req->lb))
		flow = ringlb_flow_find(req->lb, tuple, RINGLB_TO_BACKEND);
	if (!flow)
		NL_SET_ERR_MSG(req->extack, "no such flow");
	return flow;
}

static int delete_flow(const struct ringlb_request *req,
		       const struct ringlb_tuple *tuple)
{
	struct ringlb_flow *flow = find_flow(req, tuple);

	if (!flow)
		return -ENOENT;
	if (ringlb_flow_get_idle(flow) < get_idle(req))
		return ringlb_set_extack(req->extack, -EBUSY,
					 "the flow is in use");
	ringlb_flow_remove(flow, false);
	return 0;
}

static int end_lookup(const struct ringlb_request *req,
		      const struct ringlb_tuple *tuple)
{
	struct ringlb_flow *flow = find_flow(req, tuple);

	if (!flow)
		return -ENOENT;
	ringlb_flow_update(flow, 0, RINGLB_F_LOOKUP_PENDING);
	return 0;
}

/* Calls @handler with the request's tuple, under &ringlb_net.mutex and RCU. */
static int run_handler(struct genl_info *info, flow_handler_t *handler)
{
	struct ringlb_request req = ringlb_request_from_info(info);
	struct ringlb_service_key key;
	struct ringlb_tuple tuple;
	int err;

	err = ringlb_attr_get_key(&req, &key);
	if (err)
		return err;
	err = ringlb_attr_get_tuple(&req, &key, &tuple);
	if (err)
		return err;

	mutex_lock(&req.lb->mutex);
	rcu_read_lock();
	err = handler(&req, &tuple);
	rcu_read_unlock();
	mutex_unlock(&req.lb->mutex);
	return err;
}

int ringlb_nl_flow_new_doit(struct sk_buff *skb, struct genl_info *info)
{
	return run_handler(info, install_flow);
}

int ringlb_nl_flow_del_doit(struct sk_buff *skb, struct genl_info *info)
{
	return run_handler(info, delete_flow);
}

int ringlb_nl_flow_miss_doit(struct sk_buff *skb, struct genl_info *info)
{
	return run_handler(info, end_lookup);
}
