// SPDX-License-Identifier: GPL-2.0
/* The commands "flow list", "flush", "reset", "save" and "restore". */
#include "cli/commands/commands.h"
#include "cli/common/flow_transfer.h"
#include "cli/common/output.h"
#include "lib/format/flow_file.h"

/* A filter, and the values that it points to. */
struct selection {
	struct flow_filter filter;
	struct prefix client;
	struct ringlb_endpoint backend;
};

/* Parses one KEYWORD VALUE @pair. A repeated keyword is a usage error. */
static int parse_selector(struct cli *cli, char **pair,
			  struct selection *selection)
{
	struct flow_filter *filter = &selection->filter;

	if (!strcmp(pair[0], "client") && !filter->client) {
		filter->client = &selection->client;
		return prefix_parse(pair[1], &selection->client, &cli->err);
	}
	if (!strcmp(pair[0], "backend") && !filter->backend) {
		filter->backend = &selection->backend;
		return endpoint_parse(pair[1], &selection->backend, &cli->err);
	}
	return cli_set_usage_error(cli, pair[0]);
}

static bool is_selector(const char *argument)
{
	return !strcmp(argument, "client") || !strcmp(argument, "backend");
}

/* A service may be named like a selector, so @argc decides if one is given. */
static int parse_selection(struct cli *cli, int argc, char **argv,
			   struct selection *selection)
{
	*selection = (struct selection){};
	if (argc % 2) {
		selection->filter.service = *argv++;
		if (service_validate_name(selection->filter.service, &cli->err))
			return -1;
	} else if (argc && !is_selector(argv[0])) {
		return cli_set_usage_error(cli, argv[argc - 1]);
	}
	for (; *argv; argv += 2)
		if (parse_selector(cli, argv, selection))
			return -1;
	return 0;
}

static int add_filter_context(struct cli *cli, const struct flow_filter *filter)
{
	if (filter->service)
		error_add_prefix(&cli->err, "service %s", filter->service);
	return -1;
}

static void begin_list_once(bool *started)
{
	if (!*started) {
		output_begin_object(nullptr);
		output_begin_list("flows");
	}
	*started = true;
}

static int output_flow(const struct flow *flow, void *started, struct error *)
{
	begin_list_once(started);
	output_begin_object(nullptr);
	output_string("service", flow->service);
	output_string("protocol",
		      enum_format(&protocol_names, flow->protocol).s);
	output_string("client", endpoint_format(&flow->client).s);
	output_string("address", endpoint_format(&flow->vip).s);
	output_string("backend", endpoint_format(&flow->backend).s);
	output_string("source", endpoint_format(&flow->source).s);
	output_string("mode", enum_format(&mode_names, flow->mode).s);
	output_string("state", enum_format(&flow_state_names, flow->state).s);
	output_bool("replied", flow->flags & RINGLB_FLOW_F_REPLIED);
	output_bool("copy", flow->flags & RINGLB_FLOW_F_COPY);
	output_number("idle", flow->idle / 1000);
	output_end();
	return 0;
}

/* Prints one line. Scripts can rely on the first eight fields being present. */
static int print_flow(const struct flow *flow, void *, struct error *)
{
	bool sees_replies = mode_get_info(flow->mode)->dnat;

	printf("%s %s %s %s %s %s %s %s", flow->service,
	       enum_format(&protocol_names, flow->protocol).s,
	       endpoint_format(&flow->client).s, endpoint_format(&flow->vip).s,
	       endpoint_format(&flow->backend).s,
	       enum_format(&mode_names, flow->mode).s,
	       enum_format(&flow_state_names, flow->state).s,
	       duration_format(flow->idle - flow->idle % 1000).s);
	if (ringlb_endpoint_cmp(&flow->source, &flow->client))
		printf(" source %s", endpoint_format(&flow->source).s);
	if (sees_replies && !(flow->flags & RINGLB_FLOW_F_REPLIED))
		fputs(" unreplied", stdout);
	puts(flow->flags & RINGLB_FLOW_F_COPY ? " copy" : "");
	return 0;
}

int cmd_flow_list(struct cli *cli, int argc, char **argv)
{
	struct selection selection;
	bool started = false;

	if (parse_selection(cli, argc, argv, &selection) || cli_connect(cli))
		return -1;
	if (kernel_dump_flows(cli->client, &selection.filter,
			      cli->json ? output_flow : print_flow, &started,
			      &cli->err))
		return add_filter_context(cli, &selection.filter);
	if (cli->json) {
		begin_list_once(&started);
		output_end();
		output_end();
	}
	return 0;
}

int cmd_flow_flush(struct cli *cli, int argc, char **argv)
{
	struct selection selection;
	u32 count;

	if (parse_selection(cli, argc, argv, &selection) || cli_connect(cli))
		return -1;
	if (kernel_flush_flows(cli->client, &selection.filter, &count,
			       &cli->err))
		return add_filter_context(cli, &selection.filter);
	flows_print_count(cli, "flushed", count);
	return 0;
}

int cmd_flow_reset(struct cli *cli, int argc, char **argv)
{
	struct selection selection;
	u32 count;

	if (parse_selection(cli, argc, argv, &selection) || cli_connect(cli))
		return -1;
	if (kernel_reset_flows(cli->client, &selection.filter, &count,
			       &cli->err))
		return add_filter_context(cli, &selection.filter);
	flows_print_count(cli, "reset", count);
	return 0;
}

int cmd_flow_save(struct cli *cli, int, char **argv)
{
	u64 count;

	if (cli_connect(cli))
		return -1;
	if (!strcmp(argv[0], "-"))
		return flow_file_write(stdout, cli->client, &count, &cli->err);
	if (flows_save(cli, argv[0], &count))
		return -1;
	flows_print_count(cli, "saved", count);
	return 0;
}

int cmd_flow_restore(struct cli *cli, int, char **argv)
{
	struct restore_stats stats = {};

	return flows_restore(cli, argv[0], &stats) ?:
		       restore_stats_print(cli, &stats);
}
