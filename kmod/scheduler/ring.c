// SPDX-License-Identifier: GPL-2.0
/*
 * The consistent-hash ring of docs/design.md, as a few sorted arrays of nodes.
 *
 * An array has a third more slots than nodes. A node's position determines its
 * home slot, and the node is stored there or in the first free slot after it.
 * An unused slot repeats the next node. So the address of a probe's successor
 * is predictable, and all the cache misses of a lookup can overlap.
 *
 * From the most significant, the bits of a slot are:
 *
 *	42	the node's position modulo 8 arcs; a search covers less than 4
 *	14	the index of its member
 *	8	how many slots, from this one on, hold nodes of earlier home slots
 *
 * Subtracting a probe from a slot gives a "gap", which contains both the
 * distance and the member, and wraps around the ring without a special case.
 *
 * A search scans forward from each probe while the array's heaviest member
 * could still win at that distance. Members are therefore divided into bands of
 * similar weight, with one array each, which keeps the scan short.
 */
#include <ringlb/ring.h>

#define NR_PROBES 16
#define PROBE_STEP 0xd1342543de82ef95ULL
#define NODE_STEP 0x9e3779b97f4a7c15ULL

#define ARC_SHIFT 39
/* A probe's position is its top 48 bits. */
#define PROBE_SHIFT 16

#define SKIP_BITS 8
#define MEMBER_BITS 14
#define POSITION_SHIFT (MEMBER_BITS + SKIP_BITS)
#define MAX_SKIP ((1U << SKIP_BITS) - 1)
#define MAX_MEMBER ((1U << MEMBER_BITS) - 1)
#define LOW_BITS_MASK ((1ULL << POSITION_SHIFT) - 1)

static_assert((RINGLB_MAX_SERVICE_BACKENDS - 1) >> MEMBER_BITS == 0);

/* Every member has a node in every arc, so within two arcs of any probe. */
#define MAX_DISTANCE ((2ULL << ARC_SHIFT) - 1)
/* The first arcs are repeated at the end, so that no scan has to wrap. */
#define SPARE_ARCS 3

#define EMPTY_SLOT (~0ULL)
/* Few searches read further past a probe's slot. */
#define TYPICAL_SCAN_LEN 7

#define BAND_RATIO 16
#define MAX_BANDS 6

struct band {
	u64 *slots;
	u32 width; /* slots per arc */
	u32 max_weight;
	u32 nr_members;
	bool is_uniform; /* all members have max_weight */
};

struct ringlb_ring {
	u32 nr_bands;
	u32 nr_members;
	struct band bands[MAX_BANDS]; /* heaviest first */
	u32 weights[];
};

struct match {
	u64 score;
	u32 weight;
	u32 member;
};

void ringlb_hasher_init(struct ringlb_hasher *hasher,
			const u8 key[RINGLB_KEY_LEN], enum ringlb_hash hash,
			u8 protocol, const struct in6_addr *vip)
{
	static const u8 mapped[12] = { [10] = 0xff, [11] = 0xff };
	__le64 base[2];
	u8 data[18];

	memcpy(base, key, sizeof(base));
	memcpy(data, vip, sizeof(*vip));
	data[16] = protocol;

	for (u8 half = 0; half < 2; half++) {
		data[17] = half;
		hasher->key[half] = base[half];
		if (hash == RINGLB_HASH_FLOW)
			hasher->key[half] =
				cpu_to_le64(ringlb_siphash(data, 18, base));
	}
	hasher->hash = hash;
	hasher->v6 = memcmp(vip, mapped, sizeof(mapped)) != 0;
}

u64 ringlb_member_seed(const u8 key[RINGLB_KEY_LEN],
		       const struct ringlb_endpoint *endpoint)
{
	__le64 base[2];

	memcpy(base, key, sizeof(base));
	return ringlb_siphash(endpoint, RINGLB_ENDPOINT_LEN, base);
}

u64 ringlb_member_node(u64 seed, u32 arc)
{
	u64 x = seed + (arc + 1) * NODE_STEP;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	x ^= x >> 31;
	return (u64)arc << ARC_SHIFT | x >> (64 - ARC_SHIFT);
}

static __always_inline size_t get_home_slot(const struct band *band, u64 probe)
{
	return (probe >> PROBE_SHIFT) * band->width >> ARC_SHIFT;
}

/* Converts a node from its sort format, a probe's with the member in the low bits. */
static u64 pack_node(u64 node)
{
	u64 position = node >> PROBE_SHIFT, member = node & MAX_MEMBER;

	return position << POSITION_SHIFT | member << SKIP_BITS;
}

/*
 * Sorts one arc's nodes into the slots, which are EMPTY_SLOT from @start to the
 * arc's end. Returns the index after the last node. @next is scratch space, and
 * all zero before and after.
 */
