/* SPDX-License-Identifier: GPL-2.0 */
/* The names and properties of the forwarding modes. */
#ifndef _RINGLB_LIB_MODEL_MODE_H
#define _RINGLB_LIB_MODEL_MODE_H

#include <ringlb/mode.h>

#include "lib/util/enum_names.h"

extern const struct enum_names mode_names;

/*
 * A newer module or peer can report a @mode that this version does not know.
 * Every property of such a mode is false.
 */
const struct ringlb_mode_info *mode_get_info(enum ringlb_mode mode);

#endif /* _RINGLB_LIB_MODEL_MODE_H */
