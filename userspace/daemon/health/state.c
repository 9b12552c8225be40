// SPDX-License-Identifier: GPL-2.0
/*
 * Derives each backend's health from probe results, and commits it to the
 * module.
 *
 * The module's value is authoritative. This file only counts the consecutive
 * results that contradict it. So a restart of ringlbd changes no health, and
 * health that an operator sets holds for "rise" or "fall" probes.
 *
 * A commit rebuilds rings, so it runs as a job while probes continue.
 */
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <sys/param.h>

#include "daemon/core/config_cache.h"
#include "daemon/core/job.h"
#include "daemon/core/log.h"
#include "daemon/core/loop.h"
#include "lib/schema/tables.h"
#include "lib/util/clock.h"
#include "scheduler.h"
#include "state.h"

/* The longest time for which unchecked backends delay readiness. */
static constexpr u32 INITIAL_CHECK_TIMEOUT_MS = 30000;
static constexpr u32 MIN_COMMIT_INTERVAL_MS = 20;
/* The time to rebuild a ring on a slow and busy CPU, for each of its backends. */
static constexpr u32 REBUILD_US_PER_BACKEND = 100;

/* A copy of a target's state, for the commit job. */
struct health_change {
	struct target *target; /* null once the target is removed */
	char service[RINGLB_NAME_SIZE];
	struct ringlb_endpoint backend;
	enum ringlb_health health;
	char reason[RINGLB_REASON_SIZE];
};

/* A backend of a service that has a check. */
struct target {
	struct probe_task task;
	const struct backend *backend; /* belongs to @task.probe.service */

	/* Equals @backend->health, unless @dirty or @change is set. */
	enum ringlb_health health;
	char reason[RINGLB_REASON_SIZE];
	u32 streak; /* consecutive results that contradict @health */
	bool dirty; /* on @dirty_targets: @health or @reason is uncommitted */
	struct health_change *change; /* in the running commit, or null */
	u32 failing_ring_size; /* this target's term of @failing_ring_sizes */

	TAILQ_ENTRY(target) dirty_node;
};

static_assert(!offsetof(struct target, task),
	      "record_probe_result() casts a task to its target");

static void *targets; /* a tsearch(3) tree */
static TAILQ_HEAD(,
		  target) dirty_targets = TAILQ_HEAD_INITIALIZER(dirty_targets);
static u32 nr_targets;
/* Over the targets with failures that count toward "fall": their services' sizes. */
static u64 failing_ring_sizes;

static struct {
	struct job job;
	struct event *timer;
	bool urgent; /* a dirty target has gone down */
	u64 start_ms, end_ms; /* of the last commit */

	/* The job owns these while it runs, except for each change's @target. */
	struct client *client;
	struct health_change *changes;
	u32 nr_changes;
	struct error err; /* zero after a success */
} commit;

static u64 initial_check_deadline_ms; /* 0 once no backend is unchecked */

static const struct service *get_service(const struct target *target)
{
	return target->task.probe.service;
}

static int compare_targets(const void *left, const void *right)
{
	const struct target *a = left, *b = right;

	return strcmp(get_service(a)->name, get_service(b)->name) ?:
		       ringlb_endpoint_cmp(&a->backend->endpoint,
					   &b->backend->endpoint);
}

static struct target *find_target(const struct service *service,
				  const struct backend *backend)
{
	struct target key = { .task.probe.service = service,
			      .backend = backend };
	struct target **node = tfind(&key, &targets, compare_targets);

	return node ? *node : nullptr;
}

/* Returns why this version cannot run the check of @service, or nullptr. */
static const char *get_unsupported_reason(const struct service *service)
{
	if (service->check.type == CHECK_UNKNOWN || *service->check.unknown)
		return "its check needs a newer ringlbd";
	if (service_has_range(service) && !service->check.port)
		return "a range of ports needs check-port";
	return nullptr;
}

static bool has_check(const struct service *service)
{
	return service && service->check.type != CHECK_NONE;
}

/*
 * A commit holds the module's mutex. Unless a backend has gone down, the next one
 * is delayed by three times the last one's duration, which leaves most of the
 * time to other requests and makes larger batches.
 */
