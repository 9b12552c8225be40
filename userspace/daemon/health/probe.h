/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A probe is one execution of a service's health check against one backend.
 * This file has what all check types share. probe_types.h starts a probe, and
 * the probe's owner enforces the timeout.
 */
#ifndef _RINGLBD_HEALTH_PROBE_H
#define _RINGLBD_HEALTH_PROBE_H

#include "lib/model/service.h"

/*
 * The most sockets that stay open for reuse, besides those of running probes.
 */
static constexpr u32 PROBE_MAX_POOLED_SOCKETS = 256;
/* A probe fails if a response's headers are longer. */
static constexpr size_t PROBE_MAX_HEADER_BYTES = 80 << 10;
/* Only this much of a body is searched for the expected text. */
static constexpr size_t PROBE_MAX_BODY_BYTES = 64 << 10;

enum probe_result : u8 {
	PROBE_PASSED,
	PROBE_FAILED,
	PROBE_INCONCLUSIVE, /* a local error: the backend's health is unknown */
	NR_PROBE_RESULTS,
};

struct probe;

/* The implementation of a check type. */
struct probe_ops {
	/* Returns 0, even if the probe has finished, or -1 with errno set. */
	int (*start)(struct probe *probe);
	/* Frees a probe's @state. */
	void (*stop)(void *state);
	/* Frees what probes of this type share. May be null. */
	void (*cleanup)(void);
};

struct probe {
	/*
	 * The owner sets these three. While the probe runs, the owner may
	 * replace @service with one that has the same check.
	 */
	const struct service *service;
	struct ringlb_endpoint peer;
	/*
	 * Called once, after the probe has stopped; possibly by probe_start().
	 */
	void (*on_done)(struct probe *probe, enum probe_result result,
			const char *reason);

	const struct probe_ops *ops;
	void *state; /* private to @ops; null if there is nothing to stop */
	const char *waiting_for; /* a noun for the reason of a timeout */
	u32 http_status; /* 0 until the final response's headers have ended */
	size_t body_len;
	char *body; /* stored only if the check has expected text */
};

/* Stops a running probe without calling on_done(). */
void probe_cancel(struct probe *probe);

/* socket(2) for the peer's address family, bound to the service's VRF. */
[[nodiscard]] int probe_open_socket(const struct probe *probe, int type);
/* connect(2) to the peer. */
[[nodiscard]] int probe_connect(const struct probe *probe, int fd);
/* Returns how many of the @len bytes fit within PROBE_MAX_BODY_BYTES. */
size_t probe_append_body(struct probe *probe, const void *data, size_t len);

/*
 * The remaining functions stop the probe and call on_done(). A reason must be
 * the same for repeats of one failure: each new reason is written to the
 * module.
 */
void probe_finish_passed(struct probe *probe);
/* Compares @probe->http_status, if any, and the body with the check. */
void probe_finish_response(struct probe *probe);
/*
 * Reports an error or a timeout, unless the part of an HTTP response that has
 * arrived decides the result: a wrong status, or the expected status and text.
 */
__printf(3, 4) void probe_finish_error(struct probe *probe,
				       enum probe_result result,
				       const char *fmt, ...);
/* probe_finish_error() for the errno value @code. */
void probe_finish_errno(struct probe *probe, int code);

#endif /* _RINGLBD_HEALTH_PROBE_H */
