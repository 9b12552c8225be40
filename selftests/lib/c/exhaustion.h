/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that exhaust the flow table or a backend's source ports. */
#ifndef TEST_EXHAUSTION_H
#define TEST_EXHAUSTION_H

#include "connection_pool.h"
#include "system.h"

constexpr u32 FIRST_PORT = 1024;

/* create_connection(), with a /64 of its own for each IPv6 client. */
static inline struct conn *create_client(u8 protocol, u32 index)
{
	struct conn *conn = create_connection(protocol, index);

	if (topology.v6)
		conn->client.addr.s6_addr16[3] = htons(index);
	return conn;
}

/*
 * Initializes and returns conns[@index]. All of these connections have the same
 * IPv4 address, or different addresses in the same /64.
 */
static inline struct conn *create_large_client(u8 protocol, u32 index)
{
	struct conn *conn = create_connection(protocol, index);

	if (topology.v6)
		conn->client.addr.s6_addr16[3] = htons(UINT16_MAX);
	else
		conn->client.addr = get_client(UINT16_MAX).addr;
	conn->client.port = htons(FIRST_PORT + index);
	return conn;
}

/* Limits the shared source address to @count ports, from FIRST_PORT on. */
static inline void limit_source_ports(u32 count)
{
	char range[32];

	snprintf(range, sizeof(range), "%u 65535", FIRST_PORT + count);
	set_net_sysctl("ipv4/ip_local_port_range", range);
}

/* Sends a first packet. Returns false if it did not reach a backend. */
static inline bool try_connect(struct conn *conn)
{
	struct packet packet = build_client_packet(conn, SYN, 0);
	struct frame frame;

	send_packet(CLIENT, &packet);
	if (!tap_receive(BACKEND, &frame)) {
		tap_drain(CLIENT);
		return false;
	}
	packet = frame_parse(&frame);
	conn->backend = packet.dst;
	conn->source = packet.src;
	conn->has_backend = true;
	return true;
}

/* Completes the handshake that try_connect() began, in a NAT mode. */
static inline bool finish_handshake(struct conn *conn)
{
	return send_from_backend(conn, SYN | ACK, 0) &&
	       send_from_client(conn, ACK, 0);
}

#endif /* TEST_EXHAUSTION_H */
