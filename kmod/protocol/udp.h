/* SPDX-License-Identifier: GPL-2.0 */
/* UDP. A flow has no handshake and no end; it is established by its volume. */
#ifndef _RINGLB_PROTOCOL_UDP_H
#define _RINGLB_PROTOCOL_UDP_H

#include <linux/udp.h>

#include "packet/nat.h"
#include "protocol/ops.h"

/* A flow is established by this many datagrams in either direction. */
#define RINGLB_UDP_ESTABLISHED_COUNT 3

static inline bool ringlb_udp_is_header_valid(const void *header, u32 len,
					      u32 linear_len)
{
	const struct udphdr *udp = header;

	return linear_len >= sizeof(*udp) && len >= ntohs(udp->len);
}

/* No datagram requests or aborts a connection. */
static inline bool ringlb_udp_is_control(const void *header)
{
	return false;
}

static inline u16 ringlb_udp_init_state(union ringlb_protocol_state *state,
					u16 flags, const void *header)
{
	state->udp.datagram_counts[RINGLB_TO_BACKEND] = 1;
	return flags;
}

static inline bool ringlb_udp_sync_state(union ringlb_protocol_state *state,
					 u16 flags, const void *header)
{
	return true;
}

static inline bool
ringlb_udp_is_state_current(const union ringlb_protocol_state *state,
			    const void *header, enum ringlb_dir dir,
			    bool recently_seen)
{
	return true;
}

static inline struct ringlb_transition
ringlb_udp_count_datagram(union ringlb_protocol_state *state, u16 flags,
			  enum ringlb_dir dir)
{
	u32 count = READ_ONCE(state->udp.datagram_counts[dir]) + 1;

	if (!(flags & RINGLB_F_ESTABLISHED))
		WRITE_ONCE(state->udp.datagram_counts[dir], count);
	return ringlb_transition_accept(count >= RINGLB_UDP_ESTABLISHED_COUNT ?
						RINGLB_F_ESTABLISHED :
						0,
					0);
}

static inline struct ringlb_transition
ringlb_udp_track_request(union ringlb_protocol_state *state, u16 flags,
			 const void *header)
{
	return ringlb_udp_count_datagram(state, flags, RINGLB_TO_BACKEND);
}

static inline struct ringlb_transition
ringlb_udp_track_reply(union ringlb_protocol_state *state, u16 flags,
		       const void *header, u32 len)
{
	return ringlb_udp_count_datagram(state, flags, RINGLB_TO_CLIENT);
}

static inline bool
ringlb_udp_is_new_connection(const union ringlb_protocol_state *state,
			     u16 flags, const void *header)
{
	return false;
}

/* A checksum of zero means that the sender computed none (RFC 768). */
static inline void ringlb_udp_update_checksum(void *header, s64 diff)
{
	struct udphdr *udp = header;

	if (udp->check)
		udp->check = ringlb_csum_add(udp->check, diff) ?:
								 CSUM_MANGLED_0;
}

/* Defined here so that ringlb_protocol_dispatch() can inline the calls. */
static const struct ringlb_protocol_ops ringlb_udp_ops = {
	.number = IPPROTO_UDP,
	.checksum_offset = offsetof(struct udphdr, check),
	.default_idle_timeout = RINGLB_DEFAULT_UDP_TIMEOUT,
	.opening_timeout = RINGLB_MAX_IDLE_TIMEOUT,
	.is_header_valid = ringlb_udp_is_header_valid,
	.is_connect = ringlb_udp_is_control,
	.is_reset = ringlb_udp_is_control,
	.init_state = ringlb_udp_init_state,
	.sync_state = ringlb_udp_sync_state,
	.is_state_current = ringlb_udp_is_state_current,
	.track_request = ringlb_udp_track_request,
	.track_reply = ringlb_udp_track_reply,
	.is_new_connection = ringlb_udp_is_new_connection,
	.update_checksum = ringlb_udp_update_checksum,
};

#endif /* _RINGLB_PROTOCOL_UDP_H */
