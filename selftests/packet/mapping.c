// SPDX-License-Identifier: GPL-2.0
/* The mapping of new flows to backends, observed in the forwarded packets. */
#include <arpa/inet.h>
#include <math.h>

#include "lib/netlink/request.h"
#include "lib/mapping/mapping.h"
#undef __printf
#include "lib/c/fixtures.h"
#include "unit/golden.h"
#include "lib/mapping/fingerprint.h"

constexpr u32 SAMPLE_COUNT = 200'000;
constexpr u32 ANY_BACKEND = UINT32_MAX;

/* The backend index of each client, before and after a change. */
static u16 before[SAMPLE_COUNT], after[SAMPLE_COUNT];

static bool send_first_packet(struct conn conn, struct ringlb_endpoint *to)
{
	struct packet syn = build_client_packet(&conn, SYN, 0);
	struct frame frame;

	send_packet(CLIENT, &syn);
	return receive_at_backend(&frame, to);
}

/* Creates @count TCP flows, and stores each one's backend index in @map. */
static void sample_mapping(u16 *map, u32 count)
{
	struct ringlb_endpoint to;

	REQUIRE(FLOW_FLUSH);
	for (u32 i = 0; i < count; i++) {
		if (!send_first_packet(conn_new(TCP, i), &to))
			exit(KSFT_FAIL);
		map[i] = get_backend_index(to);
	}
}

static u32 count_moves(u32 count, u32 from, u32 to)
{
	u32 moved = 0;

	for (u32 i = 0; i < count; i++)
		moved += before[i] != after[i] &&
			 (from == ANY_BACKEND || before[i] == from) &&
			 (to == ANY_BACKEND || after[i] == to);
	return moved;
}

/* The tolerance is 5% of the expected count plus four standard deviations. */
static bool is_within_tolerance(u32 actual, u32 count, double share)
{
	double expected = count * share;

	return fabs(actual - expected) <=
		       0.05 * expected + 4 * sqrt(expected * (1 - share)) ||
	       log_failure("flow count: expected %.1f, actual %u", expected,
			   actual);
}

/*
 * Samples the mapping again. Returns true if flows moved only from backend
 * @from to backend @to, and about @share of all flows moved.
 */
static bool expect_moves(u32 count, u32 from, u32 to, double share)
{
	u32 moved_count, matching_count;

	sample_mapping(after, count);
	moved_count = count_moves(count, ANY_BACKEND, ANY_BACKEND);
	matching_count = count_moves(count, from, to);
	log_message("%u of %u flows moved, %u between unaffected backends",
		    moved_count, count, moved_count - matching_count);
	memcpy(before, after, sizeof(before));
	return moved_count == matching_count && moved_count &&
	       is_within_tolerance(moved_count, count, share);
}

static void set_backends(u32 count, u32 weight)
{
	STAGE(SERVICE_NEW, SERVICE(TCP), U8(PROTOCOL, TCP),
	      ENDPOINT(VIP, PORT, get_vip(0)), U8(MODE, topology.mode),
	      BYTES(CHECK, "x", 1));
	for (u32 i = 0; i < count; i++)
		STAGE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(i)),
		      U32(WEIGHT, weight));
	REQUIRE(COMMIT, U32(COUNT, 1 + count), FLAG(REPLACE));
}

#define SET_BACKEND(n, ...)                                            \
	REQUIRE(BACKEND_SET, SERVICE(TCP), BACKEND_AT(get_backend(n)), \
		__VA_ARGS__)

TEST_CASE(families, only_affected_flows_move, .selection = SHARDED,
	  .duration = 60)
{
	u32 count = select_size(topology.v6 && !is_long_run() ?
					SAMPLE_COUNT / 20 :
					SAMPLE_COUNT,
				1500);

	set_backends(100, 100);
	sample_mapping(before, count);
	ASSERT_EQ(count, count_flows());

	REQUIRE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(get_backend(42)));
	EXPECT_TRUE(expect_moves(count, 42, ANY_BACKEND, 0.01));
	REQUIRE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(100)),
		U32(WEIGHT, 100));
	EXPECT_TRUE(expect_moves(count, ANY_BACKEND, 100, 0.01));
	SET_BACKEND(7, U32(WEIGHT, 50));
	EXPECT_TRUE(expect_moves(count, 7, ANY_BACKEND, 0.01 - 50.0 / 9950));
}

