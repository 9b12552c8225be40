// SPDX-License-Identifier: GPL-2.0
/* The chains that a flow's packets pass, their marks, and conntrack. */
#include <arpa/inet.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <net/if.h>

#include "lib/c/fixtures.h"

#define SKIP_FIREWALL(protocol)                 \
	REQUIRE(SERVICE_SET, SERVICE(protocol), \
		U8(FIREWALL, RINGLB_FIREWALL_NEW_FLOWS))

/* Only a SYN or a datagram may be new, and every chain checks the state. */
static void load_stateful_firewall(const char *input_rule)
{
	run_nft("table inet t {"
		"chain state { ct state established accept;"
		"ct state new tcp flags syn accept;"
		"ct state new meta l4proto { udp, ipencap, ipv6 } accept; drop; };"
		"chain pre { type filter hook prerouting priority 0; jump state; };"
		"chain in { type filter hook input priority 0; %s; jump state; };"
		"chain post { type filter hook postrouting priority 0; jump state; };"
		"chain fw { type filter hook forward priority 0; drop; }; }",
		input_rule);
}

/* Counts the entries whose description contains @text. */
static u32 count_conntrack_entries(const char *text)
{
	FILE *file = fopen("/proc/net/nf_conntrack", "r");
	char line[512];
	u32 count = 0;

	if (!file)
		err(1, "/proc/net/nf_conntrack");
	while (fgets(line, sizeof(line), file))
		count += !!strstr(line, text);
	fclose(file);
	return count;
}

static bool is_dropped(struct conn *conn, enum side from, u8 flags)
{
	struct conn copy = *conn;
	struct packet packet = from == CLIENT ?
				       build_client_packet(&copy, flags, 10) :
				       build_backend_packet(&copy, flags, 10);

	send_packet(from, &packet);
	return expect_no_packets();
}

TEST_CASE(each_mode, a_drop_rule_cuts_live_flows, .selection = SHARDED)
{
	static const char *const hooks[] = { "prerouting", "input",
					     "postrouting" };
	struct conn conns[] = { conn_new(TCP, 0), conn_new(UDP, 0) };

	ASSERT_TRUE(conn_open(&conns[0]) && conn_open(&conns[1]));
	for (u32 i = 0; i < ARRAY_SIZE(hooks); i++) {
		bool is_post = i == 2, is_input = i == 1;
		bool v6 = is_post ? topology.backends_v6 : topology.v6;

		run_nft("flush ruleset; table %s t { chain c { type filter hook %s priority 0; drop; }; }",
			v6 ? "ip6" : "ip", hooks[i]);
		for (u32 j = 0; j < ARRAY_SIZE(conns); j++) {
			EXPECT_TRUE(is_dropped(&conns[j], CLIENT, ACK));
			if (is_input)
				EXPECT_TRUE(
					send_from_backend(&conns[j], ACK, 10));
			if (!is_input && is_nat())
				EXPECT_TRUE(
					is_dropped(&conns[j], BACKEND, ACK));
		}
	}
	run_nft("flush ruleset");
	EXPECT_TRUE(conn_exchange(&conns[0]) && conn_exchange(&conns[1]));
}

/* The port of the gateway's own servers, on the VIP. */
constexpr u16 LOCAL_PORT = 81;
/* Rules select packets with this much payload, and so no handshake. */
constexpr u32 DATA_LEN = 200;

/* A connection to a service, or to a server on the gateway. */
struct session {
	struct conn conn;
	int server_fd; /* -1 for a service */
};

/* TCP and UDP to the services, and then to the gateway's own servers. */
constexpr u32 SESSION_COUNT = 4;

static struct sockaddr_in6 make_sockaddr(struct ringlb_endpoint endpoint)
{
	return (struct sockaddr_in6){ AF_INET6, endpoint.port,
				      .sin6_addr = endpoint.addr };
}

