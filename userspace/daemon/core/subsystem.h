/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between ringlbd's core and its features. Each feature defines a
 * struct subsystem, and main.c stores the list of them in @subsystems.
 */
#ifndef _RINGLBD_CORE_SUBSYSTEM_H
#define _RINGLBD_CORE_SUBSYSTEM_H

#include <event2/buffer.h>

#include "lib/model/service.h"

/*
 * The option --@name @argument. *@value holds the default until it is parsed.
 */
struct command_option {
	const char *name, *argument, *help;
	const char **value;
};

/* Handles GET @path. A @path that ends in '/' matches as a prefix. */
struct http_route {
	const char *path, *content_type;
	/*
	 * @suffix is the request's path after @path. Returns the HTTP status.
	 */
	int (*handle_get)(const char *suffix, struct evbuffer *body);
	/* Replaces handle_get() for a large or delayed response. */
	struct http_stream *(*open_stream)(void);
};

/* Any member may be null. Each array ends with a zeroed element. */
struct subsystem {
	const struct command_option *options;
	const struct http_route *routes;

	/* Called before privileges are dropped. An error is fatal. */
	int (*start)(struct error *err);
	void (*stop)(void);
	/*
	 * Called on SIGHUP. On an error, which is logged, nothing may change.
	 */
	int (*reload)(struct error *err);

	/*
	 * Called on each connection to the module, before service_changed()
	 * reports its services. On an error, which is logged, all subsystems
	 * are detached and the connection is retried.
	 */
	int (*attach)(struct error *err);
	/*
	 * Called after service_changed() has removed every service. It may be
	 * called without a preceding attach().
	 */
	void (*detach)(void);

	/*
	 * A service was added (@old is null), was removed (@new is null) or may
	 * have changed, if only in health or slow start. @new stays valid until
	 * the call that passes it as @old returns.
	 */
	void (*service_changed)(const struct service *old,
				const struct service *new);
	/*
	 * Called after each batch of service_changed(): the cache is current.
	 */
	void (*cache_synced)(void);

	/* Appends to the body of /metrics, with metrics_writer.h. */
	void (*write_metrics)(struct evbuffer *out);
	/* Returns why the gateway must not receive traffic yet, or nullptr. */
	const char *(*get_not_ready_reason)(void);
};

/* Terminated by nullptr. Callbacks run in this order. */
extern const struct subsystem *const *subsystems;

#define for_each_subsystem(subsystem)                                       \
	for (typeof(**subsystems) *const *_next = subsystems, *(subsystem); \
	     ((subsystem) = *_next); _next++)

#endif /* _RINGLBD_CORE_SUBSYSTEM_H */
