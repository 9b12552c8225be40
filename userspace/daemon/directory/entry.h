/* SPDX-License-Identifier: GPL-2.0 */
/* A directory entry: what this gateway stores about one flow. */
#ifndef _RINGLBD_DIRECTORY_ENTRY_H
#define _RINGLBD_DIRECTORY_ENTRY_H

#include <sys/queue.h>

#include "flow_map.h"
#include "membership.h"

/*
 * An entry is sent to its owners, and sometimes to one extra recipient: the
 * flow's previous publisher, or the gateway that a record names as its
 * publisher. The owners take the first MAX_COPIES elements of entry.recipients.
 */
static constexpr u32 EXTRA_RECIPIENT = MAX_COPIES;
static constexpr u32 NR_RECIPIENTS = MAX_COPIES + 1;
/* The bits of entry.pending for the owners. */
static constexpr u16 ALL_OWNERS = (1U << MAX_COPIES) - 1;

static_assert(NR_RECIPIENTS <= 16,
	      "entry.pending has a bit for each recipient");

/* What the local flow table holds for an entry's key. */
enum local_state : u8 {
	LOCAL_ABSENT,
	LOCAL_INSTALL_FAILED, /* nothing, although it should hold a replica */
	LOCAL_REPLICA,
	LOCAL_ORIGIN, /* the flow itself, which this gateway publishes */
	LOCAL_SUPERSEDED, /* a flow that another gateway has since published */
};

enum entry_queue_id : u8 {
	QUEUE_NONE,
	QUEUE_UNSENT,
	QUEUE_UNACKED,
};

struct entry {
	struct flow_map_node map_node;

	TAILQ_ENTRY(entry) queue_node;
	struct version version;
	struct flow_path path;
	/* Local time of the last known packet, or of the flow's end. */
	s64 last_seen_ms;
	u32 timeout_ms;
	u32 sent_ms; /* the low bits of the local time of the last send */
	/*
	 * LOCAL_ORIGIN: the last sweep that reported the flow. Otherwise:
	 * directory.install_generation when @local_state was set.
	 */
	u32 generation;
	u16 recipients[NR_RECIPIENTS]; /* member indices, or NO_MEMBER */
	u16 pending; /* bit n: @recipients[n] has not acknowledged @version */
	u8 state, flags; /* as in struct shared_flow */
	enum local_state local_state : 3;
	enum entry_queue_id queue_id : 2;
	bool live : 1; /* false for a tombstone */
	bool owned : 1; /* this gateway is one of the owners */
	bool rebalancing : 1; /* @pending results from a membership change */
};

static inline struct shared_flow entry_get_flow(const struct entry *entry,
						s64 now_ms)
{
	s64 idle_ms = now_ms - entry->last_seen_ms;

	return (struct shared_flow){
		.key = entry->map_node.key,
		.path = entry->path,
		.idle_ms = idle_ms < entry->timeout_ms ? idle_ms :
							 entry->timeout_ms,
		.timeout_ms = entry->timeout_ms,
		.state = entry->state,
		.flags = entry->flags,
	};
}

/* Returns the bits of @entry->pending whose recipient is @member. */
static inline u16 entry_get_recipient_mask(const struct entry *entry,
					   u16 member)
{
	u16 mask = 0;

	for (u32 i = 0; i < NR_RECIPIENTS; i++)
		if (entry->recipients[i] == member)
			mask |= 1U << i;
	return mask;
}

/*
 * Makes @member the extra recipient, unless it is a recipient already. Returns
 * its bits of @entry->pending, or 0 for NO_MEMBER.
 */
static inline u16 entry_add_recipient(struct entry *entry, u16 member)
{
	u16 mask = entry_get_recipient_mask(entry, member);

	if (member == NO_MEMBER)
		return 0;
	if (mask)
		return mask;
	entry->recipients[EXTRA_RECIPIENT] = member;
	return 1U << EXTRA_RECIPIENT;
}

#endif /* _RINGLBD_DIRECTORY_ENTRY_H */
