// SPDX-License-Identifier: GPL-2.0
/* Formats the module's statistics, services and backends as metrics. */
#include <inttypes.h>

#include "daemon/core/metrics_writer.h"
#include "lib/mapping/fingerprint.h"
#include "module_metrics.h"

/* The samples that one part writes, plus the backends that it scans. */
static constexpr u32 MAX_COST_PER_PART = 1024;

enum metric_family : u8 {
	BACKEND_UP,
	BACKEND_DRAINING,
	BACKEND_WEIGHT,
	BACKEND_RING_WEIGHT,
	BACKEND_FLOWS,
	BACKEND_ADMITTED,
	BACKEND_PACKETS,
	BACKEND_BYTES,
	BACKEND_REPLY_PACKETS,
	BACKEND_REPLY_BYTES,
	SERVICE_INFO,
	SERVICE_MAPPING,
	SERVICE_ALL_DOWN,
	SERVICE_SERVING,
	SERVICE_FLOWS,
	NR_FAMILIES,
};

/* clang-format off */
static const struct {
	const char *name, *help;
} families[NR_FAMILIES] = {
	[BACKEND_UP] = { "backend_up",
		"0 if the backend's health is down or pending, else 1." },
	[BACKEND_DRAINING] = { "backend_draining",
		"1 if the backend is draining." },
	[BACKEND_WEIGHT] = { "backend_weight",
		"Configured weight of the backend." },
	[BACKEND_RING_WEIGHT] = { "backend_ring_weight",
		"Weight times slow start percentage; 0 if not on the ring." },
	[BACKEND_FLOWS] = { "backend_flows",
		"Flows of the backend, excluding closed flows." },
	[BACKEND_ADMITTED] = { "backend_admitted_flows_total",
		"Flows assigned to the backend." },
	[BACKEND_PACKETS] = { "backend_packets_total",
		"Packets forwarded to the backend." },
	[BACKEND_BYTES] = { "backend_bytes_total",
		"Bytes forwarded to the backend." },
	[BACKEND_REPLY_PACKETS] = { "backend_reply_packets_total",
		"Reply packets forwarded from the backend." },
	[BACKEND_REPLY_BYTES] = { "backend_reply_bytes_total",
		"Reply bytes forwarded from the backend." },
	[SERVICE_INFO] = { "service_info",
		"Address, mode and check type of the service." },
	[SERVICE_MAPPING] = { "service_mapping_info",
		"Fingerprints; equal on gateways that map flows identically." },
	[SERVICE_ALL_DOWN] = { "service_all_down",
		"1 if the service has eligible backends, but none is up." },
	[SERVICE_SERVING] = { "service_serving_backends",
		"Backends of the service that receive new flows." },
	[SERVICE_FLOWS] = { "service_flows",
		"Flows of the service, excluding closed flows." },
};

/* clang-format on */

static void write_backend_sample(struct evbuffer *out,
				 enum metric_family family,
				 const char *service_name,
				 const struct backend *backend)
{
	const u64 values[] = {
		[BACKEND_UP] = backend->health == RINGLB_HEALTH_UP ||
			       backend->health == RINGLB_HEALTH_UNCHECKED,
		[BACKEND_DRAINING] = backend->drain,
		[BACKEND_WEIGHT] = backend->weight,
		[BACKEND_RING_WEIGHT] = backend->ring_weight,
		[BACKEND_FLOWS] = backend->flows,
		[BACKEND_ADMITTED] = backend->admitted,
		[BACKEND_PACKETS] = backend->packets,
		[BACKEND_BYTES] = backend->bytes,
		[BACKEND_REPLY_PACKETS] = backend->reply_packets,
		[BACKEND_REPLY_BYTES] = backend->reply_bytes,
	};

	/* Service names and addresses have no character to escape. */
	evbuffer_add_printf(
		out, "ringlb_%s{service=\"%s\",backend=\"%s\"} %" PRIu64 "\n",
		families[family].name, service_name,
		endpoint_format(&backend->endpoint).s, values[family]);
}

#define write_sample(value, ...)                                           \
	metrics_write_sample(out, families[family].name, value, "service", \
			     service->name, __VA_ARGS__)

