// SPDX-License-Identifier: GPL-2.0
/* Each mode's output for each kind of packet, compared byte for byte. */
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/param.h>

#include "lib/c/fixtures.h"

/*
 * Sends a first packet and three later ones in each direction. The variadic
 * arguments are expressions that modify "packet" before it is sent.
 */
#define SEND_BOTH_DIRECTIONS(protocol, len, ...)                               \
	do {                                                                   \
		struct conn conn = conn_new(protocol, client_count++);         \
		struct packet packet;                                          \
                                                                               \
		for (int round = 0; round < 4; round++) {                      \
			u8 flags = round ? ACK : SYN;                          \
                                                                               \
			packet = build_client_packet(&conn, flags, len);       \
			__VA_ARGS__;                                           \
			ASSERT_TRUE(forward_to_backend(&conn, packet));        \
			packet =                                               \
				build_backend_packet(&conn, flags | ACK, len); \
			__VA_ARGS__;                                           \
			ASSERT_TRUE(!is_nat() ||                               \
				    forward_to_client(&conn, packet));         \
		}                                                              \
	} while (0)

static u32 client_count;

TEST_CASE(all_paths, headers_and_checksums, .selection = SHARDED)
{
	for_each_protocol(p) {
		struct conn probe = conn_new(p, 0);
		u32 full_size = get_payload_len(&probe, MTU - get_encap_len());

		SEND_BOTH_DIRECTIONS(p, 0);
		SEND_BOTH_DIRECTIONS(p, full_size);
		SEND_BOTH_DIRECTIONS(p, 101, packet.csum = CSUM_VERIFIED);
		SEND_BOTH_DIRECTIONS(p, 101, packet.csum = CSUM_PARTIAL);
		SEND_BOTH_DIRECTIONS(p, 101, packet.may_fragment = true);
		SEND_BOTH_DIRECTIONS(p, 101, packet.ttl = 2, packet.tos = 0xff);
		SEND_BOTH_DIRECTIONS(p, 101, packet.options = true);
		SEND_BOTH_DIRECTIONS(p, 101, packet.options = true,
				     packet.csum = CSUM_PARTIAL);
	}
	if (!topology.v6)
		SEND_BOTH_DIRECTIONS(UDP, 101, packet.csum = CSUM_ABSENT);
	EXPECT_EQ(0, get_drop_count(nullptr));
}

/*
 * An input chain forces first packets through routing, which writes to the
 * Record Route option.
 */
TEST_CASE(single, record_route_keeps_the_header_checksum_valid)
{
	static const u8 record_route[8] = { 7, 7, 4 };
	struct conn conn = conn_new(TCP, 0);
	struct packet packet = build_client_packet(&conn, SYN, 0);
	struct frame frame;

	run_nft("table inet t { chain c { type filter hook input priority 0; }; }");
	packet.options = true;
	frame_build(&frame, &packet);
	memcpy(frame.ip + 20, record_route, sizeof(record_route));
	frame_resize(&frame, frame.len);
	tap_send(CLIENT, &frame);
	ASSERT_TRUE(tap_receive(BACKEND, &frame));
	EXPECT_EQ(0xffff,
		  compute_checksum(frame.ip, frame_parse_ip(&frame).len, 0));
}

/* A computed UDP checksum of 0 must be sent as 0xffff: 0 means no checksum. */
TEST_CASE(nat_modes, udp_checksum_of_zero, .selection = SHARDED)
{
	struct conn conn = conn_new(UDP, 0);
	struct frame frame, expected;
	struct ringlb_endpoint to;
	struct packet packet, rewritten;
	u32 udp;

	ASSERT_TRUE(conn_open(&conn));
	packet = build_client_packet(&conn, 0, 2);
	rewritten = translate_for_backend(&conn, packet);
	frame_build(&frame, &packet);
	frame_build(&expected, &rewritten);
	udp = frame_parse_ip(&expected).len;

	/*
	 * Add the checksum to the payload, so that the computed checksum is 0.
	 */
	put16(expected.ip + udp + 8,
	      compute_checksum(expected.ip + udp + 6, 4, 0));
	put16(expected.ip + udp + 6, 0xffff);
	put16(frame.ip + udp + 6,
	      compute_checksum(frame.ip + udp + 6, 4,
			       (u16)~get16(expected.ip + udp + 8)));
	memcpy(frame.ip + udp + 8, expected.ip + udp + 8, 2);

	tap_send(CLIENT, &frame);
	ASSERT_TRUE(receive_at_backend(&frame, &to));
	EXPECT_TRUE(frame_equal(&expected, &frame));
}

