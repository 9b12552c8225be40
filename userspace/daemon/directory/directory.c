// SPDX-License-Identifier: GPL-2.0
/*
 * Resolves conflicts between versions of an entry, and keeps the local flow
 * table consistent with the winner.
 *
 * The gateway that forwards a flow publishes it, with the time of its last
 * packet as the timestamp. The later timestamp wins, so when a flow moves, its
 * new gateway wins regardless of the order of the records. An entry remains
 * after its publisher fails, until the flow's idle timeout.
 */
#include <sys/param.h>

#include "directory.h"
#include "lib/model/mode.h"

/*
 * The module updates idle times once a second: smaller differences are noise.
 */
static constexpr u32 IDLE_RESOLUTION_MS = 2000;
/* Long enough to override an older record that is still in flight. */
static constexpr u32 TOMBSTONE_TIMEOUT_MS = 5000;
/* The incremental scan visits every entry once per period. */
static constexpr u32 SCAN_PERIOD_MS = 4000;

/* Call with @sign -1 before each change to @entry, and with 1 after it. */
static void update_stats(struct directory *dir, const struct entry *entry,
			 int sign)
{
	if (!entry->live)
		return;
	dir->stats.owned += sign * entry->owned;
	dir->stats.published += sign * (entry->local_state == LOCAL_ORIGIN);
	dir->stats.uninstalled +=
		sign * (entry->local_state == LOCAL_INSTALL_FAILED);
}

static void set_local_state(struct directory *dir, struct entry *entry,
			    enum local_state state)
{
	update_stats(dir, entry, -1);
	entry->local_state = state;
	entry->generation = state == LOCAL_ORIGIN ? dir->started_sweep :
						    dir->install_generation;
	update_stats(dir, entry, 1);
}

/* A new entry is a tombstone with version 0, which any record supersedes. */
static struct entry *add_entry(struct directory *dir,
			       const struct flow_key *key)
{
	struct entry *entry = nullptr;

	if (dir->entries.count < dir->max_entries)
		entry = flow_map_add(&dir->entries, key, sizeof(*entry));
	if (!entry) {
		dir->stats.refused++;
		return nullptr;
	}
	replication_assign_owners(&dir->replication, entry);
	return entry;
}

static struct entry *find_or_add_entry(struct directory *dir,
				       const struct flow_key *key)
{
	return flow_map_find(&dir->entries, key) ?: add_entry(dir, key);
}

static void remove_entry(struct directory *dir, struct entry *entry)
{
	replication_set_pending(&dir->replication, entry, 0);
	update_stats(dir, entry, -1);
	flow_map_remove(&dir->entries, &entry->map_node);
}

static void remove_entry_if_unused(struct directory *dir, struct entry *entry)
{
	if (!entry->owned && !entry->pending &&
	    entry->local_state == LOCAL_ABSENT)
		remove_entry(dir, entry);
}

/* Returns the publisher's member index, or NO_MEMBER if it is not up. */
static u16 find_publisher(const struct directory *dir,
			  const struct entry *entry)
{
	return membership_find_instance(dir->replication.membership,
					entry->version.publisher);
}

/*
 * Queues @entry for its publisher, which sends a tombstone if the flow has
 * ended.
 */
static void verify_with_publisher(struct directory *dir, struct entry *entry)
{
	u16 mask = entry_add_recipient(entry, find_publisher(dir, entry));

	replication_set_pending(&dir->replication, entry,
				entry->pending | mask);
}

/*
 * Stores @flow, or a tombstone if @flow is null, with the later @version.
 * Queues the entry for the recipients in @pending and for its previous
 * publisher.
 */
static void update_entry(struct directory *dir, struct entry *entry,
			 const struct shared_flow *flow, struct version version,
			 u16 pending)
{
	if (entry->live && entry->version.publisher != version.publisher)
		pending |=
			entry_add_recipient(entry, find_publisher(dir, entry));

	update_stats(dir, entry, -1);
	entry->version = version;
	entry->live = flow;
	entry->last_seen_ms = dir->now_ms;
	if (flow) {
		entry->path = flow->path;
		entry->last_seen_ms -= flow->idle_ms;
		entry->timeout_ms = flow->timeout_ms;
		entry->state = flow->state;
		entry->flags = flow->flags;
	}
	update_stats(dir, entry, 1);

	/* Clearing @entry->pending makes every bit new, which forces a send. */
	pending |= entry->pending;
	entry->pending = 0;
	replication_set_pending(&dir->replication, entry, pending);
}

