// SPDX-License-Identifier: GPL-2.0
/* Applies the result of a protocol's state machine to a flow. */
#include "flow/state.h"
#include "flow/track.h"

/* How long a client may retransmit to a backend that is down. */
#define STALL_TIMEOUT (3 * HZ)

static struct ringlb_transition run_state_machine(struct ringlb_flow *flow,
						  u16 flags, const void *header,
						  u32 len, enum ringlb_dir dir)
{
	struct ringlb_transition transition;

	if (dir == RINGLB_TO_BACKEND)
		return ringlb_protocol_dispatch(flow->type.proto,
						track_request(&flow->state,
							      flags, header));

	transition = ringlb_protocol_dispatch(flow->type.proto,
					      track_reply(&flow->state, flags,
							  header, len));
	transition.set |= RINGLB_F_REPLIED;
	transition.clear |= RINGLB_F_CLIENT_ONLY | RINGLB_F_LOOKUP_PENDING |
			    RINGLB_F_STALLED;
	return transition;
}

/*
 * Whether the state machine must run under the backend's lock. Until a NAT flow
 * is verified, a client's packet could otherwise overwrite the number that a
 * reply has just stored, and then match it. A flow that is not live takes the
 * lock anyway, to keep its queue sorted by last_seen.
 */
static bool needs_lock(const struct ringlb_flow *flow, u16 flags)
{
	return !ringlb_flags_are_live(flags) ||
	       (ringlb_flow_is_nat(flow) && !(flags & RINGLB_F_VERIFIED));
}

/* A live flow takes the backend's lock only if its flags change. */
static void apply_transition(struct ringlb_flow *flow, u16 flags,
			     struct ringlb_transition transition)
{
	if (!transition.accepted)
		return;
	if (!ringlb_flags_are_live(flags) ||
	    ((flags & ~transition.clear) | transition.set) != flags)
		ringlb_flow_update(flow, transition.set, transition.clear);
	else if (!ringlb_flow_was_recently_seen(flow))
		WRITE_ONCE(flow->last_seen, jiffies);
}

static __always_inline void track_header(struct ringlb_flow *flow,
					 const void *header, u32 len,
					 enum ringlb_dir dir)
{
	u16 flags = READ_ONCE(flow->flags);
	struct ringlb_transition transition;

	if (!needs_lock(flow, flags)) {
		apply_transition(flow, flags,
				 run_state_machine(flow, flags, header, len,
						   dir));
		return;
	}
	spin_lock_bh(&flow->backend->lock);
	transition = run_state_machine(flow, flow->flags, header, len, dir);
	if (transition.accepted)
		__ringlb_flow_update(flow, transition.set, transition.clear);
	spin_unlock_bh(&flow->backend->lock);
}

/* @header is the transport header of a client's packet. */
void ringlb_track_request(struct ringlb_flow *flow, const void *header)
{
	track_header(flow, header, 0, RINGLB_TO_BACKEND);
}

/*
 * Like ringlb_track_request(), for a connection whose backend is down. The
 * check may be wrong, so this returns false only once the connection has
 * stalled for STALL_TIMEOUT.
 */
bool ringlb_track_progress(struct ringlb_flow *flow, const void *header,
			   u32 len)
{
	const struct ringlb_protocol_ops *protocol = flow->service->protocol;
	struct ringlb_transition transition = ringlb_transition_ignore();

	if (READ_ONCE(flow->flags) & RINGLB_F_STALLED &&
	    protocol->is_retransmission(&flow->state, header, len))
		return ringlb_flow_get_idle(flow) < STALL_TIMEOUT;

	ringlb_track_request(flow, header);
	/* See needs_lock(). */
	spin_lock_bh(&flow->backend->lock);
	if (ringlb_flags_are_live(flow->flags))
		transition = protocol->track_stall(&flow->state, header, len);
	if (transition.accepted)
		__ringlb_flow_update(flow, transition.set, transition.clear);
	spin_unlock_bh(&flow->backend->lock);
	return true;
}

/* Tracks a reply that arrived on an interface that routes to the backend. */
void ringlb_track_reply(struct ringlb_flow *flow, const void *header, u32 len)
{
	track_header(flow, header, len, RINGLB_TO_CLIENT);
}

/*
 * A reply on any other interface may be spoofed, so the state machine does not
 * see it. But routing may also be asymmetric. Until a reply arrives on the
 * reverse path, the client's packets alone establish and close the flow, as
 * with DSR. A flow that is established in this way is never proven. A flow
 * whose handshake took the reverse path ignores such replies, except as a sign
 * that the backend is alive.
 */
void ringlb_track_asymmetric_reply(struct ringlb_flow *flow)
{
	const u16 set = RINGLB_F_REPLIED | RINGLB_F_CLIENT_ONLY;
	u16 flags = READ_ONCE(flow->flags);

	if (!(flags & (RINGLB_F_CLOSED | RINGLB_F_BACKEND_SEQ)))
		apply_transition(flow, flags,
				 ringlb_transition_accept(set,
							  RINGLB_F_STALLED));
	else if (flags & RINGLB_F_STALLED)
		ringlb_flow_update(flow, 0, RINGLB_F_STALLED);
}

/* Initializes a replica's state. Returns false if the packet is unsuitable. */
bool ringlb_track_sync_replica(struct ringlb_flow *flow, const void *header)
{
	bool synced;

	/* See needs_lock(). */
	spin_lock_bh(&flow->backend->lock);
	synced = ringlb_protocol_dispatch(flow->type.proto,
					  sync_state(&flow->state, flow->flags,
						     header));
	spin_unlock_bh(&flow->backend->lock);
	return synced;
}
