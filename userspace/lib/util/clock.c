// SPDX-License-Identifier: GPL-2.0
/* The monotonic clock. */
#include <time.h>

#include "lib/util/clock.h"

u64 get_monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}
