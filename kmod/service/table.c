// SPDX-License-Identifier: GPL-2.0
/* Builds the service table, and searches its sorted array. */
#include <linux/bsearch.h>
#include <linux/sort.h>

#include "service/table.h"

#define SLOTS_PER_SERVICE 4

/* A key to search for, either among the ranges or among the single ports. */
struct search_key {
	struct ringlb_service_key key;
	bool is_range;
};

#define COMPARE_UNEQUAL(a, b) ((a) < (b) ? -1 : 1)

/* Compares a &struct search_key with an element of services; 0 on overlap. */
static int compare_search_key(const void *left, const void *right)
{
	const struct ringlb_service *const *service = right;
	const struct search_key *search = left;
	const struct ringlb_service_key *a = &search->key,
					*b = &(*service)->key;

	/* Faster than memcmp(), since VIPs usually differ in their last word. */
	for (int i = 3; i >= 0; i--) {
		u32 word_a = ntohl(a->vip.s6_addr32[i]);
		u32 word_b = ntohl(b->vip.s6_addr32[i]);

		if (word_a != word_b)
			return COMPARE_UNEQUAL(word_a, word_b);
	}
	if (a->vrf != b->vrf)
		return COMPARE_UNEQUAL(a->vrf, b->vrf);
	if (a->proto != b->proto)
		return COMPARE_UNEQUAL(a->proto, b->proto);
	if (search->is_range != ringlb_key_is_range(b))
		return search->is_range ? 1 : -1;
	if (a->port_max < b->port_min)
		return -1;
	return a->port_min > b->port_max;
}

static int compare_services(const void *left, const void *right)
{
	const struct ringlb_service *const *service = left;
	const struct ringlb_service_key *key = &(*service)->key;
	struct search_key search = { *key, ringlb_key_is_range(key) };

	return compare_search_key(&search, right);
}

static struct ringlb_service *
find_overlapping(const struct ringlb_service_table *table,
		 const struct search_key *search)
{
	struct ringlb_service **found;

	found = __inline_bsearch(search, table->services, table->count,
				 sizeof(table->services[0]),
				 compare_search_key);
	/* An IPv6 packet can have an IPv4-mapped destination. */
	return found && (*found)->key.v6 == search->key.v6 ? *found : NULL;
}

/* The committed service that has exactly @key, or NULL. */
struct ringlb_service *
ringlb_service_find_by_key(struct ringlb_net *lb,
			   const struct ringlb_service_key *key)
{
	const struct ringlb_service_table *table = ringlb_get_service_table(lb);
	struct search_key search = { *key, ringlb_key_is_range(key) };
	struct ringlb_service *service =
		table ? find_overlapping(table, &search) : NULL;

	return service && ringlb_key_equal(&service->key, key) ? service : NULL;
}

/* @tuple is passed by value, so that the caller's can stay in registers. */
struct ringlb_service *
ringlb_service_match_range(const struct ringlb_service_table *table,
			   struct ringlb_tuple tuple)
{
	u16 port = ntohs(tuple.dport);
	struct search_key search = {
		.key = { tuple.daddr, tuple.vrf, port, port, tuple.proto,
			 tuple.v6 },
		.is_range = true,
	};

	return table->has_ranges ? find_overlapping(table, &search) : NULL;
}

static struct ringlb_service_table *alloc_table(u32 count)
{
	u32 nr_slots = roundup_pow_of_two(SLOTS_PER_SERVICE * count);
	struct ringlb_service_table *table;

	table = kvzalloc(struct_size(table, slots, nr_slots + count),
			 GFP_KERNEL);
	if (!table)
		return NULL;
	table->shift = 32 - ilog2(nr_slots);
	table->mask = nr_slots - 1;
	table->services = table->slots + nr_slots;
	return table;
}

static void append_service(struct ringlb_service_table *table,
			   struct ringlb_service *service)
{
	const struct ringlb_service_key *key = &service->key;
	struct ringlb_tuple tuple = { .daddr = key->vip,
				      .dport = htons(key->port_min),
				      .proto = key->proto,
				      .vrf = key->vrf };

	table->services[table->count++] = service;
	if (ringlb_key_is_range(key))
		table->has_ranges = true;
	else
		table->slots[ringlb_service_table_find_slot(table, &tuple,
							    key->v6)] = service;
}

/**
 * ringlb_service_table_merge - build the table that results from a transaction
 * @old: the current table, or NULL. Its deleted services are omitted.
 * @added: the new services, which this function sorts
 * @nr_added: their number
 * @count: the number of services in the result
 * @conflict: on -EADDRINUSE, a new service whose ports overlap another's
 *
 * Return: the table, or an ERR_PTR().
 */
struct ringlb_service_table *
ringlb_service_table_merge(const struct ringlb_service_table *old,
			   struct ringlb_service **added, u32 nr_added,
			   u32 count, struct ringlb_service **conflict)
{
	u32 nr_old = old ? old->count : 0, i = 0, j = 0;
	struct ringlb_service_table *table;

	sort(added, nr_added, sizeof(*added), compare_services, NULL);
	for (u32 k = 1; k < nr_added; k++) {
		if (compare_services(&added[k - 1], &added[k]) >= 0) {
			/* Report the one that was requested later. */
			*conflict = added[k - (added[k - 1]->pending.seq >
					       added[k]->pending.seq)];
			return ERR_PTR(-EADDRINUSE);
		}
	}

	table = alloc_table(count);
	if (!table)
		return ERR_PTR(-ENOMEM);

	while (i < nr_old || j < nr_added) {
		int order = i < nr_old ? -1 : 1;

		if (i < nr_old && !old->services[i]->pending.present) {
			i++;
			continue;
		}
		if (i < nr_old && j < nr_added)
			order = compare_services(&old->services[i], &added[j]);
		if (!order) {
			*conflict = added[j];
			kvfree(table);
			return ERR_PTR(-EADDRINUSE);
		}
		append_service(table,
			       order < 0 ? old->services[i++] : added[j++]);
	}
	return table;
}
