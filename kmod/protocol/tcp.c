// SPDX-License-Identifier: GPL-2.0
/*
 * The TCP state machine. It filters nothing: every segment is forwarded, and
 * the endpoints validate it. But an off-path sender must be unable to close,
 * move or verify a flow, so a client's segment changes the state only if its
 * numbers are near the stored ones. The backend's segments are trusted.
 */
#include <net/tcp.h>

#include "protocol/tcp.h"

/* An RST need not have a valid ack, so its seq must be closer. */
#define RESET_WINDOW (4 * RINGLB_TCP_STORE_INTERVAL)

#define VERIFIED_FLAGS (RINGLB_F_ESTABLISHED | RINGLB_F_VERIFIED)

static bool is_request_in_window(const struct ringlb_tcp_state *state,
				 const struct tcphdr *tcp)
{
	return ringlb_tcp_is_in_window(state, tcp->seq, tcp->ack_seq);
}

/* Whether @seq is within @distance of the client's sequence number. */
static bool is_near_client_seq(const struct ringlb_tcp_state *state, __be32 seq,
			       u32 distance)
{
	return ringlb_tcp_is_near(ntohl(seq), READ_ONCE(state->seq), distance);
}

/* The sequence number after a segment of @len bytes, header included. */
static u32 get_end_seq(const struct tcphdr *tcp, u32 len)
{
	return ntohl(tcp->seq) + len - __tcp_hdrlen(tcp) + tcp->syn + tcp->fin;
}

bool ringlb_tcp_sync_state(union ringlb_protocol_state *state, u16 flags,
			   const void *header)
{
	const struct tcphdr *tcp = header;

	/* These could close or restart the flow, and cannot be validated yet. */
	if (tcp->syn || tcp->rst)
		return false;
	/* A number that the client wrote itself must not verify the flow. */
	if (flags & RINGLB_F_ESTABLISHED || !(flags & RINGLB_F_BACKEND_SEQ))
		ringlb_tcp_store_seq_ack(&state->tcp, tcp->seq, tcp->ack_seq);
	return true;
}

/* The flags that a client's ACK sets on a flow that is not yet established. */
static u16 get_handshake_flags(struct ringlb_tcp_state *state, u16 flags,
			       const struct tcphdr *tcp)
{
	u32 ack = ntohl(tcp->ack_seq);

	if (flags & RINGLB_F_BACKEND_SEQ)
		return ack == READ_ONCE(state->ack) ? VERIFIED_FLAGS : 0;
	if (!(flags & RINGLB_F_CLIENT_ONLY))
		return 0;

	/* The SYN had no ack, so the first ACK after it defines state->ack. */
	if (flags & RINGLB_F_SYN_SEEN &&
	    is_near_client_seq(state, tcp->seq, RINGLB_TCP_WINDOW))
		WRITE_ONCE(state->ack, ack);
	return is_request_in_window(state, tcp) ? RINGLB_F_ESTABLISHED : 0;
}

static struct ringlb_transition track_client_ack(struct ringlb_tcp_state *state,
						 u16 flags,
						 const struct tcphdr *tcp)
{
	u32 seq = ntohl(tcp->seq), ack = ntohl(tcp->ack_seq);
	u32 stored_seq, stored_ack;
	u16 set = 0, clear = 0;

	if (!(flags & RINGLB_F_ESTABLISHED))
		set = get_handshake_flags(state, flags, tcp);
	/* It can be genuine, if another gateway has carried the flow. */
	if (!is_request_in_window(state, tcp))
		return ringlb_flags_are_live(flags) ?
			       ringlb_transition_accept(0, 0) :
			       ringlb_transition_ignore();
	/* Keep state->ack, which a later segment may still match. */
	if (!((flags | set) & RINGLB_F_ESTABLISHED))
		return ringlb_transition_accept(
			tcp->fin ? ringlb_tcp_get_fin_flags(flags) : 0, 0);

	stored_seq = READ_ONCE(state->seq);
	stored_ack = READ_ONCE(state->ack);
	if (tcp->fin && !(flags & RINGLB_F_CLIENT_FIN)) {
		set |= ringlb_tcp_get_fin_flags(flags);
		ringlb_tcp_store_seq_ack(state, tcp->seq, tcp->ack_seq);
	} else if (!(flags & RINGLB_F_CLIENT_FIN) ||
		   after(ack, stored_ack + 1)) {
		/*
		 * An in-window ACK after an RST means that the RST was spoofed.
		 * After a FIN, new data means that the flow is half closed.
		 */
		clear = RINGLB_F_CLOSED;
	}

	if (!before(seq, stored_seq + RINGLB_TCP_STORE_INTERVAL))
		WRITE_ONCE(state->seq, seq);
	if (!before(ack, stored_ack + RINGLB_TCP_STORE_INTERVAL) ||
	    (flags & RINGLB_F_CLOSED && clear))
		WRITE_ONCE(state->ack, ack);
	return ringlb_transition_accept(set, clear);
}

