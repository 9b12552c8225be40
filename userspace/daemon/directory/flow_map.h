/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash table indexed by struct flow_key. Clients control the keys, so the
 * hash function has a random secret.
 */
#ifndef _RINGLBD_DIRECTORY_FLOW_MAP_H
#define _RINGLBD_DIRECTORY_FLOW_MAP_H

#include "record.h"

/* Must be the first member of each item. */
struct flow_map_node {
	struct flow_map_node *next;
	struct flow_key key;
};

struct flow_map {
	struct flow_map_node **buckets;
	u32 nr_buckets; /* a power of two; never shrinks */
	u32 count;
	__le64 secret[2];
};

/* Returns false if out of memory. */
[[nodiscard]] bool flow_map_init(struct flow_map *map);
/* Also frees the items. */
void flow_map_exit(struct flow_map *map);

void *flow_map_find(const struct flow_map *map, const struct flow_key *key);
/*
 * Inserts a zeroed item of @size bytes for @key, which must be absent. Returns
 * nullptr if out of memory.
 */
[[nodiscard]] void *flow_map_add(struct flow_map *map,
				 const struct flow_key *key, size_t size);
/* Also frees the item. */
void flow_map_remove(struct flow_map *map, struct flow_map_node *node);

/* A visitor may remove the @item that it is passed, but no other. */
typedef void flow_map_visitor_fn(void *ctx, void *item);

/* Visits the items of the buckets in [@first, @end). */
void flow_map_visit_buckets(const struct flow_map *map, u32 first, u32 end,
			    flow_map_visitor_fn *visit, void *ctx);

static inline void flow_map_visit_all(const struct flow_map *map,
				      flow_map_visitor_fn *visit, void *ctx)
{
	flow_map_visit_buckets(map, 0, map->nr_buckets, visit, ctx);
}

#endif /* _RINGLBD_DIRECTORY_FLOW_MAP_H */
