/* SPDX-License-Identifier: GPL-2.0 */
/* The scheduler that selects by consistent hashing on a ring. */
#ifndef _RINGLB_SCHEDULER_CONSISTENT_HASH_H
#define _RINGLB_SCHEDULER_CONSISTENT_HASH_H

#include "scheduler/ops.h"

extern const struct ringlb_scheduler_ops ringlb_consistent_hash_ops;

u32 ringlb_consistent_hash_select(void *ring, u64 hash, bool prefetch);

#endif /* _RINGLB_SCHEDULER_CONSISTENT_HASH_H */