/*
 * Sends @packet to the gateway inside GUE. Verifying the outer UDP checksum
 * leaves the inner packet with CHECKSUM_COMPLETE.
 */
static void send_checksum_complete(const struct packet *packet)
{
	struct ip_header outer = {
		.src = make_endpoint("192.0.2.2", 0).addr,
		.dst = make_endpoint("192.0.2.1", 0).addr,
		.protocol = UDP,
		.ttl = 64,
	};
	struct frame frame;
	u8 *udp = frame.ip + 20;
	u32 len;

	frame_build(&frame, packet);
	frame_push(&frame, &outer, 8 + GUE_LEN);
	len = frame.len - 20;
	put16(udp + 2, 7777);
	put16(udp + 4, len);
	udp[9] = topology.v6 ? IPPROTO_IPV6 : IPPROTO_IPIP;
	put16(udp + 6,
	      ~compute_checksum(udp, len, sum_pseudo_header(&outer, len)));
	tap_send(CLIENT, &frame);
}

TEST_CASE(standalone, checksum_complete_is_updated)
{
	static const struct topology topologies[] = {
		{ RINGLB_MODE_NAT },
		{ RINGLB_MODE_FULL_NAT, true, true },
		{ RINGLB_MODE_GUE, false, true },
	};

	set_net_sysctl("core/fb_tunnels_only_for_init_net", "1");
	load_kernel_module("fou");
	for (u32 i = 0; i < ARRAY_SIZE(topologies); i++) {
		gateway_setup(topologies[i]);
		run_ip_batch(
			"address replace 192.0.2.1/24 dev client\n"
			"fou add port 7777 gue\n"
			"link add in up type sit mode any local 192.0.2.1 remote 192.0.2.2\n");
		for (u32 round = 0; round < 8; round++) {
			struct conn conn = conn_new(round % 2 ? TCP : UDP, 0);
			struct packet packet =
				build_client_packet(&conn, ACK, 301);

			send_checksum_complete(&packet);
			/*
			 * A tunnel device queues received packets, so
			 * forwarding is asynchronous.
			 */
			tap_wait_readable(BACKEND);
			ASSERT_TRUE(expect_at_backend(&conn, &packet));
		}
	}
}

TEST_CASE(nat_modes, a_corrupt_payload_keeps_an_invalid_checksum,
	  .selection = SHARDED)
{
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);
		struct ringlb_endpoint to;
		struct frame frame, expected;
		struct packet packet;

		ASSERT_TRUE(conn_open(&conn));
		packet = build_client_packet(&conn, ACK, 100);
		frame_build(&frame, &packet);
		packet = translate_for_backend(&conn, packet);
		frame_build(&expected, &packet);
		frame.ip[frame.len - 1] ^= 1;
		expected.ip[expected.len - 1] ^= 1;

		tap_send(CLIENT, &frame);
		ASSERT_TRUE(receive_at_backend(&frame, &to));
		EXPECT_TRUE(frame_equal(&expected, &frame));
	}
}

static struct packet with_gso(struct packet packet, u32 segment_size)
{
	packet.csum = CSUM_PARTIAL;
	packet.gso_size = segment_size;
	return packet;
}

static bool expect_segments(enum side side, struct conn *conn,
			    struct packet sent)
{
	struct packet piece = sent;

	send_packet(!side, &sent);
	for (; piece.offset < sent.len; piece.id++) {
		piece.len = MIN(sent.gso_size, sent.len - piece.offset);
		if (!(side == BACKEND ? expect_at_backend(conn, &piece) :
					expect_at_client(conn, &piece)))
			return log_failure(
				"in the segment at payload offset %u",
				piece.offset);
		piece.offset += piece.len;
		piece.seq += piece.len;
	}
	return expect_no_packets();
}

TEST_CASE(all_paths, gso_packets_are_segmented, .selection = SHARDED)
{
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);
		u32 size = get_payload_len(&conn, MTU - get_encap_len());

		if (p == UDP && !tap_supports_udp_gso()) {
			log_message(
				"omitted UDP: this kernel's tap device lacks UDP GSO");
			continue;
		}
		/* Round 0 creates the flow, and round 3 takes the fast path. */
		for (int round = 0; round < 4; round++) {
			u32 len = round == 3 ? 20 * size : 2 * size + 7;

			ASSERT_TRUE(expect_segments(
				BACKEND, &conn,
				with_gso(build_client_packet(&conn, ACK, len),
					 size)));
			if (is_nat())
				ASSERT_TRUE(expect_segments(
					CLIENT, &conn,
					with_gso(build_backend_packet(&conn,
								      ACK, len),
						 size)));
		}
	}
}

