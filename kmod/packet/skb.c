// SPDX-License-Identifier: GPL-2.0
/*
 * Builds the view of any skb: with IPv4 options, IPv6 extension headers,
 * non-linear headers, or a quoted packet. Also reassembles fragments.
 */
#include <net/ipv6_frag.h>
#include <net/netfilter/ipv6/nf_defrag_ipv6.h>

#include "packet/skb.h"

/* Every ICMP error quotes at least this much of the transport header. */
#define MIN_L4_LEN 8
/* No protocol reads more of its header than this. */
#define MAX_L4_LEN sizeof(struct tcphdr)

struct ip_info {
	u32 l4_offset;
	u8 proto;
	bool is_fragment;
};

/* Returns false if the packet at @offset cannot contain a transport header. */
static bool parse_ipv4(const struct sk_buff *skb, u32 offset,
		       struct ip_info *info)
{
	const struct iphdr *ip = (const struct iphdr *)(skb->data + offset);

	info->l4_offset = offset + ip->ihl * 4;
	info->proto = ip->protocol;
	info->is_fragment = ip_is_fragment(ip);
	return ip->ihl >= 5 && !(ip->frag_off & htons(IP_OFFSET));
}

/* Returns false if the packet at @offset has no usable transport header. */
static bool parse_ipv6(const struct sk_buff *skb, u32 offset,
		       struct ip_info *info)
{
	info->l4_offset = offset + sizeof(struct ipv6hdr);
	info->proto = ringlb_ip_proto(skb->data + offset, true);

	/* The stack accepts payload_len 0 before hop-by-hop options, for GRO. */
	if (!offset && !ipv6_hdr(skb)->payload_len && !skb_is_gso(skb))
		return false;

	while (ipv6_ext_hdr(info->proto)) {
		union {
			struct ipv6_opt_hdr options;
			struct ipv6_rt_hdr routing;
			struct frag_hdr fragment;
		} header;

		if (skb_copy_bits(skb, info->l4_offset, &header,
				  sizeof(header)))
			return false;

		switch (info->proto) {
		case NEXTHDR_FRAGMENT:
			info->is_fragment = true;
			if (header.fragment.frag_off & htons(IP6_OFFSET))
				return false;
			info->l4_offset += sizeof(header.fragment);
			break;
		case NEXTHDR_ROUTING:
			/* The destination address is not the final one. */
			if (header.routing.segments_left)
				return false;
			fallthrough;
		case NEXTHDR_HOP:
		case NEXTHDR_DEST:
			info->l4_offset += ipv6_optlen(&header.options);
			break;
		default:
			return false;
		}
		info->proto = header.options.nexthdr;
	}
	return true;
}

static bool parse_ip(const struct sk_buff *skb, u32 offset,
		     struct ip_info *info, bool v6)
{
	bool found = v6 ? parse_ipv6(skb, offset, info) :
			  parse_ipv4(skb, offset, info);

	/* An skb's 16-bit header offsets must also cover headroom and tunnels. */
	return found && info->l4_offset <= S16_MAX;
}

/* Makes the transport header linear, or as much of it as the packet has. */
static bool pull_l4(struct sk_buff *skb, u32 l4_offset)
{
	return skb->len >= l4_offset + MIN_L4_LEN &&
	       pskb_may_pull(skb, min_t(u32, skb->len, l4_offset + MAX_L4_LEN));
}

static bool is_icmp_error(u8 type, bool v6)
{
	if (v6)
		return icmpv6_is_err(type);
	return type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
	       type == ICMP_PARAMETERPROB;
}

static bool parse_icmp_error(struct sk_buff *skb, struct ringlb_packet *pkt)
{
	u32 quoted_offset = pkt->l4_offset + sizeof(struct icmphdr);
	struct ringlb_endpoints endpoints;
	struct ip_info quoted = {};
	bool v6 = pkt->tuple.v6;

	if (!pskb_may_pull(skb, quoted_offset + ringlb_ip_header_len(v6)) ||
	    !is_icmp_error(skb->data[pkt->l4_offset], v6) ||
	    !parse_ip(skb, quoted_offset, &quoted, v6) ||
	    !pull_l4(skb, quoted.l4_offset))
		return false;

	/* An error must be addressed to the source of the quoted packet. */
	endpoints = ringlb_ip_get_endpoints(skb->data + quoted_offset,
					    skb->data + quoted.l4_offset, v6);
	if (!ringlb_words_equal(ringlb_ip_daddr(skb->data, v6), endpoints.saddr,
				v6))
		return false;

	ringlb_tuple_set_endpoints(&pkt->tuple,
				   ringlb_endpoints_reverse(endpoints), v6);
	pkt->tuple.proto = quoted.proto;
	pkt->quoted_offset = quoted_offset;
	pkt->quoted_l4_offset = quoted.l4_offset;
	return true;
}

