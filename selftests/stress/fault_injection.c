// SPDX-License-Identifier: GPL-2.0
/*
 * Tests that need the debug kernel: each allocation of each command and of each
 * kind of packet fails in turn, and two CPUs race to create a flow.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "lib/c/fixtures.h"

static int fail_nth_fd;

static void set_fault_option(const char *fault, const char *name,
			     const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", fault, name);
	write_kernel_file(path, value);
}

static void setup_fault_injection(void)
{
	static const char *const faults[] = { "failslab", "fail_page_alloc" };

	for (u32 i = 0; i < ARRAY_SIZE(faults); i++) {
		set_fault_option(faults[i], "verbose", "0");
		set_fault_option(faults[i], "ignore-gfp-wait", "N");
	}
	fail_nth_fd = open("/proc/thread-self/fail-nth", O_RDWR);
}

static void start_injection(u32 nth)
{
	char text[16];

	if (write(fail_nth_fd, text, sprintf(text, "%u", nth)) < 0)
		err(KSFT_FAIL, "fail-nth");
}

/* Stops fault injection. Returns true if an allocation failed. */
static bool stop_injection(void)
{
	char remaining = 0;

	if (pread(fail_nth_fd, &remaining, 1, 0) < 0)
		err(KSFT_FAIL, "fail-nth");
	start_injection(0);
	return remaining == '0';
}

static struct conn get_installed_conn(u32 client_index)
{
	return conn_new_with_backend(TCP, client_index, 0);
}

static void prepare_empty(void)
{
	REQUIRE(ABORT);
	REQUIRE(SET, U32(MAX_FLOWS, 1000));
	REQUIRE(COMMIT, U32(COUNT, 0), FLAG(REPLACE));
}

static void prepare_two_services(void)
{
	REQUIRE(ABORT);
	STAGE(SET, U32(MAX_FLOWS, 1000));
	for_each_protocol(p) {
		STAGE(SERVICE_NEW, SERVICE(p), U8(PROTOCOL, p),
		      ENDPOINT(VIP, PORT, get_vip(0)));
		STAGE(BACKEND_NEW, SERVICE(p), BACKEND_AT(get_backend(0)));
	}
	STAGE(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(1)));
	REQUIRE(COMMIT, U32(COUNT, 6), FLAG(REPLACE));
	REQUIRE(FLOW_NEW, FLOW_RECORD(get_installed_conn(0), PROVEN));
	/* ENOENT unless the last command installed this flow. */
	(void)REQUEST(FLOW_DEL, FLOW_KEY(get_installed_conn(1)));
}

static void prepare_staged_changes(void)
{
	prepare_two_services();
	STAGE(SERVICE_NEW, STR(NAME, "renamed"), U8(PROTOCOL, TCP),
	      ENDPOINT(VIP, PORT, get_vip(0)), STR(CHECK, "check"));
	STAGE(BACKEND_NEW, STR(NAME, "renamed"), BACKEND_AT(get_backend(0)));
	STAGE(BACKEND_NEW, STR(NAME, "renamed"), BACKEND_AT(get_backend(2)),
	      U32(WEIGHT, 1000));
	STAGE(SERVICE_NEW, STR(NAME, "new"), U8(PROTOCOL, TCP),
	      ENDPOINT(VIP, PORT, get_vip(1)));
	STAGE(BACKEND_NEW, STR(NAME, "new"), BACKEND_AT(get_backend(0)));
}

static u64 hash_state(void)
{
	return hash_config() + count_flows();
}

/*
 * Discards queued messages and errors, which are not part of the next response.
 */
static void discard_responses(struct nl_sock *sock)
{
	while (receive_response(sock) != EAGAIN)
		;
}

struct command {
	void (*prepare)(void);
	u8 cmd;
	int flags;
	const struct attr *attrs;
};

/* Sends @command and fails its @nth allocation, or none if @nth is 0. */
static int send_with_fault(const struct command *command, u32 nth, bool *failed)
{
	struct nl_msg *msg =
		request_build(command->cmd, command->flags, command->attrs);
	int error;

	nl_complete_msg(control_socket, msg);
	start_injection(nth);
	error = nl_send(control_socket, msg) < 0 ?
			errno :
			receive_response(control_socket);
	*failed = stop_injection();
	nlmsg_free(msg);
	discard_responses(control_socket);
	return error;
}

static bool is_atomic_under_faults(const struct command *command,
				   struct nl_sock *listener)
{
	u64 before, after, actual;
	bool failed;
	u32 nth;

	command->prepare();
	before = hash_state();
	REQUIRE_SUCCESS(send_with_fault(command, 0, &failed));
	actual = after = hash_state();

