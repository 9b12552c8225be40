// SPDX-License-Identifier: GPL-2.0
/* Insertion of a new flow into the table. */
#include "flow/client.h"
#include "flow/hashtable.h"
#include "flow/insert.h"
#include "flow/queue.h"
#include "flow/share.h"
#include "flow/state.h"

/* A template leaves the list and hash links before this offset unset. */
#define TEMPLATE_OFFSET offsetof(struct ringlb_flow, service)

/* @search is NULL unless the tombstones apply to @flow. */
static enum ringlb_verdict hash_flow(struct ringlb_flow_table *table,
				     struct ringlb_flow *flow,
				     struct ringlb_source_search *search,
				     bool v6)
{
	enum ringlb_verdict verdict;

	if (unlikely(flow->backend->deleted))
		return RINGLB_DROP_RACE;
	if (search && ringlb_tombstone_is_reserved(flow))
		return RINGLB_DROP_NO_PORT;
	verdict = ringlb_hashtable_add(table, flow, v6);
	if (search && !verdict) {
		struct ringlb_time_wait time_wait = ringlb_tombstone_take(flow);

		if (time_wait.exists)
			search->time_wait = time_wait;
	}
	return verdict;
}

/* Retries with other sources. Drops and retakes the backend's lock. */
static noinline enum ringlb_verdict
hash_with_other_source(struct ringlb_flow_table *table,
		       struct ringlb_flow *flow,
		       struct ringlb_source_search *search)
{
	enum ringlb_verdict verdict = RINGLB_DROP_NO_PORT;
	struct ringlb_backend *backend = flow->backend;
	bool has_source;

	do {
		spin_unlock_bh(&backend->lock);
		has_source = ringlb_snat_select_next(search, flow);
		spin_lock_bh(&backend->lock);
		if (has_source)
			verdict = hash_flow(table, flow,
					    flow->type.snat ? search : NULL,
					    flow->type.v6);
	} while (verdict == RINGLB_DROP_NO_PORT && has_source);
	return verdict;
}

/* Undoes the accounting for a flow that was not allocated. Returns NULL. */
static noinline struct ringlb_flow *cancel_flow(struct ringlb_flow *template)
{
	ringlb_client_uncount(template);
	atomic_dec(&ringlb_get_flow_table(template->backend->lb)->count);
	return NULL;
}

/* @is_simple is a constant: @template has neither source NAT nor a mark. */
static struct ringlb_flow *insert_flow(struct ringlb_flow *template,
				       struct ringlb_source_search *search,
				       enum ringlb_verdict *reason,
				       bool is_simple, bool v6)
{
	bool has_mark = !is_simple && template->type.has_mark;
	bool snat = !is_simple && template->type.snat;
	struct ringlb_backend *backend = template->backend;
	struct ringlb_flow_table *table = ringlb_get_flow_table(backend->lb);
	enum ringlb_verdict verdict;
	struct ringlb_flow *flow;
	u32 count;

	if (snat)
		ringlb_hashtable_prefetch(
			table, RINGLB_KEY_REPLY,
			__ringlb_flow_hash(template, RINGLB_KEY_REPLY, v6));
	count = atomic_inc_return(&table->count);
	if (snat || ringlb_share_needs_check(backend->lb, count)) {
		*reason = ringlb_share_reserve_entry(template, search, count);
		if (unlikely(*reason))
			return cancel_flow(template);
	}
	flow = kmem_cache_alloc(ringlb_flow_caches[v6 || has_mark],
				GFP_ATOMIC | __GFP_NOWARN);
	if (unlikely(!flow)) {
		*reason = RINGLB_DROP_NO_MEMORY;
		return cancel_flow(template);
	}
	memcpy((void *)flow + TEMPLATE_OFFSET,
	       (const void *)template + TEMPLATE_OFFSET,
	       ringlb_flow_size(v6) - TEMPLATE_OFFSET);
	if (!v6 && has_mark)
		flow->mark = template->mark;

	/* Another CPU can find the flow, but not update it, before it is queued. */
	spin_lock_bh(&backend->lock);
	verdict = hash_flow(table, flow, snat ? search : NULL, v6);
	if (unlikely(verdict == RINGLB_DROP_NO_PORT) && search)
		verdict = hash_with_other_source(table, flow, search);
	if (unlikely(verdict)) {
		__ringlb_flow_release(flow);
		*reason = verdict;
		flow = NULL;
	} else {
		ringlb_queue_add_to_gc_list(backend);
		ringlb_queue_add_flow(flow);
		WRITE_ONCE(backend->nr_admitted, backend->nr_admitted + 1);
	}
	spin_unlock_bh(&backend->lock);
	return flow;
}

static noinline __flatten struct ringlb_flow *
insert_any_flow(struct ringlb_flow *template,
		struct ringlb_source_search *search,
		enum ringlb_verdict *reason)
{
	if (template->type.v6)
		return insert_flow(template, search, reason, false, true);
	return insert_flow(template, search, reason, false, false);
}

/**
 * ringlb_flow_insert - add a copy of a template to the table; needs RCU
 * @template: from ringlb_flow_init_template()
 * @search: finds another source if the template's is in use. If NULL, the flow
 *	keeps its source or fails, and no client or service limit applies.
 * @reason: set on failure
 *
 * Return: the flow, or NULL.
 */
__flatten struct ringlb_flow *
ringlb_flow_insert(struct ringlb_flow *template,
		   struct ringlb_source_search *search,
		   enum ringlb_verdict *reason)
{
	if (unlikely(template->type.snat || template->type.has_mark))
		return insert_any_flow(template, search, reason);
	if (template->type.v6)
		return insert_flow(template, search, reason, true, true);
	return insert_flow(template, search, reason, true, false);
}
