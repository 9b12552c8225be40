/* SPDX-License-Identifier: GPL-2.0 */
/* Reads and writes the file of "ringlb flow save". */
#ifndef _RINGLB_LIB_FORMAT_FLOW_FILE_H
#define _RINGLB_LIB_FORMAT_FLOW_FILE_H

#include <stdio.h>

#include "lib/netlink/request.h"

/* Writes all of the module's flows, and stores their number in @count. */
[[nodiscard]] int flow_file_write(FILE *file, struct client *client, u64 *count,
				  struct error *err);
/* Verifies the digest before the first call of @fn. @file must be seekable. */
[[nodiscard]] int flow_file_read(FILE *file, flow_fn *fn, void *arg,
				 struct error *err);

#endif /* _RINGLB_LIB_FORMAT_FLOW_FILE_H */
