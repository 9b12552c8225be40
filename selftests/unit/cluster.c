// SPDX-License-Identifier: GPL-2.0
/* Tests the flow directory under loss, partitions, crashes and restarts. */
#include "cluster_sim.h"
#include "kselftest_harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 600

static constexpr int FLOW_COUNT = 2000;
/* Two sweeps, one scan and the tombstone timeout. */
static constexpr int CONVERGENCE_MS = 35000;

/* clang-format off */
#define for_each_flow_number(n, first, end) for (u32 n = (first); n < (end); n++)
/* clang-format on */

/*
 * Counts the flows in [@first, @end) that are stored incorrectly. If @live,
 * each owner must have the entry; otherwise no gateway may have it.
 */
static u32 count_wrong_flows(u32 first, u32 end, bool live)
{
	u32 count = 0;

	for_each_flow_number(n, first, end) {
		struct shared_flow expected = sim_make_flow(n), actual;
		bool correct = true;

		for_each_gateway(gw) {
			const struct directory *dir;
			u16 owners[MAX_COPIES + 1];
			bool is_owner = false, found;
			u32 owner_count;

			if (!gw->node)
				continue;
			dir = &gw->node->dir;
			owner_count = membership_get_owners(
				dir->replication.membership, &expected.key,
				owners, dir->replication.copies);
			while (owner_count--)
				is_owner |= owners[owner_count] ==
					    dir->replication.self;
			found = directory_lookup(dir, &expected.key, &actual);
			if (found)
				correct &= live &&
					   flow_path_equal(&actual.path,
							   &expected.path);
			else
				correct &= !live || !is_owner;
			if (dir->standby)
				correct &= !!sim_find_flow(gw, n) == live;
		}
		count += !correct;
	}
	return count;
}

#define SUM_OVER_GATEWAYS(field)                         \
	({                                               \
		u64 sum = 0;                             \
		for_each_gateway(gw)                     \
			sum += gw->node ? gw->field : 0; \
		sum;                                     \
	})

/*
 * Sends @gw a packet of each flow in [@first, @end), and another after the
 * lookup timeout. Returns the number of second packets that were not forwarded.
 */
static u32 move_flows(struct gateway *gw, u32 first, u32 end)
{
	u32 dropped = 0;

	for_each_flow_number(n, first, end)
		sim_receive_packet(gw, n);
	sim_run(gw->config.lookup_timeout_ms);
	for_each_flow_number(n, first, end)
		dropped += !sim_find_flow(gw, n) || !sim_receive_packet(gw, n);
	return dropped;
}

static void init_with_flows(u64 seed, u32 count, u32 running, u32 copies)
{
	sim_init(seed, count, running, copies);
	sim_run(1000);
	for_each_flow_number(n, 0, FLOW_COUNT)
		sim_open_flow(GW(n % running), n);
	sim_run(1000);
}

TEST(standby_fails_over_and_back)
{
	sim_init(1, 2, 2, 2);
	sim_run(1000);
	for_each_flow_number(n, 0, FLOW_COUNT)
		sim_open_flow(GW(0), n);
	sim_run(100);
	EXPECT_EQ(GW(1)->table.count, FLOW_COUNT);

	for (u32 round = 1; round <= 4; round++) {
		struct gateway *gw = GW(round % 2), *other = GW(!(round % 2));

		EXPECT_EQ(move_flows(gw, 0, FLOW_COUNT), 0);
		sim_run(8000);
		EXPECT_EQ(gw->node->dir.stats.published, FLOW_COUNT);
		for_each_flow_number(n, 0, FLOW_COUNT)
			ASSERT_TRUE(sim_find_flow(other, n)->is_replica);
	}

	for_each_flow_number(n, 0, FLOW_COUNT)
		sim_close_flow(GW(0), n);
	sim_run(100);
	EXPECT_EQ(GW(1)->table.count, 0);
	sim_run(CONVERGENCE_MS);
	EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.entries.count), 0);
	sim_exit();
}

TEST(rebooted_standby_is_ready_only_with_every_flow)
{
	init_with_flows(2, 2, 2, 2);
	for_each_flow_number(n, FLOW_COUNT, 10 * FLOW_COUNT)
		sim_open_flow(GW(1), n);
	sim_crash_gateway(GW(0));
	sim.loss_percent = 20;
	sim_start_daemon(GW(0));
	while (!GW(0)->node->ready && sim.now_ms < 60000)
		sim_run_step();
	EXPECT_TRUE(GW(0)->node->ready);
	EXPECT_EQ(GW(0)->table.count, 10 * FLOW_COUNT);
	sim_exit();
}

TEST(isolated_gateway_becomes_ready)
{
	sim_init(3, 4, 1, 2);
	sim_run(2500);
	EXPECT_FALSE(GW(0)->node->ready);
	sim_run(1000);
	EXPECT_TRUE(GW(0)->node->ready);
	sim_exit();
}

