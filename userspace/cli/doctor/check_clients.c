// SPDX-License-Identifier: GPL-2.0
/* Finds NAT services whose replies have no route to their clients. */
#include <net/if.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/route_lookup.h"

/* Bounds the route lookups, since a flood can leave millions of opening flows. */
constexpr u32 MAX_LOOKUPS_PER_SERVICE = 64;

/* The sample of one service's clients. */
struct client_sample {
	bool is_enabled; /* the service is in a NAT mode, and its VIP is local */
	bool has_unrouted_client;
	struct in6_addr unrouted_client;
	u32 vrf_ifindex, lookup_count;
};

struct client_search {
	struct doctor *doctor;
	struct nl_sock *sock;
	struct client_sample *samples; /* indexed like doctor->config.services */
};

/* doctor_check_routes() reports a missing VRF, and a VIP that is not local. */
static int init_sample(const struct client_search *search,
		       const struct service *service,
		       struct client_sample *sample)
{
	struct route route;

	sample->vrf_ifindex = service->vrf[0] ? if_nametoindex(service->vrf) :
						0;
	if (!mode_get_info(service->mode)->dnat ||
	    (service->vrf[0] && !sample->vrf_ifindex))
		return 0;
	if (route_look_up(search->sock, &service->vip.addr, sample->vrf_ifindex,
			  &route, &search->doctor->cli->err))
		return -1;
	sample->is_enabled = route.type == RTN_LOCAL;
	return 0;
}

/* The flow of a client that receives no reply stays in the state opening. */
static int sample_flow(const struct flow *flow, void *arg, struct error *err)
{
	const struct client_search *search = arg;
	const struct config *config = &search->doctor->config;
	const struct service *service;
	struct client_sample *sample;
	struct route route;

	if (flow->state != RINGLB_FLOW_OPENING)
		return 0;
	service = config_find_service(config, flow->service);
	if (!service)
		return 0;
	sample = &search->samples[service - config->services];
	if (!sample->is_enabled || sample->has_unrouted_client ||
	    sample->lookup_count++ >= MAX_LOOKUPS_PER_SERVICE)
		return 0;
	if (route_look_up_reply(search->sock, &service->vip.addr,
				&flow->client.addr, sample->vrf_ifindex, &route,
				err))
		return -1;
	sample->has_unrouted_client = !route_is_usable(&route);
	sample->unrouted_client = flow->client.addr;
	return 0;
}

static int report_sample(const struct client_search *search,
			 const struct service *service,
			 const struct client_sample *sample)
{
	struct doctor *doctor = search->doctor;
	struct route route;

	if (!sample->is_enabled)
		return 0;
	if (sample->has_unrouted_client) {
		const struct text client = ip_format(&sample->unrouted_client);

		finding_print(
			doctor, SEVERITY_PROBLEM, "no-client-route", service,
			"no route to client %s, so its replies are dropped",
			client.s);
		finding_print_fix(
			doctor,
			"add a route, so that 'ip route get %s from %s%s%s' succeeds",
			client.s, ip_format(&service->vip.addr).s,
			sample->vrf_ifindex ? " vrf " : "", service->vrf);
		return 0;
	}
	if (route_look_up_reply(search->sock, &service->vip.addr, nullptr,
				sample->vrf_ifindex, &route, &doctor->cli->err))
		return -1;
	if (route_is_usable(&route))
		return 0;
	finding_print(
		doctor, SEVERITY_WARNING, "no-client-route", service,
		"there is no IPv%d default route, so replies reach only the clients that have a route of their own",
		ip_is_v4(&service->vip.addr) ? 4 : 6);
	finding_print_fix(
		doctor,
		"unless all clients do, run 'ip route add default via ROUTER%s%s'",
		sample->vrf_ifindex ? " vrf " : "", service->vrf);
	return 0;
}

static int check_services(struct client_search *search)
{
	const struct config *config = &search->doctor->config;
	struct cli *cli = search->doctor->cli;

	for (u32 i = 0; i < config->nr_services; i++)
		if (init_sample(search, &config->services[i],
				&search->samples[i]))
			return -1;
	if (search->doctor->stats.flows[RINGLB_FLOW_OPENING] &&
	    kernel_dump_flows(cli->client, nullptr, sample_flow, search,
			      &cli->err))
		return -1;
	for (u32 i = 0; i < config->nr_services; i++)
		if (report_sample(search, &config->services[i],
				  &search->samples[i]))
			return -1;
	return 0;
}

int doctor_check_clients(struct doctor *doctor)
{
	struct error *err = &doctor->cli->err;
	struct client_search search = { .doctor = doctor,
					.sock = route_open_socket(err) };
	int ret;

	if (!search.sock)
		return -1;
	search.samples =
		calloc(doctor->config.nr_services, sizeof(*search.samples));
	ret = search.samples ? check_services(&search) :
			       error_set_no_memory(err);
	free(search.samples);
	nl_socket_free(search.sock);
	return ret;
}
