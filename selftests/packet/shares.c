// SPDX-License-Identifier: GPL-2.0
/* The limits of clients and services, in the table and in the source ports. */
#include "lib/c/exhaustion.h"
#include "lib/c/fixtures.h"

/* Of the table or the ports. The minimum share of 64 flows is well below it. */
constexpr u32 CAPACITY = 400;
constexpr u32 OTHER_COUNT = CAPACITY / 20;
/* An index of conns[] above those that fill a resource. */
constexpr u32 FIRST_OTHER = 10 * CAPACITY;

typedef struct conn *create_function(u8 protocol, u32 index);

/* Opens TCP connections from @first on. Returns how many were admitted. */
static u32 open_until_refused(create_function *create, u32 first)
{
	u32 count = 0;

	while (count <= CAPACITY && try_connect(create(TCP, first + count)) &&
	       finish_handshake(&conns[first + count]))
		count++;
	return count;
}

/* Opens OTHER_COUNT connections of different clients to get_vip(@vip_index). */
static bool open_other_clients(u8 protocol, u32 vip_index, u32 first)
{
	for (u32 i = first; i < first + OTHER_COUNT; i++) {
		create_client(protocol, i)->vip = get_vip(vip_index);
		if (!conn_open(&conns[i]))
			return false;
	}
	return true;
}

static bool have_state(u32 first, u32 count, int state)
{
	for (u32 i = first; i < first + count; i++)
		if (get_flow_state(&conns[i]) != state)
			return log_failure("flow %u is not in state %d", i,
					   state);
	return true;
}

TEST_CASE(nat_modes, a_client_cannot_fill_the_table, .selection = SHARDED)
{
	u32 count;

	keep_one_backend();
	service_add("other", TCP, get_vip(1), 1);
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	ASSERT_TRUE(open_other_clients(UDP, 0, FIRST_OTHER));

	count = OTHER_COUNT + open_until_refused(create_large_client, 0);
	EXPECT_GE(count, CAPACITY * 75 / 100);
	EXPECT_LE(count, CAPACITY * 82 / 100);
	for_each_protocol(p)
		EXPECT_TRUE(expect_reject(create_large_client(p, CAPACITY), SYN,
					  "client-limit"));

	EXPECT_TRUE(open_other_clients(TCP, 0, 2 * FIRST_OTHER));
	EXPECT_TRUE(open_other_clients(TCP, 1, 3 * FIRST_OTHER));
	EXPECT_EQ(0, STAT(EVICTED));

	/* Closed flows stay in the table, but count against no limit. */
	for (u32 i = 0; i < CAPACITY / 4; i++)
		ASSERT_TRUE(send_from_client(&conns[i], RST, 0));
	EXPECT_TRUE(conn_open(create_large_client(TCP, CAPACITY)));
}

TEST_CASE(dsr_modes, a_client_over_its_share_is_untracked, .selection = SHARDED)
{
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	for (u32 i = 0; i < CAPACITY; i++)
		ASSERT_TRUE(conn_open(create_large_client(TCP, i)));
	EXPECT_LE(count_flows(), CAPACITY * 82 / 100);
	EXPECT_GT(STAT(UNTRACKED), 0);
	ASSERT_TRUE(conn_open(create_client(TCP, FIRST_OTHER)));
	EXPECT_EQ(RINGLB_FLOW_ACTIVE, get_flow_state(&conns[FIRST_OTHER]));
}

TEST_CASE(single, delayed_handshakes_do_not_evade_the_limit)
{
	u32 count = 0;

	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	/* Two clients stay below the limit of opening flows. */
	for (u32 i = 0; i < CAPACITY; i++) {
		create_large_client(TCP, count)->client.addr.s6_addr[15] ^=
			i % 2;
		count += try_connect(&conns[count]);
	}
	ASSERT_GE(count, CAPACITY * 95 / 100);
	for (u32 i = 0; i < count; i++)
		ASSERT_TRUE(finish_handshake(&conns[i]));
	EXPECT_LE(STAT(FLOWS_PROVEN), CAPACITY * 87 / 100);
}

