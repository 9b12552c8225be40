// SPDX-License-Identifier: GPL-2.0
/*
 * Learns path MTUs from ICMP errors about encapsulated packets, and reports the
 * errors to the clients (RFC 2003, section 4; RFC 2473, section 8). There is no
 * tunnel device that would do so.
 *
 * An error's tuple is the reverse of the outer packet's: from the backend to
 * this host.
 */
#include "flow/hashtable.h"
#include "flow/route.h"
#include "input/tunnel_error.h"
#include "output/encap.h"
#include "output/reject.h"
#include "output/rewrite.h"
#include "route/rp_filter.h"
#include "route/xfrm.h"

/**
 * struct inner_packet - the client's packet inside a quoted outer packet
 * @encap: of the outer packet
 * @offset: in the error
 * @tuple: valid if @flow is set
 * @flow: NULL if the packet has none, or the quote ends before its ports
 */
struct inner_packet {
	enum ringlb_encap encap;
	u32 offset;
	struct ringlb_tuple tuple;
	struct ringlb_flow *flow;
};

static enum ringlb_encap get_quoted_encap(const struct ringlb_tuple *tuple)
{
	if (tuple->proto == IPPROTO_IPIP || tuple->proto == IPPROTO_IPV6)
		return RINGLB_ENCAP_IPIP;
	if (tuple->proto == IPPROTO_UDP &&
	    ntohs(tuple->dport) >= RINGLB_GUE_MIN_PORT)
		return RINGLB_ENCAP_GUE;
	return RINGLB_ENCAP_NONE;
}

/* Whether an error other than too-big means that the backend is unreachable. */
static bool reports_unreachable(const struct ringlb_packet *pkt,
				enum ringlb_encap encap)
{
	/* ICMPv6 has its type and code at the same offsets. */
	const struct icmphdr *icmp = ringlb_packet_l4(pkt);
	bool has_port = encap == RINGLB_ENCAP_GUE;

	if (!pkt->tuple.v6) {
		if (icmp->type == ICMP_TIME_EXCEEDED)
			return icmp->code == ICMP_EXC_TTL;
		return icmp->type == ICMP_DEST_UNREACH &&
		       icmp->code != ICMP_SR_FAILED &&
		       (icmp->code != ICMP_PORT_UNREACH || has_port);
	}
	if (icmp->type == ICMPV6_TIME_EXCEED)
		return icmp->code == ICMPV6_EXC_HOPLIMIT;
	if (icmp->type == ICMPV6_PARAMPROB)
		return icmp->code == ICMPV6_UNK_NEXTHDR;
	return icmp->type == ICMPV6_DEST_UNREACH &&
	       (icmp->code != ICMPV6_PORT_UNREACH || has_port);
}

/* Sets the fields of @inner after its encap. */
static void find_inner_flow(struct ringlb_context *ctx,
			    struct inner_packet *inner)
{
	u8 proto = ctx->pkt.tuple.proto;

	inner->offset = ctx->pkt.quoted_l4_offset;
	if (inner->encap == RINGLB_ENCAP_GUE) {
		struct guehdr gue;

		inner->offset += sizeof(struct udphdr);
		if (skb_copy_bits(ctx->skb, inner->offset, &gue, sizeof(gue)))
			return;
		inner->offset += sizeof(gue);
		proto = gue.proto_ctype;
	}
	if (ringlb_skb_parse_inner(ctx, inner->offset, proto == IPPROTO_IPV6,
				   &inner->tuple))
		inner->flow = ringlb_flow_find(ctx->lb, &inner->tuple,
					       RINGLB_TO_BACKEND);
}

/* Whether the module would give @inner the outer headers that @error quotes. */
static bool matches_flow(const struct ringlb_tuple *error,
			 const struct inner_packet *inner)
{
	const struct ringlb_flow *flow = inner->flow;
	u32 hash = ringlb_hash_tuple(&inner->tuple, inner->tuple.v6);

	if (flow->type.encap != inner->encap ||
	    !ipv6_addr_equal(&flow->backend->endpoint.addr, &error->saddr))
		return false;
	return inner->encap != RINGLB_ENCAP_GUE ||
	       (error->sport == READ_ONCE(flow->service->gue_port) &&
		error->dport == htons(RINGLB_GUE_MIN_PORT | hash));
}

/*
 * A client knows its own flow, and could forge an error that lowers a backend's
 * path MTU for all others. So the interface must route to the backend. For
 * asymmetric routing, any that the quoted flow's client does not use is
 * accepted, unless that client is this host.
 */
static bool is_ingress_trusted(const struct ringlb_context *ctx,
			       const struct ringlb_flow *flow)
{
	const struct ringlb_tuple *tuple = &ctx->pkt.tuple;
	u32 ingress = ringlb_context_get_ingress(ctx, tuple->v6);

	if (flow && !ringlb_flow_is_replica(flow) &&
	    READ_ONCE(flow->ingress) != RINGLB_INGRESS_NONE &&
	    READ_ONCE(flow->ingress) != RINGLB_INGRESS_LOCAL &&
	    !ringlb_flow_is_ingress_allowed(flow, ingress))
		return true;
	return ringlb_is_reverse_path(ctx->lb->net, tuple->vrf, &tuple->saddr,
				      ingress);
}

