/* SPDX-License-Identifier: GPL-2.0 */
/* The subsystem that handles GET /ready and notifies systemd. */
#ifndef _RINGLBD_HTTP_READINESS_H
#define _RINGLBD_HTTP_READINESS_H

#include "daemon/core/subsystem.h"

extern const struct subsystem readiness_subsystem;

#endif /* _RINGLBD_HTTP_READINESS_H */
