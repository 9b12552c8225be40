// SPDX-License-Identifier: GPL-2.0
/* Writes KTAP diagnostic lines. */
#include <stdarg.h>
#include <stdio.h>

#include "log.h"

void log_message(const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	/* One write, so that standard output cannot split the line. */
	fprintf(stderr, "# %s\n", message);
}
