// SPDX-License-Identifier: GPL-2.0
/*
 * Each run has a new thread. Capabilities belong to a thread, so one that was
 * created at startup would keep those that ringlbd drops.
 */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "job.h"
#include "log.h"
#include "loop.h"

static void *run_job(void *arg)
{
	struct job *job = arg;

	job->run();
	eventfd_write(job->done_fd, 1);
	return nullptr;
}

void job_start(struct job *job)
{
	job->running = true;
	job->has_thread = !pthread_create(&job->thread, nullptr, run_job, job);
	/* At the limit on threads, a stall is better than no result. */
	if (!job->has_thread)
		run_job(job);
}

bool job_join(struct job *job)
{
	eventfd_t count;

	if (!job->running)
		return false;
	if (job->has_thread)
		pthread_join(job->thread, nullptr);
	eventfd_read(job->done_fd, &count);
	job->running = false;
	return true;
}

static void on_done_readable(evutil_socket_t, short, void *arg)
{
	struct job *job = arg;

	if (job_join(job))
		job->on_done();
}

int job_init(struct job *job, struct error *err)
{
	job->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (job->done_fd < 0)
		return error_set_errno(err, errno, "cannot create an eventfd");
	job->done_event = check_alloc(event_new(event_loop, job->done_fd,
						EV_READ | EV_PERSIST,
						on_done_readable, job));
	event_add(job->done_event, nullptr);
	return 0;
}

void job_destroy(struct job *job)
{
	event_free(job->done_event);
	close(job->done_fd);
}
