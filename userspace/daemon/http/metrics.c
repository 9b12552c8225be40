// SPDX-License-Identifier: GPL-2.0
/*
 * GET /metrics: the module's metrics, then those of each subsystem.
 *
 * The cache has no current counters, so a job reads a snapshot from the module.
 * The requests that were waiting when the job started share that snapshot, and
 * each formats it in parts, as its client reads.
 */
#include <sys/queue.h>

#include "daemon/core/config_cache.h"
#include "daemon/core/job.h"
#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "daemon/core/metrics_writer.h"
#include "lib/netlink/config_dump.h"
#include "metrics.h"
#include "module_metrics.h"
#include "server.h"

/* While slow clients hold this much, new requests wait. */
static constexpr size_t MAX_SNAPSHOT_BYTES = 128 << 20;

struct snapshot {
	u32 reference_count;
	size_t size; /* its term of @snapshot_bytes */
	bool module_loaded, failed;
	struct error err;
	struct stats stats;
	struct config config;
};

struct scrape {
	struct http_stream stream;
	struct snapshot *snapshot; /* null while waiting for the next job */
	bool started;
	struct metrics_cursor cursor;

	LIST_ENTRY(scrape) node;
};

static_assert(!offsetof(struct scrape, stream),
	      "a stream's functions cast it to its scrape");

static LIST_HEAD(, scrape) scrapes;
static size_t snapshot_bytes;
static struct event *snapshot_timer;
static struct job job;
/* The job owns these two while it runs, except for the reference count. */
static struct client *client;
static struct snapshot *next_snapshot;

static void release_snapshot(struct snapshot *snapshot)
{
	if (--snapshot->reference_count)
		return;
	snapshot_bytes -= snapshot->size;
	config_free(&snapshot->config);
	free(snapshot);
	arm_timer(snapshot_timer, 0);
}

/* Runs on the job's thread. */
static void read_snapshot(void)
{
	struct snapshot *snapshot = next_snapshot;
	struct config *config = &snapshot->config;

	snapshot->failed =
		kernel_get_stats(client, &snapshot->stats, &snapshot->err) ||
		config_dump_read_consistent(client, nullptr, config,
					    &snapshot->err);
	for (u32 i = 0; i < config->nr_services; i++)
		snapshot->size += sizeof(struct service) +
				  config->services[i].nr_backends *
					  sizeof(struct backend);
}

static void start_responses(void)
{
	struct scrape *scrape;

	snapshot_bytes += next_snapshot->size;
	LIST_FOREACH(scrape, &scrapes, node) {
		if (scrape->snapshot == next_snapshot)
			http_stream_start(&scrape->stream,
					  next_snapshot->failed ? 503 : 200);
	}
	release_snapshot(next_snapshot);
	next_snapshot = nullptr;
	arm_timer(snapshot_timer, 0);
}

static void start_snapshot(evutil_socket_t, short, void *)
{
	struct scrape *scrape;

	config_cache_sync();
	if (job.running || snapshot_bytes >= MAX_SNAPSHOT_BYTES)
		return;
	LIST_FOREACH(scrape, &scrapes, node) {
		if (scrape->snapshot)
			continue;
		if (!next_snapshot)
			next_snapshot =
				check_alloc(calloc(1, sizeof(*next_snapshot)));
		scrape->snapshot = next_snapshot;
		next_snapshot->reference_count++;
	}
	if (!next_snapshot)
		return;
	next_snapshot->reference_count++;
	next_snapshot->module_loaded = client;
	if (client)
		job_start(&job);
	else
		start_responses();
}

static bool write_scrape_part(struct http_stream *stream, struct evbuffer *out)
{
	struct scrape *scrape = (struct scrape *)stream;
	const struct snapshot *snapshot = scrape->snapshot;

	if (snapshot->failed) {
		evbuffer_add_printf(out, "%s\n", snapshot->err.message);
		return false;
	}
	if (!scrape->started) {
		scrape->started = true;
		metrics_write_scalar(out, "module_loaded",
				     "1 if the module is loaded.",
				     snapshot->module_loaded);
		if (snapshot->module_loaded)
			module_metrics_write_stats(out, &snapshot->stats);
	}
	if (snapshot->module_loaded &&
	    module_metrics_write_services(out, &snapshot->config,
					  &scrape->cursor))
		return true;
	for_each_subsystem(subsystem) {
		if (subsystem->write_metrics)
			subsystem->write_metrics(out);
	}
	return false;
}

static void destroy_scrape(struct http_stream *stream)
{
	struct scrape *scrape = (struct scrape *)stream;

	if (scrape->snapshot)
		release_snapshot(scrape->snapshot);
	LIST_REMOVE(scrape, node);
	free(scrape);
}

static struct http_stream *open_scrape(void)
{
	struct scrape *scrape = check_alloc(calloc(1, sizeof(*scrape)));

	scrape->stream.write_part = write_scrape_part;
	scrape->stream.destroy = destroy_scrape;
	LIST_INSERT_HEAD(&scrapes, scrape, node);
	arm_timer(snapshot_timer, 0);
	return &scrape->stream;
}

static int open_client(struct error *err)
{
	client = client_open(err);
	return client ? 0 : -1;
}

static void close_client(void)
{
	if (job_join(&job))
		start_responses();
	client_close(client);
	client = nullptr;
}

static int start_metrics(struct error *err)
{
	snapshot_timer = create_timer(start_snapshot);
	job.run = read_snapshot;
	job.on_done = start_responses;
	return job_init(&job, err);
}

/* The server precedes this subsystem, and has destroyed every scrape. */
static void stop_metrics(void)
{
	job_destroy(&job);
	event_free(snapshot_timer);
}

static const struct http_route routes[] = {
	{ "/metrics", "text/plain; version=0.0.4; charset=utf-8",
	  .open_stream = open_scrape },
	{},
};

const struct subsystem metrics_subsystem = {
	.routes = routes,
	.start = start_metrics,
	.stop = stop_metrics,
	.attach = open_client,
	.detach = close_client,
};