static size_t sort_arc(const struct band *band, u32 arc, size_t start,
		       const u64 *unsorted, u64 *next)
{
	const size_t width = band->width, first = arc * width;
	size_t end = start, last = start;
	u64 *slots = band->slots;

	/* A counting sort: each home slot gets a run, filled from its end. */
	for (u32 i = 0; i < band->nr_members; i++)
		next[get_home_slot(band, unsorted[i]) - first]++;
	for (size_t i = 0; i < width; i++) {
		end = (end > first + i ? end : first + i) + next[i];
		last = next[i] ? end : last;
		next[i] = end;
		slots[first + width + i] = EMPTY_SLOT;
	}
	for (u32 i = 0; i < band->nr_members; i++) {
		u64 node = unsorted[i];
		u64 *slot = slots + --next[get_home_slot(band, node) - first];

		for (; slot[1] < node; slot++)
			slot[0] = slot[1];
		*slot = node;
	}

	for (u64 i = last, node = EMPTY_SLOT; i-- > start;) {
		node = slots[i] < node ? slots[i] : node;
		slots[i] = pack_node(node);
	}
	for (size_t i = 0; i < width; i++) {
		size_t skip = next[i] - (first + i);

		slots[first + i] |= skip < MAX_SKIP ? skip : MAX_SKIP;
		next[i] = 0;
	}
	return last;
}

static bool is_in_band(const struct band *band, u32 weight)
{
	return weight <= band->max_weight &&
	       weight > band->max_weight / BAND_RATIO;
}

/* The slots per arc; a quarter of them stay empty. */
static size_t get_width(u32 nr_members)
{
	return nr_members + (nr_members + 1) / 3;
}

/* The last arc's nodes can be displaced by up to one arc. */
static size_t count_slots(size_t width)
{
	return (RINGLB_RING_NODES + 1 + SPARE_ARCS) * width;
}

size_t ringlb_ring_estimate_size(u32 count)
{
	return sizeof(struct ringlb_ring) + count * sizeof(u32) +
	       count_slots(get_width(count) + MAX_BANDS) * sizeof(u64);
}

static bool fill_band(struct band *band, const struct ringlb_member *members,
		      u32 count)
{
	const size_t width = get_width(band->nr_members);
	const size_t size = count_slots(width);
	const size_t arc_size = width * sizeof(*band->slots);
	u64 *unsorted, *indices, *next;
	size_t end = 0;
	u32 found = 0;

	band->width = width;
	band->slots = ringlb_alloc(size * sizeof(*band->slots));
	if (!band->slots)
		return false;

	/* Until they are filled in, the spare arcs serve as scratch space. */
	unsorted = band->slots + size - SPARE_ARCS * width;
	indices = unsorted + width;
	next = indices + width;
	for (u32 i = 0; i < count; i++)
		if (is_in_band(band, members[i].weight))
			indices[found++] = i;

	memset(next, 0, arc_size);
	memset(band->slots, (u8)EMPTY_SLOT, arc_size);
	for (u32 arc = 0; arc < RINGLB_RING_NODES; arc++) {
		for (u32 i = 0; i < found; i++) {
			u64 position = ringlb_member_node(
				members[indices[i]].seed, arc);

			unsorted[i] = position << PROBE_SHIFT | indices[i];
		}
		end = sort_arc(band, arc, end, unsorted, next);
		if (arc % 32 == 0)
			ringlb_yield();
	}
	while (end < RINGLB_RING_NODES * width)
		band->slots[end++] = band->slots[0];
	memcpy(band->slots + end, band->slots, SPARE_ARCS * arc_size);
	return true;
}

static u32 get_max_weight(const struct ringlb_ring *ring, u32 limit)
{
	u32 weight = 0;

	for (u32 i = 0; i < ring->nr_members; i++)
		if (ring->weights[i] <= limit && ring->weights[i] > weight)
			weight = ring->weights[i];
	return weight;
}

struct ringlb_ring *ringlb_ring_alloc(const struct ringlb_member *members,
				      u32 count)
{
	struct ringlb_ring *ring;

	ring = ringlb_alloc(sizeof(*ring) + count * sizeof(ring->weights[0]));
	if (!ring)
		return NULL;
	memset(ring, 0, sizeof(*ring));
	ring->nr_members = count;
	for (u32 i = 0; i < count; i++)
		ring->weights[i] = members[i].weight;

	for (u32 max_weight = get_max_weight(ring, ~0U); max_weight;
	     max_weight = get_max_weight(ring, max_weight / BAND_RATIO)) {
		struct band *band = &ring->bands[ring->nr_bands++];

		band->max_weight = max_weight;
		band->is_uniform = true;
		for (u32 i = 0; i < count; i++) {
			if (!is_in_band(band, members[i].weight))
				continue;
			band->nr_members++;
			band->is_uniform &= members[i].weight == max_weight;
		}
		if (!fill_band(band, members, count)) {
			ringlb_ring_free(ring);
			return NULL;
		}
	}
	return ring;
}

void ringlb_ring_free(struct ringlb_ring *ring)
{
	if (!ring)
		return;
	for (u32 i = 0; i < ring->nr_bands; i++)
		ringlb_free(ring->bands[i].slots);
	ringlb_free(ring);
}

/* Scores are below 2^41 and weights below 2^23, so the products fit. */
static __always_inline bool is_better_match(const struct match *a,
					    const struct match *b)
{
	u64 left = a->score * b->weight, right = b->score * a->weight;

	return left < right || (left == right && a->member < b->member);
}