TEST_CASE(each_mode, a_disabled_backend_moves_only_its_flows,
	  .selection = SHARDED)
{
	const u32 count = 400;
	u16 first[count];

	set_backends(4, 1);
	sample_mapping(before, count);
	memcpy(first, before, sizeof(first));

	SET_BACKEND(0, U8(DRAIN, 1));
	EXPECT_TRUE(expect_moves(count, 0, ANY_BACKEND, 1 / 4.0));
	SET_BACKEND(1, U8(HEALTH, RINGLB_HEALTH_DOWN));
	EXPECT_TRUE(expect_moves(count, 1, ANY_BACKEND, 1 / 3.0));
	SET_BACKEND(2, U32(WEIGHT, 0));
	EXPECT_TRUE(expect_moves(count, 2, 3, 1 / 2.0));

	SET_BACKEND(0, U8(DRAIN, 0));
	SET_BACKEND(1, U8(HEALTH, RINGLB_HEALTH_UP));
	SET_BACKEND(2, U32(WEIGHT, 1));
	sample_mapping(after, count);
	EXPECT_EQ(0, memcmp(first, after, sizeof(first)));
}

TEST_CASE(each_mode, tracked_flows_never_move, .selection = SHARDED)
{
	struct conn conns[40];

	for (u32 i = 0; i < ARRAY_SIZE(conns); i++) {
		conns[i] = conn_new(i % 2 ? TCP : UDP, i);
		ASSERT_TRUE(conn_open(&conns[i]));
	}
	for_each_protocol(p) {
		REQUIRE(BACKEND_NEW, SERVICE(p), BACKEND_AT(get_backend(3)),
			U32(WEIGHT, RINGLB_MAX_WEIGHT));
		REQUIRE(BACKEND_SET, SERVICE(p), BACKEND_AT(get_backend(0)),
			U8(DRAIN, 1));
		REQUIRE(BACKEND_SET, SERVICE(p), BACKEND_AT(get_backend(1)),
			U32(WEIGHT, 0));
		REQUIRE(SERVICE_SET, SERVICE(p), U8(HASH, RINGLB_HASH_SOURCE),
			BYTES(HASH_KEY, "another hash key", RINGLB_KEY_LEN),
			BYTES(CHECK, "x", 1));
	}
	SET_BACKEND(2, U8(HEALTH, RINGLB_HEALTH_DOWN));
	for (u32 i = 0; i < ARRAY_SIZE(conns); i++)
		ASSERT_TRUE(conn_exchange(&conns[i]));
	EXPECT_EQ(0, get_drop_count(nullptr));
}

TEST_CASE(single, tracked_flows_keep_their_mode)
{
	struct conn old = conn_new(TCP, 0), new_conn = conn_new(TCP, 1);

	ASSERT_TRUE(conn_open(&old));
	REQUIRE(SERVICE_SET, SERVICE(TCP), U8(MODE, RINGLB_MODE_FULL_NAT));
	EXPECT_TRUE(conn_exchange(&old));
	topology.mode = RINGLB_MODE_FULL_NAT;
	EXPECT_TRUE(conn_open(&new_conn));
}

static u64 get_fingerprint(void)
{
	struct service service;
	struct client *client;
	struct error err;

	client = client_open(&err);
	if (!client || kernel_get_service(client, "tcp", &service, &err))
		ksft_exit_fail_msg("%s\n", err.message);
	client_close(client);
	return service_get_fingerprint(&service);
}

TEST_CASE(families, the_mapping_ignores_order_history_and_scale)
{
	const u32 count = select_size(3000, 200);
	u64 first;

	set_backends(0, 0);
	for (u32 i = 0; i < 20; i++)
		REQUIRE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(i)),
			U32(WEIGHT, 1 + i % 2));
	sample_mapping(before, count);
	first = get_fingerprint();

	/* A second gateway adds them in reverse order, with other backends. */
	gateway_setup(topology);
	set_backends(0, 0);
	for (u32 i = 30; i--;)
		REQUIRE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(i)),
			U32(WEIGHT, 7));
	EXPECT_NE(first, get_fingerprint());
	for (u32 i = 20; i < 30; i++)
		REQUIRE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(get_backend(i)));
	for (u32 i = 0; i < 20; i++)
		SET_BACKEND(i, U32(WEIGHT, 100 + i % 2 * 100));
	sample_mapping(after, count);
	EXPECT_EQ(0, count_moves(count, ANY_BACKEND, ANY_BACKEND));
	EXPECT_EQ(first, get_fingerprint());

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		BYTES(HASH_KEY, "another hash key", RINGLB_KEY_LEN));
	sample_mapping(after, count);
	EXPECT_GT(count_moves(count, ANY_BACKEND, ANY_BACKEND), count * 8 / 10);
	EXPECT_NE(first, get_fingerprint());
}

