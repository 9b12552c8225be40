/* SPDX-License-Identifier: GPL-2.0 */
/* Translates the checkers of keepalived's real_server into a health check. */
#ifndef _RINGLB_CLI_IMPORT_KEEPALIVED_CHECK_H
#define _RINGLB_CLI_IMPORT_KEEPALIVED_CHECK_H

#include "cli/import/keepalived_scope.h"

/* Sets @scope->check. Its type stays CHECK_NONE if there is no checker. */
[[nodiscard]] int keepalived_read_checkers(struct scope *scope,
					   const struct statement *real_server);

#endif /* _RINGLB_CLI_IMPORT_KEEPALIVED_CHECK_H */
