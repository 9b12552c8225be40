// SPDX-License-Identifier: GPL-2.0
/* The addresses are in a list, oldest first, since all have the same timeout. */
#include <linux/ktime.h>

#include "flow/retired.h"

/* Beyond this, the oldest address is removed early. */
#define MAX_COUNT 65536

struct retired_addr {
	struct ringlb_addr_entry filter_entry;
	struct list_head node;
	time64_t expiry_time; /* in seconds since boot */
	struct rcu_head rcu;
};

/* Can sleep. Returns 0 or -ENOMEM. */
int ringlb_retired_addr_add(struct ringlb_net *lb, const struct in6_addr *addr)
{
	struct retired_addr *retired =
		kmalloc(sizeof(*retired), GFP_KERNEL | __GFP_NOWARN);

	if (!retired)
		return -ENOMEM;
	/* This is the longest timeout of an ended flow's record. */
	retired->expiry_time = ktime_get_seconds() + RINGLB_MAX_IDLE_TIMEOUT;
	ringlb_addr_filter_add(&lb->filters->backends, &retired->filter_entry,
			       addr);
	list_add_tail(&retired->node, &lb->retired_addrs);
	lb->nr_retired_addrs++;
	ringlb_retired_addrs_expire(lb, false);
	return 0;
}

void ringlb_retired_addrs_expire(struct ringlb_net *lb, bool expire_all)
{
	struct retired_addr *retired, *tmp;

	list_for_each_entry_safe(retired, tmp, &lb->retired_addrs, node) {
		if (!expire_all && lb->nr_retired_addrs <= MAX_COUNT &&
		    retired->expiry_time > ktime_get_seconds())
			break;
		ringlb_addr_filter_remove(&lb->filters->backends,
					  &retired->filter_entry);
		list_del(&retired->node);
		lb->nr_retired_addrs--;
		kfree_rcu(retired, rcu);
		cond_resched();
	}
}
