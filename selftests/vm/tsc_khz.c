// SPDX-License-Identifier: GPL-2.0
/*
 * Print the frequency of the time stamp counter in kHz. An emulated guest reads
 * the host's counter. On a busy host, the guest's own calibration can be wrong
 * by a large factor, which would scale every timeout.
 */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

constexpr uint64_t MAX_READ_TICKS = 50000;
constexpr useconds_t INTERVAL_US = 50000;

struct sample {
	uint64_t ticks;
	uint64_t ns;
};

/* Read both clocks; retry if the thread was preempted between the reads. */
static struct sample read_clocks(void)
{
	struct timespec now;
	uint64_t ticks;

	do {
		ticks = __builtin_ia32_rdtsc();
		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	} while (__builtin_ia32_rdtsc() - ticks > MAX_READ_TICKS);

	return (struct sample){ ticks, now.tv_sec * 1000000000 + now.tv_nsec };
}

int main(void)
{
	struct sample start = read_clocks(), end;

	usleep(INTERVAL_US);
	end = read_clocks();
	printf("%.0f\n", 1e6 * (end.ticks - start.ticks) / (end.ns - start.ns));
	return 0;
}
