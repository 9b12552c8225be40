// SPDX-License-Identifier: GPL-2.0
/* Formats metric families and samples, and escapes label values. */
#include <inttypes.h>
#include <stdarg.h>

#include "metrics_writer.h"

static void append_text(struct evbuffer *out, const char *text)
{
	evbuffer_add(out, text, strlen(text));
}

static void append_escaped(struct evbuffer *out, const char *text)
{
	for (;; text++) {
		size_t len = strcspn(text, "\\\"\n");

		evbuffer_add(out, text, len);
		text += len;
		if (!*text)
			return;
		evbuffer_add_printf(out, "\\%c", *text == '\n' ? 'n' : *text);
	}
}

void metrics_write_family(struct evbuffer *out, const char *name,
			  const char *help)
{
	bool is_counter = !strcmp(strrchr(name, '_') ?: "", "_total");

	evbuffer_add_printf(out, "# HELP ringlb_%s %s\n# TYPE ringlb_%s %s\n",
			    name, help, name, is_counter ? "counter" : "gauge");
}

void metrics_write_sample(struct evbuffer *out, const char *name, u64 value,
			  ...)
{
	bool has_labels = false;
	const char *label;
	va_list args;

	append_text(out, "ringlb_");
	append_text(out, name);
	va_start(args, value);
	while ((label = va_arg(args, const char *))) {
		append_text(out, has_labels ? "\"," : "{");
		append_text(out, label);
		append_text(out, "=\"");
		append_escaped(out, va_arg(args, const char *));
		has_labels = true;
	}
	va_end(args);
	evbuffer_add_printf(out, "%s %" PRIu64 "\n", has_labels ? "\"}" : "",
			    value);
}

void metrics_write_scalar(struct evbuffer *out, const char *name,
			  const char *help, u64 value)
{
	metrics_write_family(out, name, help);
	metrics_write_sample(out, name, value, nullptr);
}
