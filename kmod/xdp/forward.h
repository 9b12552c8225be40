/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Forwards a frame of a flow in two steps. Preparing it changes nothing, so it
 * can still go to the stack; committing it cannot fail.
 */
#ifndef _RINGLB_XDP_FORWARD_H
#define _RINGLB_XDP_FORWARD_H

#include <net/ip6_checksum.h>

#include "base/chains.h"
#include "flow/encap.h"
#include "flow/mss.h"
#include "flow/rewrite.h"
#include "flow/route.h"
#include "xdp/frame.h"

/**
 * struct ringlb_xdp_path - what happens to a packet; constants where possible
 * @dir: its direction
 * @is_first: it creates its flow, whose route has just been validated
 * @dnat: see &ringlb_flow_type.dnat
 * @encap: the outer headers to add
 * @v6: the packet's family
 * @outer_v6: the family that it leaves in
 */
struct ringlb_xdp_path {
	enum ringlb_dir dir;
	bool is_first;
	bool dnat;
	enum ringlb_encap encap;
	bool v6;
	bool outer_v6;
};

/**
 * struct ringlb_xdp_hop - the result of ringlb_xdp_prepare_frame()
 * @route: to the backend; not set for a reply
 * @dst: of that route, or of the one to the client
 * @dev: the device of @dst
 * @neigh: the next hop
 * @output: how the frame leaves on @dev
 */
struct ringlb_xdp_hop {
	const struct ringlb_route *route;
	struct dst_entry *dst;
	struct net_device *dev;
	const struct neighbour *neigh;
	struct ringlb_xdp_output output;
};

static inline u32 ringlb_xdp_get_encap_len(struct ringlb_xdp_path path)
{
	return path.encap ? ringlb_encap_get_len(path.encap, path.outer_v6) : 0;
}

/*
 * Evaluates @function(..., path) for a request of @flow. The compiler makes a
 * copy for each of the common modes, without the others' tests.
 */
#define ringlb_xdp_dispatch_mode(function, flow, first, family, ...)         \
	({                                                                   \
		struct ringlb_xdp_path __path = { .dir = RINGLB_TO_BACKEND,  \
						  .is_first = (first),       \
						  .v6 = (family),            \
						  .outer_v6 = (family) };    \
		int __action;                                                \
                                                                             \
		if ((flow)->type.dnat) {                                     \
			__path.dnat = true;                                  \
			__action = function(__VA_ARGS__, __path);            \
		} else if (likely((flow)->type.encap == RINGLB_ENCAP_IPIP && \
				  (flow)->backend->v6 == __path.v6)) {       \
			__path.encap = RINGLB_ENCAP_IPIP;                    \
			__action = function(__VA_ARGS__, __path);            \
		} else {                                                     \
			__path.encap = (flow)->type.encap;                   \
			__path.outer_v6 = (flow)->backend->v6;               \
			__action = function(__VA_ARGS__, __path);            \
		}                                                            \
		__action;                                                    \
	})

/* Sets @hop->dst. Returns false unless that is valid and leads to a neighbor. */
static inline bool ringlb_xdp_find_route(struct net *net,
					 struct ringlb_flow *flow,
					 struct ringlb_xdp_path path,
					 struct ringlb_xdp_hop *hop)
{
	u32 cookie;

	if (path.dir == RINGLB_TO_CLIENT) {
		hop->dst = rcu_dereference(flow->client_dst) ?:
				   ringlb_flow_get_client_dst(flow);
		if (unlikely(!hop->dst ||
			     !ringlb_dst_can_xmit_direct(hop->dst)))
			return false;
		cookie = path.v6 ? READ_ONCE(flow->client_cookie) : 0;
	} else {
		hop->route =
			ringlb_flow_peek_route(flow, !path.dnat && !path.encap);
		if (unlikely(!hop->route || !hop->route->can_xmit_direct ||
			     (path.encap && !hop->route->result.has_saddr)))
			return false;
		hop->dst = hop->route->result.dst;
		cookie = hop->route->result.cookie;
	}
	return likely(path.is_first ||
		      ringlb_dst_is_valid(net, hop->dst, cookie,
					  path.outer_v6)) &&
	       !(ringlb_flow_marks_packets(flow) &&
		 ringlb_route_has_rules(net, path.outer_v6));
}

/*
 * The next hop for packets to @daddr, or NULL. If its entry is stale, the stack
 * must get a packet, which starts the probes that confirm the entry.
 */
