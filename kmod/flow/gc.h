/* SPDX-License-Identifier: GPL-2.0 */
/* The garbage collector, which expires flows. */
#ifndef _RINGLB_FLOW_GC_H
#define _RINGLB_FLOW_GC_H

#include "flow/flow.h"
#include "flow/table.h"

void ringlb_gc_start(struct ringlb_flow_table *table);
void ringlb_gc_stop(struct ringlb_flow_table *table);
void ringlb_gc_note_idle_time(const struct ringlb_flow *flow);

#endif /* _RINGLB_FLOW_GC_H */
