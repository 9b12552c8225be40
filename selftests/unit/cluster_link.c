// SPDX-License-Identifier: GPL-2.0
/*
 * Tests that replayed, corrupted and wrongly keyed datagrams have no effect,
 * and that the wire format is stable.
 */
#include "cluster_sim.h"
#include "kselftest_harness.h"

/* Captures the datagrams of three gateways for 100 flows, then closes those. */
static void capture_traffic(void)
{
	sim_init(1, 3, 0, 3);
	sim.capturing = true;
	for_each_gateway(gw)
		sim_start_daemon(gw);
	sim_run(1000);
	for (u32 n = 0; n < 100; n++)
		sim_open_flow(GW(n % 3), n);
	sim_run(1000);
	sim.capturing = false;
	for (u32 n = 0; n < 100; n++)
		sim_close_flow(GW(n % 3), n);
	sim_run(20000);
}

/* Sums the counters that an accepted datagram could change. */
static u64 sum_state_counters(void)
{
	u64 sum = sim.sessions;

	for_each_gateway(gw)
		if (gw->node)
			sum += gw->table_changes + gw->node->dir.entries.count +
			       gw->node->membership->count;
	return sum;
}

/*
 * Replays each datagram between every pair of gateways, with time for replies.
 */
static void replay_capture(void)
{
	struct datagram *captured, datagram;

	STAILQ_FOREACH(captured, &sim.capture, queue) {
		datagram = *captured;
		for (u32 i = 0; i < sim.count * sim.count; i++) {
			datagram.from = i / sim.count;
			datagram.to = i % sim.count;
			sim_deliver_datagram(datagram);
		}
		sim_run_step();
	}
}

TEST(replay_changes_nothing)
{
	/* Bit i of @restarted selects gateway i. */
	for (u32 restarted = 0; restarted < 8; restarted++) {
		u64 before;

		capture_traffic();
		for (u32 i = 0; i < 3; i++)
			if (restarted & 1 << i)
				sim_start_daemon(GW(i));
		sim_run(2000);
		before = sum_state_counters();
		replay_capture();
		EXPECT_EQ(sum_state_counters(), before);
		EXPECT_GT(GW(0)->node->reject_counts[REJECT_REPLAY], 10);
		sim_exit();
	}
}

TEST(replay_does_not_restore_a_stopped_peer)
{
	for (int restart = 0; restart < 2; restart++) {
		capture_traffic();
		sim_stop_daemon(GW(1));
		sim_stop_daemon(GW(2));
		if (restart)
			sim_start_daemon(GW(0));
		for (u32 i = 0; i < 5; i++)
			replay_capture();
		EXPECT_EQ(GW(0)->node->membership->count, 1);
		EXPECT_EQ(GW(0)->table.count, 0);
		sim_exit();
	}
}

TEST(a_datagram_is_accepted_once_and_only_intact)
{
	struct datagram original, corrupted;
	struct node *node;

	sim_init(2, 2, 2, 2);
	sim_run(1000);
	node = GW(1)->node;
	sim_clear_datagrams(&sim.in_flight);
	sim_open_flow(GW(0), 0);
	node_run(GW(0)->node);
	original = *STAILQ_FIRST(&sim.in_flight);

	for (size_t bit = 0; bit < original.len * 8; bit++) {
		corrupted = original;
		corrupted.bytes[bit / 8] ^= 1 << bit % 8;
		sim_deliver_datagram(corrupted);
	}
	corrupted = original;
	for (corrupted.len = 0; corrupted.len < original.len; corrupted.len++)
		sim_deliver_datagram(corrupted);
	EXPECT_EQ(GW(1)->table.count, 0);
	EXPECT_EQ(node->reject_counts[REJECT_VERSION], 8);
	EXPECT_EQ(node->reject_counts[REJECT_KEY], original.len * 9 - 8);

	node->reject_counts[REJECT_REPLAY] = 0;
	sim_deliver_datagram(original);
	EXPECT_EQ(GW(1)->table.count, 1);
	sim_deliver_datagram(original);
	EXPECT_EQ(node->reject_counts[REJECT_REPLAY], 1);

	/* The record contains the VIP, which must be encrypted. */
	EXPECT_TRUE(
		!memmem(original.bytes, original.len, "\xcb\x00\x71\x0a", 4));
	sim_exit();
}

TEST(a_wrong_key_changes_nothing)
{
	sim_init(3, 2, 1, 2);
	GW(1)->config.self.keys.key[0][0] ^= 1;
	sim_start_daemon(GW(1));
	sim_open_flow(GW(1), 0);
	sim_run(10000);
	EXPECT_EQ(sim.sessions, 0);
	EXPECT_EQ(GW(0)->table.count, 0);
	EXPECT_EQ(GW(0)->node->peers[0].last_reject, REJECT_KEY);
	sim_exit();
}

