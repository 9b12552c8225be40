// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes packets for services of every mode and family. The kernel must report
 * no fault, packets to backends must have valid IP headers, the flow count must
 * stay within its limit, and established connections must survive.
 */
#include <sys/param.h>

#include "lib/c/fixtures.h"
#include "lib/c/mutate.h"

constexpr u32 FLOW_LIMIT = 512;
/* Only this many bytes at the start of a packet are mutated. */
constexpr u32 MUTATED_LEN = 112;
constexpr u32 PACKETS_PER_ROUND = 1000;

static struct target {
	struct topology config;
	/* Packets of @fuzzed are mutated; those of @canary never are. */
	struct conn fuzzed, canary;
} targets[28];

static u32 nr_targets;

static bool add_target(struct topology config, u8 protocol)
{
	struct target *target = &targets[nr_targets];
	char name[16];

	topology = config;
	target->config = config;
	target->fuzzed = conn_new(protocol, nr_targets);
	target->fuzzed.vip.addr.s6_addr[15] += 10 + nr_targets;
	target->canary = target->fuzzed;
	target->canary.client = get_client(0x5a00 + nr_targets);
	target->canary.client.port = htons(0x3c3c);

	sprintf(name, "s%u", nr_targets++);
	service_add(name, protocol, target->fuzzed.vip, 2);
	if (!conn_open(&target->fuzzed) || !conn_open(&target->canary))
		return false;
	/* Drain the backend, so that a lost flow is not recreated on it. */
	REQUIRE(BACKEND_SET, STR(NAME, name),
		BACKEND_AT(target->canary.backend), U8(DRAIN, 1));
	return true;
}

static bool add_targets(bool paged, bool xdp)
{
	network_create(
		(struct topology){ .v6 = true, .paged = paged, .xdp = xdp });
	control_socket = request_open(nullptr);
	run_ip_batch("route add local 203.0.113.0/24 dev lo\n");
	/* Incomplete datagrams would otherwise exhaust reassembly memory. */
	set_net_sysctl("ipv4/ipfrag_time", "1");
	set_net_sysctl("ipv6/ip6frag_time", "1");
	/*
	 * Suppress the stack's reassembly timeout errors, which are asynchronous.
	 * A chain would keep XDP idle.
	 */
	if (xdp) {
		set_net_sysctl("ipv4/icmp_msgs_per_sec", "0");
		set_net_sysctl("ipv4/icmp_msgs_burst", "0");
	} else {
		run_nft("table inet t { chain c { type filter hook postrouting priority 0;"
			"meta l4proto { icmp, icmpv6 } drop; }; }");
	}
	/* With mutated ports, a fuzzed client would exceed its automatic share. */
	REQUIRE(SET, U32(MAX_FLOWS, FLOW_LIMIT),
		U32(MAX_CLIENT_FLOWS, RINGLB_MAX_FLOWS));

	for (enum ringlb_mode mode = 0; mode <= RINGLB_MODE_GUE; mode++) {
		for (u32 i = 0; i < (mode >= RINGLB_MODE_IPIP ? 4 : 2); i++) {
			struct topology config = { mode, i & 1,
						   (i ^ i >> 1) & 1, paged,
						   xdp };

			if (!add_target(config, TCP) ||
			    !add_target(config, UDP))
				return false;
		}
	}
	return true;
}

static void randomize_packet(struct packet *packet)
{
	packet->options = random_one_in(4);
	packet->may_fragment = random_one_in(2);
	packet->csum = random_below(CSUM_ABSENT + 1);
	if (random_one_in(16))
		packet->ttl = random_below(3);
	if (random_one_in(32))
		packet->len = 1380 + random_below(200);
	if (packet->csum == CSUM_PARTIAL && random_one_in(8))
		packet->gso_size = MAX(packet->len / (1 + random_below(3)), 16);
}

static void mutate_headers(struct frame *frame)
{
	u8 version = frame->ip[0] & 0xf0;
	u32 min_len = version == 0x60 ? 40 : 20;

	mutate_bytes(frame->ip, MIN(frame->len, MUTATED_LEN));
	if (random_one_in(8))
		frame->len = min_len + random_below(frame->len - min_len + 1);
	/*
	 * The stack drops most invalid IP headers, so usually repair the
	 * header.
	 */
	if (random_one_in(16))
		return;
	frame->ip[0] = version | (frame->ip[0] & 0xf);
	frame_resize(frame, frame->len);
}

/* Builds an ICMP error that quotes a packet from the gateway toward @side. */
static void make_error(struct frame *frame, struct conn *conn, enum side side)
{
	struct packet packet =
		side == CLIENT ?
			translate_for_client(
				conn, build_backend_packet(conn, ACK, 8)) :
			translate_for_backend(
				conn, build_client_packet(conn, ACK, 8));
	struct in6_addr from = get_router_addr(side);

	packet.options = random_one_in(4);
	frame_build(frame, &packet);
	if (side == BACKEND && is_tunnel()) {
		bool gue = topology.mode == RINGLB_MODE_GUE;
		struct ip_header outer = {
			.src = get_gateway_addr(BACKEND),
			.dst = conn->backend.addr,
			.v6 = topology.backends_v6,
			.protocol = gue		? UDP :
				    topology.v6 ? IPPROTO_IPV6 :
						  IPPROTO_IPIP,
			.ttl = 64,
		};

		frame_push(frame, &outer, gue ? 8 + GUE_LEN : 0);
		if (gue)
			put16(frame->ip + frame_parse_ip(frame).len + 2,
			      RINGLB_DEFAULT_GUE_PORT);
	}
	/* Mutating the quote first keeps the ICMP checksum valid. */
	mutate_headers(frame);
	frame_to_error(frame, from, random_below(ERR_TTL + 1),
		       1280 + random_below(400),
		       random_one_in(4) ? random_below(MUTATED_LEN) :
					  MUTATED_LEN);
	if (random_one_in(4))
		mutate_headers(frame);
}