/**
 * ringlb_skb_parse - find a packet's transport header and tuple
 * @ctx: the packet. The stack has validated its basic IP header only.
 *
 * Return: its type. @ctx->pkt.tuple is set only for RINGLB_PACKET_TRANSPORT
 * and RINGLB_PACKET_ICMP_ERROR.
 */
enum ringlb_packet_type ringlb_skb_parse(struct ringlb_context *ctx)
{
	struct ringlb_packet *pkt = &ctx->pkt;
	struct ip_info info = {};
	bool v6 = pkt->tuple.v6;
	bool found, is_icmp;

	found = parse_ip(ctx->skb, 0, &info, v6);
	if (info.is_fragment)
		return RINGLB_PACKET_FRAGMENT;
	if (!found)
		return RINGLB_PACKET_OTHER;

	pkt->l4_offset = info.l4_offset;
	is_icmp = info.proto == ringlb_icmp_proto(v6);
	found = is_icmp ? parse_icmp_error(ctx->skb, pkt) :
			  pull_l4(ctx->skb, info.l4_offset);
	ringlb_context_reload(ctx);
	if (!found)
		return RINGLB_PACKET_OTHER;
	if (is_icmp)
		return RINGLB_PACKET_ICMP_ERROR;
	ringlb_packet_read_tuple(pkt, info.proto, v6);
	return RINGLB_PACKET_TRANSPORT;
}

/**
 * ringlb_skb_parse_inner - find the tuple of a packet that is inside another
 * @ctx: the outer packet, whose headers may be reallocated
 * @offset: of the inner packet, which can be truncated
 * @v6: the family of the inner packet
 * @tuple: the result, in the VRF of @ctx
 *
 * Return: false if the inner packet has no ports, or ends before them.
 */
bool ringlb_skb_parse_inner(struct ringlb_context *ctx, u32 offset, bool v6,
			    struct ringlb_tuple *tuple)
{
	struct sk_buff *skb = ctx->skb;
	struct ip_info info = {};
	bool found;

	found = pskb_may_pull(skb, offset + ringlb_ip_header_len(v6)) &&
		parse_ip(skb, offset, &info, v6) &&
		pull_l4(skb, info.l4_offset);
	ringlb_context_reload(ctx);
	if (!found)
		return false;
	ringlb_tuple_set_endpoints(
		tuple,
		ringlb_ip_get_endpoints(skb->data + offset,
					skb->data + info.l4_offset, v6),
		v6);
	tuple->proto = info.proto;
	tuple->vrf = ctx->pkt.tuple.vrf;
	return true;
}

/**
 * ringlb_skb_reassemble - add a fragment to conntrack's reassembly queues
 * @ctx: the fragment
 *
 * The limits and sysctls of those queues apply.
 *
 * Return: RINGLB_OK if the skb was consumed, or RINGLB_PASS if the caller
 * still owns it. It is then usually the whole packet, and must be parsed again.
 */
enum ringlb_verdict ringlb_skb_reassemble(struct ringlb_context *ctx)
{
	struct net *net = ctx->lb->net;
	struct sk_buff *skb = ctx->skb;
	enum ringlb_verdict reason;
	int err;

	if (ctx->pkt.tuple.v6) {
		err = nf_ct_frag6_gather(net, skb, IP6_DEFRAG_CONNTRACK_IN);
	} else {
		local_bh_disable();
		err = ip_defrag(net, skb, IP_DEFRAG_CONNTRACK_IN);
		local_bh_enable();
		if (!err)
			skb->ignore_df = 1;
	}
	if (!err || err == -EINPROGRESS)
		return err ? RINGLB_OK : RINGLB_PASS;

	reason = err == -ENOMEM ? RINGLB_DROP_NO_MEMORY : RINGLB_DROP_MALFORMED;
	if (ctx->pkt.tuple.v6)
		return reason;
	/* On error, ip_defrag() has freed the skb. */
	ringlb_count_drop(ctx->lb, reason);
	return RINGLB_OK;
}
