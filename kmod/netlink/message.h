/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and finishes the netlink messages of replies, dumps and events. */
#ifndef _RINGLB_NETLINK_MESSAGE_H
#define _RINGLB_NETLINK_MESSAGE_H

#include <net/genetlink.h>
#include <ringlb/netlink.h>

/* Set before the family is registered. */
extern const struct genl_family *ringlb_message_family;

/* In both of the functions that end a message, @fits says that it is complete. */
void *ringlb_dump_begin_message(struct sk_buff *skb,
				struct netlink_callback *cb,
				enum ringlb_cmd cmd);
bool ringlb_dump_end_message(struct sk_buff *skb, void *header, bool fits);
struct sk_buff *ringlb_reply_begin(struct genl_info *info);
int ringlb_reply_end(struct sk_buff *skb, struct genl_info *info, bool fits);

#endif /* _RINGLB_NETLINK_MESSAGE_H */
