// SPDX-License-Identifier: GPL-2.0
/* The commands and events that save, restore and replicate flows. */
#include "lib/c/fixtures.h"

static struct ringlb_endpoint lookup_primary(const struct conn *conn)
{
	REQUIRE(LOOKUP, SERVICE(conn->protocol),
		ENDPOINT(CLIENT, CLIENT_PORT, conn->client));
	return reply_get_nested_backend(response.replies, RINGLB_A_CHOICE);
}

static struct conn create_pinned_conn(u8 protocol, u32 client_index)
{
	struct conn conn = conn_new(protocol, client_index);

	return conn_new_with_backend(
		protocol, client_index,
		(get_backend_index(lookup_primary(&conn)) + 1) % BACKEND_COUNT);
}

static int install_record(const struct nlmsghdr *record)
{
	struct nl_msg *msg = nlmsg_convert((struct nlmsghdr *)record);

	nlmsg_hdr(msg)->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	nl_send_auto(control_socket, msg);
	nlmsg_free(msg);
	return receive_response(control_socket);
}

static bool is_replica(const struct conn *conn)
{
	return NUMBER(get_flow_record(conn), FLOW_FLAGS) & RINGLB_FLOW_F_COPY;
}

TEST_CASE(each_mode, a_dumped_flow_can_be_installed, .selection = SHARDED)
{
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);
		struct nl_msg *saved;

		ASSERT_TRUE(conn_open(&conn));
		saved = nlmsg_convert(get_flow_record(&conn)->header);
		REQUIRE(FLOW_FLUSH);
		REQUIRE(BACKEND_SET, SERVICE(p), BACKEND_AT(conn.backend),
			U8(DRAIN, 1));
		ASSERT_EQ(0, install_record(nlmsg_hdr(saved)));

		EXPECT_EQ(get_established_state(&conn), get_flow_state(&conn));
		EXPECT_TRUE(send_from_backend(&conn, ACK, 10));
		EXPECT_TRUE(is_replica(&conn));
		EXPECT_TRUE(conn_exchange(&conn) && conn_exchange(&conn));
		EXPECT_FALSE(is_replica(&conn));
		if (p == TCP) {
			EXPECT_TRUE(conn_close(&conn));
			EXPECT_EQ(RINGLB_FLOW_CLOSED, get_flow_state(&conn));
		}
	}
}

TEST_CASE(families, a_replica_must_pass_the_firewall)
{
	struct conn conn = conn_new_with_backend(TCP, 0, 0);
	struct packet packet = build_client_packet(&conn, ACK, 0);

	REQUIRE(FLOW_NEW, FLOW_RECORD(conn, PROVEN));
	run_nft("table inet t { chain c { type filter hook input priority 0; drop; }; }");
	for (int i = 0; i < 2; i++)
		send_packet(CLIENT, &packet);
	EXPECT_TRUE(is_replica(&conn));
}

/* A replica has no sequence numbers against which to validate a reset. */
TEST_CASE(each_mode, an_out_of_window_reset_does_not_close_a_replica,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0), spoofed;
	struct nl_msg *saved;

	ASSERT_TRUE(conn_open(&conn));
	saved = nlmsg_convert(get_flow_record(&conn)->header);
	REQUIRE(FLOW_FLUSH);
	ASSERT_EQ(0, install_record(nlmsg_hdr(saved)));
	spoofed = conn;
	spoofed.client_seq += 1 << 30;
	ASSERT_TRUE(send_from_client(&spoofed, RST, 0));
	ASSERT_TRUE(conn_exchange(&conn));
	EXPECT_EQ(get_established_state(&conn), get_flow_state(&conn));
}

