/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An immutable set of the gateways that are up, with the consistent-hash ring
 * that selects each key's owners: the gateways that store its directory entry.
 */
#ifndef _RINGLBD_DIRECTORY_MEMBERSHIP_H
#define _RINGLBD_DIRECTORY_MEMBERSHIP_H

#include <ringlb/ring.h>

#include "record.h"

static constexpr u32 MAX_GATEWAYS = 4096;
/* The most owners of one key. */
static constexpr u32 MAX_COPIES = 8;
static constexpr u16 NO_MEMBER = UINT16_MAX;

static_assert(MAX_GATEWAYS <= NO_MEMBER, "a member's index is a u16");

struct member {
	struct ringlb_endpoint address;
	u64 instance; /* a random ID, new each time the member's node starts */
	u64 session; /* changes whenever the member may have missed records */
};

struct membership {
	struct ringlb_ring *ring;
	u16 *by_instance; /* indices into @members, sorted by instance */
	u32 count;
	struct member members[]; /* sorted by address */
};

/* Returns nullptr if out of memory. */
[[nodiscard]] struct membership *membership_alloc(const struct member *members,
						  u32 count);
void membership_free(struct membership *membership);

/*
 * Stores the indices of up to @count owners of @key in @owners, and returns how
 * many it stored. @count is at most MAX_COPIES + 1.
 */
u32 membership_get_owners(const struct membership *membership,
			  const struct flow_key *key, u16 *owners, u32 count);

/* Both return an index into @membership->members, or NO_MEMBER. */
u16 membership_find_address(const struct membership *membership,
			    const struct ringlb_endpoint *address);
u16 membership_find_instance(const struct membership *membership, u64 instance);

#endif /* _RINGLBD_DIRECTORY_MEMBERSHIP_H */
