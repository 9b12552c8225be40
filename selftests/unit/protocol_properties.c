// SPDX-License-Identifier: GPL-2.0
/*
 * Properties of TCP tracking, on seeded random connections and segments. The
 * environment variable RINGLB_SEED replaces the default seed.
 */
#include <err.h>
#include <errno.h>

#include "protocol_gateway.h"
#include "reference.h"

constexpr u64 DEFAULT_SEED = 1;
constexpr u32 CONNECTION_COUNT = 5000;
constexpr u32 MAX_PAYLOAD_LEN = 65000;
/* A duplicate is a copy of one of this many most recent segments. */
constexpr u32 HISTORY_LEN = 8;

struct connection {
	struct gateway gateway;
	/* The next sequence number of the sender in each direction. */
	u32 next_seq[RINGLB_NR_DIRS];
	struct transmission {
		enum ringlb_dir dir;
		struct segment segment;
	} history[HISTORY_LEN];
	u32 sent_count;
	bool is_closing;
};

/* Each test runs in a process of its own, and starts from the seed. */
static u64 random_state;

static u32 get_random(void)
{
	return splitmix(&random_state);
}

static u32 get_random_below(u32 limit)
{
	return get_random() % limit;
}

/* Returns a number below 2^@max_bits, with a uniform number of bits. */
static u32 get_random_magnitude(u32 max_bits)
{
	u32 bits = get_random_below(max_bits + 1);

	return get_random() & (BIT(bits) - 1);
}

static u8 get_random_tcp_flags(void)
{
	return get_random() & (FIN | SYN | RST | ACK);
}

static void pass_gateway(struct connection *connection,
			 struct transmission transmission)
{
	if (!get_random_below(8))
		jiffies += HZ;
	if (transmission.dir == RINGLB_TO_BACKEND)
		receive_request(&connection->gateway, transmission.segment);
	else
		receive_reply(&connection->gateway, transmission.segment);
}

static void send_duplicate(struct connection *connection)
{
	u32 index = get_random_below(MIN(connection->sent_count, HISTORY_LEN));
	struct transmission duplicate = connection->history[index];

	/* After a FIN, a SYN cannot be told from that of a new connection. */
	if (!(connection->is_closing && duplicate.segment.flags & SYN))
		pass_gateway(connection, duplicate);
}

/*
 * Sends the next segment in @dir. Each copy can be lost before or after the
 * gateway, and is then retransmitted unless it is a pure ACK.
 */
static void send_segment(struct connection *connection, enum ringlb_dir dir,
			 u8 flags, u32 payload_len)
{
	u32 seq_len = payload_len + !!(flags & (SYN | FIN));
	struct transmission transmission = {
		dir,
		{ flags, connection->next_seq[dir],
		  flags & ACK ? connection->next_seq[!dir] : 0, payload_len }
	};
	bool is_delivered = false;

	connection->next_seq[dir] += seq_len;
	connection->history[connection->sent_count++ % HISTORY_LEN] =
		transmission;
	do {
		if (get_random_below(4)) {
			pass_gateway(connection, transmission);
			is_delivered = get_random_below(4);
		}
	} while (seq_len && !is_delivered);
	while (!get_random_below(4))
		send_duplicate(connection);
}

static void send_data(struct connection *connection, enum ringlb_dir dir)
{
	send_segment(connection, dir, ACK,
		     1 + get_random_below(MAX_PAYLOAD_LEN));
	send_segment(connection, !dir, ACK, 0);
}

/* Sends the handshake and a request, which repeats a lost final ACK. */
static void open_connection(struct connection *connection,
			    enum ringlb_mode mode)
{
	*connection = (struct connection){ create_gateway(IPPROTO_TCP, mode) };
	/* Most sequence numbers wrap during the connection. */
	for (int dir = 0; dir < RINGLB_NR_DIRS; dir++)
		connection->next_seq[dir] = -get_random_magnitude(32);
	send_segment(connection, RINGLB_TO_BACKEND, SYN, 0);
	send_segment(connection, RINGLB_TO_CLIENT, SYN | ACK, 0);
	send_segment(connection, RINGLB_TO_BACKEND, ACK, 0);
	send_data(connection, RINGLB_TO_BACKEND);
}

static void close_connection(struct connection *connection)
{
	enum ringlb_dir dir = get_random_below(RINGLB_NR_DIRS);
	/* After its client's FIN and more data, only a timeout closes a DSR flow. */
	bool allows_data = dir == RINGLB_TO_CLIENT ||
			   ringlb_flow_is_nat(&connection->gateway.flow);

	connection->is_closing = true;
	send_segment(connection, dir, FIN | ACK, 0);
	for (u32 i = allows_data ? get_random_magnitude(10) : 0; i; i--)
		send_data(connection, !dir);
	send_segment(connection, !dir, FIN | ACK, 0);
	send_segment(connection, dir, ACK, 0);
}

/* clang-format off */
FIXTURE(modes) {};
FIXTURE_VARIANT(modes) { enum ringlb_mode mode; enum ringlb_flow_state state; };
FIXTURE_VARIANT_ADD(modes, nat) { RINGLB_MODE_NAT, RINGLB_FLOW_PROVEN };
FIXTURE_VARIANT_ADD(modes, dsr) { RINGLB_MODE_DIRECT, RINGLB_FLOW_ACTIVE };
FIXTURE_SETUP(modes) {}
FIXTURE_TEARDOWN(modes) {}
/* clang-format on */

