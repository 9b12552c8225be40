// SPDX-License-Identifier: GPL-2.0
/*
 * There are two kinds of tombstone. If the backend may still send, as after a
 * flush, the source is reserved: only the same client can have it again. If the
 * connection has closed, any flow can, but the backend may be in TIME-WAIT.
 */
#include "flow/tombstone.h"

/* Linux's TIME-WAIT of 60 s, and the error of its timer. */
#define TIME_WAIT_TIMEOUT (70 * HZ)
/* A backend's retransmissions are at most this far apart (TCP_RTO_MAX). */
#define CONNECTION_TIMEOUT (120 * HZ)

/* There are at most max_flows tombstones, or this many if that is more. */
#define MIN_CAPACITY 65536U
#define BUCKETS_PER_RUN (RINGLB_MAP_NR_BUCKETS / 8)

/**
 * struct tombstone - the source of a removed flow
 * @entry: its key is the hash of the tuple of the backend's packets
 * @client_key: the hash of the tuple of the client's packets
 * @expiry_time: in jiffies
 * @time_wait: if that does not exist, the source is reserved for @client_key
 */
struct tombstone {
	struct ringlb_map_entry entry;
	u64 client_key;
	unsigned long expiry_time;
	struct ringlb_time_wait time_wait;
};

static struct ringlb_flow_table *get_table(const struct ringlb_flow *flow)
{
	return ringlb_get_flow_table(flow->backend->lb);
}

static u64 get_key(const struct ringlb_flow *flow, enum ringlb_dir dir)
{
	struct ringlb_tuple tuple __aligned(SIPHASH_ALIGNMENT);

	memset(&tuple, 0, sizeof(tuple));
	ringlb_flow_get_tuple(flow, dir, &tuple, flow->type.v6);
	return siphash(&tuple, sizeof(tuple),
		       &get_table(flow)->tombstones.secret);
}

static struct tombstone *get_tombstone(struct ringlb_map_entry *entry)
{
	return entry ? container_of(entry, struct tombstone, entry) : NULL;
}

static bool is_expired(const struct tombstone *tombstone)
{
	return time_after_eq(jiffies, tombstone->expiry_time);
}

static void delete_tombstone(struct ringlb_flow_table *table,
			     struct ringlb_map_bucket *bucket,
			     struct tombstone *tombstone)
{
	ringlb_map_delete(bucket, &tombstone->entry);
	atomic_dec(&table->nr_tombstones);
}

/* For how many jiffies the backend of @flow may have state; can be negative. */
static s32 get_lifetime(const struct ringlb_flow *flow, bool *is_time_wait)
{
	s32 idle = ringlb_flow_get_idle(flow);
	s32 lifetime = (s32)READ_ONCE(flow->service->idle_timeout) - idle;
	u16 flags = flow->flags;

	*is_time_wait = false;
	if (!flow->service->protocol->has_connections)
		return lifetime;
	if (flags & RINGLB_F_CLOSED) {
		/* Only the client's FIN leaves an exact sequence number. */
		*is_time_wait = flags & RINGLB_F_ESTABLISHED &&
				flags & RINGLB_F_CLIENT_FIN;
		return *is_time_wait ? TIME_WAIT_TIMEOUT - idle : 0;
	}
	/* A backend sends no data in a handshake, or to an unanswered pickup. */
	if (!(flags & RINGLB_F_ESTABLISHED) &&
	    (flags & RINGLB_F_SYN_SEEN || !(flags & RINGLB_F_REPLIED)))
		return 0;
	return min_t(s32, lifetime, CONNECTION_TIMEOUT);
}

