/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of FLOW_NEW, FLOW_DEL and FLOW_MISS. */
#ifndef _RINGLB_NETLINK_FLOW_H
#define _RINGLB_NETLINK_FLOW_H

#include <net/genetlink.h>

int ringlb_nl_flow_new_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_flow_del_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_flow_miss_doit(struct sk_buff *skb, struct genl_info *info);

#endif /* _RINGLB_NETLINK_FLOW_H */
