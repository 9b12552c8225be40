/* SPDX-License-Identifier: GPL-2.0 */
/* Applies a request that changes the configuration to a transaction. */
#ifndef _RINGLB_NETLINK_CONFIG_H
#define _RINGLB_NETLINK_CONFIG_H

#include "control/txn.h"

int ringlb_config_apply(struct ringlb_txn *txn, const struct nlmsghdr *nlh);

#endif /* _RINGLB_NETLINK_CONFIG_H */
