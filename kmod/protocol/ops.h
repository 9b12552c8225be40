/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface of a transport protocol, and the mutable state of a flow.
 *
 * A protocol's state machine is a function of a transport header, the flow's
 * flags and its &union ringlb_protocol_state. It takes no lock and knows no
 * flow, so the unit tests compile it on the host.
 */
#ifndef _RINGLB_PROTOCOL_OPS_H
#define _RINGLB_PROTOCOL_OPS_H

#include <linux/bits.h>
#include <linux/types.h>
#include <ringlb/netlink.h>

#include "base/addr.h"

/**
 * enum ringlb_flow_flag - the mutable flags of a flow
 * @RINGLB_F_REPLIED: a packet from the backend's address was seen
 * @RINGLB_F_CLIENT_FIN: the client has closed its direction
 * @RINGLB_F_BACKEND_FIN: the backend has closed its direction
 * @RINGLB_F_SYN_SEEN: the start of the connection was seen
 * @RINGLB_F_ESTABLISHED: the flow is past its handshake or first packets
 * @RINGLB_F_VERIFIED: the client has acknowledged the backend's exact sequence
 *	number, so its source address is not spoofed
 * @RINGLB_F_CLOSED: the connection has ended
 * @RINGLB_F_REOPENED: a SYN that may start a new connection was sent to
 *	another backend; see ringlb_tcp_is_new_connection()
 * @RINGLB_F_BACKEND_SEQ: until RINGLB_F_ESTABLISHED, &ringlb_tcp_state.ack is
 *	a number that the backend chose, not one that the client sent
 * @RINGLB_F_CLIENT_ONLY: only the client's packets are tracked. Replies bypass
 *	the gateway, or arrive on an interface where they could be spoofed.
 * @RINGLB_F_LOOKUP_PENDING: the flow waits for the flow directory to name its
 *	backend; see RINGLB_CMD_FLOW_MISS
 * @RINGLB_F_LOOKUP_SENT: that event was sent
 * @RINGLB_F_DEAD: the flow was removed from the table
 * @RINGLB_F_ABORTED: the gateway has ended the flow, and forwards only resets
 * @RINGLB_F_STALLED: the backend is down, and there is no sign that it has
 *	received the data that the client first sent at &ringlb_flow.last_seen
 * @RINGLB_F_COUNTED: the flow is included in its client's counters
 */
enum ringlb_flow_flag {
	RINGLB_F_REPLIED = RINGLB_FLOW_F_REPLIED,
	RINGLB_F_CLIENT_FIN = RINGLB_FLOW_F_CLIENT_FIN,
	RINGLB_F_BACKEND_FIN = RINGLB_FLOW_F_BACKEND_FIN,
	RINGLB_F_SYN_SEEN = BIT(3),
	RINGLB_F_ESTABLISHED = BIT(4),
	RINGLB_F_VERIFIED = BIT(5),
	RINGLB_F_CLOSED = BIT(6),
	RINGLB_F_REOPENED = BIT(7),
	RINGLB_F_BACKEND_SEQ = BIT(8),
	RINGLB_F_CLIENT_ONLY = BIT(9),
	RINGLB_F_LOOKUP_PENDING = BIT(10),
	RINGLB_F_LOOKUP_SENT = BIT(11),
	RINGLB_F_DEAD = BIT(12),
	RINGLB_F_ABORTED = BIT(13),
	RINGLB_F_STALLED = BIT(14),
	RINGLB_F_COUNTED = BIT(15),
};

#define RINGLB_F_BOTH_FINS (RINGLB_F_CLIENT_FIN | RINGLB_F_BACKEND_FIN)
/* The flags that RINGLB_A_FLOW_FLAGS carries. */
#define RINGLB_F_EXPORTED (RINGLB_F_REPLIED | RINGLB_F_BOTH_FINS)

/**
 * struct ringlb_tcp_state - the numbers that a client's segments must be near
 * @seq: a recent sequence number of the client
 * @ack: a recent acknowledgment number of the client; or, with
 *	RINGLB_F_BACKEND_SEQ, the one that would verify the flow
 */
struct ringlb_tcp_state {
	u32 seq;
	u32 ack;
};

struct ringlb_udp_state {
	u32 datagram_counts[RINGLB_NR_DIRS]; /* until RINGLB_F_ESTABLISHED */
};

/*
 * Written under the backend's lock while a reply could still verify the flow.
 * After that it has no lock: if two packets race, either value is acceptable.
 */
union ringlb_protocol_state {
	struct ringlb_tcp_state tcp;
	struct ringlb_udp_state udp;
};

/**
 * struct ringlb_transition - the effect of a packet on its flow
 * @set: the flags to set
 * @clear: the flags to clear first
 * @accepted: the packet belongs to the connection, and restarts its timeout.
 *	Otherwise it is forwarded without any effect.
 */
struct ringlb_transition {
	u16 set;
	u16 clear;
	bool accepted;
};

/* The longest packet that a build operation of &struct ringlb_protocol_ops writes. */
#define RINGLB_MAX_RESET_LEN 20

