// SPDX-License-Identifier: GPL-2.0
/* Reads kernel settings from /proc and /sys. */
#include "cli/doctor/system.h"

#include <stdio.h>
#include <string.h>

struct line system_read_first_line(const char *path)
{
	FILE *file = fopen(path, "re");
	struct line line = {};

	if (!file)
		return line;
	if (fgets(line.s, sizeof(line.s), file))
		*strchrnul(line.s, '\n') = '\0';
	fclose(file);
	return line;
}
