// SPDX-License-Identifier: GPL-2.0
/* Rejection of invalid requests, and of callers without CAP_NET_ADMIN. */

#include <fcntl.h>
#include <sys/mman.h>
#include <ringlb/mode.h>

#include "lib/c/fixtures.h"

/* Reserved for experiments by RFC 3692, so the module will never support it. */
constexpr u8 EXPERIMENTAL_PROTOCOL = 253;

#define TEXT_ADDR(type, text) ADDR(type, make_endpoint(text, 0).addr)

static const char *make_string(size_t len)
{
	static char text[RINGLB_MAX_CHECK_LEN + 2];

	memset(text, 'a', len);
	text[len] = '\0';
	return text;
}

TEST_CASE(single, invalid_requests_are_rejected)
{
	const struct invalid_request requests[] = {
		INVALID(EINVAL, NAME, GET, SERVICE(TCP)),
		INVALID(EINVAL, UNSPEC, SET, { RINGLB_A_MAX + 1 }),
		INVALID(ERANGE, MAX_FLOWS, SET, U32(MAX_FLOWS, 0)),
		INVALID(ERANGE, MAX_FLOWS, SET,
			U32(MAX_FLOWS, RINGLB_MAX_FLOWS + 1)),
		INVALID(EINVAL, MAX_FLOWS, SET, U8(MAX_FLOWS, 1)),
		INVALID(ESTALE, UNSPEC, SET, U32(MAX_FLOWS, 1),
			U32(GENERATION, 1)),
		INVALID(EINVAL, UNSPEC, SERVICE_NEW),
		INVALID(EINVAL, UNSPEC, SERVICE_NEW, STR(NAME, "a")),
		INVALID(EINVAL, UNSPEC, SERVICE_NEW, NEW_SERVICE("", 1)),
		INVALID(EINVAL, UNSPEC, SERVICE_NEW, NEW_SERVICE("a b", 1)),
		INVALID(EINVAL, UNSPEC, SERVICE_NEW, NEW_SERVICE("a", 0)),
		INVALID(EEXIST, UNSPEC, SERVICE_NEW, NEW_SERVICE("tcp", 1)),
		INVALID(EINVAL, UNSPEC, SERVICE_NEW, NEW_SERVICE("a", 2),
			BE16(PORT_MAX, 1)),
		INVALID(EPROTONOSUPPORT, UNSPEC, SERVICE_NEW,
			NEW_SERVICE("a", 1),
			U8(PROTOCOL, EXPERIMENTAL_PROTOCOL)),
		INVALID(EADDRINUSE, UNSPEC, SERVICE_NEW, NEW_SERVICE("a", 80),
			ADDR(VIP, get_vip(0).addr)),
		INVALID(EINVAL, VIP, SERVICE_NEW, NEW_SERVICE("a", 1),
			BYTES(VIP, "12345", 5)),
		INVALID(ENODEV, UNSPEC, SERVICE_NEW, NEW_SERVICE("a", 1),
			STR(VRF, "none")),
		INVALID(ENODEV, UNSPEC, SERVICE_NEW, NEW_SERVICE("a", 1),
			STR(VRF, "lo")),
		INVALID(EINVAL, UNSPEC, SERVICE_SET),
		INVALID(EINVAL, NAME, SERVICE_SET, BYTES(NAME, "tcp", 3)),
		INVALID(ENOENT, UNSPEC, SERVICE_SET, STR(NAME, "a")),
		INVALID(EINVAL, PORT, SERVICE_SET, SERVICE(TCP), BE16(PORT, 1)),
		INVALID(ERANGE, MODE, SERVICE_SET, SERVICE(TCP),
			U8(MODE, RINGLB_NR_MODES)),
		INVALID(ERANGE, HASH, SERVICE_SET, SERVICE(TCP), U8(HASH, 2)),
		INVALID(ERANGE, WHEN_ALL_DOWN, SERVICE_SET, SERVICE(TCP),
			U8(WHEN_ALL_DOWN, 2)),
		INVALID(ERANGE, HASH_KEY, SERVICE_SET, SERVICE(TCP),
			STR(HASH_KEY, "short")),
		INVALID(ERANGE, IDLE_TIMEOUT, SERVICE_SET, SERVICE(TCP),
			U32(IDLE_TIMEOUT, 0)),
		INVALID(ERANGE, IDLE_TIMEOUT, SERVICE_SET, SERVICE(TCP),
			U32(IDLE_TIMEOUT, RINGLB_MAX_IDLE_TIMEOUT + 1)),
		INVALID(ERANGE, SLOW_START, SERVICE_SET, SERVICE(TCP),
			U32(SLOW_START, RINGLB_MAX_SLOW_START + 1)),
		INVALID(EINVAL, UNSPEC, SERVICE_SET, SERVICE(TCP),
			BE16(GUE_PORT, 0)),
		INVALID(EINVAL, UNSPEC, SERVICE_SET, SERVICE(TCP),
			U8(MODE, RINGLB_MODE_DIRECT)),
		INVALID(ENOENT, UNSPEC, SERVICE_DEL, STR(NAME, "a")),
		INVALID(EINVAL, UNSPEC, BACKEND_NEW, SERVICE(TCP)),
		INVALID(EEXIST, UNSPEC, BACKEND_NEW, TCP_BACKEND(0)),
		INVALID(EINVAL, UNSPEC, BACKEND_NEW, TCP_BACKEND(3),
			BE16(BACKEND_PORT, 0)),
		INVALID(EINVAL, UNSPEC, BACKEND_NEW, SERVICE(TCP),
			TEXT_ADDR(BACKEND, "2001:db8::1")),
		INVALID(ERANGE, WEIGHT, BACKEND_SET, TCP_BACKEND(0),
			U32(WEIGHT, RINGLB_MAX_WEIGHT + 1)),
		INVALID(ERANGE, DRAIN, BACKEND_SET, TCP_BACKEND(0),
			U8(DRAIN, 2)),
		INVALID(ERANGE, BACKUP, BACKEND_SET, TCP_BACKEND(0),
			U8(BACKUP, 2)),
		INVALID(ERANGE, HEALTH, BACKEND_SET, TCP_BACKEND(0),
			U8(HEALTH, 4)),
		INVALID(ENOENT, UNSPEC, BACKEND_SET, TCP_BACKEND(3)),
		INVALID(ENOENT, UNSPEC, BACKEND_DEL, TCP_BACKEND(3)),
		INVALID(EINVAL, UNSPEC, BACKEND_DEL, SERVICE(TCP)),
		INVALID(EINVAL, UNSPEC, COMMIT),
		INVALID(EBADMSG, UNSPEC, COMMIT, U32(COUNT, 1), FLAG(REPLACE)),
		INVALID(ENOENT, UNSPEC, LOOKUP, STR(NAME, "a")),
		INVALID(EINVAL, UNSPEC, LOOKUP, SERVICE(TCP)),
		INVALID(EINVAL, UNSPEC, LOOKUP, SERVICE(TCP),
			BE16(CLIENT_PORT, 1), TEXT_ADDR(CLIENT, "2001:db8::1")),
		INVALID(EINVAL, UNSPEC, LOOKUP, SERVICE(TCP), BE16(PORT, 81),
			ENDPOINT(CLIENT, CLIENT_PORT, get_client(0))),
		INVALID(ERANGE, ASK_TIMEOUT, ATTACH,
			U32(ASK_TIMEOUT, RINGLB_MAX_ASK_TIMEOUT + 1)),
	};
	u64 digest = hash_config(), generation = STAT(GENERATION);

	for (u32 i = 0; i < ARRAY_SIZE(requests); i++)
		EXPECT_TRUE(expect_invalid_request(&requests[i]));
	EXPECT_EQ(digest, hash_config());
	EXPECT_EQ(generation, STAT(GENERATION));
	EXPECT_EQ(ENOENT, DUMP(SERVICE_GET, STR(NAME, "a")));
	EXPECT_EQ(EOPNOTSUPP, request_call(control_socket, RINGLB_CMD_MAX + 1,
					   NLM_F_ACK, ATTRS()));
}

