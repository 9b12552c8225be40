// SPDX-License-Identifier: GPL-2.0
/* Which frames XDP forwards, and the reason that it gives for the others. */
#include "lib/c/fixtures.h"

/* clang-format off */
GATEWAY_FIXTURE(xdp);
GATEWAY_VARIANT(xdp, nat4, NAT, 4, 4, .xdp = true);
GATEWAY_VARIANT(xdp, full_nat6, FULL_NAT, 6, 6, .xdp = true);
GATEWAY_VARIANT(xdp, gue4in6, GUE, 4, 6, .xdp = true);

GATEWAY_FIXTURE(xdp_nat);
GATEWAY_VARIANT(xdp_nat, v4, NAT, 4, 4, .xdp = true);

GATEWAY_FIXTURE(xdp_full_nat);
GATEWAY_VARIANT(xdp_full_nat, v4, FULL_NAT, 4, 4, .xdp = true);
GATEWAY_VARIANT(xdp_full_nat, v6, FULL_NAT, 6, 6, .xdp = true);

GATEWAY_FIXTURE(xdp_dsr);
GATEWAY_VARIANT(xdp_dsr, ipip4, IPIP, 4, 4, .xdp = true);

/* Expects @condition, and that it gives @count frames the XDP @result. */
#define EXPECT_RESULT(result, count, condition)			\
	do {							\
		u64 before = get_xdp_count(result);		\
								\
		ASSERT_TRUE(condition);				\
		EXPECT_EQ(before + (count), get_xdp_count(result));	\
	} while (0)
/* clang-format on */

static bool send_request(struct conn *conn)
{
	return send_from_client(conn, ACK, 10);
}

static bool send_reply(struct conn *conn)
{
	return send_from_backend(conn, ACK, 10);
}

static bool is_request_dropped(struct conn conn, u8 flags)
{
	struct packet packet = build_client_packet(&conn, flags, 0);

	send_packet(CLIENT, &packet);
	return expect_no_packets();
}

/* The first packet to a backend resolves nothing: the neighbors are permanent. */
static struct conn open_connection(u8 protocol, u32 client_index)
{
	struct conn conn = conn_new(protocol, client_index);

	if (!conn_open(&conn))
		errx(1, "cannot open a connection");
	return conn;
}

TEST_CASE(xdp, every_packet_of_a_flow_is_forwarded)
{
	struct conn tcp = conn_new(TCP, 0), udp = conn_new(UDP, 0);

	EXPECT_RESULT("forwarded", is_nat() ? 3 : 2, conn_open(&tcp));
	EXPECT_EQ(get_established_state(&tcp), get_flow_state(&tcp));
	EXPECT_RESULT("forwarded", is_nat() ? 3 : 2, conn_close(&tcp));
	EXPECT_EQ(RINGLB_FLOW_CLOSED, get_flow_state(&tcp));
	tcp.has_backend = false;
	tcp.client_seq += 100000;
	EXPECT_RESULT("forwarded", is_nat() ? 3 : 2, conn_open(&tcp));
	EXPECT_RESULT("forwarded", is_nat() ? 6 : 3, conn_open(&udp));
}

TEST_CASE(xdp, a_rule_applies_from_the_next_packet)
{
	static const char *const hooks[] = { "prerouting priority raw",
					     "prerouting priority filter",
					     "input priority filter",
					     "postrouting priority filter" };
	struct conn conn = open_connection(TCP, 0);

	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		run_nft("flush ruleset; table inet t { chain c { type filter hook %s; drop; }; }",
			hooks[i]);
		EXPECT_RESULT("firewall", 1, is_request_dropped(conn, ACK));
		EXPECT_RESULT("firewall", 1,
			      is_request_dropped(conn_new(TCP, 1), SYN));
	}
	/* The netfilter path never runs the forward chain either. */
	SET_FIREWALL_RULE("forward", "filter", "drop");
	EXPECT_RESULT("forwarded", 1, send_request(&conn));
}

