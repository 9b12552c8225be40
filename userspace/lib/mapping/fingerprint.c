// SPDX-License-Identifier: GPL-2.0
/* Digests of a service's mapping, for comparison between gateways. */
#include <inttypes.h>
#include <sodium/crypto_generichash.h>
#include <stdio.h>

#include "lib/mapping/fingerprint.h"

static u32 compute_gcd(u32 a, u32 b)
{
	return b ? compute_gcd(b, a % b) : a;
}

static u32 get_weight(const struct backend *backend, bool use_ring_weights)
{
	if (use_ring_weights)
		return backend->ring_weight;
	return backend->drain ? 0 : backend->weight;
}

/*
 * Returns the first 8 bytes of a 16-byte BLAKE2b digest of the mapping's
 * inputs. Weights are divided by their GCD, since only their ratios matter.
 * Gateways of different versions compare the result, so the input format must
 * not change.
 */
static u64 compute_fingerprint(const struct service *service,
			       bool use_ring_weights)
{
	const u8 header[] = { RINGLB_MAPPING_VERSION, service->hash,
			      service->protocol };
	crypto_generichash_state state;
	u32 divisor = 0;
	__be64 digest[2];

	crypto_generichash_init(&state, nullptr, 0, sizeof(digest));
	crypto_generichash_update(&state, header, sizeof(header));
	crypto_generichash_update(&state, service->hash_key, RINGLB_KEY_LEN);
	crypto_generichash_update(&state, (const u8 *)&service->vip,
				  sizeof(service->vip));

	for (u32 i = 0; i < service->nr_backends; i++)
		divisor = compute_gcd(get_weight(&service->backends[i],
						 use_ring_weights),
				      divisor);
	for (u32 i = 0; divisor && i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];
		u32 weight = get_weight(backend, use_ring_weights) / divisor;
		__be32 word = htonl(weight |
				    (u32)(!use_ring_weights && backend->backup)
					    << 31);

		if (!weight)
			continue;
		crypto_generichash_update(&state,
					  (const u8 *)&backend->endpoint,
					  RINGLB_ENDPOINT_LEN);
		crypto_generichash_update(&state, (const u8 *)&word,
					  sizeof(word));
	}
	crypto_generichash_final(&state, (u8 *)digest, sizeof(digest));
	return be64toh(digest[0]);
}

u64 service_get_fingerprint(const struct service *service)
{
	return compute_fingerprint(service, true);
}

u64 service_get_config_fingerprint(const struct service *service)
{
	return compute_fingerprint(service, false);
}

struct text fingerprint_format(u64 fingerprint)
{
	struct text text;

	snprintf(text.s, sizeof(text), "%016" PRIx64, fingerprint);
	return text;
}
