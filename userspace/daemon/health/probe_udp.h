/* SPDX-License-Identifier: GPL-2.0 */
/* The implementation of the "udp" check type. */
#ifndef _RINGLBD_HEALTH_PROBE_UDP_H
#define _RINGLBD_HEALTH_PROBE_UDP_H

#include "probe.h"

extern const struct probe_ops udp_probe_ops;

#endif /* _RINGLBD_HEALTH_PROBE_UDP_H */
