/* SPDX-License-Identifier: GPL-2.0 */
/* The importer for the output of ipvsadm-save. */
#ifndef _RINGLB_CLI_IMPORT_IPVSADM_H
#define _RINGLB_CLI_IMPORT_IPVSADM_H

#include "cli/import/context.h"

[[nodiscard]] importer_fn import_ipvsadm;

#endif /* _RINGLB_CLI_IMPORT_IPVSADM_H */
