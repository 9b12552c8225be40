/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Golden vectors of mapping 1, for the host's build of the ring and for the
 * module. Gateways of different versions agree only while these hold: never
 * change one.
 */
#ifndef GOLDEN_H
#define GOLDEN_H

#include <netinet/in.h>
#include <ringlb/netlink.h>
#include <stdint.h>

#define GOLDEN_BACKENDS 8
#define GOLDEN_FLOWS 10

struct golden_backend {
	const char *address;
	uint16_t port;
	uint32_t weight;
};

struct golden_flow {
	const char *client;
	uint16_t client_port, vip_port;
	uint64_t hash;
	uint32_t primary, secondary; /* indices into the backends */
};

struct golden_service {
	const char *name;
	uint8_t protocol;
	const char *vip;
	uint16_t port, port_max;
	enum ringlb_mode mode;
	enum ringlb_hash hash;
	const char *key; /* RINGLB_KEY_LEN bytes */
	/* In order of address, and ended by one without an address. */
	struct golden_backend backends[GOLDEN_BACKENDS];
	struct golden_flow flows[GOLDEN_FLOWS];
};

/* clang-format off */
static const struct golden_service golden_services[] = {
	{ "tcp4", IPPROTO_TCP, "203.0.113.10", 80, 80,
	  RINGLB_MODE_NAT, RINGLB_HASH_FLOW, "ringlb mapping 1", {
		{ "10.1.0.2", 8080, 1 },
		{ "10.1.0.3", 8080, 1 },
		{ "10.1.0.4", 8080, 1 },
		{ "10.1.0.5", 8080, 1 },
		{ "10.1.0.6", 8080, 1 },
		{ "10.1.0.7", 8080, 1 },
	}, {
		{ "198.51.100.35", 38327, 80, 0xc52fb267c83340b4, 0, 5 },
		{ "198.51.100.66", 8751, 80, 0xf2afa2132243aa5d, 2, 4 },
		{ "198.51.100.195", 30481, 80, 0x2692964e79dfbdc3, 5, 1 },
		{ "198.51.100.167", 25902, 80, 0xada25ef9614ba4ce, 4, 1 },
		{ "198.51.100.25", 32996, 80, 0xa192f13f94d6bbfe, 3, 4 },
		{ "198.51.100.229", 55796, 80, 0x2130b709faf1a2a1, 3, 0 },
		{ "198.51.100.111", 40833, 80, 0x74f4b303db70b399, 5, 3 },
		{ "198.51.100.179", 30212, 80, 0x4e1c0e1d677edabe, 0, 2 },
		{ "198.51.100.185", 53572, 80, 0x6b16c2b2ef5c3ddf, 1, 2 },
		{ "198.51.100.152", 62973, 80, 0x2314d18566cd0e07, 0, 3 },
	} },
	{ "udp4", IPPROTO_UDP, "203.0.113.10", 53, 53,
	  RINGLB_MODE_NAT, RINGLB_HASH_FLOW, "ringlb mapping 1", {
		{ "10.1.0.2", 53, 3 },
		{ "10.1.0.2", 5353, 6 },
		{ "10.1.0.2", 13568, 4 },
		{ "10.1.0.3", 53, 1 },
	}, {
		{ "198.51.100.231", 21827, 53, 0x1dff21e56742ce85, 3, 2 },
		{ "198.51.100.6", 2691, 53, 0x9b4fd14156aac4ee, 1, 3 },
		{ "198.51.100.241", 58776, 53, 0xbf9c678076f4a40c, 0, 1 },
		{ "198.51.100.176", 15219, 53, 0x8a0aadb3bd34bd88, 2, 0 },
		{ "198.51.100.186", 2927, 53, 0xf32dca1d2276b38f, 1, 3 },
		{ "198.51.100.196", 29721, 53, 0x1d16f20c72c0ffd3, 0, 1 },
		{ "198.51.100.142", 16299, 53, 0x5c155edd98a32da1, 0, 2 },
		{ "198.51.100.60", 45381, 53, 0xe6141a0634bbd6dd, 3, 2 },
		{ "198.51.100.195", 31144, 53, 0xf4246bec3c3a52c5, 1, 0 },
		{ "198.51.100.238", 2432, 53, 0x139b03dd273d5366, 0, 1 },
	} },
	{ "tcp6", IPPROTO_TCP, "2001:db8::10", 443, 443,
	  RINGLB_MODE_NAT, RINGLB_HASH_FLOW, "ringlb mapping 1", {
		{ "2001:db8:1::1:2", 443, 1 },
		{ "2001:db8:1::2:1", 443, 2 },
		{ "2001:db8:1::3", 8443, 20 },
		{ "2001:db8:1::4", 443, 17 },
	}, {
		{ "2001:db8:c::d66c", 61072, 443, 0xba0a32d119db74f2, 3, 2 },
		{ "2001:db8:c::2f98", 42269, 443, 0xc971ef4a9a5674c5, 2, 3 },
		{ "2001:db8:c::1ef3", 49726, 443, 0x2ffd75546e851a45, 2, 0 },
		{ "2001:db8:c::e545", 48307, 443, 0x28814e5d93a7e88a, 3, 2 },
		{ "2001:db8:c::81fa", 55421, 443, 0x1e7dffd8bc1c06a9, 2, 3 },
		{ "2001:db8:c::4daa", 19646, 443, 0xf8b319e11d2a0774, 3, 2 },
		{ "2001:db8:c::d8a1", 62687, 443, 0xe980b4defd5fe4b3, 2, 3 },
		{ "2001:db8:c::96c9", 56945, 443, 0xfe77ee67a41c2fec, 2, 3 },
		{ "2001:db8:c::7af1", 16932, 443, 0x187e3d7b1df6bf7b, 3, 2 },
		{ "2001:db8:c::6a11", 44588, 443, 0x0e9320018cbc15d8, 3, 2 },
	} },
	{ "source4", IPPROTO_TCP, "203.0.113.11", 25, 25,
	  RINGLB_MODE_NAT, RINGLB_HASH_SOURCE, "0123456789abcdef", {
		{ "10.2.0.1", 25, 65535 },
		{ "10.2.0.2", 25, 40000 },
		{ "10.2.0.3", 25, 4000 },
		{ "10.2.0.4", 25, 1 },
	}, {
		{ "198.51.100.94", 36990, 25, 0x12cdfb40d2621a6c, 0, 1 },
		{ "198.51.100.23", 29791, 25, 0x840dbe5714e84958, 0, 1 },
		{ "198.51.100.200", 11752, 25, 0xaece780d1c348f5a, 0, 1 },
		{ "198.51.100.95", 33116, 25, 0x4530bf70ac5b351a, 0, 1 },
		{ "198.51.100.121", 3873, 25, 0xc61cde22d6acc4f1, 1, 0 },
		{ "198.51.100.181", 56618, 25, 0x62469172644686bd, 0, 1 },
		{ "198.51.100.166", 12188, 25, 0x07c000e3f843eb24, 1, 0 },
		{ "198.51.100.129", 15896, 25, 0x4a80e56eb5db25d9, 0, 1 },
		{ "198.51.100.198", 14099, 25, 0x5f3e2db638e17b7e, 1, 0 },
		{ "198.51.100.104", 34694, 25, 0x43cd7d08ae911012, 1, 0 },
	} },
	{ "source6", IPPROTO_UDP, "2001:db8::11", 5060, 5060,
	  RINGLB_MODE_NAT, RINGLB_HASH_SOURCE, "ringlb mapping 1", {
		{ "2001:db8:2::1", 5060, 1 },
		{ "2001:db8:2::2", 5060, 2 },
		{ "2001:db8:2::3", 5060, 3 },
		{ "2001:db8:2::4", 5060, 4 },
	}, {
		{ "2001:db8:c::f3d5", 56563, 5060, 0xc4033032bcdeead0, 2, 3 },
		{ "2001:db8:c::758a", 60645, 5060, 0x048d290071859e61, 3, 1 },
		{ "2001:db8:c::a8c3", 36937, 5060, 0xff5940771b422285, 3, 1 },
		{ "2001:db8:c::623a", 52381, 5060, 0x015adef09f9858c1, 1, 2 },
		{ "2001:db8:c::84c9", 51971, 5060, 0x0f5d1d8a2b259847, 1, 2 },
		{ "2001:db8:c::6d15", 63264, 5060, 0x423fbd4ebdc256cb, 3, 2 },
		{ "2001:db8:c::7b2a", 58040, 5060, 0x2f9c69567707f80d, 2, 3 },
		{ "2001:db8:c::91ec", 37357, 5060, 0x53cf36329943f2f8, 3, 2 },
		{ "2001:db8:c::f0e7", 34101, 5060, 0xb73f40d3cb9bf3c2, 3, 0 },
		{ "2001:db8:c::7c25", 54327, 5060, 0x882d18dc900df12c, 2, 3 },
	} },
	{ "range4", IPPROTO_TCP, "203.0.113.12", 8000, 8100,
	  RINGLB_MODE_NAT, RINGLB_HASH_FLOW, "0123456789abcdef", {
		{ "10.3.0.1", 0, 100 },
		{ "10.3.0.2", 0, 100 },
		{ "10.3.0.3", 0, 100 },
		{ "10.3.0.4", 0, 100 },
		{ "10.3.0.5", 0, 100 },
	}, {
		{ "198.51.100.107", 23704, 8000, 0x96c16c0c4f2a158b, 3, 2 },
		{ "198.51.100.138", 36420, 8079, 0x3d1d51f51e647d91, 2, 4 },
		{ "198.51.100.202", 41161, 8042, 0x8900b9d36e5565f2, 4, 0 },
		{ "198.51.100.118", 40336, 8003, 0x3f8c296d9eb2ffb2, 1, 3 },
		{ "198.51.100.206", 16071, 8081, 0x800127828ba844c5, 1, 2 },
		{ "198.51.100.46", 37118, 8074, 0x2b9273eee2386cf8, 1, 0 },
		{ "198.51.100.47", 57451, 8011, 0x94bf58d68b197a1f, 1, 4 },
		{ "198.51.100.205", 37136, 8032, 0xaef0ff71c7b62431, 4, 2 },
		{ "198.51.100.9", 56188, 8086, 0x57fd5d2082fc0b86, 3, 4 },
		{ "198.51.100.19", 6478, 8002, 0x2b4ace5744cc8ceb, 1, 2 },
	} },
	{ "mixed6", IPPROTO_UDP, "2001:db8::12", 1, 65535,
	  RINGLB_MODE_IPIP, RINGLB_HASH_FLOW, "0123456789abcdef", {
		{ "10.4.0.1", 0, 2 },
		{ "10.4.0.2", 0, 1 },
		{ "2001:db8:4::1", 0, 2 },
		{ "2001:db8:4::2", 0, 1 },
	}, {
		{ "2001:db8:c::73f8", 1978, 49424, 0x3c7c8ae10c974098, 0, 1 },
		{ "2001:db8:c::c16f", 19452, 16356, 0x0e4e6a42d6847626, 2, 1 },
		{ "2001:db8:c::44c6", 8199, 52252, 0xe1fc1cba325b4566, 1, 2 },
		{ "2001:db8:c::9ff4", 13122, 22573, 0x66ab4c3093f659cb, 2, 0 },
		{ "2001:db8:c::4a51", 5579, 10976, 0x5158a8ca5af1bb09, 2, 0 },
		{ "2001:db8:c::28de", 17749, 34563, 0x472b9b65f2b73a84, 0, 3 },
		{ "2001:db8:c::f3b4", 12043, 43035, 0x95c9f246a1152411, 2, 3 },
		{ "2001:db8:c::45de", 43504, 46635, 0x0deb0da324cd3815, 3, 0 },
		{ "2001:db8:c::4b64", 30823, 46048, 0xf8a0c036c79181d4, 2, 3 },
		{ "2001:db8:c::526f", 33562, 31050, 0xe9d5bc5303bf3caf, 3, 0 },
	} },
};

/* clang-format on */

#define GOLDEN_SERVICES (sizeof(golden_services) / sizeof(golden_services[0]))

#endif /* GOLDEN_H */
