// SPDX-License-Identifier: GPL-2.0
/* Formats and sanitizes error messages. */
#include <stdarg.h>
#include <stdio.h>

#include "lib/util/error.h"

static void append_cause(struct error *err, const char *text)
{
	size_t len = strlen(err->message);

	snprintf(err->message + len, sizeof(err->message) - len, ": %s", text);
}

void error_set(struct error *err, enum status status, int code, const char *fmt,
	       ...)
{
	va_list args;

	*err = (struct error){ .status = status, .code = code };
	va_start(args, fmt);
	vsnprintf(err->message, sizeof(err->message), fmt, args);
	va_end(args);
	if (code)
		append_cause(err, strerror(code));
	text_sanitize(err->message);
}

void error_add_prefix(struct error *err, const char *fmt, ...)
{
	struct error cause = *err;
	va_list args;

	va_start(args, fmt);
	vsnprintf(err->message, sizeof(err->message) / 2, fmt, args);
	va_end(args);
	append_cause(err, cause.message);
	text_sanitize(err->message);
}

void text_sanitize(char *text)
{
	for (u8 *byte = (u8 *)text; *byte; byte++) {
		/* U+0080 to U+009F, the C1 controls, in UTF-8 */
		if (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0)
			memset(byte, '?', 2);
		else if (*byte < ' ' || *byte == 0x7f)
			*byte = '?';
	}
}
