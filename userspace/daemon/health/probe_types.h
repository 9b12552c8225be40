/* SPDX-License-Identifier: GPL-2.0 */
/* Dispatches a probe to the implementation of its check type. */
#ifndef _RINGLBD_HEALTH_PROBE_TYPES_H
#define _RINGLBD_HEALTH_PROBE_TYPES_H

#include "probe.h"

/* The check's type must be neither CHECK_NONE nor CHECK_UNKNOWN. */
void probe_start(struct probe *probe);
/* Frees the pooled sockets and libcurl's state. No probe may be running. */
void probe_cleanup_all(void);

#endif /* _RINGLBD_HEALTH_PROBE_TYPES_H */
