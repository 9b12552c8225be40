/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Simulates both ends of a connection through the gateway.
 *
 * Each function that returns bool compares the gateway's output, byte for byte,
 * with the expected output for topology.mode, and logs any difference.
 */
#ifndef TEST_CONN_H
#define TEST_CONN_H

#include "request.h"
#include "tap.h"

constexpr u8 TCP = IPPROTO_TCP;
constexpr u8 UDP = IPPROTO_UDP;
/* The number of backends in each service of gateway_setup(). */
constexpr u32 BACKEND_COUNT = 3;
constexpr int NO_FLOW = -1;

/* Netlink attributes; gateway_setup() names its services "tcp" and "udp". */
#define SERVICE(protocol) STR(NAME, get_service_name(protocol))
#define BACKEND_AT(endpoint) ENDPOINT(BACKEND, BACKEND_PORT, endpoint)
#define FLOW_KEY(conn)                                                  \
	U8(PROTOCOL, (conn).protocol), ENDPOINT(VIP, PORT, (conn).vip), \
		ENDPOINT(CLIENT, CLIENT_PORT, (conn).client)
#define SOURCE_OF(conn) ENDPOINT(SOURCE, SOURCE_PORT, (conn).source)
#define FLOW_RECORD(conn, state)                                             \
	FLOW_KEY(conn), BACKEND_AT((conn).backend), U8(MODE, topology.mode), \
		U8(FLOW_STATE, RINGLB_FLOW_##state)

#define for_each_protocol(p) for (u8 p = TCP; p <= UDP; p += UDP - TCP)

struct conn {
	u8 protocol;
	struct ringlb_endpoint client, vip;
	/* From the first forwarded packet; constant once @has_backend. */
	struct ringlb_endpoint backend, source;
	bool has_backend;
	u32 client_seq, backend_seq;
};

/* Creates the network, with a TCP and a UDP service on get_vip(0). */
void gateway_setup(struct topology config);
const char *get_service_name(u8 protocol);
void service_add(const char *name, u8 protocol, struct ringlb_endpoint vip,
		 u32 backends);
/* The length of the outer headers that topology.mode adds to a packet. */
u32 get_encap_len(void);
/* The payload length that makes an IP packet of @conn @size bytes long. */
u32 get_payload_len(const struct conn *conn, u32 size);

struct conn conn_new(u8 protocol, u32 client_index);
/* A connection for which another gateway has already selected the backend. */
struct conn conn_new_with_backend(u8 protocol, u32 client_index,
				  u32 backend_index);
/* These build the next packet from each end. UDP ignores @flags. */
struct packet build_client_packet(struct conn *conn, u8 flags, u32 len);
struct packet build_backend_packet(struct conn *conn, u8 flags, u32 len);
/* These return @packet as the gateway is expected to transmit it. */
struct packet translate_for_backend(const struct conn *conn,
				    struct packet packet);
struct packet translate_for_client(const struct conn *conn,
				   struct packet packet);

/* Receives one packet, after reassembly and decapsulation. */
[[nodiscard]] bool receive_at_backend(struct frame *frame,
				      struct ringlb_endpoint *backend);
[[nodiscard]] bool receive_at_client(struct frame *frame);
[[nodiscard]] bool expect_at_backend(struct conn *conn,
				     const struct packet *sent);
[[nodiscard]] bool expect_at_client(const struct conn *conn,
				    const struct packet *sent);
/* These four send a packet, and expect it on the other side. */
[[nodiscard]] bool forward_to_backend(struct conn *conn, struct packet packet);
[[nodiscard]] bool forward_to_client(const struct conn *conn,
				     struct packet packet);
[[nodiscard]] bool send_from_client(struct conn *conn, u8 flags, u32 len);
/* In a DSR mode the reply bypasses the gateway, and is not transmitted. */
[[nodiscard]] bool send_from_backend(struct conn *conn, u8 flags, u32 len);

/* Performs a TCP handshake, or three UDP exchanges. */
[[nodiscard]] bool conn_open(struct conn *conn);
[[nodiscard]] bool conn_exchange(struct conn *conn);
[[nodiscard]] bool conn_close(struct conn *conn);
/* Opens a new connection from the same port, and expects another backend. */
[[nodiscard]] bool reconnects_to_another_backend(struct conn *conn);

/* Sends @packet, and expects the gateway's ICMP @error that quotes it. */
[[nodiscard]] bool expect_icmp_error(enum side side, struct packet packet,
				     enum icmp_error error, u32 mtu);
/*
 * Sends a client packet. Expects only a valid TCP reset or ICMP port
 * unreachable, and the drop counter @reason to increase by 1.
 */
[[nodiscard]] bool expect_reject(struct conn *conn, u8 flags,
				 const char *reason);
/* Expects the keep-alive probes that each end of an aborted flow gets. */
[[nodiscard]] bool expect_probes(const struct conn *conn);
/*
 * Sends data from one end of an aborted flow. Expects only an exact reset at
 * each end, and the drop counter @reason to increase by 1.
 */
[[nodiscard]] bool expect_resets(struct conn *conn, enum side from,
				 const char *reason);
/* Sends @frame. Expects no output, and the counter @reason to increase by 1. */
[[nodiscard]] bool expect_frame_drop(enum side side, struct frame *frame,
				     const char *reason);
[[nodiscard]] bool expect_packet_drop(enum side side, struct packet packet,
				      const char *reason);

/* Dumps the flows, and returns the record of @conn or nullptr. */
const struct reply *get_flow_record(const struct conn *conn);
/* Returns an enum ringlb_flow_state, or NO_FLOW. */
int get_flow_state(const struct conn *conn);
/* The expected flow state after conn_open(). */
int get_established_state(const struct conn *conn);
u32 count_flows(void);

#endif /* TEST_CONN_H */
