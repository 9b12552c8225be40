/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Queries the owners of an unknown flow, and replies to other gateways'
 * queries.
 */
#ifndef _RINGLBD_DIRECTORY_RESOLVER_H
#define _RINGLBD_DIRECTORY_RESOLVER_H

#include "directory.h"

static constexpr u32 RESOLVER_MAX_QUERIES = 32768;
/*
 * Queries per second, including retries. Each is sent to all of a key's owners.
 */
static constexpr u32 RESOLVER_QUERY_RATE = 20000;

/* Lookups, by result. */
struct resolver_stats {
	u64 found;
	u64 not_found;
	u64 timed_out;
	u64 skipped; /* RESOLVER_MAX_QUERIES were outstanding */
};

TAILQ_HEAD(query_queue, query);

struct resolver {
	/* The caller sets these two. */
	struct directory *dir;
	u32 timeout_ms; /* after this, the module abandons a lookup by itself */

	struct flow_map queries;
	struct query_queue unsent, sent; /* oldest first */
	u32 tokens; /* a token bucket for RESOLVER_QUERY_RATE */
	s64 last_refill_ms;
	struct resolver_stats stats;
};

/* Returns false if out of memory. */
[[nodiscard]] bool resolver_init(struct resolver *resolver);
void resolver_exit(struct resolver *resolver);

/* Handles a miss in the flow table. */
void resolver_start_lookup(struct resolver *resolver,
			   const struct flow_key *key);
/* Handles a record for which record_is_lookup() is true. */
void resolver_receive_record(struct resolver *resolver,
			     const struct ringlb_endpoint *from,
			     const struct record *record);
/* Sends, retries and expires queries. */
void resolver_run(struct resolver *resolver);

#endif /* _RINGLBD_DIRECTORY_RESOLVER_H */
