// SPDX-License-Identifier: GPL-2.0
/*
 * Allocation of a flow's source address and port toward its backend. The hash
 * tables and the tombstones are the only record of the sources in use, so the
 * search probes them.
 */
#include <linux/gcd.h>
#include <net/ip.h>

#include "flow/evict.h"
#include "flow/hashtable.h"
#include "flow/queue.h"
#include "flow/snat.h"
#include "flow/state.h"

#define MIN_PORT 1024
#define MAX_PORT 65535

#define NR_PORTS (MAX_PORT - MIN_PORT + 1U)

/* Random probes, before a flow is evicted for its source. */
#define MAX_PROBES 256
/* The same, for a closed flow, if MAX_PROBES have failed in the last second. */
#define MAX_CROWDED_PROBES 16

#define MAX_SAMPLES 512U
/* A sample ends after MIN_SAMPLES if at most 1/8 of them are in use. */
#define MIN_SAMPLES 32U

/**
 * struct port_range - the ports of one source address
 * @nr_ports: their number; they start at MIN_PORT
 * @gap_start: the first port that is left to this host's own sockets
 * @gap_len: the number of such ports
 */
struct port_range {
	u32 nr_ports;
	u32 gap_start;
	u32 gap_len;
};

/*
 * Returns the index, below @nr_ports, of probe number @probe.
 *
 * This is double hashing: with one stride for all flows, the used ports would
 * form runs longer than MAX_PROBES while a fifth of the ports are still free.
 * The stride is coprime to @nr_ports, so that @nr_ports probes visit them all.
 */
static u32 get_port_index(u32 hash, u32 probe, u32 nr_ports)
{
	u32 stride = 0;

	if (probe) {
		stride = reciprocal_scale(__hash_32(hash), nr_ports) + 1;
		while (gcd(stride, nr_ports) != 1)
			stride++;
	}
	return ((hash & GENMASK(23, 0)) + probe * stride) % nr_ports;
}

/* Sets the source address of @flow to the search's @index, if it has any. */
static struct port_range
set_source_addr(const struct ringlb_source_search *search,
		struct ringlb_flow *flow, u32 index)
{
	int low = MIN_PORT, high = MIN_PORT - 1;
	bool v6 = flow->type.v6;
	u32 gap_len;

	if (search->nr_addrs) {
		const struct in6_addr *addr =
			&search->addrs[index % search->nr_addrs];

		ringlb_flow_set_addr(flow, RINGLB_ADDR_SOURCE,
				     ringlb_addr_words(addr, v6), v6);
		if (ipv6_addr_equal(addr, search->host_addr)) {
			inet_get_local_port_range(flow->backend->lb->net, &low,
						  &high);
			low = max(low, MIN_PORT);
			high = max(high, MIN_PORT - 1);
		}
	}
	gap_len = high + 1 - low;
	return (struct port_range){ NR_PORTS - gap_len, low, gap_len };
}

static void set_source_port(struct ringlb_flow *flow, struct port_range range,
			    u32 index)
{
	u32 port = MIN_PORT + index;

	flow->source_port =
		htons(port < range.gap_start ? port : port + range.gap_len);
}

/* Sets the next source in @flow. Returns how many ports its address has. */
static u32 set_next_source(struct ringlb_source_search *search,
			   struct ringlb_flow *flow)
{
	u32 nr_addrs = max(search->nr_addrs, 1U), probe = search->nr_probes++;
	struct port_range range =
		set_source_addr(search, flow, (search->hash >> 24) + probe);

	if (range.nr_ports)
		set_source_port(flow, range,
				get_port_index(search->hash, probe / nr_addrs,
					       range.nr_ports));
	return range.nr_ports;
}

static void start_search(struct ringlb_source_search *search,
			 const struct ringlb_flow *flow)
{
	search->hash = ringlb_flow_hash(flow, RINGLB_KEY_REQUEST);
	search->victim = NULL;
	search->reclaim_step = 0;
	search->time_wait.exists = false;
}

/* Sets the first source to try, for a flow with source NAT. */
bool ringlb_snat_select_first(struct ringlb_source_search *search,
			      struct ringlb_flow *flow)
{
	start_search(search, flow);
	while (search->nr_probes < search->nr_addrs)
		if (set_next_source(search, flow))
			return true;
	return false;
}

/* The flow in the table whose replies have the same tuple as those of @flow. */
struct ringlb_flow *ringlb_snat_find_owner(const struct ringlb_flow *flow)
{
	struct ringlb_tuple tuple;

	ringlb_flow_get_tuple(flow, RINGLB_TO_CLIENT, &tuple, flow->type.v6);
	return ringlb_flow_find(flow->backend->lb, &tuple, RINGLB_TO_CLIENT);
}

