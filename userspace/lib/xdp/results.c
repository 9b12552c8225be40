// SPDX-License-Identifier: GPL-2.0
/* Results are matched by name, since the module's version can differ. */
#include "lib/xdp/results.h"

#define RESULT_ROW(id, name, description) \
	[XDP_RESULT_##id] = { name, description },

static const struct {
	const char *name, *description;
} results[] = { RINGLB_XDP_RESULTS(RESULT_ROW) };

struct xdp_totals xdp_sum_results(const struct stats *stats)
{
	struct xdp_totals totals = {};

	for (u32 i = 0; i < stats->nr_xdp_results; i++) {
		const struct named_counter *result = &stats->xdp_results[i];

		totals.packets += result->packets;
		if (!strcmp(result->name, "forwarded"))
			totals.forwarded = result->packets;
		else if (!strcmp(result->name, "no-service"))
			totals.no_service = result->packets;
	}
	return totals;
}

enum xdp_result xdp_find_result(const char *name)
{
	enum xdp_result result = 0;

	while (result < XDP_RESULT_COUNT &&
	       strcmp(results[result].name, name) != 0)
		result++;
	return result;
}

const char *xdp_get_result_name(enum xdp_result result)
{
	return results[result].name;
}

const char *xdp_describe_result(const char *name)
{
	const enum xdp_result result = xdp_find_result(name);

	if (result == XDP_RESULT_COUNT)
		return "unknown to this version of the tool";
	return results[result].description;
}