TEST_CASE(nat_modes, offloads_are_left_to_the_device, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	struct frame frame;
	struct packet sent;

	ASSERT_TRUE(conn_open(&conn));
	tap_set_offloads(BACKEND, true);
	tap_set_offloads(CLIENT, true);
	EXPECT_TRUE(forward_to_backend(
		&conn, with_gso(build_client_packet(&conn, ACK, 60000), 1000)));
	EXPECT_TRUE(forward_to_client(
		&conn,
		with_gso(build_backend_packet(&conn, ACK, 60000), 1000)));

	sent = with_gso(build_client_packet(&conn, ACK, 3000), 1000);
	send_packet(CLIENT, &sent);
	ASSERT_TRUE(tap_receive(BACKEND, &frame));
	EXPECT_EQ(1000, frame.vnet.gso_size);
	EXPECT_TRUE(frame.vnet.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM);
}

static void send_fragments(enum side side, const struct packet *packet,
			   bool reversed)
{
	const u32 size = 1232, count = (packet->len + 20) / size + 1;
	struct frame whole, piece;

	frame_build(&whole, packet);
	for (u32 i = 0; i < count; i++)
		if (frame_fragment(&piece, &whole,
				   (reversed ? count - 1 - i : i) * size, size))
			tap_send(side, &piece);
}

TEST_CASE(all_paths, fragments, .selection = SHARDED)
{
	static const u32 sizes[] = { 1440, 1473, 4000, 60000 };

	for (u32 i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct conn conn = conn_new(i ? UDP : TCP, i);
		struct packet packet;

		for (int round = 0; round < (sizes[i] > 4000 ? 2 : 4);
		     round++) {
			packet = build_client_packet(&conn, ACK, sizes[i]);
			packet.may_fragment = true;
			send_fragments(CLIENT, &packet, (i + round) % 2);
			ASSERT_TRUE(expect_at_backend(&conn, &packet))
			TH_LOG("%u bytes, round %d", sizes[i], round);
			if (!is_nat())
				continue;
			packet = build_backend_packet(&conn, ACK, sizes[i]);
			packet.may_fragment = true;
			send_fragments(BACKEND, &packet, (i + round) % 2);
			ASSERT_TRUE(expect_at_client(&conn, &packet))
			TH_LOG("%u bytes, round %d", sizes[i], round);
		}
	}
}

/* Fragments must keep the sender's size: a later hop may have a smaller MTU. */
TEST_CASE(families, fragments_do_not_grow)
{
	struct conn conn = conn_new(UDP, 0);
	struct packet packet = build_client_packet(&conn, 0, 4000);
	struct frame frame;
	u32 count = 0;

	send_fragments(CLIENT, &packet, false);
	for (; tap_receive(BACKEND, &frame); count++)
		EXPECT_LE(frame.len, 1280);
	EXPECT_EQ(4, count);
}

/*
 * With this many backends, about 3% of all addresses are false positives of the
 * module's address filter. A first fragment that is queued does not come out.
 */
TEST_CASE(families, unrelated_fragments_are_not_reassembled,
	  .selection = SHARDED)
{
	const u32 backend_count = 2000, packet_count = 300;
	struct frame whole, fragment;

	set_net_sysctl(topology.v6 ? "ipv6/conf/all/forwarding" :
				     "ipv4/ip_forward",
		       "1");
	for (u32 i = 0; i < backend_count; i++)
		STAGE(BACKEND_NEW, TCP_BACKEND(ON_LINK_BACKEND_COUNT + i),
		      U32(WEIGHT, 0));
	REQUIRE(COMMIT, U32(COUNT, backend_count));

	for (u32 i = 0; i < packet_count; i++) {
		struct conn conn = conn_new(UDP, i * 217);
		struct packet packet;

		conn.vip.addr = get_router_addr(BACKEND);
		packet = build_client_packet(&conn, 0, 100);
		packet.may_fragment = true;
		frame_build(&whole, &packet);
		frame_fragment(&fragment, &whole, 0, 64);
		tap_send(CLIENT, &fragment);
		ASSERT_EQ(1, tap_drain(BACKEND))
		TH_LOG("packet %u", i);
	}
}

