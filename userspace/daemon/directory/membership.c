// SPDX-License-Identifier: GPL-2.0
/* Builds a membership's ring and indices, and searches them. */
#include "membership.h"

/*
 * Fixed by the protocol. It is independent of the cluster's shared key, so that
 * rotating that key moves no entry.
 */
static const union {
	u8 bytes[RINGLB_KEY_LEN];
	__le64 words[2];
} ring_key = { .bytes = { 'r', 'i', 'n', 'g', 'l', 'b', ' ', 'c', 'l', 'u', 's',
			  't', 'e', 'r', ' ', '1' } };

static_assert(!offsetof(struct member, address),
	      "compare_addresses() takes a member as its address");

static int compare_addresses(const void *a, const void *b)
{
	return ringlb_endpoint_cmp(a, b);
}

/* @a and @b point to indices into the array @arg. */
static int compare_instances(const void *a, const void *b, void *arg)
{
	const struct member *members = arg;
	u64 left = members[*(const u16 *)a].instance;
	u64 right = members[*(const u16 *)b].instance;

	return (left > right) - (left < right);
}

static struct ringlb_ring *build_ring(const struct membership *membership)
{
	struct ringlb_member ring_members[MAX_GATEWAYS];

	for (u32 i = 0; i < membership->count; i++) {
		ring_members[i].seed = ringlb_member_seed(
			ring_key.bytes, &membership->members[i].address);
		ring_members[i].weight = 1;
	}
	return ringlb_ring_alloc(ring_members, membership->count);
}

struct membership *membership_alloc(const struct member *members, u32 count)
{
	const size_t members_size = count * sizeof(*members);
	struct membership *membership;

	membership = malloc(sizeof(*membership) + members_size +
			    count * sizeof(u16));
	if (!membership)
		return nullptr;
	membership->count = count;
	memcpy(membership->members, members, members_size);
	qsort(membership->members, count, sizeof(*members), compare_addresses);

	membership->by_instance = (u16 *)(membership->members + count);
	for (u32 i = 0; i < count; i++)
		membership->by_instance[i] = i;
	qsort_r(membership->by_instance, count, sizeof(u16), compare_instances,
		membership->members);

	membership->ring = build_ring(membership);
	if (membership->ring)
		return membership;
	free(membership);
	return nullptr;
}

void membership_free(struct membership *membership)
{
	if (membership)
		ringlb_ring_free(membership->ring);
	free(membership);
}

u32 membership_get_owners(const struct membership *membership,
			  const struct flow_key *key, u16 *owners, u32 count)
{
	u32 ranked[MAX_COPIES + 1];
	u64 hash;

	if (count >= membership->count) {
		for (u32 i = 0; i < membership->count; i++)
			owners[i] = i;
		return membership->count;
	}
	hash = ringlb_siphash(key, FLOW_KEY_LEN, ring_key.words);
	count = ringlb_ring_rank(membership->ring, hash, ranked, count);
	for (u32 i = 0; i < count; i++)
		owners[i] = ranked[i];
	return count;
}

u16 membership_find_address(const struct membership *membership,
			    const struct ringlb_endpoint *address)
{
	const struct member *found = bsearch(address, membership->members,
					     membership->count, sizeof(*found),
					     compare_addresses);

	return found ? found - membership->members : NO_MEMBER;
}

u16 membership_find_instance(const struct membership *membership, u64 instance)
{
	u32 low = 0, high = membership->count;

	while (low < high) {
		u32 middle = (low + high) / 2;
		u16 index = membership->by_instance[middle];

		if (membership->members[index].instance == instance)
			return index;
		if (membership->members[index].instance < instance)
			low = middle + 1;
		else
			high = middle;
	}
	return NO_MEMBER;
}
