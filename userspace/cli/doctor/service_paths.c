// SPDX-License-Identifier: GPL-2.0
/* The addresses and interfaces of the packets that a service forwards. */
#include "cli/doctor/service_paths.h"

/* Returns false, and empties @name, unless @route leads to another host. */
static bool get_interface_name(const struct route *route,
			       char name[IF_NAMESIZE])
{
	if (route->type == RTN_UNICAST && if_indextoname(route->ifindex, name))
		return true;
	name[0] = '\0';
	return false;
}

int service_paths_init(struct service_paths *paths,
		       const struct service *service, struct nl_sock *sock,
		       struct error *err)
{
	const u32 vrf_ifindex = service->vrf[0] ? if_nametoindex(service->vrf) :
						  0;
	struct route route;

	*paths = (struct service_paths){ .service = service };
	paths->backends =
		calloc(service->nr_backends + 1, sizeof(*paths->backends));
	if (!paths->backends)
		return error_set_no_memory(err);
	if (route_look_up_reply(sock, &service->vip.addr, nullptr, vrf_ifindex,
				&route, err))
		return -1;
	get_interface_name(&route, paths->client_interface);

	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct ringlb_endpoint *endpoint =
			&service->backends[i].endpoint;
		struct backend_path *path =
			&paths->backends[paths->backend_count];

		if (route_look_up(sock, &endpoint->addr, vrf_ifindex, &route,
				  err))
			return -1;
		path->address.addr = endpoint->addr;
		path->address.port = endpoint->port ?: service->vip.port;
		path->address.port_max = endpoint->port ?:
							  service->vip.port_max;
		paths->backend_count +=
			get_interface_name(&route, path->interface);
	}
	return 0;
}

void service_paths_free(struct service_paths *paths)
{
	free(paths->backends);
}

struct simulated_packet
make_forwarded_packet(const struct service_paths *paths,
		      const struct backend_path *backend)
{
	struct simulated_packet packet = make_first_packet(paths->service);

	if (mode_get_info(paths->service->mode)->dnat)
		packet.destination = &backend->address;
	packet.output_interface = backend->interface;
	return packet;
}

struct simulated_packet make_reply_packet(const struct service_paths *paths,
					  const struct backend_path *backend)
{
	return (struct simulated_packet){
		.service = paths->service,
		.tcp_flags = TH_SYN | TH_ACK,
		.ct_state = CT_ESTABLISHED,
		.source = &backend->address,
		.input_interface = backend->interface,
		.output_interface = paths->client_interface[0] ?
					    paths->client_interface :
					    nullptr,
	};
}
