// SPDX-License-Identifier: GPL-2.0
/* The commands "show" and "stats". */
#include <inttypes.h>
#include <sys/param.h>

#include "cli/commands/commands.h"
#include "cli/common/output.h"
#include "cli/common/settings.h"
#include "lib/mapping/fingerprint.h"
#include "lib/mapping/mapping.h"

struct show {
	bool json, checker, started;
};

static void output_service(const struct service *service)
{
	u64 total = service_sum_ring_weights(service);

	output_begin_object(nullptr);
	service_output_json(service);
	output_string("fingerprint",
		      fingerprint_format(service_get_fingerprint(service)).s);
	output_string(
		"config_fingerprint",
		fingerprint_format(service_get_config_fingerprint(service)).s);
	output_bool("all_down", service->all_down);
	output_begin_list("backends");
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];

		output_begin_object(nullptr);
		backend_output_json(backend);
		output_real("share", backend_get_share(backend, total));
		output_number("flows", backend->flows);
		output_number("admitted", backend->admitted);
		output_number("packets", backend->packets);
		output_number("bytes", backend->bytes);
		output_number("reply_packets", backend->reply_packets);
		output_number("reply_bytes", backend->reply_bytes);
		output_end();
	}
	output_end();
	output_end();
}

/* Formats @value in at most five characters: 99999, 123k, 12.3M. */
static struct text format_si_count(u64 value)
{
	const char *unit = "kMGTPE";
	double scaled = (double)value / 1000;
	struct text text;

	if (value < 100000)
		return number_format(value);
	for (; scaled >= 999.5; unit++)
		scaled /= 1000;
	snprintf(text.s, sizeof(text), "%.*f%c", scaled < 99.95, scaled, *unit);
	return text;
}

static void print_backend(const struct backend *backend, u64 total, int width)
{
	printf("  %-*s  %6u  %-8s  %5.1f%%  %7u  %7s  %7s", width,
	       endpoint_format(&backend->endpoint).s, backend->weight,
	       backend_get_state_name(backend),
	       100 * backend_get_share(backend, total), backend->flows,
	       format_si_count(backend->packets).s,
	       format_si_count(backend->bytes).s);
	if (backend->backup)
		printf("  backup");
	if (backend->ring_weight && backend->ramp < RINGLB_RAMP_FULL)
		printf("  slow start at %u%%", backend->ramp);
	if (backend->health == RINGLB_HEALTH_PENDING)
		printf("  awaits its first check");
	if (backend->health == RINGLB_HEALTH_DOWN)
		printf("  %s",
		       *backend->reason ? backend->reason : "marked down");
	putchar('\n');
}

static void print_service(const struct service *service, bool checker)
{
	u64 total = service_sum_ring_weights(service);
	size_t width = strlen("BACKEND");

	service_print(service);
	printf("\n  fingerprint %s\n",
	       fingerprint_format(service_get_fingerprint(service)).s);
	if (service->check.type != CHECK_NONE && !checker)
		puts("  warning: no daemon is checking; start ringlbd");
	if (!total)
		puts("  warning: no backend is eligible, so clients are refused");
	else if (service->all_down)
		puts("  warning: every backend is down; serving from them anyway");
	if (service->failed_over)
		printf("  failed over: the backups serve until 'ringlb service failback %s'\n",
		       service->name);
	if (!service->nr_backends)
		return;

	for (u32 i = 0; i < service->nr_backends; i++) {
		size_t len = strlen(
			endpoint_format(&service->backends[i].endpoint).s);

		width = MAX(width, len);
	}
	printf("  %-*s  WEIGHT  STATE      SHARE    FLOWS  PACKETS    BYTES\n",
	       (int)width, "BACKEND");
	for (u32 i = 0; i < service->nr_backends; i++)
		print_backend(&service->backends[i], total, width);
}

/*
 * Prints the JSON header or a separator. Not called before the first service is
 * read, so that a failed request prints nothing to stdout.
 */
static void begin_service(struct show *show)
{
	if (show->json && !show->started) {
		output_begin_object(nullptr);
		output_bool("checker", show->checker);
		output_begin_list("services");
	} else if (!show->json && show->started) {
		putchar('\n');
	}
	show->started = true;
}

static int show_service(struct service *service, void *arg, struct error *)
{
	struct show *show = arg;

	begin_service(show);
	if (show->json)
		output_service(service);
	else
		print_service(service, show->checker);
	return 0;
}

int cmd_show(struct cli *cli, int argc, char **argv)
{
	struct show show = { .json = cli->json };
	struct stats stats;

	if ((argc && service_validate_name(argv[0], &cli->err)) ||
	    cli_connect(cli) ||
	    kernel_get_stats(cli->client, &stats, &cli->err))
		return -1;
	show.checker = stats.checker;
	if (kernel_dump_services(cli->client, argv[0], show_service, &show,
				 &cli->err))
		return -1;
	if (cli->json) {
		begin_service(&show);
		output_end();
		output_end();
	}
	return 0;
}

static void print_counter(const struct cli *cli, int indent, const char *name,
			  u64 value)
{
	if (cli->json)
		output_number(output_format_key(name).s, value);
	else
		printf("%*s%-*s %12" PRIu64 "\n", indent, "", 18 - indent, name,
		       value);
}

int cmd_stats(struct cli *cli, int, char **)
{
	struct stats stats;
	u64 live_flows = 0, drops = 0;

	if (cli_connect(cli) ||
	    kernel_get_stats(cli->client, &stats, &cli->err))
		return -1;
	for (u32 i = RINGLB_FLOW_OPENING; i < ARRAY_SIZE(stats.flows); i++)
		live_flows += stats.flows[i];
	for (u32 i = 0; i < stats.nr_drops; i++)
		drops += stats.drops[i].packets;

	if (cli->json)
		output_begin_object(nullptr);
	print_counter(cli, 0, "services", stats.nr_services);
	print_counter(cli, 0, "backends", stats.nr_backends);
	print_counter(cli, 0, "max-flows", stats.max_flows);
	if (cli->json || stats.max_client_flows)
		print_counter(cli, 0, "max-client-flows",
			      stats.max_client_flows);
	else
		printf("%-18s %12s\n", "max-client-flows", "auto");
	print_counter(cli, 0, "flows", live_flows);
	for (int i = RINGLB_FLOW_PROVEN; i >= 0; i--)
		print_counter(cli, i == RINGLB_FLOW_CLOSED ? 0 : 2,
			      enum_format(&flow_state_names, i).s,
			      stats.flows[i]);
	print_counter(cli, 0, "evicted", stats.evicted);
	print_counter(cli, 0, "untracked", stats.untracked);

	if (cli->json)
		output_begin_object("drops");
	else
		print_counter(cli, 0, "drops", drops);
	for (u32 i = 0; i < stats.nr_drops; i++) {
		if (cli->json)
			output_number(stats.drops[i].name,
				      stats.drops[i].packets);
		else if (stats.drops[i].packets)
			print_counter(cli, 2, stats.drops[i].name,
				      stats.drops[i].packets);
	}
	if (cli->json) {
		output_end();
		output_end();
	}
	return 0;
}