TEST_CASE(single, installing_over_a_flow)
{
	struct conn first = conn_new_with_backend(TCP, 0, 0),
		    second = conn_new_with_backend(TCP, 0, 1);

	REQUIRE(FLOW_NEW, FLOW_RECORD(first, PROVEN), U32(IDLE, 600000));
	EXPECT_GE(NUMBER(get_flow_record(&first), IDLE), 599000);
	REQUIRE(FLOW_NEW, FLOW_RECORD(first, PROVEN), U32(IDLE, 100000));
	REQUIRE(FLOW_NEW, FLOW_RECORD(first, PROVEN), U32(IDLE, 900000));
	EXPECT_LT(NUMBER(get_flow_record(&first), IDLE), 500000);

	REQUIRE(FLOW_NEW, FLOW_RECORD(second, PROVEN));
	ASSERT_TRUE(conn_exchange(&second));
	EXPECT_EQ(EEXIST, REQUEST(FLOW_NEW, FLOW_RECORD(first, PROVEN)));
	EXPECT_TRUE(conn_exchange(&second));
	EXPECT_EQ(1, count_flows());

	REQUIRE(LOOKUP, SERVICE(TCP),
		ENDPOINT(CLIENT, CLIENT_PORT, second.client));
	EXPECT_EQ(RINGLB_FLOW_PROVEN, NUMBER(response.replies, FLOW_STATE));
	EXPECT_TRUE(is_same_endpoint(
		second.backend,
		reply_get_endpoint(response.replies, RINGLB_A_BACKEND,
				   RINGLB_A_BACKEND_PORT)));
}

/* Each timeout here is 2 minutes, which is longer than wait_until() waits. */
TEST_CASE(single, an_installed_flow_expires_before_newer_ones)
{
	struct conn new_udp = conn_new_with_backend(UDP, 0, 0),
		    old_udp = conn_new_with_backend(UDP, 1, 0),
		    new_tcp = conn_new_with_backend(TCP, 2, 0),
		    old_tcp = conn_new_with_backend(TCP, 3, 0),
		    merged = conn_new_with_backend(TCP, 4, 0);

	REQUIRE(FLOW_NEW, FLOW_RECORD(new_udp, OPENING));
	REQUIRE(FLOW_NEW, FLOW_RECORD(new_tcp, CLOSED));
	REQUIRE(FLOW_NEW, FLOW_RECORD(old_udp, OPENING), U32(IDLE, 119500));
	REQUIRE(FLOW_NEW, FLOW_RECORD(old_tcp, CLOSED), U32(IDLE, 119500));
	REQUIRE(FLOW_NEW, FLOW_RECORD(merged, PROVEN), U32(IDLE, 119500));
	REQUIRE(FLOW_NEW, FLOW_RECORD(merged, CLOSED), U32(IDLE, 119500));
	EXPECT_TRUE(wait_until(count_flows() == 2));
	EXPECT_EQ(RINGLB_FLOW_OPENING, get_flow_state(&new_udp));
	EXPECT_EQ(RINGLB_FLOW_CLOSED, get_flow_state(&new_tcp));
}

