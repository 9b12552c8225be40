/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reference count of the ringlb module. Each XDP program holds a reference,
 * which the kernel releases an RCU grace period after the program's last use.
 */
#ifndef _RINGLB_CLI_SYSTEM_MODULE_REFCOUNT_H
#define _RINGLB_CLI_SYSTEM_MODULE_REFCOUNT_H

#include <ringlb/env.h>

/* Returns 0 if the count cannot be read. */
long module_refcount_read(void);
/* Returns false if the count still exceeds @max_count after @timeout_ms. */
bool module_refcount_wait(long max_count, u32 timeout_ms);

#endif /* _RINGLB_CLI_SYSTEM_MODULE_REFCOUNT_H */