static int bind_socket(u8 protocol, struct ringlb_endpoint endpoint)
{
	struct sockaddr_in6 addr = make_sockaddr(endpoint);
	int fd = open_socket(protocol == TCP ? SOCK_STREAM : SOCK_DGRAM);

	if (bind(fd, (struct sockaddr *)&addr, sizeof(addr)))
		err(1, "bind");
	return fd;
}

static bool open_local_session(struct session *session)
{
	struct conn *conn = &session->conn;
	struct packet packet;
	struct frame frame;

	conn->vip.port = htons(LOCAL_PORT);
	session->server_fd = bind_socket(conn->protocol, conn->vip);
	if (conn->protocol == UDP)
		return true;
	listen(session->server_fd, 1);
	packet = build_client_packet(conn, SYN, 0);
	send_packet(CLIENT, &packet);
	if (!tap_receive(CLIENT, &frame))
		return log_failure("the local server sent no SYN-ACK");
	conn->backend_seq = frame_parse(&frame).seq + 1;
	packet = build_client_packet(conn, ACK, 0);
	send_packet(CLIENT, &packet);
	session->server_fd =
		accept4(session->server_fd, nullptr, nullptr, SOCK_NONBLOCK);
	return session->server_fd >= 0;
}

/* Session N has client N. */
static bool open_sessions(struct session sessions[static SESSION_COUNT])
{
	for (u32 i = 0; i < SESSION_COUNT; i++) {
		sessions[i] =
			(struct session){ conn_new(i % 2 ? UDP : TCP, i), -1 };
		if (i < 2 ? !conn_open(&sessions[i].conn) :
			    !open_local_session(&sessions[i]))
			return false;
	}
	return true;
}

/* Sends data. If it is not delivered, the next call retransmits it. */
static bool is_data_delivered(struct session *session, struct frame *sent)
{
	struct conn next = session->conn;
	struct packet packet = build_client_packet(&next, ACK, DATA_LEN);
	u8 data[DATA_LEN];
	bool is_delivered;

	frame_build(sent, &packet);
	send_packet(CLIENT, &packet);
	if (session->server_fd < 0) {
		is_delivered = tap_drain(BACKEND);
	} else {
		is_delivered = recv(session->server_fd, data, sizeof(data),
				    0) == DATA_LEN;
		/* A delayed ACK would arrive after the drain. */
		setsockopt(session->server_fd, IPPROTO_TCP, TCP_QUICKACK,
			   &(int){ 1 }, sizeof(int));
		tap_drain(CLIENT);
	}
	if (is_delivered)
		session->conn = next;
	return is_delivered;
}

static u32 count_deliveries(struct session *session, u32 packet_count)
{
	struct frame sent;
	u32 count = 0;

	while (packet_count--)
		count += is_data_delivered(session, &sent);
	return count;
}

/* Loads an input @rule for data, which may use the set "clients" of @set_flags. */
static void load_data_rule(const char *set_flags, const char *rule)
{
	const char *family = topology.v6 ? "ip6" : "ip";

	run_nft("table %s t { set clients { typeof %s saddr; flags %s; };"
		"chain in { type filter hook input priority 0;"
		"meta length < %u accept; %s; ct state established accept; }; }",
		family, family, set_flags, DATA_LEN, rule);
}

TEST_CASE(each_mode, a_rate_limit_applies_as_to_a_local_server,
	  .selection = SHARDED)
{
	struct session sessions[SESSION_COUNT];
	char rule[128];

	snprintf(
		rule, sizeof(rule),
		"add @clients { %s saddr limit rate over 1/hour burst 5 packets } drop",
		topology.v6 ? "ip6" : "ip");
	load_data_rule("dynamic", rule);
	ASSERT_TRUE(open_sessions(sessions));
	for (u32 i = 0; i < SESSION_COUNT; i++) {
		EXPECT_EQ(5, count_deliveries(&sessions[i], 12))
		TH_LOG("session %u", i);
	}
}

