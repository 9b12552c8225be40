/* SPDX-License-Identifier: GPL-2.0 */
/* A service's configuration and its list of backends. */
#ifndef _RINGLB_LIB_MODEL_SERVICE_H
#define _RINGLB_LIB_MODEL_SERVICE_H

#include "lib/model/backend.h"
#include "lib/model/check.h"
#include "lib/model/mode.h"
#include "lib/model/protocol.h"

constexpr int VRF_NAME_SIZE = 16;

/* The source addresses for full-nat mode. */
struct sources {
	u32 count; /* 0 for the route's source address */
	struct in6_addr addrs[RINGLB_MAX_SOURCES];
};

/*
 * @backends is the only pointer. A numeric or enum field that a keyword sets
 * must have the size of a u32.
 */
struct service {
	char name[RINGLB_NAME_SIZE];
	u32 protocol; /* IPPROTO_*; see protocol_find() */
	struct vip vip;
	char vrf[VRF_NAME_SIZE];

	enum ringlb_mode mode;
	enum ringlb_hash hash;
	u8 hash_key[RINGLB_KEY_LEN];
	u32 idle_timeout; /* seconds; service_finalize() replaces 0 with the default */
	u32 gue_port;
	enum ringlb_when_all_down when_all_down;
	u32 slow_start; /* seconds */
	enum ringlb_firewall firewall;
	enum ringlb_on_down on_down;
	u32 failback; /* 0 or 1 */
	struct sources sources;
	struct check check;

	u32 line; /* of the definition in a file, or 0 */
	u32 generation; /* read from the kernel */
	bool all_down; /* read from the kernel */
	bool failed_over; /* state: see RINGLB_A_FAILED_OVER */

	u32 nr_backends;
	struct backend *backends; /* in ringlb_endpoint_cmp() order */
};

extern const struct enum_names hash_names, when_all_down_names, firewall_names,
	on_down_names;

/* Sets every field to its default. */
void service_init(struct service *service);
/* Frees @service->backends and empties the list. Other fields remain valid. */
void service_free(struct service *service);

static inline bool service_has_range(const struct service *service)
{
	return service->vip.port != service->vip.port_max;
}

/* If @endpoint has no port and @service has a single port, copies that port. */
static inline void service_apply_default_port(const struct service *service,
					      struct ringlb_endpoint *endpoint)
{
	if (!endpoint->port && !service_has_range(service))
		endpoint->port = service->vip.port;
}

/* In seconds. Returns 0 if @service->protocol is unknown. */
u32 service_get_default_idle_timeout(const struct service *service);
[[nodiscard]] int service_validate_name(const char *name, struct error *err);

/* Orders by identity: VIP, protocol, VRF and ports. Ignores the name. */
int service_key_cmp(const struct service *a, const struct service *b);
/* Whether the ports of @a and @b conflict. A single port may be in a range. */
bool service_overlaps(const struct service *a, const struct service *b);

/*
 * Appends a backend with default values, or returns nullptr on error.
 * Invalidates pointers to the other backends.
 */
[[nodiscard]] struct backend *service_add_backend(struct service *service,
						  struct error *err);
void service_sort_backends(struct service *service);
/* The backends must be sorted. */
struct backend *service_find_backend(const struct service *service,
				     const struct ringlb_endpoint *endpoint);

#endif /* _RINGLB_LIB_MODEL_SERVICE_H */
