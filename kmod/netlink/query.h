/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of GET, LOOKUP and SERVICE_GET. */
#ifndef _RINGLB_NETLINK_QUERY_H
#define _RINGLB_NETLINK_QUERY_H

#include <net/genetlink.h>

int ringlb_nl_get_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_lookup_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_service_get_start(struct netlink_callback *cb);
int ringlb_nl_service_get_dumpit(struct sk_buff *skb,
				 struct netlink_callback *cb);
int ringlb_nl_service_get_done(struct netlink_callback *cb);

#endif /* _RINGLB_NETLINK_QUERY_H */
