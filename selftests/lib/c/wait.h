/* SPDX-License-Identifier: GPL-2.0 */
/* A monotonic clock, and polling with a timeout. */
#ifndef TEST_WAIT_H
#define TEST_WAIT_H

#include <time.h>
#include <unistd.h>

/* The longest wait of any case is for a 10 s timeout of the module. */
constexpr int WAIT_TIMEOUT_SECONDS = 25;
constexpr int WAIT_INTERVAL_US = 20'000;

static inline double get_monotonic_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Polls @condition. Evaluates to false if WAIT_TIMEOUT_SECONDS pass first. */
#define wait_until(condition)                                           \
	({                                                              \
		double deadline =                                       \
			get_monotonic_seconds() + WAIT_TIMEOUT_SECONDS; \
		bool satisfied;                                         \
		while (!(satisfied = (condition)) &&                    \
		       get_monotonic_seconds() < deadline)              \
			usleep(WAIT_INTERVAL_US);                       \
		satisfied;                                              \
	})

#endif /* TEST_WAIT_H */
