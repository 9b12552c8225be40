// SPDX-License-Identifier: GPL-2.0
/*
 * A socket in TIME-WAIT accepts a SYN only if its sequence number or timestamp
 * continues the old connection's, which those of another client seldom do. So a
 * reset precedes the first packet on a reused source. It is made from a copy of
 * that packet, and is forwarded like it, so it has the same mark and route.
 *
 * With tcp_rfc1337, Linux ignores that reset and rejects the SYN. The client's
 * next SYN is then preceded by a SYN-FIN that does continue the old connection.
 * That ends TIME-WAIT like any such SYN, but the listener discards it.
 */
#include <linux/tcp.h>
#include <net/ip6_checksum.h>

#include "output/forward.h"
#include "output/time_wait.h"
#include "output/xmit.h"

static void set_length_and_checksums(const struct ringlb_packet *pkt)
{
	struct tcphdr *tcp = ringlb_packet_l4(pkt);
	__wsum sum = csum_partial(tcp, sizeof(*tcp), 0);

	if (pkt->tuple.v6) {
		struct ipv6hdr *ip = pkt->data;

		ip->payload_len = htons(pkt->len - sizeof(*ip));
		tcp->check = csum_ipv6_magic(&ip->saddr, &ip->daddr,
					     sizeof(*tcp), IPPROTO_TCP, sum);
	} else {
		struct iphdr *ip = pkt->data;

		ip->tot_len = htons(pkt->len);
		ip_send_check(ip);
		tcp->check = csum_tcpudp_magic(ip->saddr, ip->daddr,
					       sizeof(*tcp), IPPROTO_TCP, sum);
	}
}

/* Turns @skb, a copy of the packet in @ctx, into the segment, and consumes it. */
static void send_segment(struct ringlb_context *ctx, struct sk_buff *skb,
			 struct ringlb_flow *flow,
			 struct ringlb_time_wait time_wait)
{
	const struct ringlb_tuple *tuple = &ctx->pkt.tuple;
	struct tcphdr *tcp;

	skb_trim(skb, ctx->pkt.l4_offset + sizeof(*tcp));
	skb->ip_summed = CHECKSUM_NONE;
	/* The segment must not end the conntrack entry of the new connection. */
	ringlb_skb_set_untracked(skb);
	/* With no entry, a chain could drop it as invalid. */
	ctx->in_firewall = false;
	ctx->skb = skb;
	ringlb_context_reload(ctx);

	tcp = ringlb_packet_l4(&ctx->pkt);
	*tcp = (struct tcphdr){
		.source = tuple->sport,
		.dest = tuple->dport,
		.seq = htonl(time_wait.seq + time_wait.has_rejected_syn),
		.doff = sizeof(*tcp) / 4,
		.rst = !time_wait.has_rejected_syn,
		.syn = time_wait.has_rejected_syn,
		.fin = time_wait.has_rejected_syn,
	};
	set_length_and_checksums(&ctx->pkt);
	if (ringlb_verdict_finish(ctx->lb,
				  ringlb_forward_packet(ctx, flow,
							RINGLB_TO_BACKEND)) !=
	    NF_STOLEN)
		kfree_skb(skb);
}

void ringlb_time_wait_end(struct ringlb_context ctx, struct ringlb_flow *flow,
			  struct ringlb_time_wait time_wait)
{
	struct sk_buff *skb;

	if (ringlb_ip_ttl(ctx.pkt.data, ctx.pkt.tuple.v6) <= 1 ||
	    skb_is_gso(ctx.skb))
		return;
	skb = skb_copy(ctx.skb, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		send_segment(&ctx, skb, flow, time_wait);
}

/* For a SYN with no skb, on @dev. Its header @ip is basic, with a TTL above 1. */
void ringlb_time_wait_end_for_syn(void *ip, struct net_device *dev,
				  struct ringlb_flow *flow,
				  struct ringlb_time_wait time_wait)
{
	bool v6 = flow->type.v6;
	u32 len = ringlb_ip_header_len(v6) + sizeof(struct tcphdr);
	struct sk_buff *skb = ringlb_xmit_alloc_skb(len);
	struct ringlb_context ctx;

	if (!skb)
		return;
	skb_put_data(skb, ip, len);
	skb_reset_network_header(skb);
	skb->protocol = v6 ? htons(ETH_P_IPV6) : htons(ETH_P_IP);
	skb->dev = dev;
	ringlb_context_init(&ctx, flow->backend->lb, skb, 0, v6);
	ringlb_packet_read_tuple(&ctx.pkt, IPPROTO_TCP, v6);
	send_segment(&ctx, skb, flow, time_wait);
}
