// SPDX-License-Identifier: GPL-2.0
/* Packet construction, parsing, checksums, fragmentation and ICMP errors. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <sys/param.h>

#include "log.h"
#include "packet.h"

/* VIRTIO_NET_HDR_GSO_UDP_L4, which the headers of Linux 6.1 lack. */
constexpr u8 GSO_UDP_L4 = 5;
constexpr u32 ICMP_LEN = 8;

static const struct {
	u8 type, code;
} icmp_codes[][2] = {
	[ERR_UNREACHABLE] = { { ICMP_DEST_UNREACH, ICMP_PORT_UNREACH },
			      { ICMP6_DST_UNREACH, ICMP6_DST_UNREACH_NOPORT } },
	[ERR_TOO_BIG] = { { ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED },
			  { ICMP6_PACKET_TOO_BIG } },
	[ERR_TTL] = { { ICMP_TIME_EXCEEDED }, { ICMP6_TIME_EXCEEDED } },
};

/* Option type 30 is reserved for experiments in IPv4 and IPv6. */
static const u8 options4[8] = { IPOPT_COPY | 30, 8, 1, 2, 3, 4, 5, 6 };
static const u8 options6[24] = {
	IPPROTO_DSTOPTS, 0, 30, 4, 1, 2, 3, 4, 0, 1, 30, 12, 5, 6, 7, 8,
};

static struct in6_addr map_ipv4(u32 addr)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), addr } };
}

struct ringlb_endpoint make_endpoint(const char *addr, u16 port)
{
	struct ringlb_endpoint result = { map_ipv4(0), htons(port) };

	if (!inet_pton(AF_INET, addr, &result.addr.s6_addr32[3]) &&
	    !inet_pton(AF_INET6, addr, &result.addr))
		errx(1, "'%s' is not an IP address", addr);
	return result;
}

bool is_v6(const struct in6_addr *addr)
{
	return !IN6_IS_ADDR_V4MAPPED(addr);
}

bool is_same_endpoint(struct ringlb_endpoint a, struct ringlb_endpoint b)
{
	return !ringlb_endpoint_cmp(&a, &b);
}

void put16(u8 *data, u16 value)
{
	data[0] = value >> 8;
	data[1] = value;
}

u16 get16(const u8 *data)
{
	return data[0] << 8 | data[1];
}

u16 compute_checksum(const void *data, size_t len, u32 sum)
{
	const u8 *bytes = data;

	for (; len > 1; bytes += 2, len -= 2)
		sum += get16(bytes);
	if (len)
		sum += *bytes << 8;
	while (sum >> 16)
		sum = (sum >> 16) + (u16)sum;
	return sum;
}

/* The 0xffff of an IPv4-mapped address is zero in one's complement. */
u32 sum_pseudo_header(const struct ip_header *ip, u32 len)
{
	return compute_checksum(&ip->src, 16, 0) +
	       compute_checksum(&ip->dst, 16, 0) + ip->protocol + len;
}

void frame_resize(struct frame *frame, u32 len)
{
	struct iphdr *ip = (struct iphdr *)frame->ip;

	frame->len = len;
	if (ip->version == 6) {
		put16(frame->ip + 4, len - sizeof(struct ip6_hdr));
		return;
	}
	ip->tot_len = htons(len);
	ip->check = 0;
	ip->check = htons(~compute_checksum(ip, ip->ihl * 4, 0));
}

static u32 get_ip_header_len(bool v6, bool options)
{
	if (v6)
		return sizeof(struct ip6_hdr) + options * sizeof(options6);
	return sizeof(struct iphdr) + options * sizeof(options4);
}

