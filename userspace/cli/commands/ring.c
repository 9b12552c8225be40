// SPDX-License-Identifier: GPL-2.0
/* The command "ring": prints the backends' shares, or saves an SVG image. */
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/ring_svg.h"
#include "cli/commands/share.h"
#include "cli/common/output.h"
#include "cli/common/output_file.h"
#include "lib/mapping/fingerprint.h"

constexpr int MIN_BAR_WIDTH = 10;
constexpr int MAX_BAR_WIDTH = 60;

static bool is_utf8_locale(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", nullptr);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

static void print_bar(double cells, bool use_blocks)
{
	/* U+2588 is a full block. Each next code point is 1/8 narrower. */
	int eighths = fmax(1, round(cells * (use_blocks ? 8 : 1)));

	for (; eighths > 0; eighths -= use_blocks ? 8 : 1)
		if (use_blocks)
			printf("\xe2\x96%c",
			       0x90 - (eighths < 8 ? eighths : 8));
		else
			putchar('#');
}

static void print_bars(const struct service *service)
{
	const u64 total = service_sum_ring_weights(service);
	const bool use_blocks = is_utf8_locale();
	struct winsize terminal = {};
	u32 max_weight;
	int max_address_len, bar_width;

	share_find_maxima(service, &max_weight, &max_address_len);
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	bar_width = (terminal.ws_col ?: 80) - max_address_len -
		    strlen("   100.00%   slow start");
	bar_width = fmin(MAX_BAR_WIDTH, fmax(MIN_BAR_WIDTH, bar_width));

	printf("%s: %u backend%s, fingerprint %s\n", service->name,
	       service->nr_backends, get_plural_suffix(service->nr_backends),
	       fingerprint_format(service_get_fingerprint(service)).s);
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];
		const char *remark = share_get_remark(backend);

		printf("  %-*s %7s  ", max_address_len,
		       endpoint_format(&backend->endpoint).s,
		       share_format(backend_get_share(backend, total)).s);
		if (backend->ring_weight)
			print_bar((double)bar_width * backend->ring_weight /
					  max_weight,
				  use_blocks);
		printf("%s%s\n", backend->ring_weight && *remark ? " " : "",
		       remark);
	}
}

static void print_json(const struct service *service)
{
	const u64 total = service_sum_ring_weights(service);

	output_begin_object(nullptr);
	output_string("name", service->name);
	output_string("fingerprint",
		      fingerprint_format(service_get_fingerprint(service)).s);
	output_begin_list("backends");
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];

		output_begin_object(nullptr);
		output_string("address", endpoint_format(&backend->endpoint).s);
		output_string("state", backend_get_state_name(backend));
		output_real("share", backend_get_share(backend, total));
		output_end();
	}
	output_end();
	output_end();
}

static int write_svg(FILE *file, void *service, struct error *err)
{
	struct mapping mapping;

	if (mapping_init(&mapping, service, err))
		return -1;
	svg_write(file, service, &mapping);
	mapping_free(&mapping);
	return 0;
}

int cmd_ring(struct cli *cli, int argc, char **argv)
{
	struct service service;
	int ret = 0;

	if (argc > 1 && strcmp(argv[1], "--svg") != 0)
		return cli_set_usage_error(cli, argv[1]);
	if (argc == 2)
		return cli_set_usage_error(cli, nullptr);
	if (service_validate_name(argv[0], &cli->err) || cli_connect(cli) ||
	    kernel_get_service(cli->client, argv[0], &service, &cli->err))
		return -1;
	if (argc > 1)
		ret = output_file_write(argv[2], FILE_MODE_PUBLIC, write_svg,
					&service, &cli->err);
	else if (cli->json)
		print_json(&service);
	else
		print_bars(&service);
	service_free(&service);
	return ret;
}
