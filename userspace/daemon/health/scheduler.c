// SPDX-License-Identifier: GPL-2.0
/*
 * Spreads probes evenly over their interval, and queues those that would exceed
 * the limit on file descriptors.
 */
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "daemon/core/metrics_writer.h"
#include "lib/util/clock.h"
#include "probe_types.h"
#include "scheduler.h"

/* Phases are multiples of this, so that many probes share each wakeup. */
static constexpr u32 TICK_MS = 20;
/* For pooled sockets, netlink, HTTP clients, the cluster and certificates. */
static constexpr u32 RESERVED_FDS = PROBE_MAX_POOLED_SOCKETS + 96;
static constexpr u32 ERROR_LOG_INTERVAL_MS = 60000;
static constexpr u32 MAX_LOGGED_REASONS = 16; /* per interval */

static_assert(!offsetof(struct probe_task, probe),
	      "on_probe_done() casts a probe to its task");

static TAILQ_HEAD(, probe_task) queue = TAILQ_HEAD_INITIALIZER(queue);
static struct event *queue_timer;
static u64 nr_running, max_running, nr_queued;
static u64 result_counts[NR_PROBE_RESULTS];

static const struct check *get_check(const struct probe_task *task)
{
	return &task->probe.service->check;
}

/* Returns the first time after @time_ms that matches the task's phase. */
static u64 get_next_start(const struct probe_task *task, u64 time_ms)
{
	u32 interval = get_check(task)->interval;

	return time_ms + interval - (time_ms + task->phase_ms) % interval;
}

static void schedule_next_probe(struct probe_task *task, u64 now)
{
	task->state = TASK_IDLE;
	arm_timer(&task->timer, task->due_ms > now ? task->due_ms - now : 0);
}

static void run_task(struct probe_task *task)
{
	u64 now = get_monotonic_ms();

	nr_running++;
	task->state = TASK_RUNNING;
	task->due_ms = get_next_start(task, MAX(now, task->due_ms));
	task->deadline_ms = now + get_check(task)->timeout;
	arm_timer(&task->timer, get_check(task)->timeout);
	probe_start(&task->probe);
}

static void dequeue_task(struct probe_task *task)
{
	TAILQ_REMOVE(&queue, task, queue_node);
	nr_queued--;
}

static void run_queued_tasks(evutil_socket_t, short, void *)
{
	struct probe_task *task;

	while (nr_running < max_running && (task = TAILQ_FIRST(&queue))) {
		dequeue_task(task);
		run_task(task);
	}
}

static void release_fd_slot(void)
{
	nr_running--;
	if (nr_queued)
		arm_timer(queue_timer, 0);
}

/* Limits the rate per reason, so that a lasting error hides no other error. */
static bool claim_log_slot(const char *reason, u64 now)
{
	static struct log_slot {
		u64 expiry_ms;
		char reason[RINGLB_REASON_SIZE];
	} slots[MAX_LOGGED_REASONS];
	struct log_slot *free_slot = nullptr;

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		if (now >= slots[i].expiry_ms)
			free_slot = &slots[i];
		else if (!strcmp(slots[i].reason, reason))
			return false;
	}
	if (!free_slot)
		return false;
	free_slot->expiry_ms = now + ERROR_LOG_INTERVAL_MS;
	snprintf(free_slot->reason, sizeof(free_slot->reason), "%s", reason);
	return true;
}

static void log_probe_error(const struct probe *probe, const char *reason,
			    u64 now)
{
	if (!claim_log_slot(reason, now))
		return;
	log_line(LOG_WARNING, "%s: cannot probe %s, health unchanged: %s",
		 probe->service->name, endpoint_format(&probe->peer).s, reason);
}

static void advance_next_probe(struct probe_task *task, u32 advance_ms)
{
	u32 interval = get_check(task)->interval;
	u32 step = advance_ms / TICK_MS * TICK_MS;

	task->phase_ms = (task->phase_ms + step) % interval;
	task->due_ms -= step;
}

