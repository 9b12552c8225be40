/* SPDX-License-Identifier: GPL-2.0 */
/* Logging to standard error, and the allocation check that logs and exits. */
#ifndef _RINGLBD_CORE_LOG_H
#define _RINGLBD_CORE_LOG_H

#include <syslog.h>

#include "lib/util/error.h"

/* Logs one line; @fmt has no newline. @priority is LOG_ERR to LOG_INFO. */
__printf(2, 3) void log_line(int priority, const char *fmt, ...);

/*
 * Returns @ptr, or exits if it is null. The kernel holds all durable state, so
 * a restart of ringlbd loses none.
 */
[[gnu::returns_nonnull]] void *check_alloc(void *ptr);

#endif /* _RINGLBD_CORE_LOG_H */
