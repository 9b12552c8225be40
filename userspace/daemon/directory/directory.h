/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One gateway's part of the distributed flow directory. It does no I/O and
 * reads no clock: the caller sets @now_ms, passes events in, then calls
 * directory_run().
 */
#ifndef _RINGLBD_DIRECTORY_DIRECTORY_H
#define _RINGLBD_DIRECTORY_DIRECTORY_H

#include "replication.h"

/* An entry is republished at most this many times per idle timeout. */
static constexpr u32 REFRESHES_PER_TIMEOUT = 4;

/* Operations on the module's flow table. */
struct flow_table_ops {
	/* Adds or refreshes a replica. Returns false on failure. */
	bool (*install)(void *ctx, const struct shared_flow *flow);
	/*
	 * Keeps the flow and returns false if it is idle less than
	 * @min_idle_ms.
	 */
	bool (*remove)(void *ctx, const struct flow_key *key, u32 min_idle_ms);
	/*
	 * Ends a lookup that found no entry, so that the ring selects a
	 * backend.
	 */
	void (*report_not_found)(void *ctx, const struct flow_key *key);
};

struct directory_stats {
	u32 owned; /* live entries of which this gateway is an owner */
	u32 published; /* live entries in LOCAL_ORIGIN */
	u32 uninstalled; /* live entries in LOCAL_INSTALL_FAILED */
	u64 refused; /* entries not added, because of @max_entries or memory */
};

struct directory {
	/* The caller sets these, and the send callback of @replication. */
	const struct flow_table_ops *table;
	void *table_ctx;
	u64 instance; /* this gateway's member.instance */
	u32 max_entries;
	s64 now_ms; /* local monotonic time */
	u64 clock_offset_ms; /* cluster time minus @now_ms */

	struct replication replication;
	s64 membership_changed_ms;
	bool standby; /* every gateway installs a replica of every entry */

	struct flow_map entries;
	u32 started_sweep, finished_sweep; /* sequence numbers, from 1 */
	u32 install_generation; /* an increment retries the failed installs */
	u32 reinstall_generation; /* older replicas may have been deleted */
	u32 scan_bucket; /* where the incremental scan of @entries resumes */
	s64 last_scan_ms;
	struct directory_stats stats;
};

/* Returns false if out of memory. */
[[nodiscard]] bool directory_init(struct directory *dir);
void directory_exit(struct directory *dir);

/*
 * Rebalances the entries for @membership, which must contain @dir->instance and
 * stay valid until the next call has returned.
 */
void directory_set_membership(struct directory *dir,
			      const struct membership *membership, u32 copies,
			      bool standby);

/* Handlers for the flow table's events. */
void directory_handle_new_flow(struct directory *dir,
			       const struct shared_flow *flow);
void directory_handle_deleted_flow(struct directory *dir,
				   const struct shared_flow *flow);

/*
 * A sweep reports every flow in the table that needs replication. After an
 * error, the caller omits directory_finish_sweep().
 */
void directory_start_sweep(struct directory *dir);
void directory_sweep_flow(struct directory *dir,
			  const struct shared_flow *flow);
void directory_finish_sweep(struct directory *dir);

/*
 * Retries the failed installs, and with @reinstall_all the successful ones too.
 */
void directory_retry_installs(struct directory *dir, bool reinstall_all);

/* Handles RECORD_PUT, RECORD_DELETE or RECORD_ACK from a member. */
void directory_receive_record(struct directory *dir,
			      const struct ringlb_endpoint *from,
			      const struct record *record);
/*
 * Sets *@flow and returns true if @key has a live entry that has not expired.
 */
[[nodiscard]] bool directory_lookup(const struct directory *dir,
				    const struct flow_key *key,
				    struct shared_flow *flow);
/* Expires entries, updates replicas and sends queued records. */
void directory_run(struct directory *dir);

static inline u64 directory_get_cluster_time(const struct directory *dir)
{
	return dir->now_ms + dir->clock_offset_ms;
}

static inline void directory_send_record(const struct directory *dir,
					 const struct ringlb_endpoint *to,
					 const struct record *record)
{
	dir->replication.send_record(dir->replication.send_ctx, to, record);
}

#endif /* _RINGLBD_DIRECTORY_DIRECTORY_H */