TEST_CASE(each_mode, a_ban_set_applies_as_to_a_local_server,
	  .selection = SHARDED)
{
	/* Each prefix has clients 1 and 2: UDP to a service, and local TCP. */
	static const char *const elements[] = {
		"ip t clients { 198.18.0.2/31 }",
		"ip6 t clients { 2001:db8:1::2/127 }"
	};
	struct session sessions[SESSION_COUNT];

	load_data_rule("interval", topology.v6 ? "ip6 saddr @clients drop" :
						 "ip saddr @clients drop");
	ASSERT_TRUE(open_sessions(sessions));
	run_nft("add element %s", elements[topology.v6]);
	for (u32 i = 0; i < SESSION_COUNT; i++)
		EXPECT_EQ(i == 1 || i == 2 ? 0 : 2,
			  count_deliveries(&sessions[i], 2));

	/* This bans the other two clients instead. */
	run_nft("delete element %s; add element %s", elements[topology.v6],
		topology.v6 ? "ip6 t clients { 2001:db8:1::1, 2001:db8:1::4 }" :
			      "ip t clients { 198.18.0.1, 198.18.0.4 }");
	for (u32 i = 0; i < SESSION_COUNT; i++)
		EXPECT_EQ(i == 1 || i == 2 ? 2 : 0,
			  count_deliveries(&sessions[i], 2));
}

/* Returns a socket that receives the packets of "log group 1". */
static struct nl_sock *open_log_socket(void)
{
	struct nfulnl_msg_config_cmd command = { NFULNL_CFG_CMD_BIND };
	struct nfgenmsg header = { .res_id = htons(1) };
	struct nl_msg *msg = nlmsg_alloc_simple(
		NFNL_SUBSYS_ULOG << 8 | NFULNL_MSG_CONFIG, 0);
	struct nl_sock *sock = nl_socket_alloc();
	int error;

	nlmsg_append(msg, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put(msg, NFULA_CFG_CMD, sizeof(command), &command);
	error = nl_connect(sock, NETLINK_NETFILTER) ?: nl_send_sync(sock, msg);
	if (error)
		errx(1, "cannot bind to log group 1: %s", nl_geterror(error));
	return sock;
}

/* Whether the only log entry is @sent, in the input hook, from the client tap. */
static bool expect_log_entry(struct nl_sock *sock, const struct frame *sent)
{
	alignas(struct nlmsghdr) u8 buffer[4096];
	struct nlattr *attrs[NFULA_MAX + 1];
	const struct nfulnl_msg_packet_hdr *header;
	int fd = nl_socket_get_fd(sock);

	if (recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT) < 0 ||
	    nlmsg_parse((struct nlmsghdr *)buffer, sizeof(struct nfgenmsg),
			attrs, NFULA_MAX, nullptr))
		return log_failure("the packet was not logged");
	header = nla_data(attrs[NFULA_PACKET_HDR]);
	return header->hook == NF_INET_LOCAL_IN &&
	       ntohl(nla_get_u32(attrs[NFULA_IFINDEX_INDEV])) ==
		       if_nametoindex(tap_get_name(CLIENT)) &&
	       (u32)nla_len(attrs[NFULA_PAYLOAD]) == sent->len &&
	       !memcmp(nla_data(attrs[NFULA_PAYLOAD]), sent->ip, sent->len) &&
	       recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT) < 0;
}

/* The sanitizer kernels are built without nft_log. */
TEST_CASE(families, a_log_rule_applies_as_to_a_local_server,
	  .selection = NO_SANITIZERS)
{
	struct session sessions[SESSION_COUNT];
	struct nl_sock *log_socket;
	struct frame sent;

	load_data_rule("dynamic", "log group 1 queue-threshold 1");
	log_socket = open_log_socket();
	ASSERT_TRUE(open_sessions(sessions));
	for (u32 i = 0; i < 2 * SESSION_COUNT; i++) {
		EXPECT_TRUE(is_data_delivered(&sessions[i / 2], &sent));
		EXPECT_TRUE(expect_log_entry(log_socket, &sent));
	}
}

