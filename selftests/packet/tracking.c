// SPDX-License-Identifier: GPL-2.0
/* Flow states: opening, proving, rescheduling, closing and expiry. */
#include "lib/c/fixtures.h"

/* Added to a sequence number to put it outside any TCP window. */
constexpr u32 OUT_OF_WINDOW = 1 << 30;

#define EXPECT_STATE(conn, state) \
	EXPECT_EQ(RINGLB_FLOW_##state, get_flow_state(conn))

static void drain_backend(const struct conn *conn)
{
	REQUIRE(BACKEND_SET, SERVICE(conn->protocol), BACKEND_AT(conn->backend),
		U8(DRAIN, 1));
}

/* Sends a packet with the tuple of @conn but out-of-window seq and ack. */
static bool send_out_of_window(struct conn *conn, u8 flags)
{
	struct conn spoofed = *conn;

	spoofed.client_seq += OUT_OF_WINDOW;
	spoofed.backend_seq += OUT_OF_WINDOW;
	return send_from_client(&spoofed, flags, 0);
}

TEST_CASE(nat_modes, a_handshake_proves_and_two_fins_close,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0), wrong_ack;

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	EXPECT_STATE(&conn, OPENING);
	EXPECT_EQ(0, NUMBER(get_flow_record(&conn), FLOW_FLAGS));
	ASSERT_TRUE(send_from_backend(&conn, SYN | ACK, 0));
	for (int offset = -1; offset <= 1; offset += 2) {
		wrong_ack = conn;
		wrong_ack.backend_seq += offset;
		ASSERT_TRUE(send_from_client(&wrong_ack, ACK, 0));
		EXPECT_STATE(&conn, OPENING);
	}
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_STATE(&conn, PROVEN);

	ASSERT_TRUE(send_from_client(&conn, FIN | ACK, 0));
	ASSERT_TRUE(send_from_backend(&conn, ACK, 100));
	EXPECT_STATE(&conn, PROVEN);
	EXPECT_EQ(RINGLB_FLOW_F_REPLIED | RINGLB_FLOW_F_CLIENT_FIN,
		  NUMBER(get_flow_record(&conn), FLOW_FLAGS));
	ASSERT_TRUE(send_from_backend(&conn, FIN | ACK, 0));
	EXPECT_STATE(&conn, CLOSED);
	EXPECT_EQ(0, NUMBER(get_backend_record("tcp", conn.backend), FLOWS));
	EXPECT_TRUE(send_from_client(&conn, ACK, 0));
}

/*
 * The backend replies to an invalid ACK and to a retransmitted SYN, although no
 * connection is established.
 */
TEST_CASE(nat_modes, out_of_window_acks_do_not_prove_a_flow,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0), retransmitted = conn;

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	ASSERT_TRUE(send_from_backend(&conn, SYN | ACK, 0));
	ASSERT_TRUE(send_from_client(&retransmitted, SYN, 0));
	for (int i = 0; i < 5; i++)
		ASSERT_TRUE(send_out_of_window(&conn, ACK));
	ASSERT_TRUE(send_from_backend(&conn, ACK, 0));
	EXPECT_STATE(&conn, OPENING);
}

TEST_CASE(nat_modes, the_backends_reply_proves_or_closes_a_pickup,
	  .selection = SHARDED)
{
	struct conn known = conn_new(TCP, 0), unknown = conn_new(TCP, 1);

	ASSERT_TRUE(send_from_client(&known, ACK, 10));
	EXPECT_STATE(&known, OPENING);
	ASSERT_TRUE(send_from_backend(&known, ACK, 0));
	EXPECT_STATE(&known, PROVEN);

	ASSERT_TRUE(send_from_client(&unknown, ACK, 10));
	ASSERT_TRUE(send_from_backend(&unknown, RST, 0));
	EXPECT_STATE(&unknown, CLOSED);
}

/* The reset's sequence number is the sender's own ACK number, and no secret. */
TEST_CASE(nat_modes, an_ack_repeated_after_a_reset_does_not_prove_a_flow,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(send_from_backend(&conn, RST, 0));
		EXPECT_STATE(&conn, CLOSED);
		ASSERT_TRUE(send_from_client(&conn, ACK, 0));
		EXPECT_NE(RINGLB_FLOW_PROVEN, get_flow_state(&conn));
	}
}

/* A backend also replies to out-of-window segments. */
TEST_CASE(nat_modes, a_reply_alone_does_not_prove_a_pickup,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0), spoofed;

	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	spoofed = conn;
	conn.backend_seq += 1000;
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(send_from_backend(&conn, ACK, 0));
		ASSERT_TRUE(send_from_client(&spoofed, ACK, 0));
	}
	EXPECT_STATE(&conn, OPENING);
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_STATE(&conn, PROVEN);
}

