// SPDX-License-Identifier: GPL-2.0
/*
 * A client has one counter of its flows that are not closed, and with source
 * NAT one more for each backend. A counter exists while it is above zero.
 *
 * With &ringlb_net.max_client_flows, every flow is counted. Otherwise flows are
 * counted only while a resource is half used, by "sample and hold": a client
 * gets a counter when one of its new flows is sampled. A large client soon has
 * one, but a flood from random addresses creates only a few thousand.
 */
#include "flow/client.h"
#include "flow/queue.h"

/* See __ringlb_client_update(). */
#define HANDSHAKE_SLACK_RATIO 16

struct client_counter {
	struct ringlb_map_entry entry;
	u32 nr_flows;
};

static struct ringlb_map *get_counters(const struct ringlb_flow *flow)
{
	return &ringlb_get_flow_table(flow->backend->lb)->clients;
}

static u64 get_key(const struct ringlb_flow *flow,
		   enum ringlb_resource resource)
{
	const siphash_key_t *secret = &get_counters(flow)->secret;
	const struct in6_addr *backend = &flow->backend->endpoint.addr;
	bool v6 = flow->type.v6;
	const __be32 *client =
		ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6);
	u64 key = siphash_3u32((__force u32)client[0],
			       v6 ? (__force u32)client[1] : 0, v6, secret);
	u64 words[2];

	if (resource == RINGLB_RESOURCE_TABLE)
		return key;
	/* Services that have the same backend share its ports, and this key. */
	memcpy(words, backend, sizeof(words));
	return siphash_4u64(key, words[0], words[1],
			    (__force u16)ringlb_flow_get_backend_port(flow)
					    << 8 |
				    flow->type.proto,
			    secret);
}

/* Adds @delta to a counter. Returns its new value; 0 if it does not exist. */
static u32 add_to_counter(const struct ringlb_flow *flow,
			  enum ringlb_resource resource, int delta, bool create)
{
	u64 key = get_key(flow, resource);
	struct ringlb_map_bucket *bucket =
		ringlb_map_get_bucket(get_counters(flow), key);
	struct ringlb_map_entry *entry;
	u32 nr_flows = 0;

	spin_lock_bh(&bucket->lock);
	entry = ringlb_map_find(bucket, key);
	if (!entry && create)
		entry = ringlb_map_create(bucket, key,
					  sizeof(struct client_counter));
	if (entry) {
		struct client_counter *counter =
			container_of(entry, struct client_counter, entry);

		counter->nr_flows += delta;
		nr_flows = counter->nr_flows;
		if (!nr_flows)
			ringlb_map_delete(bucket, entry);
	}
	spin_unlock_bh(&bucket->lock);
	return nr_flows;
}

/*
 * Counts @flow unless it is counted, and sets @nr_flows to its client's
 * counters. Returns false if the client has none, or memory is exhausted.
 */
static bool count_flow(struct ringlb_flow *flow, bool create,
		       u32 nr_flows[RINGLB_NR_RESOURCES])
{
	int delta = !(flow->flags & RINGLB_F_COUNTED);

	nr_flows[RINGLB_RESOURCE_TABLE] =
		add_to_counter(flow, RINGLB_RESOURCE_TABLE, delta, create);
	nr_flows[RINGLB_RESOURCE_PORTS] = 0;
	if (!nr_flows[RINGLB_RESOURCE_TABLE])
		return false;
	if (flow->type.snat) {
		nr_flows[RINGLB_RESOURCE_PORTS] = add_to_counter(
			flow, RINGLB_RESOURCE_PORTS, delta, true);
		if (!nr_flows[RINGLB_RESOURCE_PORTS]) {
			add_to_counter(flow, RINGLB_RESOURCE_TABLE, -delta,
				       false);
			return false;
		}
	}
	WRITE_ONCE(flow->flags, flow->flags | RINGLB_F_COUNTED);
	return true;
}

void __ringlb_client_uncount(struct ringlb_flow *flow)
{
	WRITE_ONCE(flow->flags, flow->flags & ~RINGLB_F_COUNTED);
	add_to_counter(flow, RINGLB_RESOURCE_TABLE, -1, false);
	if (flow->type.snat)
		add_to_counter(flow, RINGLB_RESOURCE_PORTS, -1, false);
}

/* The least capacity among the resources whose usage is high; 0 if none is. */
static u32 get_scarce_capacity(const struct ringlb_usage *usage)
{
	u32 capacity = 0;

	for (int i = 0; i < RINGLB_NR_RESOURCES; i++)
		if (ringlb_usage_is_high(&usage[i]))
			capacity = min_not_zero(capacity, usage[i].capacity);
	return capacity;
}

