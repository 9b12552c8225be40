// SPDX-License-Identifier: GPL-2.0
/* The ring and its reference implementation match the golden vectors. */
#include <arpa/inet.h>

#include "golden.h"
#include "kselftest_harness.h"
#include "reference.h"

static struct in6_addr parse_address(const char *text)
{
	struct in6_addr addr = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (inet_pton(AF_INET, text, addr.s6_addr + 12) != 1 &&
	    inet_pton(AF_INET6, text, &addr) != 1)
		abort();
	return addr;
}

static void check_service(struct __test_metadata *_metadata,
			  const struct golden_service *service)
{
	struct ringlb_member members[GOLDEN_BACKENDS];
	const struct in6_addr vip = parse_address(service->vip);
	const u8 *key = (const u8 *)service->key;
	struct ringlb_hasher hasher;
	struct ringlb_ring *ring;
	u32 count;

	for (count = 0; service->backends[count].address; count++) {
		const struct golden_backend *b = &service->backends[count];
		struct ringlb_endpoint endpoint = { parse_address(b->address),
						    htons(b->port) };

		members[count].seed = ringlb_member_seed(key, &endpoint);
		members[count].weight = b->weight;
		EXPECT_EQ(ref_compute_seed(key, &endpoint.addr, b->port),
			  members[count].seed);
	}
	ring = ringlb_ring_alloc(members, count);
	ASSERT_NE(NULL, ring);
	ringlb_hasher_init(&hasher, key, service->hash, service->protocol,
			   &vip);

	for (int i = 0; i < GOLDEN_FLOWS; i++) {
		const struct golden_flow *flow = &service->flows[i];
		const struct in6_addr client = parse_address(flow->client);
		u32 order[GOLDEN_BACKENDS];
		u64 hash;

		hash = ringlb_hasher_run(&hasher, &client,
					 htons(flow->client_port),
					 htons(flow->vip_port));
		EXPECT_EQ(flow->hash, hash);
		EXPECT_EQ(flow->primary, ringlb_ring_lookup(ring, hash));
		ringlb_ring_rank(ring, hash, order, 2);
		EXPECT_EQ(flow->secondary, order[1]);

		hash = ref_compute_hash(key, service->hash, service->protocol,
					&vip, flow->vip_port, &client,
					flow->client_port);
		EXPECT_EQ(flow->hash, hash);
		ref_rank_members(members, count, hash, order);
		EXPECT_EQ(flow->primary, order[0]);
		EXPECT_EQ(flow->secondary, order[1]);
	}
	ringlb_ring_free(ring);
}

/* The worked example in the SipHash paper's appendix. */
TEST(siphash)
{
	__le64 key[2];
	u8 bytes[16];

	for (int i = 0; i < 16; i++)
		bytes[i] = i;
	memcpy(key, bytes, sizeof(key));
	EXPECT_EQ(0xa129ca6149be45e5, siphash24(bytes, bytes, 15));
	EXPECT_EQ(0xa129ca6149be45e5, ringlb_siphash(bytes, 15, key));
}

TEST(vectors)
{
	EXPECT_EQ(1, RINGLB_MAPPING_VERSION);
	EXPECT_STREQ(golden_services[0].key, RINGLB_DEFAULT_KEY);
	for (size_t i = 0; i < GOLDEN_SERVICES; i++)
		check_service(_metadata, &golden_services[i]);
}

/* Enough lookups to detect a change that moves one flow hash in 10,000. */
TEST(digest)
{
	u64 state = 1, digest = 0;
	struct ringlb_member members[24];
	struct ringlb_ring *ring;

	for (u32 i = 0; i < ARRAY_SIZE(members); i++) {
		members[i].seed = splitmix(&state);
		members[i].weight = 65535 >> (i * 2 / 3);
	}
	ring = ringlb_ring_alloc(members, ARRAY_SIZE(members));
	ASSERT_NE(NULL, ring);
	for (int i = 0; i < 100000; i++)
		digest = digest * 31 +
			 ringlb_ring_lookup(ring, splitmix(&state));
	EXPECT_EQ(0x39ee068983c775a6, digest);
	ringlb_ring_free(ring);
}

TEST_HARNESS_MAIN