/* Sends the backend's next packet on @side, and expects it at the client. */
static bool send_reply_on(enum side side, struct conn *conn, u8 flags)
{
	struct packet packet = build_backend_packet(conn, flags, 0);

	send_packet(side, &packet);
	return expect_at_client(conn, &packet);
}

/* No route to a backend uses the interface CLIENT. */
TEST_CASE(nat_modes, a_spoofed_syn_ack_does_not_prove_a_flow,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	ASSERT_TRUE(send_reply_on(CLIENT, &conn, SYN | ACK));
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_STATE(&conn, ACTIVE);
}

TEST_CASE(nat_modes, a_spoofed_reply_does_not_close_a_flow,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(send_reply_on(CLIENT, &conn, RST | ACK));
	EXPECT_STATE(&conn, PROVEN);
	ASSERT_TRUE(send_reply_on(CLIENT, &conn, FIN | ACK));
	ASSERT_TRUE(send_from_client(&conn, FIN | ACK, 0));
	EXPECT_STATE(&conn, PROVEN);

	ASSERT_TRUE(send_reply_on(BACKEND, &conn, RST | ACK));
	EXPECT_STATE(&conn, CLOSED);
}

TEST_CASE(nat_modes, asymmetric_routing_tracks_only_the_client,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	ASSERT_TRUE(send_reply_on(CLIENT, &conn, SYN | ACK));
	EXPECT_STATE(&conn, OPENING);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(send_from_client(&conn, ACK, 10));
		ASSERT_TRUE(send_reply_on(CLIENT, &conn, ACK));
		EXPECT_STATE(&conn, ACTIVE);
	}
	ASSERT_TRUE(send_from_client(&conn, FIN | ACK, 0));
	EXPECT_STATE(&conn, CLOSED);
}

/* After an upgrade or a failover, the flow is known only from its record. */
TEST_CASE(families, an_installed_flow_with_asymmetric_replies_closes)
{
	struct conn conn = conn_new_with_backend(TCP, 0, 0);

	REQUIRE(FLOW_NEW, FLOW_RECORD(conn, ACTIVE),
		U32(FLOW_FLAGS, RINGLB_FLOW_F_REPLIED));
	ASSERT_TRUE(send_from_client(&conn, ACK, 10));
	ASSERT_TRUE(send_reply_on(CLIENT, &conn, ACK));
	EXPECT_STATE(&conn, ACTIVE);
	ASSERT_TRUE(send_from_client(&conn, FIN | ACK, 0));
	EXPECT_STATE(&conn, CLOSED);
}

/* The rule selects a route only for lookups that name the output interface. */
TEST_CASE(families, an_oif_rule_does_not_make_a_reverse_path)
{
	const char *prefix = topology.v6 ? "2000::/3" : "10.0.0.0/8";
	struct conn conn = conn_new(TCP, 0);

	run_ip_family_batch(topology.v6,
			    "route add %s dev %s table 100\n"
			    "rule add to %s oif %s table 100\n",
			    prefix, tap_get_name(CLIENT), prefix,
			    tap_get_name(CLIENT));
	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	ASSERT_TRUE(send_reply_on(CLIENT, &conn, SYN | ACK));
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_STATE(&conn, ACTIVE);
}

/* Sends the client's next packet, and expects it on either interface. */
static bool send_to_any_next_hop(struct conn *conn, u8 flags)
{
	struct packet packet = build_client_packet(conn, flags, 0);

	send_packet(CLIENT, &packet);
	return tap_drain(CLIENT) + tap_drain(BACKEND) == 1;
}

/* The cached route uses one next hop, so one of the replies uses the other. */
TEST_CASE(families, a_reply_on_any_ecmp_next_hop_proves_a_flow)
{
	const u32 routed_index = ON_LINK_BACKEND_COUNT;

	run_ip_batch("route add %s nexthop via %s nexthop via %s\n",
		     topology.v6 ? "2001:db8:2::/64" : "10.2.0.0/24",
		     topology.v6 ? "2001:db8:b::fe" : "10.1.0.254",
		     topology.v6 ? "2001:db8:c::2" : "192.0.2.2");
	for (u32 i = 0; i < BACKEND_COUNT; i++)
		REQUIRE(BACKEND_DEL, TCP_BACKEND(i));
	REQUIRE(BACKEND_NEW, TCP_BACKEND(routed_index));

	for (enum side side = CLIENT; side <= BACKEND; side++) {
		struct conn conn =
			conn_new_with_backend(TCP, side, routed_index);

		ASSERT_TRUE(send_to_any_next_hop(&conn, SYN));
		ASSERT_TRUE(send_reply_on(side, &conn, SYN | ACK));
		ASSERT_TRUE(send_to_any_next_hop(&conn, ACK));
		EXPECT_STATE(&conn, PROVEN)
		TH_LOG("reply on %s", tap_get_name(side));
	}
}

