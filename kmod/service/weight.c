// SPDX-License-Identifier: GPL-2.0
/* Computes which backends get new flows, by their tiers, and their slow start. */
#include <ringlb/tier.h>

#include "service/backend.h"
#include "service/weight.h"

/* In percent. Each step rebuilds the scheduler's state. */
#define SLOW_START_STEP 5

static enum ringlb_tier get_tier(const struct ringlb_backend *backend,
				 bool failed_over)
{
	const struct ringlb_backend_config *config = &backend->pending;

	if (!config->present)
		return RINGLB_TIER_NEVER;
	return ringlb_tier_of(config->weight, config->drain,
			      config->backup != failed_over, config->health);
}

/*
 * Whether the backups have priority, in a service without failback. Only a
 * failure gives it to them, not a drain or a pending first check. They lose it
 * when a primary is up and no backup is.
 */
static bool has_failed_over(const struct ringlb_service *service)
{
	bool has_primary = false, has_backup = false, has_failure = false;
	struct ringlb_backend *backend, *tmp;

	ringlb_for_each_backend(backend, tmp, service) {
		enum ringlb_tier tier = get_tier(backend, false);

		has_primary |= tier == RINGLB_TIER_UP;
		has_backup |= tier == RINGLB_TIER_BACKUP;
		has_failure |= tier == RINGLB_TIER_DOWN &&
			       !backend->pending.backup;
	}
	if (service->pending.failed_over)
		return has_backup || !has_primary;
	return has_failure && has_backup && !has_primary;
}

/* What becomes of the flows of @backend, under its pending configuration. */
enum ringlb_flow_policy
ringlb_compute_flow_policy(const struct ringlb_backend *backend)
{
	const struct ringlb_service *service = backend->service;
	bool is_down = backend->pending.health == RINGLB_HEALTH_DOWN;
	bool has_connections = service->protocol->has_connections;

	/* A backend that is down has a weight only while all of them are. */
	if (backend->pending.effective_weight)
		return is_down && has_connections ? RINGLB_FLOWS_MONITOR :
						    RINGLB_FLOWS_KEEP;
	if (!has_connections)
		return is_down || get_tier(backend,
					   service->pending.failed_over) ==
					       RINGLB_TIER_BACKUP ?
			       RINGLB_FLOWS_INVALID :
			       RINGLB_FLOWS_KEEP;
	if (!is_down)
		return RINGLB_FLOWS_KEEP;
	return ringlb_service_get_options(service)->on_down ==
			       RINGLB_ON_DOWN_RESET ?
		       RINGLB_FLOWS_INVALID :
		       RINGLB_FLOWS_MOVE_HANDSHAKES;
}

/* Returns the percentage of a slow start of @seconds, and starts it if due. */
static u8 advance_slow_start(struct ringlb_backend *backend, u32 seconds)
{
	struct ringlb_backend_config *pending = &backend->pending;
	unsigned long elapsed = jiffies - pending->slow_start_time;
	unsigned long duration = (unsigned long)seconds * HZ;

	if (!seconds)
		return RINGLB_RAMP_FULL;
	if (!backend->config.effective_weight) {
		pending->slow_start_time = jiffies;
		return SLOW_START_STEP;
	}
	if (elapsed >= duration)
		return RINGLB_RAMP_FULL;
	return max_t(u8, pending->slow_start_percent,
		     rounddown(elapsed * RINGLB_RAMP_FULL / duration,
			       SLOW_START_STEP));
}

/**
 * ringlb_compute_weights - set the pending effective weight of each backend
 * @service: in the open transaction. Its pending.failed_over,
 *	pending.all_down and pending.needs_reweight are set too.
 *
 * Return: the number of backends whose effective weight is not 0.
 */
u32 ringlb_compute_weights(struct ringlb_service *service)
{
	const struct ringlb_options *options =
		ringlb_service_get_options(service);
	enum ringlb_tier best = RINGLB_TIER_NEVER;
	struct ringlb_backend *backend, *tmp;
	u32 slow_start = 0, count = 0;
	bool failed_over, is_serving;

	ringlb_for_each_backend(backend, tmp, service) {
		if (!options->check_len) {
			backend->pending.health = RINGLB_HEALTH_UNCHECKED;
			backend->pending.reason[0] = '\0';
		}
	}
	failed_over = !options->failback && has_failed_over(service);
	ringlb_for_each_backend(backend, tmp, service)
		best = min(best, get_tier(backend, failed_over));
	is_serving = ringlb_tier_serves(best, options->when_all_down);
	service->pending.failed_over = failed_over;
	service->pending.all_down = best == RINGLB_TIER_DOWN ||
				    best == RINGLB_TIER_PENDING;
	service->pending.needs_reweight = false;

	/* Slow start needs a backend that already has flows and keeps serving. */
	ringlb_for_each_backend(backend, tmp, service)
		if (!service->pending.all_down &&
		    backend->config.effective_weight &&
		    get_tier(backend, failed_over) == best)
			slow_start = options->slow_start;

	ringlb_for_each_backend(backend, tmp, service) {
		struct ringlb_backend_config *pending = &backend->pending;
		bool is_member = is_serving &&
				 get_tier(backend, failed_over) == best;
		u8 percent =
			advance_slow_start(backend, is_member ? slow_start : 0);

		pending->slow_start_percent = percent;
		pending->effective_weight =
			is_member ? pending->weight * percent : 0;
		service->pending.needs_reweight |= percent < RINGLB_RAMP_FULL;
		count += is_member;
	}
	return count;
}
