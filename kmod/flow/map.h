/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A map with 64-bit keys: a fixed array of red-black trees, each with its own
 * lock. It needs no resizing, so an insertion cannot fail during a flood. Its
 * locks nest inside &ringlb_backend.lock, and no other lock nests inside them.
 */
#ifndef _RINGLB_FLOW_MAP_H
#define _RINGLB_FLOW_MAP_H

#include <linux/rbtree.h>
#include <linux/siphash.h>
#include <linux/spinlock.h>

#define RINGLB_MAP_NR_BUCKETS 1024

/* The first member of an object from kmalloc(). */
struct ringlb_map_entry {
	struct rb_node node;
	u64 key;
};

struct ringlb_map_bucket {
	spinlock_t lock; /* guards root and its entries */
	struct rb_root root;
};

/**
 * struct ringlb_map - a map
 * @secret: every key is a SipHash under this, so collisions are negligible
 * @buckets: indexed by the low bits of a key
 */
struct ringlb_map {
	siphash_key_t secret;
	struct ringlb_map_bucket buckets[RINGLB_MAP_NR_BUCKETS];
};

void ringlb_map_init(struct ringlb_map *map);
void ringlb_map_destroy(struct ringlb_map *map);

/* These need the lock of @bucket. */
struct ringlb_map_entry *ringlb_map_find(struct ringlb_map_bucket *bucket,
					 u64 key);
struct ringlb_map_entry *ringlb_map_create(struct ringlb_map_bucket *bucket,
					   u64 key, size_t size);
void ringlb_map_delete(struct ringlb_map_bucket *bucket,
		       struct ringlb_map_entry *entry);

static inline struct ringlb_map_bucket *
ringlb_map_get_bucket(struct ringlb_map *map, u64 key)
{
	return &map->buckets[key % RINGLB_MAP_NR_BUCKETS];
}

#endif /* _RINGLB_FLOW_MAP_H */
