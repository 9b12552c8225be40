// SPDX-License-Identifier: GPL-2.0
/* Admission: new flows obey the host's firewall, routing and IPsec policies. */
#include "lib/c/fixtures.h"

TEST_CASE(each_mode, the_input_chain_filters_new_flows, .selection = SHARDED)
{
	static const u8 flags[] = { SYN, ACK, SYN | ACK, FIN | ACK, RST, 0 };
	struct conn established = conn_new(TCP, 0), closed = conn_new(TCP, 1);
	struct packet packet;

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U8(FIREWALL, RINGLB_FIREWALL_NEW_FLOWS));
	ASSERT_TRUE(conn_open(&established));
	ASSERT_TRUE(conn_open(&closed) && conn_close(&closed));
	SET_FIREWALL_RULE("input", "2147483645", "drop");
	for_each_protocol(p) {
		for (u32 i = 0; i < ARRAY_SIZE(flags); i++) {
			struct conn conn = conn_new(p, 2);

			packet = build_client_packet(&conn, flags[i], 0);
			send_packet(CLIENT, &packet);
		}
	}
	packet = build_client_packet(&closed, SYN, 0);
	send_packet(CLIENT, &packet);
	ASSERT_TRUE(expect_no_packets());
	EXPECT_TRUE(conn_exchange(&established));

	REQUIRE(FLOW_FLUSH);
	packet = build_client_packet(&established, ACK, 0);
	send_packet(CLIENT, &packet);
	EXPECT_EQ(0, count_flows());
}

TEST_CASE(families, a_raw_rule_drops_an_established_flow)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet packet;

	ASSERT_TRUE(conn_open(&conn));
	SET_FIREWALL_RULE("prerouting", "raw", "drop");
	packet = build_client_packet(&conn, ACK, 0);
	send_packet(CLIENT, &packet);
}

TEST_CASE(families, packets_translated_by_conntrack_are_rejected)
{
	run_nft("table inet t { chain c { type nat hook prerouting priority dstnat;"
		"meta l4proto { tcp, udp } dnat %s:80; }; }",
		topology.v6 ? "ip6 to [2001:db8:f::a]" : "ip to 203.0.113.10");
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);

		conn.vip.port = htons(81);
		EXPECT_TRUE(expect_reject(&conn, SYN, "translated"));
	}
}

