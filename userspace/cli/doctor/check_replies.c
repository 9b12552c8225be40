// SPDX-License-Identifier: GPL-2.0
/* Finds NAT flows whose replies do not return through the gateway. */
#include "cli/doctor/checks.h"
#include "cli/doctor/system.h"

/* An opening flow that is younger than this may still get its reply. */
constexpr u32 REPLY_TIMEOUT_MS = 2000;
constexpr u32 MAX_EXAMPLES = 3;

/* The flows of one service that have had no reply. */
struct unreplied_flows {
	u32 count;
	struct ringlb_endpoint clients[MAX_EXAMPLES], backends[MAX_EXAMPLES];
};

struct reply_stats {
	const struct config *config;
	struct unreplied_flows *by_service; /* indexed like config->services */
};

/* The replies of a replica (RINGLB_FLOW_F_COPY) pass through another gateway. */
static bool is_reply_overdue(const struct flow *flow)
{
	if (!mode_get_info(flow->mode)->dnat ||
	    flow->flags & (RINGLB_FLOW_F_REPLIED | RINGLB_FLOW_F_COPY))
		return false;
	return flow->state == RINGLB_FLOW_ACTIVE ||
	       (flow->state == RINGLB_FLOW_OPENING &&
		flow->idle >= REPLY_TIMEOUT_MS);
}

/* In a service with a port range, the backends have port 0. */
static const struct backend *find_flow_backend(const struct service *service,
					       const struct flow *flow)
{
	const struct ringlb_endpoint any_port = { .addr = flow->backend.addr };

	return service_find_backend(service, &flow->backend) ?:
		       service_find_backend(service, &any_port);
}

/* Skips a flow whose mode or backend new flows would no longer use. */
static int count_flow(const struct flow *flow, void *arg, struct error *)
{
	const struct reply_stats *stats = arg;
	struct unreplied_flows *unreplied;
	const struct service *service;
	const struct backend *backend;

	if (!is_reply_overdue(flow))
		return 0;
	service = config_find_service(stats->config, flow->service);
	if (!service || service->mode != flow->mode)
		return 0;
	backend = find_flow_backend(service, flow);
	if (!backend || !backend->ring_weight)
		return 0;

	unreplied = &stats->by_service[service - stats->config->services];
	if (unreplied->count < MAX_EXAMPLES) {
		unreplied->clients[unreplied->count] = flow->client;
		unreplied->backends[unreplied->count] = flow->backend;
	}
	unreplied->count++;
	return 0;
}

static void report_unreplied(struct doctor *doctor,
			     const struct service *service,
			     const struct unreplied_flows *unreplied)
{
	const bool is_reply_optional = service->protocol == IPPROTO_UDP;
	struct line examples = {};
	size_t len = 0;

	for (u32 i = 0; i < unreplied->count && i < MAX_EXAMPLES; i++)
		len += snprintf(examples.s + len, sizeof(examples.s) - len,
				"%s%s to %s", i ? ", " : "",
				endpoint_format(&unreplied->clients[i]).s,
				endpoint_format(&unreplied->backends[i]).s);
	finding_print(
		doctor, is_reply_optional ? SEVERITY_WARNING : SEVERITY_PROBLEM,
		"no-replies", service, "%u flow%s received no reply%s: %s%s",
		unreplied->count, get_plural_suffix(unreplied->count),
		is_reply_optional ?
			" (harmless if the application sends none)" :
			"",
		examples.s, unreplied->count > MAX_EXAMPLES ? ", ..." : "");

	if (mode_get_info(service->mode)->snat)
		finding_print_fix(
			doctor,
			"if the backend is up, check that it accepts the service's source addresses, and routes them to this gateway");
	else
		finding_print_fix(
			doctor,
			"if the backend is up, route its replies through this gateway; for clients on its subnet, or on the backend itself, run 'ringlb service set %s mode full-nat'",
			service->name);
}

int doctor_check_replies(struct doctor *doctor)
{
	const struct config *config = &doctor->config;
	struct reply_stats stats = { .config = config };
	struct cli *cli = doctor->cli;
	int ret;

	stats.by_service =
		calloc(config->nr_services, sizeof(*stats.by_service));
	if (!stats.by_service)
		return error_set_no_memory(&cli->err);
	ret = kernel_dump_flows(cli->client, nullptr, count_flow, &stats,
				&cli->err);
	for (u32 i = 0; !ret && i < config->nr_services; i++)
		if (stats.by_service[i].count)
			report_unreplied(doctor, &config->services[i],
					 &stats.by_service[i]);
	free(stats.by_service);
	return ret;
}