TEST_CASE(single, unusable_addresses_are_rejected)
{
	static const char *const addrs[] = {
		"0.0.0.0", "127.0.0.1", "224.0.0.1", "255.255.255.255",
		"::",	   "::1",	"ff02::1",   "fe80::1",
	};
	struct in6_addr mapped = get_backend(3).addr;

	for (u32 i = 0; i < ARRAY_SIZE(addrs); i++) {
		struct in6_addr addr = make_endpoint(addrs[i], 0).addr;

		EXPECT_REJECTION(EINVAL, SERVICE_NEW, NEW_SERVICE("a", 1),
				 ADDR(VIP, addr));
		EXPECT_REJECTION(EINVAL, BACKEND_NEW, SERVICE(TCP),
				 ADDR(BACKEND, addr));
		EXPECT_REJECTION(EINVAL, SERVICE_SET, SERVICE(TCP),
				 attr_sources(addr, 1));
	}
	EXPECT_REJECTION(EINVAL, BACKEND_NEW, SERVICE(TCP),
			 BYTES(BACKEND, &mapped, sizeof(mapped)));
	EXPECT_REJECTION(EINVAL, SERVICE_SET, SERVICE(TCP),
			 attr_sources(make_endpoint("2001:db8::1", 0).addr, 1));
}

