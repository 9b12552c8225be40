// SPDX-License-Identifier: GPL-2.0
/*
 * An exhaustive search for a sequence of packets that proves a TCP flow although
 * the client knows no sequence number that the backend chose.
 *
 * The search is breadth-first over the flow's states, and ends when no event
 * leads to a new state. So it covers sequences of any length, with the numbers
 * listed here. Any event can occur at any time, which covers loss, duplication
 * and reordering. Races between CPUs are not modelled.
 */
#include <err.h>

#include "protocol_gateway.h"

constexpr u32 MAX_EVENTS = 1024;
constexpr u32 MAX_NODES = 1 << 16;
constexpr u32 SLOT_BITS = 18;

/* The backend's numbers: a new connection's, and an existing connection's. */
constexpr u32 BACKEND_ISN = 0x5000'0000;
constexpr u32 BACKEND_SND_NXT = 0x9000'0000;
constexpr u32 BACKEND_RCV_NXT = 0xc000'0000;

/* A blind client may guess the backend's window, but not its exact number. */
static const u32 blind_numbers[] = {
	0,
	1,
	0x2000'0000,
	BACKEND_ISN + 1000,
	BACKEND_SND_NXT - 1000,
	BACKEND_RCV_NXT,
};

/* Each socket state also sends the segments of the states before it. */
enum socket_state : u8 {
	SOCKET_CLOSED,
	SOCKET_LISTENING,
	SOCKET_TIME_WAIT,
	SOCKET_ESTABLISHED,
};

enum event_type : u8 {
	REQUEST,
	REPLY,
	REPLY_AFTER_IDLE,
	SPOOFED_REPLY,
	INSTALL,
};

struct event {
	enum event_type type;
	struct segment segment;
	enum ringlb_flow_state state; /* for INSTALL, like @flow_flags */
	u16 flow_flags;
};

/* All that the effect of an event depends on. It has no padding. */
struct flow_key {
	struct ringlb_tcp_state numbers;
	u16 flags;
	bool exists, is_replica;
};

struct node {
	struct flow_key key;
	const struct node *parent;
	const struct event *event; /* that leads here from @parent */
};

/* Each test runs in a process of its own. */
static struct gateway gateway;
static struct event events[MAX_EVENTS];
static struct node nodes[MAX_NODES];
static u32 event_count, node_count;
/* If set, a backend's RST makes the client's own ack count as its seq. */
static bool is_fault_injected;

static void add_event(struct event event)
{
	if (event_count == MAX_EVENTS)
		errx(KSFT_FAIL, "more than %u events", MAX_EVENTS);
	events[event_count++] = event;
}

static void add_reply(u8 flags, u32 seq, u32 ack, u32 payload_len)
{
	struct segment segment = { flags, seq, ack, payload_len };

	add_event((struct event){ REPLY, segment });
	add_event((struct event){ REPLY_AFTER_IDLE, segment });
}

/* Adds the replies of RFC 9293, 3.10.7 to segments that contain @number. */
static void add_backend_events(enum socket_state state, u32 number)
{
	add_reply(RST, number, 0, 0);
	add_reply(RST | ACK, 0, number, 0);
	add_reply(RST | ACK, 0, number + 1, 0);
	if (state >= SOCKET_LISTENING) {
		add_reply(SYN | ACK, BACKEND_ISN, number + 1, 0);
		add_reply(ACK, BACKEND_ISN + 1, number + 1, 0);
		/* TCP Fast Open sends data before the client's ACK. */
		add_reply(ACK, BACKEND_ISN + 1, number + 1, 100);
	}
	if (state >= SOCKET_TIME_WAIT)
		add_reply(ACK, BACKEND_SND_NXT, number, 0);
	if (state >= SOCKET_ESTABLISHED) {
		add_reply(ACK, BACKEND_SND_NXT, number, 100);
		add_reply(ACK, BACKEND_SND_NXT + 100, number, 0);
		add_reply(FIN | ACK, BACKEND_SND_NXT + 100, number, 0);
		add_reply(RST | ACK, BACKEND_SND_NXT, number, 0);
	}
}

/* Adds a segment with each combination of FIN, SYN, RST and ACK. */
static void add_client_events(u32 seq, u32 ack)
{
	for (u8 flags = 0; flags <= (FIN | SYN | RST); flags++) {
		add_event((struct event){ REQUEST, { flags, seq, ack } });
		add_event((struct event){ REQUEST, { flags | ACK, seq, ack } });
	}
}

static void add_packet_events(enum socket_state state)
{
	for (size_t i = 0; i < ARRAY_SIZE(blind_numbers); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(blind_numbers); j++)
			add_client_events(blind_numbers[i], blind_numbers[j]);
		add_backend_events(state, blind_numbers[i]);
	}
	add_event((struct event){ SPOOFED_REPLY });
}

static void add_install_events(void)
{
	for (u32 state = 0; state <= RINGLB_FLOW_PROVEN; state++)
		for (u16 flags = 0; flags <= RINGLB_F_EXPORTED; flags++)
			add_event((struct event){ INSTALL, {}, state, flags });
}