/* The list @weights ends with 0. */
static bool shares_match_weights(const struct ringlb_endpoint *backends,
				 const u32 *weights, u32 count)
{
	u32 actual[8] = {}, total = 0, n;
	struct ringlb_endpoint to;
	bool matches = true;

	set_backends(0, 0);
	REQUIRE(FLOW_FLUSH);
	for (n = 0; weights[n]; total += weights[n++])
		REQUIRE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(backends[n]),
			U32(WEIGHT, weights[n]));
	for (u32 i = 0; i < count; i++) {
		if (!send_first_packet(conn_new(TCP, i), &to))
			return false;
		for (u32 j = 0; j < n; j++)
			actual[j] += is_same_endpoint(to, backends[j]);
	}
	for (u32 j = 0; j < n; j++)
		matches &= is_within_tolerance(actual[j], count,
					       (double)weights[j] / total);
	return matches;
}

TEST_CASE(single, shares_are_proportional_to_weights)
{
	static const u32 weights[][4] = {
		{ 1, 10 },   { 1, 1000 },	  { 3, 6 },
		{ 3, 6, 4 }, { 1, 30000, 65535 },
	};
	struct ringlb_endpoint backends[] = { get_backend(0), get_backend(1),
					      get_backend(2) };

	for (u32 i = 0; i < ARRAY_SIZE(weights); i++)
		EXPECT_TRUE(shares_match_weights(backends, weights[i],
						 select_size(8000, 300)));
}

TEST_CASE(families, similar_backends_are_distinct)
{
	const struct ringlb_endpoint similar[2][3] = {
		{ make_endpoint("10.1.0.10", 80),
		  make_endpoint("10.1.0.10", 81),
		  make_endpoint("10.1.0.10", 80 << 8) },
		{ make_endpoint("2001:db8:2::1:0:2", 80),
		  make_endpoint("2001:db8:2::2:0:1", 80),
		  make_endpoint("2001:db8:2::2:1:0", 80) },
	};

	EXPECT_TRUE(shares_match_weights(similar[topology.v6],
					 (u32[]){ 1, 1, 1, 0 },
					 select_size(5000, 300)));
}

TEST_CASE(families, hash_source_follows_the_address)
{
	struct ringlb_endpoint first, to;
	struct conn conn = conn_new(TCP, 0);

	REQUIRE(SERVICE_SET, SERVICE(TCP), U8(HASH, RINGLB_HASH_SOURCE));
	ASSERT_TRUE(send_first_packet(conn, &first));
	for (u16 port = 1; port <= 50; port++) {
		conn.client.port = htons(port);
		ASSERT_TRUE(send_first_packet(conn, &to));
		ASSERT_TRUE(is_same_endpoint(first, to));
	}
	REQUIRE(BACKEND_SET, SERVICE(TCP), BACKEND_AT(first), U8(DRAIN, 1));
	conn.client.port = htons(51);
	ASSERT_TRUE(send_first_packet(conn, &to));
	EXPECT_FALSE(is_same_endpoint(first, to));
}

static struct ringlb_endpoint get_golden_backend(const struct golden_service *s,
						 u32 n)
{
	return make_endpoint(s->backends[n].address, s->backends[n].port);
}

static void add_golden_service(const struct golden_service *s)
{
	REQUIRE(SERVICE_NEW, STR(NAME, s->name), U8(PROTOCOL, s->protocol),
		ENDPOINT(VIP, PORT, make_endpoint(s->vip, s->port)),
		BE16(PORT_MAX, s->port_max), U8(MODE, s->mode),
		U8(HASH, s->hash), BYTES(HASH_KEY, s->key, RINGLB_KEY_LEN));
	for (u32 i = 0; s->backends[i].address; i++)
		REQUIRE(BACKEND_NEW, STR(NAME, s->name),
			BACKEND_AT(get_golden_backend(s, i)),
			U32(WEIGHT, s->backends[i].weight));
	run_ip_batch("route replace local %s dev lo\n", s->vip);
}

