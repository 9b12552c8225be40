// SPDX-License-Identifier: GPL-2.0
/*
 * Samples the instruction pointer while nic_is_timing() is true. With QEMU's
 * -icount, a timer interrupts at an exact instruction, so there is no skid.
 */
#include <linux/hrtimer.h>
#include <linux/irq.h>
#include <linux/ptrace.h>
#include <linux/sort.h>

#include "nic.h"
#include "profile.h"

#define PERIOD_NS 2048

static unsigned long samples[1 << 16];
static struct hrtimer timer;
static u32 nr_samples;

static enum hrtimer_restart record_sample(struct hrtimer *unused)
{
	if (nr_samples == ARRAY_SIZE(samples))
		return HRTIMER_NORESTART;
	if (nic_is_timing() && get_irq_regs())
		samples[nr_samples++] = instruction_pointer(get_irq_regs());
	hrtimer_set_expires(&timer,
			    ktime_get() + PERIOD_NS +
				    get_random_u32_below(2 * PERIOD_NS));
	return HRTIMER_RESTART;
}

static int compare_addresses(const void *a, const void *b)
{
	unsigned long x = *(unsigned long *)a, y = *(unsigned long *)b;

	return (x > y) - (x < y);
}

void profile_start(void)
{
	nr_samples = 0;
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	timer.function = record_sample;
	hrtimer_start(&timer, PERIOD_NS, HRTIMER_MODE_REL_HARD);
}

void profile_stop(void)
{
	hrtimer_cancel(&timer);
	sort(samples, nr_samples, sizeof(*samples), compare_addresses, NULL);
}

/* Print "SAMPLE_COUNT SYMBOL+OFFSET" for each sampled address. */
int profile_show(struct seq_file *file, void *unused)
{
	for (u32 i = 1, first = 0; i <= nr_samples; i++) {
		if (i < nr_samples && samples[i] == samples[first])
			continue;
		seq_printf(file, "%u %pS\n", i - first, (void *)samples[first]);
		first = i;
	}
	return 0;
}
