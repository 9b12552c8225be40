// SPDX-License-Identifier: GPL-2.0
/*
 * Builds and sends resets and ICMP errors. They bypass the output chain, where
 * a stateful firewall with no entry for the flow would drop them as invalid.
 */
#include "flow/route.h"
#include "output/reject.h"
#include "output/xmit.h"
#include "protocol/protocol.h"
#include "route/xfrm.h"

/* The longest ICMP error (RFC 1812). For ICMPv6 it is IPV6_MIN_MTU (RFC 4443). */
#define ICMP_MAX_LEN 576

/*
 * Sends @skb, which starts at its transport header, from @saddr to the source
 * of @ctx. @check is the checksum field in that header, and @skb->mark is set.
 */
static void send_reject_skb(const struct ringlb_context *ctx,
			    struct sk_buff *skb, const __be32 *saddr, u8 proto,
			    __sum16 *check)
{
	struct ringlb_tuple tuple = ctx->pkt.tuple;
	bool v6 = tuple.v6;
	struct ringlb_endpoints endpoints = ringlb_endpoints_reverse(
		ringlb_tuple_get_endpoints(&ctx->pkt.tuple, v6));
	struct ringlb_ip_params ip = { saddr, endpoints.daddr, proto };
	struct net *net = ctx->lb->net;
	struct dst_entry *dst;

	*check = ringlb_xmit_compute_checksum(skb, 0, &ip, v6);
	ringlb_xmit_push_ip(net, skb, &ip, v6);

	dst = ringlb_route_lookup_dst(net, tuple.vrf, skb->mark, saddr,
				      endpoints.daddr, v6);
	skb_dst_set(skb, dst);
	/* IPsec policy is matched with the flow's ports, even for an ICMP error. */
	endpoints.saddr = saddr;
	ringlb_tuple_set_endpoints(&tuple, endpoints, v6);
	if (!dst || (ringlb_xfrm_has_policy(net, XFRM_POLICY_OUT) &&
		     ringlb_xfrm_apply(net, skb, &tuple))) {
		kfree_skb(skb);
	} else if (ringlb_skb_is_translated(ctx->skb)) {
		/* NAT in POST_ROUTING restores the address that the client used. */
		nf_ct_attach(skb, ctx->skb);
		skb->dev = READ_ONCE(skb_dst(skb)->dev);
		dst_output(net, NULL, skb);
	} else {
		ringlb_xmit_routed(ctx->lb, skb, false, v6);
	}
}

static void send_icmp_error(const struct ringlb_context *ctx,
			    const __be32 *saddr, u32 mark, u8 type, u8 code,
			    u32 mtu)
{
	bool v6 = ctx->pkt.tuple.v6;
	u32 max_quoted_len = (v6 ? IPV6_MIN_MTU : ICMP_MAX_LEN) -
			     ringlb_ip_header_len(v6) - sizeof(struct icmp6hdr);
	u32 quoted_len = min(ctx->pkt.len, max_quoted_len);
	/* ICMP and ICMPv6 have the same layout for the fields that are set. */
	struct icmp6hdr *icmp;
	struct sk_buff *skb;

	skb = ringlb_xmit_alloc_skb(sizeof(*icmp) + quoted_len);
	if (!skb)
		return;
	skb->mark = mark;
	icmp = skb_put_zero(skb, sizeof(*icmp));
	icmp->icmp6_type = type;
	icmp->icmp6_code = code;
	icmp->icmp6_mtu = htonl(min(mtu, IP_MAX_MTU));
	skb_copy_bits(ctx->skb, 0, skb_put(skb, quoted_len), quoted_len);
	send_reject_skb(ctx, skb, saddr, ringlb_icmp_proto(v6),
			&icmp->icmp6_cksum);
}

static void send_reset(const struct ringlb_context *ctx, const __be32 *saddr)
{
	const struct ringlb_protocol_ops *protocol =
		ringlb_protocol_find(ctx->pkt.tuple.proto);
	const void *header = ringlb_packet_l4(&ctx->pkt);
	struct sk_buff *skb;
	void *reset;

	if (protocol->is_reset(header))
		return;
	skb = ringlb_xmit_alloc_skb(RINGLB_MAX_RESET_LEN);
	if (!skb)
		return;
	skb->mark = ctx->skb->mark;
	reset = skb->data;
	skb_put(skb, protocol->build_reset(reset, header,
					   ringlb_packet_l4_len(&ctx->pkt)));
	send_reject_skb(ctx, skb, saddr, protocol->number,
			reset + protocol->checksum_offset);
}

