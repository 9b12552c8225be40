// SPDX-License-Identifier: GPL-2.0
/* Initialization of the module's state in a network namespace. */
#include <linux/moduleparam.h>
#include <net/netns/generic.h>

#include "base/internals.h"
#include "base/netns.h"

#define RATELIMIT_INTERVAL (HZ / 10)

static ushort ratelimit_burst = 1000;
module_param_named(answer_burst, ratelimit_burst, ushort, 0644);
MODULE_PARM_DESC(
	answer_burst,
	"Resets, ICMP errors and flow lookups allowed per 100 ms, for each kind; read when a network namespace is created");

unsigned int ringlb_net_id __read_mostly;

struct ringlb_net *ringlb_net(const struct net *net)
{
	return net_generic(net, ringlb_net_id);
}

/* A security module registers its hooks once, when the namespace is created. */
static u32 count_lsm_hooks(const struct net *net, bool v6)
{
	const struct nf_hook_entries *entries;
	u32 count = 0;

	rcu_read_lock();
	entries = ringlb_nf_get_hooks(net, NF_INET_POST_ROUTING, v6);
	for (u32 i = 0; i < ringlb_nf_count_hooks(entries); i++)
		count += ringlb_nf_is_builtin_hook(entries, i,
						   NF_IP_PRI_SELINUX_FIRST) ||
			 ringlb_nf_is_builtin_hook(entries, i,
						   NF_IP_PRI_SELINUX_LAST);
	rcu_read_unlock();
	return count;
}

int ringlb_net_init(struct net *net, const struct ringlb_event_ops *events)
{
	struct ringlb_net *lb = ringlb_net(net);

	lb->stats = alloc_percpu(struct ringlb_stats);
	if (!lb->stats)
		return -ENOMEM;

	lb->net = net;
	lb->events = events;
	lb->nr_lsm_hooks[false] = count_lsm_hooks(net, false);
	lb->nr_lsm_hooks[true] = count_lsm_hooks(net, true);
	lb->generation = 1;
	lb->max_flows = RINGLB_DEFAULT_MAX_FLOWS;
	mutex_init(&lb->mutex);
	INIT_LIST_HEAD(&lb->batches);
	INIT_LIST_HEAD(&lb->reweight_list);
	INIT_LIST_HEAD(&lb->retired_addrs);
	for (int i = 0; i < RINGLB_NR_LIMITS; i++) {
		ratelimit_state_init(&lb->ratelimits[i], RATELIMIT_INTERVAL,
				     READ_ONCE(ratelimit_burst));
		/* Suppresses the log message about suppressed callbacks. */
		ratelimit_set_flags(&lb->ratelimits[i],
				    RATELIMIT_MSG_ON_RELEASE);
	}
	return 0;
}

void ringlb_net_exit(struct ringlb_net *lb)
{
	mutex_destroy(&lb->mutex);
	free_percpu(lb->stats);
}
