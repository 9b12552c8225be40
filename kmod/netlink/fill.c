// SPDX-License-Identifier: GPL-2.0
/* Writes services, backends, flows and statistics as netlink attributes. */
#include "control/datapath.h"
#include "netlink/fill.h"
#include "service/table.h"

#define DROP_NAME(id, name, ...) { RINGLB_DROP_##id, name },

static const struct drop_reason {
	enum ringlb_verdict verdict;
	const char *name;
} reported_drops[] = { RINGLB_DROPS(DROP_NAME) };

#define XDP_RESULT_NAME(id, name, ...) { RINGLB_XDP_##id, name },

static const struct xdp_result {
	enum ringlb_xdp_result result;
	const char *name;
} xdp_results[] = { RINGLB_XDP_RESULTS(XDP_RESULT_NAME) };

static u64 sum_counter(const u64 __percpu *counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return sum;
}

static u32 count_flows(const struct ringlb_net *lb, int state)
{
	u32 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(lb->stats, cpu)->flows[state]);
	/* The sum is not atomic, so it can be briefly negative. */
	return max_t(s32, sum, 0);
}

static int put_u64(struct sk_buff *skb, enum ringlb_attr type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, RINGLB_A_PAD);
}

static int put_words(struct sk_buff *skb, enum ringlb_attr type,
		     const __be32 *words, bool v6)
{
	return nla_put(skb, type, ringlb_nr_words(v6) * sizeof(*words), words);
}

static int put_addr(struct sk_buff *skb, enum ringlb_attr type,
		    const struct in6_addr *addr)
{
	bool v6 = !ipv6_addr_v4mapped(addr);

	return put_words(skb, type, ringlb_addr_words(addr, v6), v6);
}

bool ringlb_fill_endpoint(struct sk_buff *skb,
			  const struct ringlb_backend *backend)
{
	return !put_addr(skb, RINGLB_A_BACKEND, &backend->endpoint.addr) &&
	       !nla_put_be16(skb, RINGLB_A_BACKEND_PORT,
			     backend->endpoint.port);
}

static bool fill_key(struct sk_buff *skb, const struct ringlb_service *service,
		     const struct ringlb_options *options, __be16 port)
{
	const struct ringlb_service_key *key = &service->key;

	return !nla_put_string(skb, RINGLB_A_NAME, options->name) &&
	       !nla_put_u8(skb, RINGLB_A_PROTOCOL, key->proto) &&
	       !put_addr(skb, RINGLB_A_VIP, &key->vip) &&
	       !nla_put_be16(skb, RINGLB_A_PORT, port) &&
	       !(key->vrf && nla_put_string(skb, RINGLB_A_VRF, options->vrf));
}

static bool fill_options(struct sk_buff *skb,
			 const struct ringlb_options *options)
{
	struct nlattr *nest = nla_nest_start(skb, RINGLB_A_SOURCES);

	if (!nest)
		return false;
	for (int i = 0; i < options->nr_sources; i++)
		if (put_addr(skb, RINGLB_A_SOURCE, &options->sources[i]))
			return false;
	nla_nest_end(skb, nest);

	return !nla_put_u8(skb, RINGLB_A_MODE, options->mode) &&
	       !nla_put_u8(skb, RINGLB_A_HASH, options->hash) &&
	       !nla_put(skb, RINGLB_A_HASH_KEY, RINGLB_KEY_LEN,
			options->hash_key) &&
	       !nla_put_u32(skb, RINGLB_A_IDLE_TIMEOUT,
			    options->idle_timeout) &&
	       !nla_put_be16(skb, RINGLB_A_GUE_PORT, options->gue_port) &&
	       !nla_put_u8(skb, RINGLB_A_WHEN_ALL_DOWN,
			   options->when_all_down) &&
	       !nla_put_u32(skb, RINGLB_A_SLOW_START, options->slow_start) &&
	       !nla_put_u8(skb, RINGLB_A_FIREWALL, options->firewall) &&
	       !nla_put_u8(skb, RINGLB_A_ON_DOWN, options->on_down) &&
	       !nla_put_u8(skb, RINGLB_A_FAILBACK, options->failback) &&
	       !nla_put(skb, RINGLB_A_CHECK, options->check_len,
			options->check);
}

bool ringlb_fill_service(struct sk_buff *skb,
			 const struct ringlb_service *service)
{
	const struct ringlb_options *options = service->options;

	return fill_key(skb, service, options, htons(service->key.port_min)) &&
	       !nla_put_be16(skb, RINGLB_A_PORT_MAX,
			     htons(service->key.port_max)) &&
	       fill_options(skb, options) &&
	       !nla_put_u32(skb, RINGLB_A_GENERATION,
			    service->lb->generation) &&
	       !nla_put_u32(skb, RINGLB_A_NR_BACKENDS, service->nr_backends) &&
	       !nla_put_u8(skb, RINGLB_A_FAILED_OVER, service->failed_over) &&
	       !(service->all_down && nla_put_flag(skb, RINGLB_A_ALL_DOWN));
}

bool ringlb_fill_backend(struct sk_buff *skb,
			 const struct ringlb_backend *backend)
{
	const struct ringlb_options *options = backend->service->options;
	const struct ringlb_backend_config *config = &backend->config;

	return !nla_put_string(skb, RINGLB_A_NAME, options->name) &&
	       ringlb_fill_endpoint(skb, backend) &&
	       !nla_put_u32(skb, RINGLB_A_WEIGHT, config->weight) &&
	       !nla_put_u8(skb, RINGLB_A_BACKUP, config->backup) &&
	       !nla_put_u8(skb, RINGLB_A_DRAIN, config->drain) &&
	       !nla_put_u8(skb, RINGLB_A_HEALTH, config->health) &&
	       !(config->reason[0] &&
		 nla_put_string(skb, RINGLB_A_REASON, config->reason)) &&
	       !nla_put_u8(skb, RINGLB_A_RAMP, config->slow_start_percent) &&
	       !nla_put_u32(skb, RINGLB_A_RING_WEIGHT,
			    config->effective_weight);
}

