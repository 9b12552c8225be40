/* SPDX-License-Identifier: GPL-2.0 */
/* Resumable iteration over all flows, while flows and hash tables change. */
#ifndef _RINGLB_FLOW_ITER_H
#define _RINGLB_FLOW_ITER_H

#include "flow/flow.h"
#include "flow/table.h"

/**
 * struct ringlb_iter_position - a position in an order that no resize changes
 * @sort_key: see ringlb_iter_get_sort_key()
 * @address: of the flow; orders flows that have equal keys
 */
struct ringlb_iter_position {
	u64 sort_key;
	unsigned long address;
};

/**
 * struct ringlb_iter - the state of an iteration; starts zeroed
 * @position: where the iteration resumes
 * @target_keys: if set, sort keys in ascending order. The iteration may then
 *	skip every flow that has another key.
 * @nr_target_keys: how many of those remain
 */
struct ringlb_iter {
	struct ringlb_iter_position position;
	const u64 *target_keys;
	u32 nr_target_keys;
};

u64 ringlb_iter_get_sort_key(const struct ringlb_flow *flow);
bool ringlb_iter_run(struct ringlb_flow_table *table, struct ringlb_iter *iter,
		     bool (*visit)(struct ringlb_flow *, void *), void *arg);

#endif /* _RINGLB_FLOW_ITER_H */
