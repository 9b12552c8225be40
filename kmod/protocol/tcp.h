/* SPDX-License-Identifier: GPL-2.0 */
/* TCP: the operations that the fast path inlines. tcp.c has the others. */
#ifndef _RINGLB_PROTOCOL_TCP_H
#define _RINGLB_PROTOCOL_TCP_H

#include <linux/tcp.h>

#include "packet/nat.h"
#include "protocol/ops.h"

/* A live flow's numbers are stored again when they have advanced this far. */
#define RINGLB_TCP_STORE_INTERVAL BIT(16)

/* The distance within which a client's seq and ack must both be. */
#define RINGLB_TCP_WINDOW BIT(24)

bool ringlb_tcp_sync_state(union ringlb_protocol_state *state, u16 flags,
			   const void *header);
struct ringlb_transition
ringlb_tcp_track_request(union ringlb_protocol_state *state, u16 flags,
			 const void *header);
struct ringlb_transition
ringlb_tcp_track_reply(union ringlb_protocol_state *state, u16 flags,
		       const void *header, u32 len);
bool ringlb_tcp_is_new_connection(const union ringlb_protocol_state *state,
				  u16 flags, const void *header);
struct ringlb_transition
ringlb_tcp_track_stall(union ringlb_protocol_state *state, const void *header,
		       u32 len);
bool ringlb_tcp_is_retransmission(const union ringlb_protocol_state *state,
				  const void *header, u32 len);
u32 ringlb_tcp_build_reset(void *buffer, const void *header, u32 len);
u32 ringlb_tcp_build_peer_reset(void *buffer, const void *header);
u32 ringlb_tcp_build_probe(void *buffer,
			   const union ringlb_protocol_state *state,
			   enum ringlb_dir dir);

static inline bool ringlb_tcp_is_header_valid(const void *header, u32 len,
					      u32 linear_len)
{
	const struct tcphdr *tcp = header;

	/* @len is at least @linear_len. A header length that is too small wraps. */
	return linear_len >= sizeof(*tcp) &&
	       __tcp_hdrlen(tcp) - (u32)sizeof(*tcp) <= len - (u32)sizeof(*tcp);
}

static inline bool ringlb_tcp_is_connect(const void *header)
{
	const struct tcphdr *tcp = header;

	return unlikely(tcp->syn) && !tcp->ack && !tcp->rst;
}

static inline bool ringlb_tcp_is_reset(const void *header)
{
	return ((const struct tcphdr *)header)->rst;
}

static inline void ringlb_tcp_store_seq_ack(struct ringlb_tcp_state *state,
					    __be32 seq, __be32 ack)
{
	WRITE_ONCE(state->seq, ntohl(seq));
	WRITE_ONCE(state->ack, ntohl(ack));
}

/*
 * The flags that a client's FIN sets. If replies are not tracked, that FIN is
 * the last segment that is certain to be seen, so it closes the flow. The flow
 * is live again while the client acknowledges more than the backend's FIN.
 */
static inline u16 ringlb_tcp_get_fin_flags(u16 flags)
{
	return RINGLB_F_CLIENT_FIN |
	       (flags & RINGLB_F_CLIENT_ONLY ? RINGLB_F_CLOSED : 0);
}

static inline u16 ringlb_tcp_init_state(union ringlb_protocol_state *state,
					u16 flags, const void *header)
{
	const struct tcphdr *tcp = header;

	state->tcp.seq = ntohl(tcp->seq);
	state->tcp.ack = ntohl(tcp->ack_seq);
	if (ringlb_tcp_is_connect(tcp))
		return flags | RINGLB_F_SYN_SEEN;
	if (tcp->rst)
		return flags | RINGLB_F_CLOSED;
	return tcp->fin ? flags | ringlb_tcp_get_fin_flags(flags) : flags;
}

/* Whether @a is within @distance of @b, modulo 2^32. */
static inline bool ringlb_tcp_is_near(u32 a, u32 b, u32 distance)
{
	return a - b + distance <= 2 * distance;
}

/* Whether @seq and @ack can be the client's current numbers. */
static inline bool ringlb_tcp_is_in_window(const struct ringlb_tcp_state *state,
					   __be32 seq, __be32 ack)
{
	return ringlb_tcp_is_near(ntohl(seq), READ_ONCE(state->seq),
				  RINGLB_TCP_WINDOW) &&
	       ringlb_tcp_is_near(ntohl(ack), READ_ONCE(state->ack),
				  RINGLB_TCP_WINDOW);
}

static inline bool
ringlb_tcp_is_state_current(const union ringlb_protocol_state *state,
			    const void *header, enum ringlb_dir dir,
			    bool recently_seen)
{
	const struct tcphdr *tcp = header;

	if (tcp_flag_word(tcp) & (TCP_FLAG_SYN | TCP_FLAG_FIN | TCP_FLAG_RST))
		return false;
	/* While the flow was idle here, another gateway may have carried it. */
	if (dir == RINGLB_TO_CLIENT)
		return recently_seen ||
		       ringlb_tcp_is_in_window(&state->tcp, tcp->ack_seq,
					       tcp->seq);
	return ((ntohl(tcp->seq) - READ_ONCE(state->tcp.seq)) |
		(ntohl(tcp->ack_seq) - READ_ONCE(state->tcp.ack))) <
	       RINGLB_TCP_STORE_INTERVAL;
}

static inline void ringlb_tcp_update_checksum(void *header, s64 diff)
{
	struct tcphdr *tcp = header;

	tcp->check = ringlb_csum_add(tcp->check, diff);
}

/* Defined here so that ringlb_protocol_dispatch() can inline the calls. */
static const struct ringlb_protocol_ops ringlb_tcp_ops __maybe_unused = {
	.number = IPPROTO_TCP,
	.checksum_offset = offsetof(struct tcphdr, check),
	.has_connections = true,
	.default_idle_timeout = RINGLB_DEFAULT_TCP_TIMEOUT,
	.opening_timeout = 60,
	.is_header_valid = ringlb_tcp_is_header_valid,
	.is_connect = ringlb_tcp_is_connect,
	.is_reset = ringlb_tcp_is_reset,
	.init_state = ringlb_tcp_init_state,
	.sync_state = ringlb_tcp_sync_state,
	.is_state_current = ringlb_tcp_is_state_current,
	.track_request = ringlb_tcp_track_request,
	.track_reply = ringlb_tcp_track_reply,
	.is_new_connection = ringlb_tcp_is_new_connection,
	.track_stall = ringlb_tcp_track_stall,
	.is_retransmission = ringlb_tcp_is_retransmission,
	.update_checksum = ringlb_tcp_update_checksum,
	.build_reset = ringlb_tcp_build_reset,
	.build_peer_reset = ringlb_tcp_build_peer_reset,
	.build_probe = ringlb_tcp_build_probe,
};

#endif /* _RINGLB_PROTOCOL_TCP_H */
