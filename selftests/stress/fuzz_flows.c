// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes sequences of events on one TCP connection: segments from both ends,
 * segments of a blind sender, and changes of the backends. After each event:
 *
 * - an open connection has its backend and its state, and its data is delivered;
 * - a banned packet is not forwarded;
 * - an aborted connection passes no data, and both of its ends are reset;
 * - a flushed one leaks no backend address.
 */
#include "lib/c/fixtures.h"
#include "lib/c/mutate.h"

constexpr u8 BANNED_TOS = 0x20;

static struct conn conn;
static bool is_open, is_backend_down, has_firewall;
static const char *abort_reason;

static bool open_connection(void)
{
	u32 client_index = random_below(3);

	for (u32 i = 0; i < BACKEND_COUNT; i++)
		REQUIRE(BACKEND_SET, TCP_BACKEND(i), U8(DRAIN, 0),
			U8(HEALTH, RINGLB_HEALTH_UP));
	is_backend_down = false;
	is_open = true;
	abort_reason = nullptr;
	conn = conn_new(TCP, client_index);
	conn.client_seq = mrand48();
	conn.backend_seq = mrand48();
	/* With DSR, a reused port is established one segment later. */
	return conn_open(&conn) && conn_exchange(&conn);
}

static bool send_data(void)
{
	/* Up to this much may have passed through another gateway. */
	u32 gap = random_one_in(8) ? random_below(60'000) : 0;

	if (random_one_in(2)) {
		conn.client_seq += gap;
		return send_from_client(&conn, ACK, 1 + random_below(100));
	}
	conn.backend_seq += gap;
	return send_from_backend(&conn, ACK, 1 + random_below(100));
}

/* The segment has the client's tuple, and numbers far from the real ones. */
static bool send_blind_segment(void)
{
	u8 flags = random_below(256) & (SYN | ACK | FIN | RST);
	struct conn spoofed = conn;

	/* A SYN then counts as a new connection. */
	if (is_backend_down)
		flags &= ~SYN;
	spoofed.client_seq += (1U << 28) + random_below(1U << 30);
	spoofed.backend_seq += (1U << 28) + random_below(1U << 30);
	return send_from_client(&spoofed, flags, random_below(10));
}

static bool send_banned_segment(void)
{
	struct conn copy = conn;
	struct packet packet = build_client_packet(&copy, ACK, 10);

	packet.tos = BANNED_TOS;
	if (has_firewall)
		send_packet(CLIENT, &packet);
	return expect_no_packets();
}

static bool change_backend(void)
{
	struct ringlb_endpoint backend =
		get_backend(random_below(BACKEND_COUNT));
	bool is_down = random_one_in(3);

	REQUIRE(BACKEND_SET, SERVICE(TCP), BACKEND_AT(backend),
		U32(WEIGHT, 1 + random_below(9)), U8(DRAIN, random_one_in(3)),
		U8(HEALTH, is_down ? RINGLB_HEALTH_DOWN : RINGLB_HEALTH_UP));
	if (is_same_endpoint(backend, conn.backend))
		is_backend_down = is_down;
	return true;
}

static bool end_connection(void)
{
	is_open = false;
	switch (random_below(4)) {
	case 0:
		return conn_close(&conn) &&
		       get_flow_state(&conn) == RINGLB_FLOW_CLOSED;
	case 1:
		REQUIRE(FLOW_FLUSH);
		return topology.mode != RINGLB_MODE_NAT ||
		       expect_packet_drop(BACKEND,
					  build_backend_packet(&conn, ACK, 10),
					  "flow-ended");
	case 2:
		REQUIRE(FLOW_FLUSH, FLAG(RESET));
		abort_reason = "flow-reset";
		break;
	default:
		REQUIRE(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(conn.backend));
		REQUIRE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(conn.backend));
		abort_reason = "backend-deleted";
	}
	return expect_probes(&conn);
}

static bool run_step(void)
{
	static bool (*const events[])(void) = {
		send_data,	    send_data,		send_data,
		send_blind_segment, send_blind_segment, send_banned_segment,
		change_backend,
	};

	if (is_open && random_one_in(20))
		return end_connection();
	if (is_open)
		return events[random_below(ARRAY_SIZE(events))]() &&
		       get_flow_state(&conn) == get_established_state(&conn);
	if (!abort_reason || random_one_in(3))
		return open_connection();
	return expect_resets(&conn,
			     is_nat() && random_one_in(2) ? BACKEND : CLIENT,
			     abort_reason);
}

TEST_CASE(each_mode, event_sequences, .duration = 20)
{
	u32 total = mutate_begin(2000, 40'000);

	set_net_sysctl(topology.v6 ? "ipv6/conf/all/forwarding" :
				     "ipv4/ip_forward",
		       "1");
	REQUIRE(SERVICE_SET, SERVICE(TCP), BYTES(CHECK, "x", 1));
	for (u32 step = 0; step < total; step++) {
		if (step == total / 2) {
			SET_FIREWALL_RULE(
				"input", "0",
				"ip dscp cs1 drop; ip6 dscp cs1 drop; ct state invalid counter");
			has_firewall = true;
		}
		ASSERT_TRUE(run_step())
		TH_LOG("at step %u", step);
		mutate_progress(step + 1, total);
	}
}

TEST_MAIN