TEST_CASE(single, length_limits_are_enforced)
{
	const u32 name = RINGLB_NAME_SIZE, reason = RINGLB_REASON_SIZE;
	const u32 check = RINGLB_MAX_CHECK_LEN;

	EXPECT_REJECTION(EINVAL, SERVICE_NEW,
			 NEW_SERVICE(make_string(name), 1));
	EXPECT_REJECTION(ERANGE, SERVICE_SET, SERVICE(TCP),
			 STR(CHECK, make_string(check)));
	EXPECT_REJECTION(E2BIG, SERVICE_SET, SERVICE(TCP),
			 attr_sources(get_vip(1).addr, RINGLB_MAX_SOURCES + 1));
	EXPECT_REJECTION(EINVAL, BACKEND_SET, TCP_BACKEND(0),
			 STR(REASON, make_string(reason)));

	REQUIRE(SERVICE_NEW, NEW_SERVICE(make_string(name - 1), 1));
	REQUIRE(SERVICE_SET, SERVICE(TCP), STR(CHECK, make_string(check - 1)),
		attr_sources(get_vip(1).addr, RINGLB_MAX_SOURCES));
	REQUIRE(BACKEND_SET, TCP_BACKEND(0), U8(HEALTH, RINGLB_HEALTH_DOWN),
		STR(REASON, make_string(reason - 1)));
	EXPECT_STREQ(make_string(reason - 1),
		     nla_get_string(get_backend_record("tcp", get_backend(0))
					    ->attrs[RINGLB_A_REASON]));
	EXPECT_STREQ(make_string(check - 1),
		     nla_get_string(response.replies->attrs[RINGLB_A_CHECK]));
}

/*
 * Commits @services services with @backends backends in total. Returns true if
 * exactly the last staged change exceeds a limit.
 */
static bool last_change_exceeds_limit(u32 services, u32 backends)
{
	u32 per_service = backends / services, last_seq = 0;
	char name[16];

	for (u32 i = 0; i < services; i++) {
		u32 count = i < services - 1 ? per_service :
					       backends - i * per_service;

		sprintf(name, "s%u", i);
		last_seq = STAGE(SERVICE_NEW, NEW_SERVICE(name, 80),
				 ADDR(VIP, get_vip(i).addr));
		for (u32 j = 0; j < count; j++)
			last_seq = STAGE(BACKEND_NEW, STR(NAME, name),
					 BACKEND_AT(get_backend(j)));
	}
	return REQUEST(COMMIT, U32(COUNT, services + backends),
		       FLAG(REPLACE)) == E2BIG &&
	       response.cookie == last_seq && STAT(NR_SERVICES) == 2;
}

