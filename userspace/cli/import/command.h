/* SPDX-License-Identifier: GPL-2.0 */
/* Runs an importer on a stream, for `ringlb import` and for the fuzzers. */
#ifndef _RINGLB_CLI_IMPORT_COMMAND_H
#define _RINGLB_CLI_IMPORT_COMMAND_H

#include "cli/import/context.h"

/*
 * Prints YAML to @out, and the settings that were ignored or approximated to
 * @notes. Prints to neither if @file is invalid. @path names @file in messages,
 * and is the base of relative includes. @config_id can be null.
 */
[[nodiscard]] int import_run(importer_fn *importer, FILE *file,
			     const char *path, const char *config_id, FILE *out,
			     FILE *notes, struct error *err);

#endif /* _RINGLB_CLI_IMPORT_COMMAND_H */
