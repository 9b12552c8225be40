/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the changes that "apply" would make. */
#ifndef _RINGLB_CLI_DIFF_H
#define _RINGLB_CLI_DIFF_H

#include "cli/system/xdp_change.h"

/* Modifies @old and @new: their max_flows and their backends' state. */
[[nodiscard]] int diff_print(struct cli *cli, struct config *old,
			     struct config *new, const struct xdp_change *xdp);

#endif /* _RINGLB_CLI_DIFF_H */
