/* SPDX-License-Identifier: GPL-2.0 */
/* Resets and ICMP errors in response to a packet that is then dropped. */
#ifndef _RINGLB_OUTPUT_REJECT_H
#define _RINGLB_OUTPUT_REJECT_H

#include "flow/flow.h"
#include "packet/skb.h"

/* Both return @reason, and leave the packet for the caller to drop. */
enum ringlb_verdict ringlb_reject_client(const struct ringlb_context *ctx,
					 enum ringlb_verdict reason);
enum ringlb_verdict ringlb_reject_with_error(const struct ringlb_context *ctx,
					     const struct ringlb_flow *flow,
					     enum ringlb_verdict reason,
					     u32 mtu);

void ringlb_reject_in_tunnel(const struct ringlb_context *ctx, u32 mark,
			     u32 mtu);

#endif /* _RINGLB_OUTPUT_REJECT_H */
