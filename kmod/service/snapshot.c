// SPDX-License-Identifier: GPL-2.0
/* Builds, publishes and frees snapshots. All need &ringlb_net.mutex. */
#include "service/snapshot.h"

static int build_scheduler_state(struct ringlb_snapshot *snapshot,
				 const struct ringlb_service *service,
				 u32 nr_members)
{
	struct ringlb_backend *backend, *tmp;
	struct ringlb_member *members;
	u32 i = 0;

	members = kvmalloc_array(nr_members, sizeof(*members), GFP_KERNEL);
	if (!members)
		return -ENOMEM;
	ringlb_for_each_backend(backend, tmp, service) {
		if (!backend->pending.effective_weight)
			continue;
		members[i].seed = ringlb_member_seed(
			snapshot->options->hash_key, &backend->endpoint);
		members[i].weight = backend->pending.effective_weight;
		snapshot->members[i++] = backend;
	}
	snapshot->scheduler_state =
		snapshot->scheduler->alloc_state(members, nr_members);
	kvfree(members);
	return snapshot->scheduler_state ? 0 : -ENOMEM;
}

static void free_snapshot(struct rcu_head *rcu)
{
	struct ringlb_snapshot *snapshot =
		container_of(rcu, struct ringlb_snapshot, rcu);

	if (snapshot->scheduler_state)
		snapshot->scheduler->free_state(snapshot->scheduler_state);
	kfree(snapshot->options);
	kvfree(snapshot);
}

/* @nr_members is the result of ringlb_compute_weights() for @service. */
struct ringlb_snapshot *
ringlb_snapshot_alloc(const struct ringlb_service *service, u32 nr_members)
{
	const struct ringlb_options *options =
		ringlb_service_get_options(service);
	struct ringlb_snapshot *snapshot;

	snapshot = kvzalloc(struct_size(snapshot, members, nr_members),
			    GFP_KERNEL);
	if (!snapshot)
		return NULL;
	snapshot->scheduler = ringlb_scheduler_get_ops(options->scheduler);
	ringlb_hasher_init(&snapshot->hasher, options->hash_key, options->hash,
			   service->key.proto, &service->key.vip);
	snapshot->options =
		kmemdup(options, ringlb_options_size(options), GFP_KERNEL);
	if (!snapshot->options ||
	    (nr_members &&
	     build_scheduler_state(snapshot, service, nr_members))) {
		free_snapshot(&snapshot->rcu);
		return NULL;
	}
	return snapshot;
}

/* @snapshot may be NULL. */
void ringlb_snapshot_free_rcu(struct ringlb_snapshot *snapshot)
{
	if (snapshot)
		call_rcu(&snapshot->rcu, free_snapshot);
}

/* Replaces the snapshot of @service. @snapshot is NULL for a deleted service. */
void ringlb_snapshot_publish(struct ringlb_service *service,
			     struct ringlb_snapshot *snapshot)
{
	service->options = snapshot ? snapshot->options : NULL;
	if (snapshot) {
		WRITE_ONCE(service->idle_timeout,
			   snapshot->options->idle_timeout * HZ);
		WRITE_ONCE(service->gue_port, snapshot->options->gue_port);
		WRITE_ONCE(service->skips_firewall,
			   snapshot->options->firewall ==
				   RINGLB_FIREWALL_NEW_FLOWS);
	}
	ringlb_snapshot_free_rcu(
		rcu_replace_pointer(service->snapshot, snapshot,
				    lockdep_is_held(&service->lb->mutex)));
}
