/* SPDX-License-Identifier: GPL-2.0 */
/* The addresses and interfaces of the packets that a service forwards. */
#ifndef _RINGLB_CLI_DOCTOR_SERVICE_PATHS_H
#define _RINGLB_CLI_DOCTOR_SERVICE_PATHS_H

#include <net/if.h>

#include "cli/doctor/route_lookup.h"
#include "cli/doctor/rule_eval.h"

struct backend_path {
	struct vip address; /* has the service's ports if the backend has none */
	char interface[IF_NAMESIZE];
};

struct service_paths {
	const struct service *service;
	char client_interface[IF_NAMESIZE]; /* of the default route, or "" */
	u32 backend_count;
	struct backend_path *backends; /* those that are on other hosts */
};

/* Call service_paths_free() even after an error. */
[[nodiscard]] int service_paths_init(struct service_paths *paths,
				     const struct service *service,
				     struct nl_sock *sock, struct error *err);
void service_paths_free(struct service_paths *paths);

/* A flow's first packet, after any translation and before any encapsulation. */
struct simulated_packet
make_forwarded_packet(const struct service_paths *paths,
		      const struct backend_path *backend);
/* The first reply from @backend, before translation. */
struct simulated_packet make_reply_packet(const struct service_paths *paths,
					  const struct backend_path *backend);

#endif /* _RINGLB_CLI_DOCTOR_SERVICE_PATHS_H */