TEST_CASE(all_paths, ttl_and_size_limits, .selection = SHARDED)
{
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);
		u32 mtu = MTU - get_encap_len(),
		    oversize = get_payload_len(&conn, mtu + 1);
		struct packet packet;

		for (int round = 0; round < 2; round++) {
			struct conn copy = conn;

			packet = build_client_packet(&copy, round ? ACK : SYN,
						     0);
			packet.ttl = 1;
			EXPECT_TRUE(
				expect_icmp_error(CLIENT, packet, ERR_TTL, 0));
			copy = conn;
			packet = build_client_packet(&copy, round ? ACK : SYN,
						     oversize);
			EXPECT_TRUE(expect_icmp_error(CLIENT, packet,
						      ERR_TOO_BIG, mtu));
			if (!round)
				ASSERT_TRUE(conn_open(&conn));
		}
		if (!topology.v6) {
			packet = build_client_packet(&conn, ACK, oversize);
			packet.may_fragment = true;
			EXPECT_TRUE(forward_to_backend(&conn, packet));
		}
		if (!is_nat())
			continue;
		packet = build_backend_packet(&conn, ACK, 0);
		packet.ttl = 1;
		EXPECT_TRUE(expect_icmp_error(BACKEND, packet, ERR_TTL, 0));
		EXPECT_TRUE(expect_icmp_error(
			BACKEND, build_backend_packet(&conn, ACK, oversize),
			ERR_TOO_BIG, mtu));
	}
	EXPECT_EQ(is_nat() ? 6 : 4, get_drop_count("ttl-exceeded"));
	EXPECT_EQ(is_nat() ? 6 : 4, get_drop_count("too-big"));
}

TEST_CASE(each_mode, segments_too_big_for_the_path, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	u32 mtu = MTU - get_encap_len(), size = get_payload_len(&conn, mtu + 1);
	struct packet packet;
	struct frame frame;

	ASSERT_TRUE(conn_open(&conn));
	packet = with_gso(build_client_packet(&conn, ACK, 3 * size), size);
	send_packet(CLIENT, &packet);
	ASSERT_TRUE(receive_at_client(&frame));
	EXPECT_TRUE(frame_from_error(&frame, ERR_TOO_BIG, mtu));
	if (topology.v6)
		return;
	packet.may_fragment = true;
	EXPECT_TRUE(expect_segments(BACKEND, &conn, packet));
}

TEST_CASE(each_mode, a_packet_socket_sees_the_original_packet,
	  .selection = SHARDED, .excludes_xdp = true)
{
	struct sockaddr_ll address = { AF_PACKET, htons(ETH_P_ALL),
				       if_nametoindex("client") };
	int capture = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	struct conn conn = conn_new(TCP, 0);
	struct frame sent, captured;
	struct packet packet;

	ASSERT_EQ(0,
		  bind(capture, (struct sockaddr *)&address, sizeof(address)));
	for (int round = 0; round < 4; round++) {
		packet = build_client_packet(&conn, ACK, 100);
		frame_build(&sent, &packet);
		ASSERT_TRUE(forward_to_backend(&conn, packet));
		do {
			captured.len = recv(capture, captured.ip,
					    sizeof(captured.ip), 0);
			ASSERT_LE(captured.len, MTU);
		} while (frame_parse_ip(&captured).protocol != TCP);
		EXPECT_TRUE(frame_equal(&sent, &captured));
	}
}

TEST_CASE(tunnel_modes, outer_header, .selection = SHARDED)
{
	u32 first = 0, distinct = 0;

	REQUIRE(SERVICE_SET, SERVICE(UDP), BE16(GUE_PORT, 7000));
	for (u32 i = 0; i < 20; i++) {
		struct conn conn = conn_new(UDP, i);
		struct packet outer = {};

		for (int round = 0; round < 4; round++) {
			struct packet packet =
				build_client_packet(&conn, 0, 10);
			struct frame frame;

			packet.tos = 0x48 | round % 3;
			send_packet(CLIENT, &packet);
			ASSERT_TRUE(tap_receive(BACKEND, &frame));
			EXPECT_EQ(packet.tos, frame_parse_ip(&frame).tos);
			if (topology.mode != RINGLB_MODE_GUE)
				continue;
			if (round)
				EXPECT_EQ(outer.src.port,
					  frame_parse(&frame).src.port);
			outer = frame_parse(&frame);
			EXPECT_EQ(7000, ntohs(outer.dst.port));
		}
		first = first ?: outer.src.port;
		distinct += outer.src.port != first;
	}
	EXPECT_GE(distinct, topology.mode == RINGLB_MODE_GUE ? 15 : 0);
}

