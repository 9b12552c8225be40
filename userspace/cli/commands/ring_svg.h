/* SPDX-License-Identifier: GPL-2.0 */
/* Draws a service's ring and its backends' shares as an SVG image. */
#ifndef _RINGLB_CLI_COMMANDS_RING_SVG_H
#define _RINGLB_CLI_COMMANDS_RING_SVG_H

#include <stdio.h>

#include "lib/mapping/mapping.h"

void svg_write(FILE *file, const struct service *service,
	       const struct mapping *mapping);

#endif /* _RINGLB_CLI_COMMANDS_RING_SVG_H */