/* Responds to a client as a closed port would. */
enum ringlb_verdict ringlb_reject_client(const struct ringlb_context *ctx,
					 enum ringlb_verdict reason)
{
	bool v6 = ctx->pkt.tuple.v6;
	const __be32 *vip = ringlb_addr_words(&ctx->pkt.tuple.daddr, v6);

	if (!ringlb_ratelimit_allow(ctx->lb, RINGLB_LIMIT_REJECT))
		return reason;
	if (ringlb_protocol_find(ctx->pkt.tuple.proto)->build_reset)
		send_reset(ctx, vip);
	else if (v6)
		send_icmp_error(ctx, vip, ctx->skb->mark, ICMPV6_DEST_UNREACH,
				ICMPV6_PORT_UNREACH, 0);
	else
		send_icmp_error(ctx, vip, ctx->skb->mark, ICMP_DEST_UNREACH,
				ICMP_PORT_UNREACH, 0);
	return reason;
}

/*
 * The source address of an error about a packet of @flow. That is normally the
 * packet's destination, but a reply without source NAT is addressed to the
 * client, whose address the gateway must not use.
 */
static const __be32 *select_error_source(const struct ringlb_context *ctx,
					 const struct ringlb_flow *flow)
{
	bool v6 = ctx->pkt.tuple.v6;
	const __be32 *daddr = ringlb_addr_words(&ctx->pkt.tuple.daddr, v6);
	const __be32 *vip = ringlb_flow_get_addr(flow, RINGLB_ADDR_VIP, v6);
	const struct ringlb_route *route;

	if (flow->type.snat || ringlb_words_equal(daddr, vip, v6))
		return daddr;
	route = ringlb_flow_get_route(flow);
	return route && route->result.has_saddr ?
		       ringlb_addr_words(&route->result.saddr, v6) :
		       vip;
}

/* Sends the ICMP error for @reason, RINGLB_DROP_TTL or RINGLB_DROP_TOO_BIG. */
enum ringlb_verdict ringlb_reject_with_error(const struct ringlb_context *ctx,
					     const struct ringlb_flow *flow,
					     enum ringlb_verdict reason,
					     u32 mtu)
{
	bool v6 = ctx->pkt.tuple.v6;
	const __be32 *saddr;
	u32 mark = 0;

	if (ringlb_packet_is_icmp_error(&ctx->pkt) ||
	    !ringlb_ratelimit_allow(ctx->lb, reason == RINGLB_DROP_TTL ?
						     RINGLB_LIMIT_TTL :
						     RINGLB_LIMIT_TOO_BIG))
		return reason;

	/* A mark selects the route to the client, and not that to a backend. */
	if (ringlb_words_equal(
		    ringlb_addr_words(&ctx->pkt.tuple.saddr, v6),
		    ringlb_flow_get_addr(flow, RINGLB_ADDR_CLIENT, v6), v6))
		mark = ctx->skb->mark;
	saddr = select_error_source(ctx, flow);
	if (reason == RINGLB_DROP_TTL)
		send_icmp_error(ctx, saddr, mark,
				v6 ? ICMPV6_TIME_EXCEED : ICMP_TIME_EXCEEDED, 0,
				0);
	else if (v6)
		send_icmp_error(ctx, saddr, mark, ICMPV6_PKT_TOOBIG, 0, mtu);
	else
		send_icmp_error(ctx, saddr, mark, ICMP_DEST_UNREACH,
				ICMP_FRAG_NEEDED, mtu);
	return reason;
}

/**
 * ringlb_reject_in_tunnel - tell a client that its packet was lost in a tunnel
 * @ctx: that packet, as far as a router quoted it. The caller limits the rate.
 * @mark: for the route to the client
 * @mtu: the size that would have fitted, or 0 if the backend is unreachable
 */
void ringlb_reject_in_tunnel(const struct ringlb_context *ctx, u32 mark,
			     u32 mtu)
{
	bool v6 = ctx->pkt.tuple.v6;
	const __be32 *vip = ringlb_addr_words(&ctx->pkt.tuple.daddr, v6);

	if (!v6)
		send_icmp_error(ctx, vip, mark, ICMP_DEST_UNREACH,
				mtu ? ICMP_FRAG_NEEDED : ICMP_HOST_UNREACH,
				mtu);
	else if (mtu)
		send_icmp_error(ctx, vip, mark, ICMPV6_PKT_TOOBIG, 0, mtu);
	else
		send_icmp_error(ctx, vip, mark, ICMPV6_DEST_UNREACH,
				ICMPV6_ADDR_UNREACH, 0);
}
