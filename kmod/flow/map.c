// SPDX-License-Identifier: GPL-2.0
/* A map with 64-bit keys, for the clients' counters and the tombstones. */
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>

#include "flow/map.h"

/* @map must be zeroed. */
void ringlb_map_init(struct ringlb_map *map)
{
	get_random_bytes(&map->secret, sizeof(map->secret));
	for (u32 i = 0; i < RINGLB_MAP_NR_BUCKETS; i++)
		spin_lock_init(&map->buckets[i].lock);
}

/* Frees the entries of @map, which must have no other user. May sleep. */
void ringlb_map_destroy(struct ringlb_map *map)
{
	for (u32 i = 0; i < RINGLB_MAP_NR_BUCKETS; i++) {
		struct rb_root *root = &map->buckets[i].root;
		struct ringlb_map_entry *entry, *tmp;

		rbtree_postorder_for_each_entry_safe(entry, tmp, root, node)
			kfree(entry);
		cond_resched();
	}
}

static u64 get_key(const struct rb_node *node)
{
	return rb_entry(node, struct ringlb_map_entry, node)->key;
}

static int compare_key(const void *key, const struct rb_node *node)
{
	u64 value = *(const u64 *)key;

	return value < get_key(node) ? -1 : value > get_key(node);
}

static bool is_key_less(struct rb_node *a, const struct rb_node *b)
{
	return get_key(a) < get_key(b);
}

struct ringlb_map_entry *ringlb_map_find(struct ringlb_map_bucket *bucket,
					 u64 key)
{
	lockdep_assert_held(&bucket->lock);
	return rb_entry_safe(rb_find(&key, &bucket->root, compare_key),
			     struct ringlb_map_entry, node);
}

/* Adds a zeroed object of @size bytes for a new @key; NULL without memory. */
struct ringlb_map_entry *ringlb_map_create(struct ringlb_map_bucket *bucket,
					   u64 key, size_t size)
{
	struct ringlb_map_entry *entry;

	lockdep_assert_held(&bucket->lock);
	entry = kzalloc(size, GFP_ATOMIC | __GFP_NOWARN);
	if (entry) {
		entry->key = key;
		rb_add(&entry->node, &bucket->root, is_key_less);
	}
	return entry;
}

void ringlb_map_delete(struct ringlb_map_bucket *bucket,
		       struct ringlb_map_entry *entry)
{
	lockdep_assert_held(&bucket->lock);
	rb_erase(&entry->node, &bucket->root);
	kfree(entry);
}
