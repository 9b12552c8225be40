// SPDX-License-Identifier: GPL-2.0
/* ICMP errors about balanced packets, from routers on either side. */
#include "lib/c/fixtures.h"
#include "lib/c/module.h"

constexpr u32 PATH_MTU = 1300;
/* A quote length that includes the whole of a 200-byte payload. */
constexpr u32 FULL_QUOTE_LEN = 500;

static u32 get_error_mtu(enum icmp_error error)
{
	return error == ERR_TOO_BIG ? PATH_MTU : 0;
}

static void build_error(struct frame *frame, enum side side,
			struct packet packet, enum icmp_error error,
			u32 quote_len)
{
	frame_build(frame, &packet);
	frame_to_error(frame, get_router_addr(side), error,
		       get_error_mtu(error), quote_len);
}

/*
 * Returns true if @actual is an ICMP @error to @packet's source that quotes it.
 */
static bool is_error_for(struct frame *actual, struct packet packet,
			 enum icmp_error error, u32 quote_len)
{
	struct ip_header ip = frame_parse_ip(actual);
	struct frame expected;

	frame_copy(&expected, actual);
	frame_resize(&expected, expected.len);
	if (!frame_equal(&expected, actual) ||
	    !frame_from_error(actual, error, get_error_mtu(error)))
		return false;
	if (!IN6_ARE_ADDR_EQUAL(&ip.dst, &packet.src.addr))
		return log_failure(
			"the ICMP error is not addressed to the packet's source");
	frame_build(&expected, &packet);
	expected.len = expected.len < quote_len ? expected.len : quote_len;
	return frame_equal(&expected, actual);
}

static bool error_reaches_backend(struct conn *conn, enum icmp_error error,
				  u32 quote_len, bool options)
{
	struct packet reply = build_backend_packet(conn, ACK, 200);
	struct ringlb_endpoint to;
	struct frame frame;

	reply.options = options;
	build_error(&frame, CLIENT, translate_for_client(conn, reply), error,
		    quote_len);
	tap_send(CLIENT, &frame);
	if (!receive_at_backend(&frame, &to))
		return false;
	if (!is_nat() && !is_same_endpoint(to, conn->backend))
		return log_failure(
			"the ICMP error was sent to another backend");
	reply.ttl--;
	return is_error_for(&frame, reply, error, quote_len);
}

static bool error_reaches_client(struct conn *conn, enum icmp_error error,
				 u32 quote_len, bool options)
{
	struct packet request = build_client_packet(conn, ACK, 200);
	struct frame frame;

	request.options = options;
	build_error(&frame, BACKEND, translate_for_backend(conn, request),
		    error, quote_len);
	tap_send(BACKEND, &frame);
	request.ttl--;
	return receive_at_client(&frame) &&
	       is_error_for(&frame, request, error, quote_len);
}

TEST_CASE(all_paths, errors_follow_the_flow, .selection = SHARDED)
{
	const u32 min_quote_len = (topology.v6 ? 40 : 20) + 8;

	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);

		ASSERT_TRUE(conn_open(&conn));
		REQUIRE(BACKEND_SET, SERVICE(p), BACKEND_AT(conn.backend),
			U8(DRAIN, 1));
		for (enum icmp_error e = ERR_UNREACHABLE; e <= ERR_TTL; e++) {
			EXPECT_TRUE(error_reaches_backend(
				&conn, e, FULL_QUOTE_LEN, false));
			EXPECT_TRUE(error_reaches_backend(
				&conn, e, min_quote_len, false));
			EXPECT_TRUE(error_reaches_backend(
				&conn, e, FULL_QUOTE_LEN, true));
			if (!is_nat())
				continue;
			EXPECT_TRUE(error_reaches_client(
				&conn, e, FULL_QUOTE_LEN, false));
			EXPECT_TRUE(error_reaches_client(&conn, e,
							 min_quote_len, false));
			EXPECT_TRUE(error_reaches_client(&conn, e,
							 FULL_QUOTE_LEN, true));
		}
		EXPECT_EQ(get_established_state(&conn), get_flow_state(&conn));
	}
}

