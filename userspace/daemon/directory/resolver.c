// SPDX-License-Identifier: GPL-2.0
/*
 * Remote flow lookup. A query goes to all of a key's owners at once, and the
 * first RECORD_FOUND is installed in the flow table. If all reply
 * RECORD_NOT_FOUND, the module selects a backend from its ring.
 */
#include <sys/param.h>

#include "resolver.h"

static constexpr u32 RETRY_INTERVAL_MS = 125;
/* After this time, one owner's negative reply ends a query. */
static constexpr u32 SLOW_PEER_TIMEOUT_MS = 500;
static constexpr u32 MAX_BURST = RESOLVER_QUERY_RATE / 10;
/*
 * For this long after a membership change, the previous owner is queried too.
 */
static constexpr u32 REBALANCE_PERIOD_MS = 10000;

struct query {
	struct flow_map_node map_node;
	s64 started_ms, sent_ms;
	u16 negative_replies; /* bit n: the owner of rank n lacks the entry */
	struct query_queue *queue; /* the one that holds @queue_node */

	TAILQ_ENTRY(query) queue_node;
};

/* Fills @owners, and returns a mask of those whose reply is outstanding. */
static u16 get_pending_owners(const struct resolver *resolver,
			      struct query *query, u16 owners[MAX_COPIES + 1])
{
	const struct directory *dir = resolver->dir;
	const struct replication *replication = &dir->replication;
	bool rebalancing = dir->now_ms - dir->membership_changed_ms <
			   REBALANCE_PERIOD_MS;
	u32 count = membership_get_owners(replication->membership,
					  &query->map_node.key, owners,
					  replication->copies + rebalancing);

	/* The ranks in @negative_replies are valid for one membership only. */
	if (query->sent_ms <= dir->membership_changed_ms)
		query->negative_replies = 0;
	for (u32 i = 0; i < count; i++)
		if (owners[i] == replication->self)
			query->negative_replies |= 1U << i;

	/* The other owners may be down, and most flows have no entry. */
	if (query->negative_replies && !rebalancing &&
	    dir->now_ms - query->started_ms >= SLOW_PEER_TIMEOUT_MS)
		return 0;
	return ((1U << count) - 1) & ~query->negative_replies;
}

static void remove_query(struct resolver *resolver, struct query *query)
{
	TAILQ_REMOVE(query->queue, query, queue_node);
	flow_map_remove(&resolver->queries, &query->map_node);
}

static bool install_flow(struct resolver *resolver,
			 const struct shared_flow *flow)
{
	const struct directory *dir = resolver->dir;

	if (!dir->table->install(dir->table_ctx, flow))
		return false;
	resolver->stats.found++;
	return true;
}

static bool resolve_locally(struct resolver *resolver,
			    const struct flow_key *key)
{
	struct shared_flow flow;

	return directory_lookup(resolver->dir, key, &flow) &&
	       install_flow(resolver, &flow);
}

static void finish_unresolved(struct resolver *resolver, struct query *query)
{
	const struct directory *dir = resolver->dir;

	/* Rebalancing may have moved the entry here since the query started. */
	if (!resolve_locally(resolver, &query->map_node.key)) {
		dir->table->report_not_found(dir->table_ctx,
					     &query->map_node.key);
		resolver->stats.not_found++;
	}
	remove_query(resolver, query);
}

void resolver_start_lookup(struct resolver *resolver,
			   const struct flow_key *key)
{
	struct query *query = nullptr;

	if (flow_map_find(&resolver->queries, key) ||
	    resolve_locally(resolver, key))
		return;
	if (resolver->queries.count < RESOLVER_MAX_QUERIES)
		query = flow_map_add(&resolver->queries, key, sizeof(*query));
	if (!query) {
		resolver->stats.skipped++;
		return;
	}
	query->started_ms = resolver->dir->now_ms;
	query->queue = &resolver->unsent;
	TAILQ_INSERT_TAIL(query->queue, query, queue_node);
}

