/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a transport protocol's operations, and dispatches to them. */
#ifndef _RINGLB_PROTOCOL_PROTOCOL_H
#define _RINGLB_PROTOCOL_PROTOCOL_H

#include "packet/view.h"
#include "protocol/tcp.h"
#include "protocol/udp.h"

/* Returns NULL if the IP protocol @number is not supported. */
const struct ringlb_protocol_ops *ringlb_protocol_find(u8 number);

/*
 * Evaluates @member, a field or a call of &struct ringlb_protocol_ops, for the
 * supported protocol @number. TCP's and UDP's operations are inlined or called
 * directly, so they need no retpoline, and a constant @number costs nothing.
 */
#define ringlb_protocol_dispatch(number, member)                   \
	(likely((number) == IPPROTO_TCP) ? ringlb_tcp_ops.member : \
	 (number) == IPPROTO_UDP	 ? ringlb_udp_ops.member : \
					   ringlb_protocol_find(number)->member)

/*
 * Whether @number is supported, and @pkt has a valid header of that protocol.
 * @pkt->l4_offset must be within the linear part of @pkt.
 */
static inline bool ringlb_protocol_validate(const struct ringlb_packet *pkt,
					    u8 number)
{
	u32 linear_len = pkt->linear_len - pkt->l4_offset;
	const void *header = ringlb_packet_l4(pkt);
	u32 len = ringlb_packet_l4_len(pkt);

	if (number != IPPROTO_TCP && number != IPPROTO_UDP &&
	    !ringlb_protocol_find(number))
		return false;
	return ringlb_protocol_dispatch(number, is_header_valid(header, len,
								linear_len));
}

/* Parses a packet that has a basic IP header and a linear transport header. */
static inline bool ringlb_parse_basic(struct ringlb_packet *pkt, u8 proto,
				      bool v6)
{
	if (unlikely(!ringlb_ip_is_basic(pkt->data, v6) ||
		     !ringlb_protocol_validate(pkt, proto)))
		return false;
	ringlb_packet_read_tuple(pkt, proto, v6);
	return true;
}

/* The remaining functions need a packet that has passed that validation. */
static inline bool ringlb_packet_has_connection(const struct ringlb_packet *pkt)
{
	return ringlb_protocol_dispatch(pkt->tuple.proto, has_connections);
}

/* Whether @pkt requests a new connection, as a TCP SYN does. */
static inline bool ringlb_packet_is_connect(const struct ringlb_packet *pkt)
{
	return ringlb_protocol_dispatch(pkt->tuple.proto,
					is_connect(ringlb_packet_l4(pkt)));
}

static inline bool ringlb_packet_is_reset(const struct ringlb_packet *pkt)
{
	return ringlb_protocol_dispatch(pkt->tuple.proto,
					is_reset(ringlb_packet_l4(pkt)));
}

#endif /* _RINGLB_PROTOCOL_PROTOCOL_H */
