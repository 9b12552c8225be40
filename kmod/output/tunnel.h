/* SPDX-License-Identifier: GPL-2.0 */
/* The general path of encapsulation. */
#ifndef _RINGLB_OUTPUT_TUNNEL_H
#define _RINGLB_OUTPUT_TUNNEL_H

#include "flow/flow.h"
#include "packet/skb.h"
#include "route/cache.h"

enum ringlb_verdict ringlb_tunnel_forward(struct ringlb_context *ctx,
					  const struct ringlb_flow *flow,
					  const struct ringlb_route *route,
					  enum ringlb_encap encap);

#endif /* _RINGLB_OUTPUT_TUNNEL_H */
