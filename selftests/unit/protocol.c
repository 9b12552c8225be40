// SPDX-License-Identifier: GPL-2.0
/* Examples for each operation of the module's TCP and UDP. */
#include "protocol_gateway.h"

/* The next sequence numbers after the handshake. Both are about to wrap. */
constexpr u32 CLIENT_SEQ = -50U;
constexpr u32 BACKEND_SEQ = -70U;

/* Each test runs in a process of its own. */
static struct gateway gateway;

#define EXPECT_STATE(state) EXPECT_EQ(RINGLB_FLOW_##state, get_state(&gateway))

/* The offsets are relative to CLIENT_SEQ and BACKEND_SEQ. */
static struct segment build_request(u8 flags, u32 seq_offset, u32 ack_offset)
{
	return (struct segment){ flags, CLIENT_SEQ + seq_offset,
				 flags & ACK ? BACKEND_SEQ + ack_offset : 0 };
}

static void send_request(u8 flags, u32 seq_offset, u32 ack_offset)
{
	receive_request(&gateway, build_request(flags, seq_offset, ack_offset));
}

static void send_reply(u8 flags, u32 seq_offset, u32 ack_offset)
{
	receive_reply(&gateway,
		      (struct segment){ flags, BACKEND_SEQ + seq_offset,
					CLIENT_SEQ + ack_offset });
}

static void reset_gateway(enum ringlb_mode mode)
{
	gateway = create_gateway(IPPROTO_TCP, mode);
}

static void start_handshake(enum ringlb_mode mode)
{
	reset_gateway(mode);
	send_request(SYN, -1, 0);
	send_reply(SYN | ACK, -1, 0);
}

static void open_connection(enum ringlb_mode mode)
{
	start_handshake(mode);
	send_request(ACK, 0, 0);
}

static bool is_new_connection(u8 flags, u32 seq_offset)
{
	struct tcphdr header =
		build_tcp_header(build_request(flags, seq_offset, 0));

	return gateway.ops->is_new_connection(&gateway.flow.state,
					      gateway.flow.flags, &header);
}

TEST(only_tcp_and_udp_are_found)
{
	for (u32 number = 0; number <= UINT8_MAX; number++) {
		auto ops = ringlb_protocol_find(number);

		ASSERT_EQ(number == IPPROTO_TCP || number == IPPROTO_UDP,
			  ops != nullptr);
		if (ops)
			EXPECT_EQ(number, ops->number);
	}
}

TEST(tcp_header_lengths_are_validated)
{
	static const struct {
		u32 data_offset, len, linear_len;
		bool is_valid;
	} rows[] = {
		{ 5, 20, 20, true },   { 5, 1000, 20, true },
		{ 5, 20, 19, false },  { 4, 20, 20, false },
		{ 0, 20, 20, false },  { 15, 60, 20, true },
		{ 15, 59, 59, false },
	};
	auto ops = ringlb_protocol_find(IPPROTO_TCP);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct tcphdr header = { .doff = rows[i].data_offset };

		EXPECT_EQ(rows[i].is_valid,
			  ops->is_header_valid(&header, rows[i].len,
					       rows[i].linear_len))
		TH_LOG("row %zu", i);
	}
}

TEST(udp_header_lengths_are_validated)
{
	auto ops = ringlb_protocol_find(IPPROTO_UDP);
	struct udphdr header = { .len = htons(100) };

	EXPECT_TRUE(ops->is_header_valid(&header, 100, 8));
	EXPECT_TRUE(ops->is_header_valid(&header, 101, 8));
	EXPECT_FALSE(ops->is_header_valid(&header, 99, 8));
	EXPECT_FALSE(ops->is_header_valid(&header, 100, 7));
}

