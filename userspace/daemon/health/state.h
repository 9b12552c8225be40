/* SPDX-License-Identifier: GPL-2.0 */
/* The subsystem that runs health checks and sets the backends' health. */
#ifndef _RINGLBD_HEALTH_STATE_H
#define _RINGLBD_HEALTH_STATE_H

#include "daemon/core/subsystem.h"

extern const struct subsystem health_subsystem;

#endif /* _RINGLBD_HEALTH_STATE_H */
