/* SPDX-License-Identifier: GPL-2.0 */
/* The notifier for network devices. */
#ifndef _RINGLB_CONTROL_NETDEV_H
#define _RINGLB_CONTROL_NETDEV_H

#include <linux/notifier.h>

extern struct notifier_block ringlb_netdev_notifier;

#endif /* _RINGLB_CONTROL_NETDEV_H */
