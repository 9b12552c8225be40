/* SPDX-License-Identifier: GPL-2.0 */
/* Shares the table and the source ports among clients and services. */
#ifndef _RINGLB_FLOW_SHARE_H
#define _RINGLB_FLOW_SHARE_H

#include "flow/snat.h"
#include "flow/table.h"

enum ringlb_verdict
ringlb_share_reserve_entry(struct ringlb_flow *template,
			   const struct ringlb_source_search *search,
			   u32 count);
void ringlb_share_update_backend(struct ringlb_backend *backend);

/*
 * Whether a new flow without source NAT, which raised &ringlb_flow_table.count
 * to @count, needs ringlb_share_reserve_entry().
 */
static inline bool ringlb_share_needs_check(const struct ringlb_net *lb,
					    u32 count)
{
	return unlikely(count > READ_ONCE(lb->max_flows) / 2 ||
			READ_ONCE(lb->max_client_flows));
}

#endif /* _RINGLB_FLOW_SHARE_H */
