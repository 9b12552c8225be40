/* SPDX-License-Identifier: GPL-2.0 */
/* The importer for keepalived.conf(5). */
#ifndef _RINGLB_CLI_IMPORT_KEEPALIVED_H
#define _RINGLB_CLI_IMPORT_KEEPALIVED_H

#include "cli/import/context.h"

[[nodiscard]] importer_fn import_keepalived;

#endif /* _RINGLB_CLI_IMPORT_KEEPALIVED_H */
