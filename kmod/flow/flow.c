// SPDX-License-Identifier: GPL-2.0
/* The slab caches of flows. */
#include "flow/flow.h"

struct kmem_cache *ringlb_flow_caches[2] __ro_after_init;

static void free_flow(struct rcu_head *rcu)
{
	struct ringlb_flow *flow = container_of(rcu, struct ringlb_flow, rcu);

	kmem_cache_free(
		ringlb_flow_caches[flow->type.v6 || flow->type.has_mark], flow);
}

void ringlb_flow_free_rcu(struct ringlb_flow *flow)
{
	call_rcu(&flow->rcu, free_flow);
}

static struct kmem_cache *create_cache(const char *name, bool v6)
{
	return kmem_cache_create(name, ringlb_flow_size(v6),
				 BIT(RINGLB_FLOW_ALIGN_BITS), 0, NULL);
}

int __init ringlb_flow_caches_init(void)
{
	/* With up to 32 bytes of hash buckets, an IPv4 flow then takes 128. */
	BUILD_BUG_ON(ringlb_flow_size(false) > 96);

	ringlb_flow_caches[false] = create_cache("ringlb_flow4", false);
	ringlb_flow_caches[true] = create_cache("ringlb_flow6", true);
	if (ringlb_flow_caches[false] && ringlb_flow_caches[true])
		return 0;
	ringlb_flow_caches_exit();
	return -ENOMEM;
}

void ringlb_flow_caches_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(ringlb_flow_caches[false]);
	kmem_cache_destroy(ringlb_flow_caches[true]);
}
