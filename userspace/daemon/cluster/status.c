// SPDX-License-Identifier: GPL-2.0
/* Formats a node's state as JSON and as metrics, and serves the JSON. */
#include <errno.h>
#include <event2/listener.h>
#include <jansson.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "daemon/core/metrics_writer.h"
#include "lib/util/cluster_socket.h"
#include "lib/util/text.h"
#include "status.h"

static const char *const digest_names[NR_DIGESTS] = {
	[DIGEST_CLUSTER] = "cluster",
	[DIGEST_CONFIG] = "config",
	[DIGEST_HEALTH] = "health",
};

/*
 * The metric's label, and the JSON state of a peer that is down for that
 * reason.
 */
static const struct {
	const char *reason, *state;
} reject_labels[REJECT_NONE + 1] = {
	[REJECT_UNKNOWN_PEER] = { "stranger" },
	[REJECT_VERSION] = { "version", "wrong-version" },
	[REJECT_KEY] = { "key", "wrong-key" },
	[REJECT_REPLAY] = { "replay" },
	[REJECT_MALFORMED] = { "malformed" },
};

static struct evconnlistener *listener;

static bool digest_matches(const struct node *node,
			   const struct node_status *status,
			   enum digest_type type)
{
	return status->digests[type] == node->digests[type];
}

/* Counts the distinct entries: each is in the count of each of its owners. */
static double count_cluster_entries(const struct node *node)
{
	double owned = node->dir.stats.owned;
	u32 up_count = 1;

	for (u32 i = 0; i < node->nr_peers; i++) {
		if (node->peers[i].link.up) {
			owned += node->peers[i].status.owned;
			up_count++;
		}
	}
	return owned / MIN(up_count, node->copies);
}

static json_t *build_member_json(const struct node *node, const char *state,
				 const struct ringlb_endpoint *address,
				 const struct node_status *status,
				 double entry_count)
{
	json_t *matches = json_object();

	for (u32 i = 0; i < NR_DIGESTS; i++)
		json_object_set_new(
			matches, digest_names[i],
			json_boolean(digest_matches(node, status, i)));
	return json_pack("{ss,ss,sI,sf,sI,so}", "address",
			 endpoint_format(address).s, "state", state, "entries",
			 (json_int_t)status->owned, "share",
			 entry_count ? MIN(status->owned / entry_count, 1) : 0,
			 "published", (json_int_t)status->published, "agrees",
			 matches);
}

static json_t *build_peer_json(const struct node *node, const struct peer *peer,
			       double entry_count)
{
	if (peer->link.up)
		return build_member_json(node, "up", &peer->link.address,
					 &peer->status, entry_count);
	return json_pack("{ss,ss}", "address",
			 endpoint_format(&peer->link.address).s, "state",
			 reject_labels[peer->last_reject].state ?: "silent");
}

static json_t *build_status_json(const struct node *node)
{
	const struct ringlb_endpoint *self = &node->self.address;
	double entry_count = count_cluster_entries(node);
	json_t *gateways = json_array();
	struct node_status status = node_get_status(node);
	size_t self_index = 0;

	for (u32 i = 0; i < node->nr_peers; i++) {
		const struct peer *peer = &node->peers[i];

		json_array_append_new(gateways,
				      build_peer_json(node, peer, entry_count));
		self_index += ringlb_endpoint_cmp(&peer->link.address, self) <
			      0;
	}
	json_array_insert_new(gateways, self_index,
			      build_member_json(node, "self", self, &status,
						entry_count));

	return json_pack("{si,sb,sb,sI,sI,sI,so}", "copies", node->copies,
			 "standby", node_is_standby(node), "ready", node->ready,
			 "entries", (json_int_t)(entry_count + 0.5),
			 "undelivered",
			 (json_int_t)node->dir.replication.nr_undelivered,
			 "uninstalled", (json_int_t)node->dir.stats.uninstalled,
			 "gateways", gateways);
}

