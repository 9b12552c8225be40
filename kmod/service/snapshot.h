/* SPDX-License-Identifier: GPL-2.0 */
/* The immutable state of a service that new flows read under RCU. */
#ifndef _RINGLB_SERVICE_SNAPSHOT_H
#define _RINGLB_SERVICE_SNAPSHOT_H

#include "service/backend.h"

/* With up to this many backends in all, every ring fits in a core's cache. */
#define RINGLB_MAX_CACHED_BACKENDS 128

/**
 * struct ringlb_snapshot - a service's options and scheduler state
 * @options: its own copy
 * @scheduler: the operations for @options->scheduler
 * @scheduler_state: NULL if no backend is eligible
 * @hasher: computes the hash of a flow
 * @rcu: for freeing
 * @members: the eligible backends, indexed by the scheduler's results
 *
 * Any change of the options or of an effective weight replaces the snapshot.
 */
struct ringlb_snapshot {
	const struct ringlb_options *options;
	const struct ringlb_scheduler_ops *scheduler;
	void *scheduler_state;
	struct ringlb_hasher hasher;
	struct rcu_head rcu;
	struct ringlb_backend *members[];
};

struct ringlb_snapshot *
ringlb_snapshot_alloc(const struct ringlb_service *service, u32 nr_members);
void ringlb_snapshot_free_rcu(struct ringlb_snapshot *snapshot);
void ringlb_snapshot_publish(struct ringlb_service *service,
			     struct ringlb_snapshot *snapshot);

static inline u64
ringlb_snapshot_hash_flow(const struct ringlb_snapshot *snapshot,
			  const struct ringlb_tuple *tuple)
{
	return ringlb_hasher_run(&snapshot->hasher, &tuple->saddr, tuple->sport,
				 tuple->dport);
}

/* Selects the backend for a client's @tuple; NULL if none is eligible. */
static inline struct ringlb_backend *
ringlb_snapshot_select_backend(const struct ringlb_net *lb,
			       const struct ringlb_snapshot *snapshot,
			       const struct ringlb_tuple *tuple)
{
	u64 hash;

	if (unlikely(!snapshot->scheduler_state))
		return NULL;
	hash = ringlb_snapshot_hash_flow(snapshot, tuple);
	return snapshot->members[ringlb_scheduler_select(
		snapshot->scheduler, snapshot->scheduler_state, hash,
		READ_ONCE(lb->nr_backends) > RINGLB_MAX_CACHED_BACKENDS)];
}

#endif /* _RINGLB_SERVICE_SNAPSHOT_H */
