// SPDX-License-Identifier: GPL-2.0
/*
 * Sends one random sequence of packets through two equal gateways, of which only
 * the second has XDP. They must transmit the same frames, from the Ethernet
 * header on, and end with the same counters and flow states.
 */
#include "lib/c/fixtures.h"
#include "lib/c/mutate.h"

constexpr u32 CONN_COUNT = 8;
constexpr u32 MAX_PACKET_COUNT = 4000;
/* A packet can cause a second one, such as a reset that ends TIME-WAIT. */
constexpr u32 MAX_OUTPUT_LEN = 2 * (ETH_HLEN + MTU);

/* The frames that one packet caused on both sides, concatenated. */
struct output {
	u32 len;
	u8 bytes[MAX_OUTPUT_LEN];
};

struct trace {
	struct output outputs[MAX_PACKET_COUNT];
	u64 backend_counters[2][BACKEND_COUNT][5];
	int flow_states[CONN_COUNT];
	u64 drop_count;
};

/* The ID of an IPv4 packet that the gateway itself creates is random. */
static void clear_icmp_id(struct frame *frame)
{
	struct ip_header ip = frame_parse_ip(frame);

	if (!ip.v6 && ip.protocol == IPPROTO_ICMP) {
		put16(frame->ip + 4, 0);
		put16(frame->ip + 10, 0);
	}
}

/* XDP keeps the padding that makes a frame reach Ethernet's minimum length. */
static void remove_padding(struct frame *frame)
{
	bool v6 = frame_parse_ip(frame).v6;

	if (ETH_HLEN + frame->len <= ETH_ZLEN)
		frame->len = v6 ? 40 + get16(frame->ip + 4) :
				  get16(frame->ip + 2);
}

static void append_frame(struct output *output, struct frame *frame)
{
	clear_icmp_id(frame);
	remove_padding(frame);
	if (output->len + ETH_HLEN + frame->len > MAX_OUTPUT_LEN)
		errx(1, "a packet caused over %u bytes of output",
		     MAX_OUTPUT_LEN);
	memcpy(output->bytes + output->len, &frame->eth, ETH_HLEN);
	memcpy(output->bytes + output->len + ETH_HLEN, frame->ip, frame->len);
	output->len += ETH_HLEN + frame->len;
}

/* A reply needs the backend and the source that the gateway has selected. */
static void learn_translation(struct conn *conn, const struct frame *frame)
{
	struct packet packet = frame_parse(frame);

	conn->has_backend = true;
	conn->backend = packet.dst;
	conn->source = packet.src;
}

static u8 select_flags(const struct conn *conn, enum side side)
{
	static const u8 rare_flags[] = { SYN, SYN | ACK, FIN | ACK, RST };

	if (conn->client_seq == conn_new(TCP, 0).client_seq)
		return SYN;
	if (side == BACKEND &&
	    conn->backend_seq == conn_new(TCP, 0).backend_seq)
		return SYN | ACK;
	return random_one_in(6) ? rare_flags[random_below(4)] : ACK;
}

static void send_random_packet(struct conn *conn, u16 id, struct output *output)
{
	enum side side = conn->has_backend && random_one_in(2) ? BACKEND :
								 CLIENT;
	u8 flags = select_flags(conn, side);
	u32 len = random_one_in(16) ?
			  get_payload_len(conn, MTU - random_below(70)) :
			  random_below(100);
	struct packet packet = (side == CLIENT ? build_client_packet :
						 build_backend_packet)(
		conn, flags, flags & SYN && conn->protocol == TCP ? 0 : len);
	struct frame frame;

	packet.id = id;
	packet.tos = random_below(256);
	packet.ttl = random_one_in(16) ? 1 + random_below(2) :
					 2 + random_below(254);
	if (flags & SYN && conn->protocol == TCP)
		packet.mss = 1400 + random_below(100);
	frame_build(&frame, &packet);
	/* Ethernet padding. */
	for (u32 i = random_one_in(8) ? random_below(20) : 0; i && len < 100;
	     i--)
		frame.ip[frame.len++] = 0xee;
	tap_send(side, &frame);

	while (tap_receive(BACKEND, &frame)) {
		if (is_nat() && side == CLIENT)
			learn_translation(conn, &frame);
		append_frame(output, &frame);
	}
	while (tap_receive(CLIENT, &frame))
		append_frame(output, &frame);
}

static void record_counters(struct trace *trace)
{
	static const u16 types[] = { RINGLB_A_ADMITTED, RINGLB_A_PACKETS,
				     RINGLB_A_BYTES, RINGLB_A_REPLY_PACKETS,
				     RINGLB_A_REPLY_BYTES };

	for_each_protocol(p) {
		for (u32 i = 0; i < BACKEND_COUNT; i++) {
			const struct reply *backend = get_backend_record(
				get_service_name(p), get_backend(i));

			for (size_t j = 0; j < ARRAY_SIZE(types); j++)
				trace->backend_counters[p == UDP][i][j] =
					reply_get_number(backend, types[j]);
		}
	}
	trace->drop_count = get_drop_count(nullptr);
}

static void record_trace(struct trace *trace, u32 packet_count, long seed)
{
	struct conn conns[CONN_COUNT];

	srand48(seed);
	for (u32 i = 0; i < CONN_COUNT; i++)
		conns[i] = conn_new(i % 2 ? UDP : TCP, i);
	for (u32 i = 0; i < packet_count; i++)
		send_random_packet(&conns[random_below(CONN_COUNT)], i,
				   &trace->outputs[i]);
	for (u32 i = 0; i < CONN_COUNT; i++)
		trace->flow_states[i] = get_flow_state(&conns[i]);
	record_counters(trace);
}

TEST_CASE(all_paths, xdp_and_netfilter_transmit_the_same_frames)
{
	static struct trace expected, actual;
	u32 count = mutate_begin(400, MAX_PACKET_COUNT);
	struct topology config = variant->topology;
	long seed = lrand48();

	ASSERT_LE(count, MAX_PACKET_COUNT);
	record_trace(&expected, count, seed);
	ASSERT_EQ(0, get_xdp_count("forwarded"));
	config.xdp = true;
	gateway_setup(config);
	record_trace(&actual, count, seed);
	EXPECT_GT(get_xdp_count("forwarded"), count / 2);

	for (u32 i = 0; i < count; i++) {
		ASSERT_EQ(0, memcmp(&expected.outputs[i], &actual.outputs[i],
				    sizeof(struct output)))
		TH_LOG("packet %u: %u bytes from netfilter, %u from XDP", i,
		       expected.outputs[i].len, actual.outputs[i].len);
	}
	EXPECT_EQ(0, memcmp(expected.backend_counters, actual.backend_counters,
			    sizeof(actual.backend_counters)));
	EXPECT_EQ(0, memcmp(expected.flow_states, actual.flow_states,
			    sizeof(actual.flow_states)));
	EXPECT_EQ(expected.drop_count, actual.drop_count);
}

TEST_MAIN_WITH_XDP
