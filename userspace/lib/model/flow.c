// SPDX-License-Identifier: GPL-2.0
/* The names of the flow states. */
#include "lib/model/flow.h"

const struct enum_names flow_state_names = ENUM_NAMES(
	[RINGLB_FLOW_CLOSED] = "closed", [RINGLB_FLOW_OPENING] = "opening",
	[RINGLB_FLOW_ACTIVE] = "active", [RINGLB_FLOW_PROVEN] = "proven");
