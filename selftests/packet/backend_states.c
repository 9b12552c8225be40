// SPDX-License-Identifier: GPL-2.0
/* What becomes of flows when their backend is deleted, is down or is reset. */
#include "lib/c/fixtures.h"

#define HEALTH_CHECK BYTES(CHECK, "x", 1)

static void set_health(u8 protocol, struct ringlb_endpoint backend,
		       enum ringlb_health health)
{
	REQUIRE(SERVICE_SET, SERVICE(protocol), HEALTH_CHECK);
	REQUIRE(BACKEND_SET, SERVICE(protocol), BACKEND_AT(backend),
		U8(HEALTH, health));
}

/* Leaves backend 0 as the service's primary, and backend 1 as its backup. */
static void configure_backup(u8 protocol)
{
	REQUIRE(BACKEND_SET, SERVICE(protocol), BACKEND_AT(get_backend(1)),
		U8(BACKUP, 1));
	REQUIRE(BACKEND_DEL, SERVICE(protocol), BACKEND_AT(get_backend(2)));
}

/* Returns the index of the backend that gets a new connection, or -1. */
static int get_serving_backend(void)
{
	static u32 client_count;
	struct conn conn = conn_new(TCP, client_count++);

	return send_from_client(&conn, SYN, 0) ?
		       (int)get_backend_index(conn.backend) :
		       -1;
}

static bool has_failed_over(void)
{
	REQUIRE_SUCCESS(DUMP(SERVICE_GET, SERVICE(TCP)));
	return NUMBER(&response.replies[0], FAILED_OVER);
}

TEST_CASE(each_mode, deletion_resets_both_ends, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn) && conn_exchange(&conn));
	REQUIRE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(conn.backend));
	EXPECT_TRUE(expect_probes(&conn));
	EXPECT_TRUE(expect_resets(&conn, CLIENT, "backend-deleted"));
	if (is_nat())
		EXPECT_TRUE(expect_resets(&conn, BACKEND, "backend-deleted"));
	/* A reset is forwarded, and not answered. */
	EXPECT_TRUE(send_from_client(&conn, RST, 0));
	EXPECT_TRUE(reconnects_to_another_backend(&conn));
}

TEST_CASE(each_mode, deletion_moves_handshakes_and_datagrams,
	  .selection = SHARDED)
{
	struct conn tcp = conn_new(TCP, 0), udp = conn_new(UDP, 0);

	/* The client of a SYN may be spoofed, so it gets no probe. */
	ASSERT_TRUE(send_from_client(&tcp, SYN, 0));
	REQUIRE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(tcp.backend));
	EXPECT_TRUE(expect_no_packets());
	EXPECT_TRUE(reconnects_to_another_backend(&tcp));

	ASSERT_TRUE(conn_open(&udp));
	REQUIRE(BACKEND_DEL, SERVICE(UDP), BACKEND_AT(udp.backend));
	if (is_nat())
		EXPECT_TRUE(expect_packet_drop(
			BACKEND, build_backend_packet(&udp, 0, 10),
			"backend-deleted"));
	EXPECT_TRUE(reconnects_to_another_backend(&udp));
}

TEST_CASE(each_mode, a_down_backend_loses_handshakes_and_datagrams,
	  .selection = SHARDED)
{
	struct conn opening = conn_new(TCP, 0), udp = conn_new(UDP, 0);
	struct conn established = conn_new(TCP, 1);

	ASSERT_TRUE(conn_open(&udp));
	set_health(UDP, udp.backend, RINGLB_HEALTH_DOWN);
	EXPECT_TRUE(reconnects_to_another_backend(&udp));

	ASSERT_TRUE(conn_open(&established));
	set_health(TCP, established.backend, RINGLB_HEALTH_DOWN);
	EXPECT_TRUE(conn_exchange(&established));
	EXPECT_TRUE(reconnects_to_another_backend(&established));

	ASSERT_TRUE(send_from_client(&opening, SYN, 0));
	set_health(TCP, opening.backend, RINGLB_HEALTH_DOWN);
	opening.client_seq--;
	opening.has_backend = false;
	ASSERT_TRUE(send_from_client(&opening, SYN, 0));
	EXPECT_EQ(RINGLB_HEALTH_UNCHECKED,
		  NUMBER(get_backend_record("tcp", opening.backend), HEALTH));
}

static bool retransmit(struct conn *conn)
{
	conn->client_seq -= 10;
	return send_from_client(conn, ACK, 10);
}

TEST_CASE(each_mode, only_a_stalled_connection_is_reset, .selection = SHARDED)
{
	struct conn stalled = conn_new(TCP, 0), active = conn_new(TCP, 1);
	struct conn idle = conn_new(TCP, 2), answered = conn_new(TCP, 3);
	struct conn kept_alive = conn_new(TCP, 4);
	struct conn *conns[] = { &stalled, &active, &idle, &answered,
				 &kept_alive };

	for (u32 i = 0; i < ARRAY_SIZE(conns); i++)
		ASSERT_TRUE(conn_open(conns[i]));
	for (u32 i = 0; i < BACKEND_COUNT; i++)
		set_health(TCP, get_backend(i), RINGLB_HEALTH_DOWN);
	for (u32 i = 0; i < ARRAY_SIZE(conns); i++)
		ASSERT_TRUE(send_from_client(conns[i], ACK,
					     conns[i] == &idle	     ? 0 :
					     conns[i] == &kept_alive ? 1 :
								       10));
	ASSERT_TRUE(retransmit(&stalled));
	ASSERT_TRUE(send_from_backend(&answered, ACK, 0));

	usleep(3'100'000);
	stalled.client_seq -= 10;
	EXPECT_TRUE(expect_resets(&stalled, CLIENT, "flow-reset"));
	kept_alive.client_seq--;
	EXPECT_TRUE(send_from_client(&kept_alive, ACK, 1));
	EXPECT_TRUE(send_from_client(&active, ACK, 10));
	EXPECT_TRUE(send_from_client(&idle, ACK, 0));
	EXPECT_TRUE(send_from_client(&idle, ACK, 10));
	if (is_nat())
		EXPECT_TRUE(retransmit(&answered));
}

