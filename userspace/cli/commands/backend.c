// SPDX-License-Identifier: GPL-2.0
/* The commands "backend add", "set", "del", "drain" and "enable". */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/drain_store.h"
#include "cli/common/flow_transfer.h"
#include "cli/common/settings.h"
#include "lib/util/clock.h"

constexpr int POLL_INTERVAL_MS = 200;
constexpr u32 MAX_TIMEOUT_MS = 30U * 24 * 3600 * 1000;
constexpr u64 NO_TIMEOUT = UINT64_MAX;

struct target {
	const char *service;
	struct backend backend;
};

static int parse_target(struct cli *cli, struct target *target, char **argv)
{
	target->service = *argv++;
	backend_init(&target->backend);
	return service_validate_name(target->service, &cli->err) ?:
		       settings_parse_positional(cli, &backend_keywords,
						 &target->backend, &argv);
}

static int add_target_context(struct cli *cli, const struct target *target)
{
	return error_prefix(&cli->err, "service %s, backend %s",
			    target->service,
			    endpoint_format(&target->backend.endpoint).s);
}

static int send_request(struct cli *cli, const struct target *target)
{
	return client_call(cli->client, nullptr, nullptr, &cli->err) ?
		       add_target_context(cli, target) :
		       0;
}

/* The module silently ignores RINGLB_A_HEALTH if the service has no check. */
static int reject_health_without_check(struct cli *cli,
				       const struct target *target)
{
	struct service service;

	if (target->backend.health == RINGLB_HEALTH_UNCHECKED)
		return 0;
	if (kernel_get_service(cli->client, target->service, &service,
			       &cli->err))
		return -1;
	service_free(&service);
	if (service.check.type == CHECK_NONE)
		return error_set_failed(
			&cli->err,
			"service %s has no check, so its backends have no health: drain one instead",
			service.name);
	return 0;
}

static int change_backend(struct cli *cli, enum ringlb_cmd cmd,
			  enum drain_operation operation, char **argv)
{
	struct drain_store store;
	struct target target;
	struct nl_msg *msg;
	u64 given;

	if (parse_target(cli, &target, argv) ||
	    settings_parse(cli, &backend_keywords, &target.backend, argv + 2,
			   &given) ||
	    cli_connect(cli) || reject_health_without_check(cli, &target) ||
	    drain_store_begin(&store, cli, operation, target.service,
			      &target.backend.endpoint))
		return -1;
	msg = message_build_backend(cli->client, cmd, target.service,
				    &target.backend, given);
	if (store.drained)
		nla_put_u8(msg, RINGLB_A_DRAIN, true);
	return drain_store_end(&store, send_request(cli, &target));
}

int cmd_backend_add(struct cli *cli, int, char **argv)
{
	return change_backend(cli, RINGLB_CMD_BACKEND_NEW, DRAIN_RESTORE, argv);
}

int cmd_backend_set(struct cli *cli, int, char **argv)
{
	return change_backend(cli, RINGLB_CMD_BACKEND_SET, DRAIN_UNCHANGED,
			      argv);
}

int cmd_backend_del(struct cli *cli, int, char **argv)
{
	return change_backend(cli, RINGLB_CMD_BACKEND_DEL, DRAIN_DELETE, argv);
}

static int set_drain(struct cli *cli, const struct target *target, bool drain)
{
	struct drain_store store;
	struct nl_msg *msg;

	if (cli_connect(cli) ||
	    drain_store_begin(&store, cli, drain ? DRAIN_START : DRAIN_END,
			      target->service, &target->backend.endpoint))
		return -1;
	msg = message_build_backend(cli->client, RINGLB_CMD_BACKEND_SET,
				    target->service, &target->backend, 0);
	nla_put_u8(msg, RINGLB_A_DRAIN, drain);
	return drain_store_end(&store, send_request(cli, target));
}

int cmd_backend_enable(struct cli *cli, int, char **argv)
{
	struct target target;

	return parse_target(cli, &target, argv) ?:
						  set_drain(cli, &target, false);
}

