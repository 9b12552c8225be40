/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reference implementation of the mapping in docs/design.md. It is not
 * optimized, and shares no code with the module's ring.
 */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <ringlb/ring.h>

#include "siphash.h"

constexpr u64 REF_PROBE_STEP = 0xd1342543de82ef95;
constexpr u64 REF_MASK = (1ULL << 48) - 1;

/* splitmix64, which also serves the tests as their seeded generator. */
static inline u64 splitmix(u64 *state)
{
	u64 z = *state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
	return z ^ (z >> 31);
}

static inline u8 *ref_put_port(u8 *to, u16 port)
{
	to[0] = port >> 8;
	to[1] = port & 0xff;
	return to + 2;
}

static inline u64 ref_compute_seed(const u8 *key, const struct in6_addr *addr,
				   u16 port)
{
	u8 data[18];

	memcpy(data, addr, 16);
	ref_put_port(data + 16, port);
	return siphash24(key, data, sizeof(data));
}

static inline u64 ref_compute_hash(const u8 *key, enum ringlb_hash hash,
				   u8 protocol, const struct in6_addr *vip,
				   u16 vip_port, const struct in6_addr *client,
				   u16 client_port)
{
	size_t len = IN6_IS_ADDR_V4MAPPED(vip) ? 4 : 16;
	u8 data[20], flow_key[16];

	memcpy(data, vip, 16);
	data[16] = protocol;
	for (size_t half = 0; half < 2; half++) {
		data[17] = half;
		put_le64(flow_key + 8 * half, siphash24(key, data, 18));
	}

	memcpy(data, client->s6_addr + 16 - len, len);
	if (hash == RINGLB_HASH_SOURCE)
		return siphash24(key, data, len);
	ref_put_port(ref_put_port(data + len, client_port), vip_port);
	return siphash24(flow_key, data, len + 4);
}

static inline u64 ref_get_node(u64 seed, u64 arc)
{
	u64 state = seed + arc * 0x9e3779b97f4a7c15ULL;

	return arc << 39 | splitmix(&state) >> 25;
}

static inline u64 ref_compute_score(u64 seed, u64 hash)
{
	u64 probes[16], distance = REF_MASK;

	for (int k = 0; k < 16; k++) {
		hash *= REF_PROBE_STEP;
		probes[k] = hash >> 16;
	}
	for (int arc = 0; arc < 512; arc++) {
		u64 node = ref_get_node(seed, arc);

		for (int k = 0; k < 16; k++)
			if (((node - probes[k]) & REF_MASK) < distance)
				distance = (node - probes[k]) & REF_MASK;
	}
	return distance + (distance >> 20) * (distance >> 20);
}

/* Sorts the member indexes into @order, best first. */
static inline void ref_rank_members(const struct ringlb_member *members,
				    u32 count, u64 hash, u32 *order)
{
	unsigned __int128 scores[count];

	for (u32 i = 0; i < count; i++) {
		u32 position = i;

		scores[i] = ref_compute_score(members[i].seed, hash);
		for (; position; position--) {
			u32 other = order[position - 1];

			if (scores[i] * members[other].weight >=
			    scores[other] * members[i].weight)
				break;
			order[position] = other;
		}
		order[position] = i;
	}
}

#endif /* REFERENCE_H */
