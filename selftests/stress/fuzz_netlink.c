// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes netlink requests. The kernel must report no fault, each rejection must
 * have an extack message and change nothing, and the accepted configuration
 * must still dump and forward packets.
 */
#include "lib/c/fixtures.h"
#include "lib/c/mutate.h"

constexpr u32 MAX_ATTRS = 24;
constexpr u32 REQUESTS_PER_RESET = 500;

struct seed {
	u8 cmd;
	const struct attr *attrs;
};

static u32 count_attrs(const struct attr *attrs)
{
	u32 count = 0;

	while (attrs[count].type)
		count++;
	return count;
}

/* Copies an attribute from @donor, or deletes, resizes or mutates one. */
static void mutate_attrs(struct attr *attrs, const struct attr *donor)
{
	u32 count = count_attrs(attrs);
	struct attr *attr = &attrs[random_below(count ?: 1)];

	if (!count || random_one_in(5)) {
		attrs[count] = donor[random_below(count_attrs(donor) ?: 1)];
	} else if (random_one_in(4)) {
		*attr = attrs[count - 1];
		attrs[count - 1].type = 0;
	} else if (attr->len <= sizeof(attr->value)) {
		if (attr->data)
			memcpy(attr->value, attr->data, attr->len);
		attr->data = nullptr;
		if (random_one_in(8))
			attr->len = random_below(sizeof(attr->value) + 1);
		else
			mutate_bytes(attr->value, attr->len);
	}
}

/* The netlink header stays valid, so that only ringlb receives the message. */
static int send_mutated_request(const struct seed *seed,
				const struct seed *donor)
{
	u8 cmd = random_one_in(32) ? donor->cmd : seed->cmd;
	bool dump = cmd == RINGLB_CMD_SERVICE_GET || cmd == RINGLB_CMD_FLOW_GET;
	struct attr attrs[MAX_ATTRS] = {};
	struct nlmsghdr *header;
	struct nl_msg *msg;

	memcpy(attrs, seed->attrs, count_attrs(seed->attrs) * sizeof(*attrs));
	for (u32 count = 1 + random_below(2); count; count--)
		mutate_attrs(attrs, donor->attrs);
	msg = request_build(cmd, dump ? NLM_F_DUMP : NLM_F_ACK, attrs);
	header = nlmsg_hdr(msg);
	if (random_one_in(4))
		mutate_bytes(nlmsg_attrdata(header, GENL_HDRLEN),
			     nlmsg_attrlen(header, GENL_HDRLEN));
	if (random_one_in(32))
		header->nlmsg_len -=
			random_below(nlmsg_attrlen(header, GENL_HDRLEN) + 1);
	nl_send_auto(control_socket, msg);
	nlmsg_free(msg);
	return receive_response(control_socket);
}

/* Sends packets to the fuzzed configuration, then restores a known one. */
static bool reset_config(void)
{
	struct conn conn = conn_new(TCP, 0);

	for (u32 i = 0; i < 8; i++) {
		struct conn other = conn_new(i % 2 ? TCP : UDP, i / 2);
		struct packet packet = build_client_packet(&other, ACK, 10);

		send_packet(CLIENT, &packet);
	}
	tap_drain(CLIENT);
	tap_drain(BACKEND);

	REQUIRE(ABORT);
	REQUIRE(ATTACH, U32(ASK_TIMEOUT, 0));
	REQUIRE(FLOW_FLUSH);
	STAGE(SET, U32(MAX_FLOWS, 64), U32(MAX_CLIENT_FLOWS, 0));
	for_each_protocol(p) {
		STAGE(SERVICE_NEW, SERVICE(p), U8(PROTOCOL, p),
		      ENDPOINT(VIP, PORT, get_vip(0)));
		STAGE(BACKEND_NEW, SERVICE(p), BACKEND_AT(get_backend(0)),
		      U8(DRAIN, 0));
	}
	REQUIRE(COMMIT, U32(COUNT, 5), FLAG(REPLACE));
	return conn_open(&conn) && STAT(NR_SERVICES) == 2 &&
	       STAT(NR_BACKENDS) == 2;
}

