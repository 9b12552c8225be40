// SPDX-License-Identifier: GPL-2.0
/* The lifetime of backends, their lookup in a service, and their validation. */
#include <ringlb/mode.h>

#include "base/extack.h"
#include "route/cache.h"
#include "service/backend.h"

/* For rb_find_first(): 0 for every backend that is not less than @endpoint. */
static int compare_lower_bound(const void *endpoint, const struct rb_node *node)
{
	const struct ringlb_backend *backend;

	backend = rb_entry(node, struct ringlb_backend, node);
	return ringlb_endpoint_cmp(endpoint, &backend->endpoint) > 0;
}

static bool is_endpoint_less(struct rb_node *a, const struct rb_node *b)
{
	return !compare_lower_bound(&ringlb_backend_entry(a)->endpoint, b);
}

/* The first backend whose endpoint is not less than @endpoint, or NULL. */
struct ringlb_backend *
ringlb_backend_lower_bound(const struct ringlb_service *service,
			   const struct ringlb_endpoint *endpoint)
{
	lockdep_assert_held(&service->lb->mutex);
	return ringlb_backend_entry(rb_find_first(endpoint, &service->backends,
						  compare_lower_bound));
}

struct ringlb_backend *
ringlb_backend_find(const struct ringlb_service *service,
		    const struct ringlb_endpoint *endpoint)
{
	struct ringlb_backend *backend =
		ringlb_backend_lower_bound(service, endpoint);

	if (backend && !ringlb_endpoint_cmp(endpoint, &backend->endpoint))
		return backend;
	return NULL;
}

/* Links a new backend into @service, with pending.present still false. */
struct ringlb_backend *
ringlb_backend_create(struct ringlb_service *service,
		      const struct ringlb_endpoint *endpoint)
{
	struct ringlb_backend *backend;

	backend = kzalloc(sizeof(*backend), GFP_KERNEL);
	if (!backend)
		return NULL;
	backend->counters = alloc_percpu(struct ringlb_counters);
	if (!backend->counters) {
		kfree(backend);
		return NULL;
	}

	backend->endpoint = *endpoint;
	backend->v6 = !ipv6_addr_v4mapped(&endpoint->addr);
	backend->service = service;
	backend->lb = service->lb;
	spin_lock_init(&backend->lock);
	for (int state = 0; state < RINGLB_NR_STATES; state++) {
		INIT_LIST_HEAD(&backend->queues[state].flows);
		INIT_LIST_HEAD(&backend->queues[state].candidate_node);
	}
	refcount_set(&backend->ref, 1);
	refcount_inc(&service->ref);
	rb_add(&backend->node, &service->backends, is_endpoint_less);
	ringlb_addr_filter_add(&backend->lb->filters->backends,
			       &backend->filter_entry, &endpoint->addr);
	return backend;
}

/*
 * The service's published snapshot must no longer contain @backend. The caller
 * takes over the configuration's reference.
 */
void ringlb_backend_unlink(struct ringlb_backend *backend)
{
	rb_erase(&backend->node, &backend->service->backends);

	spin_lock_bh(&backend->lock);
	WRITE_ONCE(backend->deleted, true);
	WRITE_ONCE(backend->flow_policy, RINGLB_FLOWS_INVALID);
	spin_unlock_bh(&backend->lock);
}

static void free_backend(struct rcu_head *rcu)
{
	struct ringlb_backend *backend;

	backend = container_of(rcu, struct ringlb_backend, rcu);
	for (size_t i = 0; i < ARRAY_SIZE(backend->routes); i++)
		ringlb_route_replace(&backend->routes[i], NULL);
	free_percpu(backend->counters);
	kfree(backend);
}

void ringlb_backend_put(struct ringlb_backend *backend)
{
	if (!refcount_dec_and_test(&backend->ref))
		return;
	ringlb_addr_filter_remove(&backend->lb->filters->backends,
				  &backend->filter_entry);
	ringlb_service_put(backend->service);
	call_rcu(&backend->rcu, free_backend);
}

/* Returns -EINVAL unless @mode can forward a flow of @key to @endpoint. */
int ringlb_backend_validate(const struct ringlb_service_key *key,
			    const struct ringlb_endpoint *endpoint,
			    enum ringlb_mode mode,
			    struct netlink_ext_ack *extack)
{
	const struct ringlb_mode_info *info = ringlb_mode_get_info(mode);

	if (!info->allows_other_family &&
	    ipv6_addr_v4mapped(&endpoint->addr) == key->v6)
		return ringlb_set_extack(
			extack, -EINVAL,
			"a backend of another address family than the VIP needs mode ipip or gue");
	if (ringlb_key_is_range(key)) {
		if (endpoint->port)
			return ringlb_set_extack(
				extack, -EINVAL,
				"the backends of a port range take no port: the destination port is kept");
		return 0;
	}
	if (!endpoint->port)
		return ringlb_set_extack(extack, -EINVAL,
					 "a backend's port cannot be 0");
	if (!info->dnat && ntohs(endpoint->port) != key->port_min)
		return ringlb_set_extack(
			extack, -EINVAL,
			"a backend on another port than the service's needs mode nat or full-nat");
	return 0;
}