bool ringlb_fill_counters(struct sk_buff *skb,
			  const struct ringlb_backend *backend)
{
	struct ringlb_counters __percpu *counters = backend->counters;

	return !nla_put_u32(skb, RINGLB_A_FLOWS,
			    ringlb_backend_count_flows(backend,
						       RINGLB_FLOW_OPENING)) &&
	       !put_u64(skb, RINGLB_A_ADMITTED,
			READ_ONCE(backend->nr_admitted)) &&
	       !put_u64(skb, RINGLB_A_PACKETS,
			sum_counter(
				&counters->dir[RINGLB_TO_BACKEND].packets)) &&
	       !put_u64(skb, RINGLB_A_BYTES,
			sum_counter(&counters->dir[RINGLB_TO_BACKEND].bytes)) &&
	       !put_u64(
		       skb, RINGLB_A_REPLY_PACKETS,
		       sum_counter(&counters->dir[RINGLB_TO_CLIENT].packets)) &&
	       !put_u64(skb, RINGLB_A_REPLY_BYTES,
			sum_counter(&counters->dir[RINGLB_TO_CLIENT].bytes));
}

bool ringlb_fill_flow(struct sk_buff *skb, const struct ringlb_flow *flow,
		      const struct ringlb_options *options)
{
	u16 flags = READ_ONCE(flow->flags);
	bool v6 = flow->type.v6;
	u32 exported_flags = flags & RINGLB_F_EXPORTED;

	if (ringlb_flow_is_replica(flow))
		exported_flags |= RINGLB_FLOW_F_COPY;

	return fill_key(skb, flow->service, options, flow->vip_port) &&
	       !put_words(skb, RINGLB_A_CLIENT,
			  ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6),
			  v6) &&
	       !nla_put_be16(skb, RINGLB_A_CLIENT_PORT, flow->client_port) &&
	       ringlb_fill_endpoint(skb, flow->backend) &&
	       !nla_put_u8(skb, RINGLB_A_MODE, flow->type.mode) &&
	       !(flow->type.snat &&
		 put_words(skb, RINGLB_A_SOURCE,
			   ringlb_flow_get_addr(flow, RINGLB_ADDR_SOURCE, v6),
			   v6)) &&
	       !nla_put_be16(skb, RINGLB_A_SOURCE_PORT, flow->source_port) &&
	       !nla_put_u8(skb, RINGLB_A_FLOW_STATE,
			   ringlb_flags_get_state(flags)) &&
	       !nla_put_u32(skb, RINGLB_A_FLOW_FLAGS, exported_flags) &&
	       !nla_put_u32(skb, RINGLB_A_IDLE,
			    jiffies_to_msecs(ringlb_flow_get_idle(flow)));
}

static bool fill_counter(struct sk_buff *skb, enum ringlb_attr type,
			 const char *name, const u64 __percpu *counter)
{
	struct nlattr *nest = nla_nest_start(skb, type);

	if (!nest || nla_put_string(skb, RINGLB_A_NAME, name) ||
	    put_u64(skb, RINGLB_A_PACKETS, sum_counter(counter)))
		return false;
	nla_nest_end(skb, nest);
	return true;
}

bool ringlb_fill_stats(struct sk_buff *skb, struct ringlb_net *lb)
{
	const struct ringlb_service_table *table = ringlb_get_service_table(lb);

	for (int state = 0; state < RINGLB_NR_STATES; state++)
		if (nla_put_u32(skb, RINGLB_A_FLOWS_CLOSED + state,
				count_flows(lb, state)))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(reported_drops); i++)
		if (!fill_counter(skb, RINGLB_A_DROP, reported_drops[i].name,
				  &lb->stats->drops[reported_drops[i].verdict]))
			return false;
	for (size_t i = 0; RINGLB_HAS_XDP && i < ARRAY_SIZE(xdp_results); i++)
		if (!fill_counter(skb, RINGLB_A_XDP_RESULT, xdp_results[i].name,
				  &lb->stats->xdp[xdp_results[i].result]))
			return false;

	return !nla_put_u32(skb, RINGLB_A_GENERATION, lb->generation) &&
	       !nla_put_u32(skb, RINGLB_A_MAPPING, RINGLB_MAPPING_VERSION) &&
	       !nla_put_u32(skb, RINGLB_A_MAX_FLOWS, lb->max_flows) &&
	       !nla_put_u32(skb, RINGLB_A_MAX_CLIENT_FLOWS,
			    lb->max_client_flows) &&
	       !nla_put_u32(skb, RINGLB_A_NR_SERVICES,
			    table ? table->count : 0) &&
	       !nla_put_u32(skb, RINGLB_A_NR_BACKENDS, lb->nr_backends) &&
	       !nla_put_u32(skb, RINGLB_A_NR_NAMESPACES,
			    ringlb_datapath_count_namespaces()) &&
	       !put_u64(skb, RINGLB_A_EVICTED,
			sum_counter(&lb->stats->evicted)) &&
	       !put_u64(skb, RINGLB_A_UNTRACKED,
			sum_counter(&lb->stats->untracked)) &&
	       !(lb->checker_portid && nla_put_flag(skb, RINGLB_A_CHECKER)) &&
	       !(lb->directory_portid &&
		 nla_put_u32(skb, RINGLB_A_ASK_TIMEOUT, lb->lookup_timeout));
}