/* count_flow(), for the automatic limit. */
static bool count_if_sampled(struct ringlb_flow *flow,
			     const struct ringlb_usage *usage,
			     u32 nr_flows[RINGLB_NR_RESOURCES])
{
	u32 capacity = get_scarce_capacity(usage);

	return capacity &&
	       count_flow(flow, ringlb_usage_draw_sample(capacity), nr_flows);
}

/* A client's share, if @slack more entries of the resource were free. */
static u32 get_share(const struct ringlb_usage *usage, u32 slack)
{
	/* A flood of active flows must not reduce every share to the minimum. */
	u32 nr_free = max(ringlb_usage_get_free(usage),
			  min(usage->nr_evictable,
			      usage->capacity / RINGLB_SERVICE_FREE_RATIO));

	return ringlb_usage_get_share(usage->capacity, nr_free + slack,
				      RINGLB_CLIENT_FREE_RATIO);
}

/*
 * Opening flows leave a resource free, since they are evictable. But one client
 * must not open so many that it evicts those of the others.
 */
static u32 get_opening_limit(const struct ringlb_usage *usage)
{
	u32 capacity = usage->capacity;

	if (!capacity ||
	    usage->nr_open < capacity - capacity / RINGLB_SERVICE_FREE_RATIO)
		return U32_MAX;
	return max(usage->nr_held + capacity / RINGLB_CLIENT_FREE_RATIO,
		   RINGLB_MIN_SHARE);
}

/**
 * ringlb_client_admit - count a new flow, and check its client's limit
 * @template: not in the table. The caller must uncount it on any failure.
 * @usage: from ringlb_usage_read()
 *
 * Return: RINGLB_OK, or the reason to refuse the flow.
 */
enum ringlb_verdict ringlb_client_admit(struct ringlb_flow *template,
					const struct ringlb_usage *usage)
{
	u32 limit = READ_ONCE(template->backend->lb->max_client_flows);
	u32 nr_flows[RINGLB_NR_RESOURCES];

	/* A closed flow is evicted first, and counts only if it is reopened. */
	if (template->flags & RINGLB_F_CLOSED)
		return RINGLB_OK;
	if (limit) {
		if (!count_flow(template, true, nr_flows))
			return RINGLB_DROP_NO_MEMORY;
		return nr_flows[RINGLB_RESOURCE_TABLE] > limit ?
			       RINGLB_DROP_CLIENT_LIMIT :
			       RINGLB_OK;
	}
	if (!count_if_sampled(template, usage, nr_flows))
		return RINGLB_OK;
	for (int i = 0; i < RINGLB_NR_RESOURCES; i++)
		if (nr_flows[i] >
		    min(get_share(&usage[i], 0), get_opening_limit(&usage[i])))
			return RINGLB_DROP_CLIENT_LIMIT;
	return RINGLB_OK;
}

/*
 * The slow half of ringlb_client_update(), for a flow whose state has risen.
 *
 * A client could evade the check of new flows: it could delay its handshakes,
 * or reopen flows that it has closed with resets that the backend ignored. So
 * the limit is checked again when a flow ceases to be evictable, with slack
 * for the handshakes that were in progress when the client reached its share.
 */
bool __ringlb_client_update(struct ringlb_flow *flow, u16 old_flags)
{
	u32 limit = READ_ONCE(flow->backend->lb->max_client_flows);
	bool is_exempt = ringlb_flow_is_replica(flow) ||
			 !ringlb_flow_is_evictable(flow, old_flags) ||
			 ringlb_flow_is_evictable(flow, flow->flags);
	struct ringlb_usage usage[RINGLB_NR_RESOURCES];
	u32 nr_flows[RINGLB_NR_RESOURCES];

	if (limit)
		return !count_flow(flow, true, nr_flows) || is_exempt ||
		       !(old_flags & RINGLB_F_CLOSED) ||
		       nr_flows[RINGLB_RESOURCE_TABLE] <= limit;

	ringlb_usage_read(flow, usage);
	if (!count_if_sampled(flow, usage, nr_flows) || is_exempt)
		return true;
	for (int i = 0; i < RINGLB_NR_RESOURCES; i++)
		if (nr_flows[i] >
		    get_share(&usage[i],
			      usage[i].capacity / HANDSHAKE_SLACK_RATIO))
			return false;
	return true;
}

/* This draws no sample, or repeated scans would give each client a counter. */
void __ringlb_client_recount(struct ringlb_flow *flow)
{
	bool has_limit = READ_ONCE(flow->backend->lb->max_client_flows);
	struct ringlb_usage usage[RINGLB_NR_RESOURCES];
	u32 nr_flows[RINGLB_NR_RESOURCES];

	ringlb_usage_read(flow, usage);
	if (has_limit || get_scarce_capacity(usage))
		count_flow(flow, has_limit, nr_flows);
}