static bool is_error_valid(struct ringlb_context *ctx,
			   const struct inner_packet *inner)
{
	const struct ringlb_tuple *tuple = &ctx->pkt.tuple;

	return (!inner->flow || matches_flow(tuple, inner)) &&
	       is_ingress_trusted(ctx, inner->flow) &&
	       ringlb_route_uses_source(ctx->lb->net, tuple->vrf, &tuple->saddr,
					&tuple->daddr) &&
	       !ringlb_compute_icmp_checksum(ctx) &&
	       ringlb_xfrm_accepts(ctx, XFRM_POLICY_IN, tuple->v6);
}

static void update_path_mtu(const struct ringlb_context *ctx, u32 mtu)
{
	const struct ringlb_packet *pkt = &ctx->pkt;
	struct net *net = ctx->lb->net;
	struct sk_buff *skb = ctx->skb;

	__skb_pull(skb, pkt->quoted_offset);
	if (pkt->tuple.v6)
		ip6_update_pmtu(skb, net, htonl(mtu), pkt->tuple.vrf, 0,
				sock_net_uid(net, NULL));
	else
		ipv4_update_pmtu(skb, net, mtu, pkt->tuple.vrf,
				 pkt->tuple.proto);
	__skb_push(skb, pkt->quoted_offset);
}

/*
 * The MTU to report to the client, for a path MTU of @outer_mtu. It is 0 if the
 * module will fragment such packets instead; see output/tunnel.c.
 */
static u32 get_inner_mtu(const struct ringlb_context *ctx,
			 const struct inner_packet *inner, u32 outer_mtu)
{
	u32 encap_len = ringlb_encap_get_len(inner->encap, ctx->pkt.tuple.v6);
	const struct ipv6hdr *ip6 = ctx->pkt.data + inner->offset;
	const struct iphdr *ip4 = ctx->pkt.data + inner->offset;
	u32 mtu = outer_mtu - min(outer_mtu, encap_len);

	if (inner->tuple.v6) {
		mtu = max_t(u32, mtu, IPV6_MIN_MTU);
		return sizeof(*ip6) + ntohs(ip6->payload_len) > mtu ? mtu : 0;
	}
	mtu = max_t(u32, mtu, IPV4_MIN_MTU);
	return ip4->frag_off & htons(IP_DF) && ntohs(ip4->tot_len) > mtu ? mtu :
									   0;
}

/*
 * The bytes of the inner packet that an error can hold before its extensions
 * (RFC 4884), which describe the backends' network.
 */
static u32 get_quote_limit(const struct ringlb_context *ctx,
			   const struct inner_packet *inner)
{
	const struct icmp6hdr *icmp6 = ringlb_packet_l4(&ctx->pkt);
	const struct icmphdr *icmp = ringlb_packet_l4(&ctx->pkt);
	u32 outer_len = inner->offset - ctx->pkt.quoted_offset;
	u32 len = icmp->un.reserved[1] * 4;

	if (ctx->pkt.tuple.v6)
		len = icmp6->icmp6_type == ICMPV6_DEST_UNREACH ?
			      icmp6->icmp6_datagram_len * 8 :
			      0;
	return len ? len - min(len, outer_len) : U32_MAX;
}

static void report_to_client(const struct ringlb_context *ctx,
			     const struct inner_packet *inner, u32 mtu)
{
	struct ringlb_context quote = { .lb = ctx->lb,
					.skb = ctx->skb,
					.pkt.tuple = inner->tuple };

	__skb_pull(ctx->skb, inner->offset);
	ringlb_context_reload(&quote);
	quote.pkt.len = min(quote.pkt.len, get_quote_limit(ctx, inner));
	ringlb_reject_in_tunnel(
		&quote, ringlb_flow_get_mark(inner->flow) ?: ctx->skb->mark,
		mtu);
	__skb_push(ctx->skb, inner->offset);
}

/**
 * ringlb_tunnel_error_receive - act on an ICMP error if it is about a tunnel
 * @ctx: an error from another host. The caller keeps it, since this host's own
 *	tunnel devices can have the same endpoints.
 *
 * Only valid errors take a token, so forged ones cannot exhaust the rate limit.
 *
 * Return: whether the error quotes an encapsulated packet of a flow.
 */
bool ringlb_tunnel_error_receive(struct ringlb_context *ctx)
{
	const struct ringlb_tuple *tuple = &ctx->pkt.tuple;
	struct inner_packet inner = { .encap = get_quoted_encap(tuple) };
	u32 mtu = ringlb_packet_get_reported_mtu(&ctx->pkt);

	if (!inner.encap ||
	    (!mtu && !reports_unreachable(&ctx->pkt, inner.encap)) ||
	    !ringlb_addr_filter_contains(
		    &ctx->lb->filters->backends,
		    ringlb_addr_words(&tuple->saddr, tuple->v6), tuple->v6))
		return false;
	find_inner_flow(ctx, &inner);
	if ((!mtu && !inner.flow) || !is_error_valid(ctx, &inner) ||
	    !ringlb_ratelimit_allow(ctx->lb, mtu ? RINGLB_LIMIT_TUNNEL_MTU :
						   RINGLB_LIMIT_TUNNEL_ERROR))
		return inner.flow;

	if (!mtu) {
		report_to_client(ctx, &inner, 0);
		return true;
	}
	/* Without a flow, the client gets an error for its next large packet. */
	update_path_mtu(ctx, mtu);
	mtu = inner.flow ? get_inner_mtu(ctx, &inner, mtu) : 0;
	if (mtu)
		report_to_client(ctx, &inner, mtu);
	return inner.flow;
}