TEST_CASE(each_mode, on_down_reset_ends_connections_for_good,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	REQUIRE(SERVICE_SET, SERVICE(TCP), U8(ON_DOWN, RINGLB_ON_DOWN_RESET));
	ASSERT_TRUE(conn_open(&conn));
	set_health(TCP, conn.backend, RINGLB_HEALTH_DOWN);
	EXPECT_TRUE(expect_probes(&conn));
	set_health(TCP, conn.backend, RINGLB_HEALTH_UP);
	EXPECT_TRUE(expect_resets(&conn, CLIENT, "flow-reset"));
}

TEST_CASE(single, only_datagrams_return_from_a_backup)
{
	struct conn tcp = conn_new(TCP, 0), udp = conn_new(UDP, 0);

	for_each_protocol(p) {
		configure_backup(p);
		set_health(p, get_backend(0), RINGLB_HEALTH_DOWN);
		ASSERT_TRUE(conn_open(p == TCP ? &tcp : &udp));
		set_health(p, get_backend(0), RINGLB_HEALTH_UP);
	}
	EXPECT_EQ(1, get_backend_index(tcp.backend));
	EXPECT_TRUE(conn_exchange(&tcp));
	EXPECT_TRUE(reconnects_to_another_backend(&udp));
}

TEST_CASE(single, without_failback_the_backup_keeps_serving)
{
	configure_backup(TCP);
	REQUIRE(SERVICE_SET, SERVICE(TCP), U8(FAILBACK, 0));

	/* A drain is no failure. */
	REQUIRE(BACKEND_SET, TCP_BACKEND(0), U8(DRAIN, 1));
	EXPECT_EQ(1, get_serving_backend());
	REQUIRE(BACKEND_SET, TCP_BACKEND(0), U8(DRAIN, 0));
	EXPECT_EQ(0, get_serving_backend());

	for (int round = 0; round < 2; round++) {
		set_health(TCP, get_backend(0), RINGLB_HEALTH_DOWN);
		set_health(TCP, get_backend(0), RINGLB_HEALTH_UP);
		EXPECT_EQ(1, get_serving_backend());
		EXPECT_TRUE(has_failed_over());
		if (round)
			set_health(TCP, get_backend(1), RINGLB_HEALTH_DOWN);
		else
			REQUIRE(SERVICE_SET, SERVICE(TCP), U8(FAILED_OVER, 0));
		set_health(TCP, get_backend(1), RINGLB_HEALTH_UP);
		EXPECT_EQ(0, get_serving_backend());
		EXPECT_FALSE(has_failed_over());
	}
}

TEST_CASE(families, flows_are_listed_and_reset_by_backend)
{
	struct conn target = conn_new(TCP, 0), other = conn_new(TCP, 1);
	struct conn udp = conn_new(UDP, 0);

	ASSERT_TRUE(conn_open(&target) && conn_open(&udp));
	REQUIRE(BACKEND_SET, SERVICE(TCP), BACKEND_AT(target.backend),
		U8(DRAIN, 1));
	ASSERT_TRUE(conn_open(&other));
	ASSERT_EQ(0, DUMP(FLOW_GET, SERVICE(TCP),
			  ADDR(BACKEND, target.backend.addr)));
	EXPECT_EQ(1, response.count);
	ASSERT_EQ(0, DUMP(FLOW_GET, ADDR(BACKEND, target.backend.addr),
			  BE16(BACKEND_PORT, 1)));
	EXPECT_EQ(0, response.count);
	EXPECT_EQ(EINVAL, REQUEST(FLOW_FLUSH, BE16(BACKEND_PORT, 1)));

	for (u32 count = 2; count--;) {
		REQUIRE(FLOW_FLUSH, FLAG(RESET), SERVICE(TCP),
			BACKEND_AT(target.backend));
		EXPECT_EQ(count, NUMBER(&response.replies[0], COUNT));
	}
	EXPECT_TRUE(expect_probes(&target));
	EXPECT_TRUE(expect_resets(&target, BACKEND, "flow-reset"));
	EXPECT_TRUE(conn_exchange(&other));

	REQUIRE(BACKEND_SET, SERVICE(UDP), BACKEND_AT(udp.backend),
		U8(DRAIN, 1));
	EXPECT_TRUE(conn_exchange(&udp));
	REQUIRE(FLOW_FLUSH, FLAG(RESET), SERVICE(UDP));
	EXPECT_TRUE(reconnects_to_another_backend(&udp));
}

TEST_MAIN
