/* SPDX-License-Identifier: GPL-2.0 */
/* Computes a service's client-to-backend mapping as the module does. */
#ifndef _RINGLB_LIB_MAPPING_MAPPING_H
#define _RINGLB_LIB_MAPPING_MAPPING_H

#include "lib/model/service.h"

struct mapping {
	struct ringlb_hasher hasher;
	struct ringlb_ring *ring; /* null if no backend is eligible */
	const struct backend **members; /* indexed by ring member */
	u32 count; /* of @members */
};

/* Uses each backend's ring_weight. @service must outlive @mapping. */
[[nodiscard]] int mapping_init(struct mapping *mapping,
			       const struct service *service,
			       struct error *err);
void mapping_free(struct mapping *mapping);
/* These two return nullptr if no backend is eligible. */
const struct backend *mapping_select_backend(const struct mapping *mapping,
					     u64 hash);
const struct backend *mapping_lookup(const struct mapping *mapping,
				     const struct ringlb_endpoint *client,
				     __be16 vip_port);

/*
 * Sets each backend's ring_weight as the module would, for a service that was
 * read from a file.
 */
void service_compute_weights(struct service *service);
u64 service_sum_ring_weights(const struct service *service);

/* The expected fraction of new flows. @total is service_sum_ring_weights(). */
static inline double backend_get_share(const struct backend *backend, u64 total)
{
	return total ? (double)backend->ring_weight / (double)total : 0;
}

#endif /* _RINGLB_LIB_MAPPING_MAPPING_H */
