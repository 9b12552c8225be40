// SPDX-License-Identifier: GPL-2.0
/* When a full-nat source port is given to another client, and how. */
#include "lib/c/exhaustion.h"
#include "lib/c/fixtures.h"

constexpr u32 PORT_COUNT = 8;

TEST_CASE(full_nat, a_quiet_udp_flow_keeps_its_port)
{
	const u32 port_count = 200, quiet_count = 30;

	keep_one_backend();
	limit_source_ports(port_count);
	/* Without a reply, with one, and established. */
	for (u32 i = 0; i < quiet_count; i += 3) {
		ASSERT_TRUE(send_from_client(create_client(UDP, i), 0, 10));
		ASSERT_TRUE(conn_exchange(create_client(UDP, i + 1)));
		ASSERT_TRUE(conn_open(create_client(UDP, i + 2)));
	}
	for (u32 i = quiet_count; i < 2 * port_count; i++)
		try_connect(i < port_count ? create_large_client(UDP, i) :
					     create_client(UDP, i));
	EXPECT_EQ(port_count, count_flows());
	EXPECT_EQ(0, STAT(EVICTED));
	EXPECT_GT(get_drop_count("no-port"), 0);
	for (u32 i = 0; i < quiet_count; i++)
		EXPECT_TRUE(send_from_backend(&conns[i], 0, 10));
}

TEST_CASE(full_nat, a_full_table_frees_no_port_that_is_in_use)
{
	keep_one_backend();
	REQUIRE(SET, U32(MAX_FLOWS, 3));
	ASSERT_TRUE(send_from_client(create_client(UDP, 0), 0, 10));
	ASSERT_TRUE(conn_open(create_client(UDP, 1)));

	/* After a change of mode, the evictable flows are behind those two. */
	REQUIRE(SERVICE_SET, SERVICE(UDP), U8(MODE, RINGLB_MODE_NAT));
	for (u32 i = 2; i < 10; i++)
		ASSERT_TRUE(try_connect(create_client(UDP, i)));
	ASSERT_TRUE(conn_open(create_client(TCP, 10)));
	EXPECT_TRUE(expect_reject(create_client(UDP, 11), 0, "table-full"));
	EXPECT_TRUE(send_from_backend(&conns[0], 0, 10));
	EXPECT_TRUE(send_from_backend(&conns[1], 0, 10));
}

TEST_CASE(full_nat, a_flushed_flows_port_is_reserved_for_its_client)
{
	keep_one_backend();
	limit_source_ports(1);
	for_each_protocol(p) {
		ASSERT_TRUE(conn_open(create_client(p, 0)));
		REQUIRE(FLOW_FLUSH);
		EXPECT_TRUE(expect_reject(create_client(p, 1), SYN, "no-port"));
		EXPECT_TRUE(conn_exchange(&conns[0]));
	}
}

TEST_CASE(full_nat, a_port_is_free_after_the_idle_timeout, .selection = SHARDED)
{
	keep_one_backend();
	limit_source_ports(2);
	REQUIRE(SERVICE_SET, SERVICE(UDP), U32(IDLE_TIMEOUT, 1));
	ASSERT_TRUE(conn_open(create_client(UDP, 0)));
	REQUIRE(FLOW_FLUSH);
	ASSERT_TRUE(conn_open(create_client(UDP, 1)));
	ASSERT_TRUE(wait_until(!count_flows()));
	EXPECT_TRUE(conn_open(create_client(UDP, 2)));
	EXPECT_TRUE(conn_open(create_client(UDP, 3)));
}

/* Leaves the backend in TIME-WAIT, with different numbers for each @len. */
static bool close_from_backend(struct conn *conn, u32 len)
{
	return send_from_client(conn, ACK, len) &&
	       send_from_backend(conn, FIN | ACK, 0) &&
	       send_from_client(conn, FIN | ACK, 0) &&
	       send_from_backend(conn, ACK, 0);
}

