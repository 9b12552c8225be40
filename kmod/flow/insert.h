/* SPDX-License-Identifier: GPL-2.0 */
/* Insertion of a new flow into the table. */
#ifndef _RINGLB_FLOW_INSERT_H
#define _RINGLB_FLOW_INSERT_H

#include "flow/snat.h"

struct ringlb_flow *ringlb_flow_insert(struct ringlb_flow *template,
				       struct ringlb_source_search *search,
				       enum ringlb_verdict *reason);

#endif /* _RINGLB_FLOW_INSERT_H */
