// SPDX-License-Identifier: GPL-2.0
/* Hashes the settings and the state on which all gateways must agree. */
#include "digests.h"

#include "lib/mapping/fingerprint.h"

static u64 hash_bytes(const void *data, size_t len, u64 seed)
{
	const __le64 key[2] = { htole64(seed) };

	return ringlb_siphash(data, len, key);
}

void digests_update(u64 digests[static NR_DIGESTS],
		    const struct service *service, int sign)
{
	const __be32 options[] = { htonl(service->mode),
				   htonl(service->gue_port),
				   htonl(service->when_all_down) };
	const u8 failover_options[] = { service->on_down, service->failback };
	u64 key_hash = hash_bytes(service->vrf, strlen(service->vrf),
				  service->protocol);
	u64 config_hash;

	key_hash = hash_bytes(&service->vip, sizeof(service->vip), key_hash);
	config_hash =
		hash_bytes(options, sizeof(options),
			   key_hash ^ service_get_config_fingerprint(service));
	/* The defaults are not hashed, so that an older peer's digest matches. */
	if (service->on_down != RINGLB_ON_DOWN_KEEP || !service->failback)
		config_hash = hash_bytes(failover_options,
					 sizeof(failover_options), config_hash);
	digests[DIGEST_CONFIG] += sign * config_hash;

	if (service->failed_over)
		digests[DIGEST_HEALTH] += sign * key_hash;

	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];

		if (backend->health == RINGLB_HEALTH_DOWN ||
		    backend->health == RINGLB_HEALTH_PENDING)
			digests[DIGEST_HEALTH] +=
				sign * hash_bytes(&backend->endpoint,
						  RINGLB_ENDPOINT_LEN,
						  key_hash);
	}
}
