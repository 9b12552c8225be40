// SPDX-License-Identifier: GPL-2.0
/* Flow lookup by client and by tuple, including the prediction of a miss. */
#include "lib/c/connection_pool.h"
#include "lib/c/fixtures.h"

GATEWAY_FIXTURE(lookup_keys);
GATEWAY_VARIANT(lookup_keys, by_client, NAT, 4, 4);
GATEWAY_VARIANT(lookup_keys, by_tuple, FULL_NAT, 4, 4);

/* Reads a dump. Returns true if it has clients 0 to @count - 1 once each. */
static bool is_dump_complete(struct nl_sock *reader, u32 count)
{
	bool seen[count + 1] = {};

	if (receive_response(reader) || response.count != count)
		return log_failure("the dump has %u flows, expected %u",
				   response.count, count);
	for (u32 i = 0; i < count; i++) {
		struct ringlb_endpoint client = reply_get_endpoint(
			&response.replies[i], RINGLB_A_CLIENT,
			RINGLB_A_CLIENT_PORT);

		seen[get_client_index(client) % count] = true;
	}
	return !memchr(seen, 0, count);
}

/*
 * The hash table doubles at least twice, and shrinks when the UDP flows expire.
 */
TEST_CASE(lookup_keys, no_flow_is_missed_during_a_resize)
{
	struct nl_sock *readers[] = { request_open(nullptr),
				      request_open(nullptr) };
	const u32 tcp_count = 200, peak_count = select_size(8600, 4400);

	for (u32 i = 0; i < tcp_count; i++)
		ASSERT_TRUE(conn_open(create_connection(TCP, i)));
	REQUIRE(SERVICE_SET, SERVICE(UDP), U32(IDLE_TIMEOUT, 3600));
	request_send(readers[0], RINGLB_CMD_FLOW_GET, NLM_F_DUMP,
		     ATTRS(SERVICE(TCP)));
	request_send(readers[1], RINGLB_CMD_FLOW_GET, NLM_F_DUMP, ATTRS());

	for (u32 i = tcp_count; i < peak_count; i++) {
		struct packet packet =
			build_client_packet(create_connection(UDP, i), 0, 0);

		send_packet(CLIENT, &packet);
		if (i % 2048 > 200)
			continue;
		tap_drain(BACKEND);
		ASSERT_TRUE(conn_exchange(&conns[i % tcp_count]));
	}
	tap_drain(BACKEND);
	EXPECT_EQ(peak_count, count_flows());
	EXPECT_TRUE(is_dump_complete(readers[0], tcp_count));

	REQUIRE(SERVICE_SET, SERVICE(UDP), U32(IDLE_TIMEOUT, 1));

	for (u32 i = 0; count_flows() > tcp_count || i < tcp_count; i++)
		ASSERT_TRUE(conn_exchange(&conns[i % tcp_count]));
	EXPECT_TRUE(is_dump_complete(readers[1], tcp_count));
	EXPECT_EQ(tcp_count, STAT(FLOWS_PROVEN));
}

/* With 2,400 flows, dozens of buckets hold both a TCP and a UDP flow. */
TEST_CASE(lookup_keys, a_flow_is_found_after_removals_from_its_bucket)
{
	const u32 count = 2400;

	for (u32 i = 0; i < count; i++)
		ASSERT_TRUE(send_from_client(
			create_connection(i % 2 ? TCP : UDP, i), SYN, 0));
	REQUIRE(FLOW_FLUSH, SERVICE(TCP));
	for (u32 i = 0; i < count; i += 2)
		ASSERT_TRUE(send_from_backend(&conns[i], 0, 0) &&
			    send_from_client(&conns[i], 0, 0));
	EXPECT_EQ(count / 2, count_flows());
}

/* A dump finds up to 1,024 flows individually, and more by a table scan. */
TEST_CASE(lookup_keys, a_service_dump_is_complete_at_any_size)
{
	static const u32 sizes[] = { 0, 1, 1024, 1025 };
	struct nl_sock *reader = request_open(nullptr);
	u32 count = 0;

	keep_one_backend();
	for (u32 i = 0; i < 300; i++)
		ASSERT_TRUE(send_from_client(create_connection(UDP, 2000 + i),
					     0, 0));
	for (u32 i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (; count < sizes[i]; count++)
			ASSERT_TRUE(send_from_client(
				create_connection(TCP, count), SYN, 0));
		request_send(reader, RINGLB_CMD_FLOW_GET, NLM_F_DUMP,
			     ATTRS(SERVICE(TCP)));
		EXPECT_TRUE(is_dump_complete(reader, count));
	}
}

/*
 * Adds service "s@n" with backend 0, and returns client 0's connection to it.
 */
static struct conn *connect_to_new_service(u32 n)
{
	char name[16];

	snprintf(name, sizeof(name), "s%u", n);
	conns[n] = conn_new(TCP, 0);
	conns[n].vip.port = htons(1000 + n);
	conns[n].vip.addr = get_vip(1).addr;
	service_add(name, TCP, conns[n].vip, 1);
	return &conns[n];
}