TEST(failed_installs_are_retried)
{
	sim_init(4, 2, 2, 2);
	GW(1)->fails_installs = true;
	for_each_flow_number(n, 0, FLOW_COUNT)
		sim_open_flow(GW(0), n);
	sim_run(2000);
	EXPECT_EQ(GW(1)->node->dir.stats.uninstalled, FLOW_COUNT);
	GW(1)->fails_installs = false;
	sim_run(CONVERGENCE_MS);
	EXPECT_EQ(GW(1)->node->dir.stats.uninstalled, 0);
	EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);

	flow_map_exit(&GW(1)->table);
	sim_init_table(&GW(1)->table);
	directory_retry_installs(&GW(1)->node->dir, true);
	sim_run(10000);
	EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);
	sim_exit();
}

TEST(converges_under_loss_then_sends_only_heartbeats)
{
	u64 bytes, datagrams;

	sim_init(5, 4, 4, 2);
	sim.loss_percent = 20;
	sim.delay_percent = 20;
	for_each_flow_number(n, 0, FLOW_COUNT) {
		sim_open_flow(GW(n % 4), n);
		if (n < FLOW_COUNT / 2 && n % 10 == 9)
			sim_run_step();
		if (n % 2 == 0)
			sim_close_flow(GW(n / 2 % 4), n / 2);
	}
	sim_run(5000);
	EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT / 2, false), 0);
	EXPECT_EQ(count_wrong_flows(FLOW_COUNT / 2, FLOW_COUNT, true), 0);
	EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.stats.owned),
		  2 * (FLOW_COUNT / 2));

	bytes = sim.bytes;
	datagrams = sim.datagrams;
	sim_run(60000);
	/* Only heartbeats, of 107 bytes each, are sent. */
	EXPECT_EQ(sim.bytes - bytes, (sim.datagrams - datagrams) * 107);

	EXPECT_EQ(move_flows(GW(0), FLOW_COUNT / 2, FLOW_COUNT), 0);
	EXPECT_EQ(GW(0)->not_found_count, 0);
	sim_exit();
}

TEST(partition_heals)
{
	for (u32 count = 2; count <= SIM_GATEWAYS; count += 2) {
		init_with_flows(count, count, count, 2);
		for (u32 i = 0; i < count / 2; i++)
			GW(i)->partition = 1;
		sim_run(5000);
		for_each_flow_number(n, 0, FLOW_COUNT / 2) {
			sim_close_flow(GW(n % count), n);
			sim_open_flow(GW(n % count), FLOW_COUNT + n);
		}
		/* Long enough for every tombstone to expire. */
		sim_run(60000);
		for_each_gateway(gw)
			gw->partition = 0;
		sim_run(3000);
		EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT / 2, false), 0);
		EXPECT_EQ(count_wrong_flows(FLOW_COUNT / 2, FLOW_COUNT * 3 / 2,
					    true),
			  0);
		EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.stats.owned),
			  2 * FLOW_COUNT);
		sim_exit();
	}
}

TEST(entries_outlive_their_publisher_until_the_timeout)
{
	init_with_flows(6, 5, 5, 2);
	/* All but two gateways crash, one at a time. */
	for (u32 i = 0; i < 3; i++) {
		sim_crash_gateway(GW(i));
		sim_run(5000);
	}
	sim_run(SIM_TIMEOUT_MS - 30000);
	EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);
	sim_run(30000 + CONVERGENCE_MS);
	EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.entries.count), 0);
	sim_exit();
}

TEST(gateways_may_detect_a_crash_at_different_times)
{
	for (u32 late = 1; late < 4; late++) {
		init_with_flows(16, 4, 4, 2);
		GW(late)->node->peer_timeout_ms += 10000;
		sim_crash_gateway(GW(0));
		sim_run(4000);
		/*
		 * Flows move, also from GW(late), whose peer timeout is longer.
		 */
		EXPECT_EQ(move_flows(GW(late % 3 + 1), 0, FLOW_COUNT / 2), 0);
		sim_run(8000);
		EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);
		sim_exit();
	}
}

TEST(lookups_succeed_while_an_owner_is_down_or_new)
{
	init_with_flows(7, 7, 5, 2);
	sim_crash_gateway(GW(0));
	EXPECT_EQ(move_flows(GW(1), 0, FLOW_COUNT), 0);
	sim_run(5000);

	sim_start_daemon(GW(5));
	sim_start_daemon(GW(6));
	while (GW(6)->node->membership->count < 6)
		sim_run_step();
	EXPECT_EQ(move_flows(GW(6), 0, FLOW_COUNT), 0);

	/* The previous gateways have removed the flows. */
	sim_run(CONVERGENCE_MS);
	EXPECT_EQ(SUM_OVER_GATEWAYS(table.count), FLOW_COUNT);
	EXPECT_EQ(GW(6)->node->dir.stats.published, FLOW_COUNT);
	sim_exit();
}

