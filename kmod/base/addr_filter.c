// SPDX-License-Identifier: GPL-2.0
/* Allocation and updates of the filters of VIPs and backend addresses. */
#include "base/addr_filter.h"

static void init_filter(struct ringlb_addr_filter *filter)
{
	filter->multiplier = GOLDEN_RATIO_64;
	spin_lock_init(&filter->lock);
}

struct ringlb_addr_filters *ringlb_addr_filters_alloc(void)
{
	struct ringlb_addr_filters *filters;

	filters = kvzalloc(sizeof(*filters), GFP_KERNEL);
	if (!filters)
		return NULL;
	init_filter(&filters->vips);
	init_filter(&filters->backends);
	return filters;
}

static int compare_addr(void *addr, struct latch_tree_node *node)
{
	return ipv6_addr_cmp(
		addr,
		&container_of(node, struct ringlb_addr_entry, node)->addr);
}

static bool is_addr_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return compare_addr(
		       &container_of(a, struct ringlb_addr_entry, node)->addr,
		       b) < 0;
}

static const struct latch_tree_ops tree_ops = {
	.less = is_addr_less,
	.comp = compare_addr,
};

static void update_count(struct ringlb_addr_filter *filter,
			 const struct in6_addr *addr, int delta)
{
	bool v6 = !ipv6_addr_v4mapped(addr);
	u32 index = ringlb_addr_filter_hash(filter, ringlb_addr_words(addr, v6),
					    v6);

	if (filter->counts[index] != U8_MAX)
		filter->counts[index] += delta;
	assign_bit(index, filter->bitmap, filter->counts[index]);
}

void ringlb_addr_filter_add(struct ringlb_addr_filter *filter,
			    struct ringlb_addr_entry *entry,
			    const struct in6_addr *addr)
{
	entry->addr = *addr;
	spin_lock_bh(&filter->lock);
	latch_tree_insert(&entry->node, &filter->entries, &tree_ops);
	update_count(filter, addr, 1);
	spin_unlock_bh(&filter->lock);
}

/* @entry must stay allocated for an RCU grace period. */
void ringlb_addr_filter_remove(struct ringlb_addr_filter *filter,
			       struct ringlb_addr_entry *entry)
{
	spin_lock_bh(&filter->lock);
	update_count(filter, &entry->addr, -1);
	latch_tree_erase(&entry->node, &filter->entries, &tree_ops);
	spin_unlock_bh(&filter->lock);
}

/* Like ringlb_addr_filter_test(), with no false positives. Needs RCU. */
bool ringlb_addr_filter_contains(struct ringlb_addr_filter *filter,
				 const __be32 *addr, bool v6)
{
	struct in6_addr key;

	if (!ringlb_addr_filter_test(filter, addr, v6))
		return false;
	ringlb_addr_set(&key, addr, v6);
	/* An IPv6 packet can have an IPv4-mapped address. */
	return ipv6_addr_v4mapped(&key) != v6 &&
	       latch_tree_find(&key, &filter->entries, &tree_ops);
}