/* Sets @flows to 0 if the backend or its service was deleted. */
static int count_flows(struct cli *cli, struct target *target, u32 *flows)
{
	struct ringlb_endpoint *endpoint = &target->backend.endpoint;
	const struct backend *backend;
	struct service service;
	int ret = 0;

	*flows = 0;
	if (kernel_get_service(cli->client, target->service, &service,
			       &cli->err))
		return cli->err.code == ENOENT ? 0 : -1;
	service_apply_default_port(&service, endpoint);
	backend = service_find_backend(&service, endpoint);
	if (backend)
		*flows = backend->flows;
	if (backend && !backend->drain) {
		(void)error_set_failed(
			&cli->err,
			"the backend was enabled again during the wait");
		ret = add_target_context(cli, target);
	}
	service_free(&service);
	return ret;
}

static int wait_for_flows(struct cli *cli, struct target *target,
			  u64 timeout_ms)
{
	bool show_progress = isatty(STDERR_FILENO);
	u64 start_ms = get_monotonic_ms();
	u32 flows;
	int ret;

	while (!(ret = count_flows(cli, target, &flows)) && flows) {
		u64 elapsed_ms = get_monotonic_ms() - start_ms;

		if (elapsed_ms >= timeout_ms) {
			error_set(
				&cli->err, STATUS_TIMEOUT, 0,
				"still draining after %s, with %u flow%s left",
				duration_format(timeout_ms).s, flows,
				get_plural_suffix(flows));
			ret = add_target_context(cli, target);
			break;
		}
		if (show_progress)
			fprintf(stderr,
				"\r\033[Kdraining %s: %u flow%s left after %s",
				endpoint_format(&target->backend.endpoint).s,
				flows, get_plural_suffix(flows),
				duration_format(elapsed_ms - elapsed_ms % 1000)
					.s);
		usleep(MIN(POLL_INTERVAL_MS, timeout_ms - elapsed_ms) * 1000);
	}
	if (show_progress)
		fputs("\r\033[K", stderr);
	return ret;
}

struct drain_options {
	bool wait, reset;
	u64 timeout_ms; /* NO_TIMEOUT without --timeout */
};

static int parse_drain_options(struct cli *cli, char **argv,
			       struct drain_options *options)
{
	u32 ms;

	*options = (struct drain_options){ .timeout_ms = NO_TIMEOUT };
	for (; *argv; argv++) {
		if (!strcmp(*argv, "--wait")) {
			options->wait = true;
		} else if (!strcmp(*argv, "--reset")) {
			options->reset = true;
		} else if (!strcmp(*argv, "--timeout")) {
			if (!*++argv)
				return cli_set_usage_error(cli, nullptr);
			if (duration_parse(*argv, 0, MAX_TIMEOUT_MS, &ms,
					   &cli->err))
				return error_prefix(&cli->err, "--timeout");
			options->timeout_ms = ms;
		} else {
			return cli_set_usage_error(cli, *argv);
		}
	}
	if (options->reset && options->timeout_ms == NO_TIMEOUT) {
		if (options->wait)
			return error_set_input(
				&cli->err,
				"--wait with --reset needs a --timeout, after which to reset");
		options->timeout_ms = 0;
	}
	options->wait |= options->timeout_ms != NO_TIMEOUT;
	return 0;
}

/* count_flows() has set the backend's default port, so no other one matches. */
static int reset_flows(struct cli *cli, const struct target *target, u32 *count)
{
	const struct flow_filter filter = {
		.service = target->service,
		.backend = &target->backend.endpoint,
	};

	if (kernel_reset_flows(cli->client, &filter, count, &cli->err))
		return add_target_context(cli, target);
	return 0;
}

int cmd_backend_drain(struct cli *cli, int, char **argv)
{
	struct drain_options options;
	struct target target;
	u32 reset_count = 0;

	if (parse_target(cli, &target, argv) ||
	    parse_drain_options(cli, argv + 2, &options) ||
	    set_drain(cli, &target, true))
		return -1;
	if (options.wait && wait_for_flows(cli, &target, options.timeout_ms)) {
		if (!options.reset || cli->err.status != STATUS_TIMEOUT ||
		    reset_flows(cli, &target, &reset_count))
			return -1;
	}
	if (options.reset)
		flows_print_count(cli, "reset", reset_count);
	return 0;
}
