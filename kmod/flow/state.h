/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Updates and removal of a flow that is in the table. Every function needs
 * RCU. Those that start with two underscores also need &ringlb_backend.lock.
 */
#ifndef _RINGLB_FLOW_STATE_H
#define _RINGLB_FLOW_STATE_H

#include "flow/flow.h"

void __ringlb_flow_update(struct ringlb_flow *flow, u16 set, u16 clear);
void ringlb_flow_update(struct ringlb_flow *flow, u16 set, u16 clear);
void ringlb_flow_merge_record(struct ringlb_flow *flow,
			      const struct ringlb_flow *record);
void ringlb_flow_allow_ingress(struct ringlb_flow *flow, u32 ifindex);
void __ringlb_flow_release(struct ringlb_flow *flow);
void __ringlb_flow_remove(struct ringlb_flow *flow, bool notify);
bool ringlb_flow_remove(struct ringlb_flow *flow, bool notify);

#endif /* _RINGLB_FLOW_STATE_H */
