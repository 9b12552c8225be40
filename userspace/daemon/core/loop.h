/* SPDX-License-Identifier: GPL-2.0 */
/* The libevent loop in which all of ringlbd runs, except for jobs (job.h). */
#ifndef _RINGLBD_CORE_LOOP_H
#define _RINGLBD_CORE_LOOP_H

#include <event2/event.h>
#include <ringlb/env.h>

extern struct event_base *event_loop;

/* Sets @timer to expire after @delay_ms, replacing any earlier timeout. */
void arm_timer(struct event *timer, u64 delay_ms);
/* Like arm_timer(), for a CLOCK_MONOTONIC time that may be in the past. */
void arm_timer_at(struct event *timer, u64 time_ms);

/* Returns a timer that is not armed. Free it with event_free(). */
[[nodiscard]] struct event *create_timer(event_callback_fn callback);
/* Calls @callback whenever @fd is readable, until event_free(). */
[[nodiscard]] struct event *watch_readable(int fd, event_callback_fn callback);

#endif /* _RINGLBD_CORE_LOOP_H */
