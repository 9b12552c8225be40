/* SPDX-License-Identifier: GPL-2.0 */
/* Eviction of flows when the table is full. Every function needs RCU. */
#ifndef _RINGLB_FLOW_EVICT_H
#define _RINGLB_FLOW_EVICT_H

#include "flow/flow.h"
#include "flow/table.h"

struct ringlb_flow *ringlb_evict_oldest(struct ringlb_backend *backend,
					enum ringlb_flow_state state);
u32 ringlb_evict_get_oldest_idle(struct ringlb_backend *backend,
				 enum ringlb_flow_state state);
bool ringlb_evict_flow(struct ringlb_flow *flow);
bool ringlb_evict_one(struct ringlb_backend *backend);

#endif /* _RINGLB_FLOW_EVICT_H */