TEST_CASE(single, requests, .duration = 20)
{
	struct conn conn = conn_new(TCP, 1);
	struct in6_addr v6 = make_endpoint("2001:db8::1", 0).addr;
	struct ringlb_endpoint first = conn.backend = get_backend(0);
	const struct seed seeds[] = {
#define SEED(cmd, ...) { RINGLB_CMD_##cmd, ATTRS(__VA_ARGS__) }
#define OTHER STR(NAME, "other")
		SEED(GET),
		SEED(SET, U32(MAX_FLOWS, 2), U32(GENERATION, 5),
		     U32(MAX_CLIENT_FLOWS, 1)),
		SEED(SERVICE_NEW, OTHER, U8(PROTOCOL, UDP), ADDR(VIP, v6),
		     BE16(PORT, 80), U8(MODE, RINGLB_MODE_GUE),
		     BE16(GUE_PORT, 1)),
		SEED(SERVICE_NEW, OTHER, U8(PROTOCOL, TCP),
		     ENDPOINT(VIP, PORT, get_vip(0)), BE16(PORT_MAX, 90),
		     FLAG(STAGED)),
		SEED(SERVICE_NEW, OTHER, U8(PROTOCOL, TCP),
		     ENDPOINT(VIP, PORT, get_vip(1)), STR(VRF, "lo")),
		SEED(SERVICE_SET, SERVICE(TCP), U8(MODE, RINGLB_MODE_FULL_NAT),
		     attr_sources(get_vip(1).addr, 2), STR(CHECK, "check"),
		     U32(SLOW_START, 1), U8(WHEN_ALL_DOWN, 1)),
		SEED(SERVICE_SET, SERVICE(UDP), U8(HASH, 1),
		     U32(IDLE_TIMEOUT, 1),
		     BYTES(HASH_KEY, "another hash key", RINGLB_KEY_LEN)),
		SEED(SERVICE_SET, SERVICE(TCP), U8(FIREWALL, 1), U8(ON_DOWN, 1),
		     U8(FAILBACK, 0), U8(FAILED_OVER, 1)),
		SEED(SERVICE_DEL, OTHER),
		SEED(SERVICE_DEL, SERVICE(UDP), FLAG(STAGED)),
		SEED(SERVICE_GET, SERVICE(TCP)),
		SEED(BACKEND_NEW, SERVICE(TCP), BACKEND_AT(get_backend(1)),
		     U32(WEIGHT, 0), U8(BACKUP, 1)),
		SEED(BACKEND_NEW, OTHER, ADDR(BACKEND, v6), FLAG(STAGED)),
		SEED(BACKEND_SET, SERVICE(TCP), BACKEND_AT(first), U8(DRAIN, 1),
		     U8(HEALTH, 2), STR(REASON, "reason"), U32(WEIGHT, 300)),
		SEED(BACKEND_DEL, SERVICE(TCP), BACKEND_AT(get_backend(1))),
		SEED(COMMIT, U32(COUNT, 1), U32(COUNT, 1), U32(COUNT, 1)),
		SEED(COMMIT, U32(COUNT, 2), U32(COUNT, 2), U32(COUNT, 2)),
		SEED(COMMIT, U32(COUNT, 0), FLAG(DRY_RUN)),
		SEED(ABORT),
		SEED(LOOKUP, SERVICE(TCP), BE16(PORT, 80),
		     ENDPOINT(CLIENT, CLIENT_PORT, conn.client)),
		SEED(FLOW_NEW, FLOW_RECORD(conn, ACTIVE), U32(FLOW_FLAGS, 1),
		     U32(IDLE, 1000)),
		SEED(FLOW_NEW, FLOW_RECORD(conn, PROVEN), U8(MODE, 1),
		     ENDPOINT(SOURCE, SOURCE_PORT, get_vip(1))),
		SEED(FLOW_DEL, FLOW_KEY(conn), U32(IDLE, 0)),
		SEED(FLOW_MISS, FLOW_KEY(conn)),
		SEED(FLOW_GET, SERVICE(TCP), ADDR(CLIENT, conn.client.addr),
		     U8(PREFIX_LEN, 24), FLAG(SHARED)),
		SEED(FLOW_FLUSH, SERVICE(UDP), ADDR(CLIENT, v6),
		     U8(PREFIX_LEN, 64)),
		SEED(FLOW_FLUSH, FLAG(RESET), BACKEND_AT(first)),
		SEED(ATTACH, FLAG(CHECKER), U32(ASK_TIMEOUT, 100)),
	};
	u32 total = mutate_begin(20000, 1000000), accepted = 0;

	for (u32 i = 1; i <= total; i++) {
		const struct seed *seed =
			&seeds[random_below(ARRAY_SIZE(seeds))];
		const struct seed *donor =
			&seeds[random_below(ARRAY_SIZE(seeds))];
		u64 generation = random_one_in(64) ? STAT(GENERATION) : 0;
		int error = send_mutated_request(seed, donor);

		accepted += !error;
		ASSERT_TRUE(!error || response.message[0])
		TH_LOG("request %u: %s without an extack message", i,
		       strerror(error));
		if (error && generation)
			ASSERT_EQ(generation, STAT(GENERATION));
		if (i % REQUESTS_PER_RESET == 0)
			ASSERT_TRUE(reset_config());
		mutate_progress(i, total);
	}
	TH_LOG("%u requests were accepted", accepted);
	EXPECT_GT(accepted, total / 10);
}

TEST_MAIN