TEST_CASE(single, reopened_flows_do_not_evade_the_limit)
{
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	for (u32 i = 0; i < CAPACITY; i++)
		ASSERT_TRUE(conn_open(create_large_client(TCP, i)) &&
			    send_from_client(&conns[i], RST, 0));
	for (u32 i = 0; i < CAPACITY; i++)
		ASSERT_TRUE(send_from_client(&conns[i], ACK, 0));
	EXPECT_GE(STAT(FLOWS_PROVEN), CAPACITY * 75 / 100);
	EXPECT_LE(STAT(FLOWS_PROVEN), CAPACITY * 89 / 100);
}

TEST_CASE(single, a_flood_does_not_limit_a_busy_client)
{
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	for (u32 i = 0; i < CAPACITY; i++)
		ASSERT_TRUE(try_connect(create_client(TCP, FIRST_OTHER + i)));
	EXPECT_GE(open_until_refused(create_large_client, 0),
		  CAPACITY * 75 / 100);
}

TEST_CASE(families, a_clients_flood_evicts_no_other_flow, .selection = SHARDED)
{
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	for (u32 i = 0; i < OTHER_COUNT; i++)
		ASSERT_TRUE(try_connect(create_client(UDP, FIRST_OTHER + i)));
	for (u32 i = 0; i < CAPACITY; i++)
		try_connect(create_large_client(UDP, i));
	EXPECT_GT(get_drop_count("client-limit"), 0);
	EXPECT_EQ(0, STAT(EVICTED));
}

TEST_CASE(nat_modes, a_service_cannot_fill_the_table, .selection = SHARDED)
{
	keep_one_backend();
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	EXPECT_EQ(CAPACITY * 7 / 8, open_until_refused(create_client, 0));
	EXPECT_TRUE(expect_reject(create_client(TCP, CAPACITY), SYN,
				  "service-limit"));
	EXPECT_TRUE(open_other_clients(UDP, 0, FIRST_OTHER));

	/* Without another service, the rest of the table is its own. */
	REQUIRE(FLOW_FLUSH, SERVICE(UDP));
	REQUIRE(SERVICE_DEL, SERVICE(UDP));
	EXPECT_EQ(CAPACITY / 8, open_until_refused(create_client, CAPACITY));
	EXPECT_EQ(1, get_drop_count("table-full"));
}

TEST_CASE(single, the_largest_service_evicts_its_own_flows)
{
	keep_one_backend();
	service_add("other", UDP, get_vip(1), 1);
	REQUIRE(SET, U32(MAX_FLOWS, CAPACITY));
	/* Active flows, and more opening ones than the backend's reserve. */
	ASSERT_TRUE(open_other_clients(UDP, 1, FIRST_OTHER));
	for (u32 i = 0; i < OTHER_COUNT; i++) {
		create_client(UDP, 2 * FIRST_OTHER + i)->vip = get_vip(1);
		ASSERT_TRUE(try_connect(&conns[2 * FIRST_OTHER + i]));
	}

	for (u32 i = 0; i < 2 * CAPACITY; i++)
		ASSERT_TRUE(try_connect(create_client(UDP, i)));
	EXPECT_TRUE(
		have_state(2 * FIRST_OTHER, OTHER_COUNT, RINGLB_FLOW_OPENING));
	for (u32 i = 2 * CAPACITY; i < 3 * CAPACITY; i++)
		ASSERT_TRUE(try_connect(create_client(UDP, i)) &&
			    send_from_client(&conns[i], 0, 0) &&
			    send_from_client(&conns[i], 0, 0));
	EXPECT_TRUE(have_state(FIRST_OTHER, OTHER_COUNT, RINGLB_FLOW_ACTIVE));
	EXPECT_LE(STAT(FLOWS_ACTIVE), CAPACITY * 7 / 8);
}

