// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the cache of services current, and reports changes to the subsystems.
 *
 * The cache is one dump, plus a replay of the module's events since before that
 * dump. It therefore converges however often the configuration changes, and
 * needs no request that could wait for the module, unless events are lost.
 */
#include <errno.h>
#include <search.h>
#include <stdio.h>

#include "config_cache.h"
#include "lib/netlink/change_log.h"
#include "lib/netlink/config_dump.h"
#include "lib/util/array.h"
#include "log.h"
#include "loop.h"
#include "subsystem.h"

static constexpr u32 RETRY_INTERVAL_MS = 200;

static void *services; /* a tsearch(3) tree of struct service */
static u32 max_flows;
static struct change_log change_log;
static bool needs_reload; /* @change_log does not lead to the module's state */
static bool commit_running;
static struct client *request_client, *event_client;
static struct event *read_event, *retry_timer;
/* A repeat of this error is not logged. */
static struct error last_error;

static_assert(!offsetof(struct service, name),
	      "compare_names() takes a service as its name");

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct client *config_cache_get_client(void)
{
	return request_client;
}

u32 config_cache_get_max_flows(void)
{
	return change_log.max_flows ?: max_flows;
}

void config_cache_set_commit_running(bool running)
{
	commit_running = running;
}

bool config_cache_is_commit_running(void)
{
	return commit_running;
}

const struct service *config_cache_find_service(const char *name)
{
	struct service **node = tfind(name, &services, compare_names);

	return node ? *node : nullptr;
}

struct visitor {
	service_visitor_fn *visit;
	void *arg;
};

static void visit_tree_node(const void *node, VISIT order, void *arg)
{
	struct visitor *visitor = arg;

	if (order == postorder || order == leaf)
		visitor->visit(*(struct service *const *)node, visitor->arg);
}

void config_cache_visit_services(service_visitor_fn *visit, void *arg)
{
	twalk_r(services, visit_tree_node, &(struct visitor){ visit, arg });
}

/* Takes ownership of @new. If @new is null, removes the service @name. */
static void replace_service(const char *name, struct service *new)
{
	struct service **node = tfind(name, &services, compare_names);
	struct service *old = node ? *node : nullptr;

	if (old && new)
		*node = new;
	else if (new)
		check_alloc(tsearch(new, &services, compare_names));
	else if (old)
		tdelete(name, &services, compare_names);
	else
		return;

	for_each_subsystem(subsystem) {
		if (subsystem->service_changed)
			subsystem->service_changed(old, new);
	}
	if (old)
		service_free(old);
	free(old);
}

static const struct service *find_service(const char *name, void *)
{
	return config_cache_find_service(name);
}

/* Takes ownership of @service->backends. A null @service removes @name. */
static int store_service(const char *name, struct service *service, void *,
			 struct error *)
{
	struct service *copy = nullptr;

	if (service) {
		copy = check_alloc(malloc(sizeof(*copy)));
		*copy = *service;
		service->backends = nullptr;
	}
	replace_service(name, copy);
	return 0;
}

/* The cached services that @dumped lacks. */
struct removal_list {
	const struct config *dumped;
	const char **names;
	size_t count;
};

static void list_if_removed(const struct service *service, void *arg)
{
	struct removal_list *list = arg;
	struct error ignored;

	if (config_find_service(list->dumped, service->name))
		return;
	list->names = check_alloc(array_grow(list->names, list->count,
					     sizeof(*list->names), &ignored));
	list->names[list->count++] = service->name;
}

[[nodiscard]] static int reload_services(struct error *err)
{
	struct config dumped;
	struct removal_list removed = { .dumped = &dumped };
	struct stats stats;

	if (kernel_get_stats(request_client, &stats, err) ||
	    config_dump_read_once(request_client, nullptr, &dumped, err))
		return -1;
	change_log_free(&change_log);
	max_flows = stats.max_flows;
	needs_reload = false;

	config_cache_visit_services(list_if_removed, &removed);
	for (size_t i = 0; i < removed.count; i++)
		replace_service(removed.names[i], nullptr);
	free(removed.names);
	for (u32 i = 0; i < dumped.nr_services; i++)
		store_service(dumped.services[i].name, &dumped.services[i],
			      nullptr, err);
	config_free(&dumped);
	return 0;
}

