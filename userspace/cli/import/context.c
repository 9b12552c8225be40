// SPDX-License-Identifier: GPL-2.0
/* Reads an importer's input within a size limit, and collects its notes. */
#include <stdarg.h>

#include "cli/import/context.h"
#include "lib/format/yaml_reader.h"

#define UTF8_BOM "\xef\xbb\xbf"

void import_add_note(struct import_context *import, const char *fmt, ...)
{
	char note[1024];
	va_list args;
	int len;

	len = snprintf(note, sizeof(note), "%.400s:%u: ", import->location.file,
		       import->location.line);
	va_start(args, fmt);
	vsnprintf(note + len, sizeof(note) - len, fmt, args);
	va_end(args);
	text_sanitize(note);
	fprintf(import->notes, "%s\n", note);
}

int import_charge_bytes(struct import_context *import, size_t bytes)
{
	import->byte_count += bytes;
	if (import->byte_count > DOCUMENT_MAX_BYTES)
		return error_set_input(import->err,
				       "the input is larger than %d MiB",
				       DOCUMENT_MAX_BYTES >> 20);
	return 0;
}

static int copy_text(struct import_context *import, FILE *input, FILE *output)
{
	char block[4096];
	size_t len;

	while ((len = fread(block, 1, sizeof(block), input))) {
		if (memchr(block, '\0', len))
			return error_set_input(
				import->err,
				"the file contains NUL bytes: save it as UTF-8 text");
		if (import_charge_bytes(import, len))
			return -1;
		if (fwrite(block, 1, len, output) != len)
			return error_set_no_memory(import->err);
	}
	if (ferror(input))
		return error_set_input(import->err, "cannot read the file: %m");
	return 0;
}

int import_read_lines(struct import_context *import, FILE *file, line_fn *fn,
		      void *arg)
{
	struct source_location location = { import->location.file, 0 };
	char *text = nullptr, *next;
	FILE *buffer;
	size_t size;
	int ret;

	buffer = open_memstream(&text, &size);
	if (!buffer)
		return error_set_no_memory(import->err);
	ret = copy_text(import, file, buffer);
	if (fclose(buffer) || !text) {
		free(text);
		return error_set_no_memory(import->err);
	}

	next = text + (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ?
			       0 :
			       strlen(UTF8_BOM));
	while (!ret && *next) {
		char *line = next, *end = line + strcspn(line, "\r\n");

		next = end + (strncmp(end, "\r\n", 2) ? *end != '\0' : 2);
		*end = '\0';
		location.line++;
		import->location = location;
		ret = fn(line, arg);
	}
	free(text);
	return ret;
}