/* @timestamp is raised if necessary, to supersede the current version. */
static void publish_entry(struct directory *dir, struct entry *entry,
			  const struct shared_flow *flow, u64 timestamp)
{
	struct version version = { timestamp, dir->instance };

	if (timestamp <= entry->version.timestamp)
		version.timestamp = entry->version.timestamp + 1;
	update_entry(dir, entry, flow, version, ALL_OWNERS);
	set_local_state(dir, entry, flow ? LOCAL_ORIGIN : LOCAL_ABSENT);
}

/*
 * Publishes a tombstone with the lowest possible timestamp. The flow has left
 * this gateway but may not have ended, so a later packet elsewhere must win.
 */
static void withdraw_entry(struct directory *dir, struct entry *entry)
{
	publish_entry(dir, entry, nullptr, 0);
}

/*
 * Updates the flow table for an entry that another gateway published.
 *
 * A superseded flow is removed, unless it still receives packets: then the next
 * sweep publishes it again. If its replies may still arrive here, a replica
 * replaces it, which also raises an event if the client's packets return.
 */
static void sync_flow_table(struct directory *dir, struct entry *entry)
{
	const struct shared_flow flow = entry_get_flow(entry, dir->now_ms);
	bool needs_replica = entry->live && dir->standby;

	if (entry->local_state == LOCAL_SUPERSEDED) {
		if (!dir->table->remove(dir->table_ctx, &flow.key,
					IDLE_RESOLUTION_MS))
			return;
		if (entry->live && !needs_replica &&
		    mode_get_info(entry->path.mode)->dnat)
			dir->table->install(dir->table_ctx, &flow);
	} else if (entry->local_state == LOCAL_REPLICA && !needs_replica) {
		dir->table->remove(dir->table_ctx, &flow.key, 0);
	}

	if (!needs_replica)
		set_local_state(dir, entry, LOCAL_ABSENT);
	else if (dir->table->install(dir->table_ctx, &flow))
		set_local_state(dir, entry, LOCAL_REPLICA);
	else
		set_local_state(dir, entry, LOCAL_INSTALL_FAILED);
}

void directory_handle_new_flow(struct directory *dir,
			       const struct shared_flow *flow)
{
	struct entry *entry = find_or_add_entry(dir, &flow->key);

	if (entry)
		publish_entry(dir, entry, flow,
			      directory_get_cluster_time(dir));
}

void directory_handle_deleted_flow(struct directory *dir,
				   const struct shared_flow *flow)
{
	struct entry *entry = flow_map_find(&dir->entries, &flow->key);

	if (!entry || !entry->live)
		return;
	if (flow->state == RINGLB_FLOW_CLOSED)
		publish_entry(dir, entry, nullptr,
			      directory_get_cluster_time(dir));
	else if (entry->local_state == LOCAL_ORIGIN)
		withdraw_entry(dir, entry);
}

void directory_start_sweep(struct directory *dir)
{
	dir->started_sweep++;
}

/*
 * True if @entry has @local_path and its publisher is not up. This gateway then
 * publishes its local flow, even if that flow is idle.
 */
static bool is_orphaned(const struct directory *dir, const struct entry *entry,
			const struct flow_path *local_path)
{
	return flow_path_equal(&entry->path, local_path) &&
	       find_publisher(dir, entry) == NO_MEMBER;
}

static bool needs_refresh(const struct directory *dir,
			  const struct entry *entry,
			  const struct shared_flow *flow)
{
	s64 age_ms = dir->now_ms - entry->last_seen_ms;
	s64 period_ms = flow->timeout_ms / REFRESHES_PER_TIMEOUT;

	return !flow_path_equal(&entry->path, &flow->path) ||
	       entry->timeout_ms != flow->timeout_ms ||
	       (age_ms >= period_ms &&
		age_ms - flow->idle_ms > MIN(period_ms, IDLE_RESOLUTION_MS));
}

