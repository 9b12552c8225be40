// SPDX-License-Identifier: GPL-2.0
/* Updates and removal of a flow that is in the table. */
#include <net/dst.h>

#include "flow/client.h"
#include "flow/ended.h"
#include "flow/hashtable.h"
#include "flow/notify.h"
#include "flow/queue.h"
#include "flow/state.h"
#include "flow/tombstone.h"

void __ringlb_flow_update(struct ringlb_flow *flow, u16 set, u16 clear)
{
	/* Computed under the lock, since the two FINs can race. */
	u16 old = flow->flags, flags = ringlb_flags_apply(old, set, clear);
	bool is_live = ringlb_flags_are_live(flags);

	lockdep_assert_held(&flow->backend->lock);
	if (old & RINGLB_F_DEAD)
		return;

	ringlb_queue_remove_flow(flow);
	WRITE_ONCE(flow->flags, flags);
	WRITE_ONCE(flow->last_seen, jiffies);
	ringlb_queue_add_flow(flow);

	if (unlikely(!ringlb_client_update(flow, old))) {
		this_cpu_inc(flow->backend->lb->stats->evicted);
		__ringlb_flow_remove(flow, ringlb_flags_are_live(old));
	} else if (is_live != ringlb_flags_are_live(old)) {
		ringlb_flow_notify(flow, is_live ? RINGLB_CMD_FLOW_NEW :
						   RINGLB_CMD_FLOW_DEL);
	}
}

/* Changes @flow->flags, and makes @flow the newest of its state's queue. */
void ringlb_flow_update(struct ringlb_flow *flow, u16 set, u16 clear)
{
	spin_lock_bh(&flow->backend->lock);
	__ringlb_flow_update(flow, set, clear);
	spin_unlock_bh(&flow->backend->lock);
}

/* Updates @flow from a @record of it, from another gateway or a flow file. */
void ringlb_flow_merge_record(struct ringlb_flow *flow,
			      const struct ringlb_flow *record)
{
	u32 idle =
		min(ringlb_flow_get_idle(flow), ringlb_flow_get_idle(record));

	/* If this gateway carries the flow, its own flags are the newer ones. */
	if (ringlb_flow_is_replica(flow) ||
	    READ_ONCE(flow->flags) & RINGLB_F_LOOKUP_PENDING) {
		WRITE_ONCE(flow->ingress, RINGLB_INGRESS_REPLICA);
		spin_lock_bh(&flow->backend->lock);
		/* The old state has no meaning without the old flags. */
		flow->state = record->state;
		__ringlb_flow_update(flow, record->flags,
				     U16_MAX & ~(RINGLB_F_DEAD |
						 RINGLB_F_COUNTED));
		spin_unlock_bh(&flow->backend->lock);
	}
	WRITE_ONCE(flow->last_seen, (u32)jiffies - idle);
}

/* Records that a client's packet has passed the firewall on @ifindex. */
void ringlb_flow_allow_ingress(struct ringlb_flow *flow, u32 ifindex)
{
	u32 old = READ_ONCE(flow->ingress);
	u32 newest = old & RINGLB_INGRESS_PAIR ? old & S16_MAX : old;

	if (ringlb_flow_is_ingress_allowed(flow, ifindex))
		return;
	if (newest > RINGLB_INGRESS_LOCAL && newest <= S16_MAX &&
	    ifindex <= S16_MAX)
		ifindex |= RINGLB_INGRESS_PAIR | newest << 16;
	WRITE_ONCE(flow->ingress, ifindex);

	if (old == RINGLB_INGRESS_REPLICA &&
	    ringlb_flags_are_live(READ_ONCE(flow->flags)))
		ringlb_flow_notify(flow, RINGLB_CMD_FLOW_NEW);
}

/* Frees a flow that is in no chain or queue. RCU readers may still use it. */
void __ringlb_flow_release(struct ringlb_flow *flow)
{
	ringlb_client_uncount(flow);
	WRITE_ONCE(flow->flags, flow->flags | RINGLB_F_DEAD);
	dst_release(rcu_dereference_protected(
		flow->client_dst, lockdep_is_held(&flow->backend->lock)));
	atomic_dec(&ringlb_get_flow_table(flow->backend->lb)->count);
	ringlb_flow_free_rcu(flow);
}

void __ringlb_flow_remove(struct ringlb_flow *flow, bool notify)
{
	lockdep_assert_held(&flow->backend->lock);

	if (notify && ringlb_flags_are_live(flow->flags))
		ringlb_flow_notify(flow, RINGLB_CMD_FLOW_DEL);
	if (flow->type.snat)
		ringlb_tombstone_add(flow);
	else if (flow->type.dnat)
		ringlb_ended_flow_add(flow);
	ringlb_hashtable_remove(ringlb_get_flow_table(flow->backend->lb), flow);
	ringlb_queue_remove_flow(flow);
	__ringlb_flow_release(flow);
}

/* Returns false if @flow had already been removed. */
bool ringlb_flow_remove(struct ringlb_flow *flow, bool notify)
{
	bool in_table;

	spin_lock_bh(&flow->backend->lock);
	in_table = !(flow->flags & RINGLB_F_DEAD);
	if (in_table)
		__ringlb_flow_remove(flow, notify);
	spin_unlock_bh(&flow->backend->lock);
	return in_table;
}
