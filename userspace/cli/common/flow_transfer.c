// SPDX-License-Identifier: GPL-2.0
/* Saves and restores the flow table, for "flow" and "upgrade". */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "cli/common/flow_transfer.h"
#include "cli/common/output.h"
#include "cli/common/output_file.h"
#include "lib/format/flow_file.h"

void flows_print_count(const struct cli *cli, const char *verb, u64 count)
{
	if (cli->json) {
		output_begin_object(nullptr);
		output_number(verb, count);
		output_end();
	} else {
		printf("%s %" PRIu64 " flow%s\n", verb, count,
		       get_plural_suffix(count));
	}
}

struct save_context {
	struct client *client;
	u64 count;
};

static int write_flows(FILE *file, void *arg, struct error *err)
{
	struct save_context *context = arg;

	return flow_file_write(file, context->client, &context->count, err);
}

int flows_save(struct cli *cli, const char *path, u64 *count)
{
	struct save_context context = { .client = cli->client };
	struct stat status;

	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return error_set_input(
			&cli->err,
			"%s is not a regular file; '-' writes to stdout", path);
	if (output_file_write(path, FILE_MODE_PRIVATE, write_flows, &context,
			      &cli->err))
		return -1;
	*count = context.count;
	return 0;
}

struct restore_context {
	struct cli *cli;
	struct restore_stats *stats;
};

static int count_failure(void *arg, struct error *err)
{
	struct restore_stats *stats = arg;

	if (err->code == ENOENT || err->code == EEXIST)
		stats->skipped++;
	else if (!stats->failed++)
		stats->first_failure = *err;
	return 0;
}

static int send_flow(const struct flow *flow, void *arg, struct error *err)
{
	struct restore_context *context = arg;

	context->stats->sent++;
	message_build_flow_new(context->cli->client, flow);
	return client_queue(context->cli->client, err);
}

int flows_restore(struct cli *cli, const char *path,
		  struct restore_stats *stats)
{
	struct restore_context context = { cli, stats };
	FILE *file = cli_open_input(cli, path);
	int ret;

	if (!file)
		return -1;
	ret = cli_connect(cli);
	if (!ret) {
		client_begin_batch(cli->client, nullptr, count_failure, stats);
		if (flow_file_read(file, send_flow, &context, &cli->err) ||
		    client_flush(cli->client, &cli->err))
			ret = cli_add_file_context(cli, path);
	}
	fclose(file);
	return ret;
}

int restore_stats_print(struct cli *cli, const struct restore_stats *stats)
{
	u64 count = stats->sent - stats->skipped - stats->failed;

	if (cli->json) {
		output_begin_object(nullptr);
		output_number("restored", count);
		output_number("skipped", stats->skipped);
		output_number("failed", stats->failed);
		output_end();
	} else {
		flows_print_count(cli, "restored", count);
		if (stats->skipped)
			printf("skipped %" PRIu64
			       ": already there, or their backend is not\n",
			       stats->skipped);
	}
	if (!stats->failed)
		return 0;
	cli->err = stats->first_failure;
	return error_prefix(&cli->err, "cannot restore %" PRIu64 " flow%s",
			    stats->failed, get_plural_suffix(stats->failed));
}