/* The gateway sends from the service's own address and port. */
TEST_CASE(families, a_reply_to_the_gateway_starts_no_flow)
{
	struct session own = { conn_new(UDP, 0), bind_socket(UDP, get_vip(0)) };
	struct sockaddr_in6 client = make_sockaddr(own.conn.client);
	struct conn other = conn_new(UDP, 1);

	SET_FIREWALL_RULE("input", "0", "ct state invalid drop");
	sendto(own.server_fd, "", 1, 0, (struct sockaddr *)&client,
	       sizeof(client));
	ASSERT_EQ(1, tap_drain(CLIENT));
	EXPECT_EQ(3, count_deliveries(&own, 3));
	EXPECT_EQ(0, count_flows());
	EXPECT_TRUE(conn_open(&other));
}

TEST_CASE(nat_modes, a_backend_can_listen_on_the_vip, .selection = SHARDED)
{
	struct ringlb_endpoint backend = { get_vip(0).addr, htons(LOCAL_PORT) };
	int fd = bind_socket(UDP, backend);

	for (u32 i = 0; i < BACKEND_COUNT; i++)
		REQUIRE(BACKEND_DEL, SERVICE(UDP), BACKEND_AT(get_backend(i)));
	REQUIRE(BACKEND_NEW, SERVICE(UDP), BACKEND_AT(backend));
	/* Two clients send four datagrams each; the second meets a firewall. */
	for (u32 i = 0; i < 8; i++) {
		struct conn conn = conn_new(UDP, i / 4);
		struct packet packet = build_client_packet(&conn, 0, 10);
		socklen_t addr_len = sizeof(struct sockaddr_in6);
		struct sockaddr_in6 source;
		struct frame frame;

		if (i == 4)
			SET_FIREWALL_RULE("input", "0",
					  "ct state invalid drop");
		send_packet(CLIENT, &packet);
		ASSERT_EQ(10, recvfrom(fd, frame.ip, 100, 0,
				       (struct sockaddr *)&source, &addr_len))
		TH_LOG("datagram %u", i);
		sendto(fd, frame.ip, 10, 0, (struct sockaddr *)&source,
		       addr_len);
		ASSERT_TRUE(tap_receive(CLIENT, &frame))
		TH_LOG("reply %u", i);
		packet = frame_parse(&frame);
		EXPECT_TRUE(is_same_endpoint(conn.vip, packet.src) &&
			    is_same_endpoint(conn.client, packet.dst));
	}
	EXPECT_EQ(2, count_flows());
}

TEST_CASE(each_mode, with_new_flows_only_a_first_packet_is_filtered,
	  .selection = SHARDED)
{
	struct conn before = conn_new(TCP, 0), after = conn_new(TCP, 1);
	struct conn blocked = conn_new(TCP, 2);

	ASSERT_TRUE(conn_open(&before));
	SKIP_FIREWALL(TCP);
	SET_FIREWALL_RULE("input", "0", "ct state != new drop");
	ASSERT_TRUE(conn_open(&after));
	EXPECT_EQ(0, count_conntrack_entries(""));

	SET_FIREWALL_RULE("postrouting", "0", "drop");
	EXPECT_TRUE(conn_exchange(&after));
	EXPECT_TRUE(is_dropped(&blocked, CLIENT, SYN));
	/* No mark was stored for a flow from before the change. */
	EXPECT_TRUE(is_dropped(&before, CLIENT, ACK));
	REQUIRE(SERVICE_SET, SERVICE(TCP),
		U8(FIREWALL, RINGLB_FIREWALL_ALL_PACKETS));
	EXPECT_TRUE(is_dropped(&after, CLIENT, ACK));
}