TEST_CASE(full_nat, a_client_cannot_take_the_ports, .selection = SHARDED)
{
	u32 count;

	keep_one_backend();
	service_add("other", TCP, get_vip(1), 1);
	limit_source_ports(CAPACITY);
	count = open_until_refused(create_large_client, 0);
	EXPECT_GE(count, CAPACITY * 75 / 100);
	EXPECT_LE(count, CAPACITY * 82 / 100);
	EXPECT_EQ(1, get_drop_count("client-limit"));
	EXPECT_TRUE(open_other_clients(TCP, 0, FIRST_OTHER));
	EXPECT_TRUE(open_other_clients(TCP, 1, 2 * FIRST_OTHER));

	/* The ports toward another backend are another resource. */
	REQUIRE(BACKEND_NEW, TCP_BACKEND(1));
	REQUIRE(BACKEND_SET, TCP_BACKEND(0), U32(WEIGHT, 0));
	EXPECT_TRUE(conn_open(create_large_client(TCP, CAPACITY)));
}

TEST_CASE(full_nat, a_service_cannot_take_shared_ports, .selection = SHARDED)
{
	const u32 half = CAPACITY / 2;

	keep_one_backend();
	service_add("other", TCP, get_vip(1), 1);
	limit_source_ports(CAPACITY);
	for (u32 i = 0; i < half - 1; i++)
		ASSERT_TRUE(conn_open(create_client(TCP, i)));
	/* The next flow samples the ports, and a worker then finds "other". */
	sleep(1);
	ASSERT_TRUE(conn_open(create_client(TCP, half - 1)));
	sleep(1);
	EXPECT_EQ(CAPACITY * 7 / 8,
		  half + open_until_refused(create_client, half));
	EXPECT_EQ(1, get_drop_count("service-limit"));
	EXPECT_TRUE(open_other_clients(TCP, 1, FIRST_OTHER));

	REQUIRE(SERVICE_DEL, STR(NAME, "other"));
	EXPECT_TRUE(wait_until(try_connect(create_client(TCP, CAPACITY))));
	tap_drain(CLIENT);
	tap_drain(BACKEND);
}

TEST_CASE(each_mode, max_client_flows_is_exact, .selection = SHARDED)
{
	const u32 limit = 4;

	REQUIRE(SET, U32(MAX_CLIENT_FLOWS, limit));
	ASSERT_TRUE(conn_open(create_large_client(TCP, 0)));
	ASSERT_TRUE(conn_open(create_large_client(UDP, 1)));
	ASSERT_TRUE(send_from_client(create_large_client(TCP, 2), SYN, 0));
	ASSERT_TRUE(send_from_client(create_large_client(UDP, 3), 0, 0));
	for_each_protocol(p)
		EXPECT_TRUE(expect_reject(create_large_client(p, limit), SYN,
					  "client-limit"));
	EXPECT_TRUE(conn_open(create_client(TCP, FIRST_OTHER)));

	ASSERT_TRUE(conn_close(&conns[0]));
	EXPECT_TRUE(conn_open(create_large_client(TCP, limit)));
	EXPECT_TRUE(expect_reject(create_large_client(TCP, limit + 1), SYN,
				  "client-limit"));

	REQUIRE(FLOW_FLUSH);
	for (u32 i = 0; i < limit; i++)
		EXPECT_TRUE(conn_open(create_large_client(TCP, 10 + i)));
	REQUIRE(SET, U32(MAX_CLIENT_FLOWS, 0));
	EXPECT_TRUE(conn_open(create_large_client(TCP, 10 + limit)));
}

/* Whether a new connection of the large client is refused. Closes it if not. */
static bool is_large_client_refused(void)
{
	struct conn *conn = create_large_client(TCP, FIRST_OTHER);

	return !try_connect(conn) || !send_from_client(conn, RST, 0);
}

TEST_CASE(single, max_client_flows_counts_existing_flows)
{
	for (u32 i = 0; i < 3; i++)
		ASSERT_TRUE(conn_open(create_large_client(TCP, i)));
	REQUIRE(SET, U32(MAX_CLIENT_FLOWS, 2));
	EXPECT_TRUE(wait_until(is_large_client_refused()));
	EXPECT_EQ(1, get_drop_count("client-limit"));
	for (u32 i = 0; i < 3; i++)
		EXPECT_TRUE(conn_exchange(&conns[i]));

	/* A flow that was admitted by another gateway is never refused. */
	*create_large_client(TCP, 3) = conns[0];
	conns[3].client.port = htons(1);
	REQUIRE(FLOW_NEW, FLOW_RECORD(conns[3], PROVEN));
}

TEST_MAIN
