/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tombstone records the source of a removed flow with source NAT, while the
 * backend may still have state for it. All but the last function need RCU.
 */
#ifndef _RINGLB_FLOW_TOMBSTONE_H
#define _RINGLB_FLOW_TOMBSTONE_H

#include "flow/flow.h"
#include "flow/table.h"
#include "flow/time_wait.h"

void ringlb_tombstone_add(const struct ringlb_flow *flow);
bool ringlb_tombstone_is_reserved(const struct ringlb_flow *flow);
struct ringlb_time_wait ringlb_tombstone_take(const struct ringlb_flow *flow);
void ringlb_tombstone_expire(struct ringlb_flow_table *table);

#endif /* _RINGLB_FLOW_TOMBSTONE_H */
