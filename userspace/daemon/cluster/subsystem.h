/* SPDX-License-Identifier: GPL-2.0 */
/* The subsystem that shares flows with the other gateways of a cluster. */
#ifndef _RINGLBD_CLUSTER_SUBSYSTEM_H
#define _RINGLBD_CLUSTER_SUBSYSTEM_H

#include "daemon/core/subsystem.h"

extern const struct subsystem cluster_subsystem;

#endif /* _RINGLBD_CLUSTER_SUBSYSTEM_H */
