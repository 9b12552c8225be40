/* SPDX-License-Identifier: GPL-2.0 */
/* Multicast events. */
#ifndef _RINGLB_NETLINK_EVENT_H
#define _RINGLB_NETLINK_EVENT_H

#include "base/netns.h"

enum ringlb_group {
	RINGLB_GROUP_CONFIG,
	RINGLB_GROUP_FLOWS,
};

extern const struct ringlb_event_ops ringlb_netlink_event_ops;

void ringlb_event_stop(void);

/*
 * The owner of a network namespace can join its multicast groups, and before
 * Linux 6.9 a family cannot require more. So only the namespaces of the initial
 * user namespace have events.
 */
static inline bool ringlb_event_is_allowed(const struct ringlb_net *lb)
{
	return lb->net->user_ns == &init_user_ns;
}

#endif /* _RINGLB_NETLINK_EVENT_H */
