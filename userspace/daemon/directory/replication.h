/* SPDX-License-Identifier: GPL-2.0 */
/* Reliable delivery of entries to their recipients. */
#ifndef _RINGLBD_DIRECTORY_REPLICATION_H
#define _RINGLBD_DIRECTORY_REPLICATION_H

#include "entry.h"

TAILQ_HEAD(entry_queue, entry);

struct replication {
	/* The caller sets these. */
	void (*send_record)(void *ctx, const struct ringlb_endpoint *to,
			    const struct record *record);
	void *send_ctx;
	const struct membership *membership;
	u16 self; /* this gateway's index in @membership */
	u32 copies; /* owners per key */

	struct entry_queue unsent, unacked; /* oldest first */
	u32 nr_undelivered; /* entries on either queue */
	u32 nr_unacked;
	u32 nr_rebalancing; /* entries with entry.rebalancing set */
	u64 nr_resent;
};

void replication_init(struct replication *replication);

/* Sets @entry->recipients to the key's owners, and updates @entry->owned. */
void replication_assign_owners(const struct replication *replication,
			       struct entry *entry);
/*
 * Sets @entry->pending, without this gateway and unused recipients. Queues the
 * entry if any bit is new, and dequeues it if none is left.
 */
void replication_set_pending(struct replication *replication,
			     struct entry *entry, u16 pending);
/*
 * Recomputes the recipients after a change of @replication->membership, and
 * queues @entry for the owners that lack it, or for all with @resend_to_all.
 * @index_map maps each old member index to the new one, or to NO_MEMBER if that
 * member's session has ended.
 */
void replication_rebalance_entry(struct replication *replication,
				 struct entry *entry, const u16 *index_map,
				 bool resend_to_all);

/* Sends @entry to @to once, regardless of the queues. */
void replication_send_entry(const struct replication *replication,
			    const struct entry *entry,
			    const struct ringlb_endpoint *to, s64 now_ms);
/* Sends queued entries, and retransmits those that are not acknowledged. */
void replication_run(struct replication *replication, s64 now_ms);

#endif /* _RINGLBD_DIRECTORY_REPLICATION_H */
