/* SPDX-License-Identifier: GPL-2.0 */
/* Applies the result of a protocol's state machine to a flow. Needs RCU. */
#ifndef _RINGLB_FLOW_TRACK_H
#define _RINGLB_FLOW_TRACK_H

#include "flow/flow.h"
#include "protocol/protocol.h"

void ringlb_track_request(struct ringlb_flow *flow, const void *header);
bool ringlb_track_progress(struct ringlb_flow *flow, const void *header,
			   u32 len);
void ringlb_track_reply(struct ringlb_flow *flow, const void *header, u32 len);
void ringlb_track_asymmetric_reply(struct ringlb_flow *flow);
bool ringlb_track_sync_replica(struct ringlb_flow *flow, const void *header);

/*
 * Adjacent flows share cache lines, so a live flow's last_seen is written only
 * when this returns false.
 */
static inline bool ringlb_flow_was_recently_seen(const struct ringlb_flow *flow)
{
	return likely((u32)jiffies - READ_ONCE(flow->last_seen) < HZ);
}

/* Whether @flags are those of a flow that is transferring data in @dir. */
static inline bool ringlb_track_is_steady(u16 flags, enum ringlb_dir dir)
{
	u16 expected = RINGLB_F_ESTABLISHED;
	u16 mask = expected | RINGLB_F_CLOSED | RINGLB_F_CLIENT_FIN;

	if (dir == RINGLB_TO_CLIENT) {
		expected |= RINGLB_F_REPLIED;
		mask |= RINGLB_F_REPLIED | RINGLB_F_CLIENT_ONLY |
			RINGLB_F_STALLED;
	}
	return (flags & mask) == expected;
}

/* Tracks a packet of @flow, whose flags the caller has read as @flags. */
static inline void ringlb_track_packet(struct ringlb_flow *flow, u16 flags,
				       const struct ringlb_packet *pkt,
				       enum ringlb_dir dir)
{
	bool recently_seen = ringlb_flow_was_recently_seen(flow);
	const void *header = ringlb_packet_l4(pkt);

	if (likely(ringlb_track_is_steady(flags, dir) &&
		   ringlb_protocol_dispatch(pkt->tuple.proto,
					    is_state_current(&flow->state,
							     header, dir,
							     recently_seen)))) {
		if (unlikely(!recently_seen))
			WRITE_ONCE(flow->last_seen, jiffies);
	} else if (dir == RINGLB_TO_BACKEND) {
		ringlb_track_request(flow, header);
	} else {
		ringlb_track_reply(flow, header, ringlb_packet_l4_len(pkt));
	}
}

#endif /* _RINGLB_FLOW_TRACK_H */