TEST_CASE(xdp_dsr, a_chain_of_the_outer_family_applies)
{
	struct conn conn = conn_new(TCP, 0);

	gateway_setup((struct topology){ RINGLB_MODE_IPIP, .backends_v6 = true,
					 .xdp = true });
	ASSERT_TRUE(conn_open(&conn));
	run_nft("table ip6 t { chain c { type filter hook postrouting priority 0; drop; }; }");
	EXPECT_RESULT("firewall", 1, is_request_dropped(conn, ACK));
}

TEST_CASE(xdp_nat, replies_pass_only_their_own_chains)
{
	struct conn conn = open_connection(TCP, 0);

	SET_FIREWALL_RULE("input", "filter", "counter");
	EXPECT_RESULT("forwarded", 1, send_reply(&conn));
	SET_FIREWALL_RULE("prerouting", "raw", "counter");
	EXPECT_RESULT("firewall", 1, send_reply(&conn));
	SET_FIREWALL_RULE("postrouting", "filter", "counter");
	EXPECT_RESULT("firewall", 1, send_reply(&conn));
}

TEST_CASE(xdp, new_flows_filters_only_a_first_packet)
{
	struct conn conn = conn_new(TCP, 0);

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U8(FIREWALL, RINGLB_FIREWALL_NEW_FLOWS));
	SET_FIREWALL_RULE("input", "filter", "counter");
	EXPECT_RESULT("firewall", 1, conn_open(&conn));
	SET_FIREWALL_RULE("prerouting", "raw", "drop");
	EXPECT_RESULT("forwarded", is_nat() ? 2 : 1, conn_exchange(&conn));
	EXPECT_RESULT("firewall", 1, is_request_dropped(conn_new(TCP, 1), SYN));

	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U8(FIREWALL, RINGLB_FIREWALL_ALL_PACKETS));
	EXPECT_RESULT("firewall", 1, is_request_dropped(conn, ACK));
}

TEST_CASE(xdp_nat, tc_and_netdev_chains_see_their_packets)
{
	struct conn conn = open_connection(TCP, 0);

	run_tc_batch("qdisc add dev client clsact\n"
		     "filter add dev client ingress matchall action drop\n");
	EXPECT_RESULT("tc", 1, is_request_dropped(conn, ACK));
	run_tc_batch("qdisc del dev client clsact\n"
		     "qdisc add dev backend clsact\n"
		     "filter add dev backend egress matchall action drop\n");
	EXPECT_RESULT("tc", 1, is_request_dropped(conn, ACK));
	run_tc_batch("qdisc del dev backend clsact\n"
		     "qdisc replace dev backend root netem loss 100%%\n");
	EXPECT_RESULT("tc", 1, is_request_dropped(conn, ACK));
	run_tc_batch("qdisc del dev backend root\n");
	EXPECT_RESULT("forwarded", 1, send_request(&conn));

	SET_FIREWALL_RULE("ingress device client", "filter", "drop");
	EXPECT_RESULT("tc", 1, is_request_dropped(conn, ACK));
	run_nft("flush ruleset; table netdev t { chain c {"
		"type filter hook egress device backend priority 0; drop; }; }");
	EXPECT_RESULT("tc", 1, is_request_dropped(conn, ACK));
}

/* The sanitizer kernels have no default qdisc that takes filters. */
TEST_CASE(xdp_nat, a_filter_on_the_default_qdisc_sees_its_packets,
	  .selection = NO_SANITIZERS)
{
	struct conn conn = open_connection(TCP, 0);

	run_tc_batch("qdisc del dev backend root\n");
	EXPECT_RESULT("forwarded", 1, send_request(&conn));
	run_tc_batch("filter add dev backend matchall action drop\n");
	EXPECT_RESULT("tc", 1, is_request_dropped(conn, ACK));
}

