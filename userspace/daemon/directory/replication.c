// SPDX-License-Identifier: GPL-2.0
/*
 * Retransmits each entry until every recipient has acknowledged its version.
 * Entries are independent, so a lost datagram delays only the entries in it,
 * and reordering is harmless.
 */
#include "replication.h"

/* The most entries that are in flight. */
static constexpr u32 SEND_WINDOW = 2048;
static constexpr u32 RETRANSMIT_TIMEOUT_MS = 200;

void replication_init(struct replication *replication)
{
	TAILQ_INIT(&replication->unsent);
	TAILQ_INIT(&replication->unacked);
}

static void move_to_queue(struct replication *replication, struct entry *entry,
			  enum entry_queue_id queue_id)
{
	enum entry_queue_id old_id = entry->queue_id;

	if (old_id == QUEUE_UNSENT)
		TAILQ_REMOVE(&replication->unsent, entry, queue_node);
	if (old_id == QUEUE_UNACKED)
		TAILQ_REMOVE(&replication->unacked, entry, queue_node);
	replication->nr_unacked +=
		(queue_id == QUEUE_UNACKED) - (old_id == QUEUE_UNACKED);
	replication->nr_undelivered +=
		(queue_id != QUEUE_NONE) - (old_id != QUEUE_NONE);

	entry->queue_id = queue_id;
	if (queue_id == QUEUE_UNSENT)
		TAILQ_INSERT_TAIL(&replication->unsent, entry, queue_node);
	if (queue_id == QUEUE_UNACKED)
		TAILQ_INSERT_TAIL(&replication->unacked, entry, queue_node);
}

void replication_assign_owners(const struct replication *replication,
			       struct entry *entry)
{
	for (u32 i = 0; i < NR_RECIPIENTS; i++)
		entry->recipients[i] = NO_MEMBER;
	membership_get_owners(replication->membership, &entry->map_node.key,
			      entry->recipients, replication->copies);
	entry->owned = entry_get_recipient_mask(entry, replication->self);
}

void replication_set_pending(struct replication *replication,
			     struct entry *entry, u16 pending)
{
	pending &= ~entry_get_recipient_mask(entry, NO_MEMBER);
	pending &= ~entry_get_recipient_mask(entry, replication->self);

	if (!pending) {
		move_to_queue(replication, entry, QUEUE_NONE);
		replication->nr_rebalancing -= entry->rebalancing;
		entry->rebalancing = false;
	} else if (pending & ~entry->pending &&
		   entry->queue_id != QUEUE_UNSENT) {
		move_to_queue(replication, entry, QUEUE_UNSENT);
	}
	entry->pending = pending;
}

void replication_rebalance_entry(struct replication *replication,
				 struct entry *entry, const u16 *index_map,
				 bool resend_to_all)
{
	u16 previous[NR_RECIPIENTS], pending = ALL_OWNERS;

	for (u32 i = 0; i < NR_RECIPIENTS; i++)
		previous[i] = entry->recipients[i] == NO_MEMBER ?
				      NO_MEMBER :
				      index_map[entry->recipients[i]];
	replication_assign_owners(replication, entry);

	/* Skip the previous owners that have acknowledged this version. */
	for (u32 i = 0; i < MAX_COPIES && !resend_to_all; i++)
		if (!(entry->pending & 1U << i))
			pending &=
				~entry_get_recipient_mask(entry, previous[i]);
	if (entry->pending & 1U << EXTRA_RECIPIENT)
		pending |=
			entry_add_recipient(entry, previous[EXTRA_RECIPIENT]);

	entry->pending = 0;
	replication_set_pending(replication, entry, pending);
	if (entry->pending && !entry->rebalancing) {
		entry->rebalancing = true;
		replication->nr_rebalancing++;
	}
}

void replication_send_entry(const struct replication *replication,
			    const struct entry *entry,
			    const struct ringlb_endpoint *to, s64 now_ms)
{
	struct record record = {
		.type = entry->live ? RECORD_PUT : RECORD_DELETE,
		.flow = entry_get_flow(entry, now_ms),
		.version = entry->version,
	};

	replication->send_record(replication->send_ctx, to, &record);
}

void replication_run(struct replication *replication, s64 now_ms)
{
	const struct member *members = replication->membership->members;
	struct entry *entry;

	while ((entry = TAILQ_FIRST(&replication->unacked)) &&
	       (u32)now_ms - entry->sent_ms >= RETRANSMIT_TIMEOUT_MS) {
		move_to_queue(replication, entry, QUEUE_UNSENT);
		replication->nr_resent++;
	}

	while ((entry = TAILQ_FIRST(&replication->unsent)) &&
	       replication->nr_unacked < SEND_WINDOW) {
		for (u32 i = 0; i < NR_RECIPIENTS; i++)
			if (entry->pending & 1U << i)
				replication_send_entry(
					replication, entry,
					&members[entry->recipients[i]].address,
					now_ms);
		entry->sent_ms = now_ms;
		move_to_queue(replication, entry, QUEUE_UNACKED);
	}
}