void directory_sweep_flow(struct directory *dir, const struct shared_flow *flow)
{
	u64 timestamp = directory_get_cluster_time(dir) - flow->idle_ms;
	struct entry *entry = find_or_add_entry(dir, &flow->key);

	if (!entry)
		return;
	if (entry->local_state == LOCAL_ORIGIN) {
		entry->generation = dir->started_sweep;
		if (needs_refresh(dir, entry, flow))
			publish_entry(dir, entry, flow, timestamp);
	} else if (timestamp > entry->version.timestamp + IDLE_RESOLUTION_MS ||
		   entry->version.publisher == dir->instance ||
		   (entry->live && is_orphaned(dir, entry, &flow->path))) {
		publish_entry(dir, entry, flow, timestamp);
	} else {
		set_local_state(dir, entry, LOCAL_SUPERSEDED);
	}
}

void directory_finish_sweep(struct directory *dir)
{
	dir->finished_sweep = dir->started_sweep;
}

/* Records that @member has the current version. May free @entry. */
static void mark_acknowledged(struct directory *dir, struct entry *entry,
			      u16 member)
{
	replication_set_pending(
		&dir->replication, entry,
		entry->pending & ~entry_get_recipient_mask(entry, member));
	remove_entry_if_unused(dir, entry);
}

/*
 * Applies a @record whose version is later than @entry's. Returns false if this
 * gateway has overridden it with a still later version.
 */
static bool apply_record(struct directory *dir, struct entry *entry, u16 sender,
			 const struct record *record)
{
	const struct shared_flow previous = entry_get_flow(entry, dir->now_ms);
	const struct shared_flow *flow =
		record->type == RECORD_PUT ? &record->flow : nullptr;

	/*
	 * If this gateway is not an owner, the sender may consider an owner
	 * down and use this gateway in its place. So keep the entry until each
	 * owner has acknowledged it, or is down in the local membership too.
	 */
	update_entry(dir, entry, flow, record->version,
		     entry->owned ? 0 : ALL_OWNERS);

	if (entry->local_state == LOCAL_ORIGIN) {
		/* For example, this gateway's record from before a restart. */
		if (flow && is_orphaned(dir, entry, &previous.path)) {
			publish_entry(dir, entry, &previous, 0);
			return false;
		}
		set_local_state(dir, entry, LOCAL_SUPERSEDED);
	} else if (flow && record->version.publisher == dir->instance) {
		/* The flow ended here while the sender was unreachable. */
		withdraw_entry(dir, entry);
		return false;
	}

	/* A record that is not from its publisher may be stale. */
	if (flow && find_publisher(dir, entry) != sender)
		verify_with_publisher(dir, entry);
	sync_flow_table(dir, entry);
	return true;
}

void directory_receive_record(struct directory *dir,
			      const struct ringlb_endpoint *from,
			      const struct record *record)
{
	struct entry *entry = flow_map_find(&dir->entries, &record->flow.key);
	u16 sender = membership_find_address(dir->replication.membership, from);
	struct record ack = *record;
	int order;

	if (record->type == RECORD_ACK) {
		if (entry &&
		    !version_compare(&record->version, &entry->version))
			mark_acknowledged(dir, entry, sender);
		return;
	}

	entry = entry ?: add_entry(dir, &record->flow.key);
	order = entry ? version_compare(&record->version, &entry->version) : 0;
	if (order < 0 ||
	    (order > 0 && !apply_record(dir, entry, sender, record))) {
		/*
		 * The local version is later, so it replaces the
		 * acknowledgment.
		 */
		replication_send_entry(&dir->replication, entry, from,
				       dir->now_ms);
		return;
	}

	ack.type = RECORD_ACK;
	directory_send_record(dir, from, &ack);
	if (entry)
		mark_acknowledged(dir, entry, sender);
}

static bool has_expired(const struct directory *dir, const struct entry *entry)
{
	s64 age_ms = dir->now_ms - entry->last_seen_ms;

	if (!entry->live)
		return !entry->pending && age_ms > TOMBSTONE_TIMEOUT_MS;
	return entry->local_state != LOCAL_ORIGIN &&
	       age_ms >= entry->timeout_ms;
}

bool directory_lookup(const struct directory *dir, const struct flow_key *key,
		      struct shared_flow *flow)
{
	const struct entry *entry = flow_map_find(&dir->entries, key);

	if (!entry || !entry->live || has_expired(dir, entry))
		return false;
	*flow = entry_get_flow(entry, dir->now_ms);
	return true;
}

/* Compares sequence numbers that may wrap. */
static bool is_before(u32 a, u32 b)
{
	return (int)(b - a) > 0;
}

