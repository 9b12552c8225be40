/* SPDX-License-Identifier: GPL-2.0 */
/* Reads and writes the YAML configuration file. */
#ifndef _RINGLB_LIB_FORMAT_CONFIG_FILE_H
#define _RINGLB_LIB_FORMAT_CONFIG_FILE_H

#include <stdio.h>

#include "lib/model/config.h"

/*
 * On success @config is finalized, and the caller calls config_free(). Sets
 * @err->line on error. To read from memory, use fmemopen().
 */
[[nodiscard]] int config_read(struct config *config, FILE *file,
			      struct error *err);
/* @config must be finalized. config_read() detects truncation of the output. */
[[nodiscard]] int config_write(const struct config *config, FILE *file,
			       struct error *err);

#endif /* _RINGLB_LIB_FORMAT_CONFIG_FILE_H */
