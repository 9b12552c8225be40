// SPDX-License-Identifier: GPL-2.0
/* The entry point of ringlb(8). The fuzzer calls cli_run() directly. */
#include "cli/dispatch.h"

int main(int argc, char **argv)
{
	return cli_run(argc, argv);
}
