// SPDX-License-Identifier: GPL-2.0
/* Builds a service's ring with the code that the module also compiles. */
#include "lib/mapping/mapping.h"

int mapping_init(struct mapping *mapping, const struct service *service,
		 struct error *err)
{
	struct ringlb_member *members;

	memset(mapping, 0, sizeof(*mapping));
	ringlb_hasher_init(&mapping->hasher, service->hash_key, service->hash,
			   service->protocol, &service->vip.addr);
	if (!service_sum_ring_weights(service))
		return 0;

	members = calloc(service->nr_backends, sizeof(*members));
	mapping->members =
		calloc(service->nr_backends, sizeof(*mapping->members));
	if (members && mapping->members) {
		for (u32 i = 0; i < service->nr_backends; i++) {
			const struct backend *backend = &service->backends[i];

			if (!backend->ring_weight)
				continue;
			members[mapping->count] = (struct ringlb_member){
				ringlb_member_seed(service->hash_key,
						   &backend->endpoint),
				backend->ring_weight,
			};
			mapping->members[mapping->count++] = backend;
		}
		mapping->ring = ringlb_ring_alloc(members, mapping->count);
	}
	free(members);
	if (mapping->ring)
		return 0;
	mapping_free(mapping);
	return error_set_no_memory(err);
}

void mapping_free(struct mapping *mapping)
{
	ringlb_ring_free(mapping->ring);
	free(mapping->members);
	memset(mapping, 0, sizeof(*mapping));
}

const struct backend *mapping_select_backend(const struct mapping *mapping,
					     u64 hash)
{
	if (!mapping->ring)
		return nullptr;
	return mapping->members[ringlb_ring_lookup(mapping->ring, hash)];
}

const struct backend *mapping_lookup(const struct mapping *mapping,
				     const struct ringlb_endpoint *client,
				     __be16 vip_port)
{
	return mapping_select_backend(
		mapping, ringlb_hasher_run(&mapping->hasher, &client->addr,
					   client->port, vip_port));
}

static enum ringlb_tier get_tier(const struct service *service,
				 const struct backend *backend)
{
	return ringlb_tier_of(backend->weight, backend->drain,
			      backend->backup != service->failed_over,
			      backend->health);
}

void service_compute_weights(struct service *service)
{
	enum ringlb_tier best_tier = RINGLB_TIER_NEVER;
	struct backend *backends = service->backends;
	bool serves;

	for (u32 i = 0; i < service->nr_backends; i++)
		if (get_tier(service, &backends[i]) < best_tier)
			best_tier = get_tier(service, &backends[i]);
	serves = ringlb_tier_serves(best_tier, service->when_all_down);
	for (u32 i = 0; i < service->nr_backends; i++)
		backends[i].ring_weight =
			serves && get_tier(service, &backends[i]) == best_tier ?
				backends[i].weight * backends[i].ramp :
				0;
}

u64 service_sum_ring_weights(const struct service *service)
{
	u64 total = 0;

	for (u32 i = 0; i < service->nr_backends; i++)
		total += service->backends[i].ring_weight;
	return total;
}
