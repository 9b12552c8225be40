// SPDX-License-Identifier: GPL-2.0
/* The addresses of the test network that topology.h shows. */
#include "topology.h"

struct topology topology;

bool is_nat(void)
{
	return topology.mode == RINGLB_MODE_NAT ||
	       topology.mode == RINGLB_MODE_FULL_NAT;
}

bool is_tunnel(void)
{
	return topology.mode == RINGLB_MODE_IPIP ||
	       topology.mode == RINGLB_MODE_GUE;
}

static struct ringlb_endpoint offset_endpoint(struct ringlb_endpoint first,
					      u32 index)
{
	first.addr.s6_addr32[3] = htonl(ntohl(first.addr.s6_addr32[3]) + index);
	return first;
}

struct ringlb_endpoint get_vip(u32 index)
{
	return offset_endpoint(make_endpoint(topology.v6 ? "2001:db8:f::a" :
							   "203.0.113.10",
					     80),
			       index);
}

struct ringlb_endpoint get_client(u32 index)
{
	const char *first = topology.v6 ? "2001:db8:1::1" : "198.18.0.1";

	return offset_endpoint(make_endpoint(first, 40000 + index / 100000),
			       index % 100000);
}

struct ringlb_endpoint get_backend(u32 index)
{
	static const char *const first[2][2] = {
		{ "10.1.0.10", "2001:db8:b::a" },
		{ "10.2.0.10", "2001:db8:2::a" },
	};
	const char *addr =
		first[index >= ON_LINK_BACKEND_COUNT][topology.backends_v6];

	return offset_endpoint(make_endpoint(addr, is_nat() ? 8080 : 80),
			       index);
}

u32 get_client_index(struct ringlb_endpoint client)
{
	return get16(&client.addr.s6_addr[14]) - 1;
}

u32 get_backend_index(struct ringlb_endpoint backend)
{
	return get16(&backend.addr.s6_addr[14]) - 10;
}

struct ringlb_endpoint get_frame_backend(const struct frame *frame)
{
	return get_backend((u8)(frame->eth.ether_dhost[5] - 10));
}

struct in6_addr get_gateway_addr(enum side side)
{
	if (side == CLIENT)
		return make_endpoint(
			       topology.v6 ? "2001:db8:c::1" : "192.0.2.1", 0)
			.addr;
	return make_endpoint(
		       topology.backends_v6 ? "2001:db8:b::1" : "10.1.0.1", 0)
		.addr;
}

struct in6_addr get_router_addr(enum side side)
{
	struct ringlb_endpoint first = { .addr = get_gateway_addr(side) };

	return offset_endpoint(first, side == CLIENT ? 1 : 253).addr;
}
