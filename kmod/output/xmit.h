/* SPDX-License-Identifier: GPL-2.0 */
/* Prepends IP headers to skbs, and sends routed packets to their neighbours. */
#ifndef _RINGLB_OUTPUT_XMIT_H
#define _RINGLB_OUTPUT_XMIT_H

#include <linux/if_vlan.h>
#include <net/dsfield.h>

#include "packet/ip_header.h"
#include "route/lookup.h"

struct sk_buff *ringlb_xmit_alloc_skb(u32 len);
__sum16 ringlb_xmit_compute_checksum(const struct sk_buff *skb, u32 l4_offset,
				     const struct ringlb_ip_params *ip,
				     bool v6);
bool ringlb_xmit_skip_postrouting(const struct ringlb_net *lb,
				  struct sk_buff *skb, bool v6);
void __ringlb_xmit_to_neighbour(struct sk_buff *skb, struct dst_entry *dst,
				bool v6);

/* Prepends an IP header to @skb, which must have the headroom. */
static inline void ringlb_xmit_push_ip(struct net *net, struct sk_buff *skb,
				       const struct ringlb_ip_params *ip,
				       bool v6)
{
	u32 payload_len = skb->len;
	void *header;

	skb_reset_transport_header(skb);
	header = __skb_push(skb, ringlb_ip_header_len(v6));
	skb_reset_network_header(skb);
	ringlb_ip_build_header(header, ip, payload_len, v6);
	skb->protocol = v6 ? htons(ETH_P_IPV6) : htons(ETH_P_IP);
	skb->ignore_df = ip->may_fragment;

	if (v6) {
		memset(IP6CB(skb), 0, sizeof(*IP6CB(skb)));
		return;
	}
	memset(IPCB(skb), 0, sizeof(*IPCB(skb)));
	if (ip->may_fragment) {
		__ip_select_ident(net, header, skb_shinfo(skb)->gso_segs ?: 1);
		ip_send_check(header);
	}
}

/* Clears the metadata that @skb acquired on input. */
static inline void ringlb_xmit_scrub(struct sk_buff *skb, bool in_firewall)
{
	if (!in_firewall)
		nf_reset_ct(skb);
	if (unlikely(skb_has_extensions(skb))) {
		/* br_netfilter passes packets that still have their VLAN tag. */
		__vlan_hwaccel_clear_tag(skb);
		skb_ext_reset(skb);
	}
	skb_clear_tstamp(skb);
}

/* Sends @skb to the next hop of @dst, whose device is @dev, and consumes it. */
static inline void ringlb_xmit_to_neighbour(struct sk_buff *skb,
					    struct dst_entry *dst,
					    struct net_device *dev, bool v6)
{
	struct neighbour *neigh;

	skb->dev = dev;
	neigh = ringlb_neigh_find(dst, dev, ringlb_ip_daddr(skb->data, v6), v6);
	if (likely(neigh))
		neigh_output(neigh, skb, false);
	else
		__ringlb_xmit_to_neighbour(skb, dst, v6);
}

/* Like ringlb_xmit_to_neighbour(), but through POST_ROUTING if @in_firewall. */
static inline void ringlb_xmit_direct(const struct ringlb_net *lb,
				      struct sk_buff *skb,
				      struct dst_entry *dst,
				      struct net_device *dev, bool in_firewall,
				      bool v6)
{
	if (in_firewall && !ringlb_xmit_skip_postrouting(lb, skb, v6))
		dst_output(lb->net, skb->sk, skb);
	else
		ringlb_xmit_to_neighbour(skb, dst, dev, v6);
}

/* Sends @skb on any route, and consumes it. */
static inline void ringlb_xmit_routed(const struct ringlb_net *lb,
				      struct sk_buff *skb, bool in_firewall,
				      bool v6)
{
	struct dst_entry *dst = skb_dst(skb);
	struct net_device *dev = READ_ONCE(dst->dev);

	/* ignore_df is set if the packet was reassembled or needs fragmenting. */
	if (dst_xfrm(dst) || skb->ignore_df ||
	    !ringlb_dst_can_xmit_direct(dst)) {
		skb->dev = dev;
		dst_output(lb->net, skb->sk, skb);
	} else {
		ringlb_xmit_direct(lb, skb, dst, dev, in_firewall, v6);
	}
}

#endif /* _RINGLB_OUTPUT_XMIT_H */
