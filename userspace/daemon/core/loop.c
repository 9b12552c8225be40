// SPDX-License-Identifier: GPL-2.0
/* The event loop, and helpers for its timers and read events. */
#include "lib/util/clock.h"
#include "log.h"
#include "loop.h"

struct event_base *event_loop;

void arm_timer(struct event *timer, u64 delay_ms)
{
	event_add(timer,
		  &(struct timeval){ .tv_sec = delay_ms / 1000,
				     .tv_usec = delay_ms % 1000 * 1000 });
}

void arm_timer_at(struct event *timer, u64 time_ms)
{
	u64 now = get_monotonic_ms();

	arm_timer(timer, time_ms > now ? time_ms - now : 0);
}

struct event *create_timer(event_callback_fn callback)
{
	return check_alloc(evtimer_new(event_loop, callback, nullptr));
}

struct event *watch_readable(int fd, event_callback_fn callback)
{
	struct event *event = check_alloc(event_new(
		event_loop, fd, EV_READ | EV_PERSIST, callback, nullptr));

	event_add(event, nullptr);
	return event;
}
