// SPDX-License-Identifier: GPL-2.0
/* A service's defaults, identity and list of backends. */
#include <ctype.h>
#include <stddef.h>

#include "lib/model/service.h"
#include "lib/util/array.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

const struct enum_names hash_names =
	ENUM_NAMES([RINGLB_HASH_FLOW] = "flow", [RINGLB_HASH_SOURCE] =
							"source");

const struct enum_names when_all_down_names =
	ENUM_NAMES([RINGLB_ALL_DOWN_SERVE] = "serve", [RINGLB_ALL_DOWN_REJECT] =
							      "reject");

const struct enum_names firewall_names =
	ENUM_NAMES([RINGLB_FIREWALL_ALL_PACKETS] = "all-packets",
		   [RINGLB_FIREWALL_NEW_FLOWS] = "new-flows");

const struct enum_names on_down_names =
	ENUM_NAMES([RINGLB_ON_DOWN_KEEP] = "keep", [RINGLB_ON_DOWN_RESET] =
							   "reset");

void service_init(struct service *service)
{
	memset(service, 0, sizeof(*service));
	memcpy(service->hash_key, RINGLB_DEFAULT_KEY, RINGLB_KEY_LEN);
	service->gue_port = RINGLB_DEFAULT_GUE_PORT;
	service->failback = true;
	check_init(&service->check);
}

u32 service_get_default_idle_timeout(const struct service *service)
{
	const struct protocol *protocol = protocol_find(service->protocol);

	return protocol ? protocol->default_idle_timeout : 0;
}

int service_validate_name(const char *name, struct error *err)
{
	size_t len = 0;

	while (isalnum((u8)name[len]) ||
	       (name[len] && strchr("_.-", name[len])))
		len++;
	if (!len || name[len] || len >= RINGLB_NAME_SIZE)
		return error_set_input(
			err,
			"'%.80s' is not a name of 1 to %d letters, digits, '_', '.' and '-'",
			name, RINGLB_NAME_SIZE - 1);
	return 0;
}

/*
 * Orders by VIP address, protocol and VRF, then single ports before ranges. Two
 * services can overlap only if this returns 0.
 */
static int compare_port_spaces(const struct service *a, const struct service *b)
{
	int order = memcmp(&a->vip.addr, &b->vip.addr, sizeof(a->vip.addr));

	order = order ?: COMPARE(a->protocol, b->protocol);
	order = order ?: strcmp(a->vrf, b->vrf);
	return order ?: service_has_range(a) - service_has_range(b);
}

int service_key_cmp(const struct service *a, const struct service *b)
{
	int order = compare_port_spaces(a, b);

	order = order ?: ntohs(a->vip.port) - ntohs(b->vip.port);
	return order ?: ntohs(a->vip.port_max) - ntohs(b->vip.port_max);
}

bool service_overlaps(const struct service *a, const struct service *b)
{
	return !compare_port_spaces(a, b) &&
	       ntohs(a->vip.port) <= ntohs(b->vip.port_max) &&
	       ntohs(b->vip.port) <= ntohs(a->vip.port_max);
}

struct backend *service_add_backend(struct service *service, struct error *err)
{
	struct backend *backends = service->backends;

	if (service->nr_backends == RINGLB_MAX_SERVICE_BACKENDS) {
		(void)error_set_input(err,
				      "a service is limited to %d backends",
				      RINGLB_MAX_SERVICE_BACKENDS);
		return nullptr;
	}
	backends = array_grow(backends, service->nr_backends, sizeof(*backends),
			      err);
	if (!backends)
		return nullptr;
	service->backends = backends;
	backend_init(&backends[service->nr_backends]);
	return &backends[service->nr_backends++];
}

/* The comparison function treats a backend as a pointer to its endpoint. */
static_assert(offsetof(struct backend, endpoint) == 0);

static int compare_backends(const void *a, const void *b)
{
	return ringlb_endpoint_cmp(a, b);
}

void service_sort_backends(struct service *service)
{
	if (service->nr_backends)
		qsort(service->backends, service->nr_backends,
		      sizeof(struct backend), compare_backends);
}

struct backend *service_find_backend(const struct service *service,
				     const struct ringlb_endpoint *endpoint)
{
	if (!service->nr_backends)
		return nullptr;
	return bsearch(endpoint, service->backends, service->nr_backends,
		       sizeof(struct backend), compare_backends);
}

void service_free(struct service *service)
{
	free(service->backends);
	service->backends = nullptr;
	service->nr_backends = 0;
}
