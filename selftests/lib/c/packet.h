/* SPDX-License-Identifier: GPL-2.0 */
/* Builds and parses IPv4 and IPv6 packets. */
#ifndef TEST_PACKET_H
#define TEST_PACKET_H

#include <net/ethernet.h>
#include <netinet/tcp.h>
#include <linux/virtio_net.h>
#include <ringlb/ring.h>

constexpr u8 SYN = TH_SYN;
constexpr u8 ACK = TH_ACK;
constexpr u8 FIN = TH_FIN;
constexpr u8 RST = TH_RST;

constexpr u32 GUE_LEN = 4;

/* The state of the transport checksum, as the sending device reports it. */
enum csum : u8 {
	CSUM_UNCHECKED,
	CSUM_VERIFIED,
	CSUM_PARTIAL,
	CSUM_ABSENT, /* a UDP checksum field of 0 */
};

/*
 * A TCP or UDP packet. The payload is @len bytes of a fixed pattern, starting
 * at index @offset of the pattern.
 */
struct packet {
	struct ringlb_endpoint src, dst;
	u8 protocol, ttl, tos, flags;
	u32 seq, ack;
	u32 len, offset;
	u16 id, gso_size;
	u16 mss; /* a TCP option, if not 0 */
	u8 nop_count; /* before that option; at most 4 */
	bool may_fragment; /* IPv4's DF bit is clear */
	bool options; /* IPv4 options, or two extension headers */
	enum csum csum;
};

/* A packet's bytes. A tap device reads and writes the fields from @vnet on. */
struct frame {
	u32 len; /* of @ip */
	struct virtio_net_hdr vnet;
	struct ether_header eth;
	u8 ip[66000];
};

/* The fields of an IP header and of its extension headers. */
struct ip_header {
	struct in6_addr src, dst;
	bool v6, may_fragment, more_fragments;
	u8 protocol, ttl, tos;
	u32 len; /* of the headers */
	u32 offset, id; /* of the fragment; @offset is in bytes */
};

enum icmp_error : u8 {
	ERR_UNREACHABLE,
	ERR_TOO_BIG,
	ERR_TTL,
};

struct ringlb_endpoint make_endpoint(const char *addr, u16 port);
bool is_v6(const struct in6_addr *addr);
bool is_same_endpoint(struct ringlb_endpoint a, struct ringlb_endpoint b);

/* The one's complement sum, in host order: 0xffff if the checksum is valid. */
u16 compute_checksum(const void *data, size_t len, u32 sum);
u32 sum_pseudo_header(const struct ip_header *ip, u32 len);
void put16(u8 *data, u16 value);
u16 get16(const u8 *data);

void frame_build(struct frame *frame, const struct packet *packet);
void frame_copy(struct frame *to, const struct frame *from);
struct ip_header frame_parse_ip(const struct frame *frame);
struct packet frame_parse(const struct frame *frame);
/* Sets frame->len, and the IP header's length and checksum to match. */
void frame_resize(struct frame *frame, u32 len);
/* Prepends an IP header followed by @gap_len zero bytes. */
void frame_push(struct frame *frame, const struct ip_header *ip, u32 gap_len);
void frame_pull(struct frame *frame, u32 len);
/* Completes a partial checksum, as a device with checksum offload would. */
void frame_finish_checksum(struct frame *frame);
/* Compares the IP packets, and logs both if they differ. */
[[nodiscard]] bool frame_equal(const struct frame *expected,
			       const struct frame *actual);
void frame_log(const char *label, const struct frame *frame);

/*
 * Replaces @frame with an ICMP error that quotes up to @quote_len bytes of it.
 */
void frame_to_error(struct frame *frame, struct in6_addr from,
		    enum icmp_error error, u32 mtu, u32 quote_len);
/*
 * Checks that @frame is the ICMP error @error with @mtu and a valid checksum,
 * then strips it down to the quoted packet.
 */
[[nodiscard]] bool frame_from_error(struct frame *frame, enum icmp_error error,
				    u32 mtu);

/*
 * Copies up to @size payload bytes at @offset of @whole into @fragment. Returns
 * false if @offset is past the end.
 */
bool frame_fragment(struct frame *fragment, const struct frame *whole,
		    u32 offset, u32 size);
/*
 * Appends @fragment, which must arrive in order or be unfragmented, to @whole.
 * Returns true when @whole is complete.
 */
bool frame_reassemble(struct frame *whole, const struct frame *fragment);

#endif /* TEST_PACKET_H */
