// SPDX-License-Identifier: GPL-2.0
/* The out-of-line parts of transmission. */
#include <net/ip6_checksum.h>

#include <net/netfilter/nf_conntrack_core.h>
#include <net/netfilter/nf_conntrack_helper.h>

#include "base/chains.h"
#include "base/netns.h"
#include "output/xmit.h"

/* An empty skb for @len bytes, with headroom for ringlb_xmit_push_ip(). */
struct sk_buff *ringlb_xmit_alloc_skb(u32 len)
{
	const u32 headroom = LL_MAX_HEADER + sizeof(struct ipv6hdr);
	struct sk_buff *skb =
		alloc_skb(headroom + len, GFP_ATOMIC | __GFP_NOWARN);

	if (skb)
		skb_reserve(skb, headroom);
	return skb;
}

/* The transport checksum of @skb from @l4_offset on, under the header @ip. */
__sum16 ringlb_xmit_compute_checksum(const struct sk_buff *skb, u32 l4_offset,
				     const struct ringlb_ip_params *ip, bool v6)
{
	u32 len = skb->len - l4_offset;
	__wsum sum = skb_checksum(skb, l4_offset, len, 0);

	if (v6)
		return csum_ipv6_magic((const struct in6_addr *)ip->saddr,
				       (const struct in6_addr *)ip->daddr, len,
				       ip->proto, sum);
	if (ip->proto == IPPROTO_ICMP)
		return csum_fold(sum);
	return csum_tcpudp_magic(*ip->saddr, *ip->daddr, len, ip->proto, sum);
}

/*
 * If POST_ROUTING would only report the events of a confirmed conntrack entry,
 * does that, and returns true.
 */
bool ringlb_xmit_skip_postrouting(const struct ringlb_net *lb,
				  struct sk_buff *skb, bool v6)
{
	enum ip_conntrack_info info;
	struct nf_conn *ct = nf_ct_get(skb, &info);

	if (ringlb_chains_filter_postrouting(lb, v6) ||
	    (ct && (!nf_ct_is_confirmed(ct) || nfct_help(ct) ||
		    test_bit(IPS_SEQ_ADJUST_BIT, &ct->status))))
		return false;
	if (ct)
		nf_ct_deliver_cached_events(ct);
	nf_reset_ct(skb);
	return true;
}

/*
 * The slow half of ringlb_xmit_to_neighbour(): the neighbour entry does not
 * exist yet, or an IPv4 route has an IPv6 gateway.
 */
void __ringlb_xmit_to_neighbour(struct sk_buff *skb, struct dst_entry *dst,
				bool v6)
{
	struct neighbour *neigh;
	bool is_v6_gateway = false;

	if (v6)
		neigh = ip_neigh_gw6(
			skb->dev,
			rt6_nexthop(container_of(dst, struct rt6_info, dst),
				    &ipv6_hdr(skb)->daddr));
	else
		neigh = ip_neigh_for_gw(container_of(dst, struct rtable, dst),
					skb, &is_v6_gateway);
	if (!IS_ERR(neigh)) {
		neigh_output(neigh, skb, is_v6_gateway);
		return;
	}
	ringlb_count_drop(ringlb_net(dev_net(skb->dev)), RINGLB_DROP_NO_MEMORY);
	kfree_skb_reason(skb, SKB_DROP_REASON_NEIGH_CREATEFAIL);
}
