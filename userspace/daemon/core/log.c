// SPDX-License-Identifier: GPL-2.0
/* Writes log lines, with a priority prefix if standard error is the journal. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/util/text.h"
#include "log.h"

void log_line(int priority, const char *fmt, ...)
{
	char line[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	text_sanitize(line);
	if (getenv("JOURNAL_STREAM"))
		fprintf(stderr, "<%d>%s\n", priority, line);
	else
		fprintf(stderr, "ringlbd: %s\n", line);
}

void *check_alloc(void *ptr)
{
	if (!ptr) {
		log_line(LOG_ERR, "out of memory");
		exit(STATUS_FAILED);
	}
	return ptr;
}
