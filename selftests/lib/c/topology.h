/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The test network: a gateway in its own namespace, between two tap devices.
 *
 *  198.18.0.0/15     192.0.2.2  +--------------+  10.1.0.254   10.2.0.0/16
 *  clients --------- router ----+ VIPs         +-+- router --- routed backends
 *  2001:db8:1::/48    "client"  | 203.0.113.10 | | "backend"
 *                     192.0.2.1 +--------------+ +- backends from 10.1.0.10
 *                                         10.1.0.1
 */
#ifndef TEST_TOPOLOGY_H
#define TEST_TOPOLOGY_H

#include "packet.h"

constexpr u32 MTU = 1500;
constexpr u32 ON_LINK_BACKEND_COUNT = 4;

enum side : u8 {
	CLIENT,
	BACKEND,
};

struct topology {
	enum ringlb_mode mode;
	bool v6; /* the family of the clients and the VIPs */
	bool backends_v6;
	/* Send nonlinear skbs, with only the Ethernet header in the head. */
	bool paged;
	/* Attach the XDP program to both tap devices. */
	bool xdp;
};

/* The current case's parameters. All addresses and expectations follow it. */
extern struct topology topology;

struct ringlb_endpoint get_vip(u32 index);
struct ringlb_endpoint get_client(u32 index);
/* Backends from ON_LINK_BACKEND_COUNT on are behind the router. */
struct ringlb_endpoint get_backend(u32 index);
/* The inverses of get_client() and get_backend(), for indexes below 65,000. */
u32 get_client_index(struct ringlb_endpoint client);
u32 get_backend_index(struct ringlb_endpoint backend);
/* Returns the backend that has the destination MAC address of @frame. */
struct ringlb_endpoint get_frame_backend(const struct frame *frame);
struct in6_addr get_gateway_addr(enum side side);
struct in6_addr get_router_addr(enum side side);
/* These do not read ringlb_modes[], so that an error there fails a test. */
bool is_nat(void);
bool is_tunnel(void);

#endif /* TEST_TOPOLOGY_H */
