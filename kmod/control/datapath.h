/* SPDX-License-Identifier: GPL-2.0 */
/* Starts and stops the flow table, address filters and hooks of a namespace. */
#ifndef _RINGLB_CONTROL_DATAPATH_H
#define _RINGLB_CONTROL_DATAPATH_H

#include "base/netns.h"

int ringlb_datapath_start(struct ringlb_net *lb);
void ringlb_datapath_stop(struct ringlb_net *lb, bool is_exit);
void ringlb_datapath_run_guard_work(struct work_struct *work);
u32 ringlb_datapath_count_namespaces(void);

#endif /* _RINGLB_CONTROL_DATAPATH_H */
