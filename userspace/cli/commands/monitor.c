// SPDX-License-Identifier: GPL-2.0
/* The command "monitor": prints the module's configuration events. */
#include <errno.h>
#include <poll.h>

#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "cli/common/settings.h"

static const char *const event_names[] = {
	[RINGLB_CMD_SERVICE_NEW] = "service add",
	[RINGLB_CMD_SERVICE_SET] = "service set",
	[RINGLB_CMD_SERVICE_DEL] = "service del",
	[RINGLB_CMD_BACKEND_NEW] = "backend add",
	[RINGLB_CMD_BACKEND_SET] = "backend set",
	[RINGLB_CMD_BACKEND_DEL] = "backend del",
	[RINGLB_CMD_COMMIT] = "commit",
};

static void begin_event(const struct cli *cli, const char *event)
{
	if (cli->json) {
		output_begin_object(nullptr);
		output_string("event", event);
	} else {
		fputs(event, stdout);
	}
}

static void end_event(const struct cli *cli)
{
	if (cli->json)
		output_end();
	else
		putchar('\n');
}

static void print_number(const struct cli *cli, const char *name, u32 value)
{
	if (cli->json)
		output_number(output_format_key(name).s, value);
	else
		printf(" %s %u", name, value);
}

static void print_service(const struct cli *cli, const struct message *msg)
{
	struct service service;

	service_from_message(&service, msg);
	if (cli->json) {
		service_output_json(&service);
	} else {
		putchar(' ');
		service_print(&service);
		if (service.failed_over)
			fputs(" state failed-over", stdout);
	}
}

static void print_backend(const struct cli *cli, const struct message *msg)
{
	struct backend backend;

	backend_from_message(&backend, msg);
	if (cli->json) {
		output_string("service", message_get_name(msg));
		backend_output_json(&backend);
		return;
	}
	printf(" %s %s", message_get_name(msg),
	       endpoint_format(&backend.endpoint).s);
	if (msg->cmd == RINGLB_CMD_BACKEND_DEL)
		return;
	printf(" weight %u%s state %s", backend.weight,
	       backend.backup ? " backup yes" : "",
	       backend_get_state_name(&backend));
	if (backend.ramp < RINGLB_RAMP_FULL)
		printf(" ramp %u%%", backend.ramp);
	if (backend.health != RINGLB_HEALTH_UNCHECKED)
		printf(" health %s",
		       enum_format(&health_names, backend.health).s);
	if (*backend.reason)
		printf(": %s", backend.reason);
}

static int print_event(const struct message *msg, void *arg, struct error *)
{
	const struct cli *cli = arg;

	if (msg->cmd >= ARRAY_SIZE(event_names) || !event_names[msg->cmd])
		return 0;
	begin_event(cli, event_names[msg->cmd]);
	if (msg->cmd == RINGLB_CMD_COMMIT) {
		print_number(cli, "generation",
			     attr_get_number(msg->attrs[RINGLB_A_GENERATION]));
		print_number(cli, "max-flows",
			     attr_get_number(msg->attrs[RINGLB_A_MAX_FLOWS]));
	} else if (msg->attrs[RINGLB_A_BACKEND]) {
		print_backend(cli, msg);
	} else {
		print_service(cli, msg);
	}
	end_event(cli);
	return 0;
}

int cmd_monitor(struct cli *cli, int, char **)
{
	struct pollfd poll_fd = { .events = POLLIN };

	if (cli_connect(cli) ||
	    client_subscribe(cli->client, RINGLB_MCGRP_CONFIG, &cli->err))
		return -1;
	poll_fd.fd = client_get_fd(cli->client);

	/* Scripts can wait for this line: all later events are reported. */
	begin_event(cli, "listening");
	end_event(cli);
	while (!fflush(stdout)) {
		poll(&poll_fd, 1, -1);
		if (!client_read_events(cli->client, print_event, cli,
					&cli->err))
			continue;
		if (cli->err.code != ENOBUFS)
			return -1;
		begin_event(cli, "overrun");
		end_event(cli);
	}
	return error_set_errno(&cli->err, errno, "cannot write to stdout");
}
