/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One gateway's instance of the cluster protocol: a directory, a resolver and a
 * link to each peer. It does no I/O and reads no clock: the caller sets
 * @dir.now_ms and supplies struct node_ops.
 */
#ifndef _RINGLBD_DIRECTORY_NODE_H
#define _RINGLBD_DIRECTORY_NODE_H

#include "link.h"
#include "resolver.h"

/* Call node_run() at this interval, and after every other call. */
static constexpr u32 NODE_TICK_MS = 50;

struct node_config {
	struct link_identity self;
	struct ringlb_endpoint *gateways; /* sorted; includes @self.address */
	u32 nr_gateways;
	u32 copies; /* owners per key */
	u32 peer_timeout_ms, lookup_timeout_ms;
};

/* Digests of the state that must be equal on all gateways. */
enum digest_type : u8 {
	DIGEST_CLUSTER, /* node_config.gateways and node_config.copies */
	DIGEST_CONFIG, /* the services */
	DIGEST_HEALTH, /* the backends that are down or pending */
	NR_DIGESTS,
};

/* The sender's status, at the start of every datagram's payload. */
struct node_status {
	u64 instance;
	u64 cluster_time_ms;
	u64 digests[NR_DIGESTS];
	u32 owned, published; /* as in struct directory_stats */
	u8 converged; /* 1 if it has finished a sweep and all rebalancing */
};

/* The encoded size of struct node_status. */
static constexpr size_t NODE_STATUS_LEN = 2 * 8 + NR_DIGESTS * 8 + 2 * 4 + 1;

enum reject_reason : u8 {
	REJECT_UNKNOWN_PEER,
	REJECT_VERSION,
	REJECT_KEY,
	REJECT_REPLAY,
	REJECT_MALFORMED,
	NR_REJECT_REASONS,
	REJECT_NONE = NR_REJECT_REASONS,
};

struct peer {
	struct link link;
	struct node_status status;
	u64 session; /* node.last_session when the link last came up */
	s64 last_receive_ms, last_heartbeat_ms;
	enum reject_reason last_reject; /* since the link was last up */
	u8 *tx_buffer; /* an unsent payload; set while on node.tx_peers */
	size_t tx_len;
	struct peer *tx_next;
};

struct node_ops {
	struct flow_table_ops table;
	void (*send_datagram)(void *ctx, const struct ringlb_endpoint *to,
			      const u8 *datagram, size_t len);
	/* Called when a session starts or times out. */
	void (*peer_changed)(void *ctx, const struct peer *peer);
};

struct node {
	const struct node_ops *ops;
	void *ctx; /* the first argument of each of @ops */
	struct directory dir;
	struct resolver resolver;
	struct link_identity self;
	u64 digests[NR_DIGESTS]; /* the caller sets all but DIGEST_CLUSTER */

	struct peer *peers; /* sorted by address */
	u32 nr_peers;
	u32 copies;
	u32 peer_timeout_ms;
	struct peer *tx_peers; /* a list of the peers with unsent records */
	struct membership *membership;
	bool membership_stale;
	u64 last_session; /* counts the sessions started */
	u64 membership_session; /* @last_session when @membership was built */
	s64 started_ms, last_tick_ms;
	bool ready; /* every peer that is up has sent this node's entries */
	u64 reject_counts[NR_REJECT_REASONS];
};

/*
 * @now_ms is monotonic, and @realtime_ms counts from 1970. Returns nullptr if
 * out of memory.
 */
[[nodiscard]] struct node *node_alloc(const struct node_ops *ops, void *ctx,
				      const struct node_config *config,
				      s64 now_ms, u64 realtime_ms);
void node_free(struct node *node);
/*
 * @config->self.address must not change. If out of memory, changes nothing and
 * returns false.
 */
[[nodiscard]] bool node_configure(struct node *node,
				  const struct node_config *config);

/* Decrypts @datagram in place. */
void node_receive_datagram(struct node *node,
			   const struct ringlb_endpoint *from, u8 *datagram,
			   size_t len);
/* Runs the timers, and sends all buffered records. */
void node_run(struct node *node);

struct node_status node_get_status(const struct node *node);

/* True if every gateway owns every entry, and therefore installs replicas. */
static inline bool node_is_standby(const struct node *node)
{
	return node->nr_peers < node->copies;
}

#endif /* _RINGLBD_DIRECTORY_NODE_H */