static void put_ip_header(struct frame *frame, const struct ip_header *ip,
			  bool options)
{
	struct ip6_hdr *v6 = (struct ip6_hdr *)frame->ip;
	struct iphdr *v4 = (struct iphdr *)frame->ip;

	frame->vnet = (struct virtio_net_hdr){};
	frame->eth.ether_type = htons(ip->v6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP);
	if (ip->v6) {
		v6->ip6_flow = htonl(6 << 28 | ip->tos << 20);
		v6->ip6_nxt = options ? IPPROTO_HOPOPTS : ip->protocol;
		v6->ip6_hlim = ip->ttl;
		v6->ip6_src = ip->src;
		v6->ip6_dst = ip->dst;
		if (options) {
			memcpy(v6 + 1, options6, sizeof(options6));
			frame->ip[sizeof(*v6) + 8] = ip->protocol;
		}
		return;
	}
	*v4 = (struct iphdr){
		.version = 4,
		.ihl = get_ip_header_len(false, options) / 4,
		.tos = ip->tos,
		.id = htons(ip->id),
		.frag_off = htons(ip->may_fragment ? 0 : IP_DF),
		.ttl = ip->ttl,
		.protocol = ip->protocol,
		.saddr = ip->src.s6_addr32[3],
		.daddr = ip->dst.s6_addr32[3],
	};
	if (options)
		memcpy(v4 + 1, options4, sizeof(options4));
}

static void put_checksum(struct frame *frame, const struct packet *packet,
			 const struct ip_header *ip, u32 header)
{
	bool tcp = packet->protocol == IPPROTO_TCP;
	u32 len = frame->len - ip->len, sum = sum_pseudo_header(ip, len);
	u32 offset = tcp ? offsetof(struct tcphdr, check) :
			   offsetof(struct udphdr, check);
	u8 *transport = frame->ip + ip->len;

	if (packet->csum == CSUM_ABSENT)
		return;
	if (packet->csum == CSUM_VERIFIED)
		frame->vnet.flags = VIRTIO_NET_HDR_F_DATA_VALID;
	if (packet->csum != CSUM_PARTIAL) {
		sum = compute_checksum(transport, len, sum);
		put16(transport + offset, sum == 0xffff && !tcp ? sum : ~sum);
		return;
	}
	put16(transport + offset, compute_checksum(nullptr, 0, sum));
	frame->vnet.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
	frame->vnet.csum_start = ETH_HLEN + ip->len;
	frame->vnet.csum_offset = offset;
	if (!packet->gso_size)
		return;
	frame->vnet.gso_size = packet->gso_size;
	frame->vnet.hdr_len = ETH_HLEN + ip->len + header;
	frame->vnet.gso_type = !tcp   ? GSO_UDP_L4 :
			       ip->v6 ? VIRTIO_NET_HDR_GSO_TCPV6 :
					VIRTIO_NET_HDR_GSO_TCPV4;
}

/* Returns the length of the options. */
static u32 put_tcp_options(u8 *options, const struct packet *packet)
{
	constexpr u32 len = 2 * TCPOLEN_MAXSEG;
	u8 *mss = options + packet->nop_count;

	if (!packet->mss)
		return 0;
	memset(options, TCPOPT_NOP, len);
	mss[0] = TCPOPT_MAXSEG;
	mss[1] = TCPOLEN_MAXSEG;
	put16(mss + 2, packet->mss);
	return len;
}

void frame_build(struct frame *frame, const struct packet *packet)
{
	bool v6 = is_v6(&packet->src.addr);
	struct ip_header ip = {
		.src = packet->src.addr,
		.dst = packet->dst.addr,
		.v6 = v6,
		.may_fragment = packet->may_fragment,
		.protocol = packet->protocol,
		.ttl = packet->ttl,
		.tos = packet->tos,
		.len = get_ip_header_len(v6, packet->options),
		.id = packet->id,
	};
	u8 *data = frame->ip + ip.len;
	u32 header;

	put_ip_header(frame, &ip, packet->options);
	if (packet->protocol == IPPROTO_TCP) {
		header = sizeof(struct tcphdr) +
			 put_tcp_options(data + sizeof(struct tcphdr), packet);
		*(struct tcphdr *)data = (struct tcphdr){
			.th_sport = packet->src.port,
			.th_dport = packet->dst.port,
			.th_seq = htonl(packet->seq),
			.th_ack = htonl(packet->ack),
			.th_off = header / 4,
			.th_flags = packet->flags,
			.th_win = htons(0xffff),
		};
	} else {
		header = sizeof(struct udphdr);
		*(struct udphdr *)data = (struct udphdr){
			.uh_sport = packet->src.port,
			.uh_dport = packet->dst.port,
			.uh_ulen = htons(header + packet->len),
		};
	}
	for (u32 i = 0; i < packet->len; i++)
		data[header + i] = (packet->offset + i) % 251;
	frame_resize(frame, ip.len + header + packet->len);
	put_checksum(frame, packet, &ip, header);
}

