// SPDX-License-Identifier: GPL-2.0
/*
 * Complete operations on the module. A dump is not atomic, so a service that
 * changes during one is detected and read again.
 */
#include <errno.h>
#include <linux/genetlink.h>

#include "lib/netlink/config_dump.h"
#include "lib/netlink/request.h"

static void append_counter(struct named_counter counters[STATS_MAX_COUNTERS],
			   u32 *count, struct nlattr *nest)
{
	struct named_counter *counter = &counters[*count];
	struct nlattr *attrs[RINGLB_A_MAX + 1];

	if (*count == STATS_MAX_COUNTERS ||
	    nla_parse_nested(attrs, RINGLB_A_MAX, nest, nullptr))
		return;
	attr_get_string(attrs[RINGLB_A_NAME], counter->name,
			sizeof(counter->name));
	counter->packets = attr_get_number(attrs[RINGLB_A_PACKETS]);
	++*count;
}

static int handle_stats_reply(const struct message *msg, void *arg,
			      struct error *)
{
	struct nlattr *const *attrs = msg->attrs;
	struct stats *stats = arg;
	struct nlattr *attr;
	int remaining;

	stats->generation = attr_get_number(attrs[RINGLB_A_GENERATION]);
	stats->mapping = attr_get_number(attrs[RINGLB_A_MAPPING]);
	stats->max_flows = attr_get_number(attrs[RINGLB_A_MAX_FLOWS]);
	stats->max_client_flows =
		attr_get_number(attrs[RINGLB_A_MAX_CLIENT_FLOWS]);
	stats->has_client_limit = attrs[RINGLB_A_MAX_CLIENT_FLOWS];
	stats->nr_services = attr_get_number(attrs[RINGLB_A_NR_SERVICES]);
	stats->nr_backends = attr_get_number(attrs[RINGLB_A_NR_BACKENDS]);
	for (u32 i = 0; i < ARRAY_SIZE(stats->flows); i++)
		stats->flows[i] =
			attr_get_number(attrs[RINGLB_A_FLOWS_CLOSED + i]);
	stats->evicted = attr_get_number(attrs[RINGLB_A_EVICTED]);
	stats->untracked = attr_get_number(attrs[RINGLB_A_UNTRACKED]);
	stats->nr_namespaces = attr_get_number(attrs[RINGLB_A_NR_NAMESPACES]);
	stats->checker = attrs[RINGLB_A_CHECKER];
	stats->ask_timeout = attr_get_number(attrs[RINGLB_A_ASK_TIMEOUT]);
	nlmsg_for_each_attr(attr, msg->header, GENL_HDRLEN, remaining) {
		if (nla_type(attr) == RINGLB_A_DROP)
			append_counter(stats->drops, &stats->nr_drops, attr);
		else if (nla_type(attr) == RINGLB_A_XDP_RESULT)
			append_counter(stats->xdp_results,
				       &stats->nr_xdp_results, attr);
	}
	return 0;
}

int kernel_get_stats(struct client *client, struct stats *stats,
		     struct error *err)
{
	memset(stats, 0, sizeof(*stats));
	client_start_request(client, RINGLB_CMD_GET);
	return client_call(client, handle_stats_reply, stats, err);
}

/* Assembles the messages of a dump into services. */
struct service_dump {
	struct service service;
	u32 expected_backends; /* from RINGLB_A_NR_BACKENDS */
	bool inconsistent; /* @service changed between two of its messages */
	int (*on_service)(struct service_dump *dump, struct error *err);
	service_fn *fn;
	void *arg;
	struct client *refetch_client;
};

static int finish_service(struct service_dump *dump, struct error *err)
{
	int ret = 0;

	dump->inconsistent |= dump->service.nr_backends !=
			      dump->expected_backends;
	if (*dump->service.name)
		ret = dump->on_service(dump, err);
	service_free(&dump->service);
	return ret;
}

static int handle_dump_message(const struct message *msg, void *arg,
			       struct error *err)
{
	struct service_dump *dump = arg;
	struct backend *backend;

	if (msg->cmd == RINGLB_CMD_SERVICE_NEW) {
		if (finish_service(dump, err))
			return -1;
		service_from_message(&dump->service, msg);
		dump->expected_backends =
			attr_get_number(msg->attrs[RINGLB_A_NR_BACKENDS]);
		dump->inconsistent = false;
	} else if (msg->cmd == RINGLB_CMD_BACKEND_NEW) {
		dump->inconsistent |= msg->interrupted ||
				      dump->service.nr_backends ==
					      dump->expected_backends;
		if (dump->inconsistent)
			return 0;
		backend = service_add_backend(&dump->service, err);
		if (!backend)
			return -1;
		backend_from_message(backend, msg);
	}
	return 0;
}