TEST_CASE(nat_modes, errors_hide_the_backend_address, .selection = SHARDED)
{
	struct conn conn = conn_new(UDP, 0);
	struct packet sent;
	struct frame frame;
	struct ip_header ip;

	ASSERT_TRUE(conn_open(&conn));
	sent = translate_for_backend(&conn, build_client_packet(&conn, 0, 10));
	frame_build(&frame, &sent);
	frame_to_error(&frame, conn.backend.addr, ERR_UNREACHABLE, 0,
		       FULL_QUOTE_LEN);
	tap_send(BACKEND, &frame);
	ASSERT_TRUE(receive_at_client(&frame));
	ip = frame_parse_ip(&frame);
	EXPECT_TRUE(IN6_ARE_ADDR_EQUAL(&ip.src, &conn.vip.addr));
}

TEST_CASE(nat_modes, errors_about_fragments, .selection = SHARDED)
{
	struct conn conn = conn_new(UDP, 0);
	struct frame whole, frame;
	struct ringlb_endpoint to;
	struct packet reply;

	ASSERT_TRUE(conn_open(&conn));
	reply = translate_for_client(&conn,
				     build_backend_packet(&conn, 0, 3000));
	frame_build(&whole, &reply);

	frame_fragment(&frame, &whole, 0, 1400);
	frame_to_error(&frame, get_router_addr(CLIENT), ERR_TOO_BIG, PATH_MTU,
		       FULL_QUOTE_LEN);
	tap_send(CLIENT, &frame);
	ASSERT_TRUE(receive_at_backend(&frame, &to));
	ASSERT_TRUE(frame_from_error(&frame, ERR_TOO_BIG, PATH_MTU));
	EXPECT_TRUE(is_same_endpoint(conn.backend, frame_parse(&frame).src));

	/*
	 * In a non-first fragment, bytes that equal the ports are only payload.
	 */
	memcpy(whole.ip + frame_parse_ip(&whole).len + 1400,
	       whole.ip + frame_parse_ip(&whole).len, 8);
	frame_fragment(&frame, &whole, 1400, 1400);
	frame_to_error(&frame, get_router_addr(CLIENT), ERR_TOO_BIG, PATH_MTU,
		       FULL_QUOTE_LEN);
	tap_send(CLIENT, &frame);
}

TEST_CASE(all_paths, only_too_big_is_relayed_without_a_flow,
	  .selection = SHARDED)
{
	struct frame frame;

	for (u32 i = 0; i < 10; i++) {
		struct conn conn = conn_new(i % 2 ? TCP : UDP, i);

		ASSERT_TRUE(conn_open(&conn));
		REQUIRE(FLOW_FLUSH);
		build_error(&frame, CLIENT,
			    translate_for_client(&conn,
						 build_backend_packet(&conn,
								      ACK, 10)),
			    i % 3 ? ERR_UNREACHABLE : ERR_TTL, FULL_QUOTE_LEN);
		tap_send(CLIENT, &frame);
		ASSERT_TRUE(expect_no_packets());

		/*
		 * Without the flow, the source port that full-nat chose is
		 * unknown.
		 */
		if (topology.mode != RINGLB_MODE_FULL_NAT) {
			ASSERT_TRUE(error_reaches_backend(
				&conn, ERR_TOO_BIG, FULL_QUOTE_LEN, false));
		}
		EXPECT_EQ(0, count_flows());
	}
}