TEST_CASE(families, other_ports_are_delivered_locally)
{
	struct sockaddr_in6 any_addr = { AF_INET6, htons(81) };
	int fd = socket(AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	struct conn conn = conn_new(UDP, 0);
	struct packet packet;
	char data[100];

	ASSERT_EQ(0, bind(fd, (struct sockaddr *)&any_addr, sizeof(any_addr)));
	conn.vip.port = any_addr.sin6_port;
	packet = build_client_packet(&conn, 0, 10);
	send_packet(CLIENT, &packet);
	EXPECT_EQ(10, recv(fd, data, sizeof(data), 0));
	EXPECT_EQ(0, count_flows() + get_drop_count(nullptr));
}

/* Connects from the VIP to the client, and sends; returns the socket. */
static int connect_from_vip(const struct conn *conn)
{
	struct sockaddr_in6 local = { AF_INET6, .sin6_addr = conn->vip.addr };
	struct sockaddr_in6 remote = { AF_INET6, conn->client.port,
				       .sin6_addr = conn->client.addr };
	int fd = open_socket(conn->protocol == TCP ? SOCK_STREAM : SOCK_DGRAM);

	if (bind(fd, (struct sockaddr *)&local, sizeof(local)))
		err(1, "bind");
	if (conn->protocol == TCP)
		(void)!connect(fd, (struct sockaddr *)&remote, sizeof(remote));
	else
		sendto(fd, "", 1, 0, (struct sockaddr *)&remote,
		       sizeof(remote));
	return fd;
}

TEST_CASE(families, a_port_range_spares_the_gateways_own_connections)
{
	for (u32 i = 0; i < 4; i++) {
		struct conn conn = conn_new(i % 2 ? UDP : TCP, i);
		struct packet sent, answer;
		struct frame frame;
		int fd;

		set_net_sysctl("ipv4/ip_early_demux", i < 2 ? "1" : "0");
		if (i < 2) {
			REQUIRE(SERVICE_NEW,
				STR(NAME, i ? "all-udp" : "all-tcp"),
				U8(PROTOCOL, conn.protocol),
				ADDR(VIP, conn.vip.addr), BE16(PORT, 1),
				BE16(PORT_MAX, 65535));
			REQUIRE(BACKEND_NEW,
				STR(NAME, i ? "all-udp" : "all-tcp"),
				ADDR(BACKEND, get_backend(0).addr));
		}
		fd = connect_from_vip(&conn);
		ASSERT_TRUE(tap_receive(CLIENT, &frame));
		sent = frame_parse(&frame);
		conn.vip = sent.src;
		conn.backend_seq = sent.seq + 1;
		answer = build_client_packet(&conn, SYN | ACK,
					     conn.protocol == UDP);
		send_packet(CLIENT, &answer);

		if (conn.protocol == TCP)
			EXPECT_TRUE(tap_receive(CLIENT, &frame) &&
				    frame_parse(&frame).flags == ACK);
		if (conn.protocol == UDP)
			EXPECT_EQ(1, recv(fd, frame.ip, 10, 0));
		EXPECT_EQ(0, count_flows());
	}
}

TEST_CASE(families, a_deleted_services_port_is_delivered_locally)
{
	struct conn conn = conn_new(UDP, 0);
	struct packet packet;

	ASSERT_TRUE(conn_open(&conn));
	REQUIRE(SERVICE_DEL, SERVICE(UDP));
	packet = build_client_packet(&conn, 0, 0);
	send_packet(CLIENT, &packet);
	/* The host sends an ICMP port unreachable. */
	EXPECT_EQ(1, tap_drain(CLIENT));
	EXPECT_EQ(0, count_flows() + get_drop_count(nullptr));
}

TEST_CASE(each_mode, a_missing_route_rejects_new_flows, .selection = SHARDED)
{
	struct conn established = conn_new(TCP, 0), new_conn = conn_new(UDP, 0);
	const char *net = topology.backends_v6 ? "2001:db8:b::8/125" :
						 "10.1.0.8/29";

	ASSERT_TRUE(conn_open(&established));
	run_ip_batch("route add unreachable %s\n", net);
	EXPECT_TRUE(expect_reject(&new_conn, 0, "no-route"));
	EXPECT_EQ(NO_FLOW, get_flow_state(&new_conn));

	/* An established flow survives the temporary absence of a route. */
	EXPECT_TRUE(expect_packet_drop(
		CLIENT, build_client_packet(&established, ACK, 0), "no-route"));
	run_ip_batch("route del unreachable %s\n", net);
	EXPECT_TRUE(conn_exchange(&established));
}

TEST_CASE(families, a_direct_backend_must_be_on_link)
{
	struct conn conn = conn_new(TCP, 0);

	topology.mode = RINGLB_MODE_DIRECT;
	conn.vip = get_vip(1);
	service_add("far", TCP, conn.vip, 0);
	REQUIRE(BACKEND_NEW, STR(NAME, "far"),
		BACKEND_AT(get_backend(ON_LINK_BACKEND_COUNT)));
	EXPECT_TRUE(expect_reject(&conn, SYN, "not-on-link"));
}

TEST_CASE(single, a_tunnel_needs_a_source_address)
{
	struct conn conn = conn_new(TCP, 0);

	run_ip_batch("route add 2001:db8:b::/64 dev backend\n");
	topology.mode = RINGLB_MODE_IPIP;
	topology.backends_v6 = true;
	conn.vip = get_vip(1);
	service_add("v6", TCP, conn.vip, 1);
	EXPECT_TRUE(expect_reject(&conn, SYN, "no-source"));
}

TEST_CASE(single, established_flows_obey_rp_filter)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet packet;
	struct frame frame;

	set_net_sysctl("ipv4/conf/all/rp_filter", "1");
	ASSERT_TRUE(conn_open(&conn));
	packet = build_client_packet(&conn, ACK, 0);
	send_packet(BACKEND, &packet);
	EXPECT_TRUE(expect_no_packets());
	packet = build_backend_packet(&conn, ACK, 0);
	frame_build(&frame, &packet);
	EXPECT_TRUE(expect_frame_drop(CLIENT, &frame, "reverse-path"));

	set_net_sysctl("ipv4/conf/all/rp_filter", "2");
	tap_send(CLIENT, &frame);
	EXPECT_TRUE(expect_at_client(&conn, &packet));
	packet = build_client_packet(&conn, ACK, 0);
	for (int i = 0; i < 2; i++) {
		send_packet(BACKEND, &packet);
		EXPECT_TRUE(expect_at_backend(&conn, &packet));
		EXPECT_TRUE(conn_exchange(&conn));
	}
}