TEST_CASE(xdp_nat, ipsec_policy_applies_from_the_next_packet)
{
	struct conn conn = open_connection(TCP, 0);

	run_ip_batch("xfrm policy add dst 10.1.0.0/24 dir out action block\n");
	EXPECT_RESULT("ipsec", 1, is_request_dropped(conn, ACK));
	run_ip_batch("xfrm policy flush\n"
		     "xfrm policy add dst 203.0.113.10 dir in action block\n");
	EXPECT_RESULT("ipsec", 1, is_request_dropped(conn_new(TCP, 1), SYN));
}

/* Sends a request, and returns the last byte of its destination MAC address. */
static int get_next_hop(struct conn *conn)
{
	struct packet packet = build_client_packet(conn, ACK, 10);
	struct frame frame;

	send_packet(CLIENT, &packet);
	return tap_receive(BACKEND, &frame) ? frame.eth.ether_dhost[5] : -1;
}

TEST_CASE(xdp_nat, routes_and_neighbors_are_followed)
{
	struct conn conn = open_connection(TCP, 0);
	u32 host = 10 + get_backend_index(conn.backend);

	run_ip_batch(
		"neigh replace 10.1.0.%u dev backend lladdr 2:0:0:0:0:55\n",
		host);
	EXPECT_RESULT("forwarded", 1, get_next_hop(&conn) == 0x55);
	/* The stack starts to confirm a stale entry, which stays in use. */
	run_ip_batch(
		"neigh replace 10.1.0.%u dev backend lladdr 2:0:0:0:0:66 nud stale\n",
		host);
	EXPECT_RESULT("neighbor", 1, get_next_hop(&conn) == 0x66);
	EXPECT_RESULT("forwarded", 1, get_next_hop(&conn) == 0x66);

	run_ip_batch("route add 10.1.0.%u via 10.1.0.254\n", host);
	EXPECT_RESULT("route", 1, get_next_hop(&conn) == 2);
	EXPECT_RESULT("forwarded", 1, get_next_hop(&conn) == 2);
	run_ip_batch("neigh add fe80::7 dev backend lladdr 2:0:0:0:0:77\n"
		     "route replace 10.1.0.%u via inet6 fe80::7 dev backend\n",
		     host);
	EXPECT_RESULT("route", 1, get_next_hop(&conn) == 0x77);
	EXPECT_RESULT("forwarded", 1, get_next_hop(&conn) == 0x77);

	run_ip_batch("route replace unreachable 10.1.0.%u\n", host);
	EXPECT_RESULT("route", 1, get_next_hop(&conn) == -1);
}

TEST_CASE(xdp, the_mtu_is_followed)
{
	struct conn conn = open_connection(TCP, 0);
	u32 mtu = 1400 - get_encap_len();
	u32 len = get_payload_len(&conn, mtu);

	run_ip_batch("link set backend mtu 1400\n");
	ASSERT_TRUE(send_request(&conn));
	EXPECT_RESULT("forwarded", 1, send_from_client(&conn, ACK, len));
	EXPECT_RESULT("mtu", 1,
		      expect_icmp_error(
			      CLIENT, build_client_packet(&conn, ACK, len + 1),
			      ERR_TOO_BIG, mtu));
}

TEST_CASE(xdp_nat, reverse_path_filtering_applies)
{
	struct conn conn = open_connection(TCP, 0), other = conn_new(TCP, 1);
	struct packet syn = build_client_packet(&other, SYN, 0);

	/* The reverse route of a packet with a DSCP is left to the stack. */
	syn.tos = 0;
	set_net_sysctl("ipv4/conf/all/rp_filter", "1");
	EXPECT_RESULT("route", 1,
		      (send_packet(BACKEND, &syn), expect_no_packets()));
	EXPECT_RESULT("forwarded", 1, forward_to_backend(&other, syn));
	EXPECT_RESULT("route", 1,
		      expect_packet_drop(CLIENT,
					 build_backend_packet(&conn, ACK, 0),
					 "reverse-path"));
	syn = build_client_packet(&conn, ACK, 0);
	EXPECT_RESULT("flow", 1,
		      (send_packet(BACKEND, &syn), expect_no_packets()));
}

