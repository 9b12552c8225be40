// SPDX-License-Identifier: GPL-2.0
/* The requests that read statistics, a client's backend and the configuration. */
#include "flow/hashtable.h"
#include "netlink/attr.h"
#include "netlink/fill.h"
#include "netlink/message.h"
#include "netlink/query.h"
#include "service/snapshot.h"

/**
 * struct service_dump - where a dump resumes; keys stay valid across changes
 * @name: of the current service
 * @backend: the next backend of that service
 * @service_sent: the service's own message has been written
 * @single_service: only the service called @name was requested
 * @done: everything has been written
 */
struct service_dump {
	char name[RINGLB_NAME_SIZE];
	struct ringlb_endpoint backend;
	bool service_sent;
	bool single_service;
	bool done;
};

int ringlb_nl_get_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ringlb_net *lb = ringlb_net(genl_info_net(info));
	struct sk_buff *reply = ringlb_reply_begin(info);
	bool fits;

	if (!reply)
		return -ENOMEM;
	mutex_lock(&lb->mutex);
	fits = ringlb_fill_stats(reply, lb);
	mutex_unlock(&lb->mutex);
	return ringlb_reply_end(reply, info, fits);
}

/* Writes the scheduler's best and second-best backend for @tuple. */
static bool fill_ranking(struct sk_buff *skb,
			 const struct ringlb_service *service,
			 const struct ringlb_tuple *tuple)
{
	static const u8 types[] = { RINGLB_A_CHOICE, RINGLB_A_RUNNER_UP };
	const struct ringlb_snapshot *snapshot =
		ringlb_dereference(service->lb, service->snapshot);
	u32 best[ARRAY_SIZE(types)], count = 0;

	if (snapshot->scheduler_state)
		count = snapshot->scheduler->rank_members(
			snapshot->scheduler_state,
			ringlb_snapshot_hash_flow(snapshot, tuple), best,
			ARRAY_SIZE(best));
	for (u32 i = 0; i < count && i < ARRAY_SIZE(types); i++) {
		struct nlattr *nest = nla_nest_start(skb, types[i]);

		if (!nest ||
		    !ringlb_fill_endpoint(skb, snapshot->members[best[i]]))
			return false;
		nla_nest_end(skb, nest);
	}
	return true;
}

/* Writes the backend and state of the flow with @tuple, unless it is closed. */
static bool fill_current_flow(struct sk_buff *skb,
			      const struct ringlb_service *service,
			      const struct ringlb_tuple *tuple)
{
	enum ringlb_flow_state state = RINGLB_FLOW_CLOSED;
	const struct ringlb_flow *flow;
	bool fits = true;

	rcu_read_lock();
	flow = ringlb_flow_find(service->lb, tuple, RINGLB_TO_BACKEND);
	if (flow && flow->service == service && !ringlb_flow_is_invalid(flow))
		state = ringlb_flow_get_state(flow);
	if (state != RINGLB_FLOW_CLOSED)
		fits = ringlb_fill_endpoint(skb, flow->backend) &&
		       !nla_put_u8(skb, RINGLB_A_FLOW_STATE, state);
	rcu_read_unlock();
	return fits;
}

static int reply_to_lookup(const struct ringlb_request *req,
			   struct genl_info *info)
{
	const struct ringlb_service *service = ringlb_attr_find_service(req);
	struct ringlb_tuple tuple;
	struct sk_buff *reply;
	int err;

	if (IS_ERR(service))
		return PTR_ERR(service);
	err = ringlb_attr_get_tuple(req, &service->key, &tuple);
	if (err)
		return err;
	reply = ringlb_reply_begin(info);
	if (!reply)
		return -ENOMEM;
	return ringlb_reply_end(reply, info,
				fill_ranking(reply, service, &tuple) &&
					fill_current_flow(reply, service,
							  &tuple));
}

int ringlb_nl_lookup_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct ringlb_request req = ringlb_request_from_info(info);
	int err;

	mutex_lock(&req.lb->mutex);
	err = reply_to_lookup(&req, info);
	mutex_unlock(&req.lb->mutex);
	return err;
}

int ringlb_nl_service_get_start(struct netlink_callback *cb)
{
	const struct nlattr *name =
		nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RINGLB_A_NAME);
	struct service_dump *dump = kzalloc(sizeof(*dump), GFP_KERNEL);

	if (!dump)
		return -ENOMEM;
	if (name)
		nla_strscpy(dump->name, name, sizeof(dump->name));
	dump->single_service = name;
	cb->args[0] = (long)dump;
	cb->min_dump_alloc = genlmsg_total_size(RINGLB_FILL_SERVICE_SIZE);
	return 0;
}

/* Writes the rest of @service and its backends. Returns false if @skb is full. */
static bool dump_service(struct sk_buff *skb, struct netlink_callback *cb,
			 struct service_dump *dump,
			 const struct ringlb_service *service)
{
	const char *name = service->options->name;
	struct ringlb_backend *backend;
	void *header;

	if (!dump->service_sent || strcmp(dump->name, name) != 0) {
		*dump = (struct service_dump){ .single_service =
						       dump->single_service };
		strscpy(dump->name, name, sizeof(dump->name));
		header = ringlb_dump_begin_message(skb, cb,
						   RINGLB_CMD_SERVICE_NEW);
		if (!header ||
		    !ringlb_dump_end_message(skb, header,
					     ringlb_fill_service(skb, service)))
			return false;
		dump->service_sent = true;
	}

	for (backend = ringlb_backend_lower_bound(service, &dump->backend);
	     backend; backend = ringlb_backend_entry(rb_next(&backend->node))) {
		bool fits;

		dump->backend = backend->endpoint;
		header = ringlb_dump_begin_message(skb, cb,
						   RINGLB_CMD_BACKEND_NEW);
		if (!header)
			return false;
		fits = ringlb_fill_backend(skb, backend) &&
		       ringlb_fill_counters(skb, backend);
		if (!ringlb_dump_end_message(skb, header, fits))
			return false;
	}
	return true;
}

int ringlb_nl_service_get_dumpit(struct sk_buff *skb,
				 struct netlink_callback *cb)
{
	struct service_dump *dump = (struct service_dump *)cb->args[0];
	struct ringlb_net *lb = ringlb_net(sock_net(skb->sk));
	struct ringlb_service *service;
	int err = 0;

	if (dump->done)
		return 0;

	mutex_lock(&lb->mutex);
	cb->seq = lb->generation;
	service = dump->single_service ?
			  ringlb_service_find_by_name(lb, dump->name) :
			  ringlb_service_lower_bound(lb, dump->name);
	if (!service && dump->single_service)
		err = ringlb_set_extack(cb->extack, -ENOENT, "no such service");
	while (service && dump_service(skb, cb, dump, service))
		service = dump->single_service ? NULL :
						 ringlb_service_entry(rb_next(
							 &service->name_node));
	dump->done = !service;
	mutex_unlock(&lb->mutex);
	return err ?: (int)skb->len;
}

int ringlb_nl_service_get_done(struct netlink_callback *cb)
{
	kfree((struct service_dump *)cb->args[0]);
	return 0;
}
