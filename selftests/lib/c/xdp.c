// SPDX-License-Identifier: GPL-2.0
/* Loads and attaches the XDP program, with the tool's library. */
#include <err.h>
#include <net/if.h>

#include "lib/xdp/program.h"
#include "xdp.h"

static int program_fd = -1;

void xdp_load(void)
{
	struct error error;

	if (program_fd < 0)
		program_fd = xdp_program_load(&error);
	if (program_fd < 0)
		errx(1, "%s", error.message);
}

void xdp_attach(const char *device)
{
	struct error error;

	xdp_load();
	if (xdp_program_attach(program_fd, if_nametoindex(device), &error))
		errx(1, "%s: %s", device, error.message);
}
