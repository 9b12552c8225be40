// SPDX-License-Identifier: GPL-2.0
/* Converts between packet descriptions and Ethernet frames. */
#include <linux/etherdevice.h>
#include <linux/unaligned.h>
#include <net/gue.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "packet.h"

#define HEADROOM 66
#define TCP_FLAGS_OFFSET 13

struct in6_addr packet_make_ipv6_addr(u32 addr)
{
	return (struct in6_addr){
		.s6_addr32 = { htonl(0x20010db8), 0, 0, htonl(addr) },
	};
}

static __sum16 compute_checksum(const struct packet *p, bool ipv6,
				const void *data, u32 len)
{
	struct in6_addr saddr = packet_make_ipv6_addr(p->saddr);
	struct in6_addr daddr = packet_make_ipv6_addr(p->daddr);
	__wsum sum = csum_partial(data, len, 0);

	if (ipv6)
		return csum_ipv6_magic(&saddr, &daddr, len, p->protocol, sum);
	return csum_tcpudp_magic(htonl(p->saddr), htonl(p->daddr), len,
				 p->protocol, sum);
}

static void push_transport_header(struct sk_buff *skb, const struct packet *p,
				  bool ipv6)
{
	if (p->protocol == IPPROTO_TCP) {
		struct tcphdr *th = skb_push(skb, sizeof(*th));

		*th = (struct tcphdr){
			.source = htons(p->sport),
			.dest = htons(p->dport),
			.seq = htonl(p->seq),
			.ack_seq = htonl(p->ack),
			.doff = sizeof(*th) / 4,
			.window = htons(U16_MAX),
		};
		skb->data[TCP_FLAGS_OFFSET] = p->tcp_flags;
		th->check = compute_checksum(p, ipv6, th, skb->len);
	} else {
		struct udphdr *uh = skb_push(skb, sizeof(*uh));

		*uh = (struct udphdr){
			.source = htons(p->sport),
			.dest = htons(p->dport),
			.len = htons(skb->len),
		};
		uh->check = compute_checksum(p, ipv6, uh, skb->len) ?:
				    CSUM_MANGLED_0;
	}
}

static void push_network_header(struct sk_buff *skb, const struct packet *p,
				bool ipv6)
{
	if (ipv6) {
		struct ipv6hdr *ip = skb_push(skb, sizeof(*ip));

		*ip = (struct ipv6hdr){
			.version = 6,
			.payload_len = htons(skb->len - sizeof(*ip)),
			.nexthdr = p->protocol,
			.hop_limit = p->ttl,
			.saddr = packet_make_ipv6_addr(p->saddr),
			.daddr = packet_make_ipv6_addr(p->daddr),
		};
	} else {
		struct iphdr *ip = skb_push(skb, sizeof(*ip));

		*ip = (struct iphdr){
			.version = 4,
			.ihl = sizeof(*ip) / 4,
			.tot_len = htons(skb->len),
			.frag_off = htons(IP_DF),
			.ttl = p->ttl,
			.protocol = p->protocol,
			.saddr = htonl(p->saddr),
			.daddr = htonl(p->daddr),
		};
		ip_send_check(ip);
	}
}

/* Build an skb as a driver would: linear, with CHECKSUM_UNNECESSARY. */
struct sk_buff *packet_build(const struct packet *p, bool ipv6,
			     struct net_device *dev)
{
	u32 headers_len =
		ETH_HLEN +
		(ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr)) +
		(p->protocol == IPPROTO_TCP ? sizeof(struct tcphdr) :
					      sizeof(struct udphdr));
	struct sk_buff *skb;
	struct ethhdr *eth;

	skb = alloc_skb(HEADROOM + headers_len + p->payload_len,
			GFP_KERNEL | __GFP_NOFAIL);
	skb_reserve(skb, HEADROOM + headers_len);
	memset(skb_put(skb, p->payload_len), 'x', p->payload_len);
	push_transport_header(skb, p, ipv6);
	push_network_header(skb, p, ipv6);

	eth = skb_push(skb, ETH_HLEN);
	ether_addr_copy(eth->h_dest, dev->dev_addr);
	eth_zero_addr(eth->h_source);
	eth->h_proto = htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	skb->protocol = eth_type_trans(skb, dev);
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	return skb;
}

