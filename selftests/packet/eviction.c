// SPDX-License-Identifier: GPL-2.0
/* Eviction and source port allocation when flows or ports are exhausted. */
#include "lib/c/exhaustion.h"
#include "lib/c/fixtures.h"

TEST_CASE(nat_modes, flows_are_evicted_in_state_order, .selection = SHARDED)
{
	static const u32 order[] = { 4, 2, 3, 1 };
	const u32 size = 1 + ARRAY_SIZE(order);
	/* In full-nat mode, the UDP flow keeps its port and is not evicted. */
	const u32 eviction_count =
		ARRAY_SIZE(order) - (topology.mode == RINGLB_MODE_FULL_NAT);

	keep_one_backend();
	REQUIRE(SET, U32(MAX_FLOWS, size));
	ASSERT_TRUE(conn_open(create_client(TCP, 0)));
	ASSERT_TRUE(conn_open(create_client(UDP, 1)));
	ASSERT_TRUE(send_from_client(create_client(TCP, 2), SYN, 0));
	/* Flow 2 must be older than flow 3 by at least one jiffy. */
	ASSERT_TRUE(wait_until(NUMBER(get_flow_record(&conns[2]), IDLE)));
	ASSERT_TRUE(send_from_client(create_client(TCP, 3), SYN, 0));
	ASSERT_TRUE(conn_open(create_client(TCP, 4)) && conn_close(&conns[4]));

	for (u32 i = 0; i < eviction_count; i++) {
		ASSERT_TRUE(conn_open(create_client(TCP, size + i)));
		EXPECT_EQ(NO_FLOW, get_flow_state(&conns[order[i]]));
		EXPECT_EQ(size, count_flows());
		EXPECT_EQ(i + 1, STAT(EVICTED));
	}
	for_each_protocol(p)
		EXPECT_TRUE(expect_reject(create_client(p, 100), SYN,
					  "table-full"));
	EXPECT_TRUE(conn_exchange(&conns[0]));
}

TEST_CASE(dsr_modes, a_full_table_forwards_untracked)
{
	const struct topology original = topology;
	struct conn conn = conn_new(TCP, 1);

	topology.mode = RINGLB_MODE_NAT;
	service_add("nat", TCP, get_vip(1), 1);
	create_client(TCP, 0)->vip = get_vip(1);
	ASSERT_TRUE(conn_open(&conns[0]));
	REQUIRE(SET, U32(MAX_FLOWS, 1));

	topology = original;
	EXPECT_TRUE(conn_open(&conn) && conn_exchange(&conn));
	EXPECT_EQ(3, STAT(UNTRACKED));
	EXPECT_EQ(1, count_flows());
}

TEST_CASE(each_mode, a_flood_evicts_no_established_flow, .selection = SHARDED)
{
	const u32 size = 64, open_count = 16;
	const bool is_udp_evictable = topology.mode != RINGLB_MODE_FULL_NAT;

	REQUIRE(SET, U32(MAX_FLOWS, size));
	for (u32 i = 0; i < open_count; i++)
		ASSERT_TRUE(conn_open(create_client(i % 2 ? TCP : UDP, i)));
	for (u32 i = open_count; i < open_count + 10 * size; i++) {
		ASSERT_TRUE(send_from_client(
			create_client(i % 3 || !is_udp_evictable ? TCP : UDP,
				      i),
			i % 3 == 1 ? SYN : ACK, 0));
		if (i % 16 == 0)
			ASSERT_LE(count_flows(), size);
	}
	EXPECT_EQ(open_count + 9 * size, STAT(EVICTED));
	for (u32 i = 0; i < open_count; i++)
		EXPECT_EQ(get_established_state(&conns[i]),
			  get_flow_state(&conns[i]));
}

TEST_CASE(single, each_backend_keeps_its_reserved_handshakes)
{
	const u32 size = 320, reserve = size / 16 / 2;
	u32 n = 0;

	keep_one_backend();
	REQUIRE(SET, U32(MAX_FLOWS, size));

	/* A flood on the UDP service does not evict reserved TCP handshakes. */
	for (; n < reserve; n++)
		ASSERT_TRUE(send_from_client(create_client(TCP, n), SYN, 0));
	for (; n < 3 * size; n++)
		ASSERT_TRUE(send_from_client(create_client(UDP, n), 0, 0));
	for (u32 i = 0; i < reserve; i++)
		EXPECT_EQ(RINGLB_FLOW_OPENING, get_flow_state(&conns[i]));
}

