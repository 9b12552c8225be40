/* SPDX-License-Identifier: GPL-2.0 */
/* The properties of each forwarding mode, for the module and for userspace. */
#ifndef _RINGLB_MODE_H
#define _RINGLB_MODE_H

#include <ringlb/env.h>
#include <ringlb/netlink.h>

enum ringlb_encap {
	RINGLB_ENCAP_NONE,
	RINGLB_ENCAP_IPIP,
	RINGLB_ENCAP_GUE,
};

/**
 * struct ringlb_mode_info - how a forwarding mode treats a flow
 * @name: on the command line and in YAML
 * @dnat: the destination becomes the backend's address and port, and replies
 *	return through the gateway. Otherwise the mode is direct server return
 *	(DSR), and the backend's port must be the service's.
 * @snat: the source becomes an address of the gateway
 * @requires_on_link: the route to a backend must have no gateway
 * @allows_other_family: a backend's address family may differ from the VIP's
 * @encap: the outer headers of a packet toward the backend
 */
struct ringlb_mode_info {
	const char *name;
	bool dnat;
	bool snat;
	bool requires_on_link;
	bool allows_other_family;
	enum ringlb_encap encap;
};

/* One row for each mode: X(ID, name, initializers of ringlb_mode_info). */
/* clang-format off */
#define RINGLB_MODES(X)							       \
	X(NAT, "nat", .dnat = true)					       \
	X(FULL_NAT, "full-nat", .dnat = true, .snat = true)		       \
	X(DIRECT, "direct", .requires_on_link = true)			       \
	X(IPIP, "ipip", .encap = RINGLB_ENCAP_IPIP,			       \
	  .allows_other_family = true)					       \
	X(GUE, "gue", .encap = RINGLB_ENCAP_GUE, .allows_other_family = true)

#define RINGLB_MODE_ROW(id, keyword, ...)				       \
	[RINGLB_MODE_##id] = { .name = (keyword), __VA_ARGS__ },
/* clang-format on */

static const struct ringlb_mode_info ringlb_modes[] = {
	RINGLB_MODES(RINGLB_MODE_ROW) /* indexed by enum ringlb_mode */
};

#define RINGLB_NR_MODES (sizeof(ringlb_modes) / sizeof(struct ringlb_mode_info))

static inline const struct ringlb_mode_info *
ringlb_mode_get_info(enum ringlb_mode mode)
{
	return &ringlb_modes[mode];
}

#endif /* _RINGLB_MODE_H */
