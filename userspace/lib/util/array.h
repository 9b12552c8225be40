/* SPDX-License-Identifier: GPL-2.0 */
/* Dynamic arrays that store a count and no capacity. */
#ifndef _RINGLB_LIB_UTIL_ARRAY_H
#define _RINGLB_LIB_UTIL_ARRAY_H

#include "lib/util/error.h"

/*
 * Returns @array, reallocated if necessary to hold @count + 1 elements. The
 * capacity is @count rounded up to a power of 2, so only this function may
 * allocate @array. On error returns nullptr, and @array remains valid.
 */
[[nodiscard]] void *array_grow(void *array, size_t count, size_t element_size,
			       struct error *err);

#endif /* _RINGLB_LIB_UTIL_ARRAY_H */
