// SPDX-License-Identifier: GPL-2.0
/*
 * Minimal netfilter hooks, which measure the kernel's own cost: a lower bound
 * for any balancer that uses netfilter.
 */
#include <linux/ip.h>
#include <linux/jhash.h>
#include <net/arp.h>
#include <net/ndisc.h>

#include "baseline.h"

/* A stand-in for a flow: one cache line that holds only the next hop. */
struct baseline_entry {
	struct neighbour *neighbour;
	u8 padding[56];
};

static unsigned int transmit_packet(void *priv, struct sk_buff *skb,
				    const struct nf_hook_state *state)
{
	struct neighbour *neighbour = priv;

	skb->dev = neighbour->dev;
	neigh_output(neighbour, skb, false);
	return NF_STOLEN;
}

/* At LOCAL_IN the skb has a conntrack reference, which must be released. */
static unsigned int transmit_local_in(void *priv, struct sk_buff *skb,
				      const struct nf_hook_state *state)
{
	nf_reset_ct(skb);
	return transmit_packet(priv, skb, state);
}

/* Clients whose hashes collide share an entry, so the table has no chains. */
static struct baseline_entry **get_table_slot(const struct fixture *fixture,
					      u32 client)
{
	return &fixture->baseline_table[reciprocal_scale(jhash_1word(client, 0),
							 fixture->max_flows)];
}

static unsigned int transmit_by_table(void *priv, struct sk_buff *skb,
				      const struct nf_hook_state *state)
{
	const struct baseline_entry *entry =
		*get_table_slot(priv, ntohl(ip_hdr(skb)->saddr));

	return entry ? transmit_packet(entry->neighbour, skb, state) : NF_DROP;
}

static int create_table(struct fixture *fixture)
{
	fixture->baseline_table = kvcalloc(fixture->max_flows,
					   sizeof(*fixture->baseline_table),
					   GFP_KERNEL);
	if (!fixture->baseline_table)
		return -ENOMEM;
	for (u32 i = 0; i < fixture->max_flows; i++) {
		struct baseline_entry **slot =
			get_table_slot(fixture, FIRST_CLIENT + i);

		*slot = *slot ?: kmalloc(sizeof(**slot), GFP_KERNEL);
		if (!*slot)
			return -ENOMEM;
		(*slot)->neighbour = fixture->neighbour;
	}
	return 0;
}

int baseline_register_hook(struct fixture *fixture, enum baseline_type type)
{
	static const struct nf_hook_ops hooks[] = {
		[BASELINE_PRE_ROUTING] = { .hook = transmit_packet,
					   .hooknum = NF_INET_PRE_ROUTING },
		[BASELINE_LOCAL_IN] = { .hook = transmit_local_in,
					.hooknum = NF_INET_LOCAL_IN },
		[BASELINE_TABLE] = { .hook = transmit_by_table,
				     .hooknum = NF_INET_PRE_ROUTING },
	};
	struct in6_addr addr = packet_make_ipv6_addr(FIRST_BACKEND);
	int err = 0;

	if (fixture->neighbour)
		return -EEXIST;
	fixture->neighbour =
		fixture->ipv6 ? neigh_lookup(&nd_tbl, &addr, fixture->lan) :
				neigh_lookup(&arp_tbl, &addr.s6_addr32[3],
					     fixture->lan);
	if (!fixture->neighbour)
		return -EHOSTUNREACH;

	fixture->baseline_hook = hooks[type];
	fixture->baseline_hook.priv =
		type == BASELINE_TABLE ? (void *)fixture : fixture->neighbour;
	fixture->baseline_hook.pf = fixture->ipv6 ? NFPROTO_IPV6 : NFPROTO_IPV4;
	/* After the filter chains, and before conntrack confirms the entry. */
	fixture->baseline_hook.priority = INT_MAX - 2;
	if (type == BASELINE_TABLE)
		err = fixture->ipv6 ? -EAFNOSUPPORT : create_table(fixture);
	err = err   ?:
		      nf_register_net_hook(fixture->net,
					   &fixture->baseline_hook);
	if (!err)
		fixture->mode = MODE_BASELINE;
	return err;
}

static unsigned int accept_packet(void *priv, struct sk_buff *skb,
				  const struct nf_hook_state *state)
{
	return NF_ACCEPT;
}

/* Register a no-op hook at each point where a balancer needs a hook. */
int baseline_register_noop_hooks(struct fixture *fixture)
{
	static const enum nf_inet_hooks hook_numbers[ARRAY_SIZE(
		fixture->noop_hooks)] = { NF_INET_PRE_ROUTING, NF_INET_LOCAL_IN,
					  NF_INET_LOCAL_OUT };
	int err;

	if (fixture->has_noop_hooks)
		return -EEXIST;
	for (size_t i = 0; i < ARRAY_SIZE(hook_numbers); i++)
		fixture->noop_hooks[i] = (struct nf_hook_ops){
			.hook = accept_packet,
			.pf = fixture->ipv6 ? NFPROTO_IPV6 : NFPROTO_IPV4,
			.hooknum = hook_numbers[i],
		};
	err = nf_register_net_hooks(fixture->net, fixture->noop_hooks,
				    ARRAY_SIZE(hook_numbers));
	fixture->has_noop_hooks = !err;
	return err;
}

/* No job may be running: this frees the table without an RCU grace period. */
void baseline_unregister_hooks(struct fixture *fixture)
{
	if (fixture->mode == MODE_BASELINE)
		nf_unregister_net_hook(fixture->net, &fixture->baseline_hook);
	if (fixture->has_noop_hooks)
		nf_unregister_net_hooks(fixture->net, fixture->noop_hooks,
					ARRAY_SIZE(fixture->noop_hooks));
	if (fixture->neighbour)
		neigh_release(fixture->neighbour);
	for (u32 i = 0; fixture->baseline_table && i < fixture->max_flows; i++)
		kfree(fixture->baseline_table[i]);
	kvfree(fixture->baseline_table);
}