/* For a flow that is about to be unhashed, under its backend's lock. */
void ringlb_tombstone_add(const struct ringlb_flow *flow)
{
	struct ringlb_flow_table *table = get_table(flow);
	u32 capacity = max(READ_ONCE(table->lb->max_flows), MIN_CAPACITY);
	struct ringlb_map_bucket *bucket;
	struct tombstone *tombstone;
	bool is_time_wait;
	s32 lifetime;
	u64 key;

	lifetime = get_lifetime(flow, &is_time_wait);
	/* The backend sends a replica's replies to another gateway. */
	if (lifetime <= 0 || ringlb_flow_is_replica(flow))
		return;
	/* Half of the capacity is left for reservations. */
	if ((u32)atomic_read(&table->nr_tombstones) >=
	    (is_time_wait ? capacity / 2 : capacity))
		return;

	key = get_key(flow, RINGLB_TO_CLIENT);
	bucket = ringlb_map_get_bucket(&table->tombstones, key);
	spin_lock_bh(&bucket->lock);
	tombstone = get_tombstone(ringlb_map_find(bucket, key));
	if (!tombstone) {
		tombstone = get_tombstone(
			ringlb_map_create(bucket, key, sizeof(*tombstone)));
		if (tombstone)
			atomic_inc(&table->nr_tombstones);
	}
	if (tombstone) {
		tombstone->client_key = get_key(flow, RINGLB_TO_BACKEND);
		tombstone->expiry_time = jiffies + lifetime;
		tombstone->time_wait = (struct ringlb_time_wait){
			.exists = is_time_wait,
			.seq = READ_ONCE(flow->state.tcp.seq) + 1,
		};
	}
	spin_unlock_bh(&bucket->lock);
}

/* Copies the unexpired tombstone for the source of @flow, if there is one. */
static bool read_tombstone(const struct ringlb_flow *flow, bool delete,
			   struct tombstone *copy)
{
	struct ringlb_flow_table *table = get_table(flow);
	struct ringlb_map_bucket *bucket;
	struct tombstone *tombstone;
	u64 key;

	if (!atomic_read(&table->nr_tombstones))
		return false;
	key = get_key(flow, RINGLB_TO_CLIENT);
	bucket = ringlb_map_get_bucket(&table->tombstones, key);
	spin_lock_bh(&bucket->lock);
	tombstone = get_tombstone(ringlb_map_find(bucket, key));
	if (tombstone) {
		*copy = *tombstone;
		if (delete)
			delete_tombstone(table, bucket, tombstone);
	}
	spin_unlock_bh(&bucket->lock);
	return tombstone && !is_expired(copy);
}

/* Whether the source of @flow is reserved for another client. */
bool ringlb_tombstone_is_reserved(const struct ringlb_flow *flow)
{
	struct tombstone tombstone;

	return read_tombstone(flow, false, &tombstone) &&
	       !tombstone.time_wait.exists &&
	       tombstone.client_key != get_key(flow, RINGLB_TO_BACKEND);
}

/* Deletes the tombstone for the source of a new @flow, and returns its socket. */
struct ringlb_time_wait ringlb_tombstone_take(const struct ringlb_flow *flow)
{
	struct tombstone tombstone;

	/* The numbers of the same client suit the socket, as without NAT. */
	if (!read_tombstone(flow, true, &tombstone) ||
	    tombstone.client_key == get_key(flow, RINGLB_TO_BACKEND))
		return (struct ringlb_time_wait){};
	return tombstone.time_wait;
}

static void expire_bucket(struct ringlb_flow_table *table,
			  struct ringlb_map_bucket *bucket)
{
	struct rb_node *node, *next;

	spin_lock_bh(&bucket->lock);
	for (node = rb_first(&bucket->root); node; node = next) {
		struct tombstone *tombstone =
			rb_entry(node, struct tombstone, entry.node);

		next = rb_next(node);
		if (is_expired(tombstone))
			delete_tombstone(table, bucket, tombstone);
	}
	spin_unlock_bh(&bucket->lock);
}

/* Frees some of the expired tombstones; called by the garbage collector. */
void ringlb_tombstone_expire(struct ringlb_flow_table *table)
{
	for (u32 i = 0;
	     i < BUCKETS_PER_RUN && atomic_read(&table->nr_tombstones); i++) {
		expire_bucket(table,
			      ringlb_map_get_bucket(&table->tombstones,
						    table->tombstone_cursor++));
		cond_resched();
	}
}
