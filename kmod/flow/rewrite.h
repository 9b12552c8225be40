/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What happens to the headers of a flow's packet. XDP, the fast path, the general
 * path and ICMP translation all use this one description.
 */
#ifndef _RINGLB_FLOW_REWRITE_H
#define _RINGLB_FLOW_REWRITE_H

#include "flow/flow.h"
#include "packet/nat.h"
#include "protocol/protocol.h"

/**
 * struct ringlb_rewrite - the changes to a flow's packets in one direction
 * @endpoints: the addresses and ports that they leave with
 * @translate: @endpoints can differ from those that they arrive with
 * @encap: the outer headers to add
 */
struct ringlb_rewrite {
	struct ringlb_endpoints endpoints;
	bool translate;
	enum ringlb_encap encap;
};

/* What a packet's transport checksum field contains. */
enum ringlb_csum_state {
	RINGLB_CSUM_COMPLETE,
	RINGLB_CSUM_PSEUDO_HEADER, /* the device will add the rest */
};

/* @dnat is @flow->type.dnat, which the fast path passes as a constant. */
static inline struct ringlb_rewrite
__ringlb_flow_get_rewrite(const struct ringlb_flow *flow, enum ringlb_dir dir,
			  bool dnat, bool v6)
{
	return (struct ringlb_rewrite){
		.endpoints = ringlb_endpoints_reverse(
			__ringlb_flow_get_endpoints(flow, !dir, dnat, v6)),
		.translate = dir == RINGLB_TO_CLIENT || dnat || flow->type.snat,
		.encap = dir == RINGLB_TO_BACKEND ? flow->type.encap :
						    RINGLB_ENCAP_NONE,
	};
}

static inline struct ringlb_rewrite
ringlb_flow_get_rewrite(const struct ringlb_flow *flow, enum ringlb_dir dir,
			bool v6)
{
	return __ringlb_flow_get_rewrite(flow, dir, flow->type.dnat, v6);
}

static inline void ringlb_rewrite_decrement_ttl(const struct ringlb_packet *pkt,
						bool v6)
{
	if (v6)
		((struct ipv6hdr *)pkt->data)->hop_limit--;
	else
		ip_decrease_ttl(pkt->data);
}

/* Sets the endpoints of a writable packet, and decrements its TTL. */
static inline void ringlb_rewrite_translate(const struct ringlb_packet *pkt,
					    struct ringlb_endpoints to,
					    enum ringlb_csum_state csum_state,
					    bool v6)
{
	void *l4 = ringlb_packet_l4(pkt);
	__sum16 *check = l4 + ringlb_protocol_dispatch(pkt->tuple.proto,
						       checksum_offset);
	s64 addr_diff = ringlb_nat_set_addrs(pkt->data, to.saddr, to.daddr,
					     RINGLB_TTL_DIFF, v6);
	s64 port_diff = ringlb_nat_set_ports(l4, to.sport, to.dport);

	if (v6)
		((struct ipv6hdr *)pkt->data)->hop_limit--;
	else
		((struct iphdr *)pkt->data)->ttl--;

	if (likely(csum_state == RINGLB_CSUM_COMPLETE))
		ringlb_protocol_dispatch(
			pkt->tuple.proto,
			update_checksum(l4, addr_diff + port_diff));
	else
		*check = ~ringlb_csum_add(~*check, addr_diff);
}

/*
 * Counts a writable packet, translates it and decrements its TTL. The caller
 * must have translated an ICMP error already, and adds any outer headers.
 * @dnat is @flow->type.dnat, which the fast paths pass as a constant.
 */
static inline void ringlb_rewrite_packet(const struct ringlb_packet *pkt,
					 const struct ringlb_flow *flow,
					 enum ringlb_dir dir, bool dnat,
					 enum ringlb_csum_state csum_state,
					 bool v6)
{
	struct ringlb_counters __percpu *counters = flow->backend->counters;
	struct ringlb_rewrite rewrite;

	this_cpu_inc(counters->dir[dir].packets);
	this_cpu_add(counters->dir[dir].bytes, pkt->len);

	rewrite = __ringlb_flow_get_rewrite(flow, dir, dnat, v6);
	if (rewrite.translate && !ringlb_packet_is_icmp_error(pkt))
		ringlb_rewrite_translate(pkt, rewrite.endpoints, csum_state,
					 v6);
	else
		ringlb_rewrite_decrement_ttl(pkt, v6);
}

/*
 * Translates a writable ICMP error, so that it quotes the packet as it was
 * before translation. @to is as for the flow's packets in the error's
 * direction, and @saddr is the error's new source. The caller must then compute
 * the ICMP checksum.
 */
static inline void
ringlb_rewrite_translate_error(const struct ringlb_packet *pkt,
			       struct ringlb_endpoints to, const __be32 *saddr)
{
	u32 check_offset =
		pkt->quoted_l4_offset +
		ringlb_protocol_dispatch(pkt->tuple.proto, checksum_offset);
	void *l4 = pkt->data + pkt->quoted_l4_offset;
	bool v6 = pkt->tuple.v6;
	s64 diff;

	diff = ringlb_nat_set_addrs(pkt->data + pkt->quoted_offset, to.daddr,
				    to.saddr, 0, v6) +
	       ringlb_nat_set_ports(l4, to.dport, to.sport);
	if (check_offset + sizeof(__sum16) <= pkt->linear_len)
		ringlb_protocol_dispatch(pkt->tuple.proto,
					 update_checksum(l4, diff));
	ringlb_nat_set_addrs(pkt->data, saddr, to.daddr, 0, v6);
}

#endif /* _RINGLB_FLOW_REWRITE_H */