/* A flow record has no sequence numbers that an ACK could be compared with. */
TEST_CASE(families, an_ack_does_not_prove_an_installed_replied_flow)
{
	struct conn conn = conn_new_with_backend(TCP, 0, 0);

	REQUIRE(FLOW_NEW, FLOW_RECORD(conn, OPENING),
		U32(FLOW_FLAGS, RINGLB_FLOW_F_REPLIED));
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(send_from_client(&conn, ACK, 0));
		EXPECT_STATE(&conn, OPENING);
	}
	ASSERT_TRUE(send_from_backend(&conn, ACK, 0));
	EXPECT_STATE(&conn, PROVEN);
}

TEST_CASE(nat_modes, a_fast_open_handshake_proves_a_flow, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet syn_ack;

	/* TCP Fast Open, with the client's first ACK lost. */
	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	syn_ack = build_backend_packet(&conn, SYN | ACK, 0);
	ASSERT_TRUE(forward_to_client(&conn, syn_ack));
	ASSERT_TRUE(send_from_backend(&conn, ACK, 100));
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_STATE(&conn, PROVEN);

	ASSERT_TRUE(forward_to_client(&conn, syn_ack));
	EXPECT_STATE(&conn, PROVEN);
}

TEST_CASE(dsr_modes, out_of_window_packets_reset_the_idle_time)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn));
	conn.client_seq += OUT_OF_WINDOW;
	ASSERT_TRUE(wait_until(NUMBER(get_flow_record(&conn), IDLE) > 1100));
	EXPECT_TRUE(wait_until(send_from_client(&conn, ACK, 0) &&
			       NUMBER(get_flow_record(&conn), IDLE) < 1100));
}

TEST_CASE(dsr_modes, client_packets_alone_open_and_close_a_flow)
{
	struct conn conn = conn_new(TCP, 0), pickup = conn_new(TCP, 1);

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	ASSERT_TRUE(send_out_of_window(&conn, ACK));
	EXPECT_STATE(&conn, OPENING);
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_STATE(&conn, ACTIVE);
	ASSERT_TRUE(send_from_client(&conn, FIN | ACK, 0));
	EXPECT_STATE(&conn, CLOSED);

	ASSERT_TRUE(send_from_client(&pickup, ACK, 10));
	EXPECT_STATE(&pickup, OPENING);
	ASSERT_TRUE(send_from_client(&pickup, ACK, 10));
	EXPECT_STATE(&pickup, ACTIVE);
}

/* Opens @conn and sends the client's FIN, then acknowledges more data. */
static bool start_half_closed_download(struct conn *conn)
{
	if (!conn_open(conn) || !send_from_client(conn, FIN | ACK, 0))
		return false;
	drain_backend(conn);
	for (int i = 0; i < 3; i++)
		if (!send_from_backend(conn, ACK, 1000) ||
		    !send_from_client(conn, ACK, 0))
			return false;
	return true;
}

TEST_CASE(dsr_modes, a_half_closed_download_stays_active)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(start_half_closed_download(&conn));
	EXPECT_STATE(&conn, ACTIVE);
}

TEST_CASE(standalone, an_idle_half_closed_download_keeps_its_backend,
	  .duration = 15)
{
	struct conn conn;

	gateway_setup((struct topology){ RINGLB_MODE_DIRECT });
	conn = conn_new(TCP, 0);
	ASSERT_TRUE(start_half_closed_download(&conn));

	EXPECT_TRUE(wait_until(get_flow_state(&conn) == RINGLB_FLOW_CLOSED));
	ASSERT_TRUE(send_from_backend(&conn, ACK, 1000));
	EXPECT_TRUE(send_from_client(&conn, ACK, 0));
}

TEST_CASE(each_mode, udp_is_active_from_the_third_datagram,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(UDP, 0);

	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(conn_exchange(&conn));
		EXPECT_STATE(&conn, OPENING);
	}
	ASSERT_TRUE(conn_exchange(&conn));
	EXPECT_STATE(&conn, ACTIVE);
}

TEST_CASE(single, udp_is_active_from_the_third_reply)
{
	struct conn conn = conn_new(UDP, 0);

	ASSERT_TRUE(send_from_client(&conn, 0, 10));
	for (int i = 0; i < 3; i++) {
		EXPECT_STATE(&conn, OPENING);
		ASSERT_TRUE(send_from_backend(&conn, 0, 10));
	}
	EXPECT_STATE(&conn, ACTIVE);
}