static bool needs_table_sync(const struct directory *dir,
			     const struct entry *entry)
{
	switch (entry->local_state) {
	case LOCAL_ABSENT:
		return entry->live && dir->standby;
	case LOCAL_INSTALL_FAILED:
		return entry->generation != dir->install_generation ||
		       !dir->standby;
	case LOCAL_REPLICA:
		return is_before(entry->generation,
				 dir->reinstall_generation) ||
		       !dir->standby;
	case LOCAL_ORIGIN:
		return false;
	case LOCAL_SUPERSEDED:
		return true;
	}
	unreachable();
}

static void scan_entry(void *ctx, void *item)
{
	struct directory *dir = ctx;
	struct entry *entry = item;

	/* A complete sweep did not report the flow, so its event was lost. */
	if (entry->local_state == LOCAL_ORIGIN &&
	    is_before(entry->generation, dir->finished_sweep))
		withdraw_entry(dir, entry);

	if (has_expired(dir, entry)) {
		remove_entry(dir, entry);
		return;
	}
	if (needs_table_sync(dir, entry))
		sync_flow_table(dir, entry);
	remove_entry_if_unused(dir, entry);
}

/* Scans a number of buckets proportional to the time since the last scan. */
static void scan_entries(struct directory *dir)
{
	const u32 nr_buckets = dir->entries.nr_buckets;
	u64 count = (u64)(dir->now_ms - dir->last_scan_ms) * nr_buckets /
		    SCAN_PERIOD_MS;

	if (!count)
		return;
	count = MIN(count, nr_buckets - dir->scan_bucket);
	flow_map_visit_buckets(&dir->entries, dir->scan_bucket,
			       dir->scan_bucket + count, scan_entry, dir);
	dir->scan_bucket = (dir->scan_bucket + count) % nr_buckets;
	dir->last_scan_ms = dir->now_ms;
}

void directory_run(struct directory *dir)
{
	scan_entries(dir);
	replication_run(&dir->replication, dir->now_ms);
}

void directory_retry_installs(struct directory *dir, bool reinstall_all)
{
	dir->install_generation++;
	if (reinstall_all)
		dir->reinstall_generation = dir->install_generation;
}

struct rebalance {
	struct directory *dir;
	const struct membership *old;
	/* From an index in @old to the new index of the same session. */
	u16 index_map[MAX_GATEWAYS];
};

static void rebalance_entry(void *ctx, void *item)
{
	struct rebalance *rebalance = ctx;
	struct directory *dir = rebalance->dir;
	struct entry *entry = item;
	u16 old_index = membership_find_instance(rebalance->old,
						 entry->version.publisher);
	bool was_member = old_index != NO_MEMBER;
	bool same_session = was_member &&
			    rebalance->index_map[old_index] != NO_MEMBER;

	/* A publisher whose session ended may not have reached every owner. */
	update_stats(dir, entry, -1);
	replication_rebalance_entry(&dir->replication, entry,
				    rebalance->index_map,
				    was_member && !same_session);
	update_stats(dir, entry, 1);

	/* The flow may have ended while its publisher was disconnected. */
	if (entry->live && !same_session)
		verify_with_publisher(dir, entry);
	remove_entry_if_unused(dir, entry);
}

void directory_set_membership(struct directory *dir,
			      const struct membership *membership, u32 copies,
			      bool standby)
{
	struct replication *replication = &dir->replication;
	struct rebalance rebalance = { .dir = dir,
				       .old = replication->membership };

	replication->membership = membership;
	replication->self = membership_find_instance(membership, dir->instance);
	replication->copies = copies;
	dir->membership_changed_ms = dir->now_ms;
	dir->standby = standby;
	if (!rebalance.old)
		return;

	for (u32 i = 0; i < rebalance.old->count; i++) {
		const struct member *old = &rebalance.old->members[i];
		u16 index = membership_find_address(membership, &old->address);

		if (index != NO_MEMBER &&
		    membership->members[index].session != old->session)
			index = NO_MEMBER;
		rebalance.index_map[i] = index;
	}
	flow_map_visit_all(&dir->entries, rebalance_entry, &rebalance);
}

bool directory_init(struct directory *dir)
{
	replication_init(&dir->replication);
	dir->last_scan_ms = dir->now_ms;
	return flow_map_init(&dir->entries);
}

void directory_exit(struct directory *dir)
{
	flow_map_exit(&dir->entries);
}
