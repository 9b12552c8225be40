/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts and limits the flows of each client: an IPv4 address, or an IPv6 /64.
 * Every function needs RCU, and for a flow in the table its backend's lock.
 */
#ifndef _RINGLB_FLOW_CLIENT_H
#define _RINGLB_FLOW_CLIENT_H

#include "flow/usage.h"

enum ringlb_verdict ringlb_client_admit(struct ringlb_flow *template,
					const struct ringlb_usage *usage);
bool __ringlb_client_update(struct ringlb_flow *flow, u16 old_flags);
void __ringlb_client_recount(struct ringlb_flow *flow);
void __ringlb_client_uncount(struct ringlb_flow *flow);

/* If false, no limit applies to @flow, and it need not be counted. */
static inline bool ringlb_client_may_be_limited(const struct ringlb_flow *flow)
{
	const struct ringlb_net *lb = flow->backend->lb;

	return unlikely(flow->type.snat || READ_ONCE(lb->max_client_flows) ||
			READ_ONCE(ringlb_get_flow_table(lb)->is_half_full));
}

/* For a flow that is closed, removed, or was not inserted. */
static inline void ringlb_client_uncount(struct ringlb_flow *flow)
{
	if (unlikely(flow->flags & RINGLB_F_COUNTED))
		__ringlb_client_uncount(flow);
}

/* Counts a live flow that is older than its client's counters. */
static inline void ringlb_client_recount(struct ringlb_flow *flow)
{
	if (!(flow->flags & RINGLB_F_COUNTED) &&
	    ringlb_client_may_be_limited(flow))
		__ringlb_client_recount(flow);
}

/*
 * Accounts for a change of @flow->flags from @old_flags. Returns false if the
 * flow must be removed, because its client is over its limit.
 */
static inline bool ringlb_client_update(struct ringlb_flow *flow, u16 old_flags)
{
	if (flow->flags & RINGLB_F_CLOSED) {
		ringlb_client_uncount(flow);
		return true;
	}
	return ringlb_flags_get_state(flow->flags) <=
		       ringlb_flags_get_state(old_flags) ||
	       !ringlb_client_may_be_limited(flow) ||
	       __ringlb_client_update(flow, old_flags);
}

#endif /* _RINGLB_FLOW_CLIENT_H */