TEST_CASE(each_mode, malformed_errors_are_dropped, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	struct frame frame;
	struct packet reply;

	ASSERT_TRUE(conn_open(&conn));
	reply = translate_for_client(&conn,
				     build_backend_packet(&conn, ACK, 10));

	build_error(&frame, CLIENT, reply, ERR_TOO_BIG, FULL_QUOTE_LEN);
	frame.ip[frame.len - 1] ^= 1;
	EXPECT_TRUE(expect_frame_drop(CLIENT, &frame, "malformed"));

	for (u32 quote_len = 0; quote_len < (topology.v6 ? 40 : 20) + 4;
	     quote_len++) {
		build_error(&frame, CLIENT, reply, ERR_TOO_BIG, quote_len);
		tap_send(CLIENT, &frame);
		ASSERT_TRUE(expect_no_packets())
		TH_LOG("a quote of %u bytes", quote_len);
	}

	/* No ICMP error is sent in reply to an ICMP error. */
	build_error(&frame, CLIENT, reply, ERR_TOO_BIG, FULL_QUOTE_LEN);
	frame.ip[topology.v6 ? 7 : 8] = 1;
	frame_resize(&frame, frame.len);
	EXPECT_TRUE(expect_frame_drop(CLIENT, &frame, "ttl-exceeded"));
}

GATEWAY_FIXTURE(all_tunnels);
GATEWAY_VARIANT(all_tunnels, ipip4, IPIP, 4, 4);
GATEWAY_VARIANT(all_tunnels, ipip6, IPIP, 6, 6);
GATEWAY_VARIANT(all_tunnels, ipip4in6, IPIP, 4, 6);
GATEWAY_VARIANT(all_tunnels, ipip6in4, IPIP, 6, 4);
GATEWAY_VARIANT(all_tunnels, gue4, GUE, 4, 4);
GATEWAY_VARIANT(all_tunnels, gue6, GUE, 6, 6);
GATEWAY_VARIANT(all_tunnels, gue4in6, GUE, 4, 6);
GATEWAY_VARIANT(all_tunnels, paged_gue6in4, GUE, 6, 4, true);

constexpr u32 TUNNEL_MTU = 1400;

/* A client's packet of @size bytes. */
static struct packet build_request(struct conn *conn, u32 size)
{
	return build_client_packet(conn, ACK, get_payload_len(conn, size));
}

/* Sends @packet from its client, and receives it encapsulated in @outer. */
static bool capture_outer_packet(struct packet packet, struct frame *outer)
{
	send_packet(CLIENT, &packet);
	return tap_receive(BACKEND, outer);
}

/* Sends a router's too-big error about @outer on the tap of @side. */
static void report_mtu(enum side side, const struct frame *outer, u32 mtu,
		       u32 quote_len)
{
	struct frame error;

	frame_copy(&error, outer);
	frame_to_error(&error, get_router_addr(BACKEND), ERR_TOO_BIG, mtu,
		       quote_len);
	tap_send(side, &error);
}

/* Whether @error goes from the VIP to the client, and quotes @packet as sent on. */
static bool is_relayed_error(struct frame *error, struct packet packet,
			     enum icmp_error type, u32 mtu)
{
	struct ip_header ip = frame_parse_ip(error);
	struct frame expected;

	packet.ttl--;
	frame_build(&expected, &packet);
	expected.len = FULL_QUOTE_LEN - get_encap_len();
	return IN6_ARE_ADDR_EQUAL(&ip.src, &packet.dst.addr) &&
	       IN6_ARE_ADDR_EQUAL(&ip.dst, &packet.src.addr) &&
	       frame_from_error(error, type, mtu) &&
	       frame_equal(&expected, error);
}

/* Whether the largest packet that the gateway forwards has @size bytes. */
static bool expect_size_limit(struct conn *conn, u32 size)
{
	return expect_icmp_error(CLIENT, build_request(conn, size + 1),
				 ERR_TOO_BIG, size) &&
	       send_from_client(conn, ACK, get_payload_len(conn, size));
}

