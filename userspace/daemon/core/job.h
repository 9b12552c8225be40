/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs a function on its own thread. A request to the module can wait for a ring
 * to be rebuilt, which would stall probes, heartbeats and /ready.
 */
#ifndef _RINGLBD_CORE_JOB_H
#define _RINGLBD_CORE_JOB_H

#include <pthread.h>

#include "lib/util/error.h"

struct job {
	/* Runs on the job's thread, and may use only data that the job owns. */
	void (*run)(void);
	/* Runs in the event loop, after run() has returned. */
	void (*on_done)(void);

	bool running; /* from job_start() until on_done() is called */
	bool has_thread;
	pthread_t thread;
	int done_fd; /* an eventfd */
	struct event *done_event;
};

/* The caller sets @job->run and @job->on_done. */
[[nodiscard]] int job_init(struct job *job, struct error *err);
/* In these two, @job must not be running. */
void job_destroy(struct job *job);
void job_start(struct job *job);
/* Waits for run(), and omits on_done(). Returns whether @job was running. */
bool job_join(struct job *job);

#endif /* _RINGLBD_CORE_JOB_H */
