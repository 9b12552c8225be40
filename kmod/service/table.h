/* SPDX-License-Identifier: GPL-2.0 */
/* Service lookup by address: by hash for one port, by bisection for a range. */
#ifndef _RINGLB_SERVICE_TABLE_H
#define _RINGLB_SERVICE_TABLE_H

#include "base/hash.h"
#include "service/service.h"

/**
 * struct ringlb_service_table - an immutable index of a namespace's services
 * @rcu: for freeing
 * @count: of @services
 * @services: sorted by key. Single ports and ranges are ordered separately, so
 *	that no two entries overlap.
 * @has_ranges: some service has more than one port
 * @shift: converts a hash to an index in @slots
 * @mask: the number of @slots, less one
 * @slots: the services that have one port, hashed with linear probing
 */
struct ringlb_service_table {
	struct rcu_head rcu;
	u32 count;
	struct ringlb_service **services;
	bool has_ranges;
	u32 shift, mask;
	struct ringlb_service *slots[];
};

struct ringlb_service *
ringlb_service_find_by_key(struct ringlb_net *lb,
			   const struct ringlb_service_key *key);
struct ringlb_service *
ringlb_service_match_range(const struct ringlb_service_table *table,
			   struct ringlb_tuple tuple);
struct ringlb_service_table *
ringlb_service_table_merge(const struct ringlb_service_table *old,
			   struct ringlb_service **added, u32 nr_added,
			   u32 count, struct ringlb_service **conflict);

/* Under RCU or &ringlb_net.mutex. NULL if the namespace has no services. */
static inline struct ringlb_service_table *
ringlb_get_service_table(const struct ringlb_net *lb)
{
	return ringlb_dereference(lb, lb->service_table);
}

/* Whether the single-port @key matches the destination of @tuple. */
static inline bool ringlb_key_matches(const struct ringlb_service_key *key,
				      const struct ringlb_tuple *tuple, bool v6)
{
	return key->port_min == ntohs(tuple->dport) && key->v6 == v6 &&
	       ringlb_words_equal(ringlb_addr_words(&key->vip, v6),
				  ringlb_addr_words(&tuple->daddr, v6), v6) &&
	       key->proto == tuple->proto && key->vrf == tuple->vrf;
}

/* The index of the slot whose service matches @tuple, or of a free slot. */
static inline u32
ringlb_service_table_find_slot(const struct ringlb_service_table *table,
			       const struct ringlb_tuple *tuple, bool v6)
{
	u32 index = ringlb_hash_destination(tuple, v6) >> table->shift;

	for (;; index++) {
		const struct ringlb_service *service =
			table->slots[index & table->mask];

		if (!service || ringlb_key_matches(&service->key, tuple, v6))
			return index & table->mask;
	}
}

/* The service for a client's @tuple. A single port has priority over a range. */
static inline struct ringlb_service *
ringlb_service_match(const struct ringlb_net *lb,
		     const struct ringlb_tuple *tuple, bool v6)
{
	const struct ringlb_service_table *table = ringlb_get_service_table(lb);

	if (unlikely(!table))
		return NULL;
	return table->slots[ringlb_service_table_find_slot(table, tuple, v6)] ?:
		       ringlb_service_match_range(table, *tuple);
}

#endif /* _RINGLB_SERVICE_TABLE_H */
