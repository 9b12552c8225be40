// SPDX-License-Identifier: GPL-2.0
/* Properties of the ring, on seeded random members. */
#include <math.h>
#include <ringlb/tier.h>

#include "kselftest_harness.h"
#include "reference.h"

/* In seconds. RINGLB_LONG makes the case "shares" take minutes. */
#define TIMEOUT (getenv("RINGLB_LONG") ? 1800 : 60)
constexpr u32 MAX_MEMBERS = RINGLB_MAX_SERVICE_BACKENDS;
constexpr u32 MAX_RING_WEIGHT = RINGLB_MAX_WEIGHT * RINGLB_RAMP_FULL;

/* With these sample counts, a measured share is accurate to about 0.7%. */
constexpr u32 MIN_HITS = 20'000;
constexpr u32 TARGETED_SAMPLES = 80'000;

enum weights : u8 {
	EVEN,
	SMALL,
	ONE_HEAVY,
	ONE_LIGHT,
	SPREAD,
	RAMPING
};

/* Each test runs in a process of its own. */
static struct {
	u64 state;
	u32 count;
	struct ringlb_member members[MAX_MEMBERS];
	struct ringlb_ring *ring;
} test_state;

/* clang-format off */
FIXTURE(ring) {};

/* clang-format on */

FIXTURE_VARIANT(ring)
{
	enum weights weights;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(ring, even) { EVEN };
FIXTURE_VARIANT_ADD(ring, small) { SMALL };
FIXTURE_VARIANT_ADD(ring, one_heavy) { ONE_HEAVY };
FIXTURE_VARIANT_ADD(ring, one_light) { ONE_LIGHT };
FIXTURE_VARIANT_ADD(ring, spread) { SPREAD };
FIXTURE_VARIANT_ADD(ring, ramping) { RAMPING };
/* clang-format on */

FIXTURE_SETUP(ring)
{
	test_state.state = variant->weights;
}

FIXTURE_TEARDOWN(ring)
{
	ringlb_ring_free(test_state.ring);
}

static u64 next_random(void)
{
	return splitmix(&test_state.state);
}

static u32 generate_weight(enum weights weights, u32 index)
{
	double unit = ldexp(next_random(), -64);

	switch (weights) {
	case SMALL:
		return 1 + unit * 10;
	case ONE_HEAVY:
		return index == 1 ? RINGLB_MAX_WEIGHT : 1;
	case ONE_LIGHT:
		return index == 1 ? 1 : RINGLB_MAX_WEIGHT;
	case SPREAD:
		return pow(RINGLB_MAX_WEIGHT, unit);
	case RAMPING:
		return index == 1 ? MAX_RING_WEIGHT :
				    pow(MAX_RING_WEIGHT, unit);
	default:
		return 1;
	}
}

static struct ringlb_ring *build_ring(const struct ringlb_member *members,
				      u32 count)
{
	struct ringlb_ring *ring = ringlb_ring_alloc(members, count);

	if (!ring)
		abort();
	return ring;
}

static void rebuild_ring(void)
{
	ringlb_ring_free(test_state.ring);
	test_state.ring = build_ring(test_state.members, test_state.count);
}

static void generate_members(enum weights weights, u32 count)
{
	test_state.count = count;
	for (u32 i = 0; i < count; i++) {
		test_state.members[i].seed = next_random();
		test_state.members[i].weight = generate_weight(weights, i);
	}
	rebuild_ring();
}

/* Returns a random hash whose first probe is at @position. */
static u64 make_hash_at(u64 position)
{
	u64 inverse = REF_PROBE_STEP;

	for (int i = 0; i < 5; i++)
		inverse *= 2 - inverse * REF_PROBE_STEP;
	return (position << 16 | next_random() >> 48) * inverse;
}

static bool matches_reference(u64 hash)
{
	static u32 expected[MAX_MEMBERS];
	u32 actual[8], count = test_state.count < 8 ? test_state.count : 8;

	ref_rank_members(test_state.members, test_state.count, hash, expected);
	return ringlb_ring_lookup(test_state.ring, hash) == expected[0] &&
	       ringlb_ring_rank(test_state.ring, hash, actual, 8) == count &&
	       !memcmp(actual, expected, count * sizeof(actual[0]));
}

TEST_F_TIMEOUT(ring, ranks_as_the_reference, TIMEOUT)
{
	static const u32 counts[] = { 1, 2, 3, 7, 16, 33, 250, MAX_MEMBERS };

	for (u32 i = 0; i < ARRAY_SIZE(counts); i++) {
		if (counts[i] == MAX_MEMBERS && variant->weights != RAMPING)
			continue;
		generate_members(variant->weights, counts[i]);
		for (u32 n = 0; n <= 2000 / counts[i]; n++)
			ASSERT_TRUE(matches_reference(next_random()));
	}
}

/* Probes at a node's position, next to it, and where the ring wraps. */
TEST_F_TIMEOUT(ring, edges, TIMEOUT)
{
	static const u32 arcs[] = { 0, 1, 255, 256, 510, 511 };

	generate_members(variant->weights, 5);
	ASSERT_TRUE(matches_reference(0));
	for (u64 step = -1; step != 2; step++) {
		ASSERT_TRUE(matches_reference(make_hash_at(step)));
		for (u32 i = 0; i < test_state.count * ARRAY_SIZE(arcs); i++) {
			u64 node = ref_get_node(
				test_state.members[i % test_state.count].seed,
				arcs[i / test_state.count]);

			ASSERT_TRUE(
				matches_reference(make_hash_at(node + step)));
		}
	}
}

/* Returns a seed whose node in @arc lies in subinterval @part of 4,096. */
static u64 find_seed_at(u32 arc, u32 part)
{
	for (;;) {
		u64 seed = next_random();

		if (ref_get_node(seed, arc) >> 27 == arc * 4096 + part)
			return seed;
	}
}

/*
 * Clustered nodes are displaced far from their home slots, even past the last.
 */
TEST_F_TIMEOUT(ring, clustered_nodes, TIMEOUT)
{
	static const u32 clusters[][2] = { { 0, 0 },
					   { 7, 4095 },
					   { 511, 4095 } };

	for (u32 i = 0; i < ARRAY_SIZE(clusters); i++) {
		const u32 arc = clusters[i][0];

		generate_members(variant->weights, 400);
		for (u32 m = 0; m < test_state.count; m++)
			test_state.members[m].seed =
				find_seed_at(arc, clusters[i][1]);
		rebuild_ring();
		for (u32 m = 0; m < test_state.count; m += 40) {
			u64 node = ref_get_node(test_state.members[m].seed,
						arc),
			    next = ref_get_node(test_state.members[m].seed,
						(arc + 1) % RINGLB_RING_NODES);

			ASSERT_TRUE(matches_reference(make_hash_at(node)) &&
				    matches_reference(make_hash_at(node + 1)));
			ASSERT_TRUE(matches_reference(make_hash_at(next)));
		}
	}
}

TEST_F_TIMEOUT(ring, ties_go_to_the_first, TIMEOUT)
{
	generate_members(variant->weights, 6);
	memcpy(test_state.members + 3, test_state.members,
	       3 * sizeof(test_state.members[0]));
	rebuild_ring();
	for (int i = 0; i < 10000; i++)
		ASSERT_GT(3,
			  ringlb_ring_lookup(test_state.ring, next_random()));

	/* At distance 0 every weight ties, across bands too. */
	test_state.members[5].seed = test_state.members[0].seed;
	test_state.members[5].weight = MAX_RING_WEIGHT;
	rebuild_ring();
	for (u32 arc = 0; arc < RINGLB_RING_NODES; arc++) {
		u64 hash = make_hash_at(
			ref_get_node(test_state.members[0].seed, arc));

		ASSERT_EQ(0, ringlb_ring_lookup(test_state.ring, hash));
	}
}

/* By symmetry, this also covers an addition and an increase in weight. */
TEST_F_TIMEOUT(ring, only_the_changed_members_hashes_move, TIMEOUT)
{
	for (int round = 0; round < 12; round++) {
		const bool remove = round % 2;
		struct ringlb_member *changed;
		struct ringlb_ring *after;
		u32 index;

		generate_members(variant->weights, round < 4 ? 3 : 100);
		index = round < 8 ? 1 : next_random() % test_state.count;
		changed = &test_state.members[index];
		if (remove)
			memmove(changed, changed + 1,
				(test_state.count - index - 1) *
					sizeof(*changed));
		else
			changed->weight -= next_random() % changed->weight;
		after = build_ring(test_state.members,
				   test_state.count - remove);

		for (int i = 0; i < 20000; i++) {
			u64 hash = next_random();
			u32 old_ranking[2],
				new_primary = ringlb_ring_lookup(after, hash);

			new_primary += remove && new_primary >= index;
			ringlb_ring_rank(test_state.ring, hash, old_ranking, 2);
			if (new_primary != old_ranking[0]) {
				ASSERT_EQ(index, old_ranking[0]);
				ASSERT_EQ(old_ranking[1], new_primary);
			}
		}
		ringlb_ring_free(after);
	}
}

TEST_F_TIMEOUT(ring, weights_are_relative, TIMEOUT)
{
	struct ringlb_ring *scaled;

	generate_members(variant->weights, 40);
	for (u32 i = 0; i < test_state.count; i++)
		test_state.members[i].weight =
			1 +
			(test_state.members[i].weight - 1) % RINGLB_MAX_WEIGHT;
	rebuild_ring();
	for (u32 i = 0; i < test_state.count; i++)
		test_state.members[i].weight *= RINGLB_RAMP_FULL;
	scaled = build_ring(test_state.members, test_state.count);
	for (int i = 0; i < 100000; i++) {
		u64 hash = next_random();

		ASSERT_EQ(ringlb_ring_lookup(test_state.ring, hash),
			  ringlb_ring_lookup(scaled, hash));
	}
	ringlb_ring_free(scaled);
}

static bool is_first_probe_nearest(u64 seed, u64 hash, u64 distance)
{
	hash *= REF_PROBE_STEP;
	for (int k = 2; k <= 16; k++) {
		u64 probe = (hash *= REF_PROBE_STEP) >> 16, arc = probe >> 39;

		if (((ref_get_node(seed, arc) - probe) & REF_MASK) < distance ||
		    ((ref_get_node(seed, (arc + 1) % 512) - probe) & REF_MASK) <
			    distance)
			return false;
	}
	return true;
}

/*
 * Measures a share that is too small for uniform sampling. The member is
 * selected only when a probe lies just before one of its nodes. So sweep the
 * first probe over those intervals, up to the distance at which the probability
 * of selection falls to e^-7.
 */
static double measure_small_share(u32 index, double expected)
{
	const double interval = ldexp(7 * expected, 39) / 16;
	u32 hit_count = 0;

	for (u32 i = 0; i < TARGETED_SAMPLES; i++) {
		u64 seed = test_state.members[index].seed;
		u64 distance = interval * i / TARGETED_SAMPLES;
		u64 hash = make_hash_at(ref_get_node(seed, i % 512) - distance);

		hit_count += ringlb_ring_lookup(test_state.ring, hash) ==
				     index &&
			     is_first_probe_nearest(seed, hash, distance);
	}
	return 16 * ldexp(interval, -39) * hit_count / TARGETED_SAMPLES;
}

/* Returns the largest relative error of a member's share. */
static double measure_max_share_error(u32 samples, u32 max_targeted)
{
	u32 hits[test_state.count], targeted = 0;
	double total = 0, max_error = 0;

	memset(hits, 0, sizeof(hits));
	for (u32 i = 0; i < test_state.count; i++)
		total += test_state.members[i].weight;
	for (u32 i = 0; i < samples; i++)
		hits[ringlb_ring_lookup(test_state.ring, next_random())]++;

	for (u32 i = 0; i < test_state.count; i++) {
		double expected = test_state.members[i].weight / total, share;

		if (expected * samples >= MIN_HITS / 2)
			share = (double)hits[i] / samples;
		else if (targeted++ < max_targeted)
			share = measure_small_share(i, expected);
		else
			continue;
		max_error = fmax(max_error, fabs(share / expected - 1));
	}
	return max_error;
}

/* Checks the heavy members and 8 light ones; with RINGLB_LONG, every member. */
TEST_F_TIMEOUT(ring, shares, TIMEOUT)
{
	static const u32 counts[] = { 2, 10, 100, 1000 };
	const bool all = getenv("RINGLB_LONG");

	for (u32 i = 0; i < ARRAY_SIZE(counts); i++) {
		double max_error;

		generate_members(variant->weights, counts[i]);
		max_error = all ? measure_max_share_error(MIN_HITS * 1000,
							  counts[i]) :
				  measure_max_share_error(MIN_HITS * 10, 8);
		TH_LOG("%u members: the shares are within %.1f%%", counts[i],
		       100 * max_error);
		EXPECT_TRUE(max_error < 0.05);
	}
}

TEST_HARNESS_MAIN