static inline const struct neighbour *
ringlb_xdp_find_neighbor(const struct dst_entry *dst, struct net_device *dev,
			 const __be32 *daddr, bool v6)
{
	const struct neighbour *neigh = ringlb_neigh_find(dst, dev, daddr, v6);
	const struct rtable *rt = container_of(dst, struct rtable, dst);

	if (unlikely(!neigh) && !v6 && rt->rt_gw_family == AF_INET6)
		neigh = __ipv6_neigh_lookup_noref(dev, &rt->rt_gw6);
	if (unlikely(!neigh ||
		     !(READ_ONCE(neigh->nud_state) & NUD_VALID & ~NUD_STALE)))
		return NULL;
	return neigh;
}

/* Returns 0 unless a chain, or a filter of the input device, would see the packet. */
static inline enum ringlb_xdp_result
ringlb_xdp_check_input(const struct ringlb_frame *frame, enum ringlb_dir dir,
		       bool v6)
{
	if (unlikely(ringlb_chains_exist_with_raw(frame->lb, dir, v6)))
		return RINGLB_XDP_FIREWALL;
	return unlikely(frame->has_filter) ? RINGLB_XDP_TC :
					     RINGLB_XDP_FORWARDED;
}

/* Whether the packet may skip any chain and tc filter. */
static inline bool ringlb_xdp_is_exempt(const struct ringlb_flow *flow,
					struct ringlb_xdp_path path)
{
	return !path.is_first && ringlb_flow_skips_firewall(flow);
}

/* Whether the packet fits the route, and its buffer any new headers. */
static inline bool ringlb_xdp_is_size_valid(const struct ringlb_frame *frame,
					    const struct ringlb_flow *flow,
					    u32 mtu, bool adds_tag,
					    struct ringlb_xdp_path path)
{
	const struct ringlb_packet *pkt = &frame->pkt;
	const struct xdp_buff *xdp = frame->xdp;
	u32 encap_len = ringlb_xdp_get_encap_len(path);

	if (unlikely(pkt->len + encap_len >
		     (path.encap ? min(mtu, IP_MAX_MTU) : mtu)))
		return false;
	/* data_meta is one byte after data if the driver has no metadata. */
	if ((path.encap || unlikely(adds_tag)) &&
	    unlikely(xdp->data_meta - xdp->data_hard_start <=
		     sizeof(struct xdp_frame) + VLAN_HLEN + encap_len))
		return false;
	if (!path.dnat || (path.dir == RINGLB_TO_BACKEND && !path.is_first))
		return true;
	return !ringlb_mss_is_announced(pkt) ||
	       !ringlb_mss_may_exceed(pkt, ringlb_mss_get_limit(frame->dev,
								flow, path.dir,
								mtu, path.v6));
}

/*
 * Fills @hop, for a frame that has passed ringlb_xdp_check_input() or is exempt.
 * It can be forwarded only if the result is 0.
 */
static inline enum ringlb_xdp_result
ringlb_xdp_prepare_frame(const struct ringlb_frame *frame,
			 struct ringlb_flow *flow, struct ringlb_xdp_path path,
			 struct ringlb_xdp_hop *hop)
{
	struct net *net = frame->lb->net;
	const __be32 *daddr;

	if (path.outer_v6 != path.v6 &&
	    ringlb_chains_exist_in_postrouting(frame->lb, path.outer_v6) &&
	    !ringlb_xdp_is_exempt(flow, path))
		return RINGLB_XDP_FIREWALL;
	if (unlikely(__ringlb_xfrm_has_any_policy(net)))
		return RINGLB_XDP_IPSEC;

	if (unlikely(!ringlb_xdp_find_route(net, flow, path, hop)))
		return RINGLB_XDP_ROUTE;
	hop->dev = READ_ONCE(hop->dst->dev);
	hop->output = ringlb_xdp_resolve_output(frame->xdp->rxq->dev, hop->dev);
	if (unlikely(hop->output.has_filter) &&
	    !ringlb_xdp_is_exempt(flow, path))
		return RINGLB_XDP_TC;
	if (unlikely(!hop->output.can_transmit))
		return RINGLB_XDP_OUTPUT_DEVICE;
	if (!ringlb_xdp_is_size_valid(frame, flow,
				      ringlb_dst_get_mtu(hop->dst, hop->dev,
							 path.outer_v6),
				      hop->output.vlan_proto, path))
		return RINGLB_XDP_MTU;