/* With the outer header, the length would overflow IP's 16-bit field. */
TEST_CASE(tunnel_modes, the_largest_gso_packet, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	u32 len = get_payload_len(&conn, 65535 - ETH_HLEN);

	ASSERT_TRUE(conn_open(&conn));
	EXPECT_TRUE(expect_segments(
		BACKEND, &conn,
		with_gso(build_client_packet(&conn, ACK, len), 1300)));
}

TEST_CASE(each_mode, counters, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	u32 header = 100 - get_payload_len(&conn, 100);
	const struct reply *record;

	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(send_from_client(&conn, ACK, 1000));
	ASSERT_TRUE(send_from_backend(&conn, ACK, 500));
	record = get_backend_record("tcp", conn.backend);
	EXPECT_EQ(1, NUMBER(record, FLOWS));
	EXPECT_EQ(1, NUMBER(record, ADMITTED));
	EXPECT_EQ(3, NUMBER(record, PACKETS));
	EXPECT_EQ(3 * header + 1000, NUMBER(record, BYTES));
	EXPECT_EQ(is_nat() * 2, NUMBER(record, REPLY_PACKETS));
	EXPECT_EQ(is_nat() * (2 * header + 500), NUMBER(record, REPLY_BYTES));
}

TEST_CASE(all_paths, truncated_packets, .selection = SHARDED)
{
	for_each_protocol(p) {
		struct conn conns[] = { conn_new(p, 0), conn_new(p, 1) };
		u32 len = p == UDP ? 4 : 0; /* only UDP has a length field */

		ASSERT_TRUE(conn_open(&conns[0]));
		for (u32 i = 0; i < 3 + is_nat(); i++) {
			enum side side = i == 3 ? BACKEND : CLIENT;
			struct packet packet =
				side == CLIENT ?
					build_client_packet(&conns[i % 2], ACK,
							    len) :
					build_backend_packet(&conns[0], ACK,
							     len);
			struct frame frame;

			packet.options = i == 2;
			frame_build(&frame, &packet);
			while (frame.len > (topology.v6 ? 40 : 20)) {
				frame_resize(&frame, frame.len - 1);
				tap_send(side, &frame);
				ASSERT_EQ(0, tap_drain(!side))
				TH_LOG("truncated to %u bytes", frame.len);
			}
			tap_drain(side);
		}
		EXPECT_EQ(NO_FLOW, get_flow_state(&conns[1]));
		EXPECT_TRUE(conn_exchange(&conns[0]));
	}
}

TEST_CASE(families, an_ip_length_of_zero_is_dropped)
{
	struct conn conn = conn_new(UDP, 0);
	struct packet packet = build_client_packet(&conn, 0, 10);
	struct frame frame;

	packet.options = true;
	frame_build(&frame, &packet);
	put16(frame.ip + (topology.v6 ? 4 : 2), 0);
	tap_send(CLIENT, &frame);
	tap_drain(CLIENT);
	EXPECT_EQ(0, count_flows());
}

TEST_CASE(each_mode, malformed_headers, .selection = SHARDED)
{
	struct conn conns[] = { conn_new(TCP, 0), conn_new(TCP, 1) };
	static const u8 data_offsets[] = { 0, 4, 15 };

	ASSERT_TRUE(conn_open(&conns[0]));
	for (u32 i = 0; i < 2 * ARRAY_SIZE(data_offsets); i++) {
		struct conn conn = conns[i % 2];
		struct packet packet =
			build_client_packet(&conn, ACK | FIN, 10);
		struct frame frame;

		frame_build(&frame, &packet);
		frame.ip[frame_parse_ip(&frame).len + 12] = data_offsets[i / 2]
							    << 4;
		tap_send(CLIENT, &frame);
		EXPECT_TRUE(expect_no_packets())
		TH_LOG("data offset %u", data_offsets[i / 2]);
	}
	EXPECT_EQ(get_established_state(&conns[0]), get_flow_state(&conns[0]));
	EXPECT_EQ(NO_FLOW, get_flow_state(&conns[1]));
}

TEST_MAIN
