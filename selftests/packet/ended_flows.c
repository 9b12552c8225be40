// SPDX-License-Identifier: GPL-2.0
/* A nat backend's packets without a flow, and direct connections to it. */
#include "lib/c/fixtures.h"

static void enable_forwarding(void)
{
	set_net_sysctl(topology.v6 ? "ipv6/conf/all/forwarding" :
				     "ipv4/ip_forward",
		       "1");
}

static bool is_reply_dropped(struct conn *conn)
{
	return expect_packet_drop(BACKEND, build_backend_packet(conn, ACK, 10),
				  "flow-ended");
}

/* Sends @packet, and expects that it is routed with its addresses and ports. */
static bool is_routed(enum side from, struct packet packet)
{
	struct packet actual;
	struct frame frame;

	send_packet(from, &packet);
	if (!tap_receive(from == CLIENT ? BACKEND : CLIENT, &frame))
		return log_failure("the packet was not routed");
	actual = frame_parse(&frame);
	return is_same_endpoint(actual.src, packet.src) &&
	       is_same_endpoint(actual.dst, packet.dst);
}

/* Opens a connection from the client's port to the backend's own address. */
static bool connect_directly(const struct conn *conn)
{
	struct conn direct = conn_new(conn->protocol, 0);

	direct.client = conn->client;
	direct.source = conn->client;
	direct.vip = conn->backend;
	direct.backend = conn->backend;
	return is_routed(CLIENT, build_client_packet(&direct, SYN, 0)) &&
	       is_routed(BACKEND,
			 build_backend_packet(&direct, SYN | ACK, 0)) &&
	       is_routed(CLIENT, build_client_packet(&direct, ACK, 0));
}

TEST_CASE(families, a_flushed_flow_leaks_no_reply)
{
	enable_forwarding();
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0),
			    other = conn_new_with_backend(p, 1, 0);

		ASSERT_TRUE(conn_open(&conn));
		REQUIRE(FLOW_FLUSH);
		EXPECT_TRUE(is_reply_dropped(&conn));
		/* The request of a direct connection need not pass the gateway. */
		other.source = other.client;
		EXPECT_TRUE(is_routed(BACKEND,
				      build_backend_packet(&other, ACK, 0)));

		EXPECT_TRUE(conn_exchange(&conn));
		REQUIRE(FLOW_FLUSH);
		EXPECT_TRUE(connect_directly(&conn));
	}
}

TEST_CASE(families, a_flushed_flow_leaks_no_icmp_error)
{
	struct conn conn = conn_new(UDP, 0);
	struct packet request;
	struct frame error;

	enable_forwarding();
	ASSERT_TRUE(conn_open(&conn));
	REQUIRE(FLOW_FLUSH);
	request =
		translate_for_backend(&conn, build_client_packet(&conn, 0, 10));
	frame_build(&error, &request);
	frame_to_error(&error, conn.backend.addr, ERR_UNREACHABLE, 0,
		       error.len);
	EXPECT_TRUE(expect_frame_drop(BACKEND, &error, "flow-ended"));
}

TEST_CASE(families, an_expired_or_evicted_flow_leaks_no_reply)
{
	struct conn evicted = conn_new(UDP, 0), expired = conn_new(TCP, 1);

	enable_forwarding();
	ASSERT_TRUE(send_from_client(&evicted, 0, 10) && conn_open(&expired));
	REQUIRE(SET, U32(MAX_FLOWS, 1));
	REQUIRE(SERVICE_SET, SERVICE(TCP), U32(IDLE_TIMEOUT, 1));
	ASSERT_TRUE(wait_until(!count_flows()));
	EXPECT_EQ(1, STAT(EVICTED));
	EXPECT_TRUE(is_reply_dropped(&evicted));
	EXPECT_TRUE(is_reply_dropped(&expired));
}

TEST_CASE(families, a_deleted_backend_leaks_no_reply)
{
	struct conn conn = conn_new(TCP, 0);

	enable_forwarding();
	ASSERT_TRUE(conn_open(&conn));
	REQUIRE(FLOW_FLUSH);
	for_each_protocol(p)
		REQUIRE(BACKEND_DEL, SERVICE(p), BACKEND_AT(conn.backend));
	/* The garbage collector runs every second. */
	usleep(1'500'000);
	EXPECT_TRUE(is_reply_dropped(&conn));
}

static bool is_fragmented_reply_dropped(struct conn *conn)
{
	struct packet reply = build_backend_packet(conn, ACK, 100);
	struct frame whole, fragment;

	reply.may_fragment = true;
	frame_build(&whole, &reply);
	frame_fragment(&fragment, &whole, 64, 64);
	tap_send(BACKEND, &fragment);
	frame_fragment(&fragment, &whole, 0, 64);
	return expect_frame_drop(BACKEND, &fragment, "flow-ended");
}

TEST_CASE(families, no_reply_leaks_without_a_service)
{
	struct conn conn = conn_new(UDP, 0), direct = conn_new(UDP, 1);

	enable_forwarding();
	ASSERT_TRUE(conn_open(&conn) && conn_open(&direct));
	/* Without a connection to reset, this frees the flow table at once. */
	REQUIRE(COMMIT, U32(COUNT, 0), FLAG(REPLACE));
	EXPECT_TRUE(is_reply_dropped(&conn));
	EXPECT_TRUE(is_fragmented_reply_dropped(&conn));
	EXPECT_TRUE(connect_directly(&direct));

	for (int round = 0; round < 2; round++) {
		service_add("other", TCP, get_vip(1), 0);
		EXPECT_TRUE(is_reply_dropped(&conn));
		EXPECT_TRUE(is_fragmented_reply_dropped(&conn));
		REQUIRE(SERVICE_DEL, STR(NAME, "other"));
		EXPECT_TRUE(is_reply_dropped(&conn));
	}
}

/* These VIPs are not local, like those of a VRRP standby. */
TEST_CASE(families, a_backend_can_have_the_address_of_another_service)
{
	enable_forwarding();
	for (u32 i = 0; i < BACKEND_COUNT; i++) {
		const char name[] = { 'a' + i, 0 };

		REQUIRE(SERVICE_NEW, STR(NAME, name), U8(PROTOCOL, TCP),
			ADDR(VIP, get_backend(i).addr), BE16(PORT, 443));
	}
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);

		ASSERT_TRUE(conn_open(&conn));
		REQUIRE(FLOW_FLUSH);
		EXPECT_TRUE(is_reply_dropped(&conn));
		EXPECT_TRUE(connect_directly(&conn));
	}
}

TEST_CASE(families, a_closed_flow_yields_to_a_direct_connection)
{
	struct conn conn = conn_new(TCP, 0);

	enable_forwarding();
	ASSERT_TRUE(conn_open(&conn) && conn_close(&conn));
	EXPECT_TRUE(connect_directly(&conn));
}

TEST_CASE(families, a_flow_avoids_the_port_of_a_direct_connection)
{
	enable_forwarding();
	SET_FIREWALL_RULE("forward", "0", "ct state invalid drop");
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0),
			    direct = conn_new_with_backend(p, 0, 0);

		for (u32 i = 1; i < BACKEND_COUNT; i++)
			REQUIRE(BACKEND_DEL, SERVICE(p),
				BACKEND_AT(get_backend(i)));
		ASSERT_TRUE(connect_directly(&direct));
		ASSERT_TRUE(conn_open(&conn));
		EXPECT_NE(conn.client.port, conn.source.port);
	}
}

TEST_MAIN
