// SPDX-License-Identifier: GPL-2.0
/* The forwarding modes, from the table that the module also compiles. */
#include "lib/model/mode.h"

#define MODE_NAME(id, name, ...) [RINGLB_MODE_##id] = name,

const struct enum_names mode_names = ENUM_NAMES(RINGLB_MODES(MODE_NAME));

const struct ringlb_mode_info *mode_get_info(enum ringlb_mode mode)
{
	static const struct ringlb_mode_info unknown_mode;

	return mode < RINGLB_NR_MODES ? ringlb_mode_get_info(mode) :
					&unknown_mode;
}