static void schedule_commit(void)
{
	u64 delay_ms = MIN_COMMIT_INTERVAL_MS;

	if (commit.job.running || TAILQ_EMPTY(&dirty_targets))
		return;
	if (!commit.urgent)
		delay_ms += 3 * (commit.end_ms - commit.start_ms);
	arm_timer_at(commit.timer, commit.end_ms + delay_ms);
}

static void mark_dirty(struct target *target)
{
	if (!target->dirty)
		TAILQ_INSERT_TAIL(&dirty_targets, target, dirty_node);
	target->dirty = true;
}

static void set_streak(struct target *target, u32 streak)
{
	bool failing = streak && target->health != RINGLB_HEALTH_DOWN;

	target->streak = streak;
	failing_ring_sizes -= target->failing_ring_size;
	target->failing_ring_size = failing ? get_service(target)->nr_backends :
					      0;
	failing_ring_sizes += target->failing_ring_size;
}

static void set_health(struct target *target, enum ringlb_health health,
		       const char *reason)
{
	bool goes_down = health == RINGLB_HEALTH_DOWN &&
			 target->health != RINGLB_HEALTH_DOWN;
	/* Arming the timer again would postpone one that is about to expire. */
	bool needs_timer = TAILQ_EMPTY(&dirty_targets) ||
			   (goes_down && !commit.urgent);

	commit.urgent |= goes_down;
	target->health = health;
	set_streak(target, 0);
	snprintf(target->reason, sizeof(target->reason), "%s", reason);
	mark_dirty(target);
	if (needs_timer)
		schedule_commit();
}

static void clear_dirty(struct target *target)
{
	if (target->dirty)
		TAILQ_REMOVE(&dirty_targets, target, dirty_node);
	target->dirty = false;
}

/*
 * A failed backend must be out within fall * interval + timeout. That includes
 * two commits: one that is already running, and its own. So while failures count
 * toward "fall", probes start early, by a tenth to a half of the interval.
 */
static u32 get_probe_advance_ms(const struct check *check)
{
	u64 commit_ms = MIN(failing_ring_sizes, nr_targets) *
			REBUILD_US_PER_BACKEND / 1000;
	u64 advance_ms = 2 * commit_ms / (MAX(check->fall, 2) - 1);

	return MIN(MAX(advance_ms, check->interval / 10), check->interval / 2);
}

static u32 record_probe_result(struct probe_task *task, bool passed,
			       const char *reason)
{
	struct target *target = (struct target *)task;
	const struct check *check = &get_service(target)->check;
	enum ringlb_health observed = passed ? RINGLB_HEALTH_UP :
					       RINGLB_HEALTH_DOWN;
	u32 threshold = passed ? check->rise : check->fall;

	if (target->health == RINGLB_HEALTH_PENDING ||
	    (target->health == RINGLB_HEALTH_UNCHECKED && passed))
		threshold = 1;

	if (observed != target->health) {
		set_streak(target, target->streak + 1);
		if (target->streak >= threshold)
			set_health(target, observed, reason);
	} else if (strcmp(reason, target->reason) != 0) {
		set_health(target, observed, reason);
	} else {
		set_streak(target, 0);
	}
	return !passed && target->streak ? get_probe_advance_ms(check) : 0;
}

static void log_health_change(const struct health_change *change)
{
	struct text backend = endpoint_format(&change->backend);

	if (change->health == RINGLB_HEALTH_UP)
		log_line(LOG_INFO, "%s: %s is up", change->service, backend.s);
	else if (change->health == RINGLB_HEALTH_DOWN)
		log_line(LOG_WARNING, "%s: %s is down: %s", change->service,
			 backend.s, change->reason);
}

