// SPDX-License-Identifier: GPL-2.0
/* Which settings and states make gateways disagree. */
#include "kselftest_harness.h"

#include "daemon/cluster/digests.h"
#include "lib/mapping/fingerprint.h"

static struct service make_service(void)
{
	struct service service;

	service_init(&service);
	service.protocol = IPPROTO_TCP;
	service.vip.port = htons(80);
	service.vip.port_max = htons(80);
	return service;
}

static u64 get_digest(const struct service *service, int type)
{
	u64 digests[NR_DIGESTS] = {};

	digests_update(digests, service, 1);
	return digests[type];
}

static u64 hash_bytes(const void *data, size_t len, u64 seed)
{
	const __le64 key[2] = { htole64(seed) };

	return ringlb_siphash(data, len, key);
}

/* This repeats the computation of release 0.1.2, which lacks the failover keywords. */
TEST(the_defaults_agree_with_an_older_peer)
{
	const struct service service = make_service();
	const __be32 options[] = { htonl(service.mode), htonl(service.gue_port),
				   htonl(service.when_all_down) };
	const u64 key_hash = hash_bytes(&service.vip, sizeof(service.vip),
					hash_bytes("", 0, IPPROTO_TCP));

	EXPECT_EQ(hash_bytes(options, sizeof(options),
			     key_hash ^
				     service_get_config_fingerprint(&service)),
		  get_digest(&service, DIGEST_CONFIG));
	EXPECT_EQ(0, get_digest(&service, DIGEST_HEALTH));
}

TEST(each_combination_of_failover_keywords_has_its_own_digest)
{
	u64 digests[4];

	for (u32 i = 0; i < ARRAY_SIZE(digests); i++) {
		struct service service = make_service();

		service.on_down = i % 2 ? RINGLB_ON_DOWN_RESET :
					  RINGLB_ON_DOWN_KEEP;
		service.failback = i / 2;
		digests[i] = get_digest(&service, DIGEST_CONFIG);
		for (u32 j = 0; j < i; j++)
			EXPECT_NE(digests[j], digests[i]);
		EXPECT_EQ(0, get_digest(&service, DIGEST_HEALTH));
	}
}

/* That keyword affects no flow's backend, so gateways can change it in turn. */
TEST(the_firewall_keyword_may_differ)
{
	struct service service = make_service();
	const u64 before = get_digest(&service, DIGEST_CONFIG);

	service.firewall = RINGLB_FIREWALL_NEW_FLOWS;
	EXPECT_EQ(before, get_digest(&service, DIGEST_CONFIG));
}

TEST(a_failover_changes_only_the_health_digest_until_it_ends)
{
	struct service before = make_service(), after;
	u64 digests[NR_DIGESTS] = {};

	before.failback = false;
	after = before;
	after.failed_over = true;
	digests_update(digests, &after, 1);
	EXPECT_EQ(get_digest(&before, DIGEST_CONFIG), digests[DIGEST_CONFIG]);
	EXPECT_NE(0, digests[DIGEST_HEALTH]);
	digests_update(digests, &after, -1);
	digests_update(digests, &before, 1);
	EXPECT_EQ(get_digest(&before, DIGEST_CONFIG), digests[DIGEST_CONFIG]);
	EXPECT_EQ(0, digests[DIGEST_HEALTH]);
}

TEST_HARNESS_MAIN
