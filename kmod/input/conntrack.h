/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a flow's conntrack entry like that of a local server. All need RCU. */
#ifndef _RINGLB_INPUT_CONNTRACK_H
#define _RINGLB_INPUT_CONNTRACK_H

#include "flow/flow.h"

void ringlb_conntrack_reserve_entry(struct sk_buff *skb,
				    const struct ringlb_flow *flow);
bool ringlb_conntrack_confirm(struct sk_buff *skb,
			      const struct ringlb_flow *flow);
enum ringlb_verdict ringlb_conntrack_track_reply(struct sk_buff *skb,
						 const struct ringlb_flow *flow,
						 u32 l4_offset);
bool ringlb_conntrack_has_direct_connection(const struct sk_buff *skb,
					    const struct ringlb_flow *template);
void ringlb_conntrack_remove_entry(struct sk_buff *skb);

#endif /* _RINGLB_INPUT_CONNTRACK_H */
