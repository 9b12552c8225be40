/* SPDX-License-Identifier: GPL-2.0 */
/* The implementation of the "tcp" and "http" check types. */
#ifndef _RINGLBD_HEALTH_PROBE_TCP_H
#define _RINGLBD_HEALTH_PROBE_TCP_H

#include "probe.h"

extern const struct probe_ops tcp_probe_ops;

#endif /* _RINGLBD_HEALTH_PROBE_TCP_H */