TEST_CASE(each_mode, a_reused_port_gets_an_eligible_backend,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	REQUIRE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(3)));
	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(conn_close(&conn));
	drain_backend(&conn);
	ASSERT_TRUE(reconnects_to_another_backend(&conn));

	ASSERT_TRUE(send_from_client(&conn, RST, 0));
	EXPECT_STATE(&conn, CLOSED);
	drain_backend(&conn);
	ASSERT_TRUE(reconnects_to_another_backend(&conn));

	REQUIRE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(conn.backend));
	ASSERT_TRUE(expect_probes(&conn));
	ASSERT_TRUE(reconnects_to_another_backend(&conn));
	EXPECT_EQ(1, count_flows());
}

TEST_CASE(each_mode, a_repeated_syn_keeps_its_backend, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	drain_backend(&conn);
	conn.client_seq--;
	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	EXPECT_TRUE(reconnects_to_another_backend(&conn));
}

TEST_CASE(each_mode, stray_packets_neither_move_nor_end_a_flow,
	  .selection = SHARDED)
{
	static const u8 stray_flags[] = {
		SYN, RST,	RST | ACK,	 FIN | ACK,
		ACK, SYN | ACK, SYN | FIN | RST, 0
	};
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn));
	drain_backend(&conn);
	for (u32 i = 0; i < 2 * ARRAY_SIZE(stray_flags); i++) {
		ASSERT_TRUE(send_out_of_window(&conn, stray_flags[i / 2]));
		ASSERT_EQ(get_established_state(&conn), get_flow_state(&conn))
		TH_LOG("flags %#x", stray_flags[i / 2]);
	}
	/* The out-of-window ACK must not have updated the tracked numbers. */
	ASSERT_TRUE(send_out_of_window(&conn, RST));
	ASSERT_TRUE(conn_exchange(&conn));
	EXPECT_EQ(get_established_state(&conn), get_flow_state(&conn));
	ASSERT_TRUE(conn_close(&conn));
	EXPECT_STATE(&conn, CLOSED);
}

TEST_CASE(each_mode, the_window_advances_in_a_long_transfer,
	  .selection = SHARDED)
{
	struct conn conns[] = { conn_new(TCP, 0), conn_new(TCP, 1) };

	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(conn_open(&conns[i]));
		for (int step = 0; step < 400; step++) {
			conns[i].client_seq += 100000;
			conns[i].backend_seq += 100000;
			ASSERT_TRUE(send_from_client(&conns[i], ACK, 0));
		}
	}
	ASSERT_TRUE(conn_close(&conns[0]));
	EXPECT_STATE(&conns[0], CLOSED);
	ASSERT_TRUE(send_from_client(&conns[1], RST, 0));
	EXPECT_STATE(&conns[1], CLOSED);
}

TEST_CASE(each_mode, new_flows_are_rejected_without_a_backend,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet reset = build_client_packet(&conn, RST, 0);

	for_each_protocol(p) {
		for (u32 i = 0; i < BACKEND_COUNT; i++)
			REQUIRE(BACKEND_SET, SERVICE(p),
				BACKEND_AT(get_backend(i)), U8(DRAIN, 1));
		conn.protocol = p;
		EXPECT_TRUE(expect_reject(&conn, SYN, "no-backend"));
		EXPECT_TRUE(expect_reject(&conn, ACK | FIN, "no-backend"));
	}
	/* No reset is sent in reply to a reset. */
	send_packet(CLIENT, &reset);
	EXPECT_EQ(0, count_flows());
}

TEST_CASE(single, idle_flows_expire_and_are_picked_up)
{
	struct conn idle = conn_new(TCP, 0), udp = conn_new(UDP, 0);
	struct conn opening = conn_new(TCP, 1), closed = conn_new(TCP, 2);
	struct conn busy = conn_new(TCP, 3), half_closed = conn_new(TCP, 4);
	const u32 timeout = 4;
	double start = get_monotonic_seconds();

	ASSERT_TRUE(conn_open(&busy) && conn_open(&half_closed));
	ASSERT_TRUE(send_from_client(&half_closed, FIN | ACK, 0));
	ASSERT_TRUE(conn_open(&idle) && conn_open(&udp));
	ASSERT_TRUE(send_from_client(&opening, SYN, 0));
	ASSERT_TRUE(conn_open(&closed) && conn_close(&closed));
	for_each_protocol(p)
		REQUIRE(SERVICE_SET, SERVICE(p), U32(IDLE_TIMEOUT, timeout));

	do {
		ASSERT_TRUE(send_from_client(&busy, ACK, 1));
		ASSERT_TRUE(send_from_backend(&half_closed, ACK, 1));

		usleep(50000);
	} while (count_flows() > 2);
	EXPECT_GE(get_monotonic_seconds() - start, timeout - 1);
	EXPECT_STATE(&busy, PROVEN);
	EXPECT_STATE(&half_closed, PROVEN);
	EXPECT_EQ(NO_FLOW, get_flow_state(&idle));
	EXPECT_TRUE(conn_exchange(&idle));
}

TEST_MAIN
