// SPDX-License-Identifier: GPL-2.0
/*
 * Estimates the usage of the table and of a backend's source ports. An exact
 * total would be a counter that every CPU writes, so both are cached.
 */
#include <linux/prandom.h>

#include "flow/usage.h"

/* The expected number of samples among the flows that fill a resource. */
#define SAMPLES_PER_CAPACITY 4096

#define FRACTION_BITS 16

/* Senders never see its output, so this need not be cryptographic. */
static DEFINE_PER_CPU(struct rnd_state, sample_state);

void __init ringlb_usage_init(void)
{
	prandom_seed_full_state(&sample_state);
}

/* True at random; always, if @capacity is at most SAMPLES_PER_CAPACITY. */
bool ringlb_usage_draw_sample(u32 capacity)
{
	u32 random;

	/* A softirq that interrupts the update at worst repeats a number. */
	random = prandom_u32_state(get_cpu_ptr(&sample_state));
	put_cpu_ptr(&sample_state);
	return reciprocal_scale(random, capacity) < SAMPLES_PER_CAPACITY;
}

static u32 read_counter(const u32 *counter)
{
	/* Its CPU can change it at any time, which only ages the estimate. */
	return data_race(*counter);
}

static void update_table_usage(struct ringlb_flow_table *table)
{
	s32 opening = 0, active = 0, proven = 0;
	s32 pinned_opening = 0, pinned_active = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const u32 *flows = per_cpu_ptr(table->lb->stats, cpu)->flows;
		const u32 *pinned = per_cpu_ptr(table->pinned, cpu)->flows;

		opening += read_counter(&flows[RINGLB_FLOW_OPENING]);
		active += read_counter(&flows[RINGLB_FLOW_ACTIVE]);
		proven += read_counter(&flows[RINGLB_FLOW_PROVEN]);
		pinned_opening += read_counter(&pinned[RINGLB_FLOW_OPENING]);
		pinned_active += read_counter(&pinned[RINGLB_FLOW_ACTIVE]);
	}
	/* A sum can be negative if flows move while the loop runs. */
	WRITE_ONCE(table->usage.nr_open, max(opening + active + proven, 0));
	WRITE_ONCE(table->usage.nr_held,
		   max(pinned_opening + active + proven, 0));
	WRITE_ONCE(table->usage.nr_evictable, max(active - pinned_active, 0));
	WRITE_ONCE(table->usage_time, jiffies);
}

static void read_table_usage(struct ringlb_flow_table *table,
			     struct ringlb_usage *usage)
{
	*usage = (struct ringlb_usage){ READ_ONCE(table->lb->max_flows) };
	if (!READ_ONCE(table->is_half_full))
		return;
	if ((u32)atomic_read(&table->count) <= usage->capacity / 2) {
		WRITE_ONCE(table->is_half_full, false);
		return;
	}
	if (time_after(jiffies, READ_ONCE(table->usage_time)) ||
	    ringlb_usage_draw_sample(usage->capacity))
		update_table_usage(table);
	usage->nr_open = READ_ONCE(table->usage.nr_open);
	usage->nr_held = READ_ONCE(table->usage.nr_held);
	usage->nr_evictable = READ_ONCE(table->usage.nr_evictable);
}

/* The flows of @backend that count in &ringlb_usage.nr_held. */
u32 ringlb_usage_count_held(const struct ringlb_backend *backend)
{
	return ringlb_backend_count_flows(backend, RINGLB_FLOW_ACTIVE) +
	       READ_ONCE(backend->queues[RINGLB_FLOW_OPENING].nr_pinned);
}

static s32 count_open(const struct ringlb_backend *backend)
{
	return ringlb_backend_count_flows(backend, RINGLB_FLOW_OPENING);
}

/* Caches the @usage of the sources that @flow can have. */
void ringlb_usage_store_ports(const struct ringlb_flow *flow,
			      const struct ringlb_usage *usage)
{
	struct ringlb_backend *backend = flow->backend;
	struct ringlb_port_state *ports = &backend->ports;

	WRITE_ONCE(ports->capacity, usage->capacity);
	WRITE_ONCE(ports->open_offset, usage->nr_open - count_open(backend));
	WRITE_ONCE(ports->held_offset,
		   usage->nr_held - ringlb_usage_count_held(backend));
	WRITE_ONCE(ports->backend_port, ringlb_flow_get_backend_port(flow));
}

static void read_port_usage(const struct ringlb_flow *flow,
			    struct ringlb_usage *usage)
{
	const struct ringlb_backend *backend = flow->backend;
	const struct ringlb_port_state *ports = &backend->ports;

	*usage = (struct ringlb_usage){};
	if (!flow->type.snat || READ_ONCE(ports->backend_port) !=
					ringlb_flow_get_backend_port(flow))
		return;
	usage->capacity = READ_ONCE(ports->capacity);
	usage->nr_open =
		max(count_open(backend) + READ_ONCE(ports->open_offset), 0);
	usage->nr_held = max((s32)ringlb_usage_count_held(backend) +
				     READ_ONCE(ports->held_offset),
			     0);
}

/* A resource that @flow does not use, or that is mostly free, can read as 0. */
void ringlb_usage_read(const struct ringlb_flow *flow,
		       struct ringlb_usage usage[RINGLB_NR_RESOURCES])
{
	read_table_usage(ringlb_get_flow_table(flow->backend->lb),
			 &usage[RINGLB_RESOURCE_TABLE]);
	read_port_usage(flow, &usage[RINGLB_RESOURCE_PORTS]);
}

/**
 * ringlb_usage_get_share - how many flows one client or service may have
 * @capacity: of the resource
 * @nr_free: how much of it is free
 * @free_ratio: there is no limit while over 1/@free_ratio is free
 *
 * The share starts at half of @capacity, and falls with the cube of @nr_free.
 * Were it proportional, each large client would take a fixed fraction of the
 * rest, and twenty of them all of it. With the cube, the rest falls only with
 * the square root of their number.
 *
 * Return: the share, or U32_MAX.
 */
u32 ringlb_usage_get_share(u32 capacity, u32 nr_free, u32 free_ratio)
{
	u64 fraction;

	if (!capacity || nr_free > capacity / free_ratio)
		return U32_MAX;
	fraction =
		div_u64((u64)nr_free * free_ratio << FRACTION_BITS, capacity);
	fraction = fraction * fraction * fraction >> FRACTION_BITS;
	return max_t(u32, fraction * (capacity / 2) >> 2 * FRACTION_BITS,
		     RINGLB_MIN_SHARE);
}
