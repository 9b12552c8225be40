// SPDX-License-Identifier: GPL-2.0
/* A chained hash table that doubles when it has one item per bucket. */
#include <sodium/randombytes.h>
#include <stdckdint.h>

#include "flow_map.h"

static constexpr u32 INITIAL_BUCKETS = 64;

static struct flow_map_node **get_bucket(const struct flow_map *map,
					 const struct flow_key *key)
{
	u64 hash = ringlb_siphash(key, FLOW_KEY_LEN, map->secret);

	return &map->buckets[hash & (map->nr_buckets - 1)];
}

static void link_item(void *map, void *item)
{
	struct flow_map_node *node = item,
			     **bucket = get_bucket(map, &node->key);

	node->next = *bucket;
	*bucket = node;
}

static void free_item(void *, void *item)
{
	free(item);
}

[[nodiscard]] static bool resize_map(struct flow_map *map, u32 nr_buckets)
{
	struct flow_map_node **buckets = calloc(nr_buckets, sizeof(*buckets));
	struct flow_map old = *map;

	if (!buckets)
		return false;
	map->buckets = buckets;
	map->nr_buckets = nr_buckets;
	flow_map_visit_all(&old, link_item, map);
	free(old.buckets);
	return true;
}

bool flow_map_init(struct flow_map *map)
{
	*map = (struct flow_map){};
	randombytes_buf(map->secret, sizeof(map->secret));
	return resize_map(map, INITIAL_BUCKETS);
}

void flow_map_exit(struct flow_map *map)
{
	flow_map_visit_all(map, free_item, nullptr);
	free(map->buckets);
}

void *flow_map_find(const struct flow_map *map, const struct flow_key *key)
{
	struct flow_map_node *node = *get_bucket(map, key);

	while (node && !flow_key_equal(&node->key, key))
		node = node->next;
	return node;
}

void *flow_map_add(struct flow_map *map, const struct flow_key *key,
		   size_t size)
{
	struct flow_map_node *node;
	u32 doubled;

	if (map->count == map->nr_buckets &&
	    (ckd_mul(&doubled, map->nr_buckets, 2) ||
	     !resize_map(map, doubled)))
		return nullptr;
	node = calloc(1, size);
	if (!node)
		return nullptr;
	node->key = *key;
	link_item(map, node);
	map->count++;
	return node;
}

void flow_map_remove(struct flow_map *map, struct flow_map_node *node)
{
	struct flow_map_node **link = get_bucket(map, &node->key);

	while (*link != node)
		link = &(*link)->next;
	*link = node->next;
	map->count--;
	free(node);
}

void flow_map_visit_buckets(const struct flow_map *map, u32 first, u32 end,
			    flow_map_visitor_fn *visit, void *ctx)
{
	struct flow_map_node *node, *next;

	for (u32 i = first; i < end; i++) {
		for (node = map->buckets[i]; node; node = next) {
			next = node->next;
			visit(ctx, node);
		}
	}
}