TEST_CASE(all_tunnels, the_path_mtu_is_learned_and_relayed,
	  .selection = SHARDED)
{
	const u32 mtu = TUNNEL_MTU - get_encap_len();
	struct conn conn = conn_new(TCP, 0);
	struct frame outer, error;
	struct packet packet;

	ASSERT_TRUE(conn_open(&conn));
	packet = build_request(&conn, mtu + 20);
	ASSERT_TRUE(capture_outer_packet(packet, &outer));

	/* The shortest quote identifies the backend, but no client. */
	report_mtu(BACKEND, &outer, TUNNEL_MTU + 10,
		   frame_parse_ip(&outer).len + 8);
	EXPECT_TRUE(expect_no_packets());
	EXPECT_TRUE(expect_size_limit(&conn, mtu + 10));

	report_mtu(BACKEND, &outer, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_TRUE(receive_at_client(&error) &&
		    is_relayed_error(&error, packet, ERR_TOO_BIG, mtu));
	EXPECT_TRUE(expect_size_limit(&conn, mtu));
}

/* Replaces an ICMP type and code, and returns the old ones in the same form. */
static u16 exchange_type_and_code(struct frame *error, u16 type_and_code)
{
	u8 *icmp = error->ip + frame_parse_ip(error).len;
	const u16 old = get16(icmp);
	u32 sum = get16(icmp + 2) + old + (u16)~type_and_code;

	sum = (sum & 0xffff) + (sum >> 16);
	put16(icmp + 2, sum + (sum >> 16));
	put16(icmp, type_and_code);
	return old;
}

TEST_CASE(tunnel_modes, an_unreachable_backend_is_reported,
	  .selection = SHARDED)
{
	/* The type is the high byte. The index is 1 for ICMPv6. */
	static const u16 host_unreachable[] = { 0x301, 0x103 },
			 port_unreachable[] = { 0x303, 0x104 };
	const struct {
		u16 type_and_code[2];
		bool is_relayed;
	} errors[] = {
		{ { 0x300, 0x100 }, true }, /* no route */
		{ { 0x302, 0x401 }, true }, /* unknown protocol */
		{ { 0xb00, 0x300 }, true }, /* TTL expired */
		{ { 0xb01, 0x301 }, false }, /* reassembly timeout */
		{ { port_unreachable[0], port_unreachable[1] },
		  topology.mode == RINGLB_MODE_GUE },
	};
	struct conn conn = conn_new(UDP, 0);
	struct packet packet = build_request(&conn, 1000);
	struct frame frame;

	for (u32 i = 0; i < ARRAY_SIZE(errors); i++) {
		ASSERT_TRUE(capture_outer_packet(packet, &frame));
		frame_to_error(&frame, get_router_addr(BACKEND),
			       ERR_UNREACHABLE, 0, FULL_QUOTE_LEN);
		exchange_type_and_code(
			&frame, errors[i].type_and_code[topology.backends_v6]);
		tap_send(BACKEND, &frame);
		ASSERT_EQ(errors[i].is_relayed, tap_receive(CLIENT, &frame))
		TH_LOG("error %u", i);
		if (!errors[i].is_relayed)
			continue;
		EXPECT_EQ(host_unreachable[topology.v6],
			  exchange_type_and_code(
				  &frame, port_unreachable[topology.v6]));
		EXPECT_TRUE(
			is_relayed_error(&frame, packet, ERR_UNREACHABLE, 0));
	}
}

TEST_CASE(tunnel_modes, invalid_tunnel_errors_are_ignored, .selection = SHARDED)
{
	const u32 size = MTU - get_encap_len();
	const u32 outer_dst_end = topology.backends_v6 ? 40 : 20;
	const u32 inner_ports = get_encap_len() + (topology.v6 ? 40 : 20);
	struct conn conn = conn_new(TCP, 0);
	struct frame outer, changed;

	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(capture_outer_packet(build_request(&conn, size), &outer));
	/* The stack itself accepts a too-big error about any UDP packet. */
	SET_FIREWALL_RULE("input", "0", "meta l4proto { icmp, icmpv6 } drop");
	/* The quote is genuine, but the error arrives from the clients' side. */
	report_mtu(CLIENT, &outer, TUNNEL_MTU, FULL_QUOTE_LEN);
	report_mtu(CLIENT, &outer, TUNNEL_MTU, outer_dst_end + 8);
	/* The outer destination is another backend than the flow's. */
	frame_copy(&changed, &outer);
	changed.ip[outer_dst_end - 1] =
		get_backend((get_backend_index(conn.backend) + 1) %
			    BACKEND_COUNT)
			.addr.s6_addr[15];
	report_mtu(BACKEND, &changed, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_TRUE(expect_no_packets());
	EXPECT_TRUE(expect_size_limit(&conn, size));

	/* A flow that waits for the flow directory has no interface yet. */
	REQUIRE(FLOW_FLUSH);
	REQUIRE(ATTACH, U32(ASK_TIMEOUT, RINGLB_MAX_ASK_TIMEOUT));
	EXPECT_TRUE(expect_packet_drop(CLIENT, build_request(&conn, size),
				       "asking"));
	report_mtu(CLIENT, &outer, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_TRUE(expect_no_packets());

	/* The inner packet has no flow. */
	frame_copy(&changed, &outer);
	changed.ip[inner_ports] ^= 1;
	report_mtu(BACKEND, &changed, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_TRUE(expect_no_packets());
}

/* The route to the backends uses one tap, and the error arrives on the other. */
TEST_CASE(standalone, tunnel_errors_survive_asymmetric_routing)
{
	struct packet packet;
	struct frame frame;
	struct conn conn;

	gateway_setup((struct topology){ RINGLB_MODE_IPIP });
	run_ip_batch("route add 10.1.0.8/29 via 192.0.2.2\n");
	conn = conn_new(UDP, 0);
	packet = build_request(&conn, TUNNEL_MTU);
	send_packet(CLIENT, &packet);
	ASSERT_TRUE(tap_receive(CLIENT, &frame));
	report_mtu(BACKEND, &frame, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_TRUE(receive_at_client(&frame) &&
		    is_relayed_error(&frame, packet, ERR_TOO_BIG,
				     TUNNEL_MTU - get_encap_len()));
}

TEST_CASE(standalone, tunnel_errors_have_their_own_rate_limit)
{
	struct frame outer, error;
	struct conn conn;
	u32 relayed_count;
	double start;

	module_set_parameter("answer_burst", "1");
	gateway_setup((struct topology){ RINGLB_MODE_IPIP });
	module_restore_parameter("answer_burst");
	conn = conn_new(TCP, 0);
	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(
		capture_outer_packet(build_request(&conn, TUNNEL_MTU), &outer));

	/* This uses up the budget for errors about unknown flows. */
	conn = conn_new_with_backend(TCP, 1, 0);
	build_error(&error, CLIENT, build_backend_packet(&conn, ACK, 0),
		    ERR_TOO_BIG, FULL_QUOTE_LEN);
	tap_send(CLIENT, &error);
	start = get_monotonic_seconds();
	report_mtu(BACKEND, &outer, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_EQ(1, tap_drain(CLIENT));

	for (int i = 0; i < 100; i++)
		report_mtu(BACKEND, &outer, TUNNEL_MTU, FULL_QUOTE_LEN);
	relayed_count = tap_drain(CLIENT);
	EXPECT_GE((u32)(2 + (get_monotonic_seconds() - start) * 10),
		  relayed_count);
}

TEST_CASE(single, a_spoofed_error_does_not_lower_a_backends_mtu)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet spoofed = { .protocol = UDP, .ttl = 64, .len = 1400 };
	struct frame frame;

	ASSERT_TRUE(conn_open(&conn));
	run_nft("table inet t { chain c { type filter hook input priority 0;"
		"ip protocol icmp drop; }; }");
	/* The quote resembles GUE, but its source is the publicly known VIP. */
	spoofed.src = conn.vip;
	spoofed.src.port = htons(60000);
	spoofed.dst = conn.backend;
	frame_build(&frame, &spoofed);
	frame_to_error(&frame, get_router_addr(CLIENT), ERR_TOO_BIG, 1280,
		       FULL_QUOTE_LEN);
	tap_send(CLIENT, &frame);
	tap_drain(CLIENT);

	/* Invalidate cached routes, so that a lowered path MTU would apply. */
	run_ip_batch("route add blackhole 192.0.2.77\n");
	EXPECT_TRUE(send_from_client(&conn, ACK, get_payload_len(&conn, 1500)));
}

/* IPv6 senders cannot go below 1280 bytes, so the tunnel must fragment. */
TEST_CASE(tunnel_modes, a_small_path_mtu_carries_the_ipv6_minimum,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	u32 mtu = topology.v6 ? 1280 : 1280 - get_encap_len();

	ASSERT_TRUE(conn_open(&conn));
	run_ip_batch("link set backend mtu 1280\n");
	EXPECT_TRUE(send_from_client(&conn, ACK, get_payload_len(&conn, mtu)));
	EXPECT_TRUE(expect_icmp_error(
		CLIENT,
		build_client_packet(&conn, ACK,
				    get_payload_len(&conn, mtu + 1)),
		ERR_TOO_BIG, mtu));
}

/* The policy blocks what it matches, where a real one would encrypt it. */
static void block_marked_output(void)
{
	const char *any = topology.v6 ? "::/0" : "0.0.0.0/0";

	run_ip_batch(
		"xfrm policy add src %s dst %s dir out mark 7 action block\n",
		any, any);
}

TEST_CASE(nat_modes, a_relayed_error_has_the_mark_of_its_flow,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(UDP, 0);
	struct frame error;

	SET_FIREWALL_RULE("prerouting", "mangle", "iif client meta mark set 7");
	ASSERT_TRUE(conn_open(&conn));
	block_marked_output();
	build_error(&error, BACKEND,
		    translate_for_backend(&conn, build_request(&conn, 200)),
		    ERR_UNREACHABLE, FULL_QUOTE_LEN);
	EXPECT_TRUE(expect_frame_drop(BACKEND, &error, "ipsec"));
}

TEST_CASE(tunnel_modes, a_tunnel_error_has_the_mark_of_its_flow,
	  .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);
	struct frame outer;

	SET_FIREWALL_RULE("prerouting", "mangle", "iif client meta mark set 7");
	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(
		capture_outer_packet(build_request(&conn, TUNNEL_MTU), &outer));
	block_marked_output();
	report_mtu(BACKEND, &outer, TUNNEL_MTU, FULL_QUOTE_LEN);
	EXPECT_TRUE(expect_no_packets());
}

TEST_CASE(tunnel_modes, a_tunnel_error_loses_its_extensions,
	  .selection = SHARDED)
{
	constexpr u32 QUOTE_LEN = 128;
	const u32 outer_ip_len = topology.backends_v6 ? 40 : 20;
	struct conn conn = conn_new(TCP, 0);
	struct frame error;
	u8 *icmp = error.ip + outer_ip_len;
	struct ip_header ip;

	ASSERT_TRUE(conn_open(&conn));
	ASSERT_TRUE(capture_outer_packet(build_request(&conn, 400), &error));
	/* The length field declares the rest of the packet to be extensions. */
	frame_to_error(&error, get_router_addr(BACKEND), ERR_UNREACHABLE, 0,
		       300);
	icmp[1] = topology.backends_v6 ? 3 :
					 1; /* address, or host, unreachable */
	icmp[topology.backends_v6 ? 4 : 5] =
		QUOTE_LEN / (topology.backends_v6 ? 8 : 4);
	ip = frame_parse_ip(&error);
	put16(icmp + 2, 0);
	put16(icmp + 2,
	      ~compute_checksum(
		      icmp, error.len - ip.len,
		      ip.v6 ? sum_pseudo_header(&ip, error.len - ip.len) : 0));
	tap_send(BACKEND, &error);

	ASSERT_TRUE(receive_at_client(&error));
	EXPECT_EQ(frame_parse_ip(&error).len + 8 + QUOTE_LEN - get_encap_len(),
		  error.len);
}

TEST_MAIN
