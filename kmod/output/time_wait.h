/* SPDX-License-Identifier: GPL-2.0 */
/* Ends a backend's TIME-WAIT state before a source port is reused. */
#ifndef _RINGLB_OUTPUT_TIME_WAIT_H
#define _RINGLB_OUTPUT_TIME_WAIT_H

#include "flow/flow.h"
#include "flow/time_wait.h"
#include "packet/skb.h"

/* Each sends a segment ahead of a client's TCP packet; best effort. Needs RCU. */
void ringlb_time_wait_end(struct ringlb_context ctx, struct ringlb_flow *flow,
			  struct ringlb_time_wait time_wait);
void ringlb_time_wait_end_for_syn(void *ip, struct net_device *dev,
				  struct ringlb_flow *flow,
				  struct ringlb_time_wait time_wait);

#endif /* _RINGLB_OUTPUT_TIME_WAIT_H */
