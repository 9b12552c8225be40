// SPDX-License-Identifier: GPL-2.0
/* The configuration commands, as any netlink client may use them. */
#include "lib/c/fixtures.h"

#define HEALTH_CHECK BYTES(CHECK, "x", 1)
#define BACKEND_NUMBER(n, type) \
	NUMBER(get_backend_record("tcp", get_backend(n)), type)

TEST_CASE(single, a_dry_run_changes_nothing)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_CONFIG);
	u64 digest = hash_config();

	STAGE(SERVICE_DEL, SERVICE(UDP));
	STAGE(BACKEND_NEW, TCP_BACKEND(3));
	EXPECT_EQ(0, REQUEST(COMMIT, U32(COUNT, 2), FLAG(DRY_RUN)));
	STAGE(BACKEND_NEW, TCP_BACKEND(0));
	EXPECT_REJECTION(EEXIST, COMMIT, U32(COUNT, 1), FLAG(DRY_RUN));
	EXPECT_EQ(digest, hash_config());
	EXPECT_EQ(0, receive_events(listener));
}

TEST_CASE(single, a_transaction_is_atomic)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_CONFIG);
	struct conn conn = conn_new(TCP, 0);
	u64 digest = hash_config();
	u32 failing_seq;

	ASSERT_TRUE(conn_open(&conn));
	for (int has_error = 1; has_error >= 0; has_error--) {
		STAGE(SET, U32(MAX_FLOWS, 77));
		STAGE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(conn.backend));
		STAGE(BACKEND_NEW, TCP_BACKEND(3));
		STAGE(SERVICE_DEL, SERVICE(UDP));
		STAGE(SERVICE_NEW, NEW_SERVICE("udp", 1));
		STAGE(SERVICE_SET, SERVICE(TCP), U32(IDLE_TIMEOUT, 999));
		failing_seq = STAGE(BACKEND_NEW, TCP_BACKEND(4 - has_error));
		EXPECT_EQ(digest, hash_config());
		EXPECT_EQ(has_error ? EEXIST : 0,
			  REQUEST(COMMIT, U32(COUNT, 7)));
		if (!has_error)
			break;
		EXPECT_EQ(failing_seq, response.cookie);
		EXPECT_EQ(digest, hash_config());
		EXPECT_EQ(0, receive_events(listener));
		EXPECT_TRUE(conn_exchange(&conn));
	}
	EXPECT_EQ(77, STAT(MAX_FLOWS));
	EXPECT_EQ(4, STAT(NR_BACKENDS));
	EXPECT_TRUE(expect_probes(&conn));
}

TEST_CASE(single, staged_changes_belong_to_their_socket)
{
	struct nl_sock *other = request_open(nullptr);
	u32 port = nl_socket_get_local_port(other);
	u32 generation = STAT(GENERATION);

	STAGE_ON(other, BACKEND_NEW, TCP_BACKEND(3));
	STAGE(BACKEND_NEW, TCP_BACKEND(4));
	EXPECT_EQ(0,
		  REQUEST(COMMIT, U32(COUNT, 1), U32(GENERATION, generation)));
	EXPECT_EQ(ESTALE, REQUEST_ON(other, COMMIT, U32(COUNT, 1),
				     U32(GENERATION, generation)));
	EXPECT_EQ(0, REQUEST_ON(other, COMMIT, U32(COUNT, 0)));

	STAGE(BACKEND_NEW, TCP_BACKEND(3));
	REQUIRE(ABORT);
	EXPECT_REJECTION(EBADMSG, COMMIT, U32(COUNT, 1));

	/*
	 * A change that violates the policy is not staged, so COUNT mismatches.
	 */
	STAGE(BACKEND_NEW, TCP_BACKEND(3));
	STAGE(BACKEND_NEW, TCP_BACKEND(5), U8(DRAIN, 2));
	EXPECT_EQ(ERANGE, receive_response(control_socket));
	EXPECT_REJECTION(EBADMSG, COMMIT, U32(COUNT, 2));

	/* A new socket with the same port ID inherits no staged changes. */
	STAGE_ON(other, BACKEND_NEW, TCP_BACKEND(3));
	nl_socket_free(other);
	other = request_open(nullptr);
	nl_close(other);
	nl_socket_set_local_port(other, port);
	ASSERT_EQ(0, genl_connect(other));
	EXPECT_EQ(0, REQUEST_ON(other, COMMIT, U32(COUNT, 0)));
	EXPECT_NULL(get_backend_record("tcp", get_backend(3)));
}