TEST_CASE(single, invalid_flow_requests_are_rejected)
{
	struct conn conn = conn_new_with_backend(TCP, 0, 0),
		    other = conn_new_with_backend(TCP, 1, 0);
	struct in6_addr v6 = make_endpoint("2001:db8::1", 0).addr;
	const struct invalid_request requests[] = {
#define BAD_RECORD(error, bad_attr, ...)                               \
	INVALID(error, bad_attr, FLOW_NEW, FLOW_RECORD(other, PROVEN), \
		__VA_ARGS__)
		INVALID(EINVAL, UNSPEC, FLOW_NEW),
		INVALID(EINVAL, UNSPEC, FLOW_NEW, FLOW_KEY(other)),
		BAD_RECORD(ENOENT, UNSPEC, BE16(PORT, 81)),
		BAD_RECORD(ENOENT, UNSPEC, BACKEND_AT(get_backend(3))),
		BAD_RECORD(EINVAL, UNSPEC, ADDR(CLIENT, v6)),
		BAD_RECORD(EINVAL, UNSPEC, ADDR(SOURCE, v6)),
		BAD_RECORD(EINVAL, UNSPEC, U8(MODE, RINGLB_MODE_FULL_NAT)),
		BAD_RECORD(EINVAL, UNSPEC, U8(MODE, RINGLB_MODE_DIRECT)),
		BAD_RECORD(EINVAL, FLOW_FLAGS, U32(FLOW_FLAGS, 1 << 4)),
		BAD_RECORD(ERANGE, FLOW_STATE, U8(FLOW_STATE, 4)),
		BAD_RECORD(EADDRINUSE, UNSPEC, U8(MODE, RINGLB_MODE_FULL_NAT),
			   SOURCE_OF(conn)),
		INVALID(ENOENT, UNSPEC, FLOW_DEL, FLOW_KEY(other)),
		INVALID(EBUSY, UNSPEC, FLOW_DEL, FLOW_KEY(conn),
			U32(IDLE, 3600000)),
		INVALID(ENOENT, UNSPEC, FLOW_MISS, FLOW_KEY(other)),
		INVALID(ENOENT, UNSPEC, FLOW_FLUSH, STR(NAME, "a")),
		INVALID(EINVAL, UNSPEC, FLOW_FLUSH, U8(PREFIX_LEN, 0)),
		INVALID(EINVAL, UNSPEC, FLOW_FLUSH,
			ADDR(CLIENT, conn.client.addr), U8(PREFIX_LEN, 33)),
	};

	REQUIRE(FLOW_NEW, FLOW_RECORD(conn, PROVEN), U32(IDLE, 5000));
	for (u32 i = 0; i < ARRAY_SIZE(requests); i++)
		EXPECT_TRUE(expect_invalid_request(&requests[i]));
	EXPECT_EQ(ENOENT, DUMP(FLOW_GET, STR(NAME, "a")));
	REQUIRE(SET, U32(MAX_FLOWS, 1));
	EXPECT_EQ(ENOSPC, REQUEST(FLOW_NEW, FLOW_RECORD(other, PROVEN)));
	EXPECT_EQ(1, count_flows());
	EXPECT_EQ(0, REQUEST(FLOW_DEL, FLOW_KEY(conn), U32(IDLE, 3000)));
	EXPECT_EQ(0, count_flows());

	REQUIRE(COMMIT, U32(COUNT, 0), FLAG(REPLACE));
	EXPECT_EQ(ENOENT, REQUEST(FLOW_DEL, FLOW_KEY(conn)));
	EXPECT_EQ(0, REQUEST(FLOW_FLUSH) + DUMP(FLOW_GET));
}

TEST_CASE(families, dumps_and_flushes_take_filters)
{
	const u8 bits = topology.v6 ? 128 : 32;
	constexpr u32 count = 1100;
	struct nl_sock *reader = request_open(nullptr);
	bool seen[count] = {};

	for (u32 i = 0; i < count; i++) {
		struct conn conn = conn_new(i % 2 ? UDP : TCP, i);

		ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	}
	ASSERT_EQ(0, DUMP(FLOW_GET));
	for (u32 i = 0; i < response.count; i++)
		seen[get_client_index(reply_get_endpoint(
			&response.replies[i], RINGLB_A_CLIENT,
			RINGLB_A_CLIENT_PORT))] = true;
	EXPECT_NULL(memchr(seen, 0, count));

	REQUIRE(FLOW_FLUSH, ADDR(CLIENT, get_client(300).addr),
		U8(PREFIX_LEN, bits - 8));
	EXPECT_EQ(256, NUMBER(response.replies, COUNT));
	REQUIRE(FLOW_FLUSH, SERVICE(UDP), ADDR(CLIENT, get_client(0).addr));
	EXPECT_EQ(0, NUMBER(response.replies, COUNT));
	REQUIRE(FLOW_FLUSH, U8(PREFIX_LEN, 0),
		ADDR(CLIENT,
		     make_endpoint(topology.v6 ? "0.0.0.0" : "::", 0).addr));
	EXPECT_EQ(0, NUMBER(response.replies, COUNT));
	REQUIRE(FLOW_FLUSH, SERVICE(UDP));
	EXPECT_EQ((count - 256) / 2, NUMBER(response.replies, COUNT));
	EXPECT_EQ((count - 256) / 2, count_flows());

	/* A dump in progress survives the destruction of the flow table. */
	request_send(reader, RINGLB_CMD_FLOW_GET, NLM_F_DUMP, ATTRS());
	REQUIRE(COMMIT, U32(COUNT, 0), FLAG(REPLACE));
	EXPECT_EQ(0, receive_response(reader));
}