static void send_reply(const struct directory *dir,
		       const struct ringlb_endpoint *to,
		       const struct flow_key *key)
{
	struct record reply = { .type = RECORD_NOT_FOUND, .flow.key = *key };

	if (directory_lookup(dir, key, &reply.flow))
		reply.type = RECORD_FOUND;
	directory_send_record(dir, to, &reply);
}

/* Returns true if no other owner's reply is outstanding. */
static bool record_negative_reply(struct resolver *resolver,
				  struct query *query,
				  const struct ringlb_endpoint *from)
{
	u16 sender = membership_find_address(
		resolver->dir->replication.membership, from);
	u16 owners[MAX_COPIES + 1];
	u16 pending = get_pending_owners(resolver, query, owners);

	for (u32 i = 0; pending >> i; i++)
		if (owners[i] == sender)
			query->negative_replies |= 1U << i;
	return !(pending & ~query->negative_replies);
}

void resolver_receive_record(struct resolver *resolver,
			     const struct ringlb_endpoint *from,
			     const struct record *record)
{
	struct query *query;

	if (record->type == RECORD_QUERY) {
		send_reply(resolver->dir, from, &record->flow.key);
		return;
	}
	query = flow_map_find(&resolver->queries, &record->flow.key);
	if (!query)
		return;
	/* A flow that cannot be installed counts as a negative reply. */
	if (record->type == RECORD_FOUND &&
	    install_flow(resolver, &record->flow))
		remove_query(resolver, query);
	else if (record_negative_reply(resolver, query, from))
		finish_unresolved(resolver, query);
}

static void send_query(struct resolver *resolver, struct query *query)
{
	struct record record = { RECORD_QUERY,
				 .flow.key = query->map_node.key };
	const struct directory *dir = resolver->dir;
	const struct member *members = dir->replication.membership->members;
	u16 owners[MAX_COPIES + 1];
	u16 pending = get_pending_owners(resolver, query, owners);

	if (!pending) {
		finish_unresolved(resolver, query);
		return;
	}
	for (u32 i = 0; pending >> i; i++)
		if (pending & 1U << i)
			directory_send_record(dir, &members[owners[i]].address,
					      &record);
	resolver->tokens--;
	query->sent_ms = dir->now_ms;
	TAILQ_REMOVE(query->queue, query, queue_node);
	query->queue = &resolver->sent;
	TAILQ_INSERT_TAIL(query->queue, query, queue_node);
}

/* Sends the queries of @queue that were last sent at least @min_age_ms ago. */
static void process_queue(struct resolver *resolver, struct query_queue *queue,
			  u32 min_age_ms)
{
	const s64 now_ms = resolver->dir->now_ms;
	struct query *query, *next;

	for (query = TAILQ_FIRST(queue); query; query = next) {
		next = TAILQ_NEXT(query, queue_node);
		if (now_ms - query->started_ms >= resolver->timeout_ms) {
			resolver->stats.timed_out++;
			remove_query(resolver, query);
		} else if (resolver->tokens &&
			   now_ms - query->sent_ms >= min_age_ms) {
			send_query(resolver, query);
		} else {
			break;
		}
	}
}

void resolver_run(struct resolver *resolver)
{
	s64 elapsed_ms = resolver->dir->now_ms - resolver->last_refill_ms;
	s64 tokens =
		resolver->tokens + elapsed_ms * (RESOLVER_QUERY_RATE / 1000);

	resolver->tokens = MIN(tokens, MAX_BURST);
	resolver->last_refill_ms = resolver->dir->now_ms;

	/*
	 * New queries take tokens first: a retry is less likely to get a reply.
	 */
	process_queue(resolver, &resolver->unsent, 0);
	process_queue(resolver, &resolver->sent, RETRY_INTERVAL_MS);
}

bool resolver_init(struct resolver *resolver)
{
	TAILQ_INIT(&resolver->unsent);
	TAILQ_INIT(&resolver->sent);
	resolver->last_refill_ms = resolver->dir->now_ms;
	resolver->tokens = MAX_BURST;
	return flow_map_init(&resolver->queries);
}

void resolver_exit(struct resolver *resolver)
{
	flow_map_exit(&resolver->queries);
}
