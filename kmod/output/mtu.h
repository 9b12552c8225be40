/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a packet's size against the MTU of its route. */
#ifndef _RINGLB_OUTPUT_MTU_H
#define _RINGLB_OUTPUT_MTU_H

#include "flow/flow.h"
#include "packet/skb.h"

enum ringlb_verdict ringlb_mtu_enforce(const struct ringlb_context *ctx,
				       const struct ringlb_flow *flow, u32 mtu);

/* Whether @skb, or each of its GSO segments, is at most @mtu bytes long. */
static inline bool ringlb_mtu_allows(const struct sk_buff *skb, u32 mtu)
{
	if (likely(skb->len <= mtu))
		return true;
	/* LRO sets gso_size but no gso_type, and cannot be segmented again. */
	return skb_is_gso(skb) && skb_shinfo(skb)->gso_type &&
	       skb_gso_validate_network_len(skb, mtu);
}

#endif /* _RINGLB_OUTPUT_MTU_H */