/* Expects a segment with @flags and @seq on the connection @old. */
static bool expect_segment(const struct conn *old, u8 flags, u32 seq)
{
	struct ringlb_endpoint backend;
	struct packet packet;
	struct ip_header ip;
	struct frame frame;
	u32 len;

	if (!receive_at_backend(&frame, &backend))
		return false;
	packet = frame_parse(&frame);
	ip = frame_parse_ip(&frame);
	len = frame.len - ip.len;
	if (packet.flags == flags && packet.seq == seq &&
	    is_same_endpoint(packet.src, old->source) &&
	    is_same_endpoint(backend, old->backend) &&
	    compute_checksum(frame.ip + ip.len, len,
			     sum_pseudo_header(&ip, len)) == 0xffff)
		return true;
	frame_log("not the segment that ends TIME-WAIT", &frame);
	return false;
}

/* Opens @conn, and expects first the reset that ends @old on the backend. */
static bool open_after_reset(struct conn *conn, const struct conn *old)
{
	struct packet syn = build_client_packet(conn, SYN, 0);

	syn.options = true;
	send_packet(CLIENT, &syn);
	return expect_segment(old, RST, old->client_seq) &&
	       expect_at_backend(conn, &syn) &&
	       is_same_endpoint(conn->source, old->source) &&
	       finish_handshake(conn);
}

TEST_CASE(full_nat, closed_ports_are_reused_oldest_first_after_a_reset)
{
	static const u32 order[] = { 5, 1, 7, 3 };

	keep_one_backend();
	limit_source_ports(PORT_COUNT);
	for (u32 i = 0; i < PORT_COUNT; i++)
		ASSERT_TRUE(conn_open(create_client(TCP, i)));
	for (u32 i = 0; i < ARRAY_SIZE(order); i++)
		ASSERT_TRUE(close_from_backend(&conns[order[i]], 100 * i));
	for (u32 i = 0; i < ARRAY_SIZE(order); i++)
		ASSERT_TRUE(open_after_reset(create_client(TCP, PORT_COUNT + i),
					     &conns[order[i]]));
	EXPECT_TRUE(expect_reject(create_client(TCP, 100), SYN, "no-port"));
}

TEST_CASE(full_nat, time_wait_outlives_its_flow)
{
	keep_one_backend();
	limit_source_ports(1);
	ASSERT_TRUE(conn_open(create_client(TCP, 0)) &&
		    close_from_backend(&conns[0], 10));
	REQUIRE(FLOW_FLUSH);
	EXPECT_TRUE(open_after_reset(create_client(TCP, 1), &conns[0]));
}

/* The backend answers with an ACK, which the client resets (RFC 9293, 3.5.1). */
TEST_CASE(full_nat, a_repeated_syn_keeps_its_port)
{
	struct conn *conn = create_client(TCP, PORT_COUNT);
	struct conn old;
	struct packet syn;

	keep_one_backend();
	limit_source_ports(PORT_COUNT);
	for (u32 i = 0; i < PORT_COUNT; i++)
		ASSERT_TRUE(conn_open(create_client(TCP, i)) &&
			    send_from_client(&conns[i], RST, 0));
	syn = build_client_packet(conn, SYN, 0);
	ASSERT_TRUE(forward_to_backend(conn, syn));

	/* Other ports are then free, and would be found by a new search. */
	for (u32 i = 1; i < PORT_COUNT; i++)
		REQUIRE(FLOW_DEL, FLOW_KEY(conns[i]));
	old = *conn;
	old.client_seq += 1 << 30;
	/* The client's reset can be lost. */
	for (int has_reset = 0; has_reset <= 1; has_reset++) {
		ASSERT_TRUE(send_from_backend(&old, ACK, 0));
		ASSERT_TRUE(!has_reset || send_from_client(&old, RST, 0));
		send_packet(CLIENT, &syn);
		ASSERT_TRUE(
			expect_segment(&old, SYN | FIN, old.client_seq + 1));
		ASSERT_TRUE(expect_at_backend(conn, &syn));
	}
	EXPECT_TRUE(finish_handshake(conn));
}

TEST_MAIN