TEST_CASE(single, replace_keeps_the_state_of_unchanged_objects)
{
	struct conn conn = conn_new(TCP, 0);
	const struct reply *record;
	u32 generation = 0;

	ASSERT_TRUE(conn_open(&conn));
	REQUIRE(SERVICE_SET, SERVICE(TCP), HEALTH_CHECK);
	REQUIRE(BACKEND_SET, SERVICE(TCP), BACKEND_AT(conn.backend),
		U8(DRAIN, 1), U8(HEALTH, RINGLB_HEALTH_DOWN), U32(WEIGHT, 5));
	for (int round = 0; round < 2; round++) {
		generation = STAT(GENERATION);
		STAGE(SERVICE_NEW, NEW_SERVICE("renamed", 80),
		      ADDR(VIP, get_vip(0).addr), HEALTH_CHECK);
		STAGE(BACKEND_NEW, STR(NAME, "renamed"),
		      BACKEND_AT(conn.backend));
		REQUIRE(COMMIT, U32(COUNT, 2), FLAG(REPLACE));
	}
	EXPECT_EQ(generation, STAT(GENERATION));
	EXPECT_EQ(1, STAT(NR_SERVICES));
	record = get_backend_record("renamed", conn.backend);
	EXPECT_EQ(1, NUMBER(record, DRAIN));
	EXPECT_EQ(RINGLB_HEALTH_DOWN, NUMBER(record, HEALTH));
	EXPECT_EQ(1, NUMBER(record, WEIGHT));
	EXPECT_EQ(2, NUMBER(record, PACKETS));
	EXPECT_TRUE(conn_exchange(&conn));

	REQUIRE(COMMIT, U32(COUNT, 0), FLAG(REPLACE));
	EXPECT_EQ(0, STAT(NR_SERVICES) + STAT(NR_BACKENDS));
	EXPECT_TRUE(expect_probes(&conn));
	EXPECT_TRUE(expect_resets(&conn, CLIENT, "backend-deleted"));
	EXPECT_TRUE(wait_until(!count_flows()));
}

/* Returns true if the queued events are exactly @cmds, which ends with 0. */
static bool expect_events(struct nl_sock *listener, const u8 *cmds)
{
	u32 count = receive_events(listener);

	for (u32 i = 0; i < count; i++)
		if (response.replies[i].cmd != cmds[i])
			return log_failure("event %u is command %u, not %u", i,
					   response.replies[i].cmd, cmds[i]);
	return !cmds[count] || log_failure("event %u is missing", count);
}

#define RECEIVED_EVENTS(...) \
	expect_events(listener, (u8[]){ __VA_ARGS__, RINGLB_CMD_COMMIT, 0 })

