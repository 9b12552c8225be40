/* SPDX-License-Identifier: GPL-2.0 */
/* The subsystem that handles GET /metrics. */
#ifndef _RINGLBD_HTTP_METRICS_H
#define _RINGLBD_HTTP_METRICS_H

#include "daemon/core/subsystem.h"

extern const struct subsystem metrics_subsystem;

#endif /* _RINGLBD_HTTP_METRICS_H */
