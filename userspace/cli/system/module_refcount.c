// SPDX-License-Identifier: GPL-2.0
/* Polls the module's reference count in sysfs. */
#include "cli/system/module_refcount.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/util/clock.h"

constexpr useconds_t POLL_INTERVAL_US = 5000;

long module_refcount_read(void)
{
	FILE *file = fopen("/sys/module/ringlb/refcnt", "re");
	long count = 0;
	char line[32];

	if (!file)
		return 0;
	if (fgets(line, sizeof(line), file))
		count = strtol(line, nullptr, 10);
	fclose(file);
	return count;
}

bool module_refcount_wait(long max_count, u32 timeout_ms)
{
	const u64 deadline = get_monotonic_ms() + timeout_ms;
	long count;

	while ((count = module_refcount_read()) > 0 && count > max_count) {
		if (get_monotonic_ms() >= deadline)
			return false;
		usleep(POLL_INTERVAL_US);
	}
	return true;
}