TEST(key_rotation_keeps_sessions)
{
	static const struct link_keys steps[] = {
		{ { "the key", "the next key" }, 2 },
		{ { "the next key", "the key" }, 2 },
		{ { "the next key" }, 1 },
	};
	u64 sessions;

	sim_init(4, 3, 3, 2);
	sim_run(1000);
	sessions = sim.sessions;
	for (u32 i = 0; i < 3; i++) {
		for_each_gateway(gw) {
			gw->config.self.keys = steps[i];
			sim_reload_config(gw);
			sim_run(5000);
		}
	}
	EXPECT_EQ(sim.sessions, sessions);
	for_each_gateway(gw)
		EXPECT_EQ(gw->node->reject_counts[REJECT_KEY], 0);
	sim_exit();
}

/* The expected values follow docs/scaling.md, and hold for every release. */
TEST(record_format_is_stable)
{
	/* clang-format off */
	static const u8 expected[] = {
		1, 6,
		4, 198, 18, 0, 0, 0x75, 0x37,
		4, 203, 0, 113, 10, 0, 80,
		3, 'r', 'e', 'd',
		0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 3, 4,
		4, 10, 1, 0, 7, 0, 80,
		16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		3, 2, 0, 0, 0, 0, 5, 0, 0x09, 0x27, 0xc0,
	};
	/* clang-format on */
	struct record record = { RECORD_PUT,
				 sim_make_flow(7),
				 { 0x102, 0x304 } };
	u8 bytes[sizeof(expected)];
	struct codec codec = codec_make_writer(bytes, sizeof(bytes));

	memcpy(record.flow.key.vrf, "red", 3);
	record.flow.idle_ms = 5;
	ASSERT_TRUE(record_write(&codec, &record));
	EXPECT_EQ(codec.position, codec.end);
	EXPECT_EQ(memcmp(bytes, expected, sizeof(expected)), 0);
}

TEST(datagram_format_is_stable)
{
	/* clang-format off */
	static const u8 associated_data[] = {
		1,
		[11] = 0xff, 0xff, 10, 0, 0, 1, 0x25, 0xb7,
		[29] = 0xff, 0xff, 10, 0, 0, 2, 0x25, 0xb7,
	};
	/* clang-format on */
	static const u8 key[32] = "the key";
	u8 plaintext[66], *bytes;

	sim_init(5, 2, 1, 2);
	sim_run_step();
	bytes = STAILQ_FIRST(&sim.in_flight)->bytes;
	ASSERT_EQ(STAILQ_FIRST(&sim.in_flight)->len,
		  25 + sizeof(plaintext) + 16);
	ASSERT_EQ(crypto_aead_xchacha20poly1305_ietf_decrypt(
			  plaintext, nullptr, nullptr, bytes + 25,
			  sizeof(plaintext) + 16, associated_data,
			  sizeof(associated_data), bytes + 1, key),
		  0);
	EXPECT_EQ(bytes[0], 1);
	EXPECT_EQ(bytes[24], 1);
	EXPECT_EQ(plaintext[0], LINK_HELLO);
	EXPECT_TRUE(sodium_is_zero(plaintext + 1, 16));
	sim_exit();
}

TEST(owner_selection_is_stable)
{
	static const u8 key[] = "ringlb cluster 1";
	struct ringlb_member nodes[50];
	struct member members[50] = {};
	struct ringlb_ring *ring;
	struct membership *membership;

	for (u32 i = 0; i < 50; i++) {
		members[i].address = sim_get_address(i);
		nodes[i].seed = ringlb_member_seed(key, &members[i].address);
		nodes[i].weight = 1;
	}
	ring = ringlb_ring_alloc(nodes, 50);
	membership = membership_alloc(members, 50);
	for (u8 n = 0; n < 100; n++) {
		/* clang-format off */
		const u8 bytes[53] = {
			[10] = 0xff, 0xff, 198, 18, 0, 0,
			[26] = 0xff, 0xff, 203, 0, 113, 10,
			0x75, 0x30 + n, 0, 80, 6,
		};
		/* clang-format on */
		struct shared_flow flow = sim_make_flow(n);
		__le64 hash;
		u16 owner;

		crypto_shorthash((u8 *)&hash, bytes, sizeof(bytes), key);
		membership_get_owners(membership, &flow.key, &owner, 1);
		EXPECT_EQ(owner, ringlb_ring_lookup(ring, le64toh(hash)));
	}
	membership_free(membership);
	ringlb_ring_free(ring);
}

TEST_HARNESS_MAIN