/* Sets @needs_reload if events were lost. Fails only if the module is gone. */
[[nodiscard]] static int read_events(struct error *err)
{
	if (!client_drain_events(event_client, change_log_add_event,
				 &change_log, err))
		return 0;
	if (err->code == ENODEV)
		return -1;
	if (!needs_reload)
		log_line(LOG_INFO, "events were lost: reloading all services");
	needs_reload = true;
	return 0;
}

[[nodiscard]] static int sync_cache(struct error *err)
{
	static const struct change_log_target target = {
		.find_service = find_service,
		.replace_service = store_service,
	};

	if (read_events(err))
		return -1;
	if (needs_reload && (reload_services(err) || read_events(err)))
		return -1;
	if (needs_reload) {
		/* Lost during the reload: return to the event loop first. */
		arm_timer(retry_timer, RETRY_INTERVAL_MS);
		return 0;
	}
	if (change_log_replay(&change_log, &target, err)) {
		needs_reload = true;
		return -1;
	}
	for_each_subsystem(subsystem) {
		if (subsystem->cache_synced)
			subsystem->cache_synced();
	}
	return 0;
}

static void detach_from_module(void)
{
	while (services)
		replace_service((*(struct service **)services)->name, nullptr);
	for_each_subsystem(subsystem) {
		if (subsystem->detach)
			subsystem->detach();
	}
	change_log_free(&change_log);
	if (read_event)
		event_free(read_event);
	client_close(event_client);
	client_close(request_client);
	read_event = nullptr;
	event_client = nullptr;
	request_client = nullptr;
}

static void schedule_retry(const struct error *err)
{
	if (strcmp(err->message, last_error.message) != 0)
		log_line(LOG_WARNING, "%s", err->message);
	last_error = *err;
	arm_timer(retry_timer, RETRY_INTERVAL_MS);
}

static void schedule_reconnect(const struct error *err)
{
	schedule_retry(err);
	detach_from_module();
}

void config_cache_sync(void)
{
	struct error err;

	if (!event_client || !sync_cache(&err))
		return;
	/* After any other error, health and the cluster's state remain valid. */
	if (err.code == ENODEV)
		schedule_reconnect(&err);
	else
		schedule_retry(&err);
}

static void on_events_readable(evutil_socket_t, short, void *)
{
	config_cache_sync();
}

/* Uses sysfs: resolving the netlink family would load the module again. */
static bool is_module_loaded(void)
{
	FILE *file = fopen("/sys/module/ringlb/initstate", "re");
	char state[8];
	bool loaded;

	if (!file)
		return false;
	loaded = fgets(state, sizeof(state), file) && !strcmp(state, "live\n");
	fclose(file);
	return loaded;
}

[[nodiscard]] static int attach_to_module(struct error *err)
{
	if (!is_module_loaded()) {
		error_set(err, STATUS_FAILED, 0, "waiting for the module");
		err->code = ENODEV;
		return -1;
	}
	request_client = client_open(err);
	event_client = request_client ? client_open(err) : nullptr;
	if (!event_client ||
	    client_subscribe(event_client, RINGLB_MCGRP_CONFIG, err))
		return -1;
	read_event =
		watch_readable(client_get_fd(event_client), on_events_readable);

	for_each_subsystem(subsystem) {
		if (subsystem->attach && subsystem->attach(err))
			return -1;
	}
	needs_reload = true;
	if (sync_cache(err))
		return -1;
	log_line(LOG_INFO, "attached to the module");
	last_error = (struct error){};
	return 0;
}

static void on_retry_timer(evutil_socket_t, short, void *)
{
	struct error err;

	if (event_client)
		config_cache_sync();
	else if (attach_to_module(&err))
		schedule_reconnect(&err);
}

int config_cache_start(struct error *err)
{
	retry_timer = create_timer(on_retry_timer);
	if (!attach_to_module(err))
		return 0;
	if (err->code != ENODEV)
		return -1;
	schedule_reconnect(err);
	return 0;
}

void config_cache_stop(void)
{
	detach_from_module();
	event_free(retry_timer);
}