/**
 * struct ringlb_protocol_ops - a transport protocol
 * @number: its IP protocol number
 * @checksum_offset: of the Internet checksum in its header
 * @has_connections: a flow is a connection, which cannot move to another
 *	backend. Otherwise a flow moves when its backend is down or deleted.
 * @default_idle_timeout: in seconds
 * @opening_timeout: the upper bound of an opening flow's timeout, in seconds
 * @is_header_valid: whether the header is linear and its lengths fit. The
 *	other operations get only such headers.
 * @is_connect: whether the packet requests a new connection
 * @is_reset: whether the packet aborts its connection
 * @init_state: initializes the state from a flow's first packet, and returns
 *	the flow's flags
 * @sync_state: initializes the state of a flow that was installed by netlink,
 *	from a client's packet. Returns false if that packet is unsuitable.
 * @is_state_current: whether the packet would change nothing but the flow's
 *	time. Called for each packet of a live flow, in place of the next two.
 * @track_request: processes a client's packet
 * @track_reply: processes a backend's packet
 * @is_new_connection: whether a client's packet starts a new connection on the
 *	tuple of an existing flow
 * @track_stall: processes a client's packet of a live flow whose backend is
 *	down, after @track_request; sets or clears RINGLB_F_STALLED
 * @is_retransmission: whether a client's packet repeats the one that set that
 * @update_checksum: updates a complete checksum for words that changed by diff
 * @build_reset: writes the packet, less its checksum, that aborts the sender's
 *	connection, and returns its length. If NULL, ICMP is used instead.
 * @build_peer_reset: likewise, the one that aborts the receiver's connection
 * @build_probe: likewise, a packet that has no effect on its receiver in the
 *	given direction, but that the receiver must answer
 *
 * In every operation, header is the transport header, and len the length of
 * that header and its payload. @track_stall, @is_retransmission and the build
 * operations are needed only with @has_connections.
 */
struct ringlb_protocol_ops {
	u8 number;
	u8 checksum_offset;
	bool has_connections;
	u32 default_idle_timeout;
	u32 opening_timeout;
	bool (*is_header_valid)(const void *header, u32 len, u32 linear_len);
	bool (*is_connect)(const void *header);
	bool (*is_reset)(const void *header);
	u16 (*init_state)(union ringlb_protocol_state *state, u16 flags,
			  const void *header);
	bool (*sync_state)(union ringlb_protocol_state *state, u16 flags,
			   const void *header);
	bool (*is_state_current)(const union ringlb_protocol_state *state,
				 const void *header, enum ringlb_dir dir,
				 bool recently_seen);
	struct ringlb_transition (*track_request)(
		union ringlb_protocol_state *state, u16 flags,
		const void *header);
	struct ringlb_transition (*track_reply)(
		union ringlb_protocol_state *state, u16 flags,
		const void *header, u32 len);
	bool (*is_new_connection)(const union ringlb_protocol_state *state,
				  u16 flags, const void *header);
	struct ringlb_transition (*track_stall)(
		union ringlb_protocol_state *state, const void *header,
		u32 len);
	bool (*is_retransmission)(const union ringlb_protocol_state *state,
				  const void *header, u32 len);
	void (*update_checksum)(void *header, s64 diff);
	u32 (*build_reset)(void *reset, const void *header, u32 len);
	u32 (*build_peer_reset)(void *reset, const void *header);
	u32 (*build_probe)(void *probe,
			   const union ringlb_protocol_state *state,
			   enum ringlb_dir dir);
};

static inline struct ringlb_transition ringlb_transition_accept(u16 set,
								u16 clear)
{
	return (struct ringlb_transition){ set, clear, true };
}

static inline struct ringlb_transition ringlb_transition_ignore(void)
{
	return (struct ringlb_transition){};
}

/* Returns @flags after a transition. The second FIN or an abort closes a flow. */
static inline u16 ringlb_flags_apply(u16 flags, u16 set, u16 clear)
{
	flags = (flags & ~clear) | set;
	if ((flags & RINGLB_F_BOTH_FINS) == RINGLB_F_BOTH_FINS ||
	    flags & RINGLB_F_ABORTED)
		flags |= RINGLB_F_CLOSED;
	return flags;
}

static inline enum ringlb_flow_state ringlb_flags_get_state(u16 flags)
{
	/* Indexed by RINGLB_F_ESTABLISHED, _VERIFIED and _CLOSED. */
	static const u8 states[] = { RINGLB_FLOW_OPENING, RINGLB_FLOW_ACTIVE,
				     RINGLB_FLOW_PROVEN, RINGLB_FLOW_PROVEN,
				     [4 ... 7] = RINGLB_FLOW_CLOSED };

	static_assert(RINGLB_F_VERIFIED == 2 * RINGLB_F_ESTABLISHED &&
		      RINGLB_F_CLOSED == 4 * RINGLB_F_ESTABLISHED);
	return states[flags / RINGLB_F_ESTABLISHED % ARRAY_SIZE(states)];
}

/* A live flow is established and not closed: its state is active or proven. */
static inline bool ringlb_flags_are_live(u16 flags)
{
	return (flags & (RINGLB_F_ESTABLISHED | RINGLB_F_CLOSED)) ==
	       RINGLB_F_ESTABLISHED;
}

/* Whether the client has sent its FIN and the backend's will not be seen. */
static inline bool ringlb_flags_have_last_fin(u16 flags)
{
	const u16 mask = RINGLB_F_CLIENT_ONLY | RINGLB_F_CLIENT_FIN;

	return (flags & mask) == mask;
}

#endif /* _RINGLB_PROTOCOL_OPS_H */