/* Returns true if the only queued event is @cmd for @conn. */
static bool expect_flow_event(struct nl_sock *listener, u8 cmd,
			      const struct conn *conn)
{
	if (receive_events(listener) != 1)
		return log_failure("received %u events, expected 1",
				   response.count);
	return response.replies->cmd == cmd &&
	       is_same_endpoint(conn->client,
				reply_get_endpoint(response.replies,
						   RINGLB_A_CLIENT,
						   RINGLB_A_CLIENT_PORT));
}

static u32 count_shared_flows(void)
{
	return DUMP(FLOW_GET, FLAG(SHARED)) ? -1 : response.count;
}

TEST_CASE(nat_modes, translated_flows_are_shared, .selection = SHARDED)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_FLOWS);
	struct conn conn = conn_new(TCP, 0), udp = conn_new(UDP, 0);

	ASSERT_TRUE(send_from_client(&conn, SYN, 0));
	ASSERT_TRUE(send_from_backend(&conn, SYN | ACK, 0));
	EXPECT_EQ(0, receive_events(listener) + count_shared_flows());
	ASSERT_TRUE(send_from_client(&conn, ACK, 0));
	EXPECT_TRUE(expect_flow_event(listener, RINGLB_CMD_FLOW_NEW, &conn));
	EXPECT_EQ(1, count_shared_flows());
	ASSERT_TRUE(conn_exchange(&conn) && conn_close(&conn));
	EXPECT_TRUE(expect_flow_event(listener, RINGLB_CMD_FLOW_DEL, &conn));
	EXPECT_EQ(0, count_shared_flows());

	ASSERT_TRUE(conn_open(&udp));
	EXPECT_TRUE(expect_flow_event(listener, RINGLB_CMD_FLOW_NEW, &udp));
	REQUIRE(FLOW_DEL, FLOW_KEY(udp));
	REQUIRE(FLOW_NEW, FLOW_RECORD(udp, ACTIVE), SOURCE_OF(udp));
	EXPECT_EQ(0, receive_events(listener) + count_shared_flows());
	ASSERT_TRUE(conn_exchange(&udp));
	EXPECT_TRUE(expect_flow_event(listener, RINGLB_CMD_FLOW_NEW, &udp));
	REQUIRE(FLOW_FLUSH);
	EXPECT_TRUE(expect_flow_event(listener, RINGLB_CMD_FLOW_DEL, &udp));
}

TEST_CASE(dsr_modes, only_pinned_flows_are_shared)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_FLOWS);
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn));
	EXPECT_EQ(0, count_shared_flows());
	REQUIRE(BACKEND_SET, SERVICE(TCP), BACKEND_AT(conn.backend),
		U8(DRAIN, 1));
	EXPECT_EQ(1, count_shared_flows());
	EXPECT_EQ(0, receive_events(listener));
	ASSERT_TRUE(conn_close(&conn));
	EXPECT_TRUE(expect_flow_event(listener, RINGLB_CMD_FLOW_DEL, &conn));
}

static bool is_dropped_pending_query(struct conn conn)
{
	return expect_packet_drop(CLIENT, build_client_packet(&conn, ACK, 10),
				  "asking");
}