static int dump_services(struct client *client, const char *name,
			 struct service_dump *dump, struct error *err)
{
	int ret;

	message_build_named(client, RINGLB_CMD_SERVICE_GET, name);
	ret = client_dump(client, handle_dump_message, dump, err) ?:
		      finish_service(dump, err);
	service_free(&dump->service);
	return ret;
}

int kernel_get_service(struct client *client, const char *name,
		       struct service *service, struct error *err)
{
	struct config config;

	memset(service, 0, sizeof(*service));
	if (config_dump_read_consistent(client, name, &config, err))
		return error_prefix(err, "service %s", name);
	if (config.nr_services) {
		*service = config.services[0];
		config.services[0].backends = nullptr;
	}
	config_free(&config);
	if (*service->name)
		return 0;
	error_set(err, STATUS_FAILED, 0, "service %s: no such service", name);
	err->code = ENOENT;
	return -1;
}

/*
 * Reads an inconsistent service again, on a second socket because the first is
 * still dumping. Skips the service if it was deleted.
 */
static int refetch_and_deliver(struct service_dump *dump, struct error *err)
{
	struct service refetched;

	if (dump->inconsistent) {
		dump->refetch_client = dump->refetch_client ?: client_open(err);
		if (!dump->refetch_client)
			return -1;
		if (kernel_get_service(dump->refetch_client, dump->service.name,
				       &refetched, err))
			return err->code == ENOENT ? 0 : -1;
		service_free(&dump->service);
		dump->service = refetched;
	}
	return dump->fn(&dump->service, dump->arg, err);
}

int kernel_dump_services(struct client *client, const char *name,
			 service_fn *fn, void *arg, struct error *err)
{
	struct service_dump dump = { .on_service = refetch_and_deliver,
				     .fn = fn,
				     .arg = arg };
	int ret;

	if (name) {
		ret = kernel_get_service(client, name, &dump.service, err) ?:
			      fn(&dump.service, arg, err);
		service_free(&dump.service);
		return ret;
	}
	ret = dump_services(client, nullptr, &dump, err);
	client_close(dump.refetch_client);
	return ret;
}

int kernel_get_config(struct client *client, struct config *config,
		      struct error *err)
{
	struct stats stats;

	if (config_dump_read_consistent(client, nullptr, config, err))
		return -1;
	if (kernel_get_stats(client, &stats, err)) {
		config_free(config);
		return -1;
	}
	config->max_client_flows = stats.max_client_flows;
	return 0;
}

/*
 * Starts the request that sets the namespace's limits to those of @config. The
 * default max-client-flows is omitted if @stats is from a module that lacks it.
 */
static void build_limits_request(struct client *client,
				 const struct config *config,
				 const struct stats *stats)
{
	struct nl_msg *msg = client_start_request(client, RINGLB_CMD_SET);

	nla_put_u32(msg, RINGLB_A_MAX_FLOWS,
		    config->max_flows ?: RINGLB_DEFAULT_MAX_FLOWS);
	if (config->max_client_flows || stats->has_client_limit)
		nla_put_u32(msg, RINGLB_A_MAX_CLIENT_FLOWS,
			    config->max_client_flows);
}

int kernel_set_limits(struct client *client, const struct config *config,
		      struct error *err)
{
	struct stats stats;

	if (kernel_get_stats(client, &stats, err))
		return -1;
	build_limits_request(client, config, &stats);
	return client_call(client, nullptr, nullptr, err);
}

static int stage_service(struct client *client, const struct service *service,
			 bool with_state, struct error *err)
{
	struct nl_msg *msg = message_build_service_new(client, service);

	if (with_state && service->failed_over)
		nla_put_u8(msg, RINGLB_A_FAILED_OVER, true);
	if (client_stage(client, err))
		return -1;

	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];

		msg = message_build_backend(client, RINGLB_CMD_BACKEND_NEW,
					    service->name, backend,
					    backend_get_used_keywords(backend));
		if (with_state) {
			nla_put_u8(msg, RINGLB_A_DRAIN, backend->drain);
			nla_put_u8(msg, RINGLB_A_HEALTH, backend->health);
			if (*backend->reason)
				nla_put_string(msg, RINGLB_A_REASON,
					       backend->reason);
		}
		if (client_stage(client, err))
			return -1;
	}
	return 0;
}

/*
 * Sets @err->line and prefixes the service and backend that @err->request
 * refers to. Request 1 is RINGLB_CMD_SET; then each service precedes its
 * backends.
 */