TEST_F(modes, an_honest_connection_is_established_and_then_closed)
{
	struct connection connection;

	for (u32 i = 0; i < CONNECTION_COUNT; i++) {
		open_connection(&connection, variant->mode);
		for (u32 j = 1 + get_random_magnitude(12); j; j--) {
			ASSERT_EQ(variant->state,
				  get_state(&connection.gateway))
			TH_LOG("connection %u", i);
			send_data(&connection,
				  get_random_below(RINGLB_NR_DIRS));
		}
		close_connection(&connection);
		ASSERT_EQ(RINGLB_FLOW_CLOSED, get_state(&connection.gateway))
		TH_LOG("connection %u", i);
		ASSERT_EQ(1, connection.gateway.created_count);
	}
}

/* Returns a number that is more than @window_size away from @center. */
static u32 get_random_outside(u32 center, u32 window_size)
{
	u32 distance = window_size + 1 + get_random_magnitude(31);

	return get_random_below(2) ? center + distance : center - distance;
}

/* One number is outside its window, and the other is exactly right. */
static struct segment build_blind_segment(struct ringlb_tcp_state numbers)
{
	struct segment segment = { get_random_tcp_flags(), numbers.seq,
				   numbers.ack };

	if (segment.flags & RST)
		segment.seq = get_random_outside(numbers.seq, RST_WINDOW_SIZE);
	else if (get_random_below(2))
		segment.seq = get_random_outside(numbers.seq, WINDOW_SIZE);
	else
		segment.ack = get_random_outside(numbers.ack, WINDOW_SIZE);
	return segment;
}

TEST_F(modes, blind_segments_neither_close_nor_move_a_live_flow)
{
	struct connection connection;
	const struct ringlb_flow *flow = &connection.gateway.flow;

	for (u32 i = 0; i < CONNECTION_COUNT; i++) {
		open_connection(&connection, variant->mode);
		for (int j = 0; j < 100; j++) {
			struct ringlb_tcp_state numbers = flow->state.tcp;
			u16 flags = flow->flags;

			receive_request(&connection.gateway,
					build_blind_segment(numbers));
			receive_asymmetric_reply(&connection.gateway);
			ASSERT_EQ(1, connection.gateway.created_count);
			ASSERT_EQ(flags, flow->flags);
			ASSERT_EQ(numbers.seq, flow->state.tcp.seq);
			ASSERT_EQ(numbers.ack, flow->state.tcp.ack);
			send_data(&connection,
				  get_random_below(RINGLB_NR_DIRS));
		}
	}
}

/* The fast path skips the state machine for these segments. */
TEST(a_segment_with_current_state_would_change_no_flag)
{
	struct gateway gateway = create_gateway(IPPROTO_TCP, RINGLB_MODE_NAT);
	struct ringlb_flow *flow = &gateway.flow;
	u32 current_counts[RINGLB_NR_DIRS] = {};

	init_flow(&gateway, flow);
	for (u32 i = 0; i < 2'000'000; i++) {
		/* A flow with a pending lookup or a dead one is never steady. */
		u16 flags = get_random_below(RINGLB_F_LOOKUP_PENDING);
		enum ringlb_dir dir = i % RINGLB_NR_DIRS;
		u32 numbers[RINGLB_NR_DIRS];
		struct segment segment;
		struct tcphdr header;

		if (!ringlb_track_is_steady(flags, dir))
			continue;
		numbers[RINGLB_TO_BACKEND] = -get_random_magnitude(32);
		numbers[RINGLB_TO_CLIENT] = -get_random_magnitude(32);
		segment.flags = get_random_tcp_flags();
		segment.seq = numbers[dir] + get_random_magnitude(32);
		segment.ack = numbers[!dir] + get_random_magnitude(32);
		header = build_tcp_header(segment);
		flow->flags = flags;
		flow->state.tcp.seq = numbers[RINGLB_TO_BACKEND];
		flow->state.tcp.ack = numbers[RINGLB_TO_CLIENT];
		if (!gateway.ops->is_state_current(&flow->state, &header, dir,
						   get_random_below(2)))
			continue;

		current_counts[dir]++;
		if (dir == RINGLB_TO_BACKEND)
			ringlb_track_request(flow, &header);
		else
			ringlb_track_reply(flow, &header, sizeof(header));
		ASSERT_EQ(flags, flow->flags)
		TH_LOG("direction %u, TCP flags %#x", dir, segment.flags);
	}
	EXPECT_LT(1000, current_counts[RINGLB_TO_BACKEND]);
	EXPECT_LT(1000, current_counts[RINGLB_TO_CLIENT]);
}

static u64 parse_seed(const char *text)
{
	char *end;
	u64 seed;

	errno = 0;
	seed = strtoull(text, &end, 0);
	if (errno || end == text || *end)
		errx(KSFT_FAIL, "RINGLB_SEED '%s' is not a 64-bit integer",
		     text);
	return seed;
}

int main(int argc, char **argv)
{
	const char *text = getenv("RINGLB_SEED");

	random_state = text ? parse_seed(text) : DEFAULT_SEED;
	ksft_print_msg("RINGLB_SEED=%llu\n", (unsigned long long)random_state);
	fflush(stdout);
	return test_harness_run(argc, argv);
}