static void make_packet(struct frame *frame, struct conn *conn, enum side side)
{
	static const u8 flags[] = { ACK,       ACK,	  ACK, SYN,
				    SYN | ACK, FIN | ACK, RST };
	struct packet packet = (side == CLIENT ? build_client_packet :
						 build_backend_packet)(
		conn, flags[random_below(sizeof(flags))], random_below(40));

	randomize_packet(&packet);
	frame_build(frame, &packet);
}

/* Returns the number of mutated fragments that were sent. */
static u32 send_fragments(const struct frame *whole, enum side side)
{
	u32 size = 8 * (1 + random_below(4) + whole->len / 24), count = 0;
	struct frame fragment;

	for (u32 offset = 0; frame_fragment(&fragment, whole, offset, size);
	     offset += size) {
		fragment.vnet = (struct virtio_net_hdr){};
		if (random_one_in(2)) {
			mutate_headers(&fragment);
			count++;
		}
		tap_try_send(side, &fragment);
	}
	return count;
}

/* XDP takes a tap device's packet only if its transport checksum is correct. */
static void repair_checksum(struct frame *frame)
{
	bool v6 = frame->ip[0] >> 4 == 6;
	u32 header_len = v6 ? 40 : 20, len = frame->len - header_len;
	u8 protocol = frame->ip[v6 ? 6 : 9];
	u32 offset = header_len + (protocol == TCP ? 16 : 6);
	u32 sum = compute_checksum(frame->ip + (v6 ? 8 : 12), v6 ? 32 : 8,
				   protocol + len);

	if (offset + 2 > frame->len)
		return;
	frame->vnet = (struct virtio_net_hdr){};
	put16(frame->ip + offset, 0);
	put16(frame->ip + offset,
	      ~compute_checksum(frame->ip + header_len, len, sum));
}

static u32 send_mutated_packet(void)
{
	struct target *target = &targets[random_below(nr_targets)];
	enum side side = random_one_in(3) ? BACKEND : CLIENT;
	struct frame frame;

	topology = target->config;
	if (random_one_in(4)) {
		make_error(&frame, &target->fuzzed, side);
	} else {
		make_packet(&frame, &target->fuzzed, side);
		if (random_one_in(16))
			return send_fragments(&frame, side);
		mutate_headers(&frame);
		if (topology.xdp && !random_one_in(8))
			repair_checksum(&frame);
	}
	return tap_try_send(side, &frame);
}

static bool is_output_valid(u32 *count)
{
	struct frame frame, expected;

	tap_drain(CLIENT);
	for (; tap_receive(BACKEND, &frame); ++*count) {
		frame_copy(&expected, &frame);
		frame_resize(&expected, expected.len);
		if (!frame_equal(&expected, &frame))
			return false;
	}
	return true;
}

/*
 * Mutated packets close and evict flows, which replies need in order to match.
 */
static bool reopen_fuzzed_conn(struct target *target)
{
	topology = target->config;
	(void)REQUEST(FLOW_DEL, FLOW_KEY(target->fuzzed));
	target->fuzzed.has_backend = false;
	return conn_open(&target->fuzzed);
}

static bool check_canary(struct target *target)
{
	topology = target->config;
	return conn_exchange(&target->canary);
}

/* Retries once: a timer can emit an ICMP error among the packets of @step. */
static bool run_with_retry(bool (*step)(struct target *), struct target *target)
{
	if (step(target))
		return true;
	tap_drain(CLIENT);
	tap_drain(BACKEND);
	return step(target);
}

static void fuzz_packets(struct __test_metadata *_metadata, bool paged,
			 bool xdp)
{
	u32 total, sent = 0, forwarded = 0;

	ASSERT_TRUE(add_targets(paged, xdp));
	total = mutate_begin(40000, 6000000) / 3;
	srand48(lrand48() + paged + 2 * xdp);
	for (u32 round_end = PACKETS_PER_ROUND; sent < total;
	     round_end += PACKETS_PER_ROUND) {
		while (sent < round_end) {
			for (u32 i = 0; i < 50; i++)
				sent += send_mutated_packet();
			ASSERT_TRUE(is_output_valid(&forwarded));
		}
		ASSERT_LE(count_flows(), FLOW_LIMIT);
		for (u32 i = 0; i < nr_targets; i++) {
			ASSERT_TRUE(run_with_retry(check_canary, &targets[i]))
			TH_LOG("service %u, after %u packets", i, sent);
		}
		for (u32 i = 0; i < 4; i++)
			ASSERT_TRUE(run_with_retry(
				reopen_fuzzed_conn,
				&targets[random_below(nr_targets)]));
		mutate_progress(round_end, total);
	}
	TH_LOG("%u packets were forwarded, and %lu dropped", forwarded,
	       get_drop_count(nullptr));
	EXPECT_GT(forwarded, total / 10);
	if (xdp)
		EXPECT_GT(get_xdp_count("forwarded"), total / 10);
}

TEST_CASE(standalone, linear, .duration = 20)
{
	fuzz_packets(_metadata, false, false);
}

TEST_CASE(standalone, paged, .duration = 20)
{
	fuzz_packets(_metadata, true, false);
}

TEST_CASE(standalone, xdp, .duration = 20, .needs_xdp = true)
{
	fuzz_packets(_metadata, false, true);
}

TEST_MAIN
