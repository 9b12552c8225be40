/* SPDX-License-Identifier: GPL-2.0 */
/* Complete operations on the module: queries, dumps and apply. */
#ifndef _RINGLB_LIB_NETLINK_REQUEST_H
#define _RINGLB_LIB_NETLINK_REQUEST_H

#include "lib/netlink/message.h"

constexpr u32 STATS_MAX_COUNTERS = 64;

struct named_counter {
	char name[32];
	u64 packets;
};

/* The reply to RINGLB_CMD_GET. */
struct stats {
	u32 generation, mapping;
	u32 max_flows, nr_services, nr_backends;
	u32 max_client_flows; /* 0 for "auto" */
	bool has_client_limit; /* the module supports max-client-flows */
	u32 flows[RINGLB_FLOW_PROVEN + 1]; /* indexed by enum ringlb_flow_state */
	u64 evicted, untracked;
	u32 nr_namespaces; /* of the host's namespaces, those with services */
	bool checker; /* a health checker is attached */
	u32 ask_timeout; /* of a cluster flow lookup, in milliseconds */
	u32 nr_drops;
	struct named_counter drops[STATS_MAX_COUNTERS];
	u32 nr_xdp_results; /* 0 if the module was built without XDP */
	struct named_counter xdp_results[STATS_MAX_COUNTERS];
};

[[nodiscard]] int kernel_get_stats(struct client *client, struct stats *stats,
				   struct error *err);

/* To take ownership of the backends, copy *@service and then zero it. */
typedef int service_fn(struct service *service, void *arg, struct error *err);

/*
 * Calls @fn for every service, or only for @name if that is not null. Each
 * service is consistent, but two services can be of different generations.
 */
[[nodiscard]] int kernel_dump_services(struct client *client, const char *name,
				       service_fn *fn, void *arg,
				       struct error *err);
/*
 * The caller calls service_free(). Fails with ENOENT if @name does not exist.
 */
[[nodiscard]] int kernel_get_service(struct client *client, const char *name,
				     struct service *service,
				     struct error *err);
/* Reads all services at one generation. The caller calls config_free(). */
[[nodiscard]] int kernel_get_config(struct client *client,
				    struct config *config, struct error *err);

enum apply_mode {
	APPLY_CONFIG,
	APPLY_STATE, /* also set drain, health and failed_over */
	APPLY_DRY_RUN, /* only validate */
};

/* Replaces the configuration in one transaction. Sets @err->line on error. */
[[nodiscard]] int kernel_apply_config(struct client *client,
				      const struct config *config,
				      enum apply_mode mode, struct error *err);

/* Sets only max-flows and max-client-flows, to those of @config. */
[[nodiscard]] int kernel_set_limits(struct client *client,
				    const struct config *config,
				    struct error *err);

struct flow_filter {
	const char *service; /* null for any */
	const struct prefix *client; /* null for any */
	const struct ringlb_endpoint *backend; /* null for any; port 0 for any */
	bool shared; /* only flows that need replication: RINGLB_A_SHARED */
};

typedef int flow_fn(const struct flow *flow, void *arg, struct error *err);

/* In these three, a null @filter matches every flow. */
[[nodiscard]] int kernel_dump_flows(struct client *client,
				    const struct flow_filter *filter,
				    flow_fn *fn, void *arg, struct error *err);
[[nodiscard]] int kernel_flush_flows(struct client *client,
				     const struct flow_filter *filter,
				     u32 *count, struct error *err);
/* Resets TCP connections at both ends, and reschedules UDP flows. */
[[nodiscard]] int kernel_reset_flows(struct client *client,
				     const struct flow_filter *filter,
				     u32 *count, struct error *err);

#endif /* _RINGLB_LIB_NETLINK_REQUEST_H */
