/* SPDX-License-Identifier: GPL-2.0 */
/* Which flows other gateways need to know of, and the events about them. */
#ifndef _RINGLB_FLOW_NOTIFY_H
#define _RINGLB_FLOW_NOTIFY_H

#include "flow/flow.h"
#include "service/snapshot.h"

const struct ringlb_snapshot *
ringlb_flow_get_snapshot(const struct ringlb_flow *flow);
bool ringlb_flow_needs_replication(const struct ringlb_flow *flow,
				   const struct ringlb_snapshot *snapshot);

/* Sends the event @cmd, if it has a listener and @flow qualifies. Needs RCU. */
static inline void ringlb_flow_notify(const struct ringlb_flow *flow,
				      enum ringlb_cmd cmd)
{
	flow->backend->lb->events->notify_flow(flow, cmd);
}

#endif /* _RINGLB_FLOW_NOTIFY_H */