	for (nth = 1; failed; nth++) {
		int error;

		if (actual != before || command->cmd == RINGLB_CMD_COMMIT)
			command->prepare();
		discard_responses(listener);
		error = send_with_fault(command, nth, &failed);
		actual = hash_state();
		/*
		 * ENOBUFS means that the response was lost: either state is
		 * valid.
		 */
		if (!(actual == before &&
		      (error == ENOMEM || error == ENOBUFS)) &&
		    !(actual == after && (!error || error == ENOBUFS)))
			return log_failure(
				"command %u, allocation %u: %s, and %s",
				command->cmd, nth, strerror(error),
				actual == before ?
					"nothing was applied" :
				actual == after ?
					"the change was applied" :
					"the change was partly applied");
	}
	log_message("command %u: %u allocations", command->cmd, nth - 2);
	return nth > 2;
}

TEST_CASE(single, commands, .duration = 20)
{
#define COMMAND(prepare, cmd, ...)                                       \
	{                                                                \
		prepare, RINGLB_CMD_##cmd, NLM_F_ACK, ATTRS(__VA_ARGS__) \
	}
	const struct command commands[] = {
		COMMAND(prepare_empty, SERVICE_NEW, SERVICE(TCP),
			U8(PROTOCOL, TCP), ENDPOINT(VIP, PORT, get_vip(0))),
		COMMAND(prepare_two_services, SERVICE_NEW, STR(NAME, "v6"),
			U8(PROTOCOL, TCP),
			ENDPOINT(VIP, PORT, make_endpoint("2001:db8::1", 80))),
		COMMAND(prepare_two_services, GET),
		COMMAND(prepare_two_services, SET, U32(MAX_FLOWS, 5)),
		COMMAND(prepare_two_services, SERVICE_SET, SERVICE(TCP),
			STR(CHECK, "check")),
		COMMAND(prepare_two_services, SERVICE_DEL, SERVICE(UDP)),
		COMMAND(prepare_two_services, BACKEND_NEW, SERVICE(TCP),
			BACKEND_AT(get_backend(2))),
		COMMAND(prepare_two_services, BACKEND_SET, SERVICE(TCP),
			BACKEND_AT(get_backend(1)), U32(WEIGHT, 1000)),
		COMMAND(prepare_two_services, BACKEND_DEL, SERVICE(TCP),
			BACKEND_AT(get_backend(1))),
		COMMAND(prepare_empty, SET, U32(MAX_FLOWS, 5), FLAG(STAGED)),
		COMMAND(prepare_staged_changes, COMMIT, U32(COUNT, 5),
			FLAG(REPLACE)),
		COMMAND(prepare_two_services, COMMIT, U32(COUNT, 0),
			FLAG(REPLACE)),
		COMMAND(prepare_staged_changes, ABORT),
		COMMAND(prepare_two_services, LOOKUP, SERVICE(TCP),
			ENDPOINT(CLIENT, CLIENT_PORT, get_client(0))),
		COMMAND(prepare_two_services, FLOW_NEW,
			FLOW_RECORD(get_installed_conn(1), PROVEN)),
		COMMAND(prepare_two_services, FLOW_DEL,
			FLOW_KEY(get_installed_conn(0))),
		COMMAND(prepare_two_services, FLOW_MISS,
			FLOW_KEY(get_installed_conn(0))),
		COMMAND(prepare_two_services, FLOW_FLUSH),
		COMMAND(prepare_two_services, ATTACH, U32(ASK_TIMEOUT, 0)),
		{ prepare_two_services, RINGLB_CMD_SERVICE_GET, NLM_F_DUMP,
		  ATTRS() },
		{ prepare_two_services, RINGLB_CMD_FLOW_GET, NLM_F_DUMP,
		  ATTRS() },
	};
	struct nl_sock *listener = request_open(RINGLB_MCGRP_CONFIG);

	setup_fault_injection();
	for (u32 i = 0; i < ARRAY_SIZE(commands); i++)
		EXPECT_TRUE(is_atomic_under_faults(&commands[i], listener));
	/* Deleted backends have probed their connections. */
	tap_drain(CLIENT);
	tap_drain(BACKEND);
}

