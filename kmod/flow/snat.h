/* SPDX-License-Identifier: GPL-2.0 */
/* Allocation of a flow's source address and port toward its backend. */
#ifndef _RINGLB_FLOW_SNAT_H
#define _RINGLB_FLOW_SNAT_H

#include "flow/tombstone.h"

/**
 * struct ringlb_source_search - the search for a source that no flow has
 * @addrs: the source addresses to try
 * @nr_addrs: their number; 0 to keep the client's address
 * @host_addr: the address that this host's own sockets would use, on which the
 *	ephemeral port range is avoided
 * @hash: of the flow; selects the first address, the first port and the stride
 * @nr_probes: how many sources have been tried
 * @victim: of the flows that own those sources, the best one to evict
 * @reclaim_step: the progress of reclaim_source()
 * @time_wait: of the selected source, for a flow with source NAT
 */
struct ringlb_source_search {
	const struct in6_addr *addrs;
	u32 nr_addrs;
	const struct in6_addr *host_addr;
	u32 hash;
	u32 nr_probes;
	struct ringlb_flow *victim;
	u32 reclaim_step;
	struct ringlb_time_wait time_wait;
};

static inline void ringlb_snat_init_search(struct ringlb_source_search *search,
					   const struct in6_addr *host_addr)
{
	search->nr_addrs = 0;
	search->host_addr = host_addr;
	search->nr_probes = 0;
}

/* These need RCU. */
struct ringlb_flow *ringlb_snat_find_owner(const struct ringlb_flow *flow);
bool ringlb_snat_select_first(struct ringlb_source_search *search,
			      struct ringlb_flow *flow);
void ringlb_snat_keep_source(struct ringlb_source_search *search,
			     struct ringlb_flow *flow,
			     const struct ringlb_flow *old_flow);
void ringlb_snat_sample_usage(const struct ringlb_source_search *search,
			      const struct ringlb_flow *template,
			      struct ringlb_usage *usage);
bool ringlb_snat_select_next(struct ringlb_source_search *search,
			     struct ringlb_flow *flow);

#endif /* _RINGLB_FLOW_SNAT_H */
