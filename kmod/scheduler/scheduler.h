/* SPDX-License-Identifier: GPL-2.0 */
/* The table of schedulers. */
#ifndef _RINGLB_SCHEDULER_SCHEDULER_H
#define _RINGLB_SCHEDULER_SCHEDULER_H

#include <linux/indirect_call_wrapper.h>

#include "scheduler/consistent_hash.h"

enum ringlb_scheduler {
	RINGLB_SCHEDULER_RING,
};

static inline const struct ringlb_scheduler_ops *
ringlb_scheduler_get_ops(enum ringlb_scheduler scheduler)
{
	static const struct ringlb_scheduler_ops *const schedulers[] = {
		[RINGLB_SCHEDULER_RING] = &ringlb_consistent_hash_ops,
	};

	return schedulers[scheduler];
}

/* Calls @ops->select_member(), with no retpoline for the default scheduler. */
static inline u32
ringlb_scheduler_select(const struct ringlb_scheduler_ops *ops, void *state,
			u64 hash, bool prefetch)
{
	return INDIRECT_CALL_1(ops->select_member,
			       ringlb_consistent_hash_select, state, hash,
			       prefetch);
}

#endif /* _RINGLB_SCHEDULER_SCHEDULER_H */
