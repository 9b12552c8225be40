/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture for each set of modes and address families that a case can use. */
#ifndef TEST_FIXTURES_H
#define TEST_FIXTURES_H

#include "conn.h"
#include "harness.h"
#include "log.h"
#include "system.h"
#include "wait.h"

/* clang-format off */
/* Runs gateway_setup() before a case, and expects no unread packet after it. */
#define GATEWAY_FIXTURE(name)						       \
	FIXTURE(name) {};						       \
	FIXTURE_VARIANT(name) { struct topology topology; };		       \
	FIXTURE_SETUP(name) { gateway_setup(variant->topology); }	       \
	FIXTURE_TEARDOWN(name) { EXPECT_TRUE(expect_no_packets()); }	       \
	struct topology

/* @inner is the IP version of the clients, and @outer that of the backends. */
#define GATEWAY_VARIANT(name, label, mode, inner, outer, ...)		       \
	FIXTURE_VARIANT_ADD(name, label) {				       \
		{ RINGLB_MODE_##mode, inner == 6, outer == 6, __VA_ARGS__ }    \
	}

/* For cases that create their own network. */
FIXTURE(standalone) {};
FIXTURE_SETUP(standalone) {}
FIXTURE_TEARDOWN(standalone) {}
/* clang-format on */

#define NEW_SERVICE(name, port)                                         \
	STR(NAME, name), U8(PROTOCOL, TCP), ADDR(VIP, get_vip(1).addr), \
		BE16(PORT, port)
#define TCP_BACKEND(n) SERVICE(TCP), BACKEND_AT(get_backend(n))

/* Expects the errno @error, an extack message, and no configuration change. */
#define EXPECT_REJECTION(error, ...)                                \
	do {                                                        \
		u64 state = hash_config() + STAT(GENERATION);       \
                                                                    \
		EXPECT_EQ(error, REQUEST(__VA_ARGS__));             \
		EXPECT_NE(0, response.message[0]);                  \
		EXPECT_EQ(state, hash_config() + STAT(GENERATION)); \
	} while (0)

/* For cases that depend on neither the mode nor the address family. */
GATEWAY_FIXTURE(single);
GATEWAY_VARIANT(single, nat4, NAT, 4, 4);

GATEWAY_FIXTURE(families);
GATEWAY_VARIANT(families, v4, NAT, 4, 4);
GATEWAY_VARIANT(families, v6, NAT, 6, 6);

GATEWAY_FIXTURE(full_nat);
GATEWAY_VARIANT(full_nat, v4, FULL_NAT, 4, 4);
GATEWAY_VARIANT(full_nat, v6, FULL_NAT, 6, 6);

GATEWAY_FIXTURE(nat_modes);
GATEWAY_VARIANT(nat_modes, nat4, NAT, 4, 4);
GATEWAY_VARIANT(nat_modes, nat6, NAT, 6, 6);
GATEWAY_VARIANT(nat_modes, full_nat4, FULL_NAT, 4, 4);
GATEWAY_VARIANT(nat_modes, full_nat6, FULL_NAT, 6, 6);

GATEWAY_FIXTURE(dsr_modes);
GATEWAY_VARIANT(dsr_modes, direct, DIRECT, 4, 4);
GATEWAY_VARIANT(dsr_modes, ipip, IPIP, 6, 6);

/* Each mode once, for cases that do not depend on how a packet is rewritten. */
GATEWAY_FIXTURE(each_mode);
GATEWAY_VARIANT(each_mode, nat4, NAT, 4, 4);
GATEWAY_VARIANT(each_mode, full_nat6, FULL_NAT, 6, 6);
GATEWAY_VARIANT(each_mode, direct6, DIRECT, 6, 6);
GATEWAY_VARIANT(each_mode, ipip4, IPIP, 4, 4);
GATEWAY_VARIANT(each_mode, gue4in6, GUE, 4, 6);

GATEWAY_FIXTURE(tunnel_modes);
GATEWAY_VARIANT(tunnel_modes, ipip4, IPIP, 4, 4);
GATEWAY_VARIANT(tunnel_modes, ipip6in4, IPIP, 6, 4);
GATEWAY_VARIANT(tunnel_modes, gue4in6, GUE, 4, 6);
GATEWAY_VARIANT(tunnel_modes, gue6in4, GUE, 6, 4);

/* Each mode with each pair of address families, and nonlinear skbs. */
GATEWAY_FIXTURE(all_paths);
GATEWAY_VARIANT(all_paths, nat4, NAT, 4, 4);
GATEWAY_VARIANT(all_paths, nat6, NAT, 6, 6);
GATEWAY_VARIANT(all_paths, full_nat4, FULL_NAT, 4, 4);
GATEWAY_VARIANT(all_paths, full_nat6, FULL_NAT, 6, 6);
GATEWAY_VARIANT(all_paths, direct4, DIRECT, 4, 4);
GATEWAY_VARIANT(all_paths, direct6, DIRECT, 6, 6);
GATEWAY_VARIANT(all_paths, ipip4, IPIP, 4, 4);
GATEWAY_VARIANT(all_paths, ipip6, IPIP, 6, 6);
GATEWAY_VARIANT(all_paths, ipip4in6, IPIP, 4, 6);
GATEWAY_VARIANT(all_paths, ipip6in4, IPIP, 6, 4);
GATEWAY_VARIANT(all_paths, gue4, GUE, 4, 4);
GATEWAY_VARIANT(all_paths, gue6, GUE, 6, 6);
GATEWAY_VARIANT(all_paths, gue4in6, GUE, 4, 6);
GATEWAY_VARIANT(all_paths, gue6in4, GUE, 6, 4);
GATEWAY_VARIANT(all_paths, paged_full_nat4, FULL_NAT, 4, 4, true);
GATEWAY_VARIANT(all_paths, paged_nat6, NAT, 6, 6, true);
GATEWAY_VARIANT(all_paths, paged_gue6in4, GUE, 6, 4, true);

#endif /* TEST_FIXTURES_H */
