/* SPDX-License-Identifier: GPL-2.0 */
/* What belongs to a netlink socket: its roles, and the release of its batch. */
#ifndef _RINGLB_NETLINK_SOCKET_H
#define _RINGLB_NETLINK_SOCKET_H

#include <net/genetlink.h>

/* For netlink_register_notifier(). */
extern struct notifier_block ringlb_socket_notifier;

int ringlb_nl_attach_doit(struct sk_buff *skb, struct genl_info *info);

#endif /* _RINGLB_NETLINK_SOCKET_H */
