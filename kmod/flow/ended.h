/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers the reply tuples of nat flows that have ended.
 *
 * Such a reply is addressed to the client, so without a flow it would be routed
 * there with the backend's own address. So are the packets of a direct connection
 * to the backend, which must pass.
 */
#ifndef _RINGLB_FLOW_ENDED_H
#define _RINGLB_FLOW_ENDED_H

#include "flow/flow.h"

/* These two need &ringlb_net.mutex. */
int ringlb_ended_flows_alloc(struct ringlb_net *lb, u32 max_flows);
void ringlb_ended_flows_free(struct ringlb_net *lb);

/* These need RCU. */
void ringlb_ended_flow_add(const struct ringlb_flow *flow);
bool ringlb_ended_flow_renew(const struct ringlb_net *lb,
			     const struct ringlb_tuple *reply);
void ringlb_ended_flow_forget(const struct ringlb_net *lb,
			      const struct ringlb_tuple *reply);

#endif /* _RINGLB_FLOW_ENDED_H */