TEST_CASE(nat_modes, one_port_has_many_flows, .selection = SHARDED)
{
	const u32 count = 20;

	for (u32 i = 0; i < count; i++)
		ASSERT_TRUE(conn_open(connect_to_new_service(i)));
	REQUIRE(FLOW_FLUSH, STR(NAME, "s0"));
	for (u32 i = 1; i < count; i++) {
		struct conn stray = conns[i];

		EXPECT_TRUE(send_from_client(&stray, SYN, 0));
		EXPECT_TRUE(conn_exchange(&conns[i]));
		EXPECT_EQ(RINGLB_FLOW_PROVEN, get_flow_state(&conns[i]));
	}
	EXPECT_EQ(count - 1, count_flows());

	ASSERT_TRUE(conn_close(&conns[1]));
	REQUIRE(BACKEND_SET, STR(NAME, "s1"), BACKEND_AT(get_backend(0)),
		U8(DRAIN, 1));
	REQUIRE(BACKEND_NEW, STR(NAME, "s1"), BACKEND_AT(get_backend(1)));
	conns[1].has_backend = false;
	ASSERT_TRUE(conn_open(&conns[1]));
	EXPECT_EQ(1, get_backend_index(conns[1].backend));
	REQUIRE(FLOW_FLUSH);
	EXPECT_EQ(0, count_flows());
}

TEST_CASE(families, a_port_stays_in_use_after_its_first_flow_is_removed)
{
	struct conn first = conn_new(UDP, 0);

	ASSERT_TRUE(conn_open(&first) && conn_open(connect_to_new_service(1)));
	EXPECT_TRUE(is_same_endpoint(conns[1].client, conns[1].source));
	REQUIRE(FLOW_FLUSH, SERVICE(UDP));
	ASSERT_TRUE(conn_open(connect_to_new_service(2)));
	EXPECT_NE(conns[1].source.port, conns[2].source.port);
	EXPECT_TRUE(conn_exchange(&conns[1]) && conn_exchange(&conns[2]));
}

/* Installs a flow to which another gateway has assigned @source. */
static struct conn *install_flow(u8 protocol, u32 n,
				 struct ringlb_endpoint source)
{
	conns[n] = conn_new_with_backend(protocol, n, 0);
	conns[n].source = source;
	REQUIRE(FLOW_NEW, FLOW_RECORD(conns[n], PROVEN), SOURCE_OF(conns[n]));
	return &conns[n];
}

TEST_CASE(families, a_client_does_not_reuse_a_translated_source)
{
	keep_one_backend();
	install_flow(TCP, 0, get_client(1));
	ASSERT_TRUE(conn_open(create_connection(TCP, 1)));
	EXPECT_NE(conns[0].source.port, conns[1].source.port);
	EXPECT_TRUE(conn_exchange(&conns[0]) && conn_exchange(&conns[1]));
}

TEST_CASE(dsr_modes, a_backends_own_traffic_to_a_client_is_routed)
{
	struct conn conn = conn_new(TCP, 0), other;
	struct packet packet;

	set_net_sysctl(topology.v6 ? "ipv6/conf/all/forwarding" :
				     "ipv4/ip_forward",
		       "1");
	ASSERT_TRUE(conn_open(&conn));
	other = conn;
	other.vip = conn.backend;
	packet = build_backend_packet(&other, RST, 0);
	send_packet(BACKEND, &packet);
	EXPECT_TRUE(expect_at_client(&other, &packet));
	EXPECT_EQ(get_established_state(&conn), get_flow_state(&conn));
}

/* Creates 10 UDP flows, after which the module predicts a lookup miss. */
static bool create_udp_flows(u32 first)
{
	for (u32 i = first; i < first + 10; i++)
		if (!send_from_client(create_connection(UDP, i), 0, 0))
			return false;
	return true;
}

TEST_CASE(families, a_predicted_miss_still_finds_existing_flows)
{
	struct conn *established = create_connection(UDP, 0),
		    *translated = install_flow(UDP, 1, get_vip(0));

	REQUIRE(SERVICE_SET, SERVICE(UDP),
		U8(FIREWALL, RINGLB_FIREWALL_NEW_FLOWS));
	ASSERT_TRUE(conn_open(established));
	REQUIRE(BACKEND_SET, SERVICE(UDP), BACKEND_AT(established->backend),
		U8(DRAIN, 1));
	EXPECT_TRUE(create_udp_flows(10) && conn_exchange(established));
	EXPECT_TRUE(create_udp_flows(20) &&
		    send_from_backend(translated, 0, 0));

	ASSERT_TRUE(create_udp_flows(30));
	SET_FIREWALL_RULE("input", "0", "drop");
	EXPECT_TRUE(conn_exchange(established));
	EXPECT_EQ(32, count_flows());
}

/* The datagram passes two of the module's hooks, and only one may count it. */
TEST_CASE(dsr_modes, a_local_backends_datagrams_count_once)
{
	const struct ringlb_endpoint local = { get_gateway_addr(BACKEND),
					       get_vip(0).port };
	const struct sockaddr_in6 any_addr = { AF_INET6, local.port };
	int server = socket(AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	struct conn conn = conn_new(UDP, 100);

	ASSERT_EQ(0, bind(server, (const struct sockaddr *)&any_addr,
			  sizeof(any_addr)));
	ASSERT_TRUE(create_udp_flows(0));
	REQUIRE(BACKEND_NEW, SERVICE(UDP), BACKEND_AT(local));
	keep_one_backend();
	REQUIRE(BACKEND_DEL, SERVICE(UDP), BACKEND_AT(get_backend(0)));
	for (int i = 1; i <= 3; i++) {
		struct packet packet = build_client_packet(&conn, 0, 1);

		send_packet(CLIENT, &packet);
		EXPECT_EQ(1, recv(server, nullptr, 0, MSG_TRUNC));
		EXPECT_EQ(i < 3 ? RINGLB_FLOW_OPENING : RINGLB_FLOW_ACTIVE,
			  get_flow_state(&conn));
	}
}

TEST_MAIN
