// SPDX-License-Identifier: GPL-2.0
/* Formats the backends' shares, for the bar chart and the SVG image. */
#include <stdio.h>

#include "cli/commands/share.h"

struct text share_format(double share)
{
	double percent = 100 * share;
	int decimals = 1;
	struct text text;

	if (share > 0 && percent < 1)
		decimals += percent < 0.1 ? 2 : 1;
	if (share > 0 && percent < 0.001)
		return (struct text){ "<0.001%" };
	snprintf(text.s, sizeof(text.s), "%.*f%%", decimals, percent);
	return text;
}

const char *share_get_remark(const struct backend *backend)
{
	if (backend->ring_weight)
		return backend->ramp < RINGLB_RAMP_FULL ? "slow start" : "";
	if (strcmp(backend_get_state_name(backend), "up") != 0)
		return backend_get_state_name(backend);
	return backend->weight ? "backup" : "weight 0";
}

void share_find_maxima(const struct service *service, u32 *max_weight,
		       int *max_address_len)
{
	*max_weight = 1;
	*max_address_len = 0;
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];
		int len = strlen(endpoint_format(&backend->endpoint).s);

		if (backend->ring_weight > *max_weight)
			*max_weight = backend->ring_weight;
		if (len > *max_address_len)
			*max_address_len = len;
	}
}
