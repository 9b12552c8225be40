// SPDX-License-Identifier: GPL-2.0
/* The lifetime of services, and their lookup by name. */
#include "protocol/protocol.h"
#include "route/cache.h"
#include "service/service.h"

/* The datapath must be running, and @key->proto be supported. */
struct ringlb_service *
ringlb_service_alloc(struct ringlb_net *lb,
		     const struct ringlb_service_key *key)
{
	struct ringlb_service *service;

	service = kzalloc(sizeof(*service), GFP_KERNEL);
	if (!service)
		return NULL;
	service->key = *key;
	service->protocol = ringlb_protocol_find(key->proto);
	service->lb = lb;
	refcount_set(&service->ref, 1);
	INIT_LIST_HEAD(&service->reweight_node);
	INIT_LIST_HEAD(&service->pending.txn_node);
	ringlb_addr_filter_add(&lb->filters->vips, &service->vip_entry,
			       &key->vip);
	/* A DSR backend replies to this host's own clients from the VIP. */
	ringlb_addr_filter_add(&lb->filters->backends, &service->backend_entry,
			       &key->vip);
	return service;
}

static void free_service(struct rcu_head *rcu)
{
	struct ringlb_service *service =
		container_of(rcu, struct ringlb_service, rcu);

	ringlb_route_replace(&service->vip_route, NULL);
	ringlb_route_replace(&service->input_route, NULL);
	kfree(service);
}

void ringlb_service_put(struct ringlb_service *service)
{
	if (!refcount_dec_and_test(&service->ref))
		return;
	ringlb_addr_filter_remove(&service->lb->filters->vips,
				  &service->vip_entry);
	ringlb_addr_filter_remove(&service->lb->filters->backends,
				  &service->backend_entry);
	call_rcu(&service->rcu, free_service);
}

const struct ringlb_options *
ringlb_service_get_options(const struct ringlb_service *service)
{
	lockdep_assert_held(&service->lb->mutex);
	return service->pending.options ?: service->options;
}

static const char *get_name(const struct rb_node *node)
{
	const struct ringlb_service *service =
		rb_entry(node, struct ringlb_service, name_node);

	return ringlb_service_get_options(service)->name;
}

static bool is_name_less(struct rb_node *a, const struct rb_node *b)
{
	return strcmp(get_name(a), get_name(b)) < 0;
}

void ringlb_service_link_name(struct ringlb_service *service)
{
	rb_add(&service->name_node, &service->lb->services_by_name,
	       is_name_less);
}

void ringlb_service_unlink_name(struct ringlb_service *service)
{
	rb_erase(&service->name_node, &service->lb->services_by_name);
}

/* For rb_find_first(): 0 for every service whose name is not less than @name. */
static int compare_lower_bound(const void *name, const struct rb_node *node)
{
	return strcmp(name, get_name(node)) > 0;
}

/* The first service whose name is not less than @name, or NULL. */
struct ringlb_service *ringlb_service_lower_bound(struct ringlb_net *lb,
						  const char *name)
{
	return ringlb_service_entry(rb_find_first(name, &lb->services_by_name,
						  compare_lower_bound));
}

struct ringlb_service *ringlb_service_find_by_name(struct ringlb_net *lb,
						   const char *name)
{
	struct ringlb_service *service = ringlb_service_lower_bound(lb, name);

	if (service && !strcmp(name, get_name(&service->name_node)))
		return service;
	return NULL;
}
