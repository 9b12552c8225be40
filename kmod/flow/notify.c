// SPDX-License-Identifier: GPL-2.0
/* Which flows other gateways need to know of. Both functions need RCU. */
#include "flow/notify.h"

/* The snapshot of the flow's service; NULL if its backend has been deleted. */
const struct ringlb_snapshot *
ringlb_flow_get_snapshot(const struct ringlb_flow *flow)
{
	if (READ_ONCE(flow->backend->deleted))
		return NULL;
	return rcu_dereference(flow->service->snapshot);
}

/*
 * Whether this gateway carries @flow for a remote client, and another gateway
 * could not recompute its backend and source from a packet.
 */
bool ringlb_flow_needs_replication(const struct ringlb_flow *flow,
				   const struct ringlb_snapshot *snapshot)
{
	u32 ingress = READ_ONCE(flow->ingress);
	struct ringlb_tuple tuple;

	if (ingress == RINGLB_INGRESS_REPLICA ||
	    ingress == RINGLB_INGRESS_LOCAL)
		return false;
	if (ringlb_flow_is_nat(flow) || !flow->type.deterministic ||
	    !snapshot->scheduler->deterministic)
		return true;
	ringlb_flow_get_tuple(flow, RINGLB_TO_BACKEND, &tuple, flow->type.v6);
	return ringlb_snapshot_select_backend(flow->backend->lb, snapshot,
					      &tuple) != flow->backend;
}