/* Points @target at the cache's current @service and @backend. */
static void update_target(struct target *target, const struct service *service,
			  const struct backend *backend)
{
	if (target->change && target->change->health == backend->health &&
	    target->backend->health != backend->health)
		log_health_change(target->change);
	target->task.probe.service = service;
	target->backend = backend;
	if (target->dirty || target->change)
		return;
	if (target->health != backend->health)
		set_streak(target, 0);
	target->health = backend->health;
	memcpy(target->reason, backend->reason, sizeof(target->reason));
	/*
	 * Without probes, the backend would stay pending or down indefinitely.
	 */
	if (get_unsupported_reason(service) &&
	    target->health != RINGLB_HEALTH_UNCHECKED)
		set_health(target, RINGLB_HEALTH_UNCHECKED, "");
}

/* Runs on the job's thread. */
static void send_changes(void)
{
	struct error err;
	int ret = 0;

	client_begin_transaction(commit.client);
	for (u32 i = 0; !ret && i < commit.nr_changes; i++) {
		const struct health_change *change = &commit.changes[i];

		message_build_health(commit.client, change->service,
				     &change->backend, change->health,
				     change->reason);
		ret = client_stage(commit.client, &err);
	}
	ret = ret ?: client_commit(commit.client, 0, 0, &err);
	commit.err = ret ? err : (struct error){};
}

static void start_commit(evutil_socket_t, short, void *)
{
	struct target *target;
	u32 count = 0;

	config_cache_sync();
	if (commit.job.running)
		return;
	commit.urgent = false;
	TAILQ_FOREACH(target, &dirty_targets, dirty_node)
		count++;
	if (!count)
		return;
	commit.changes = check_alloc(calloc(count, sizeof(*commit.changes)));
	while ((target = TAILQ_FIRST(&dirty_targets))) {
		struct health_change *change =
			&commit.changes[commit.nr_changes++];

		change->target = target;
		change->backend = target->backend->endpoint;
		change->health = target->health;
		memcpy(change->service, get_service(target)->name,
		       sizeof(change->service));
		memcpy(change->reason, target->reason, sizeof(change->reason));
		target->change = change;
		clear_dirty(target);
	}
	commit.start_ms = get_monotonic_ms();
	config_cache_set_commit_running(true);
	job_start(&commit.job);
}

static void free_changes(void)
{
	config_cache_set_commit_running(false);
	free(commit.changes);
	commit.changes = nullptr;
	commit.nr_changes = 0;
}

static void finish_commit(void)
{
	static int last_error_code;
	const struct error *err = &commit.err;

	commit.end_ms = get_monotonic_ms();
	/* ENOENT: a backend was just deleted, and the sync removes it. */
	if (err->code == ENOENT)
		commit.urgent = true;
	else if (err->status && err->code != last_error_code)
		log_line(LOG_ERR, "cannot set health: %s", err->message);
	last_error_code = err->code;

	config_cache_sync();
	for (u32 i = 0; i < commit.nr_changes; i++) {
		struct target *target = commit.changes[i].target;

		if (!target)
			continue;
		target->change = nullptr;
		if (err->status)
			mark_dirty(target);
		else
			update_target(target, get_service(target),
				      target->backend);
	}
	free_changes();
	schedule_commit();
}

static bool needs_first_probe(const struct backend *backend)
{
	return backend->health == RINGLB_HEALTH_UNCHECKED ||
	       backend->health == RINGLB_HEALTH_PENDING;
}

static void add_target(const struct service *service,
		       const struct backend *backend)
{
	struct target *target = check_alloc(calloc(1, sizeof(*target)));

	update_target(target, service, backend);
	check_alloc(tsearch(target, &targets, compare_targets));
	nr_targets++;
	target->task.on_result = record_probe_result;
	target->task.probe.peer = backend->endpoint;
	if (service->check.port)
		target->task.probe.peer.port = htons(service->check.port);
	if (!get_unsupported_reason(service))
		scheduler_add_task(&target->task, needs_first_probe(backend));
}

static void remove_target(struct target *target)
{
	if (!get_unsupported_reason(get_service(target)))
		scheduler_remove_task(&target->task);
	clear_dirty(target);
	set_streak(target, 0);
	if (target->change)
		target->change->target = nullptr;
	nr_targets--;
	tdelete(target, &targets, compare_targets);
	free(target);
}

