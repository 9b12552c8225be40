/* SPDX-License-Identifier: GPL-2.0 */
/* Encodes a health check as RINGLB_A_CHECK, which is opaque to the module. */
#ifndef _RINGLB_LIB_SCHEMA_CHECK_CODEC_H
#define _RINGLB_LIB_SCHEMA_CHECK_CODEC_H

#include "lib/model/check.h"

/*
 * Writes "keyword\0value\0", in YAML's spelling, for the type and for each
 * setting that is not at its default. CHECK_NONE is encoded as zero bytes.
 * Returns the length, or -1 if it exceeds RINGLB_MAX_CHECK_LEN.
 */
[[nodiscard]] int check_encode(const struct check *check,
			       char data[RINGLB_MAX_CHECK_LEN]);
/*
 * Skips unknown keywords and invalid values, and sets @check->unknown if any.
 */
void check_decode(struct check *check, const void *data, size_t len);

#endif /* _RINGLB_LIB_SCHEMA_CHECK_CODEC_H */