TEST_CASE(single, each_change_raises_its_events)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_CONFIG);
	u32 generation;

	service_add("a", TCP, get_vip(1), 2);
	generation = STAT(GENERATION);
	ASSERT_TRUE(RECEIVED_EVENTS(RINGLB_CMD_SERVICE_NEW,
				    RINGLB_CMD_BACKEND_NEW,
				    RINGLB_CMD_BACKEND_NEW));
	EXPECT_EQ(generation, NUMBER(&response.replies[3], GENERATION));
	REQUIRE(SERVICE_SET, SERVICE(TCP), HEALTH_CHECK);
	EXPECT_TRUE(RECEIVED_EVENTS(RINGLB_CMD_SERVICE_SET));

	REQUIRE(BACKEND_SET, TCP_BACKEND(1), U8(HEALTH, RINGLB_HEALTH_DOWN));
	ASSERT_TRUE(RECEIVED_EVENTS(RINGLB_CMD_BACKEND_SET));
	EXPECT_EQ(0, NUMBER(response.replies, RING_WEIGHT));
	EXPECT_EQ(generation + 1, STAT(GENERATION));
	REQUIRE(BACKEND_SET, TCP_BACKEND(1), U8(HEALTH, RINGLB_HEALTH_DOWN));
	REQUIRE(SERVICE_SET, SERVICE(TCP), HEALTH_CHECK);
	EXPECT_EQ(0, receive_events(listener));

	REQUIRE(BACKEND_DEL, TCP_BACKEND(1));
	EXPECT_TRUE(RECEIVED_EVENTS(RINGLB_CMD_BACKEND_DEL));
	REQUIRE(SERVICE_DEL, STR(NAME, "a"));
	EXPECT_TRUE(RECEIVED_EVENTS(RINGLB_CMD_SERVICE_DEL));

	/* Events and configuration are separate for each namespace. */
	gateway_setup(topology);
	EXPECT_EQ(0, receive_events(listener));
	REQUIRE(SERVICE_DEL, SERVICE(UDP));
	ASSERT_EQ(0, REQUEST_ON(listener, GET));
	EXPECT_EQ(2, NUMBER(response.replies, NR_SERVICES));
}

TEST_CASE(single, a_dump_is_sorted_and_flags_interruption)
{
	struct nl_sock *other = request_open(nullptr);
	const u32 count = 600;

	for (u32 i = count; i-- > BACKEND_COUNT;)
		STAGE(BACKEND_NEW, TCP_BACKEND(i), U32(WEIGHT, 0));
	REQUIRE(COMMIT, U32(COUNT, count - BACKEND_COUNT));
	for (int interrupt = 0; interrupt < 2; interrupt++) {
		request_send(control_socket, RINGLB_CMD_SERVICE_GET, NLM_F_DUMP,
			     ATTRS());
		if (interrupt)
			ASSERT_EQ(0, REQUEST_ON(other, BACKEND_DEL,
						TCP_BACKEND(0)));
		ASSERT_EQ(0, receive_response(control_socket));
		EXPECT_EQ(interrupt, response.interrupted);
		ASSERT_EQ(2 + count + BACKEND_COUNT, response.count);
		for (u32 i = 0; i < count; i++)
			ASSERT_EQ(i, get_backend_index(reply_get_endpoint(
					     &response.replies[1 + i],
					     RINGLB_A_BACKEND,
					     RINGLB_A_BACKEND_PORT)));
	}
}

/* Returns the bitmask of the backends that 60 new flows reach. */
static u32 get_serving_backends(void)
{
	static u32 client_count;
	u32 reached = 0;

	for (u32 i = 0; i < 60; i++) {
		struct conn conn = conn_new(TCP, client_count++);

		if (send_from_client(&conn, SYN, 0))
			reached |= 1 << get_backend_index(conn.backend);
	}
	return reached;
}

static void set_health(u32 n, enum ringlb_health health)
{
	REQUIRE(BACKEND_SET, TCP_BACKEND(n), U8(HEALTH, health));
}

static bool is_all_down(void)
{
	return !DUMP(SERVICE_GET, SERVICE(TCP)) &&
	       HAS(response.replies, ALL_DOWN);
}

