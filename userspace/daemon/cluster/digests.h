/* SPDX-License-Identifier: GPL-2.0 */
/* The digests by which gateways compare their services and backends. */
#ifndef _RINGLBD_CLUSTER_DIGESTS_H
#define _RINGLBD_CLUSTER_DIGESTS_H

#include "daemon/directory/node.h"
#include "lib/model/service.h"

/*
 * Adds (@sign 1) or subtracts (@sign -1) the terms of @service. Each digest is
 * a sum over the services, so a change rehashes only one service.
 */
void digests_update(u64 digests[static NR_DIGESTS],
		    const struct service *service, int sign);

#endif /* _RINGLBD_CLUSTER_DIGESTS_H */