TEST(only_tcp_has_connects_and_resets)
{
	auto tcp = ringlb_protocol_find(IPPROTO_TCP);
	auto udp = ringlb_protocol_find(IPPROTO_UDP);

	for (u8 flags = 0; flags < 2 * ACK; flags++) {
		struct tcphdr header =
			build_tcp_header((struct segment){ flags });

		EXPECT_EQ((flags & (SYN | ACK | RST)) == SYN,
			  tcp->is_connect(&header));
		EXPECT_EQ(!!(flags & RST), tcp->is_reset(&header));
		EXPECT_FALSE(udp->is_connect(&header));
		EXPECT_FALSE(udp->is_reset(&header));
	}
}

TEST(the_first_segment_sets_the_flags)
{
	static const struct {
		enum ringlb_mode mode;
		u8 tcp_flags;
		u16 flow_flags;
	} rows[] = {
		{ RINGLB_MODE_NAT, SYN, RINGLB_F_SYN_SEEN },
		{ RINGLB_MODE_NAT, SYN | ACK, 0 },
		{ RINGLB_MODE_NAT, ACK, 0 },
		{ RINGLB_MODE_NAT, SYN | RST, RINGLB_F_CLOSED },
		{ RINGLB_MODE_NAT, FIN | ACK, RINGLB_F_CLIENT_FIN },
		{ RINGLB_MODE_DIRECT, ACK, RINGLB_F_CLIENT_ONLY },
		{ RINGLB_MODE_DIRECT, FIN | ACK,
		  RINGLB_F_CLIENT_ONLY | RINGLB_F_CLIENT_FIN |
			  RINGLB_F_CLOSED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		reset_gateway(rows[i].mode);
		send_request(rows[i].tcp_flags, 0, 0);
		EXPECT_EQ(rows[i].flow_flags, gateway.flow.flags)
		TH_LOG("row %zu", i);
	}
}

TEST(only_the_exact_ack_completes_a_handshake)
{
	start_handshake(RINGLB_MODE_NAT);
	send_request(ACK, 0, -1);
	send_request(ACK, 0, 1);
	send_request(ACK, WINDOW_SIZE, 0);
	send_request(SYN | ACK, 0, 0);
	EXPECT_STATE(OPENING);
	send_request(ACK, 0, 0);
	EXPECT_STATE(PROVEN);
}

TEST(the_ack_must_cover_the_payload_of_a_syn_ack)
{
	reset_gateway(RINGLB_MODE_NAT);
	send_request(SYN, -1, 0);
	receive_reply(&gateway, (struct segment){ SYN | ACK, BACKEND_SEQ - 1,
						  CLIENT_SEQ, 100 });
	send_request(ACK, 0, 0);
	EXPECT_STATE(OPENING);
	send_request(ACK, 0, 100);
	EXPECT_STATE(PROVEN);
}

TEST(a_pickup_is_proven_in_either_order)
{
	reset_gateway(RINGLB_MODE_NAT);
	send_request(ACK, 0, 0);
	send_reply(ACK, 0, 0);
	EXPECT_STATE(PROVEN);

	reset_gateway(RINGLB_MODE_NAT);
	send_request(ACK, 2 * WINDOW_SIZE, -1000);
	send_reply(ACK, 0, 0);
	send_reply(ACK, 0, 0);
	EXPECT_STATE(OPENING);
	send_request(ACK, 0, 0);
	EXPECT_STATE(PROVEN);
}

TEST(an_ack_repeated_after_a_reset_proves_nothing)
{
	reset_gateway(RINGLB_MODE_NAT);
	send_request(ACK, 0, 0);
	send_reply(RST, 0, 0);
	send_request(ACK, 0, 0);
	EXPECT_STATE(CLOSED);
}

TEST(two_fins_close_in_either_order)
{
	open_connection(RINGLB_MODE_NAT);
	send_request(FIN | ACK, 0, 0);
	EXPECT_STATE(PROVEN);
	send_reply(FIN | ACK, 1000, 1);
	send_request(ACK, 1, 1001);
	EXPECT_STATE(CLOSED);

	open_connection(RINGLB_MODE_NAT);
	send_reply(FIN | ACK, 0, 0);
	EXPECT_STATE(PROVEN);
	send_request(FIN | ACK, 0, 1);
	EXPECT_STATE(CLOSED);
}

TEST(a_client_reset_closes_up_to_the_edge_of_its_window)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		/* The stored seq is the SYN's. */
		u32 edge = sign * RST_WINDOW_SIZE - 1;

		open_connection(RINGLB_MODE_NAT);
		send_request(RST, edge + sign, 0);
		EXPECT_STATE(PROVEN);
		send_request(RST, edge, 0);
		EXPECT_STATE(CLOSED);
	}
}

