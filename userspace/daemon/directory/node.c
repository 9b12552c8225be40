// SPDX-License-Identifier: GPL-2.0
/*
 * Tracks which peers are up by heartbeats, packs records into datagrams, and
 * dispatches received records to the directory or the resolver.
 */
#include <sodium.h>

#include "node.h"

/* This many consecutive heartbeats must be lost before a peer times out. */
static constexpr u32 HEARTBEATS_PER_TIMEOUT = 10;

static void transfer_status(struct codec *codec, struct node_status *status)
{
	codec_transfer_field(codec, status->instance);
	codec_transfer_field(codec, status->cluster_time_ms);
	for (u32 i = 0; i < NR_DIGESTS; i++)
		codec_transfer_field(codec, status->digests[i]);
	codec_transfer_field(codec, status->owned);
	codec_transfer_field(codec, status->published);
	codec_transfer_field(codec, status->converged);
	codec->failed |= status->cluster_time_ms > MAX_TIMESTAMP;
}

struct node_status node_get_status(const struct node *node)
{
	const struct directory *dir = &node->dir;
	struct node_status status = {
		.instance = dir->instance,
		.cluster_time_ms = directory_get_cluster_time(dir),
		.owned = dir->stats.owned,
		.published = dir->stats.published,
		.converged = !node->membership_stale &&
			     !dir->replication.nr_rebalancing &&
			     dir->finished_sweep,
	};

	memcpy(status.digests, node->digests, sizeof(status.digests));
	return status;
}

static int compare_address_to_peer(const void *address, const void *item)
{
	const struct peer *peer = item;

	return ringlb_endpoint_cmp(address, &peer->link.address);
}

static struct peer *find_peer(const struct node *node,
			      const struct ringlb_endpoint *address)
{
	if (!node->nr_peers)
		return nullptr;
	return bsearch(address, node->peers, node->nr_peers,
		       sizeof(*node->peers), compare_address_to_peer);
}

/* Overwrites the first NODE_STATUS_LEN bytes of @payload with the status. */
static void send_payload(struct node *node, struct peer *peer,
			 enum link_message_type type, u8 *payload, size_t len)
{
	struct codec codec = codec_make_writer(payload, NODE_STATUS_LEN);
	struct node_status status = node_get_status(node);
	u8 datagram[LINK_MAX_DATAGRAM];

	/* During the handshake, the membership does not yet include @peer. */
	status.converged &= type == LINK_DATA;
	transfer_status(&codec, &status);
	len = link_seal(&peer->link, &node->self, type, payload, len, datagram);
	node->ops->send_datagram(node->ctx, &peer->link.address, datagram, len);
}

/* Sends a datagram that has the status and no records. */
static void send_heartbeat(struct node *node, struct peer *peer,
			   enum link_message_type type)
{
	u8 payload[NODE_STATUS_LEN];

	send_payload(node, peer, type, payload, sizeof(payload));
}

static void flush_peer(struct node *node, struct peer *peer)
{
	if (peer->link.up)
		send_payload(node, peer, LINK_DATA, peer->tx_buffer,
			     peer->tx_len);
	peer->tx_len = NODE_STATUS_LEN;
}

static void flush_all_peers(struct node *node)
{
	for (struct peer *peer = node->tx_peers; peer; peer = peer->tx_next) {
		flush_peer(node, peer);
		free(peer->tx_buffer);
		peer->tx_buffer = nullptr;
	}
	node->tx_peers = nullptr;
}

static bool append_record(struct peer *peer, const struct record *record)
{
	struct codec codec = codec_make_writer(peer->tx_buffer + peer->tx_len,
					       LINK_MAX_PAYLOAD - peer->tx_len);

	if (!record_write(&codec, record))
		return false;
	peer->tx_len = codec.position - peer->tx_buffer;
	return true;
}

/* Drops @record on any failure: retransmission recovers it, as after a loss. */
static void send_record(void *ctx, const struct ringlb_endpoint *to,
			const struct record *record)
{
	struct node *node = ctx;
	struct peer *peer = find_peer(node, to);

	if (!peer)
		return;
	if (!peer->tx_buffer) {
		peer->tx_buffer = malloc(LINK_MAX_PAYLOAD);
		if (!peer->tx_buffer)
			return;
		peer->tx_len = NODE_STATUS_LEN;
		peer->tx_next = node->tx_peers;
		node->tx_peers = peer;
	}
	if (!append_record(peer, record)) {
		flush_peer(node, peer);
		append_record(peer, record);
	}
}