/* Allocates all but @remaining_mib of the available memory, until exit(). */
static void occupy_memory(long remaining_mib)
{
	FILE *meminfo = fopen("/proc/meminfo", "r");
	char line[128];
	long kib = 0;

	while (meminfo && !kib && fgets(line, sizeof(line), meminfo))
		sscanf(line, "MemAvailable: %ld", &kib);
	if (!meminfo || fallocate(memfd_create("ballast", 0), 0, 0,
				  (kib - remaining_mib * 1024) * 1024))
		err(1, "cannot occupy the available memory");
	fclose(meminfo);
}

TEST_CASE(single, a_change_that_needs_too_much_memory_is_refused,
	  .selection = NO_SANITIZERS, .duration = 20)
{
	/* The two rings take about 170 MiB. */
	const u32 count = RINGLB_MAX_SERVICE_BACKENDS;

	occupy_memory(150);
	for (int is_dry_run = 0; is_dry_run < 2; is_dry_run++) {
		for_each_protocol(p)
			for (u32 i = BACKEND_COUNT; i < count; i++)
				STAGE(BACKEND_NEW, SERVICE(p),
				      BACKEND_AT(get_backend(i)));
		EXPECT_EQ(
			ENOMEM,
			REQUEST(COMMIT, U32(COUNT, 2 * (count - BACKEND_COUNT)),
				is_dry_run ? FLAG(DRY_RUN) : (struct attr){}));
		EXPECT_TRUE(!!strstr(response.message, "needs 173 MiB"))
		TH_LOG("%s", response.message);
		EXPECT_EQ(2 * BACKEND_COUNT, STAT(NR_BACKENDS));
	}
}

TEST_CASE(single, the_backend_limit_of_a_service_is_enforced,
	  .selection = NO_SANITIZERS)
{
	EXPECT_TRUE(
		last_change_exceeds_limit(1, RINGLB_MAX_SERVICE_BACKENDS + 1));
}

TEST_CASE(single, the_limits_of_a_namespace_are_enforced,
	  .selection = LONG_ONLY)
{
	u32 bytes = 0;

	EXPECT_TRUE(last_change_exceeds_limit(RINGLB_MAX_SERVICES + 1, 0));
	EXPECT_TRUE(last_change_exceeds_limit(32, RINGLB_MAX_BACKENDS + 1));

	for (;
	     !REQUEST(SERVICE_SET, FLAG(STAGED), STR(CHECK, make_string(1999)));
	     bytes += NLMSG_HDRLEN + GENL_HDRLEN + 2 * NLA_HDRLEN + 2000)
		ASSERT_LE(bytes, RINGLB_MAX_STAGED_BYTES);
	EXPECT_GT(bytes, RINGLB_MAX_STAGED_BYTES - 4096);
}

TEST_CASE(single, ranges_must_not_overlap)
{
	REQUIRE(SERVICE_NEW, NEW_SERVICE("a", 100), BE16(PORT_MAX, 200));
	EXPECT_REJECTION(EADDRINUSE, SERVICE_NEW, NEW_SERVICE("b", 200),
			 BE16(PORT_MAX, 300));
	EXPECT_REJECTION(EADDRINUSE, SERVICE_NEW, NEW_SERVICE("b", 1),
			 BE16(PORT_MAX, 100));
	EXPECT_REJECTION(EINVAL, BACKEND_NEW, STR(NAME, "a"),
			 BACKEND_AT(get_backend(0)));
	EXPECT_EQ(0, REQUEST(SERVICE_NEW, NEW_SERVICE("b", 150)));

	STAGE(SERVICE_NEW, NEW_SERVICE("c", 400), BE16(PORT_MAX, 500));
	STAGE(SERVICE_NEW, NEW_SERVICE("d", 201), BE16(PORT_MAX, 400));
	EXPECT_REJECTION(EADDRINUSE, COMMIT, U32(COUNT, 2));
}

TEST_MAIN
