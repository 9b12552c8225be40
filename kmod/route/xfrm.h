/* SPDX-License-Identifier: GPL-2.0 */
/* IPsec policy for packets that bypass the stack's own checks. */
#ifndef _RINGLB_ROUTE_XFRM_H
#define _RINGLB_ROUTE_XFRM_H

#include <net/dst_metadata.h>

#include "base/internals.h"
#include "packet/skb.h"

struct dst_entry *ringlb_xfrm_lookup(struct net *net, const struct sk_buff *skb,
				     const struct ringlb_tuple *tuple);
bool ringlb_xfrm_is_disabled(const struct net_device *dev, bool v6);
int ringlb_xfrm_apply(struct net *net, struct sk_buff *skb,
		      const struct ringlb_tuple *tuple);

/* Whether policy accepts a received packet in @dir, XFRM_POLICY_IN or _FWD. */
static inline bool ringlb_xfrm_accepts(struct ringlb_context *ctx, int dir,
				       bool v6)
{
	bool accepted;

	/* xfrm_policy_check() learns of that sysctl only from input routing. */
	if (unlikely(ringlb_xfrm_has_policy(ctx->lb->net, dir)) &&
	    !skb_valid_dst(ctx->skb) &&
	    ringlb_xfrm_is_disabled(ctx->skb->dev, v6))
		return true;
	accepted =
		xfrm_policy_check(NULL, dir, ctx->skb, v6 ? AF_INET6 : AF_INET);

	/* Before Linux 6.7, decoding the session can reallocate the headers. */
	ringlb_context_reload(ctx);
	return accepted;
}

#endif /* _RINGLB_ROUTE_XFRM_H */