TEST_CASE(single, a_lost_event_is_reported)
{
	struct nl_sock *listener = request_open(RINGLB_MCGRP_CONFIG);
	bool failed = true;
	u32 lost = 0;

	setup_fault_injection();
	for (u32 nth = 1; failed; nth++) {
		struct command set = COMMAND(nullptr, BACKEND_SET, SERVICE(TCP),
					     BACKEND_AT(get_backend(0)),
					     U32(WEIGHT, nth + 1));
		u64 generation = STAT(GENERATION);

		send_with_fault(&set, nth, &failed);
		generation = STAT(GENERATION) - generation;
		if (receive_response(listener) == ENOBUFS)
			lost++;
		else
			EXPECT_EQ(2 * generation, response.count);
		discard_responses(listener);
	}
	EXPECT_GE(lost, 2);
}

enum packet_kind : u8 {
	FIRST,
	GSO,
	GSO_MAX_SIZE,
	OVERSIZE,
	ERROR,
	NR_KINDS
};

static void build_frame(struct frame *frame, struct conn conn,
			enum packet_kind kind)
{
	struct packet packet =
		build_client_packet(&conn, kind == FIRST ? SYN : ACK, 2000);

	packet.csum = CSUM_PARTIAL;
	packet.may_fragment = true;
	packet.gso_size = kind == OVERSIZE ? 0 : 1000;
	if (kind == GSO_MAX_SIZE) {
		packet.len = get_payload_len(&conn, 65530);
		packet.gso_size = 40000;
	}
	if (kind == ERROR)
		packet = translate_for_client(
			&conn, build_backend_packet(&conn, ACK, 0));
	frame_build(frame, &packet);
	if (kind == ERROR)
		frame_to_error(frame, get_router_addr(CLIENT), ERR_TTL, 0, 100);
}

/* The connection must survive the failure of any allocation. */
TEST_CASE(each_mode, packets, .duration = 20)
{
	/* A packet socket clones every skb, so that the module must copy it. */
	int capture = socket(AF_PACKET, SOCK_RAW, htons(ETH_P_ALL));
	struct conn established = conn_new(TCP, 0);
	u32 client_count = 1;

	ASSERT_GE(capture, 0);
	ASSERT_TRUE(conn_open(&established));
	setup_fault_injection();
	for (enum packet_kind kind = FIRST; kind < NR_KINDS; kind++) {
		bool failed = kind != GSO_MAX_SIZE || is_tunnel();

		if (kind == GSO_MAX_SIZE)
			run_ip_batch("link set backend mtu 50000\n");
		if (kind == OVERSIZE)
			run_ip_batch("link set backend mtu %u\n", MTU);
		for (u32 nth = 1; failed; nth++) {
			struct conn new_conn = conn_new(TCP, client_count++);
			struct frame frame;

			build_frame(&frame,
				    kind == FIRST ? new_conn : established,
				    kind);
			start_injection(nth);
			tap_try_send(CLIENT, &frame);
			failed = stop_injection();
			tap_drain(BACKEND);
			tap_drain(CLIENT);
			ASSERT_TRUE(
				kind == FIRST ?
					conn_open(&new_conn) :
					send_from_client(&established, ACK, 0));
		}
	}
	EXPECT_GT(get_drop_count("no-memory"), 0);
	EXPECT_EQ(is_tunnel(), get_drop_count("offload") > 0);
}

constexpr u32 PACKETS_PER_THREAD = 100;

static atomic_uint packet_count;

/* Two threads run this, and each client's packet is sent twice in total. */
static void *send_racing_packets(void *cpu)
{
	cpu_set_t set = {};

	CPU_SET((long)cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	for (u32 i = 0; i < PACKETS_PER_THREAD; i++) {
		struct conn conn = conn_new(TCP, packet_count++ / 2);
		struct packet packet = build_client_packet(&conn, ACK, 0);

		send_packet(CLIENT, &packet);
	}
	return nullptr;
}

/* Returns the number of forwarded packets. */
static u32 run_race(void)
{
	pthread_t other;

	pthread_create(&other, nullptr, send_racing_packets, (void *)1);
	send_racing_packets(nullptr);
	pthread_join(other, nullptr);
	return tap_drain(BACKEND);
}

TEST_CASE(full_nat, racing_first_packets_make_one_flow, .duration = 20)
{
	ASSERT_EQ(2 * PACKETS_PER_THREAD, run_race());
	EXPECT_EQ(PACKETS_PER_THREAD, count_flows());

	/*
	 * A packet that loses the race to a flow with a pending query is
	 * dropped.
	 */
	REQUIRE(ATTACH, U32(ASK_TIMEOUT, RINGLB_MAX_ASK_TIMEOUT));
	while (!get_drop_count("race") &&
	       packet_count < 1000 * PACKETS_PER_THREAD)
		run_race();
	EXPECT_GT(get_drop_count("race"), 0);
	EXPECT_EQ(packet_count / 2, count_flows());
}

TEST_MAIN