TEST_CASE(single, the_best_tier_serves)
{
	struct conn conn = conn_new(TCP, 9999);

	REQUIRE(BACKEND_NEW, TCP_BACKEND(3), U8(BACKUP, 1));
	set_health(0, RINGLB_HEALTH_DOWN);
	EXPECT_EQ(0x7, get_serving_backends());

	REQUIRE(SERVICE_SET, SERVICE(TCP), HEALTH_CHECK);
	set_health(0, RINGLB_HEALTH_DOWN);
	set_health(1, RINGLB_HEALTH_DOWN);
	EXPECT_EQ(0x4, get_serving_backends());
	REQUIRE(BACKEND_SET, TCP_BACKEND(2), U8(DRAIN, 1));
	EXPECT_EQ(0x8, get_serving_backends());
	EXPECT_FALSE(is_all_down());
	set_health(3, RINGLB_HEALTH_DOWN);
	EXPECT_EQ(0xb, get_serving_backends());
	EXPECT_TRUE(is_all_down());

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U8(WHEN_ALL_DOWN, RINGLB_ALL_DOWN_REJECT));
	EXPECT_TRUE(expect_reject(&conn, SYN, "no-backend"));
	REQUIRE(LOOKUP, SERVICE(TCP),
		ENDPOINT(CLIENT, CLIENT_PORT, conn.client));
	EXPECT_FALSE(HAS(response.replies, CHOICE));
	REQUIRE(SERVICE_SET, SERVICE(TCP), FLAG(CHECK));
	EXPECT_EQ(0x3, get_serving_backends());
}

TEST_CASE(single, new_backends_wait_for_a_checker)
{
	struct nl_sock *checker = request_open(nullptr);
	struct conn conn = conn_new(TCP, 9999);

	ASSERT_EQ(0, REQUEST_ON(checker, ATTACH, FLAG(CHECKER)));
	EXPECT_EQ(0, REQUEST_ON(checker, ATTACH, FLAG(CHECKER)));
	EXPECT_REJECTION(EBUSY, ATTACH, FLAG(CHECKER));
	EXPECT_TRUE(HAS(get_stats(), CHECKER));

	REQUIRE(SERVICE_SET, SERVICE(TCP), HEALTH_CHECK);
	REQUIRE(BACKEND_NEW, TCP_BACKEND(3));
	EXPECT_EQ(RINGLB_HEALTH_PENDING, BACKEND_NUMBER(3, HEALTH));
	EXPECT_EQ(0x7, get_serving_backends());
	for (u32 i = 0; i < BACKEND_COUNT; i++)
		REQUIRE(BACKEND_DEL, TCP_BACKEND(i));
	/* A pending backend is the last resort. */
	EXPECT_EQ(0x8, get_serving_backends());
	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U8(WHEN_ALL_DOWN, RINGLB_ALL_DOWN_REJECT));
	EXPECT_TRUE(expect_reject(&conn, SYN, "no-backend"));

	nl_socket_free(checker);
	EXPECT_FALSE(HAS(get_stats(), CHECKER));

	EXPECT_EQ(0, REQUEST(ATTACH, FLAG(CHECKER)));
}

TEST_CASE(single, slow_start_moves_flows_only_to_the_new_backend)
{
	u32 backend_of_client[100] = {}, ramp = 0, steps = 0, seconds = 3;
	double start = get_monotonic_seconds();

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U32(SLOW_START, RINGLB_MAX_SLOW_START));
	REQUIRE(BACKEND_NEW, TCP_BACKEND(3), U32(WEIGHT, 3));
	EXPECT_EQ(5, BACKEND_NUMBER(3, RAMP));
	EXPECT_EQ(15, BACKEND_NUMBER(3, RING_WEIGHT));
	REQUIRE(SERVICE_SET, SERVICE(TCP), U32(SLOW_START, seconds));

	for (; ramp < 100; steps++) {
		u32 last = ramp;

		ASSERT_TRUE(
			wait_until((ramp = BACKEND_NUMBER(3, RAMP)) != last));
		ASSERT_GT(ramp, last);
		REQUIRE(FLOW_FLUSH);
		for (u32 i = 0; i < ARRAY_SIZE(backend_of_client); i++) {
			struct conn conn = conn_new(TCP, i);
			u32 n;

			ASSERT_TRUE(send_from_client(&conn, SYN, 0));
			n = get_backend_index(conn.backend);
			ASSERT_TRUE(!steps || n == backend_of_client[i] ||
				    n == 3);
			backend_of_client[i] = n;
		}
	}
	EXPECT_GE(get_monotonic_seconds() - start, seconds - 0.1);
	EXPECT_EQ(300, BACKEND_NUMBER(3, RING_WEIGHT));
}

TEST_MAIN