/* Copies the source of @victim to @flow, if its address is one of the search's. */
static bool reuse_source(const struct ringlb_source_search *search,
			 struct ringlb_flow *flow,
			 const struct ringlb_flow *victim)
{
	bool v6 = flow->type.v6;

	for (u32 i = 0; victim && i < search->nr_addrs; i++) {
		const __be32 *addr = ringlb_addr_words(&search->addrs[i], v6);

		if (ringlb_words_equal(addr,
				       ringlb_flow_get_addr(
					       victim, RINGLB_ADDR_SOURCE, v6),
				       v6)) {
			ringlb_flow_set_addr(flow, RINGLB_ADDR_SOURCE, addr,
					     v6);
			flow->source_port = victim->source_port;
			return true;
		}
	}
	return false;
}

/*
 * Makes the source of @old_flow, which @flow replaces, the first to try. A
 * repeated SYN then meets the state that the first one left on the backend.
 */
void ringlb_snat_keep_source(struct ringlb_source_search *search,
			     struct ringlb_flow *flow,
			     const struct ringlb_flow *old_flow)
{
	const u16 answered_syn = RINGLB_F_SYN_SEEN | RINGLB_F_BACKEND_SEQ;
	u16 flags = READ_ONCE(old_flow->flags);

	if (!old_flow->type.snat || old_flow->backend != flow->backend ||
	    !reuse_source(search, flow, old_flow))
		return;
	/* If the answer was TIME-WAIT's ACK, the flow has stored its number. */
	if ((flags & (answered_syn | RINGLB_F_ESTABLISHED)) == answered_syn)
		search->time_wait = (struct ringlb_time_wait){
			.exists = true,
			.has_rejected_syn = true,
			.seq = READ_ONCE(old_flow->state.tcp.seq),
		};
}

/* Whether the source of @owner can be given to another client. */
static bool is_reclaimable(const struct ringlb_flow *owner)
{
	u16 flags = READ_ONCE(owner->flags);

	return !ringlb_flags_are_live(flags) &&
	       ringlb_flow_is_evictable(owner, flags);
}

/* Whether @flow should be evicted before @victim, which can be NULL. */
static bool is_better_victim(const struct ringlb_flow *flow,
			     const struct ringlb_flow *victim)
{
	enum ringlb_flow_state state = ringlb_flow_get_state(flow);

	if (!is_reclaimable(flow))
		return false;
	if (!victim)
		return true;
	if (state != ringlb_flow_get_state(victim))
		return state < ringlb_flow_get_state(victim);
	return ringlb_flow_get_idle(flow) > ringlb_flow_get_idle(victim);
}

/* Whether the source of @flow is free. Also updates @search->victim. */
static bool probe_source(struct ringlb_source_search *search,
			 const struct ringlb_flow *flow)
{
	struct ringlb_flow *owner = ringlb_snat_find_owner(flow);

	if (!owner)
		return !flow->type.snat || !ringlb_tombstone_is_reserved(flow);
	if (is_better_victim(owner, search->victim))
		search->victim = owner;
	return false;
}

static bool is_recent(unsigned long time)
{
	return jiffies - time < HZ;
}

/*
 * Evicts a flow in @state and reuses its source. The victim is the oldest flow
 * of the same backend, or @search->victim, since other services can have a
 * backend with the same address and port.
 */
static bool evict_for_source(const struct ringlb_source_search *search,
			     struct ringlb_flow *flow,
			     enum ringlb_flow_state state)
{
	struct ringlb_backend *backend = flow->backend;
	struct ringlb_flow *victim = search->victim;

	if (victim && ringlb_flow_get_state(victim) == state &&
	    victim->backend != backend &&
	    ringlb_flow_get_idle(victim) >=
		    ringlb_evict_get_oldest_idle(backend, state) &&
	    ringlb_evict_flow(victim))
		return reuse_source(search, flow, victim);
	return reuse_source(search, flow, ringlb_evict_oldest(backend, state));
}

/*
 * Probes up to NR_PORTS sources in sequence, for the last few that are free. It
 * resumes where the previous scan ended, so one pass finds all of them. After a
 * failure it waits until the backend has fewer flows, or for a second.
 */
static bool scan_sources(struct ringlb_source_search *search,
			 struct ringlb_flow *flow)
{
	struct ringlb_port_state *ports = &flow->backend->ports;
	u32 nr_flows =
		ringlb_backend_count_flows(flow->backend, RINGLB_FLOW_CLOSED);
	u32 cursor = READ_ONCE(ports->scan_cursor);
	bool found = false;