	daddr = path.encap ? ringlb_addr_words(&flow->backend->endpoint.addr,
					       path.outer_v6) :
			     __ringlb_flow_get_rewrite(flow, path.dir,
						       path.dnat, path.v6)
				     .endpoints.daddr;
	hop->neigh = ringlb_xdp_find_neighbor(hop->dst, hop->dev, daddr,
					      path.outer_v6);
	return likely(hop->neigh) ? RINGLB_XDP_FORWARDED : RINGLB_XDP_NEIGHBOR;
}

/* Writes the outer headers before @pkt. */
static inline void ringlb_xdp_encapsulate(const struct ringlb_packet *pkt,
					  const struct ringlb_flow *flow,
					  const struct ringlb_route *route,
					  struct ringlb_xdp_path path)
{
	struct ringlb_encap_params params = ringlb_encap_get_params(
		pkt, flow, route, path.encap, path.v6, path.outer_v6);
	void *payload = pkt->data;
	u32 len = pkt->len;

	if (path.encap == RINGLB_ENCAP_GUE) {
		struct udphdr *udp = payload - RINGLB_GUE_LEN;

		payload = udp;
		len += RINGLB_GUE_LEN;
		ringlb_encap_build_gue(udp, &params, len);
		/* The UDP checksum is required over IPv6, and omitted over IPv4. */
		if (path.outer_v6)
			udp->check = udp_v6_check(len, (const struct in6_addr *)params.ip.saddr,
						  (const struct in6_addr *)params.ip.daddr,
						  csum_partial(udp, len, 0)) ?: CSUM_MANGLED_0;
	}
	ringlb_ip_build_header(payload - ringlb_ip_header_len(path.outer_v6),
			       &params.ip, len, path.outer_v6);
}

/* Writes the Ethernet header and any VLAN tag before @ip, and returns the former. */
static inline void *
ringlb_xdp_build_ethernet(void *ip, const struct ringlb_xdp_hop *hop, bool v6)
{
	struct ethhdr *eth = ip - ETH_HLEN;
	unsigned int seq;

	eth->h_proto = v6 ? htons(ETH_P_IPV6) : htons(ETH_P_IP);
	if (unlikely(hop->output.vlan_proto)) {
		struct vlan_ethhdr *tagged = ip - VLAN_ETH_HLEN;

		tagged->h_vlan_proto = hop->output.vlan_proto;
		tagged->h_vlan_TCI = htons(hop->output.vlan_tci);
		eth = (struct ethhdr *)tagged;
	}
	ether_addr_copy(eth->h_source, hop->dev->dev_addr);
	do {
		seq = read_seqbegin(&hop->neigh->ha_lock);
		ether_addr_copy(eth->h_dest, hop->neigh->ha);
	} while (read_seqretry(&hop->neigh->ha_lock, seq));
	return eth;
}

/* Counts and rewrites the frame, and returns the kfunc's result. */
static inline int ringlb_xdp_commit_frame(const struct ringlb_frame *frame,
					  const struct ringlb_flow *flow,
					  struct ringlb_xdp_path path,
					  const struct ringlb_xdp_hop *hop)
{
	const struct ringlb_packet *pkt = &frame->pkt;
	struct xdp_buff *xdp = frame->xdp;
	void *data, *end = pkt->data + pkt->len;

	ringlb_rewrite_packet(pkt, flow, path.dir, path.dnat,
			      RINGLB_CSUM_COMPLETE, path.v6);
	if (path.encap)
		ringlb_xdp_encapsulate(pkt, flow, hop->route, path);
	data = ringlb_xdp_build_ethernet(
		pkt->data - ringlb_xdp_get_encap_len(path), hop, path.outer_v6);
	if (path.encap || unlikely(data != xdp->data)) {
		xdp->data_meta += data - xdp->data;
		xdp->data = data;
	}
	/* Some drivers drop an XDP frame that is short, instead of padding it. */
	if (unlikely(end != xdp->data_end))
		xdp->data_end = clamp(data + ETH_ZLEN, end, xdp->data_end);
	this_cpu_inc(frame->lb->stats->xdp[RINGLB_XDP_FORWARDED]);
	return hop->output.action;
}

#endif /* _RINGLB_XDP_FORWARD_H */
