/* SPDX-License-Identifier: GPL-2.0 */
/* The interface of a scheduler, which selects the backend of a new flow. */
#ifndef _RINGLB_SCHEDULER_OPS_H
#define _RINGLB_SCHEDULER_OPS_H

#include <ringlb/ring.h>

/**
 * struct ringlb_scheduler_ops - a scheduler
 * @deterministic: the selection depends only on the members and the hash, so
 *	every gateway makes the same one. Otherwise the scheduler's flows are
 *	always replicated, and no packet is forwarded without a flow.
 * @alloc_state: builds the state for at least one member; NULL without memory.
 *	The other operations return indices into the same array of members.
 * @estimate_size: an upper bound of the bytes that @alloc_state takes
 * @free_state: frees it, in any context
 * @select_member: selects a member for a flow's hash. Called under RCU; its
 *	last argument says that the state is probably not in the CPU's cache.
 * @rank_members: writes the best members, without selecting any, and returns
 *	how many it wrote
 */
struct ringlb_scheduler_ops {
	bool deterministic;
	void *(*alloc_state)(const struct ringlb_member *members, u32 count);
	size_t (*estimate_size)(u32 count);
	void (*free_state)(void *state);
	u32 (*select_member)(void *state, u64 hash, bool prefetch);
	u32 (*rank_members)(const void *state, u64 hash, u32 *best, u32 count);
};

#endif /* _RINGLB_SCHEDULER_OPS_H */
