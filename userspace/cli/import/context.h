/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one run of `ringlb import`, and the reading of its input. */
#ifndef _RINGLB_CLI_IMPORT_CONTEXT_H
#define _RINGLB_CLI_IMPORT_CONTEXT_H

#include <jansson.h>
#include <stdio.h>

#include "lib/model/config.h"

constexpr u32 IMPORT_MAX_WORDS = 128; /* in one line */

struct source_location {
	const char *file;
	u32 line; /* from 1; 0 for the whole file */
};

struct import_context {
	struct config config; /* the result */
	struct source_location location; /* of the next note or error */
	struct error *err;
	FILE *notes; /* in memory, and printed only if the import succeeds */
	const char *config_id; /* keepalived's --config-id, or null */
	json_t *service_locations; /* "FILE:LINE", by service name */
	json_t *include_paths; /* owns the file names that locations point to */
	size_t byte_count; /* read or expanded so far */
	u32 nr_backends; /* in all services */
};

/* Adds the services in @file to @import->config, or sets @import->err. */
typedef int importer_fn(struct import_context *import, FILE *file);

/* Reports a setting that is ignored or approximated. */
__printf(2, 3) void import_add_note(struct import_context *import,
				    const char *fmt, ...);
/* Counts @bytes against the size limit of a configuration. */
[[nodiscard]] int import_charge_bytes(struct import_context *import,
				      size_t bytes);

typedef int line_fn(char *line, void *arg);

/*
 * Calls @fn for each line of @file, with @import->location set. Removes a UTF-8
 * byte order mark, and line endings of LF, CR or CRLF.
 */
[[nodiscard]] int import_read_lines(struct import_context *import, FILE *file,
				    line_fn *fn, void *arg);

#endif /* _RINGLB_CLI_IMPORT_CONTEXT_H */
