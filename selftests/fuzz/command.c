// SPDX-License-Identifier: GPL-2.0
/* Fuzzes the command line. lib/sandbox.c blocks files and the module. */
#include "cli/common/context.h"
#include "lib/fuzz.h"
#include "cli/dispatch.h"

#define MAX_WORDS 64

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *line = strndup((const char *)data, size), *rest = line;
	char *argv[MAX_WORDS + 1] = { "ringlb" };
	int argc = 1, status;

	while (rest && *rest && argc < MAX_WORDS)
		argv[argc++] = strsep(&rest, "\n ");
	stdin = nullptr; /* so that the file name "-" fails too */
	status = cli_run(argc, argv);
	assert(status >= STATUS_DONE && status <= STATUS_FAILED);
	free(line);
	return 0;
}
