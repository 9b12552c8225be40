// SPDX-License-Identifier: GPL-2.0
/* Checks a packet's size against the MTU of its route. */
#include "output/mtu.h"
#include "output/reject.h"

/* Rejects a packet that exceeds @mtu, or marks it to be fragmented. */
enum ringlb_verdict ringlb_mtu_enforce(const struct ringlb_context *ctx,
				       const struct ringlb_flow *flow, u32 mtu)
{
	struct sk_buff *skb = ctx->skb;
	bool v6 = ctx->pkt.tuple.v6;
	u32 frag_max_size = v6 ? IP6CB(skb)->frag_max_size :
				 IPCB(skb)->frag_max_size;

	if (unlikely(skb_warn_if_lro(skb)))
		return RINGLB_DROP_OFFLOAD;
	if (ringlb_mtu_allows(skb, mtu))
		return RINGLB_OK;

	if (!v6 && !(ip_hdr(skb)->frag_off & htons(IP_DF)))
		skb->ignore_df = 1;
	else if (!skb->ignore_df || frag_max_size > mtu)
		return ringlb_reject_with_error(ctx, flow, RINGLB_DROP_TOO_BIG,
						mtu);
	return RINGLB_OK;
}