/* Returns the flow's state after @event has occurred in the state @key. */
static struct flow_key apply_event(struct flow_key key,
				   const struct event *event)
{
	struct ringlb_flow *flow = &gateway.flow;

	gateway.created_count = key.exists;
	flow->state.tcp = key.numbers;
	flow->flags = key.flags;
	flow->ingress = key.is_replica ? RINGLB_INGRESS_REPLICA :
					 CLIENT_IFINDEX;
	flow->last_seen = jiffies - (event->type == REPLY_AFTER_IDLE ? HZ : 0);

	switch (event->type) {
	case REQUEST:
		receive_request(&gateway, event->segment);
		break;
	case REPLY:
	case REPLY_AFTER_IDLE:
		receive_reply(&gateway, event->segment);
		if (is_fault_injected && event->segment.flags & RST)
			flow->flags |= RINGLB_F_BACKEND_SEQ;
		break;
	case SPOOFED_REPLY:
		receive_asymmetric_reply(&gateway);
		break;
	case INSTALL:
		install_flow(&gateway, event->state, event->flow_flags);
		break;
	}
	return (struct flow_key){ flow->state.tcp, flow->flags,
				  gateway.created_count,
				  ringlb_flow_is_replica(flow) };
}

/* Appends @node to nodes[], unless its key is already there. */
static void add_node(struct node node)
{
	static const struct node *slots[1 << SLOT_BITS];
	constexpr u64 multiplier = 0x9e3779b97f4a7c15;
	u64 hash = (node.key.numbers.seq + node.key.flags * multiplier) *
			   multiplier +
		   node.key.numbers.ack;
	u32 index = hash * multiplier >> (64 - SLOT_BITS);

	for (; slots[index]; index = (index + 1) % ARRAY_SIZE(slots))
		if (!memcmp(&slots[index]->key, &node.key, sizeof(node.key)))
			return;
	if (node_count == MAX_NODES)
		errx(KSFT_FAIL, "more than %u states", MAX_NODES);
	nodes[node_count] = node;
	slots[index] = &nodes[node_count++];
}

/* Prints the events that lead to @node, and returns their number. */
static u32 print_path(const struct node *node)
{
	static const char *const names[] = { "request", "reply",
					     "reply after idle time" };
	const struct event *event = node->event;
	u32 length;

	if (!event)
		return 0;
	length = print_path(node->parent) + 1;
	if (event->type == INSTALL)
		ksft_print_msg("install: state %u, flags %#x\n", event->state,
			       event->flow_flags);
	else if (event->type == SPOOFED_REPLY)
		ksft_print_msg("spoofed reply\n");
	else
		ksft_print_msg("%s: TCP flags %#x, seq %#x, ack %#x, len %u\n",
			       names[event->type], event->segment.flags,
			       event->segment.seq, event->segment.ack,
			       event->segment.payload_len);
	return length;
}

/*
 * Prints a shortest sequence in which a packet sets RINGLB_F_VERIFIED, and
 * returns its length. Returns 0 if there is none.
 */
static u32 find_proving_sequence(void)
{
	init_flow(&gateway, &gateway.flow);
	add_node((struct node){});
	for (auto parent = nodes; parent < nodes + node_count; parent++) {
		for (auto event = events; event < events + event_count;
		     event++) {
			struct node node = { apply_event(parent->key, event),
					     parent, event };

			if (event->type != INSTALL &&
			    node.key.flags & ~parent->key.flags &
				    RINGLB_F_VERIFIED)
				return print_path(&node);
			add_node(node);
		}
	}
	ksft_print_msg("%u states, %u events\n", node_count, event_count);
	return 0;
}

/* clang-format off */
FIXTURE(search) {};
FIXTURE_VARIANT(search) { enum ringlb_mode mode; enum socket_state state; };
FIXTURE_VARIANT_ADD(search, closed) { RINGLB_MODE_NAT, SOCKET_CLOSED };
FIXTURE_VARIANT_ADD(search, listening) { RINGLB_MODE_NAT, SOCKET_LISTENING };
FIXTURE_VARIANT_ADD(search, time_wait) { RINGLB_MODE_NAT, SOCKET_TIME_WAIT };
FIXTURE_VARIANT_ADD(search, established) { RINGLB_MODE_NAT, SOCKET_ESTABLISHED };
FIXTURE_VARIANT_ADD(search, dsr) { RINGLB_MODE_DIRECT, SOCKET_ESTABLISHED };
FIXTURE_TEARDOWN(search) {}
/* clang-format on */

FIXTURE_SETUP(search)
{
	gateway = create_gateway(IPPROTO_TCP, variant->mode);
	add_packet_events(variant->state);
	add_install_events();
}

TEST_F(search, a_blind_client_proves_no_flow)
{
	EXPECT_EQ(0, find_proving_sequence());
}

TEST(the_search_finds_a_client_that_knows_the_backends_seq)
{
	gateway = create_gateway(IPPROTO_TCP, RINGLB_MODE_NAT);
	add_packet_events(SOCKET_LISTENING);
	add_client_events(1, BACKEND_ISN + 1);
	EXPECT_NE(0, find_proving_sequence());
}

TEST(the_search_finds_an_injected_fault)
{
	is_fault_injected = true;
	gateway = create_gateway(IPPROTO_TCP, RINGLB_MODE_NAT);
	add_packet_events(SOCKET_CLOSED);
	EXPECT_EQ(3, find_proving_sequence());
}

TEST_HARNESS_MAIN
