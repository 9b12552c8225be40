// SPDX-License-Identifier: GPL-2.0
/* Reports to routers (GET /ready) and systemd when the gateway can forward. */
#include <systemd/sd-daemon.h>

#include "daemon/core/config_cache.h"
#include "daemon/core/loop.h"
#include "daemon/core/metrics_writer.h"
#include "lib/mapping/mapping.h"
#include "lib/util/clock.h"
#include "readiness.h"
#include "server.h"

static constexpr u32 POLL_INTERVAL_MS = 50;
static constexpr u32 STARTUP_TIMEOUT_MS = 30000;

static struct event *notify_timer;
static u64 startup_deadline_ms; /* 0 once READY=1 has been sent */

/* Returns the first subsystem's reason for not being ready, or nullptr. */
static const char *get_subsystem_reason(void)
{
	const char *reason = nullptr;

	for_each_subsystem(subsystem) {
		if (!reason && subsystem->get_not_ready_reason)
			reason = subsystem->get_not_ready_reason();
	}
	return reason;
}

static void find_serving_backend(const struct service *service, void *arg)
{
	bool *found = arg;

	*found = *found || service_sum_ring_weights(service);
}

/*
 * An empty @service_name means the whole gateway, for which one service with a
 * usable backend suffices. Otherwise one failed service would withdraw the
 * routes of every gateway, and with them all other services.
 */
static const char *get_not_ready_reason(const char *service_name)
{
	const struct service *service = config_cache_find_service(service_name);
	bool serving = false;

	if (!config_cache_get_client())
		return "the module is not loaded";
	if (*service_name && !service)
		return "no such service";
	if (service)
		find_serving_backend(service, &serving);
	else
		config_cache_visit_services(find_serving_backend, &serving);
	return serving ? get_subsystem_reason() :
			 "no backend can take new flows";
}

static int handle_ready_request(const char *service_name, struct evbuffer *body)
{
	const char *reason;

	config_cache_sync();
	reason = get_not_ready_reason(service_name);
	evbuffer_add_printf(body, "%s\n", reason ?: "ready");
	return reason ? 503 : 200;
}

static void write_ready_metric(struct evbuffer *out)
{
	metrics_write_scalar(out, "ready",
			     "1 if GET /ready returns status 200.",
			     !get_not_ready_reason(""));
}

/*
 * Sends READY=1, then WATCHDOG=1 four times per watchdog period. Other units
 * wait for READY=1, so it requires neither the module nor a usable backend.
 */
static void notify_systemd(evutil_socket_t, short, void *)
{
	u64 watchdog_us;

	if (startup_deadline_ms > get_monotonic_ms() &&
	    config_cache_get_client() && get_subsystem_reason()) {
		arm_timer(notify_timer, POLL_INTERVAL_MS);
		return;
	}
	sd_notify(0, startup_deadline_ms ? "READY=1" : "WATCHDOG=1");
	startup_deadline_ms = 0;
	if (sd_watchdog_enabled(0, &watchdog_us) > 0)
		arm_timer(notify_timer, watchdog_us / 4000);
}

static int start_notifications(struct error *)
{
	startup_deadline_ms = get_monotonic_ms() + STARTUP_TIMEOUT_MS;
	notify_timer = create_timer(notify_systemd);
	arm_timer(notify_timer, 0);
	return 0;
}

static void stop_notifications(void)
{
	event_free(notify_timer);
}

static const struct http_route routes[] = {
	{ "/ready", CONTENT_TYPE_TEXT, .handle_get = handle_ready_request },
	{ "/ready/", CONTENT_TYPE_TEXT, .handle_get = handle_ready_request },
	{},
};

const struct subsystem readiness_subsystem = {
	.routes = routes,
	.start = start_notifications,
	.stop = stop_notifications,
	.write_metrics = write_ready_metric,
};