/*
 * The send buffer is sized for the whole reply, so a slow client cannot block.
 */
static void on_accept(struct evconnlistener *, evutil_socket_t fd,
		      struct sockaddr *, int, void *arg)
{
	const struct node *node = *(struct node **)arg;
	json_t *json = node ? build_status_json(node) : json_object();
	char *text = check_alloc(json_dumps(json, JSON_COMPACT));
	int size = strlen(text);

	setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size));
	send(fd, text, size, MSG_NOSIGNAL);
	close(fd);
	free(text);
	json_decref(json);
}

void status_start_server(struct node *const *node)
{
	listener = evconnlistener_new_bind(
		event_loop, on_accept, (void *)node,
		LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 16,
		CLUSTER_SOCKET, CLUSTER_SOCKET_LEN);
	/* Any user can bind an abstract address first, so this is not fatal. */
	if (!listener)
		log_line(LOG_WARNING,
			 "cannot serve 'ringlb cluster' on @%s: %s",
			 &CLUSTER_SOCKET_NAME[1], strerror(errno));
}

void status_stop_server(void)
{
	if (listener)
		evconnlistener_free(listener);
}

static void write_peer_metrics(const struct node *node, struct evbuffer *out)
{
	const struct peer *peer, *end = node->peers + node->nr_peers;

	metrics_write_family(out, "cluster_peer_up",
			     "1 if a session with the peer is established.");
	for (peer = node->peers; peer < end; peer++)
		metrics_write_sample(out, "cluster_peer_up", peer->link.up,
				     "peer",
				     endpoint_format(&peer->link.address).s,
				     nullptr);

	metrics_write_family(
		out, "cluster_peer_disagrees",
		"1 if the peer is up and its digest differs from the local one.");
	for (peer = node->peers; peer < end; peer++)
		for (u32 i = 0; peer->link.up && i < NR_DIGESTS; i++)
			metrics_write_sample(
				out, "cluster_peer_disagrees",
				!digest_matches(node, &peer->status, i), "peer",
				endpoint_format(&peer->link.address).s, "on",
				digest_names[i], nullptr);
}

void status_write_metrics(const struct node *node, struct evbuffer *out)
{
	const struct directory_stats *entries = &node->dir.stats;
	const struct resolver_stats *lookups = &node->resolver.stats;
	const struct {
		const char *result;
		u64 count;
	} results[] = {
		{ "found", lookups->found },
		{ "unknown", lookups->not_found },
		{ "unanswered", lookups->timed_out },
		{ "skipped", lookups->skipped },
	};

	write_peer_metrics(node, out);
	metrics_write_scalar(out, "cluster_entries",
			     "Entries that this gateway owns.", entries->owned);
	metrics_write_scalar(out, "cluster_published",
			     "Entries for flows that this gateway forwards.",
			     entries->published);
	metrics_write_scalar(out, "cluster_undelivered",
			     "Entries that a recipient has not acknowledged.",
			     node->dir.replication.nr_undelivered);
	metrics_write_scalar(
		out, "cluster_uninstalled",
		"Entries that a standby could not install in its flow table.",
		entries->uninstalled);
	metrics_write_scalar(out, "cluster_refused_total",
			     "Entries dropped because the directory was full.",
			     entries->refused);
	metrics_write_scalar(out, "cluster_resent_total",
			     "Retransmissions of entries.",
			     node->dir.replication.nr_resent);

	metrics_write_family(out, "cluster_lookups_total",
			     "Directory lookups of unknown flows, by result.");
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		metrics_write_sample(out, "cluster_lookups_total",
				     results[i].count, "result",
				     results[i].result, nullptr);

	metrics_write_family(out, "cluster_rejected_total",
			     "Rejected datagrams, by reason.");
	for (u32 i = 0; i < NR_REJECT_REASONS; i++)
		metrics_write_sample(out, "cluster_rejected_total",
				     node->reject_counts[i], "reason",
				     reject_labels[i].reason, nullptr);
}