struct ringlb_transition
ringlb_tcp_track_request(union ringlb_protocol_state *state, u16 flags,
			 const void *header)
{
	const struct tcphdr *tcp = header;

	if (tcp->rst) {
		if (is_near_client_seq(&state->tcp, tcp->seq, RESET_WINDOW))
			return ringlb_transition_accept(RINGLB_F_CLOSED, 0);
	} else if (tcp->syn) {
		if (!(flags & RINGLB_F_ESTABLISHED))
			return ringlb_transition_accept(0, 0);
	} else if (tcp->ack) {
		return track_client_ack(&state->tcp, flags, tcp);
	}
	return ringlb_transition_ignore();
}

/*
 * The flags that a backend's segment sets on a flow that is not established.
 *
 * A flow is verified when the client's ack equals the backend's seq, in either
 * order of arrival. A reply alone verifies nothing: a backend also replies to
 * segments outside its window. An RST never gets here, since its seq is copied
 * from the client's ack.
 */
static u16 track_backend_seq(struct ringlb_tcp_state *state, u16 flags,
			     const struct tcphdr *tcp, u32 len)
{
	if (!(flags & (RINGLB_F_SYN_SEEN | RINGLB_F_BACKEND_SEQ)) &&
	    !tcp->syn && ntohl(tcp->seq) == READ_ONCE(state->ack))
		return VERIFIED_FLAGS;

	WRITE_ONCE(state->ack, get_end_seq(tcp, len));
	/* If state->seq is plausible, keep it to match a retransmitted SYN. */
	if (tcp->ack && !is_near_client_seq(state, tcp->ack_seq, U16_MAX))
		WRITE_ONCE(state->seq, ntohl(tcp->ack_seq) - tcp->syn);
	return RINGLB_F_BACKEND_SEQ;
}

struct ringlb_transition
ringlb_tcp_track_reply(union ringlb_protocol_state *state, u16 flags,
		       const void *header, u32 len)
{
	const struct tcphdr *tcp = header;
	u16 set = tcp->fin ? RINGLB_F_BACKEND_FIN : 0, clear = 0;
	bool in_window;

	if (tcp->rst)
		return ringlb_transition_accept(RINGLB_F_CLOSED, 0);

	in_window =
		!tcp->ack ||
		ringlb_tcp_is_in_window(&state->tcp, tcp->ack_seq, tcp->seq);
	if (tcp->syn && !(in_window && ringlb_flags_are_live(flags))) {
		/* The backend has accepted a new connection on this tuple. */
		set |= RINGLB_F_SYN_SEEN |
		       track_backend_seq(&state->tcp, flags, tcp, len);
		clear = VERIFIED_FLAGS | RINGLB_F_CLOSED | RINGLB_F_BOTH_FINS;
	} else if (!(flags & RINGLB_F_ESTABLISHED)) {
		set |= track_backend_seq(&state->tcp, flags, tcp, len);
	} else if (!in_window) {
		/* Another gateway has carried the client's segments. */
		ringlb_tcp_store_seq_ack(&state->tcp, tcp->ack_seq, tcp->seq);
	}
	return ringlb_transition_accept(set, clear);
}

/*
 * If replies are not tracked, a SYN after the client's FIN is ambiguous: it
 * starts a new connection, or is a stray one in a half-closed connection. If
 * the scheduler selects another backend for it, the caller forwards it there
 * but only sets RINGLB_F_REOPENED. The next segments decide: those of the old
 * connection cannot have a seq beyond its FIN.
 */
