/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ringlbd's connection to the module, and its cache of the module's services.
 * All fields of a cached service are kept current, except the counters.
 */
#ifndef _RINGLBD_CORE_CONFIG_CACHE_H
#define _RINGLBD_CORE_CONFIG_CACHE_H

#include "lib/netlink/request.h"

/* If the module is not loaded, this succeeds and keeps retrying. */
[[nodiscard]] int config_cache_start(struct error *err);
void config_cache_stop(void);

/* Returns the shared netlink client, or nullptr while not connected. */
struct client *config_cache_get_client(void);
u32 config_cache_get_max_flows(void);

/*
 * While a job commits a transaction, every other request waits for the module's
 * mutex. The event loop should then postpone those that are not urgent.
 */
void config_cache_set_commit_running(bool running);
bool config_cache_is_commit_running(void);

/*
 * Returns nullptr if no service has @name. The result is valid until
 * subsystem.service_changed() has passed it as @old.
 */
const struct service *config_cache_find_service(const char *name);

typedef void service_visitor_fn(const struct service *service, void *arg);
/* Calls @visit for each service, in order of name. */
void config_cache_visit_services(service_visitor_fn *visit, void *arg);

/* Applies all queued events. A subsystem's callbacks must not call this. */
void config_cache_sync(void);

#endif /* _RINGLBD_CORE_CONFIG_CACHE_H */