static int add_request_context(const struct config *config, struct error *err)
{
	u32 remaining = err->request - 2;

	for (u32 i = 0; err->request > 1 && i < config->nr_services; i++) {
		const struct service *service = &config->services[i];

		if (remaining > service->nr_backends) {
			remaining -= service->nr_backends + 1;
			continue;
		}
		err->line = service->line;
		if (remaining) {
			const struct backend *backend =
				&service->backends[remaining - 1];

			err->line = backend->line;
			error_add_prefix(err, "backend %s",
					 endpoint_format(&backend->endpoint).s);
		}
		return error_prefix(err, "service %s", service->name);
	}
	return -1;
}

int kernel_apply_config(struct client *client, const struct config *config,
			enum apply_mode mode, struct error *err)
{
	enum commit_flags flags = COMMIT_REPLACE |
				  (mode == APPLY_DRY_RUN ? COMMIT_DRY_RUN : 0);
	struct stats stats;
	int ret;

	if (kernel_get_stats(client, &stats, err))
		return -1;
	client_begin_transaction(client);
	build_limits_request(client, config, &stats);
	ret = client_stage(client, err);
	for (u32 i = 0; !ret && i < config->nr_services; i++)
		ret = stage_service(client, &config->services[i],
				    mode == APPLY_STATE, err);
	if (ret || client_commit(client, 0, flags, err))
		return add_request_context(config, err);
	return 0;
}

static struct nl_msg *build_filter_request(struct client *client,
					   enum ringlb_cmd cmd,
					   const struct flow_filter *filter)
{
	struct nl_msg *msg = message_build_named(
		client, cmd, filter ? filter->service : nullptr);

	if (filter && filter->client) {
		attr_put_ip(msg, RINGLB_A_CLIENT, &filter->client->addr);
		nla_put_u8(msg, RINGLB_A_PREFIX_LEN, filter->client->len);
	}
	if (filter && filter->backend) {
		attr_put_ip(msg, RINGLB_A_BACKEND, &filter->backend->addr);
		if (filter->backend->port)
			nla_put_u16(msg, RINGLB_A_BACKEND_PORT,
				    filter->backend->port);
	}
	if (filter && filter->shared)
		nla_put_flag(msg, RINGLB_A_SHARED);
	return msg;
}

/*
 * Release 0.1.2 has RINGLB_A_BACKEND, but not in the policy of a filter. The
 * netlink core then reports EINVAL, with no extack for a dump on Linux 6.1.
 */
static int translate_filter_error(const struct flow_filter *filter,
				  struct error *err)
{
	if (filter && filter->backend && err->code == EINVAL &&
	    (!strcmp(err->message, "Unsupported attribute") ||
	     !strcmp(err->message, strerror(EINVAL))))
		return error_set_failed(
			err,
			"the loaded module is too old to select flows by backend: run 'ringlb upgrade'");
	return -1;
}

struct flow_dump {
	flow_fn *fn;
	void *arg;
};

static int handle_flow_message(const struct message *msg, void *arg,
			       struct error *err)
{
	const struct flow_dump *dump = arg;
	struct flow flow;

	flow_from_message(&flow, msg);
	return dump->fn(&flow, dump->arg, err);
}

int kernel_dump_flows(struct client *client, const struct flow_filter *filter,
		      flow_fn *fn, void *arg, struct error *err)
{
	struct flow_dump dump = { fn, arg };

	build_filter_request(client, RINGLB_CMD_FLOW_GET, filter);
	if (client_dump(client, handle_flow_message, &dump, err))
		return translate_filter_error(filter, err);
	return 0;
}

static int handle_count_reply(const struct message *msg, void *arg,
			      struct error *)
{
	*(u32 *)arg = attr_get_number(msg->attrs[RINGLB_A_COUNT]);
	return 0;
}

static int end_flows(struct client *client, const struct flow_filter *filter,
		     bool reset, u32 *count, struct error *err)
{
	struct nl_msg *msg =
		build_filter_request(client, RINGLB_CMD_FLOW_FLUSH, filter);

	*count = 0;
	if (reset)
		nla_put_flag(msg, RINGLB_A_RESET);
	if (client_call(client, handle_count_reply, count, err))
		return translate_filter_error(filter, err);
	return 0;
}

int kernel_flush_flows(struct client *client, const struct flow_filter *filter,
		       u32 *count, struct error *err)
{
	return end_flows(client, filter, false, count, err);
}

int kernel_reset_flows(struct client *client, const struct flow_filter *filter,
		       u32 *count, struct error *err)
{
	return end_flows(client, filter, true, count, err);
}
