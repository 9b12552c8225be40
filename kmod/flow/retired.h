/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the address of a freed backend in the filter of backends, so that the
 * hooks still compare its packets with the records of flow/ended.h.
 *
 * The garbage collector calls these functions. While that is stopped, they need
 * &ringlb_net.mutex instead.
 */
#ifndef _RINGLB_FLOW_RETIRED_H
#define _RINGLB_FLOW_RETIRED_H

#include "base/netns.h"

int ringlb_retired_addr_add(struct ringlb_net *lb, const struct in6_addr *addr);
void ringlb_retired_addrs_expire(struct ringlb_net *lb, bool expire_all);

#endif /* _RINGLB_FLOW_RETIRED_H */