TEST(a_crashed_owner_delays_negative_lookups_briefly)
{
	sim_init(15, 4, 4, 2);
	sim_run(15000);
	sim_crash_gateway(GW(0));
	for_each_flow_number(n, 0, FLOW_COUNT)
		sim_receive_packet(GW(1), n);
	sim_run(750);
	EXPECT_EQ(GW(1)->not_found_count, FLOW_COUNT);
	sim_exit();
}

TEST(active_flows_are_refreshed_on_the_standby)
{
	sim_init(8, 2, 2, 2);
	for_each_flow_number(n, 0, 100)
		sim_open_flow(GW(0), n);
	for (u32 i = 0; i < 30; i++) {
		sim_run(SIM_TIMEOUT_MS / 10);
		for_each_flow_number(n, 0, 50)
			sim_receive_packet(GW(0), n);
		ASSERT_EQ(count_wrong_flows(0, 50, true), 0);
	}
	EXPECT_EQ(count_wrong_flows(50, 100, false), 0);
	sim_exit();
}

TEST(a_stale_flow_is_superseded_despite_clock_skew)
{
	struct shared_flow new_flow = sim_make_flow(0), actual;

	sim_init(9, 4, 0, 2);
	GW(0)->clock_skew_ms = 86400000;
	for_each_gateway(gw)
		sim_start_daemon(gw);
	sim_run(1000);
	sim_open_flow(GW(0), 0);
	sim_run(5000);

	/* A new flow with the same key and another backend starts on GW(1). */
	new_flow.path.backend_port = htons(81);
	sim_install_flow(GW(1), &new_flow);
	sim_receive_packet(GW(1), 0);
	sim_run(CONVERGENCE_MS);
	EXPECT_TRUE(!sim_find_flow(GW(0), 0));
	for_each_gateway(gw)
		if (directory_lookup(&gw->node->dir, &new_flow.key, &actual))
			EXPECT_EQ(actual.path.backend_port, htons(81));
	EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.stats.owned), 2);
	sim_exit();
}

/* The previous gateway still receives replies in exactly the NAT modes. */
TEST(a_moved_flow_leaves_a_replica_only_in_nat_modes)
{
	static const struct {
		u8 mode;
		bool expect_replica;
	} cases[] = {
		{ RINGLB_MODE_NAT, true },     { RINGLB_MODE_FULL_NAT, true },
		{ RINGLB_MODE_DIRECT, false }, { RINGLB_MODE_IPIP, false },
		{ RINGLB_MODE_GUE, false },    { UINT8_MAX, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct shared_flow flow = sim_make_flow(0);
		const struct sim_flow *remaining;

		sim_init(17, 4, 4, 2);
		sim_run(1000);
		flow.path.mode = cases[i].mode;
		sim_install_flow(GW(0), &flow);
		sim_receive_packet(GW(0), 0);
		sim_run(5000);
		EXPECT_EQ(move_flows(GW(1), 0, 1), 0);
		sim_run(CONVERGENCE_MS);
		remaining = sim_find_flow(GW(0), 0);
		EXPECT_EQ(!!remaining, cases[i].expect_replica);
		EXPECT_TRUE(!remaining || remaining->is_replica);
		sim_exit();
	}
}

TEST(a_restart_changes_no_table)
{
	for (u32 count = 2; count <= 4; count += 2) {
		u64 table_changes;

		init_with_flows(10, count, count, 2);
		sim_run(10000);
		table_changes = SUM_OVER_GATEWAYS(table_changes);
		for_each_gateway(gw) {
			sim_start_daemon(gw);
			sim_run(CONVERGENCE_MS);
			EXPECT_EQ(gw->node->dir.stats.published,
				  FLOW_COUNT / count);
		}
		EXPECT_EQ(SUM_OVER_GATEWAYS(table_changes), table_changes);
		EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);
		sim_exit();
	}
}

TEST(a_sweep_finds_what_events_missed)
{
	init_with_flows(11, 4, 4, 2);
	for_each_flow_number(n, 0, FLOW_COUNT) {
		struct shared_flow flow = sim_make_flow(FLOW_COUNT + n);

		flow_map_remove(&GW(n % 4)->table,
				&sim_find_flow(GW(n % 4), n)->map_node);
		sim_install_flow(GW(0), &flow);
		sim_find_flow(GW(0), FLOW_COUNT + n)->is_replica = false;
	}
	sim_run(CONVERGENCE_MS);
	EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, false), 0);
	EXPECT_EQ(count_wrong_flows(FLOW_COUNT, 2 * FLOW_COUNT, true), 0);
	sim_exit();
}