void frame_copy(struct frame *to, const struct frame *from)
{
	memcpy(to, from, offsetof(struct frame, ip) + from->len);
}

static struct ip_header parse_ipv6_header(const struct frame *frame)
{
	const struct ip6_hdr *v6 = (const struct ip6_hdr *)frame->ip;
	struct ip_header ip = {
		.src = v6->ip6_src,
		.dst = v6->ip6_dst,
		.v6 = true,
		.protocol = v6->ip6_nxt,
		.ttl = v6->ip6_hlim,
		.tos = ntohl(v6->ip6_flow) >> 20,
		.len = sizeof(*v6),
	};

	while (ip.protocol == IPPROTO_HOPOPTS ||
	       ip.protocol == IPPROTO_DSTOPTS) {
		ip.protocol = frame->ip[ip.len];
		ip.len += 8 + 8 * frame->ip[ip.len + 1];
	}
	if (ip.protocol == IPPROTO_FRAGMENT) {
		const struct ip6_frag *frag = (void *)(frame->ip + ip.len);

		ip.protocol = frag->ip6f_nxt;
		ip.offset = ntohs(frag->ip6f_offlg & IP6F_OFF_MASK);
		ip.more_fragments = frag->ip6f_offlg & IP6F_MORE_FRAG;
		ip.id = ntohl(frag->ip6f_ident);
		ip.len += sizeof(*frag);
	}
	return ip;
}

struct ip_header frame_parse_ip(const struct frame *frame)
{
	const struct iphdr *v4 = (const struct iphdr *)frame->ip;

	if (v4->version == 6)
		return parse_ipv6_header(frame);
	return (struct ip_header){
		.src = map_ipv4(v4->saddr),
		.dst = map_ipv4(v4->daddr),
		.may_fragment = !(ntohs(v4->frag_off) & IP_DF),
		.more_fragments = ntohs(v4->frag_off) & IP_MF,
		.protocol = v4->protocol,
		.ttl = v4->ttl,
		.tos = v4->tos,
		.len = v4->ihl * 4,
		.offset = (ntohs(v4->frag_off) & IP_OFFMASK) * 8,
		.id = ntohs(v4->id),
	};
}

struct packet frame_parse(const struct frame *frame)
{
	struct ip_header ip = frame_parse_ip(frame);
	const struct tcphdr *tcp = (const void *)(frame->ip + ip.len);
	struct packet packet = {
		.src = { ip.src, tcp->th_sport },
		.dst = { ip.dst, tcp->th_dport },
		.protocol = ip.protocol,
	};

	if (ip.protocol == IPPROTO_TCP) {
		packet.flags = tcp->th_flags;
		packet.seq = ntohl(tcp->th_seq);
		packet.ack = ntohl(tcp->th_ack);
	}
	return packet;
}

void frame_push(struct frame *frame, const struct ip_header *ip, u32 gap_len)
{
	u32 header = get_ip_header_len(ip->v6, false);

	memmove(frame->ip + header + gap_len, frame->ip, frame->len);
	memset(frame->ip + header, 0, gap_len);
	put_ip_header(frame, ip, false);
	frame_resize(frame, header + gap_len + frame->len);
}

void frame_pull(struct frame *frame, u32 len)
{
	frame->len -= len;
	memmove(frame->ip, frame->ip + len, frame->len);
}

