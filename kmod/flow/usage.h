/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The usage of the two resources that flows compete for, and the share of each
 * that one client or service may have. Every function needs RCU.
 */
#ifndef _RINGLB_FLOW_USAGE_H
#define _RINGLB_FLOW_USAGE_H

#include "flow/flow.h"
#include "flow/table.h"

/* No share is smaller than this number of flows. */
#define RINGLB_MIN_SHARE 64U

/*
 * A limit applies once less than 1/RATIO of a resource is free. The services'
 * applies later, so that a service has room left after its largest client.
 */
#define RINGLB_CLIENT_FREE_RATIO 4
#define RINGLB_SERVICE_FREE_RATIO 8

enum ringlb_resource {
	RINGLB_RESOURCE_TABLE,
	RINGLB_RESOURCE_PORTS, /* the sources toward one backend */
	RINGLB_NR_RESOURCES
};

void ringlb_usage_init(void);
void ringlb_usage_read(const struct ringlb_flow *flow,
		       struct ringlb_usage usage[RINGLB_NR_RESOURCES]);
void ringlb_usage_store_ports(const struct ringlb_flow *flow,
			      const struct ringlb_usage *usage);
u32 ringlb_usage_count_held(const struct ringlb_backend *backend);
bool ringlb_usage_draw_sample(u32 capacity);
u32 ringlb_usage_get_share(u32 capacity, u32 nr_free, u32 free_ratio);

static inline u32 ringlb_usage_get_free(const struct ringlb_usage *usage)
{
	return usage->capacity - min(usage->nr_held, usage->capacity);
}

static inline bool ringlb_usage_is_high(const struct ringlb_usage *usage)
{
	return usage->nr_open > usage->capacity / 2;
}

/* The destination port of the packets that reach the backend of @flow. */
static inline __be16
ringlb_flow_get_backend_port(const struct ringlb_flow *flow)
{
	return ringlb_flow_get_endpoints(flow, RINGLB_TO_CLIENT, flow->type.v6)
		.sport;
}

#endif /* _RINGLB_FLOW_USAGE_H */