/* The sysctl flushes no route, so an earlier result must not be reused. */
TEST_CASE(single, enabling_rp_filter_stops_asymmetric_replies)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet packet;
	struct frame frame;

	ASSERT_TRUE(conn_open(&conn));
	packet = build_backend_packet(&conn, ACK, 0);
	frame_build(&frame, &packet);
	tap_send(CLIENT, &frame);
	EXPECT_TRUE(expect_at_client(&conn, &packet));

	set_net_sysctl("ipv4/conf/all/rp_filter", "1");
	EXPECT_TRUE(expect_frame_drop(CLIENT, &frame, "reverse-path"));
}

/*
 * Both backends have equal forward routes, but only the first has a reverse
 * path through the client device.
 */
TEST_CASE(single, rp_filter_is_checked_per_backend)
{
	struct conn conns[2] = { conn_new(TCP, 0) };
	struct packet packet;
	struct frame frame;
	u32 n = 1;

	set_net_sysctl("ipv4/conf/all/rp_filter", "1");
	ASSERT_TRUE(conn_open(&conns[0]));
	run_ip_batch("route add 10.1.0.%u dev client table 7\n"
		     "rule add from 203.0.113.0/24 table 7\n",
		     10 + get_backend_index(conns[0].backend));
	do {
		conns[1] = conn_new(TCP, n++);
		ASSERT_TRUE(send_from_client(&conns[1], SYN, 0));
	} while (is_same_endpoint(conns[0].backend, conns[1].backend));

	for (int i = 0; i < 2; i++) {
		packet = build_backend_packet(&conns[0], ACK, 0);
		send_packet(CLIENT, &packet);
		EXPECT_TRUE(expect_at_client(&conns[0], &packet));
		packet = build_backend_packet(&conns[1], ACK, 0);
		frame_build(&frame, &packet);
		EXPECT_TRUE(expect_frame_drop(CLIENT, &frame, "reverse-path"));
	}
}

TEST_CASE(families, an_ipsec_policy_drops_cleartext_packets)
{
	const char *clients = topology.v6 ? "2001:db8:1::/48" : "198.18.0.0/15";
	struct conn established = conn_new(TCP, 0), new_conn = conn_new(TCP, 1);

	ASSERT_TRUE(conn_open(&established));
	run_ip_batch("xfrm policy add src %s dir in tmpl proto esp\n", clients);
	EXPECT_TRUE(expect_packet_drop(
		CLIENT, build_client_packet(&new_conn, SYN, 0), "ipsec"));
	EXPECT_TRUE(expect_packet_drop(
		CLIENT, build_client_packet(&established, ACK, 0), "ipsec"));
}

TEST_CASE(each_mode, an_ipsec_policy_matches_the_mark, .selection = SHARDED)
{
	struct conn established = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&established));
	run_ip_batch("xfrm policy add dst %s dir out mark 7 action block\n",
		     topology.backends_v6 ? "::/0" : "0.0.0.0/0");
	EXPECT_TRUE(conn_exchange(&established));
	SET_FIREWALL_RULE("prerouting", "raw", "meta mark set 7");
	EXPECT_TRUE(expect_packet_drop(
		CLIENT, build_client_packet(&established, ACK, 0), "ipsec"));
}