TEST(a_client_fin_counts_up_to_the_edge_of_the_window)
{
	for (int sign = -1; sign <= 1; sign += 2) {
		u32 edge = sign * WINDOW_SIZE;

		open_connection(RINGLB_MODE_NAT);
		send_reply(FIN | ACK, 0, 0);
		send_request(FIN | ACK, edge - 1 + sign, 0);
		send_request(FIN | ACK, 0, edge + sign);
		EXPECT_STATE(PROVEN);
		send_request(FIN | ACK, edge - 1, edge);
		EXPECT_STATE(CLOSED);
	}
}

TEST(an_in_window_ack_reverts_a_reset)
{
	open_connection(RINGLB_MODE_NAT);
	send_reply(RST, 0, 0);
	send_request(ACK, 0, 2 * WINDOW_SIZE);
	EXPECT_STATE(CLOSED);
	send_request(ACK, 0, 0);
	EXPECT_STATE(PROVEN);
}

TEST(only_an_out_of_window_syn_ack_restarts_a_live_flow)
{
	open_connection(RINGLB_MODE_NAT);
	send_reply(SYN | ACK, -1, 0);
	EXPECT_STATE(PROVEN);

	send_request(FIN | ACK, 0, 0);
	send_reply(SYN | ACK, 2 * WINDOW_SIZE, 2 * WINDOW_SIZE);
	EXPECT_STATE(OPENING);
	EXPECT_FALSE(gateway.flow.flags & RINGLB_F_CLIENT_FIN);
	send_request(ACK, 2 * WINDOW_SIZE, 2 * WINDOW_SIZE + 1);
	EXPECT_STATE(PROVEN);
}

TEST(a_reply_moves_the_window_of_an_idle_flow)
{
	open_connection(RINGLB_MODE_NAT);
	jiffies += HZ;
	send_reply(ACK, 2 * WINDOW_SIZE, 3 * WINDOW_SIZE);
	send_request(RST, 0, 0);
	EXPECT_STATE(PROVEN);
	send_request(RST, 3 * WINDOW_SIZE, 0);
	EXPECT_STATE(CLOSED);
}

TEST(an_out_of_window_ack_restarts_only_a_live_flows_timeout)
{
	start_handshake(RINGLB_MODE_NAT);
	jiffies += HZ;
	send_request(ACK, 2 * WINDOW_SIZE, 0);
	EXPECT_EQ(HZ, ringlb_flow_get_idle(&gateway.flow));

	send_request(ACK, 0, 0);
	jiffies += HZ;
	send_request(SYN, 0, 0);
	EXPECT_EQ(HZ, ringlb_flow_get_idle(&gateway.flow));
	send_request(ACK, 2 * WINDOW_SIZE, 0);
	EXPECT_EQ(0, ringlb_flow_get_idle(&gateway.flow));
}

TEST(a_dsr_flow_follows_the_client_alone)
{
	start_handshake(RINGLB_MODE_DIRECT);
	send_request(ACK, 2 * WINDOW_SIZE, 0);
	EXPECT_STATE(OPENING);
	send_request(ACK, 0, 0);
	EXPECT_STATE(ACTIVE);

	send_request(FIN | ACK, 0, 0);
	send_request(ACK, 1, 1);
	EXPECT_STATE(CLOSED);
	/* This acknowledges more than a FIN: the connection is half closed. */
	send_request(ACK, 1, 2);
	EXPECT_STATE(ACTIVE);
}

