// SPDX-License-Identifier: GPL-2.0
/* Estimates how much of a mapping a configuration change alters. */
#include "lib/mapping/remap_estimate.h"
#include "lib/mapping/fingerprint.h"
#include "lib/mapping/mapping.h"

/* A backend's ring weight in the old and the new configuration. */
struct weight_change {
	u64 old, new;
};

static int compare_weight_ratios(const void *left, const void *right)
{
	const struct weight_change *a = left, *b = right;
	u64 x = a->new * b->old, y = b->new * a->old;

	return (x > y) - (x < y);
}

/*
 * For each flow hash, the ring selects the backend with the smallest ratio of a
 * pseudo-random distance to its weight. If the hash function is unchanged, so
 * are the distances, and backend i keeps a hash with probability
 *
 *	1 / (the sum over j of max(old_j / old_i, new_j / new_i)).
 *
 * With the backends sorted by new / old, the first term is the larger for
 * j <= i, and the second for j > i. If the hash function changes, the two
 * selections are independent.
 */
int service_estimate_remap(const struct service *old, const struct service *new,
			   double *moved, struct error *err)
{
	u64 old_total = service_sum_ring_weights(old);
	u64 new_total = service_sum_ring_weights(new);
	u64 old_prefix_sum = 0, new_suffix_sum = new_total;
	bool same_hash = old->hash == new->hash &&
			 !memcmp(old->hash_key, new->hash_key, RINGLB_KEY_LEN);
	struct weight_change *changes;
	double kept = 0;
	u32 count = 0;

	*moved = 0;
	if (service_get_fingerprint(old) == service_get_fingerprint(new) ||
	    (!old_total && !new_total))
		return 0;
	changes = calloc(old->nr_backends + 1, sizeof(*changes));
	if (!changes)
		return error_set_no_memory(err);
	for (u32 i = 0; i < old->nr_backends; i++) {
		const struct backend *old_backend = &old->backends[i];
		const struct backend *new_backend =
			service_find_backend(new, &old_backend->endpoint);

		if (old_backend->ring_weight)
			changes[count++] = (struct weight_change){
				old_backend->ring_weight,
				new_backend ? new_backend->ring_weight : 0
			};
	}
	qsort(changes, count, sizeof(*changes), compare_weight_ratios);

	for (const struct weight_change *change = changes;
	     change < changes + count; change++) {
		old_prefix_sum += change->old;
		new_suffix_sum -= change->new;
		if (change->new && same_hash)
			kept += 1 / ((double)old_prefix_sum / change->old +
				     (double)new_suffix_sum / change->new);
		else if (change->new)
			kept += (double)change->old / old_total * change->new /
				new_total;
	}
	free(changes);
	*moved = kept < 1 ? 1 - kept : 0;
	return 0;
}