static void on_probe_done(struct probe *probe, enum probe_result result,
			  const char *reason)
{
	struct probe_task *task = (struct probe_task *)probe;
	bool passed = result == PROBE_PASSED;
	u64 now = get_monotonic_ms();

	result_counts[result]++;
	release_fd_slot();
	if (result == PROBE_INCONCLUSIVE)
		log_probe_error(probe, reason, now);
	else
		advance_next_probe(task, task->on_result(task, passed, reason));
	schedule_next_probe(task, now);
}

/*
 * libevent caches the time during a callback, so the timer can expire before
 * the deadline. If it expires long after, ringlbd itself was too slow, and the
 * backend may have replied in time.
 */
static void handle_timeout(struct probe_task *task)
{
	u32 timeout = get_check(task)->timeout;
	struct probe *probe = &task->probe;
	u64 now = get_monotonic_ms();

	if (now < task->deadline_ms)
		arm_timer(&task->timer, task->deadline_ms - now);
	else if (now > task->deadline_ms + MAX(timeout / 2, TICK_MS))
		probe_finish_error(probe, PROBE_INCONCLUSIVE,
				   "ringlbd's event loop stalled");
	else
		probe_finish_error(probe, PROBE_FAILED,
				   "timed out: no %s in %s", probe->waiting_for,
				   duration_format(timeout).s);
}

static void on_task_timer(evutil_socket_t, short, void *arg)
{
	struct probe_task *task = arg;

	if (task->state == TASK_RUNNING) {
		handle_timeout(task);
	} else if (nr_queued || nr_running == max_running) {
		task->state = TASK_QUEUED;
		TAILQ_INSERT_TAIL(&queue, task, queue_node);
		nr_queued++;
	} else {
		run_task(task);
	}
}

void scheduler_add_task(struct probe_task *task, bool probe_now)
{
	static u64 next_early_start_ms;
	static u32 phase_fraction; /* of the interval, in units of 2^-32 */
	u64 now = get_monotonic_ms();

	/* Steps of the golden ratio spread any number of phases evenly. */
	phase_fraction += 0x9e3779b9;
	task->phase_ms = (u64)phase_fraction * get_check(task)->interval >> 32;
	task->phase_ms -= task->phase_ms % TICK_MS;
	task->due_ms = get_next_start(task, now);
	/* At most one probe per millisecond starts ahead of its phase. */
	if (probe_now && next_early_start_ms < task->due_ms) {
		task->due_ms = MAX(now, next_early_start_ms);
		next_early_start_ms = task->due_ms + 1;
	}
	task->probe.on_done = on_probe_done;
	evtimer_assign(&task->timer, event_loop, on_task_timer, task);
	schedule_next_probe(task, now);
}

void scheduler_remove_task(struct probe_task *task)
{
	event_del(&task->timer);
	switch (task->state) {
	case TASK_IDLE:
		break;
	case TASK_QUEUED:
		dequeue_task(task);
		break;
	case TASK_RUNNING:
		probe_cancel(&task->probe);
		release_fd_slot();
		break;
	}
}

void scheduler_write_metrics(struct evbuffer *out)
{
	static const char *const labels[NR_PROBE_RESULTS] = {
		[PROBE_PASSED] = "passed",
		[PROBE_FAILED] = "failed",
		[PROBE_INCONCLUSIVE] = "void",
	};

	metrics_write_family(
		out, "probes_total",
		"Probes by result; void means an error on the gateway.");
	for (u32 i = 0; i < NR_PROBE_RESULTS; i++)
		metrics_write_sample(out, "probes_total", result_counts[i],
				     "result", labels[i], nullptr);
	metrics_write_scalar(out, "probes_running", "Probes in progress.",
			     nr_running);
	metrics_write_scalar(out, "probes_queued",
			     "Probes delayed by the file descriptor limit.",
			     nr_queued);
}

int scheduler_init(struct error *err)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur <= RESERVED_FDS)
		return error_set_failed(
			err,
			"needs more than %u open files, but \"ulimit -n\" is %u",
			RESERVED_FDS, (u32)limit.rlim_cur);
	max_running = limit.rlim_cur - RESERVED_FDS;
	queue_timer = create_timer(run_queued_tasks);
	return 0;
}

void scheduler_exit(void)
{
	probe_cleanup_all();
	event_free(queue_timer);
}