TEST(asymmetric_replies_leave_tracking_to_the_client)
{
	reset_gateway(RINGLB_MODE_NAT);
	send_request(SYN, -1, 0);
	receive_asymmetric_reply(&gateway);
	send_request(ACK, 0, 0);
	EXPECT_STATE(ACTIVE);

	send_reply(ACK, 0, 0);
	EXPECT_FALSE(gateway.flow.flags & RINGLB_F_CLIENT_ONLY);
	receive_asymmetric_reply(&gateway);
	send_request(FIN | ACK, 0, 0);
	EXPECT_STATE(CLOSED);
}

TEST(an_asymmetric_reply_is_ignored_after_a_symmetric_handshake)
{
	open_connection(RINGLB_MODE_NAT);
	receive_asymmetric_reply(&gateway);
	send_request(FIN | ACK, 0, 0);
	EXPECT_STATE(PROVEN);
}

TEST(a_syn_starts_a_new_connection_unless_repeated_or_live)
{
	start_handshake(RINGLB_MODE_NAT);
	EXPECT_FALSE(is_new_connection(SYN, -1));
	EXPECT_TRUE(is_new_connection(SYN, 0));

	send_request(FIN | ACK, 0, 0);
	EXPECT_FALSE(is_new_connection(SYN, 1000));
	send_reply(FIN | ACK, 0, 1);
	EXPECT_TRUE(is_new_connection(SYN, -1));
	EXPECT_FALSE(is_new_connection(ACK, 2 * WINDOW_SIZE));

	reset_gateway(RINGLB_MODE_NAT);
	send_request(ACK, 0, 0);
	EXPECT_TRUE(is_new_connection(SYN, 0));
}

TEST(the_segments_after_an_ambiguous_syn_select_the_connection)
{
	open_connection(RINGLB_MODE_DIRECT);
	send_request(FIN | ACK, 0, 0);
	send_request(ACK, 1, 1000);
	EXPECT_TRUE(is_new_connection(SYN, 1000));

	ringlb_flow_update(&gateway.flow, RINGLB_F_REOPENED, 0);
	EXPECT_FALSE(is_new_connection(ACK, UINT16_MAX));
	EXPECT_TRUE(is_new_connection(ACK, UINT16_MAX + 1));
	EXPECT_TRUE(is_new_connection(ACK, -2 * WINDOW_SIZE));
	EXPECT_FALSE(is_new_connection(RST, 2 * WINDOW_SIZE));
}

TEST(a_replica_takes_its_numbers_from_the_first_ack)
{
	reset_gateway(RINGLB_MODE_NAT);
	install_flow(&gateway, RINGLB_FLOW_PROVEN, RINGLB_F_REPLIED);
	send_request(RST, 0, 0);
	send_request(SYN, 0, 0);
	EXPECT_STATE(PROVEN);
	EXPECT_TRUE(ringlb_flow_is_replica(&gateway.flow));

	send_request(ACK, 2 * WINDOW_SIZE, 0);
	send_request(RST, 2 * WINDOW_SIZE, 0);
	EXPECT_STATE(CLOSED);
}

TEST(udp_is_active_from_the_clients_third_datagram)
{
	gateway = create_gateway(IPPROTO_UDP, RINGLB_MODE_NAT);
	for (int count = 1; count <= 5; count++) {
		receive_request(&gateway, (struct segment){});
		receive_reply(&gateway, (struct segment){});
		EXPECT_EQ(count < 3 ? RINGLB_FLOW_OPENING : RINGLB_FLOW_ACTIVE,
			  get_state(&gateway));
	}
	EXPECT_EQ(1, gateway.created_count);
}

/* The words that a checksum covers: IPv6 addresses, then a transport header. */
struct checksum_input {
	struct ipv6hdr ip;
	__be16 l4[sizeof(struct tcphdr) / 2];
};

