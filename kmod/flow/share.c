// SPDX-License-Identifier: GPL-2.0
/*
 * Decides whether a new flow may have an entry of the table, and a source port.
 * A proven flow is never evicted, so the largest clients and services must be
 * refused before either resource is exhausted.
 */
#include <ringlb/mode.h>

#include "flow/client.h"
#include "flow/evict.h"
#include "flow/share.h"

/* The ports are sampled again when new flows have used this part of them. */
#define RESAMPLE_RATIO 64

static bool is_port_sample_stale(const struct ringlb_flow *template)
{
	const struct ringlb_backend *backend = template->backend;
	const struct ringlb_port_state *ports = &backend->ports;
	unsigned long age = jiffies - READ_ONCE(ports->sample_time);
	u32 nr_admitted = (u32)READ_ONCE(backend->nr_admitted) -
			  READ_ONCE(ports->sample_nr_admitted);

	if (age >= HZ ||
	    nr_admitted > max(READ_ONCE(ports->capacity) / RESAMPLE_RATIO,
			      RINGLB_MIN_SHARE))
		return true;
	/* In a port range, a collision suggests a destination port that is busy. */
	return age &&
	       READ_ONCE(ports->backend_port) !=
		       ringlb_flow_get_backend_port(template) &&
	       ringlb_snat_find_owner(template);
}

static void update_port_usage(struct ringlb_flow_table *table,
			      const struct ringlb_flow *template,
			      const struct ringlb_source_search *search)
{
	struct ringlb_backend *backend = template->backend;
	struct ringlb_port_state *ports = &backend->ports;
	struct ringlb_usage usage;

	/* A backend that has never had more flows needs no sample. */
	if (!READ_ONCE(ports->capacity) &&
	    ringlb_backend_count_flows(backend, RINGLB_FLOW_CLOSED) <
		    RINGLB_MIN_SHARE / 2)
		return;
	if (!is_port_sample_stale(template))
		return;
	WRITE_ONCE(ports->sample_time, jiffies);
	WRITE_ONCE(ports->sample_nr_admitted,
		   (u32)READ_ONCE(backend->nr_admitted));
	ringlb_snat_sample_usage(search, template, &usage);
	ringlb_usage_store_ports(template, &usage);

	if (usage.nr_open <= usage.capacity / 4 ||
	    READ_ONCE(ports->needs_update))
		return;
	WRITE_ONCE(ports->needs_update, true);
	/* The remaining ports can be used up before the next scheduled run. */
	if (!READ_ONCE(ports->generation))
		mod_delayed_work(system_long_wq, &table->gc_work, 0);
}

static bool have_common_source(const struct ringlb_options *a,
			       const struct ringlb_options *b)
{
	for (u32 i = 0; i < a->nr_sources; i++)
		for (u32 j = 0; j < b->nr_sources; j++)
			if (ipv6_addr_equal(&a->sources[i], &b->sources[j]))
				return true;
	return !a->nr_sources && !b->nr_sources;
}

/* Whether another service allocates the same sources toward @backend. */
static bool are_ports_shared(const struct ringlb_backend *backend)
{
	const struct ringlb_service *service = backend->service;

	for (struct rb_node *node = rb_first(&backend->lb->services_by_name);
	     node; node = rb_next(node)) {
		const struct ringlb_service *other = ringlb_service_entry(node);

		if (other != service &&
		    other->key.proto == service->key.proto &&
		    other->key.vrf == service->key.vrf &&
		    ringlb_mode_get_info(other->options->mode)->snat &&
		    ringlb_backend_find(other, &backend->endpoint) &&
		    have_common_source(other->options, service->options))
			return true;
	}
	return false;
}

/* Updates &ringlb_port_state.is_shared; called by the garbage collector. */
void ringlb_share_update_backend(struct ringlb_backend *backend)
{
	struct ringlb_port_state *ports = &backend->ports;
	struct ringlb_net *lb = backend->lb;

	/* The mutex is held while the garbage collector is being cancelled. */
	if (!READ_ONCE(ports->needs_update) || !mutex_trylock(&lb->mutex))
		return;
	if (!READ_ONCE(backend->deleted) && ports->generation != lb->generation)
		WRITE_ONCE(ports->is_shared, are_ports_shared(backend));
	WRITE_ONCE(ports->generation, lb->generation);
	WRITE_ONCE(ports->needs_update, false);
	mutex_unlock(&lb->mutex);
}

static u32 get_service_share(const struct ringlb_usage *usage)
{
	return ringlb_usage_get_share(usage->capacity,
				      ringlb_usage_get_free(usage),
				      RINGLB_SERVICE_FREE_RATIO);
}

/*
 * A service is limited only where another one competes with it. Its share of
 * the table is divided evenly among its backends, which have the counters.
 */
static enum ringlb_verdict check_service(struct ringlb_backend *backend,
					 const struct ringlb_usage *usage)
{
	u32 nr_backends = READ_ONCE(backend->service->nr_backends);
	u32 share = get_service_share(&usage[RINGLB_RESOURCE_TABLE]);
	u32 nr_held = ringlb_usage_count_held(backend);

	if (READ_ONCE(backend->ports.is_shared) &&
	    nr_held >= get_service_share(&usage[RINGLB_RESOURCE_PORTS]))
		return RINGLB_DROP_SERVICE_LIMIT;
	if (share == U32_MAX || (u64)nr_held * nr_backends < share ||
	    READ_ONCE(backend->lb->nr_backends) <= nr_backends)
		return RINGLB_OK;
	/* A refusal would let a flood of active flows block the service. */
	return ringlb_evict_oldest(backend, RINGLB_FLOW_ACTIVE) ?
		       RINGLB_OK :
		       RINGLB_DROP_SERVICE_LIMIT;
}

/**
 * ringlb_share_reserve_entry - check a new flow's limits; needs RCU
 * @template: the flow. The caller must uncount it on any failure.
 * @search: NULL if the flow is installed by netlink. It was then admitted
 *	earlier, and only the table's capacity applies.
 * @count: &ringlb_flow_table.count, which includes the flow
 *
 * Evicts another flow if the table is full.
 *
 * Return: RINGLB_OK, or the reason to refuse the flow.
 */
enum ringlb_verdict
ringlb_share_reserve_entry(struct ringlb_flow *template,
			   const struct ringlb_source_search *search, u32 count)
{
	struct ringlb_backend *backend = template->backend;
	struct ringlb_flow_table *table = ringlb_get_flow_table(backend->lb);
	u32 max_flows = READ_ONCE(backend->lb->max_flows);
	struct ringlb_usage usage[RINGLB_NR_RESOURCES];
	enum ringlb_verdict verdict;

	if (count > max_flows / 2 && !READ_ONCE(table->is_half_full))
		WRITE_ONCE(table->is_half_full, true);
	if (search && template->type.snat)
		update_port_usage(table, template, search);
	ringlb_usage_read(template, usage);

	verdict = ringlb_client_admit(template, usage);
	if (search) {
		if (!verdict)
			verdict = check_service(backend, usage);
		if (verdict)
			return verdict;
	}
	/* check_service() can have evicted a flow. */
	if (count <= max_flows ||
	    (u32)atomic_read(&table->count) <= max_flows ||
	    ringlb_evict_one(backend))
		return RINGLB_OK;
	return RINGLB_DROP_TABLE_FULL;
}
