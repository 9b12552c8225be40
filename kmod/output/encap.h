/* SPDX-License-Identifier: GPL-2.0 */
/* Encapsulates an skb, and keeps its offloads. */
#ifndef _RINGLB_OUTPUT_ENCAP_H
#define _RINGLB_OUTPUT_ENCAP_H

#include <net/ip6_checksum.h>
#include <net/ip_tunnels.h>

#include "base/chains.h"
#include "flow/encap.h"
#include "output/xmit.h"

/*
 * Whether @skb can be encapsulated without being segmented first. It cannot if
 * it is encapsulated already, or too long for the outer length field. Nor can a
 * GRO fraglist: skb_segment_list() would push the outer headers onto each
 * segment without checking its headroom.
 */
static inline bool ringlb_encap_can_offload(const struct sk_buff *skb,
					    u32 encap_len)
{
	return !skb->encapsulation && skb->len + encap_len <= IP_MAX_MTU &&
	       !(skb_shinfo(skb)->gso_type & SKB_GSO_FRAGLIST);
}

static inline void
ringlb_encap_push_gue(struct sk_buff *skb,
		      const struct ringlb_encap_params *params, bool v6)
{
	struct udphdr *udp = __skb_push(skb, RINGLB_GUE_LEN);

	ringlb_encap_build_gue(udp, params, skb->len);

	/* The UDP checksum is required over IPv6, and omitted over IPv4. */
	if (v6) {
		skb_reset_transport_header(skb);
		udp6_set_csum(false, skb,
			      (const struct in6_addr *)params->ip.saddr,
			      (const struct in6_addr *)params->ip.daddr,
			      skb->len);
	}
}

/* Prepends the outer headers. @skb needs headroom, and its transport header set. */
static inline int ringlb_encap_push(struct net *net, struct sk_buff *skb,
				    const struct ringlb_encap_params *params,
				    bool v6)
{
	bool is_gue = params->ip.proto == IPPROTO_UDP;
	int err, gso_type = v6 ? SKB_GSO_IPXIP6 : SKB_GSO_IPXIP4;

	if (is_gue)
		gso_type = v6 ? SKB_GSO_UDP_TUNNEL_CSUM : SKB_GSO_UDP_TUNNEL;
	skb_reset_mac_header(skb);
	err = iptunnel_handle_offloads(skb, gso_type);
	if (unlikely(err))
		return err;

	if (is_gue) {
		skb_set_inner_protocol(skb, skb->protocol);
		ringlb_encap_push_gue(skb, params, v6);
	} else {
		skb_set_inner_ipproto(skb, params->inner_proto);
	}
	ringlb_xmit_push_ip(net, skb, &params->ip, v6);
	return 0;
}

/* Whether the outer packet must pass chains that the inner family lacks. */
static inline bool
ringlb_encap_meets_other_chains(const struct ringlb_net *lb,
				const struct ringlb_flow *flow, bool inner_v6,
				bool v6)
{
	return v6 != inner_v6 && ringlb_chains_exist_in_postrouting(lb, v6) &&
	       !ringlb_flow_skips_firewall(flow);
}

#endif /* _RINGLB_OUTPUT_ENCAP_H */
