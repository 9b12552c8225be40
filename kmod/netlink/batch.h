/* SPDX-License-Identifier: GPL-2.0 */
/* The handlers of changes, COMMIT and ABORT, and each socket's batch. */
#ifndef _RINGLB_NETLINK_BATCH_H
#define _RINGLB_NETLINK_BATCH_H

#include "base/netns.h"

int ringlb_nl_change_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_commit_doit(struct sk_buff *skb, struct genl_info *info);
int ringlb_nl_abort_doit(struct sk_buff *skb, struct genl_info *info);

/* These need &ringlb_net.mutex. */
void ringlb_batch_discard(struct ringlb_net *lb, u32 portid);
void ringlb_batch_discard_all(struct ringlb_net *lb);

#endif /* _RINGLB_NETLINK_BATCH_H */
