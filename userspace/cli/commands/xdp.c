// SPDX-License-Identifier: GPL-2.0
/* The commands "xdp attach", "xdp detach", "xdp restore" and "xdp show". */
#include <inttypes.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "cli/system/xdp_change.h"
#include "lib/util/clock.h"
#include "lib/xdp/results.h"

constexpr useconds_t DEVICE_POLL_INTERVAL_US = 250000;

static int parse_names(struct cli *cli, char **argv, struct device_names *names)
{
	for (; *argv; argv++) {
		if (!strncmp(*argv, "--", 2))
			return cli_set_usage_error(cli, *argv);
		if (device_names_add(names, *argv, 0, &cli->err))
			return -1;
	}
	return 0;
}

/* Adds the devices that XDP_BEST_EFFORT skips to @skipped_count. */
static int attach_devices(struct cli *cli, const struct device_names *names,
			  enum xdp_change_flags flags, u32 *skipped_count)
{
	struct xdp_change change;
	int ret = xdp_change_begin(&change, cli, flags | XDP_RECONFIGURE) ||
		  xdp_change_plan_attach(&change, names) ||
		  xdp_change_execute(&change);

	if (!ret) {
		xdp_change_commit(&change);
		xdp_change_print_firewall_note(&change);
	}
	*skipped_count += change.skipped_count;
	xdp_change_free(&change);
	return -ret;
}

int cmd_xdp_attach(struct cli *cli, int, char **argv)
{
	struct device_names names = {};
	u32 skipped_count = 0;
	int ret = parse_names(cli, argv, &names) ?:
			  attach_devices(cli, &names, 0, &skipped_count);

	device_names_free(&names);
	return ret;
}

/* Detaches every device if @names is empty. */
static int detach_devices(struct cli *cli, const struct device_names *names)
{
	struct xdp_change change;
	int ret = xdp_change_begin(&change, cli, 0) ||
		  (names->count ? xdp_change_plan_detach(&change, names) :
				  xdp_change_plan_detach_others(&change)) ||
		  xdp_change_execute(&change);

	if (!ret)
		xdp_change_commit(&change);
	xdp_change_free(&change);
	return -ret;
}

int cmd_xdp_detach(struct cli *cli, int, char **argv)
{
	struct device_names names = {};
	int ret = parse_names(cli, argv, &names) ?: detach_devices(cli, &names);

	device_names_free(&names);
	return ret;
}

/* Attaches each device of @pending that exists, and removes it from @pending. */
static int attach_existing(struct cli *cli, struct device_names *pending,
			   u32 *skipped_count)
{
	struct device_names existing = {};
	u32 missing_count = 0;
	int ret = 0;

	for (u32 i = 0; !ret && i < pending->count; i++) {
		const struct device_name name = pending->names[i];

		if (if_nametoindex(name.text))
			ret = device_names_add(&existing, name.text, 0,
					       &cli->err);
		else
			pending->names[missing_count++] = name;
	}
	pending->count = missing_count;
	if (!ret && existing.count)
		ret = attach_devices(cli, &existing, XDP_BEST_EFFORT,
				     skipped_count);
	device_names_free(&existing);
	return ret;
}

static int restore_devices(struct cli *cli, struct device_names *pending,
			   u32 timeout_ms)
{
	const u64 deadline = get_monotonic_ms() + timeout_ms;
	u32 skipped_count = 0;

	for (;;) {
		if (attach_existing(cli, pending, &skipped_count))
			return -1;
		if (!pending->count || get_monotonic_ms() >= deadline)
			break;
		usleep(DEVICE_POLL_INTERVAL_US);
	}
	if (pending->count) {
		error_set(&cli->err, STATUS_TIMEOUT, 0,
			  "%u device%s did not appear within %s, including %s",
			  pending->count, get_plural_suffix(pending->count),
			  duration_format(timeout_ms).s, pending->names->text);
		return -1;
	}
	if (skipped_count)
		return error_set_failed(&cli->err,
					"XDP was not attached to %u device%s",
					skipped_count,
					get_plural_suffix(skipped_count));
	return 0;
}

int cmd_xdp_restore(struct cli *cli, int, char **argv)
{
	const char *path = nullptr;
	struct config config;
	u32 timeout_ms = 0;
	int ret;

	for (; *argv; argv++) {
		if (!strcmp(*argv, "--timeout")) {
			if (!*++argv)
				return cli_set_usage_error(cli, nullptr);
			if (duration_parse(*argv, 0, UINT32_MAX, &timeout_ms,
					   &cli->err))
				return -1;
		} else if (!path && strncmp(*argv, "--", 2) != 0) {
			path = *argv;
		} else {
			return cli_set_usage_error(cli, *argv);
		}
	}
	if (!path)
		return cli_set_usage_error(cli, nullptr);
	if (cli_read_config(cli, path, &config))
		return -1;
	ret = restore_devices(cli, &config.xdp, timeout_ms);
	config_free(&config);
	return ret;
}

static double get_share(u64 packets, u64 total)
{
	return total ? (double)packets / (double)total : 0;
}

static void output_status(const struct device_list *attached,
			  const struct stats *stats)
{
	const struct xdp_totals totals = xdp_sum_results(stats);

	output_begin_object(nullptr);
	output_begin_list("devices");
	for_each_device(device, attached)
		output_string(nullptr, device->name);
	output_end();
	output_number("packets", totals.packets);
	output_number("forwarded", totals.forwarded);
	output_real("share", get_share(totals.forwarded, totals.packets));
	output_begin_list("results");
	for (u32 i = 0; i < stats->nr_xdp_results; i++) {
		const struct named_counter *result = &stats->xdp_results[i];

		output_begin_object(nullptr);
		output_string("name", result->name);
		output_number("packets", result->packets);
		output_real("share",
			    get_share(result->packets, totals.packets));
		output_string("description", xdp_describe_result(result->name));
		output_end();
	}
	output_end();
	output_end();
}

static void print_status(const struct device_list *attached,
			 const struct stats *stats)
{
	const struct xdp_totals totals = xdp_sum_results(stats);

	printf(attached->count ? "attached to" : "not attached");
	for_each_device(device, attached)
		printf(" %s", device->name);
	putchar('\n');
	if (!attached->count && !totals.packets)
		return;
	printf("forwarded %" PRIu64 " of %" PRIu64 " packets (%.1f%%)\n",
	       totals.forwarded, totals.packets,
	       100 * get_share(totals.forwarded, totals.packets));
	if (totals.forwarded == totals.packets)
		return;
	printf("  %-16s  %12s   SHARE  REASON\n", "PASSED", "PACKETS");
	for (u32 i = 0; i < stats->nr_xdp_results; i++) {
		const struct named_counter *result = &stats->xdp_results[i];

		if (result->packets && strcmp(result->name, "forwarded") != 0)
			printf("  %-16s  %12" PRIu64 "  %5.1f%%  %s\n",
			       result->name, result->packets,
			       100 * get_share(result->packets, totals.packets),
			       xdp_describe_result(result->name));
	}
}

int cmd_xdp_show(struct cli *cli, int, char **)
{
	struct xdp_change change;
	struct stats stats;
	int ret;

	if (cli_connect(cli) ||
	    kernel_get_stats(cli->client, &stats, &cli->err))
		return -1;
	ret = xdp_change_begin(&change, cli, 0);
	if (!ret && cli->json)
		output_status(&change.current.attached, &stats);
	else if (!ret)
		print_status(&change.current.attached, &stats);
	xdp_change_free(&change);
	return ret;
}
