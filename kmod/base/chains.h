/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether another netfilter hook, which can be a chain or conntrack, is in a
 * packet's way. Each packet tests this, so a new rule applies immediately.
 *
 * Every function needs RCU. While the module's hooks before conntrack run, its
 * others are registered, so only those may ask about PRE_ROUTING and LOCAL_IN.
 */
#ifndef _RINGLB_BASE_CHAINS_H
#define _RINGLB_BASE_CHAINS_H

#include "base/addr.h"
#include "base/internals.h"
#include "base/netns.h"

/* The module has two hooks in PRE_ROUTING. The raw table precedes both. */
static inline bool
ringlb_chains_exist_in_prerouting(const struct ringlb_net *lb, bool v6)
{
	const struct nf_hook_entries *entries =
		ringlb_nf_get_hooks(lb->net, NF_INET_PRE_ROUTING, v6);
	u32 count = __ringlb_nf_count_hooks(entries);

	return unlikely(count > 2) &&
	       ringlb_nf_get_priv(entries, count - 2) != lb;
}

static inline bool ringlb_chains_exist_in_input(const struct ringlb_net *lb,
						bool v6)
{
	return __ringlb_nf_count_hooks(
		       ringlb_nf_get_hooks(lb->net, NF_INET_LOCAL_IN, v6)) > 1;
}

/* A security module's hook does not count: it is always there, for sockets. */
static inline bool
ringlb_chains_exist_in_postrouting(const struct ringlb_net *lb, bool v6)
{
	return ringlb_nf_count_hooks(
		       ringlb_nf_get_hooks(lb->net, NF_INET_POST_ROUTING, v6)) >
	       lb->nr_lsm_hooks[v6];
}

/* Whether there is a hook besides those and the one that confirms conntrack entries. */
static inline bool ringlb_chains_filter_postrouting(const struct ringlb_net *lb,
						    bool v6)
{
	const struct nf_hook_entries *entries =
		ringlb_nf_get_hooks(lb->net, NF_INET_POST_ROUTING, v6);
	u32 count = ringlb_nf_count_hooks(entries);

	if (count && ringlb_nf_is_builtin_hook(entries, count - 1,
					       NF_IP_PRI_CONNTRACK_CONFIRM))
		count--;
	return count > lb->nr_lsm_hooks[v6];
}

/* Like ringlb_chains_exist(), but the raw table counts too. Needs @lb->has_hooks. */
static inline bool ringlb_chains_exist_with_raw(const struct ringlb_net *lb,
						enum ringlb_dir dir, bool v6)
{
	return __ringlb_nf_count_hooks(ringlb_nf_get_hooks(
		       lb->net, NF_INET_PRE_ROUTING, v6)) > 2 ||
	       (dir == RINGLB_TO_BACKEND &&
		ringlb_chains_exist_in_input(lb, v6)) ||
	       ringlb_chains_exist_in_postrouting(lb, v6);
}

static inline bool ringlb_chains_exist(const struct ringlb_net *lb,
				       enum ringlb_dir dir, bool v6)
{
	return ringlb_chains_exist_in_prerouting(lb, v6) ||
	       (dir == RINGLB_TO_BACKEND &&
		ringlb_chains_exist_in_input(lb, v6)) ||
	       ringlb_chains_exist_in_postrouting(lb, v6);
}

#endif /* _RINGLB_BASE_CHAINS_H */
