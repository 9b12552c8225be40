// SPDX-License-Identifier: GPL-2.0
/* Registration of the netfilter hooks in a network namespace. */
#include <linux/netfilter_ipv4.h>

#include "input/admit.h"
#include "input/fast.h"
#include "input/hooks.h"
#include "input/slow.h"

/* After the raw table and before conntrack. IPv6 has the same priorities. */
#define PRIORITY_EARLY (NF_IP_PRI_RAW + 50)
/* After every chain. */
#define PRIORITY_LATE NF_IP_PRI_LAST
/*
 * After every chain, and before conntrack confirms its entry, which for IPv6 it
 * does at NF_IP_PRI_CONNTRACK_CONFIRM - 1.
 */
#define PRIORITY_ADMIT (NF_IP_PRI_CONNTRACK_CONFIRM - 2)

#define HOOK(function, family, name, prio) \
	{ .hook = (function),              \
	  .pf = NFPROTO_##family,          \
	  .hooknum = NF_INET_##name,       \
	  .priority = (prio) }

/* The early hooks rely on the late ones being registered; see base/chains.h. */
#define NR_LATE_HOOKS 4
#define NR_EARLY_HOOKS (ARRAY_SIZE(hook_templates) - NR_LATE_HOOKS)

static const struct nf_hook_ops hook_templates[] = {
	HOOK(ringlb_late_prerouting_hook4, IPV4, PRE_ROUTING, PRIORITY_LATE),
	HOOK(ringlb_late_prerouting_hook6, IPV6, PRE_ROUTING, PRIORITY_LATE),
	HOOK(ringlb_local_in_hook4, IPV4, LOCAL_IN, PRIORITY_ADMIT),
	HOOK(ringlb_local_in_hook6, IPV6, LOCAL_IN, PRIORITY_ADMIT),
	HOOK(ringlb_prerouting_hook4, IPV4, PRE_ROUTING, PRIORITY_EARLY),
	HOOK(ringlb_prerouting_hook6, IPV6, PRE_ROUTING, PRIORITY_EARLY),
	HOOK(ringlb_local_out_hook4, IPV4, LOCAL_OUT, PRIORITY_EARLY),
	HOOK(ringlb_local_out_hook6, IPV6, LOCAL_OUT, PRIORITY_EARLY),
};

static const struct nf_hook_ops guard_templates[] = {
	HOOK(ringlb_guard_prerouting_hook4, IPV4, PRE_ROUTING, PRIORITY_LATE),
	HOOK(ringlb_guard_prerouting_hook6, IPV6, PRE_ROUTING, PRIORITY_LATE),
	HOOK(ringlb_guard_local_out_hook4, IPV4, LOCAL_OUT, PRIORITY_EARLY),
	HOOK(ringlb_guard_local_out_hook6, IPV6, LOCAL_OUT, PRIORITY_EARLY),
};

static struct nf_hook_ops *
alloc_hook_ops(void *priv, const struct nf_hook_ops *templates, size_t count)
{
	struct nf_hook_ops *ops =
		kmemdup(templates, count * sizeof(*ops), GFP_KERNEL);

	for (size_t i = 0; ops && i < count; i++)
		ops[i].priv = priv;
	return ops;
}

static void free_hook_ops(struct nf_hook_ops **ops)
{
	/* Even after a failed registration, some hooks may still be running. */
	synchronize_net();
	kfree(*ops);
	*ops = NULL;
}

static void unregister_late_hooks(struct ringlb_net *lb)
{
	synchronize_net();
	nf_unregister_net_hooks(lb->net, lb->hook_ops, NR_LATE_HOOKS);
}

/* The hooks use @lb->filters and @lb->flow_table, which must be set. */
int ringlb_hooks_register(struct ringlb_net *lb)
{
	int err;

	lb->hook_ops =
		alloc_hook_ops(lb, hook_templates, ARRAY_SIZE(hook_templates));
	if (!lb->hook_ops)
		return -ENOMEM;

	err = nf_register_net_hooks(lb->net, lb->hook_ops, NR_LATE_HOOKS);
	if (err)
		goto err_free;
	err = nf_register_net_hooks(lb->net, lb->hook_ops + NR_LATE_HOOKS,
				    NR_EARLY_HOOKS);
	if (err)
		goto err_unregister;
	/* Pairs with the acquire in xdp/kfunc.c. */
	smp_store_release(&lb->has_hooks, true);
	return 0;

err_unregister:
	unregister_late_hooks(lb);
err_free:
	free_hook_ops(&lb->hook_ops);
	return err;
}

/* When this returns, no hook is running, and XDP no longer uses the tables. */
void ringlb_hooks_unregister(struct ringlb_net *lb)
{
	WRITE_ONCE(lb->has_hooks, false);
	nf_unregister_net_hooks(lb->net, lb->hook_ops + NR_LATE_HOOKS,
				NR_EARLY_HOOKS);
	unregister_late_hooks(lb);
	free_hook_ops(&lb->hook_ops);
}

/* Sets @lb->guard_ops, unless it fails. The hooks use @lb->filters. */
void ringlb_hooks_register_guard(struct ringlb_net *lb)
{
	const size_t count = ARRAY_SIZE(guard_templates);

	/* Only the main hooks have @lb as their data; see base/chains.h. */
	lb->guard_ops = alloc_hook_ops(NULL, guard_templates, count);
	if (lb->guard_ops &&
	    nf_register_net_hooks(lb->net, lb->guard_ops, count))
		free_hook_ops(&lb->guard_ops);
}

/* When this returns, no guard hook is running. There need not be any. */
void ringlb_hooks_unregister_guard(struct ringlb_net *lb)
{
	if (!lb->guard_ops)
		return;
	nf_unregister_net_hooks(lb->net, lb->guard_ops,
				ARRAY_SIZE(guard_templates));
	free_hook_ops(&lb->guard_ops);
}
