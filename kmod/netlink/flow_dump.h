/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of FLOW_GET and FLOW_FLUSH. */
#ifndef _RINGLB_NETLINK_FLOW_DUMP_H
#define _RINGLB_NETLINK_FLOW_DUMP_H

#include <net/genetlink.h>

int ringlb_nl_flow_flush_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_flow_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb);
int ringlb_nl_flow_get_done(struct netlink_callback *cb);

#endif /* _RINGLB_NETLINK_FLOW_DUMP_H */