TEST_CASE(all_paths, conntrack_follows_a_connection, .selection = SHARDED)
{
	struct conn first = conn_new(TCP, 0), second = conn_new(TCP, 1);
	struct conn third = conn_new(TCP, 2), udp = conn_new(UDP, 0);

	load_stateful_firewall("tcp flags syn ct count over 2 drop");
	ASSERT_TRUE(conn_open(&first) && conn_open(&second) && conn_open(&udp));
	EXPECT_EQ(3, count_conntrack_entries(""));
	EXPECT_TRUE(is_dropped(&third, CLIENT, SYN));
	for (int i = 0; i < 3; i++) {
		first.client_seq += 1'000'000;
		first.backend_seq += 1'000'000;
		EXPECT_TRUE(conn_exchange(&first));
	}
	ASSERT_TRUE(conn_close(&first));
	/* A refused SYN is counted until the next jiffy. */
	usleep(50'000);
	EXPECT_TRUE(conn_open(&third));
	EXPECT_TRUE(conn_exchange(&second) && conn_exchange(&udp));
}

TEST_CASE(each_mode, a_reset_removes_the_conntrack_entry, .selection = SHARDED)
{
	struct conn conn = conn_new(TCP, 0);

	load_stateful_firewall("counter");
	ASSERT_TRUE(conn_open(&conn));
	REQUIRE(FLOW_FLUSH, FLAG(RESET));
	EXPECT_TRUE(expect_probes(&conn));
	EXPECT_TRUE(expect_resets(&conn, CLIENT, "flow-reset"));
	EXPECT_EQ(0, count_conntrack_entries(""));
}

TEST_CASE(each_mode, notrack_is_obeyed, .selection = SHARDED)
{
	run_nft("table inet t {"
		"chain raw { type filter hook prerouting priority raw; iif client notrack; };"
		"chain in { type filter hook input priority 0; ct state != untracked drop; };"
		"chain post { type filter hook postrouting priority 0; ct state != untracked drop; }; }");
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);

		EXPECT_TRUE(conn_open(&conn));
	}
	EXPECT_EQ(0, count_conntrack_entries(""));
}

TEST_CASE(families, untracked_replies_complete_a_tracked_handshake)
{
	struct conn conn = conn_new(TCP, 0);

	run_nft("table inet t {"
		"chain raw { type filter hook prerouting priority raw; iif backend notrack; };"
		"chain in { type filter hook input priority 0; ct state invalid drop; }; }");
	EXPECT_TRUE(conn_open(&conn) && conn_exchange(&conn) &&
		    conn_close(&conn));
}

TEST_CASE(dsr_modes, no_conntrack_entry_is_assured)
{
	struct conn tcp = conn_new(TCP, 0), udp = conn_new(UDP, 0);

	load_stateful_firewall("counter");
	ASSERT_TRUE(conn_open(&tcp) && conn_open(&udp));
	/* Conntrack assures a UDP flow after 2 s. */
	usleep(2'100'000);
	ASSERT_TRUE(conn_exchange(&tcp) && conn_exchange(&udp));
	EXPECT_EQ(2, count_conntrack_entries(""));
	EXPECT_EQ(0, count_conntrack_entries("ASSURED"));
}

TEST_CASE(nat_modes, the_nat_table_translates_nothing, .selection = SHARDED)
{
	run_nft("table inet t { chain c { type nat hook postrouting priority srcnat;"
		"masquerade random; }; }");
	for_each_protocol(p) {
		struct conn conn = conn_new(p, 0);

		EXPECT_TRUE(conn_open(&conn) && conn_exchange(&conn));
	}
}

/* Clients' packets get mark 7, whose routing table has another uplink. */
TEST_CASE(nat_modes, a_mark_selects_the_route_of_replies, .selection = SHARDED)
{
	char router[INET6_ADDRSTRLEN];
	struct in6_addr addr = get_router_addr(BACKEND);

	inet_ntop(topology.v6 ? AF_INET6 : AF_INET,
		  &addr.s6_addr[topology.v6 ? 0 : 12], router, sizeof(router));
	run_ip_family_batch(
		topology.v6,
		"rule add fwmark 7 table 7\nroute add default via %s table 7\n",
		router);
	run_nft("table inet t { chain c { type filter hook prerouting priority mangle;"
		"iif client ct state new ct mark set 7; meta mark set ct mark; }; }");
	for (u32 i = 0; i < 4; i++) {
		struct conn conn = conn_new(i % 2 ? UDP : TCP, i);
		struct packet reply;
		struct frame frame;

		if (i >= 2)
			SKIP_FIREWALL(conn.protocol);
		ASSERT_TRUE(send_from_client(&conn, SYN, 0));
		reply = build_backend_packet(&conn, SYN | ACK, 0);
		send_packet(BACKEND, &reply);
		ASSERT_TRUE(tap_receive(BACKEND, &frame));
		EXPECT_TRUE(
			is_same_endpoint(frame_parse(&frame).src, conn.vip));
		EXPECT_TRUE(send_from_client(&conn, ACK, 0));
	}
}