	if (is_recent(READ_ONCE(ports->exhausted_time)) &&
	    nr_flows >= READ_ONCE(ports->exhausted_nr_flows))
		return false;
	search->victim = NULL;
	for (u32 nr_probes = 0, nr_skips = 0;
	     !found && nr_probes < NR_PORTS &&
	     nr_skips < search->nr_addrs + 1;) {
		struct port_range range =
			set_source_addr(search, flow, cursor / NR_PORTS);
		u32 index = cursor % NR_PORTS;

		if (index >= range.nr_ports) {
			cursor += NR_PORTS - index;
			nr_skips++;
		} else {
			set_source_port(flow, range, index);
			found = probe_source(search, flow) ||
				(search->victim &&
				 ringlb_evict_flow(search->victim));
			search->victim = NULL;
			cursor++;
			nr_probes++;
		}
		cursor %= NR_PORTS * search->nr_addrs;
	}
	WRITE_ONCE(ports->scan_cursor, cursor);
	if (!found) {
		WRITE_ONCE(ports->exhausted_nr_flows, nr_flows);
		WRITE_ONCE(ports->exhausted_time, jiffies);
	}
	return found;
}

/* Finds a source after MAX_PROBES have failed. */
static bool reclaim_source(struct ringlb_source_search *search,
			   struct ringlb_flow *flow)
{
	struct ringlb_port_state *ports = &flow->backend->ports;

	if (!is_recent(READ_ONCE(ports->crowded_time)))
		WRITE_ONCE(ports->crowded_time, jiffies);
	while (search->reclaim_step <= RINGLB_FLOW_OPENING)
		if (evict_for_source(search, flow, search->reclaim_step++))
			return true;
	return search->reclaim_step++ == RINGLB_FLOW_OPENING + 1 &&
	       scan_sources(search, flow);
}

/* Replaces the source of @flow, which is in use. Returns false if none is left. */
bool ringlb_snat_select_next(struct ringlb_source_search *search,
			     struct ringlb_flow *flow)
{
	struct ringlb_backend *backend = flow->backend;

	search->time_wait.exists = false;
	if (!search->nr_probes) {
		/* The client uses the same port toward another VIP. */
		struct ringlb_flow *owner = ringlb_snat_find_owner(flow);

		start_search(search, flow);
		search->nr_probes++;
		if (owner &&
		    ringlb_flow_get_state(owner) == RINGLB_FLOW_CLOSED &&
		    ringlb_flow_remove(owner, false))
			return true;
	}

	while (search->nr_probes < MAX_PROBES) {
		if (set_next_source(search, flow) && probe_source(search, flow))
			return true;
		if (search->nr_addrs &&
		    search->nr_probes ==
			    MAX_CROWDED_PROBES + search->nr_addrs &&
		    is_recent(READ_ONCE(backend->ports.crowded_time)) &&
		    evict_for_source(search, flow, RINGLB_FLOW_CLOSED))
			return true;
	}
	return search->nr_addrs && reclaim_source(search, flow);
}

/* Whether the source of @flow counts in each total of &struct ringlb_usage. */
static void classify_source(const struct ringlb_flow *flow, bool *is_open,
			    bool *is_held)
{
	const struct ringlb_flow *owner = ringlb_snat_find_owner(flow);

	*is_held = owner ? !is_reclaimable(owner) :
			   ringlb_tombstone_is_reserved(flow);
	*is_open = *is_held || (owner && ringlb_flow_get_state(owner) !=
						 RINGLB_FLOW_CLOSED);
}

/*
 * Estimates the usage of the sources that @template can have, by any service.
 * A backend always samples the same ones, so that a retry gets the same result.
 */
void ringlb_snat_sample_usage(const struct ringlb_source_search *search,
			      const struct ringlb_flow *template,
			      struct ringlb_usage *usage)
{
	struct ringlb_source_search sample = {
		.addrs = search->addrs,
		.nr_addrs = search->nr_addrs,
		.host_addr = search->host_addr,
		.hash = ringlb_hash_addr_port(
			template->backend->endpoint.addr.s6_addr32, 0, true),
	};
	/* Each sample is weighted by the number of ports of its address. */
	u32 total_weight = 0, open_weight = 0, held_weight = 0;
	struct ringlb_flow probe = *template;

	*usage = (struct ringlb_usage){};
	for (u32 i = 0; i < search->nr_addrs; i++)
		usage->capacity += set_source_addr(search, &probe, i).nr_ports;

	while (sample.nr_probes < min(usage->capacity, MAX_SAMPLES)) {
		u32 weight = set_next_source(&sample, &probe);
		bool is_open, is_held;

		classify_source(&probe, &is_open, &is_held);
		total_weight += weight;
		open_weight += is_open ? weight : 0;
		held_weight += is_held ? weight : 0;
		if (sample.nr_probes == MIN_SAMPLES &&
		    open_weight <= total_weight / 8)
			break;
	}
	if (!total_weight)
		return;
	usage->nr_open =
		div_u64((u64)open_weight * usage->capacity, total_weight);
	usage->nr_held =
		div_u64((u64)held_weight * usage->capacity, total_weight);
}
