/* SPDX-License-Identifier: GPL-2.0 */
/* A service's identity and its options. */
#ifndef _RINGLB_SERVICE_OPTIONS_H
#define _RINGLB_SERVICE_OPTIONS_H

#include <linux/if.h>
#include <linux/overflow.h>
#include <ringlb/netlink.h>

#include "base/addr.h"
#include "scheduler/scheduler.h"

/* The packets that a service matches. Its ports are in host byte order. */
struct ringlb_service_key {
	struct in6_addr vip;
	int vrf; /* the ifindex of the VRF device, or 0 */
	u16 port_min, port_max;
	u8 proto;
	bool v6;
};

/*
 * The netlink attributes of the same names. Unused bytes are zero, so that two
 * sets of options can be compared with memcmp().
 */
struct ringlb_options {
	enum ringlb_mode mode;
	enum ringlb_scheduler scheduler;
	enum ringlb_hash hash;
	enum ringlb_when_all_down when_all_down;
	enum ringlb_firewall firewall;
	enum ringlb_on_down on_down;
	u32 failback;
	u32 idle_timeout;
	u32 slow_start;
	__be16 gue_port;
	u16 nr_sources;
	u8 hash_key[RINGLB_KEY_LEN];
	char name[RINGLB_NAME_SIZE];
	char vrf[IFNAMSIZ];
	struct in6_addr sources[RINGLB_MAX_SOURCES];
	u32 check_len;
	u8 check[];
};

static inline size_t ringlb_options_size(const struct ringlb_options *options)
{
	return struct_size(options, check, options->check_len);
}

static inline bool ringlb_key_is_range(const struct ringlb_service_key *key)
{
	return key->port_min != key->port_max;
}

static inline bool ringlb_key_equal(const struct ringlb_service_key *a,
				    const struct ringlb_service_key *b)
{
	return ipv6_addr_equal(&a->vip, &b->vip) && a->vrf == b->vrf &&
	       a->proto == b->proto && a->port_min == b->port_min &&
	       a->port_max == b->port_max;
}

#endif /* _RINGLB_SERVICE_OPTIONS_H */