/* @service->all_down is also set if every backend is only pending. */
static bool has_failed(const struct service *service)
{
	if (!service || !service->all_down)
		return false;
	for (u32 i = 0; i < service->nr_backends; i++) {
		if (service->backends[i].health == RINGLB_HEALTH_DOWN)
			return true;
	}
	return false;
}

static void log_all_down_change(const struct service *old,
				const struct service *new)
{
	bool rejects = new->when_all_down == RINGLB_ALL_DOWN_REJECT;

	if (has_failed(new) && !has_failed(old))
		log_line(LOG_ERR, "%s: all backends are down; %s", new->name,
			 rejects ? "refusing new flows" : "serving from them");
	else if (has_failed(old) && !new->all_down)
		log_line(LOG_NOTICE, "%s: no longer all down", new->name);
}

static void on_service_changed(const struct service *old,
			       const struct service *new)
{
	bool same_check =
		old && new && !service_key_cmp(old, new) &&
		get_unsupported_reason(old) == get_unsupported_reason(new) &&
		!keywords_diff(&check_keywords, &old->check, &new->check);

	for (u32 i = 0; has_check(old) && i < old->nr_backends; i++) {
		const struct backend *backend = &old->backends[i];

		if (!same_check ||
		    !service_find_backend(new, &backend->endpoint))
			remove_target(find_target(old, backend));
	}
	for (u32 i = 0; has_check(new) && i < new->nr_backends; i++) {
		struct target *target = find_target(new, &new->backends[i]);

		if (target)
			update_target(target, new, &new->backends[i]);
		else
			add_target(new, &new->backends[i]);
	}
	if (!same_check && has_check(new) && get_unsupported_reason(new))
		log_line(LOG_ERR, "%s: not checked: %s", new->name,
			 get_unsupported_reason(new));
	if (new)
		log_all_down_change(old, new);
}

static void find_unchecked_backend(const struct service *service, void *arg)
{
	bool *found = arg;

	if (!has_check(service) || get_unsupported_reason(service))
		return;
	for (u32 i = 0; !*found && i < service->nr_backends; i++)
		*found = service->backends[i].health == RINGLB_HEALTH_UNCHECKED;
}

/*
 * A backend added while ringlbd was not running gets flows, even if it is dead.
 */
static const char *get_not_ready_reason(void)
{
	if (get_monotonic_ms() < initial_check_deadline_ms)
		return "the first checks are still running";
	return nullptr;
}

static void on_cache_synced(void)
{
	bool found = false;

	if (get_not_ready_reason())
		config_cache_visit_services(find_unchecked_backend, &found);
	if (!found)
		initial_check_deadline_ms = 0;
}

static int attach_as_checker(struct error *err)
{
	struct client *client = config_cache_get_client();

	commit.client = client_open(err);
	if (!commit.client)
		return -1;
	initial_check_deadline_ms =
		get_monotonic_ms() + INITIAL_CHECK_TIMEOUT_MS;
	nla_put_flag(client_start_request(client, RINGLB_CMD_ATTACH),
		     RINGLB_A_CHECKER);
	if (!client_call(client, nullptr, nullptr, err))
		return 0;
	if (err->code == EBUSY)
		return error_set_failed(
			err,
			"another ringlbd is running in this network namespace");
	return -1;
}

static void detach_checker(void)
{
	job_join(&commit.job);
	free_changes();
	client_close(commit.client);
	commit.client = nullptr;
	commit.start_ms = 0;
	commit.end_ms = 0;
}

static int start_health_checks(struct error *err)
{
	commit.timer = create_timer(start_commit);
	commit.job.run = send_changes;
	commit.job.on_done = finish_commit;
	return job_init(&commit.job, err) ?: scheduler_init(err);
}

static void stop_health_checks(void)
{
	scheduler_exit();
	job_destroy(&commit.job);
	event_free(commit.timer);
}

const struct subsystem health_subsystem = {
	.start = start_health_checks,
	.stop = stop_health_checks,
	.attach = attach_as_checker,
	.detach = detach_checker,
	.service_changed = on_service_changed,
	.cache_synced = on_cache_synced,
	.write_metrics = scheduler_write_metrics,
	.get_not_ready_reason = get_not_ready_reason,
};
