/* SPDX-License-Identifier: GPL-2.0 */
/* A packet in a netfilter hook: its skb, and the view of that skb. */
#ifndef _RINGLB_PACKET_SKB_H
#define _RINGLB_PACKET_SKB_H

#include <net/netfilter/nf_conntrack.h>

#include "base/netns.h"
#include "packet/view.h"

/**
 * struct ringlb_context - one packet's state, on the stack of a hook
 * @lb: the packet's network namespace
 * @skb: the packet; @skb->data is at the network header
 * @in_firewall: it has passed every chain before routing, and must pass those
 *	of POST_ROUTING too, with its conntrack entry
 * @pkt: the view of @skb. Whatever reallocates or pulls @skb must then call
 *	ringlb_context_reload().
 */
struct ringlb_context {
	struct ringlb_net *lb;
	struct sk_buff *skb;
	bool in_firewall;
	struct ringlb_packet pkt;
};

enum ringlb_packet_type {
	RINGLB_PACKET_TRANSPORT, /* it has ports; its header is not validated */
	RINGLB_PACKET_ICMP_ERROR,
	RINGLB_PACKET_FRAGMENT,
	RINGLB_PACKET_OTHER,
};

enum ringlb_packet_type ringlb_skb_parse(struct ringlb_context *ctx);
bool ringlb_skb_parse_inner(struct ringlb_context *ctx, u32 offset, bool v6,
			    struct ringlb_tuple *tuple);
enum ringlb_verdict ringlb_skb_reassemble(struct ringlb_context *ctx);

static inline void ringlb_context_reload(struct ringlb_context *ctx)
{
	ctx->pkt.data = ctx->skb->data;
	ctx->pkt.len = ctx->skb->len;
	ctx->pkt.linear_len = skb_headlen(ctx->skb);
}

/* Until the packet is parsed, the view assumes a basic IP header. */
static inline void ringlb_context_init(struct ringlb_context *ctx,
				       struct ringlb_net *lb,
				       struct sk_buff *skb, int vrf, bool v6)
{
	ctx->lb = lb;
	ctx->skb = skb;
	ctx->in_firewall = false;
	ctx->pkt.l4_offset = ringlb_ip_header_len(v6);
	ctx->pkt.quoted_offset = 0;
	ctx->pkt.tuple.vrf = vrf;
	ctx->pkt.tuple.v6 = v6;
	ringlb_context_reload(ctx);
}

/* The ifindex of @dev if that is a VRF device; else 0. */
static inline int ringlb_dev_get_vrf(const struct net_device *dev)
{
	return unlikely(netif_is_l3_master(dev)) ? dev->ifindex : 0;
}

/* The ifindex of the interface that received the packet. */
static inline u32 ringlb_context_get_ingress(const struct ringlb_context *ctx,
					     bool v6)
{
	const struct sk_buff *skb = ctx->skb;

	/*
	 * In a VRF, skb->dev is the VRF device. Elsewhere the control buffer's
	 * iif is unreliable, since br_netfilter clears it.
	 */
	if (unlikely(ctx->pkt.tuple.vrf))
		return (v6 ? IP6CB(skb)->iif : IPCB(skb)->iif) ?:
			       skb->dev->ifindex;
	return skb->dev->ifindex;
}

/* Whether conntrack's NAT has translated the packet. */
static inline bool ringlb_skb_is_translated(const struct sk_buff *skb)
{
	enum ip_conntrack_info info;
	const struct nf_conn *ct = nf_ct_get(skb, &info);

	return ct && READ_ONCE(ct->status) & IPS_NAT_MASK;
}

/* Detaches any conntrack entry, and keeps conntrack from attaching another. */
static inline void ringlb_skb_set_untracked(struct sk_buff *skb)
{
	nf_reset_ct(skb);
	nf_ct_set(skb, NULL, IP_CT_UNTRACKED);
}

/* Converts a packet's final verdict for netfilter, and counts a drop. */
static inline unsigned int ringlb_verdict_finish(const struct ringlb_net *lb,
						 enum ringlb_verdict verdict)
{
	if (likely(verdict == RINGLB_OK))
		return NF_STOLEN;
	if (verdict == RINGLB_PASS)
		return NF_ACCEPT;
	ringlb_count_drop(lb, verdict);
	return NF_DROP;
}

#endif /* _RINGLB_PACKET_SKB_H */
