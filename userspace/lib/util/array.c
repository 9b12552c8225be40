// SPDX-License-Identifier: GPL-2.0
/* Dynamic arrays that store a count and no capacity. */
#include <stdckdint.h>

#include "lib/util/array.h"

void *array_grow(void *array, size_t count, size_t element_size,
		 struct error *err)
{
	size_t capacity;

	/* The array is full only if @count is 0 or a power of 2. */
	if (count & (count - 1))
		return array;
	array = ckd_mul(&capacity, count, 2) ?
			nullptr :
			reallocarray(array, capacity ?: 1, element_size);
	if (!array)
		(void)error_set_no_memory(err);
	return array;
}