/* An ICMP error quotes its packet, and must not bypass that packet's policy. */
TEST_CASE(families, an_icmp_error_uses_its_packets_mark)
{
	struct conn conn = conn_new(TCP, 0);
	struct packet packet;

	ASSERT_TRUE(conn_open(&conn));
	run_ip_batch("xfrm policy add dst %s dir out mark 7 action block\n",
		     topology.v6 ? "2001:db8:1::/48" : "198.18.0.0/15");
	packet = build_client_packet(&conn, ACK, 0);
	packet.ttl = 1;
	EXPECT_TRUE(expect_icmp_error(CLIENT, packet, ERR_TTL, 0));
	SET_FIREWALL_RULE("prerouting", "raw", "meta mark set 7");
	EXPECT_TRUE(expect_packet_drop(CLIENT, packet, "ttl-exceeded"));
}

/* Returns true if a first packet creates no flow. The stack may reply to it. */
static bool is_denied(struct conn conn)
{
	struct packet packet = build_client_packet(&conn, SYN, 0);
	u32 flows = count_flows();

	send_packet(CLIENT, &packet);
	tap_drain(CLIENT);
	return !tap_drain(BACKEND) && flows == count_flows();
}

static bool is_source_denied(const char *addr)
{
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);

		conn.client = make_endpoint(addr, 40000);
		if (!is_denied(conn))
			return log_failure(
				"a packet from source %s created a flow", addr);
	}
	return true;
}

/* With an input chain, first packets skip early admission and are routed. */
TEST_CASE(families, martian_sources_are_denied)
{
	static const char *const sources[2][6] = {
		{ "0.0.0.0", "127.0.0.1", "224.0.0.1", "255.255.255.255",
		  "192.0.2.1", "203.0.113.10" },
		{ "::", "::1", "ff02::1", "ff0e::1", "fe80::1" },
	};

	for (u32 chain = 0; chain < 2; chain++) {
		struct conn conn = conn_new(TCP, chain);

		for (u32 i = 0; i < 6 && sources[topology.v6][i]; i++)
			EXPECT_TRUE(is_source_denied(sources[topology.v6][i]));
		EXPECT_TRUE(conn_open(&conn));
		SET_FIREWALL_RULE("input", "0", "accept");
	}
}

/* Returns true if the first packet of client @n, with @tos, is forwarded. */
static bool is_admitted(u32 n, u8 tos)
{
	struct conn conn = conn_new(TCP, n);
	struct packet packet = build_client_packet(&conn, SYN, 0);

	packet.tos = tos;
	send_packet(CLIENT, &packet);
	return tap_drain(BACKEND);
}

/* Early admission must agree with routing, which an input chain forces. */
TEST_CASE(single, first_packets_obey_rp_filter)
{
	u32 n = 0;

	for (u32 chain = 0; chain < 2; chain++) {
		set_net_sysctl("ipv4/conf/all/rp_filter", "1");
		EXPECT_TRUE(is_admitted(n++, 0));
		EXPECT_TRUE(is_admitted(n++, 0x10));
		EXPECT_TRUE(is_source_denied("192.0.2.1"));

		run_ip_batch(
			"route add 198.18.0.0/24 tos 0x10 via 10.1.0.254\n");
		EXPECT_TRUE(is_admitted(n++, 0));
		EXPECT_FALSE(is_admitted(n++, 0x10));
		run_ip_batch("route add 198.18.0.0/24 via 10.1.0.254\n");
		EXPECT_FALSE(is_admitted(n++, 0));

		set_net_sysctl("ipv4/conf/all/rp_filter", "2");
		EXPECT_TRUE(is_admitted(n++, 0));
		run_ip_batch("route replace blackhole 198.18.0.0/24\n");
		EXPECT_FALSE(is_admitted(n++, 0));

		run_ip_batch("route del blackhole 198.18.0.0/24\n"
			     "route del 198.18.0.0/24 tos 0x10\n");
		SET_FIREWALL_RULE("input", "0", "accept");
	}
}

TEST_CASE(single, a_new_local_address_is_denied_as_a_source)
{
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn));
	run_ip_batch("address add 198.18.0.7/32 dev lo\n"
		     "route add local 198.18.1.0/24 dev lo\n");
	EXPECT_TRUE(is_source_denied("198.18.0.7"));
	EXPECT_TRUE(is_source_denied("198.18.1.7"));
}