void frame_finish_checksum(struct frame *frame)
{
	u32 start = frame->vnet.csum_start - ETH_HLEN;
	u16 sum;

	if (!(frame->vnet.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
		return;
	sum = ~compute_checksum(frame->ip + start, frame->len - start, 0);
	put16(frame->ip + start + frame->vnet.csum_offset, sum ?: 0xffff);
}

void frame_log(const char *label, const struct frame *frame)
{
	fprintf(stderr, "# %s, %u bytes:", label, frame->len);
	for (u32 i = 0; i < MIN(frame->len, 128); i++)
		fprintf(stderr, "%s%02x", i % 4 ? "" : " ", frame->ip[i]);
	fputc('\n', stderr);
}

bool frame_equal(const struct frame *expected, const struct frame *actual)
{
	u32 i = 0;

	if (expected->len == actual->len &&
	    !memcmp(expected->ip, actual->ip, actual->len))
		return true;
	while (i < MIN(expected->len, actual->len) &&
	       expected->ip[i] == actual->ip[i])
		i++;
	frame_log("expected", expected);
	frame_log("received", actual);
	return log_failure("the packets differ at byte %u", i);
}

static u16 sum_icmp(const struct frame *frame)
{
	struct ip_header ip = frame_parse_ip(frame);
	u32 len = frame->len - ip.len;

	return compute_checksum(frame->ip + ip.len, len,
				ip.v6 ? sum_pseudo_header(&ip, len) : 0);
}

void frame_to_error(struct frame *frame, struct in6_addr from,
		    enum icmp_error error, u32 mtu, u32 quote_len)
{
	bool v6 = is_v6(&from);
	struct ip_header ip = {
		.src = from,
		.dst = frame_parse_ip(frame).src,
		.v6 = v6,
		.protocol = v6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP,
		.ttl = 64,
	};
	u8 *icmp = frame->ip + get_ip_header_len(v6, false);

	frame->len = MIN(frame->len, quote_len);
	frame_push(frame, &ip, ICMP_LEN);
	icmp[0] = icmp_codes[error][v6].type;
	icmp[1] = icmp_codes[error][v6].code;
	put16(icmp + 6, mtu);
	put16(icmp + 2, ~sum_icmp(frame));
}

bool frame_from_error(struct frame *frame, enum icmp_error error, u32 mtu)
{
	struct ip_header ip = frame_parse_ip(frame);
	const u8 *icmp = frame->ip + ip.len;

	if (ip.protocol != (ip.v6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP) ||
	    icmp[0] != icmp_codes[error][ip.v6].type ||
	    icmp[1] != icmp_codes[error][ip.v6].code) {
		frame_log("unexpected ICMP type or code", frame);
		return false;
	}
	if (sum_icmp(frame) != 0xffff)
		return log_failure("invalid ICMP checksum");
	if (get16(icmp + 6) != mtu)
		return log_failure("ICMP MTU: expected %u, actual %u", mtu,
				   get16(icmp + 6));
	frame_pull(frame, ip.len + ICMP_LEN);
	return true;
}

bool frame_fragment(struct frame *fragment, const struct frame *whole,
		    u32 offset, u32 size)
{
	struct ip_header ip = frame_parse_ip(whole);
	u32 header = ip.len, total = whole->len - ip.len;
	bool more_fragments = offset + size < total;

	if (offset >= total)
		return false;
	size = MIN(size, total - offset);
	memcpy(fragment, whole, offsetof(struct frame, ip) + header);
	if (ip.v6) {
		((struct ip6_hdr *)fragment->ip)->ip6_nxt = IPPROTO_FRAGMENT;
		*(struct ip6_frag *)(fragment->ip + header) = (struct ip6_frag){
			.ip6f_nxt = ip.protocol,
			.ip6f_offlg = htons(offset | more_fragments),
			.ip6f_ident =
				compute_checksum(whole->ip, header + 8, 0),
		};
		header += sizeof(struct ip6_frag);
	} else {
		put16(fragment->ip + 6,
		      offset / 8 | (more_fragments ? IP_MF : 0));
	}
	memcpy(fragment->ip + header, whole->ip + ip.len + offset, size);
	frame_resize(fragment, header + size);
	return true;
}

bool frame_reassemble(struct frame *whole, const struct frame *fragment)
{
	struct ip_header ip = frame_parse_ip(fragment);
	u32 header = ip.len - (ip.v6 ? sizeof(struct ip6_frag) : 0);

	if (!ip.offset)
		frame_copy(whole, fragment);
	if (!ip.offset && !ip.more_fragments)
		return true;
	if (ip.offset && whole->len != header + ip.offset)
		errx(1, "the fragment at offset %u is out of order", ip.offset);
	if (ip.v6)
		((struct ip6_hdr *)whole->ip)->ip6_nxt = ip.protocol;
	else
		put16(whole->ip + 6, ip.may_fragment ? 0 : IP_DF);
	memcpy(whole->ip + header + ip.offset, fragment->ip + ip.len,
	       fragment->len - ip.len);
	frame_resize(whole, header + ip.offset + fragment->len - ip.len);
	return !ip.more_fragments;
}
