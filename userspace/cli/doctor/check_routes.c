// SPDX-License-Identifier: GPL-2.0
/*
 * Finds a missing VRF, a VIP that is not local, backends with no usable route,
 * source NAT that has too few ports, and too many on-link backends.
 */
#include <net/if.h>
#include <sys/param.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/neighbour_table.h"
#include "cli/doctor/route_lookup.h"
#include "cli/doctor/system.h"
#include "lib/util/array.h"

/* Source NAT allocates no port below this one. */
constexpr long FIRST_SOURCE_PORT = 1024;
/* Fewer source ports than this cause a warning. */
constexpr long MIN_SOURCE_PORT_COUNT = 1024;

struct route_context {
	struct doctor *doctor;
	struct nl_sock *sock;
	const struct service *service;
	struct neighbour_list *neighbours; /* of all services so far */
	u32 vrf_ifindex; /* of the service's VRF, or 0 */
};

/* The backends of a service that fail the same test. */
struct failed_backends {
	u32 count;
	const struct backend *first;
};

static int get_route(const struct route_context *context,
		     const struct in6_addr *destination, struct route *route)
{
	return route_look_up(context->sock, destination, context->vrf_ifindex,
			     route, &context->doctor->cli->err);
}

static int check_vip(const struct route_context *context)
{
	const struct service *service = context->service;
	const struct text vip = ip_format(&service->vip.addr);
	struct route route;

	if (get_route(context, &service->vip.addr, &route))
		return -1;
	if (route.type == RTN_LOCAL)
		return 0;
	finding_print(
		context->doctor, SEVERITY_PROBLEM, "vip-not-local", service,
		"%s is not an address of this host, so its packets never reach ringlb",
		vip.s);
	finding_print_fix(
		context->doctor,
		"run 'ip address add %s dev %s', unless this is a VRRP standby",
		vip.s, context->vrf_ifindex ? service->vrf : "lo");
	return 0;
}

/* Whether source NAT has no address other than the host's own @route->source. */
static bool shares_source_with_host(const struct service *service,
				    const struct route *route)
{
	const struct sources *sources = &service->sources;

	return mode_get_info(service->mode)->snat &&
	       (!sources->count ||
		(sources->count == 1 &&
		 IN6_ARE_ADDR_EQUAL(&sources->addrs[0], &route->source)));
}

/* On the host's own address, source NAT avoids ip_local_port_range. */
static void check_source_ports(struct doctor *doctor,
			       const struct service *service)
{
	const struct line range = system_read_first_line(
		"/proc/sys/net/ipv4/ip_local_port_range");
	long port_count = UINT16_MAX + 1 - FIRST_SOURCE_PORT;
	char *rest;
	const long low = strtol(range.s, &rest, 10);
	const long high = strtol(rest, nullptr, 10);

	if (high >= FIRST_SOURCE_PORT)
		port_count -= high + 1 - MAX(low, FIRST_SOURCE_PORT);
	if (port_count >= MIN_SOURCE_PORT_COUNT)
		return;
	finding_print(
		doctor, port_count ? SEVERITY_WARNING : SEVERITY_PROBLEM,
		"no-ports", service,
		"%s has %ld source ports, because the host reserves %ld-%ld for its own connections",
		enum_format(&mode_names, service->mode).s, port_count, low,
		high);
	finding_print_fix(
		doctor,
		"narrow net.ipv4.ip_local_port_range, or give the service a dedicated address: 'ringlb service set %s sources ADDR'",
		service->name);
}

static void add_failed_backend(struct failed_backends *failed,
			       const struct backend *backend)
{
	if (!failed->count++)
		failed->first = backend;
}

static struct line format_failed_backends(const struct failed_backends *failed)
{
	struct line text;
	int len = snprintf(text.s, sizeof(text.s), "backend %s",
			   endpoint_format(&failed->first->endpoint).s);

	if (failed->count > 1)
		snprintf(text.s + len, sizeof(text.s) - len, " (and %u more)",
			 failed->count - 1);
	return text;
}

static int add_neighbour(const struct route_context *context,
			 const struct in6_addr *addr)
{
	struct neighbour_list *list = context->neighbours;
	struct in6_addr *addrs = array_grow(list->addrs, list->count,
					    sizeof(*addrs),
					    &context->doctor->cli->err);

	if (!addrs)
		return -1;
	list->addrs = addrs;
	addrs[list->count++] = *addr;
	return 0;
}

static int check_backends(const struct route_context *context)
{
	const struct service *service = context->service;
	struct failed_backends unrouted = {}, off_link = {};
	struct doctor *doctor = context->doctor;
	bool shares_source = false;

	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];
		struct route route;

		if (get_route(context, &backend->endpoint.addr, &route))
			return -1;
		if (route.type == RTN_UNICAST && !route.has_gateway &&
		    add_neighbour(context, &backend->endpoint.addr))
			return -1;
		if (!route_is_usable(&route))
			add_failed_backend(&unrouted, backend);
		else if (route.has_gateway &&
			 mode_get_info(service->mode)->requires_on_link)
			add_failed_backend(&off_link, backend);
		shares_source |= shares_source_with_host(service, &route);
	}

	if (unrouted.count) {
		finding_print(doctor, SEVERITY_PROBLEM, "no-route", service,
			      "no route to %s",
			      format_failed_backends(&unrouted).s);
		finding_print_fix(
			doctor,
			"add a route, so that 'ip route get %s%s%s' succeeds",
			ip_format(&unrouted.first->endpoint.addr).s,
			context->vrf_ifindex ? " vrf " : "", service->vrf);
	}
	if (off_link.count) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "not-on-link", service,
			"%s is behind a router, and %s mode needs on-link backends",
			format_failed_backends(&off_link).s,
			enum_format(&mode_names, service->mode).s);
		finding_print_fix(
			doctor,
			"move the backend to one of this host's links, or use mode ipip, gue or full-nat");
	}
	if (shares_source)
		check_source_ports(doctor, service);
	return 0;
}

static int check_service(struct doctor *doctor, struct nl_sock *sock,
			 const struct service *service,
			 struct neighbour_list *neighbours)
{
	const struct route_context context = {
		.doctor = doctor,
		.sock = sock,
		.service = service,
		.neighbours = neighbours,
		.vrf_ifindex = service->vrf[0] ? if_nametoindex(service->vrf) :
						 0,
	};

	if (service->vrf[0] && !context.vrf_ifindex) {
		finding_print(doctor, SEVERITY_PROBLEM, "no-vrf", service,
			      "there is no device %s", service->vrf);
		finding_print_fix(
			doctor,
			"run 'ip link add %s up type vrf table N', and apply the configuration again",
			service->vrf);
		return 0;
	}
	return check_vip(&context) || check_backends(&context) ? -1 : 0;
}

int doctor_check_routes(struct doctor *doctor)
{
	struct nl_sock *sock = route_open_socket(&doctor->cli->err);
	struct neighbour_list neighbours = {};
	int ret = 0;

	if (!sock)
		return -1;
	for (u32 i = 0; !ret && i < doctor->config.nr_services; i++)
		ret = check_service(doctor, sock, &doctor->config.services[i],
				    &neighbours);
	if (!ret)
		ret = report_neighbour_overflow(doctor, &neighbours);
	free(neighbours.addrs);
	nl_socket_free(sock);
	return ret;
}