static bool pull_network_header(struct sk_buff *skb, bool ipv6,
				struct packet *p)
{
	if (ipv6) {
		struct ipv6hdr *ip = skb_pull_data(skb, sizeof(*ip));

		if (!ip)
			return false;
		p->saddr = ntohl(ip->saddr.s6_addr32[3]);
		p->daddr = ntohl(ip->daddr.s6_addr32[3]);
		p->protocol = ip->nexthdr;
		p->ttl = ip->hop_limit;
		return ip->version == 6 && ntohs(ip->payload_len) == skb->len;
	}

	struct iphdr *ip = skb_pull_data(skb, sizeof(*ip));

	if (!ip)
		return false;
	p->saddr = ntohl(ip->saddr);
	p->daddr = ntohl(ip->daddr);
	p->protocol = ip->protocol;
	p->ttl = ip->ttl;
	return ip->version == 4 && !ip_fast_csum(ip, sizeof(*ip) / 4) &&
	       ntohs(ip->tot_len) == sizeof(*ip) + skb->len;
}

static bool pull_transport_header(struct sk_buff *skb, bool ipv6,
				  struct packet *p)
{
	bool checksum_valid = !compute_checksum(p, ipv6, skb->data, skb->len);

	if (p->protocol == IPPROTO_TCP) {
		struct tcphdr *th = skb_pull_data(skb, sizeof(*th));

		if (!th)
			return false;
		p->sport = ntohs(th->source);
		p->dport = ntohs(th->dest);
		p->seq = ntohl(th->seq);
		p->ack = ntohl(th->ack_seq);
		p->tcp_flags = ((u8 *)th)[TCP_FLAGS_OFFSET];
		return checksum_valid;
	}

	struct udphdr *uh = skb_pull_data(skb, sizeof(*uh));

	if (!uh)
		return false;
	p->sport = ntohs(uh->source);
	p->dport = ntohs(uh->dest);
	return ntohs(uh->len) == sizeof(*uh) + skb->len &&
	       (checksum_valid ||
		(!ipv6 && !uh->check && p->dport == GUE_PORT));
}

/* GUE's variant 1 has no header: its version field is the IP version's start. */
static bool pull_gue_header(struct sk_buff *skb, u8 tunnel_protocol)
{
	const struct guehdr *gue = (void *)skb->data;

	if (skb->len < sizeof(*gue))
		return false;
	return gue->version == 1 || (gue->proto_ctype == tunnel_protocol &&
				     skb_pull(skb, sizeof(*gue)));
}

static bool pull_headers(struct sk_buff *skb, bool ipv6, struct packet *p)
{
	u8 tunnel_protocol = ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP;

	if (!pull_network_header(skb, ipv6, p))
		return false;
	if (p->protocol != tunnel_protocol) {
		if (!pull_transport_header(skb, ipv6, p))
			return false;
		if (p->protocol != IPPROTO_UDP || p->dport != GUE_PORT)
			return true;
		if (!pull_gue_header(skb, tunnel_protocol))
			return false;
		p->gue_port = GUE_PORT;
	}
	p->tunnel_daddr = p->daddr;
	return pull_network_header(skb, ipv6, p) &&
	       pull_transport_header(skb, ipv6, p);
}

/* Parse a transmitted frame into @p. -EBADMSG for a bad length or checksum. */
int packet_parse(struct sk_buff *skb, bool ipv6, struct packet *p)
{
	struct ethhdr *eth;

	*p = (struct packet){};
	if (skb_linearize(skb) ||
	    (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)))
		return -ENOMEM;
	eth = skb_pull_data(skb, ETH_HLEN);
	if (!eth || eth->h_proto != htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP) ||
	    !pull_headers(skb, ipv6, p))
		return -EBADMSG;
	p->neighbour = get_unaligned_be16(eth->h_dest + 4);
	p->payload_len = skb->len;
	return 0;
}