/* If out of memory, returns false and leaves @node->membership_stale set. */
static bool update_membership(struct node *node)
{
	struct member *members = calloc(node->nr_peers + 1, sizeof(*members));
	struct membership *membership;
	u32 count = 1;

	if (!members)
		return false;
	members[0].address = node->self.address;
	members[0].instance = node->dir.instance;
	for (u32 i = 0; i < node->nr_peers; i++) {
		const struct peer *peer = &node->peers[i];

		if (peer->link.up)
			members[count++] =
				(struct member){ peer->link.address,
						 peer->status.instance,
						 peer->session };
	}
	membership = membership_alloc(members, count);
	free(members);
	if (!membership)
		return false;

	directory_set_membership(&node->dir, membership, node->copies,
				 node_is_standby(node));
	membership_free(node->membership);
	node->membership = membership;
	node->membership_stale = false;
	node->membership_session = node->last_session;
	return true;
}

static void count_rejection(struct node *node, struct peer *peer,
			    enum reject_reason reason)
{
	node->reject_counts[reason]++;
	if (peer && !peer->link.up)
		peer->last_reject = reason;
}

static bool are_records_valid(struct codec payload)
{
	struct record record;

	while (payload.position < payload.end)
		if (!record_read(&payload, &record))
			return false;
	return !payload.failed;
}

static void dispatch_records(struct node *node, const struct peer *peer,
			     struct codec *payload)
{
	const struct ringlb_endpoint *from = &peer->link.address;
	/*
	 * A new session joins at the next tick. Until then @peer retransmits.
	 */
	bool is_member = peer->session <= node->membership_session;
	struct record record;

	while (payload->position < payload->end &&
	       record_read(payload, &record)) {
		if (record_is_lookup(&record))
			resolver_receive_record(&node->resolver, from, &record);
		else if (is_member)
			directory_receive_record(&node->dir, from, &record);
	}
}

/*
 * The cluster time is the maximum of all gateways' clocks, so it never
 * decreases.
 */
static void update_peer_status(struct node *node, struct peer *peer,
			       const struct node_status *status)
{
	peer->status = *status;
	peer->last_receive_ms = node->dir.now_ms;
	if (status->cluster_time_ms > directory_get_cluster_time(&node->dir))
		node->dir.clock_offset_ms =
			status->cluster_time_ms - node->dir.now_ms;
}

static void start_session(struct node *node, struct peer *peer)
{
	peer->session = ++node->last_session;
	peer->last_reject = REJECT_NONE;
	peer->tx_len = NODE_STATUS_LEN;
	node->membership_stale = true;
	node->ops->peer_changed(node->ctx, peer);
	send_heartbeat(node, peer, LINK_DATA);
}

void node_receive_datagram(struct node *node,
			   const struct ringlb_endpoint *from, u8 *datagram,
			   size_t len)
{
	struct peer *peer = find_peer(node, from);
	struct node_status status = {};
	enum link_result result;
	struct codec payload;

	if (!peer) {
		count_rejection(node, nullptr, REJECT_UNKNOWN_PEER);
		return;
	}
	result = link_open(&peer->link, &node->self, datagram, len, &payload);
	switch (result) {
	case LINK_BAD_VERSION:
		count_rejection(node, peer, REJECT_VERSION);
		return;
	case LINK_AUTH_FAILED:
		count_rejection(node, peer, REJECT_KEY);
		return;
	case LINK_REPLAYED:
		count_rejection(node, peer, REJECT_REPLAY);
		return;
	case LINK_HELLO_RECEIVED:
		send_heartbeat(node, peer, LINK_HELLO_ACK);
		return;
	case LINK_SESSION_STARTED:
	case LINK_IN_ORDER:
	case LINK_REORDERED:
		break;
	}

	transfer_status(&payload, &status);
	if (!are_records_valid(payload) ||
	    status.instance == node->dir.instance) {
		if (result == LINK_SESSION_STARTED) {
			peer->link.up = false;
			node->membership_stale = true;
		}
		count_rejection(node, peer, REJECT_MALFORMED);
		return;
	}
	if (result != LINK_REORDERED)
		update_peer_status(node, peer, &status);
	if (result == LINK_SESSION_STARTED)
		start_session(node, peer);
	dispatch_records(node, peer, &payload);
}

