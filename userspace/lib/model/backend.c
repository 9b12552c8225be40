// SPDX-License-Identifier: GPL-2.0
/* A backend's defaults and state names. */
#include "lib/model/backend.h"

const struct enum_names health_names = ENUM_NAMES(
	[RINGLB_HEALTH_UNCHECKED] = "unchecked", [RINGLB_HEALTH_UP] = "up",
	[RINGLB_HEALTH_DOWN] = "down", [RINGLB_HEALTH_PENDING] = "pending");

void backend_init(struct backend *backend)
{
	*backend = (struct backend){ .weight = 1, .ramp = RINGLB_RAMP_FULL };
}

const char *backend_get_state_name(const struct backend *backend)
{
	if (backend->drain)
		return "draining";
	if (backend->health == RINGLB_HEALTH_DOWN ||
	    backend->health == RINGLB_HEALTH_PENDING)
		return "down";
	return "up";
}
