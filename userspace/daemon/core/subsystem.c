// SPDX-License-Identifier: GPL-2.0
/* Storage for the list of subsystems, which main.c sets. */
#include "subsystem.h"

const struct subsystem *const *subsystems;