bool ringlb_tcp_is_new_connection(const union ringlb_protocol_state *state,
				  u16 flags, const void *header)
{
	u32 stored_seq = READ_ONCE(state->tcp.seq);
	const struct tcphdr *tcp = header;

	if (!ringlb_tcp_is_connect(tcp))
		return flags & RINGLB_F_REOPENED && !tcp->rst &&
		       (!is_request_in_window(&state->tcp, tcp) ||
			after(ntohl(tcp->seq), stored_seq + U16_MAX));
	if (flags & RINGLB_F_CLOSED)
		return true;
	if (flags & RINGLB_F_ESTABLISHED)
		return ringlb_flags_have_last_fin(flags);
	return !(flags & RINGLB_F_SYN_SEEN) || ntohl(tcp->seq) != stored_seq;
}

/*
 * Whether a segment has data or a FIN. A single byte does not count, since a
 * healthy connection can repeat it as a keep-alive or a window probe.
 */
static bool has_data(const struct tcphdr *tcp, u32 len)
{
	return tcp->fin || len > __tcp_hdrlen(tcp) + 1;
}

/*
 * A sender whose peer is silent repeats its oldest unacknowledged segment, with
 * unchanged numbers. That is visible even if replies bypass the gateway.
 */
struct ringlb_transition
ringlb_tcp_track_stall(union ringlb_protocol_state *state, const void *header,
		       u32 len)
{
	const struct tcphdr *tcp = header;

	if (!tcp->ack || tcp->syn || tcp->rst ||
	    !is_request_in_window(&state->tcp, tcp))
		return ringlb_transition_ignore();
	ringlb_tcp_store_seq_ack(&state->tcp, tcp->seq, tcp->ack_seq);
	return ringlb_transition_accept(
		has_data(tcp, len) ? RINGLB_F_STALLED : 0, RINGLB_F_STALLED);
}

bool ringlb_tcp_is_retransmission(const union ringlb_protocol_state *state,
				  const void *header, u32 len)
{
	const struct tcphdr *tcp = header;

	return has_data(tcp, len) &&
	       ntohl(tcp->seq) == READ_ONCE(state->tcp.seq) &&
	       ntohl(tcp->ack_seq) == READ_ONCE(state->tcp.ack);
}

/* The reset that RFC 9293, 3.10.7.1 specifies for a closed port. */
u32 ringlb_tcp_build_reset(void *buffer, const void *header, u32 len)
{
	const struct tcphdr *tcp = header;
	struct tcphdr *reset = buffer;

	static_assert(sizeof(*reset) <= RINGLB_MAX_RESET_LEN);
	*reset = (struct tcphdr){
		.source = tcp->dest,
		.dest = tcp->source,
		.seq = tcp->ack ? tcp->ack_seq : 0,
		.ack_seq = tcp->ack ? 0 : htonl(get_end_seq(tcp, len)),
		.doff = sizeof(*reset) / 4,
		.rst = 1,
		.ack = !tcp->ack,
	};
	return sizeof(*reset);
}

/* Its receiver accepts it if it has received all the data before @header. */
u32 ringlb_tcp_build_peer_reset(void *buffer, const void *header)
{
	const struct tcphdr *tcp = header;
	struct tcphdr *reset = buffer;

	*reset = (struct tcphdr){
		.seq = tcp->seq,
		.doff = sizeof(*reset) / 4,
		.rst = 1,
	};
	return sizeof(*reset);
}

/*
 * A keep-alive (RFC 9293, 3.8.4). A reset needs the receiver's exact sequence
 * number (RFC 5961, 3.2), which a flow does not store, but the answer has it.
 */
u32 ringlb_tcp_build_probe(void *buffer,
			   const union ringlb_protocol_state *state,
			   enum ringlb_dir dir)
{
	u32 seq = READ_ONCE(state->tcp.seq), ack = READ_ONCE(state->tcp.ack);
	struct tcphdr *probe = buffer;

	if (dir == RINGLB_TO_CLIENT)
		swap(seq, ack);
	*probe = (struct tcphdr){
		.seq = htonl(seq - 1),
		.ack_seq = htonl(ack),
		.doff = sizeof(*probe) / 4,
		.ack = 1,
		.window = htons(U16_MAX),
	};
	return sizeof(*probe);
}