TEST(a_reload_moves_entries_and_keeps_sessions)
{
	u64 sessions;

	init_with_flows(12, 4, 4, 2);
	sessions = sim.sessions;
	sim_crash_gateway(GW(3));
	for (u32 copies = 3; copies; copies--) {
		for (u32 i = 0; i < 3; i++) {
			GW(i)->config.nr_gateways = 3;
			GW(i)->config.copies = copies;
			sim_reload_config(GW(i));
		}
		sim_run(10000);
		EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);
		EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.stats.owned),
			  copies * FLOW_COUNT);
		EXPECT_EQ(SUM_OVER_GATEWAYS(table.count),
			  copies == 3 ? 3 * FLOW_COUNT : FLOW_COUNT * 3 / 4);
	}
	EXPECT_EQ(sim.sessions, sessions);
	sim_exit();
}

TEST(queries_are_rate_limited)
{
	const struct resolver_stats *stats;
	const u32 miss_count = 300000;
	u64 bytes;

	sim_init(13, 4, 4, 2);
	sim_run(15000);
	stats = &GW(0)->node->resolver.stats;
	bytes = sim.bytes;
	/* No query gets a reply, which maximizes the retries. */
	GW(0)->partition = 1;
	for_each_flow_number(n, 0, miss_count) {
		sim_receive_packet(GW(0), n);
		ASSERT_LE(GW(0)->node->resolver.queries.count,
			  RESOLVER_MAX_QUERIES);
		if (n % (miss_count / 40) == 0)
			sim_run_step();
	}
	/* One second of queries, to two owners, at 17 bytes plus overhead. */
	EXPECT_LT(sim.bytes - bytes, RESOLVER_QUERY_RATE * 1.1 * 2 * 19);
	GW(0)->partition = 0;
	sim_run(10000);
	EXPECT_EQ(stats->not_found + stats->timed_out + stats->skipped,
		  miss_count);
	EXPECT_EQ(SUM_OVER_GATEWAYS(node->dir.entries.count), 0);
	sim_exit();
}

TEST(memory_is_bounded)
{
	init_with_flows(14, 2, 2, 2);
	GW(1)->node->dir.max_entries = FLOW_COUNT + 10;
	for_each_flow_number(n, FLOW_COUNT, 2 * FLOW_COUNT)
		sim_open_flow(GW(0), n);
	sim_run(2000);
	EXPECT_EQ(GW(1)->node->dir.entries.count, FLOW_COUNT + 10);
	EXPECT_EQ(GW(1)->node->dir.stats.refused, FLOW_COUNT - 10);
	EXPECT_EQ(count_wrong_flows(0, FLOW_COUNT, true), 0);
	sim_exit();
}

/* Opens, moves and closes flows while one gateway has a random fault. */
static void run_fault_round(u32 *closed, u32 *opened)
{
	struct gateway *faulty = GW(sim_get_random() % sim.count);
	u32 fault = sim_get_random() % 4;

	if (fault == 0)
		sim_crash_gateway(faulty);
	if (fault <= 1)
		sim_start_daemon(faulty);
	faulty->partition = fault == 2;
	for_each_gateway(gw)
		gw->node->peer_timeout_ms = 2000 + sim_get_random() % 2000;

	for (u32 step = 0; step < 200; step++) {
		if (step % 4 == 0)
			sim_open_flow(GW(sim_get_random() % sim.count),
				      (*opened)++);
		sim_run_step();
	}
	faulty->partition = 0;
	sim_run(10000);

	for (u32 i = 0; i < 20; i++, ++*closed) {
		struct gateway *gw = GW(sim_get_random() % sim.count);

		if (!move_flows(gw, *closed, *closed + 1))
			sim_close_flow(gw, *closed);
	}
	/* Let replication finish: a crash loses the unsent entries. */
	sim_run(5000);
}

TEST(random_faults_converge)
{
	for (u32 seed = 0; seed < 24; seed++) {
		u32 closed = 0, opened = 0;

		sim_init(seed, 2 + seed % 6, 2 + seed % 6, 2 + seed / 6 % 2);
		sim.loss_percent = 20;
		sim.delay_percent = 10;
		sim_run(5000);
		for (u32 round = 0; round < 6; round++)
			run_fault_round(&closed, &opened);
		sim_run(CONVERGENCE_MS);
		EXPECT_EQ(count_wrong_flows(0, closed, false), 0)
		TH_LOG("seed %u", seed);
		EXPECT_EQ(count_wrong_flows(closed, opened, true), 0)
		TH_LOG("seed %u", seed);
		sim_exit();
	}
}

TEST_HARNESS_MAIN