/* RFC 1071, over the whole input. The result is in network byte order. */
static u16 compute_checksum(struct checksum_input input,
			    const struct ringlb_protocol_ops *ops)
{
	const u16 *words = (const u16 *)&input;
	u32 sum = 0;

	input.l4[ops->checksum_offset / 2] = 0;
	for (size_t i = 0; i < sizeof(input) / sizeof(*words); i++)
		sum += words[i];
	sum = ~(sum % 0xffff) & 0xffff;
	/* A sum of words that are not all zero is never +0. UDP sends -0. */
	return sum == 0xffff && ops->number == IPPROTO_TCP ? 0 : sum;
}

/* Every source port is tried, so every checksum occurs before and after. */
TEST(an_updated_checksum_equals_a_recomputed_one)
{
	static const u8 protocols[] = { IPPROTO_TCP, IPPROTO_UDP };
	static const u8 addr_bytes[][2] = {
		{ 0x00, 0xff }, { 0xff, 0x00 }, { 0x12, 0xc5 }, { 0x37, 0x37 }
	};

	for (u32 i = 0; i < 2 * ARRAY_SIZE(addr_bytes) << 16; i++) {
		auto ops = ringlb_protocol_find(protocols[i >> 16 & 1]);
		struct checksum_input input = { .l4 = { i, htons(80) } };
		__be16 *check = &input.l4[ops->checksum_offset / 2];
		const u8 *bytes = addr_bytes[i >> 17];
		__be32 new_addr[4];
		s64 diff;

		memset(&input.ip.saddr, bytes[0], sizeof(input.ip.saddr));
		memset(&input.ip.daddr, bytes[0], sizeof(input.ip.daddr));
		memset(new_addr, bytes[1], sizeof(new_addr));
		*check = compute_checksum(input, ops);

		diff = ringlb_nat_set_addrs(&input.ip, new_addr, new_addr, 0,
					    true);
		diff += ringlb_nat_set_ports(input.l4, ~i, htons(8080));
		ops->update_checksum(input.l4, diff);
		/* In TCP, 0 and 0xffff are equivalent. */
		if (ops->number == IPPROTO_TCP)
			*check %= 0xffff;
		ASSERT_EQ(compute_checksum(input, ops), *check)
		TH_LOG("protocol %u, input %#x", ops->number, i);
	}
}

TEST(an_absent_udp_checksum_stays_absent)
{
	struct udphdr header = {};

	ringlb_protocol_find(IPPROTO_UDP)->update_checksum(&header, 12345);
	EXPECT_EQ(0, header.check);
}

TEST(a_reset_is_acceptable_to_the_sender)
{
	static const struct {
		struct segment request, reset;
	} rows[] = {
		{ { SYN, 100, 7 }, { RST | ACK, 0, 101 } },
		{ { SYN | FIN, -5, 7, 10 }, { RST | ACK, 0, 7 } },
		{ { 0, 100, 7, 10 }, { RST | ACK, 0, 110 } },
		{ { FIN | ACK, 100, 7, 10 }, { RST, 7, 0 } },
	};
	auto ops = ringlb_protocol_find(IPPROTO_TCP);

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct tcphdr request = build_tcp_header(rows[i].request);
		struct tcphdr expected = build_tcp_header(rows[i].reset), reset;

		/* TCP options take no sequence numbers. */
		request.doff = 8;
		expected.source = request.dest;
		expected.dest = request.source;
		memset(&reset, 0xff, sizeof(reset));
		EXPECT_EQ(sizeof(reset),
			  ops->build_reset(&reset, &request,
					   32 + rows[i].request.payload_len));
		EXPECT_EQ(0, memcmp(&expected, &reset, sizeof(reset)))
		TH_LOG("row %zu", i);
	}
	EXPECT_FALSE(ringlb_protocol_find(IPPROTO_UDP)->build_reset);
}

TEST_HARNESS_MAIN