TEST_CASE(standalone, addresses_older_than_the_module_are_rejected_as_sources,
	  .excludes_xdp = true)
{
	network_create((struct topology){});
	module_unload();
	module_load();
	control_socket = request_open(nullptr);
	for_each_protocol(p)
		service_add(get_service_name(p), p, get_vip(0), 1);
	EXPECT_TRUE(is_source_denied("192.0.2.1"));
	EXPECT_FALSE(is_denied(conn_new(TCP, 0)));
}

TEST_CASE(families, the_vip_must_be_local)
{
	const char *addr = topology.v6 ? "2001:db8:9::1" : "203.0.113.99";
	struct conn conn = conn_new(TCP, 0);

	conn.vip = make_endpoint(addr, 80);
	service_add("roaming", TCP, conn.vip, 1);
	for (int round = 0; round < 2; round++) {
		EXPECT_TRUE(is_denied(conn));
		run_ip_batch("route add local %s dev lo\n", addr);
		EXPECT_FALSE(is_denied(conn));
		run_ip_batch("route del local %s dev lo\n", addr);
		conn.client = get_client(1 + round);
	}
	EXPECT_TRUE(is_denied(conn));
}

TEST_CASE(single, a_routing_rule_denies_a_client)
{
	ASSERT_FALSE(is_denied(conn_new(TCP, 0)));
	run_ip_batch("rule add pref 2 lookup local\n"
		     "rule del pref 0\n"
		     "rule add pref 1 from 198.18.0.2 blackhole\n");
	EXPECT_TRUE(is_denied(conn_new(TCP, 1)));
	EXPECT_FALSE(is_denied(conn_new(TCP, 2)));
}

TEST_CASE(families, a_later_prerouting_chain_denies_a_client)
{
	SET_FIREWALL_RULE("prerouting", "filter", "drop");
	EXPECT_TRUE(is_denied(conn_new(TCP, 0)));
	EXPECT_TRUE(is_denied(conn_new(UDP, 0)));
}

/*
 * Sends @frame repeatedly. Returns true if the tap @output_side receives at
 * least one packet, and at most one every 100 ms.
 */
static bool is_rate_limited(struct frame *frame, enum side output_side)
{
	u32 sent = 0, replies = 0;
	double start = get_monotonic_seconds();

	while (sent < 20 || replies == sent) {
		tap_send(CLIENT, frame);
		replies += tap_drain(output_side);
		if (++sent == 10000)
			return log_failure("no rate limit in %u packets", sent);
	}
	return replies && replies <= 2 + (get_monotonic_seconds() - start) * 10;
}

TEST_CASE(standalone, generated_replies_are_rate_limited)
{
	struct packet packet;
	struct frame frame;
	struct conn conn;

	/* A namespace reads the parameter when it is set up. */
	module_set_parameter("answer_burst", "1");
	gateway_setup((struct topology){ RINGLB_MODE_DIRECT });
	module_restore_parameter("answer_burst");
	conn = conn_new(TCP, 0);

	conn.source = conn.client;
	packet = build_backend_packet(&conn, ACK, 0);
	frame_build(&frame, &packet);
	frame_to_error(&frame, get_router_addr(CLIENT), ERR_TOO_BIG, 1300, 100);
	EXPECT_TRUE(is_rate_limited(&frame, BACKEND));
	EXPECT_GT(get_drop_count("rate-limit"), 0);

	packet = build_client_packet(&conn, SYN, 0);
	packet.ttl = 1;
	frame_build(&frame, &packet);
	EXPECT_TRUE(is_rate_limited(&frame, CLIENT));
	/* Too-big errors have a budget of their own. */
	run_ip_batch("link set backend mtu 1300\n");
	tap_send(CLIENT, &frame);
	tap_drain(CLIENT);
	EXPECT_TRUE(expect_icmp_error(CLIENT,
				      build_client_packet(&conn, ACK, 1400),
				      ERR_TOO_BIG, 1300));

	conn.vip = get_vip(1);
	service_add("empty", TCP, conn.vip, 0);
	packet = build_client_packet(&conn, SYN, 0);
	frame_build(&frame, &packet);
	EXPECT_TRUE(is_rate_limited(&frame, CLIENT));
}

TEST_MAIN