TEST_CASE(single, a_lower_limit_keeps_proven_flows)
{
	for (u32 i = 0; i < 200; i++)
		ASSERT_TRUE(i < 10 ? conn_open(create_client(TCP, i)) :
				     send_from_client(create_client(TCP, i),
						      SYN, 0));
	REQUIRE(SET, U32(MAX_FLOWS, 50));
	EXPECT_TRUE(wait_until(count_flows() <= 50));
	REQUIRE(SET, U32(MAX_FLOWS, 1));
	EXPECT_TRUE(wait_until(count_flows() <= 10));
	EXPECT_EQ(10, STAT(FLOWS_PROVEN));
}

TEST_CASE(families, one_port_to_two_vips_gets_two_ports)
{
	keep_one_backend();
	for_each_protocol(p) {
		struct conn first = conn_new(p, 0), second = first;

		service_add(p == TCP ? "a" : "b", p, get_vip(1), 1);
		second.vip = get_vip(1);
		ASSERT_TRUE(conn_open(&first));
		ASSERT_TRUE(conn_open(&second));
		EXPECT_TRUE(is_same_endpoint(first.client, first.source));
		EXPECT_NE(first.source.port, second.source.port);
		EXPECT_TRUE(conn_exchange(&first) && conn_exchange(&second));
	}
}

TEST_CASE(families, a_closed_flow_releases_the_clients_port)
{
	struct conn first = conn_new(TCP, 0), second = first;

	keep_one_backend();
	service_add("other", TCP, get_vip(1), 1);
	second.vip = get_vip(1);
	ASSERT_TRUE(conn_open(&first) && conn_close(&first));
	ASSERT_TRUE(conn_open(&second));
	EXPECT_TRUE(is_same_endpoint(second.client, second.source));
	EXPECT_EQ(NO_FLOW, get_flow_state(&first));
}

TEST_CASE(full_nat, shared_ports_avoid_the_local_port_range)
{
	struct in6_addr shared = get_gateway_addr(BACKEND);
	u32 low = 0;

	keep_one_backend();
	set_net_sysctl("ipv4/ip_local_port_range", "1074 65485");
	for (u32 i = 0; i < 100; i++) {
		u16 port;

		ASSERT_TRUE(conn_open(create_client(TCP, i)));
		ASSERT_TRUE(IN6_ARE_ADDR_EQUAL(&shared, &conns[i].source.addr));
		port = ntohs(conns[i].source.port);
		ASSERT_TRUE(port >= FIRST_PORT &&
			    (port < 1074 || port > 65485));
		low += port < 1074;
	}
	EXPECT_EQ(50, low);
	EXPECT_TRUE(expect_reject(create_client(TCP, 100), SYN, "no-port"));

	/* The address is still shared with the host when listed in SOURCES. */
	REQUIRE(SERVICE_SET, SERVICE(TCP), attr_sources(shared, 1));
	EXPECT_TRUE(expect_reject(create_client(TCP, 100), SYN, "no-port"));
	for (u32 i = 0; i < 100; i++)
		ASSERT_TRUE(conn_exchange(&conns[i]));

	set_net_sysctl("ipv4/ip_local_port_range", "1024 65535");
	EXPECT_TRUE(expect_reject(create_client(UDP, 0), 0, "no-port"));
}

TEST_CASE(full_nat, a_free_port_is_preferred_to_a_closed_flows)
{
	keep_one_backend();
	limit_source_ports(16);
	for (u32 i = 0; i < 16; i++) {
		ASSERT_TRUE(conn_open(create_client(TCP, i)) &&
			    conn_close(&conns[i]));
		for (u32 j = 0; j < i; j++)
			ASSERT_NE(conns[j].source.port, conns[i].source.port);
	}
}

