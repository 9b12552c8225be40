/* SPDX-License-Identifier: GPL-2.0 */
/* The implementation of the "https" check type. */
#ifndef _RINGLBD_HEALTH_PROBE_HTTPS_H
#define _RINGLBD_HEALTH_PROBE_HTTPS_H

#include "probe.h"

extern const struct probe_ops https_probe_ops;

#endif /* _RINGLBD_HEALTH_PROBE_HTTPS_H */