static bool is_frame_dropped(struct frame *frame)
{
	tap_send(CLIENT, frame);
	return expect_no_packets();
}

TEST_CASE(xdp_nat, unusual_headers_go_to_the_stack)
{
	struct conn conn = open_connection(TCP, 0);
	struct packet packet = build_client_packet(&conn, ACK, 10);
	struct frame frame;

	frame_build(&frame, &packet);
	frame.ip[10] ^= 1;
	EXPECT_RESULT("header", 1, is_frame_dropped(&frame));
	frame_build(&frame, &packet);
	frame.len--;
	EXPECT_RESULT("header", 1, is_frame_dropped(&frame));

	packet.csum = CSUM_PARTIAL;
	EXPECT_RESULT("checksum-offload", 1, forward_to_backend(&conn, packet));
	packet.csum = CSUM_UNCHECKED;
	packet.options = true;
	EXPECT_RESULT("header", 1, forward_to_backend(&conn, packet));
}

TEST_CASE(xdp_nat, a_frame_keeps_the_minimum_length)
{
	struct conn conn = open_connection(TCP, 0);
	struct packet packet = build_client_packet(&conn, ACK, 0);
	struct frame frame;

	frame_build(&frame, &packet);
	memset(frame.ip + frame.len, 0, 20);
	frame.len += 20;
	tap_send(CLIENT, &frame);
	ASSERT_TRUE(tap_receive(BACKEND, &frame));
	EXPECT_EQ(ETH_ZLEN, ETH_HLEN + frame.len);
}

TEST_CASE(xdp_nat, other_traffic_goes_to_the_stack)
{
	struct conn conn = open_connection(TCP, 0), other = conn;

	other.vip = make_endpoint("10.2.0.99", 80);
	EXPECT_RESULT("no-service", 1, is_request_dropped(other, ACK));
	/* The frames are now for another host. */
	run_ip_batch("link set client address 2:0:0:0:0:99\n");
	EXPECT_RESULT("no-service", 1, is_request_dropped(conn, ACK));
}

TEST_CASE(xdp_nat, a_port_of_a_bridge_or_vrf_is_left_to_the_stack)
{
	struct conn conn = open_connection(TCP, 0);

	/* Each master is down, so it receives nothing. */
	run_ip_batch("link add master0 type bridge\n"
		     "link set client master master0\n");
	EXPECT_RESULT("input-device", 1, is_request_dropped(conn, ACK));
	run_ip_batch("link add master1 type vrf table 5\n"
		     "link set client master master1\n");
	EXPECT_RESULT("input-device", 1, is_request_dropped(conn, ACK));
}

TEST_CASE(xdp_nat, a_device_without_xdp_gets_an_skb)
{
	struct conn conn = conn_new(TCP, 0);

	run_ip_batch("link add link backend name other up type macvlan\n"
		     "route add 10.1.0.8/29 dev other\n"
		     "neigh add 10.1.0.10 dev other lladdr 2:0:0:0:0:a\n"
		     "neigh add 10.1.0.11 dev other lladdr 2:0:0:0:0:b\n"
		     "neigh add 10.1.0.12 dev other lladdr 2:0:0:0:0:c\n");
	EXPECT_RESULT("output-device", 1, send_from_client(&conn, SYN, 0));
}

/* Sends a client's packet with the VLAN @id. */
static void send_tagged(struct conn *conn, u8 flags, u16 id)
{
	struct packet packet = build_client_packet(conn, flags, 0);
	struct frame frame;

	frame_build(&frame, &packet);
	memmove(frame.ip + 4, frame.ip, frame.len);
	frame.len += 4;
	put16(frame.ip, id);
	put16(frame.ip + 2, ntohs(frame.eth.ether_type));
	frame.eth.ether_type = htons(ETHERTYPE_VLAN);
	tap_send(CLIENT, &frame);
}