/* The largest gap at which a node of @band can be a better match than @best. */
static __always_inline s64 get_search_limit(const struct band *band,
					    const struct match *best)
{
	u64 distance = best->score;

	if (best->weight != band->max_weight)
		distance = div_u64(distance * band->max_weight, best->weight);
	if (distance > MAX_DISTANCE)
		distance = MAX_DISTANCE;
	return (s64)(distance << POSITION_SHIFT | LOW_BITS_MASK);
}

static __always_inline bool is_excluded(u32 member, const u32 *list, u32 count)
{
	for (u32 i = 0; i < count; i++)
		if (list[i] == member)
			return true;
	return false;
}

static __always_inline u32 get_member(s64 gap)
{
	return (u64)gap >> SKIP_BITS & MAX_MEMBER;
}

static __always_inline struct match get_match(const struct ringlb_ring *ring,
					      s64 gap)
{
	u64 distance = (u64)gap >> POSITION_SHIFT;
	u32 member = get_member(gap);

	return (struct match){ distance + (distance >> 20) * (distance >> 20),
			       ring->weights[member], member };
}

/* The successor of @probe, or a node shortly before it. */
static __always_inline const u64 *get_first_node(const struct band *band,
						 u64 probe)
{
	const u64 *slot = band->slots + get_home_slot(band, probe);

	return slot + (*slot & MAX_SKIP);
}

static __always_inline s64 get_gap(const u64 *node, u64 probe)
{
	return (s64)(*node - (probe >> PROBE_SHIFT << POSITION_SHIFT));
}

void ringlb_ring_prefetch(const struct ringlb_ring *ring, u64 hash)
{
	for (u32 i = 0; i < ring->nr_bands; i++) {
		const struct band *band = &ring->bands[i];
		u64 probe = hash;

		for (int k = 0; k < NR_PROBES; k++) {
			size_t slot = get_home_slot(band, probe *= PROBE_STEP);

			__builtin_prefetch(&band->slots[slot]);
			__builtin_prefetch(
				&band->slots[slot + TYPICAL_SCAN_LEN]);
		}
	}
}

/*
 * Among equal weights the smallest gap wins, which also breaks ties. A probe's
 * successor is nearly always one of two nodes, selected without a branch.
 */
static noinline s64 find_min_gap(const struct band *band, u64 hash)
{
	s64 min_gap = (s64)(MAX_DISTANCE << POSITION_SHIFT | LOW_BITS_MASK);

#pragma GCC unroll 16
	for (int k = 0; k < NR_PROBES; k++) {
		const u64 *node = get_first_node(band, hash *= PROBE_STEP);
		s64 gap, second = get_gap(node + 1, hash);

		while (unlikely(second < 0))
			second = get_gap(++node + 1, hash);
		gap = get_gap(node, hash);
		gap = gap < 0 ? second : gap;
		min_gap = gap < min_gap ? gap : min_gap;
	}
	return min_gap;
}

static void search_band(const struct ringlb_ring *ring, const struct band *band,
			u64 hash, const u32 *excluded, u32 nr_excluded,
			struct match *best)
{
	s64 limit = get_search_limit(band, best);

	for (int k = 0; k < NR_PROBES; k++) {
		const u64 *node = get_first_node(band, hash *= PROBE_STEP);

		node += get_gap(node, hash) < 0;
		for (; get_gap(node, hash) <= limit; node++) {
			struct match candidate =
				get_match(ring, get_gap(node, hash));

			if (get_gap(node, hash) >= 0 &&
			    is_better_match(&candidate, best) &&
			    !is_excluded(candidate.member, excluded,
					 nr_excluded)) {
				*best = candidate;
				limit = get_search_limit(band, best);
			}
		}
	}
}

static noinline u32 search_ring(const struct ringlb_ring *ring, u64 hash,
				const u32 *excluded, u32 nr_excluded)
{
	/* Worse than any real match. */
	struct match best = { 2 * MAX_DISTANCE + 1, 1, MAX_MEMBER };

	for (u32 i = 0; i < ring->nr_bands; i++) {
		const struct band *band = &ring->bands[i];
		struct match candidate =
			get_match(ring, find_min_gap(band, hash));

		if (is_better_match(&candidate, &best) &&
		    !is_excluded(candidate.member, excluded, nr_excluded))
			best = candidate;
		/* Given that bound, most scans end at their first node. */
		if (!band->is_uniform || nr_excluded)
			search_band(ring, band, hash, excluded, nr_excluded,
				    &best);
	}
	return best.member;
}

u32 ringlb_ring_lookup(const struct ringlb_ring *ring, u64 hash)
{
	if (ring->nr_bands == 1 && ring->bands[0].is_uniform)
		return get_member(find_min_gap(ring->bands, hash));
	return search_ring(ring, hash, NULL, 0);
}

u32 ringlb_ring_rank(const struct ringlb_ring *ring, u64 hash, u32 *best,
		     u32 count)
{
	u32 found;

	for (found = 0; found < count && found < ring->nr_members; found++)
		best[found] = search_ring(ring, hash, best, found);
	return found;
}