/* Times out sessions, sends heartbeats and updates @node->ready. */
static void run_peer_timers(struct node *node)
{
	const s64 now_ms = node->dir.now_ms;
	const u32 timeout_ms = node->peer_timeout_ms;
	bool startup_timed_out = now_ms - node->started_ms >= timeout_ms;
	bool ready = node->dir.finished_sweep;

	for (u32 i = 0; i < node->nr_peers; i++) {
		struct peer *peer = &node->peers[i];

		if (peer->link.up &&
		    now_ms - peer->last_receive_ms >= timeout_ms) {
			peer->link.up = false;
			node->membership_stale = true;
			node->ops->peer_changed(node->ctx, peer);
		}
		if (now_ms - peer->last_heartbeat_ms >=
		    timeout_ms / HEARTBEATS_PER_TIMEOUT) {
			send_heartbeat(node, peer,
				       peer->link.up ? LINK_DATA : LINK_HELLO);
			peer->last_heartbeat_ms = now_ms;
		}
		ready &= peer->link.up ? peer->status.converged :
					 startup_timed_out;
	}
	node->ready |= ready;
	node->last_tick_ms = now_ms;
}

void node_run(struct node *node)
{
	if (node->dir.now_ms - node->last_tick_ms >= NODE_TICK_MS / 2) {
		run_peer_timers(node);
		if (node->membership_stale)
			update_membership(node);
	}
	resolver_run(&node->resolver);
	directory_run(&node->dir);
	flush_all_peers(node);
}

static u64 compute_cluster_digest(const struct node_config *config)
{
	u8 hash[crypto_generichash_BYTES_MIN], copies = config->copies;
	struct codec codec = codec_make_reader(hash, sizeof(hash));
	crypto_generichash_state state;

	crypto_generichash_init(&state, nullptr, 0, sizeof(hash));
	crypto_generichash_update(&state, &copies, sizeof(copies));
	for (u32 i = 0; i < config->nr_gateways; i++)
		crypto_generichash_update(&state, (u8 *)&config->gateways[i],
					  RINGLB_ENDPOINT_LEN);
	crypto_generichash_final(&state, hash, sizeof(hash));
	return codec_transfer_uint(&codec, 0, sizeof(u64));
}

bool node_configure(struct node *node, const struct node_config *config)
{
	struct peer *peers = calloc(config->nr_gateways, sizeof(*peers));
	u32 count = 0;

	if (!peers)
		return false;
	flush_all_peers(node);
	for (u32 i = 0; i < config->nr_gateways; i++) {
		const struct ringlb_endpoint *address = &config->gateways[i];
		const struct peer *old = find_peer(node, address);

		if (old) {
			peers[count++] = *old;
		} else if (ringlb_endpoint_cmp(address,
					       &config->self.address)) {
			struct peer *peer = &peers[count++];

			link_init(&peer->link, address);
			peer->last_heartbeat_ms =
				node->dir.now_ms - config->peer_timeout_ms;
			peer->last_reject = REJECT_NONE;
		}
	}
	free(node->peers);
	node->peers = peers;
	node->nr_peers = count;
	node->self = config->self;
	node->copies = config->copies;
	node->peer_timeout_ms = config->peer_timeout_ms;
	node->resolver.timeout_ms = config->lookup_timeout_ms;
	node->digests[DIGEST_CLUSTER] = compute_cluster_digest(config);
	node->membership_stale = true;
	return true;
}

struct node *node_alloc(const struct node_ops *ops, void *ctx,
			const struct node_config *config, s64 now_ms,
			u64 realtime_ms)
{
	struct node *node = calloc(1, sizeof(*node));

	if (!node)
		return nullptr;
	node->ops = ops;
	node->ctx = ctx;
	node->started_ms = now_ms;
	node->last_tick_ms = now_ms - NODE_TICK_MS;
	node->dir = (struct directory){
		.table = &ops->table,
		.table_ctx = ctx,
		.max_entries = RINGLB_DEFAULT_MAX_FLOWS,
		.now_ms = now_ms,
		.clock_offset_ms = realtime_ms - now_ms,
		.replication = { .send_record = send_record, .send_ctx = node },
	};
	node->resolver.dir = &node->dir;
	randombytes_buf(&node->dir.instance, sizeof(node->dir.instance));

	if (directory_init(&node->dir) && resolver_init(&node->resolver) &&
	    node_configure(node, config) && update_membership(node))
		return node;
	node_free(node);
	return nullptr;
}

void node_free(struct node *node)
{
	if (!node)
		return;
	flush_all_peers(node);
	resolver_exit(&node->resolver);
	directory_exit(&node->dir);
	membership_free(node->membership);
	free(node->peers);
	sodium_memzero(node, sizeof(*node));
	free(node);
}