/* Returns the tag of the next frame on the client's tap, or -1. */
static int receive_tag(void)
{
	struct frame frame;

	if (!tap_receive(CLIENT, &frame) ||
	    frame.eth.ether_type != htons(ETHERTYPE_VLAN) ||
	    get16(frame.ip + 2) != ETHERTYPE_IP)
		return -1;
	return get16(frame.ip);
}

TEST_CASE(xdp_dsr, one_interface_carries_both_vlans)
{
	struct conn conn = conn_new(TCP, 0);

	run_ip_batch(
		"link add link client name outer up type vlan id 10\n"
		"link add link client name inner up type vlan id 20 egress-qos-map 0:5\n"
		"neigh add 10.1.0.254 dev inner lladdr 2:0:0:0:0:2\n"
		"route add 10.1.0.8/29 via 10.1.0.254 dev inner onlink src 10.1.0.1\n");
	EXPECT_RESULT("forwarded", 1,
		      (send_tagged(&conn, SYN, 10),
		       receive_tag() == (5 << 13 | 20)));
	EXPECT_RESULT("input-device", 1,
		      (send_tagged(&conn, ACK, 11), expect_no_packets()));
	EXPECT_RESULT(
		"vlan-offload", 1,
		(send_packet(CLIENT, (struct packet[]){ build_client_packet(
					     &conn, ACK, 0) }),
		 receive_tag() == (5 << 13 | 20)));

	run_tc_batch("qdisc add dev outer clsact\n"
		     "filter add dev outer ingress matchall action drop\n");
	EXPECT_RESULT("tc", 1,
		      (send_tagged(&conn, ACK, 10), expect_no_packets()));
	run_tc_batch("qdisc del dev outer clsact\n"
		     "qdisc add dev client clsact\n"
		     "filter add dev client egress matchall action drop\n");
	EXPECT_RESULT("tc", 1,
		      (send_tagged(&conn, ACK, 10), expect_no_packets()));
}

TEST_CASE(xdp, the_stack_rejects_packets_and_resets_connections)
{
	struct conn conn = open_connection(TCP, 0), other = conn_new(TCP, 1);

	for (u32 i = 0; i < BACKEND_COUNT; i++)
		REQUIRE(BACKEND_SET, TCP_BACKEND(i), U8(DRAIN, 1));
	EXPECT_RESULT("flow", 1, expect_reject(&other, SYN, "no-backend"));
	EXPECT_RESULT("forwarded", 1, send_request(&conn));

	REQUIRE(FLOW_FLUSH, FLAG(RESET));
	ASSERT_TRUE(expect_probes(&conn));
	EXPECT_RESULT("flow", 1, expect_resets(&conn, CLIENT, "flow-reset"));
}

TEST_CASE(xdp_dsr, a_full_table_still_forwards)
{
	REQUIRE(SET, U32(MAX_FLOWS, 4));
	for (u32 i = 0; i < 20; i++) {
		struct conn conn = conn_new(TCP, i);

		EXPECT_RESULT("forwarded", 1, send_from_client(&conn, SYN, 0));
	}
	EXPECT_EQ(4, count_flows());
	EXPECT_EQ(16, STAT(EVICTED) + STAT(UNTRACKED));
}

TEST_CASE(xdp_full_nat, an_established_flow_is_announced_for_replication)
{
	struct nl_sock *sock = request_open(RINGLB_MCGRP_FLOWS);
	struct conn conn = conn_new(TCP, 0);

	EXPECT_RESULT("forwarded", 3, conn_open(&conn));
	ASSERT_EQ(1, receive_events(sock));
	EXPECT_EQ(RINGLB_CMD_FLOW_NEW, response.replies[0].cmd);
}

TEST_MAIN_WITH_XDP
