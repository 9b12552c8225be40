/* SPDX-License-Identifier: GPL-2.0 */
/* The monotonic clock. */
#ifndef _RINGLB_LIB_UTIL_CLOCK_H
#define _RINGLB_LIB_UTIL_CLOCK_H

#include <ringlb/env.h>

u64 get_monotonic_ms(void);

#endif /* _RINGLB_LIB_UTIL_CLOCK_H */