TEST_CASE(each_mode, a_missed_flow_waits_for_the_query_reply,
	  .selection = SHARDED)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_FLOWS);
	struct conn known = create_pinned_conn(TCP, 0),
		    unknown = conn_new(TCP, 1);
	struct conn new_conn = conn_new(TCP, 2), udp = conn_new(UDP, 0);

	REQUIRE(ATTACH, U32(ASK_TIMEOUT, RINGLB_MAX_ASK_TIMEOUT));
	EXPECT_EQ(RINGLB_MAX_ASK_TIMEOUT, STAT(ASK_TIMEOUT));
	EXPECT_TRUE(send_from_client(&new_conn, SYN, 0) &&
		    send_from_client(&udp, 0, 0));

	EXPECT_TRUE(is_dropped_pending_query(unknown) &&
		    is_dropped_pending_query(unknown));
	EXPECT_TRUE(
		expect_flow_event(listener, RINGLB_CMD_FLOW_MISS, &unknown));
	REQUIRE(FLOW_MISS, FLOW_KEY(unknown));
	EXPECT_TRUE(send_from_client(&unknown, ACK, 10));
	EXPECT_TRUE(
		is_same_endpoint(lookup_primary(&unknown), unknown.backend));

	EXPECT_TRUE(is_dropped_pending_query(known));
	if (topology.mode == RINGLB_MODE_FULL_NAT) {
		known.source =
			(struct ringlb_endpoint){ get_gateway_addr(BACKEND),
						  htons(1) };
		REQUIRE(FLOW_NEW, FLOW_RECORD(known, PROVEN), SOURCE_OF(known));
	} else {
		REQUIRE(FLOW_NEW, FLOW_RECORD(known, ACTIVE));
	}
	EXPECT_TRUE(conn_exchange(&known));
}

TEST_CASE(single, a_reply_equal_to_the_primary_releases_the_flow)
{
	struct conn conn = conn_new(TCP, 0);

	conn = conn_new_with_backend(TCP, 0,
				     get_backend_index(lookup_primary(&conn)));
	REQUIRE(ATTACH, U32(ASK_TIMEOUT, RINGLB_MAX_ASK_TIMEOUT));
	EXPECT_TRUE(is_dropped_pending_query(conn));
	REQUIRE(FLOW_NEW, FLOW_RECORD(conn, PROVEN));
	EXPECT_EQ(RINGLB_FLOW_PROVEN, get_flow_state(&conn));
	EXPECT_TRUE(conn_exchange(&conn));
}

TEST_CASE(single, a_query_timeout_selects_the_primary)
{
	struct nl_sock *directory = request_open(nullptr);
	struct conn conn = conn_new(TCP, 0), later = conn_new(TCP, 1);
	struct packet packet = build_client_packet(&conn, ACK, 0);
	double start = get_monotonic_seconds();

	ASSERT_EQ(0, REQUEST_ON(directory, ATTACH, U32(ASK_TIMEOUT, 500)));
	EXPECT_EQ(EBUSY, REQUEST(ATTACH, U32(ASK_TIMEOUT, 500)));
	EXPECT_TRUE(
		wait_until((send_packet(CLIENT, &packet), tap_drain(BACKEND))));
	EXPECT_GE(get_monotonic_seconds() - start, 0.45);

	ASSERT_EQ(0, REQUEST_ON(directory, ATTACH, U32(ASK_TIMEOUT, 0)));
	EXPECT_FALSE(HAS(get_stats(), ASK_TIMEOUT));
	ASSERT_EQ(0, REQUEST_ON(directory, ATTACH, U32(ASK_TIMEOUT, 9000)));
	EXPECT_TRUE(is_dropped_pending_query(later));
	nl_socket_free(directory);
	EXPECT_TRUE(send_from_client(&later, ACK, 0));
}

TEST_MAIN