/* The policy has no SA, so a packet that it matches is dropped. */
TEST_CASE(each_mode, a_mark_selects_ipsec_policy, .selection = SHARDED)
{
	struct conn conns[] = { conn_new(TCP, 0), conn_new(UDP, 0) };
	const char *any = topology.backends_v6 ? "::/0" : "0.0.0.0/0";

	SET_FIREWALL_RULE("prerouting", "mangle", "meta mark set 7");
	SKIP_FIREWALL(UDP);
	ASSERT_TRUE(conn_open(&conns[0]) && conn_open(&conns[1]));
	run_ip_batch(
		"xfrm policy add src %s dst %s dir out mark 7 action block\n",
		any, any);
	for (u32 i = 0; i < ARRAY_SIZE(conns); i++) {
		EXPECT_TRUE(expect_packet_drop(
			CLIENT, build_client_packet(&conns[i], ACK, 0),
			"ipsec"));
		if (is_nat())
			EXPECT_TRUE(expect_packet_drop(
				BACKEND,
				build_backend_packet(&conns[i], ACK, 0),
				"ipsec"));
	}
}

TEST_CASE(families, disable_policy_exempts_replies)
{
	const char *any = topology.v6 ? "::/0" : "0.0.0.0/0";
	struct conn conn = conn_new(TCP, 0);

	ASSERT_TRUE(conn_open(&conn));
	run_ip_batch("xfrm policy add src %s dst %s dir fwd action block\n",
		     any, any);
	EXPECT_TRUE(expect_packet_drop(
		BACKEND, build_backend_packet(&conn, ACK, 0), "ipsec"));
	set_net_sysctl(topology.v6 ? "ipv6/conf/backend/disable_policy" :
				     "ipv4/conf/backend/disable_policy",
		       "1");
	EXPECT_TRUE(send_from_backend(&conn, ACK, 0));
}

/* Performs half a handshake, in which both ends announce @mss. */
static bool expect_mss(struct packet options, u16 expected_mss)
{
	static u32 client_count;
	struct conn conn = conn_new(TCP, client_count++);

	for (enum side side = CLIENT; side <= BACKEND; side++) {
		struct packet packet =
			side == CLIENT ?
				build_client_packet(&conn, SYN, 0) :
				build_backend_packet(&conn, SYN | ACK, 0);

		packet.mss = options.mss;
		packet.nop_count = options.nop_count;
		send_packet(side, &packet);
		packet.mss = expected_mss;
		if (side == CLIENT ? !expect_at_backend(&conn, &packet) :
				     !expect_at_client(&conn, &packet))
			return false;
	}
	return true;
}

TEST_CASE(nat_modes, the_mss_is_clamped_to_both_links, .selection = SHARDED)
{
	u16 header_len = topology.v6 ? 60 : 40;

	for (u32 side = CLIENT; side <= BACKEND; side++) {
		u16 mtu = 1400 - 100 * side, limit = mtu - header_len;

		run_ip_batch("link set %s mtu %u\n", tap_get_name(side), mtu);
		for (u8 count = 0; count <= 4; count++) {
			EXPECT_TRUE(expect_mss(
				(struct packet){ .mss = limit + 1,
						 .nop_count = count },
				limit));
			EXPECT_TRUE(expect_mss((struct packet){ .mss = 536,
								.nop_count =
									count },
					       536));
		}
	}
}

TEST_MAIN
