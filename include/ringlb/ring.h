/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mapping from flows to backends, as docs/design.md specifies it. The
 * module and userspace both compile kmod/scheduler/ring.c.
 */
#ifndef _RINGLB_RING_H
#define _RINGLB_RING_H

#include <ringlb/env.h>
#include <ringlb/netlink.h>

#define RINGLB_MAPPING_VERSION 1
#define RINGLB_RING_NODES 512

/* An IPv4 address is stored IPv4-mapped, here and in all other structures. */
struct ringlb_endpoint {
	struct in6_addr addr;
	__be16 port;
};

#define RINGLB_ENDPOINT_LEN (sizeof(struct in6_addr) + sizeof(__be16))

static inline int ringlb_endpoint_cmp(const struct ringlb_endpoint *a,
				      const struct ringlb_endpoint *b)
{
	return memcmp(a, b, RINGLB_ENDPOINT_LEN);
}

/* The parameters with which one service computes its flow hashes. */
struct ringlb_hasher {
	__le64 key[2];
	enum ringlb_hash hash;
	bool v6;
};

void ringlb_hasher_init(struct ringlb_hasher *hasher,
			const u8 key[RINGLB_KEY_LEN], enum ringlb_hash hash,
			u8 protocol, const struct in6_addr *vip);

static inline u64 ringlb_hasher_run(const struct ringlb_hasher *hasher,
				    const struct in6_addr *client,
				    __be16 client_port, __be16 vip_port)
{
	struct {
		struct in6_addr addr;
		__be16 ports[2];
	} data = { *client, { client_port, vip_port } };
	const u8 *v4 = (const u8 *)&data + 12;

	if (hasher->hash == RINGLB_HASH_SOURCE)
		return hasher->v6 ? ringlb_siphash(&data, 16, hasher->key) :
				    ringlb_siphash(v4, 4, hasher->key);
	return hasher->v6 ? ringlb_siphash(&data, 20, hasher->key) :
			    ringlb_siphash(v4, 8, hasher->key);
}

struct ringlb_member {
	u64 seed;
	u32 weight; /* from 1 to RINGLB_MAX_WEIGHT * RINGLB_RAMP_FULL */
};

u64 ringlb_member_seed(const u8 key[RINGLB_KEY_LEN],
		       const struct ringlb_endpoint *endpoint);
/* The position, below 2^48, of the node in @arc of the member with @seed. */
u64 ringlb_member_node(u64 seed, u32 arc);

struct ringlb_ring;

/*
 * Takes 1 to RINGLB_MAX_SERVICE_BACKENDS members in ringlb_endpoint_cmp()
 * order; lookups return indices into @members. Returns NULL if out of memory.
 */
struct ringlb_ring *ringlb_ring_alloc(const struct ringlb_member *members,
				      u32 count);
void ringlb_ring_free(struct ringlb_ring *ring);
/* An upper bound of the bytes that a ring of @count members takes. */
size_t ringlb_ring_estimate_size(u32 count);

/* Call before a lookup of @hash if @ring is unlikely to be in the CPU cache. */
void ringlb_ring_prefetch(const struct ringlb_ring *ring, u64 hash);
u32 ringlb_ring_lookup(const struct ringlb_ring *ring, u64 hash);
/* Writes up to @count member indices to @best, in order. Returns how many. */
u32 ringlb_ring_rank(const struct ringlb_ring *ring, u64 hash, u32 *best,
		     u32 count);

#endif /* _RINGLB_RING_H */
