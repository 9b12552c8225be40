/* SPDX-License-Identifier: GPL-2.0 */
/* Looks up routes over rtnetlink, as `ip route get` does. */
#ifndef _RINGLB_CLI_DOCTOR_ROUTE_LOOKUP_H
#define _RINGLB_CLI_DOCTOR_ROUTE_LOOKUP_H

#include <linux/rtnetlink.h>
#include <netlink/netlink.h>

#include "lib/util/text.h"

struct route {
	u8 type; /* RTN_*; RTN_UNSPEC if there is no route */
	bool has_gateway;
	u32 ifindex; /* of the output interface */
	struct in6_addr source; /* that the host's own connections would use */
};

/* Returns a socket to release with nl_socket_free(), or null on error. */
[[nodiscard]] struct nl_sock *route_open_socket(struct error *err);
/* @vrf_ifindex is 0 outside any VRF. */
[[nodiscard]] int route_look_up(struct nl_sock *sock,
				const struct in6_addr *destination,
				u32 vrf_ifindex, struct route *route,
				struct error *err);
/*
 * Looks up the route of a reply from @vip, which must be local. For a null
 * @client, it is the route to a distant host: normally the default route.
 */
[[nodiscard]] int route_look_up_reply(struct nl_sock *sock,
				      const struct in6_addr *vip,
				      const struct in6_addr *client,
				      u32 vrf_ifindex, struct route *route,
				      struct error *err);

static inline bool route_is_usable(const struct route *route)
{
	return route->type == RTN_UNICAST || route->type == RTN_LOCAL;
}

#endif /* _RINGLB_CLI_DOCTOR_ROUTE_LOOKUP_H */
