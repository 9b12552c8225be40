/* SPDX-License-Identifier: GPL-2.0 */
/* Runs each backend's probe once per interval, and enforces its timeout. */
#ifndef _RINGLBD_HEALTH_SCHEDULER_H
#define _RINGLBD_HEALTH_SCHEDULER_H

#include <event2/buffer.h>
#include <event2/event_struct.h>
#include <sys/queue.h>

#include "probe.h"

enum probe_task_state : u8 {
	TASK_IDLE, /* @timer expires at @due_ms */
	TASK_QUEUED, /* waiting for a file descriptor */
	TASK_RUNNING, /* @timer expires at @deadline_ms */
};

/* A periodic probe. Times are CLOCK_MONOTONIC. */
struct probe_task {
	struct probe probe; /* the owner sets @service and @peer */
	/*
	 * The owner's callback for each conclusive result. Returns by how many
	 * milliseconds to advance the next probe: less than the interval.
	 */
	u32 (*on_result)(struct probe_task *task, bool passed,
			 const char *reason);

	TAILQ_ENTRY(probe_task) queue_node;
	enum probe_task_state state;
	struct event timer;
	u32 phase_ms; /* the task's offset within the interval */
	u64 due_ms, deadline_ms;
};

[[nodiscard]] int scheduler_init(struct error *err);
void scheduler_exit(void);

/* With @probe_now, the first probe does not wait for the task's phase. */
void scheduler_add_task(struct probe_task *task, bool probe_now);
void scheduler_remove_task(struct probe_task *task);
void scheduler_write_metrics(struct evbuffer *out);

#endif /* _RINGLBD_HEALTH_SCHEDULER_H */