TEST_CASE(full_nat, unproven_flows_are_evicted_for_their_ports)
{
	keep_one_backend();
	limit_source_ports(8);
	for (u32 i = 0; i < 4; i++)
		ASSERT_TRUE(conn_open(create_client(TCP, i)));
	for (u32 i = 4; i < 100; i++)
		ASSERT_TRUE(send_from_client(create_client(TCP, i), SYN, 0));
	for (u32 i = 4; i < 8; i++)
		ASSERT_TRUE(conn_open(create_client(TCP, 100 + i)));
	for (u32 i = 0; i < 4; i++)
		EXPECT_TRUE(conn_exchange(&conns[i]));
	EXPECT_EQ(0, get_drop_count(nullptr));
}

TEST_CASE(single, idle_flows_are_evicted_before_a_busy_one)
{
	const u32 count = 4;

	keep_one_backend();
	REQUIRE(SET, U32(MAX_FLOWS, count));
	for (u32 i = 0; i < count; i++)
		ASSERT_TRUE(conn_open(create_client(UDP, i)));
	ASSERT_TRUE(
		wait_until(NUMBER(get_flow_record(&conns[0]), IDLE) > 1100));
	ASSERT_TRUE(conn_exchange(&conns[0]));
	ASSERT_TRUE(send_from_client(create_client(UDP, count), 0, 10));
	EXPECT_EQ(1, STAT(EVICTED));
	EXPECT_EQ(RINGLB_FLOW_ACTIVE, get_flow_state(&conns[0]));
}

static struct in6_addr get_dedicated_addr(void)
{
	return make_endpoint(topology.v6 ? "2001:db8:d::1" : "10.3.0.1", 0).addr;
}

/* Random probes find almost all of the 64,512 ports, and a scan the others. */
TEST_CASE(full_nat, every_port_is_used_before_a_refusal, .duration = 20)
{
	const u32 port_count = 65536 - FIRST_PORT;
	const u32 count = select_size(
		topology.v6 && !is_long_run() ? 5000 : port_count, 500);
	struct in6_addr source = get_dedicated_addr();
	static bool port_used[65536];

	keep_one_backend();
	REQUIRE(SERVICE_SET, SERVICE(TCP), attr_sources(source, 1));
	for (u32 i = 0; i < count; i++) {
		ASSERT_TRUE(send_from_client(create_client(TCP, i), ACK, 0));
		ASSERT_TRUE(send_from_backend(&conns[i], ACK, 0));
		ASSERT_TRUE(IN6_ARE_ADDR_EQUAL(&source, &conns[i].source.addr));
		ASSERT_GE(ntohs(conns[i].source.port), FIRST_PORT);
		ASSERT_FALSE(port_used[conns[i].source.port]);
		port_used[conns[i].source.port] = true;
	}
	EXPECT_EQ(count, STAT(FLOWS_PROVEN));
	if (count == port_count) {
		EXPECT_TRUE(expect_reject(create_client(TCP, count), SYN,
					  "no-port"));
		REQUIRE(FLOW_DEL, FLOW_KEY(conns[1]));
		EXPECT_TRUE(conn_exchange(&conns[1]));
	}
	for (u32 i = 0; i < count; i += 97)
		ASSERT_TRUE(conn_exchange(&conns[i]));
}

TEST_CASE(full_nat, every_listed_source_is_used)
{
	u32 used = 0;

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		attr_sources(get_dedicated_addr(), 4));
	for (u32 i = 0; i < 100; i++) {
		ASSERT_TRUE(conn_open(create_client(TCP, i)));
		used |= 1 << conns[i].source.addr.s6_addr[15];
	}
	EXPECT_EQ(0x1e, used);

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		attr_sources(get_dedicated_addr(), 0));
	EXPECT_TRUE(conn_exchange(&conns[0]));
}

/* Two services with the same backend allocate from the same ports. */
TEST_CASE(full_nat, a_flood_leaves_ports_for_another_service)
{
	keep_one_backend();
	limit_source_ports(64);
	service_add("other", TCP, get_vip(1), 1);
	for (u32 i = 0; i < 200; i++)
		ASSERT_TRUE(send_from_client(create_client(TCP, i), SYN, 0));
	create_client(TCP, 200)->vip = get_vip(1);
	EXPECT_TRUE(conn_open(&conns[200]));
}

TEST_MAIN