static void write_service_sample(struct evbuffer *out,
				 enum metric_family family,
				 const struct service *service)
{
	u64 sum = 0;

	switch (family) {
	case SERVICE_INFO:
		write_sample(
			1, "protocol",
			enum_format(&protocol_names, service->protocol).s,
			"address", vip_format(&service->vip).s, "vrf",
			service->vrf, "mode",
			enum_format(&mode_names, service->mode).s, "check",
			enum_format(&check_type_names, service->check.type).s,
			nullptr);
		break;
	case SERVICE_MAPPING:
		write_sample(
			1, "fingerprint",
			fingerprint_format(service_get_fingerprint(service)).s,
			"config_fingerprint",
			fingerprint_format(
				service_get_config_fingerprint(service))
				.s,
			nullptr);
		break;
	case SERVICE_ALL_DOWN:
		write_sample(service->all_down, nullptr);
		break;
	case SERVICE_SERVING:
		for (u32 i = 0; i < service->nr_backends; i++)
			sum += !!service->backends[i].ring_weight;
		write_sample(sum, nullptr);
		break;
	case SERVICE_FLOWS:
		for (u32 i = 0; i < service->nr_backends; i++)
			sum += service->backends[i].flows;
		write_sample(sum, nullptr);
		break;
	default:
		abort();
	}
}

/* Writes one sample or skips to the next service, and returns the cost. */
static u32 write_next_sample(struct evbuffer *out,
			     const struct service *service,
			     struct metrics_cursor *cursor)
{
	if (cursor->family >= SERVICE_INFO) {
		write_service_sample(out, cursor->family, service);
		cursor->service++;
		return 1 + service->nr_backends;
	}
	if (cursor->backend < service->nr_backends) {
		write_backend_sample(out, cursor->family, service->name,
				     &service->backends[cursor->backend++]);
	} else {
		cursor->backend = 0;
		cursor->service++;
	}
	return 1;
}

/* A family's samples must be contiguous, so each family is one pass. */
bool module_metrics_write_services(struct evbuffer *out,
				   const struct config *config,
				   struct metrics_cursor *cursor)
{
	u32 cost = 0;

	while (cursor->family < NR_FAMILIES && cost < MAX_COST_PER_PART) {
		if (!cursor->service && !cursor->backend)
			metrics_write_family(out, families[cursor->family].name,
					     families[cursor->family].help);
		if (cursor->service < config->nr_services)
			cost += write_next_sample(
				out, &config->services[cursor->service],
				cursor);
		if (cursor->service == config->nr_services)
			*cursor = (struct metrics_cursor){
				.family = cursor->family + 1
			};
	}
	return cursor->family < NR_FAMILIES;
}

void module_metrics_write_stats(struct evbuffer *out, const struct stats *stats)
{
	metrics_write_scalar(out, "max_flows", "Capacity of the flow table.",
			     stats->max_flows);
	metrics_write_family(out, "flows",
			     "Entries of the flow table, by state.");
	for (size_t i = 0; i < ARRAY_SIZE(stats->flows); i++)
		metrics_write_sample(out, "flows", stats->flows[i], "state",
				     enum_format(&flow_state_names, i).s,
				     nullptr);
	metrics_write_scalar(out, "evicted_flows_total",
			     "Flows evicted to admit new flows.",
			     stats->evicted);
	metrics_write_scalar(
		out, "untracked_packets_total",
		"Packets forwarded by the ring without a flow entry.",
		stats->untracked);
	metrics_write_family(out, "dropped_packets_total",
			     "Dropped packets, by reason.");
	for (u32 i = 0; i < stats->nr_drops; i++)
		metrics_write_sample(out, "dropped_packets_total",
				     stats->drops[i].packets, "reason",
				     stats->drops[i].name, nullptr);
	if (stats->nr_xdp_results)
		metrics_write_family(
			out, "xdp_packets_total",
			"Packets that XDP forwarded, or passed to the stack, by result.");
	for (u32 i = 0; i < stats->nr_xdp_results; i++)
		metrics_write_sample(out, "xdp_packets_total",
				     stats->xdp_results[i].packets, "result",
				     stats->xdp_results[i].name, nullptr);
}
