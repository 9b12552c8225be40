/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An attached XDP program prevents the module from unloading, so an upgrade
 * detaches it. Both functions leave the thread in an arbitrary namespace.
 */
#ifndef _RINGLB_CLI_UPGRADE_XDP_SUSPEND_H
#define _RINGLB_CLI_UPGRADE_XDP_SUSPEND_H

#include "cli/common/context.h"

/*
 * Records and detaches the devices of every namespace, and waits until the
 * module is unused. Call xdp_resume() even after an error.
 */
[[nodiscard]] int xdp_suspend(struct cli *cli);
/*
 * If the module is loaded, attaches the devices that this run or an earlier one
 * recorded. Services work without XDP, so a failure is only a warning.
 */
void xdp_resume(struct cli *cli);

#endif /* _RINGLB_CLI_UPGRADE_XDP_SUSPEND_H */