/* The vectors' backends have no neighbour entries, so check their counters. */
TEST_CASE(standalone, golden_vectors)
{
	network_create((struct topology){ .v6 = true });
	control_socket = request_open(nullptr);
	for (u32 i = 0; i < ARRAY_SIZE(golden_services); i++) {
		const struct golden_service *s = &golden_services[i];
		u64 admitted[GOLDEN_BACKENDS] = {};

		add_golden_service(s);
		if (s->mode == RINGLB_MODE_DIRECT)
			for (u32 n = 0; s->backends[n].address; n++)
				run_ip_batch("route replace %s dev backend\n",
					     s->backends[n].address);
		for (u32 j = 0; j < GOLDEN_FLOWS; j++) {
			const struct golden_flow *f = &s->flows[j];
			struct ringlb_endpoint primary =
				get_golden_backend(s, f->primary);
			struct conn conn = {
				.protocol = s->protocol,
				.client = make_endpoint(f->client,
							f->client_port),
				.vip = make_endpoint(s->vip, f->vip_port),
			};
			struct packet syn = build_client_packet(&conn, SYN, 0);

			REQUIRE(LOOKUP, STR(NAME, s->name),
				BE16(PORT, f->vip_port),
				ENDPOINT(CLIENT, CLIENT_PORT, conn.client));
			EXPECT_TRUE(is_same_endpoint(
				primary,
				reply_get_nested_backend(response.replies,
							 RINGLB_A_CHOICE)));
			EXPECT_TRUE(is_same_endpoint(
				get_golden_backend(s, f->secondary),
				reply_get_nested_backend(response.replies,
							 RINGLB_A_RUNNER_UP)));

			send_packet(CLIENT, &syn);
			EXPECT_EQ(++admitted[f->primary],
				  NUMBER(get_backend_record(s->name, primary),
					 PACKETS))
			TH_LOG("%s, flow %u", s->name, j);
		}
	}
}

/*
 * Backends are assigned round-robin, so a packet's backend shows which service
 * it matched.
 */
TEST_CASE(families, each_of_many_services_matches_its_port)
{
	const u32 count = select_size(600, 130);
	char name[16];

	for (u32 i = 0; i < count; i++) {
		sprintf(name, "s%u", i);
		STAGE(SERVICE_NEW, NEW_SERVICE(name, 1000 + 2 * i));
		STAGE(BACKEND_NEW, STR(NAME, name),
		      BACKEND_AT(get_backend(i % BACKEND_COUNT)));
	}
	REQUIRE(COMMIT, U32(COUNT, 2 * count));

	for (u32 i = 0; i < 2 * count; i++) {
		struct conn conn = conn_new(TCP, i);
		struct packet packet;

		conn.vip = get_vip(1);
		conn.vip.port = htons(1000 + i);
		packet = build_client_packet(&conn, SYN, 0);
		send_packet(CLIENT, &packet);
		if (i % 2) {
			/*
			 * No service has this port, so the host sends a reset.
			 */
			ASSERT_EQ(1, tap_drain(CLIENT));
			continue;
		}
		ASSERT_TRUE(expect_at_backend(&conn, &packet));
		ASSERT_TRUE(is_same_endpoint(get_backend(i / 2 % BACKEND_COUNT),
					     conn.backend));
	}
}

TEST_CASE(nat_modes, ranges_keep_the_port_and_exact_ports_take_precedence,
	  .selection = SHARDED)
{
	struct ringlb_endpoint portless = { get_backend(3).addr };
	static const u16 ports[] = { 1, 79, 81, 65535 };
	struct conn exact = conn_new(TCP, 0);

	REQUIRE(SERVICE_NEW, STR(NAME, "all"), U8(PROTOCOL, TCP),
		ADDR(VIP, get_vip(0).addr), BE16(PORT, 1),
		BE16(PORT_MAX, 65535), U8(MODE, topology.mode));
	REQUIRE(BACKEND_NEW, STR(NAME, "all"), BACKEND_AT(portless));
	for (u32 i = 0; i < ARRAY_SIZE(ports); i++) {
		struct conn conn = conn_new(TCP, 0);

		portless.port = htons(ports[i]);
		conn.vip.port = portless.port;
		ASSERT_TRUE(conn_open(&conn));
		EXPECT_TRUE(is_same_endpoint(portless, conn.backend));
	}
	ASSERT_TRUE(conn_open(&exact));
	EXPECT_LT(get_backend_index(exact.backend), BACKEND_COUNT);
}

TEST_MAIN
