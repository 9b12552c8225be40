// SPDX-License-Identifier: GPL-2.0
/*
 * The records are a set-associative cache of tuple hashes. A new one replaces
 * the one of its set that would expire first, so a flood of handshakes displaces
 * no record of an established connection. There is no lock: a race loses a
 * record or changes its timeout.
 */
#include <linux/ktime.h>
#include <linux/sizes.h>

#include "base/hash.h"
#include "flow/ended.h"

#define SET_SIZE 8
/* There are up to half as many records as max_flows, within these limits. */
#define MIN_COUNT SZ_64K
#define MAX_COUNT SZ_512K

/* In seconds. The backend of an open connection can send at any later time. */
#define OPEN_TIMEOUT RINGLB_MAX_IDLE_TIMEOUT
#define DEFAULT_TIMEOUT 600

struct ended_flow {
	u32 fingerprint;
	u32 expiry_time; /* in seconds since boot */
};

struct ringlb_ended_flows {
	u32 nr_sets;
	struct ended_flow sets[][SET_SIZE] __aligned(SET_SIZE *
						     sizeof(struct ended_flow));
};

/* Does nothing if the namespace has its records. */
int ringlb_ended_flows_alloc(struct ringlb_net *lb, u32 max_flows)
{
	u32 count = rounddown_pow_of_two(
		clamp_t(u32, max_flows / 2, MIN_COUNT, MAX_COUNT));
	/* One set less leaves room for the header within a power of two. */
	u32 nr_sets = count / SET_SIZE - 1;
	struct ringlb_ended_flows *table;

	if (rcu_access_pointer(lb->ended_flows))
		return 0;
	table = kvzalloc(struct_size(table, sets, nr_sets),
			 GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	table->nr_sets = nr_sets;
	rcu_assign_pointer(lb->ended_flows, table);
	return 0;
}

/* No hook may be running, and no flow be left. */
void ringlb_ended_flows_free(struct ringlb_net *lb)
{
	kvfree(rcu_replace_pointer(lb->ended_flows, NULL,
				   lockdep_is_held(&lb->mutex)));
}

/*
 * Returns the record of @reply. If it has none, returns NULL or, with
 * @create, an expired record that has taken the slot of another.
 */
static struct ended_flow *find_record(const struct ringlb_net *lb,
				      const struct ringlb_tuple *reply,
				      bool create)
{
	struct ringlb_ended_flows *table = rcu_dereference(lb->ended_flows);
	struct ringlb_endpoints endpoints =
		ringlb_tuple_get_endpoints(reply, reply->v6);
	struct ended_flow *set, *oldest;
	u32 fingerprint;

	if (!table)
		return NULL;
	set = table->sets[reciprocal_scale(ringlb_hash_tuple(reply, reply->v6),
					   table->nr_sets)];
	/* Reversed, the tuple gives a second hash. */
	fingerprint = ringlb_hash_endpoints(ringlb_endpoints_reverse(endpoints),
					    reply->proto, reply->vrf,
					    reply->v6);

	oldest = set;
	for (u32 i = 0; i < SET_SIZE; i++) {
		if (READ_ONCE(set[i].fingerprint) == fingerprint)
			return &set[i];
		if (READ_ONCE(set[i].expiry_time) <
		    READ_ONCE(oldest->expiry_time))
			oldest = &set[i];
	}
	if (!create)
		return NULL;
	WRITE_ONCE(oldest->expiry_time, 0);
	WRITE_ONCE(oldest->fingerprint, fingerprint);
	return oldest;
}

static void extend_timeout(struct ended_flow *record, u32 timeout)
{
	u32 expiry_time = ktime_get_seconds() + timeout;

	if (expiry_time > READ_ONCE(record->expiry_time))
		WRITE_ONCE(record->expiry_time, expiry_time);
}

/* Whether the backend may still have a connection for @flow. */
static bool is_open_at_backend(const struct ringlb_flow *flow)
{
	u16 flags = READ_ONCE(flow->flags);

	return flow->service->protocol->has_connections &&
	       !ringlb_flow_is_replica(flow) && flags & RINGLB_F_ESTABLISHED &&
	       (flags & RINGLB_F_ABORTED || !(flags & RINGLB_F_CLOSED));
}

/* @flow has destination NAT only, and is being removed under its backend's lock. */
void ringlb_ended_flow_add(const struct ringlb_flow *flow)
{
	struct ended_flow *record;
	struct ringlb_tuple reply;

	flow->backend->has_ended_flows = true;
	ringlb_flow_get_tuple(flow, RINGLB_TO_CLIENT, &reply, flow->type.v6);
	record = find_record(flow->backend->lb, &reply, true);
	if (record)
		extend_timeout(record, is_open_at_backend(flow) ?
					       OPEN_TIMEOUT :
					       DEFAULT_TIMEOUT);
}

/* Whether @reply has a record. That then lasts as long as the backend sends. */
bool ringlb_ended_flow_renew(const struct ringlb_net *lb,
			     const struct ringlb_tuple *reply)
{
	struct ended_flow *record = find_record(lb, reply, false);

	if (!record || READ_ONCE(record->expiry_time) <= ktime_get_seconds())
		return false;
	extend_timeout(record, DEFAULT_TIMEOUT);
	return true;
}

void ringlb_ended_flow_forget(const struct ringlb_net *lb,
			      const struct ringlb_tuple *reply)
{
	struct ended_flow *record = find_record(lb, reply, false);

	if (record && READ_ONCE(record->expiry_time))
		WRITE_ONCE(record->expiry_time, 0);
}
