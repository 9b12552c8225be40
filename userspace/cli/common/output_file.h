/* SPDX-License-Identifier: GPL-2.0 */
/* Writes an output file so that a failure keeps its previous contents. */
#ifndef _RINGLB_CLI_COMMON_OUTPUT_FILE_H
#define _RINGLB_CLI_COMMON_OUTPUT_FILE_H

#include <stdio.h>
#include <sys/types.h>

#include "lib/util/error.h"

/* For a file that can contain a hash key or clients' addresses. */
constexpr mode_t FILE_MODE_PRIVATE = 0600;
constexpr mode_t FILE_MODE_PUBLIC = 0666;

/* Need not flush @file, or check it for write errors. */
typedef int file_writer_fn(FILE *file, void *arg, struct error *err);

/*
 * Replaces the file at @path with the output of @writer, atomically and
 * durably. Symbolic links are followed. An existing file keeps its owner, mode
 * and ACL; a new file gets @create_mode, less the umask. A device or a FIFO is
 * written directly, and the @path "-" means stdout.
 */
[[nodiscard]] int output_file_write(const char *path, mode_t create_mode,
				    file_writer_fn *writer, void *arg,
				    struct error *err);

#endif /* _RINGLB_CLI_COMMON_OUTPUT_FILE_H */
