// SPDX-License-Identifier: GPL-2.0
/* Adds, changes and deletes services and backends in a transaction. */
#include "base/extack.h"
#include "control/change.h"
#include "control/datapath.h"
#include "service/table.h"

static void set_pending_options(struct ringlb_txn *txn,
				struct ringlb_service *service,
				struct ringlb_options *options)
{
	ringlb_txn_include(txn, service);
	kfree(service->pending.options);
	service->pending.options = options;
}

static void mark_service_present(struct ringlb_txn *txn,
				 struct ringlb_service *service,
				 struct ringlb_options *options)
{
	set_pending_options(txn, service, options);
	service->pending.present = true;
	service->pending.seq = txn->seq;
	ringlb_service_link_name(service);
	txn->nr_services++;
}

static void mark_backend_present(struct ringlb_txn *txn,
				 struct ringlb_backend *backend)
{
	backend->pending.present = true;
	backend->service->pending.nr_backends++;
	txn->nr_backends++;
}

/*
 * Returns the service with @key that the transaction has deleted, so that it
 * keeps its flows and counters; or else a new one.
 */
static struct ringlb_service *
reuse_or_alloc_service(struct ringlb_txn *txn,
		       const struct ringlb_service_key *key, const char *name)
{
	struct ringlb_service *service;
	int err;

	if (ringlb_service_find_by_name(txn->lb, name))
		return ERR_PTR(ringlb_set_extack(
			txn->extack, -EEXIST, "a service of this name exists"));
	if (txn->nr_services == RINGLB_MAX_SERVICES)
		return ERR_PTR(ringlb_set_limit_extack(
			txn->extack, RINGLB_MAX_SERVICES, "services"));

	service = ringlb_service_find_by_key(txn->lb, key);
	if (service && !service->pending.present)
		return service;
	err = ringlb_datapath_start(txn->lb);
	if (err)
		return ERR_PTR(err);
	return ringlb_service_alloc(txn->lb, key) ?: ERR_PTR(-ENOMEM);
}

/* Returns the service, or an ERR_PTR(). */
struct ringlb_service *
ringlb_change_add_service(struct ringlb_txn *txn,
			  const struct ringlb_service_key *key,
			  struct ringlb_options *options)
{
	struct ringlb_service *service =
		reuse_or_alloc_service(txn, key, options->name);

	if (IS_ERR(service))
		kfree(options);
	else
		mark_service_present(txn, service, options);
	return service;
}

/* @options must have the name that @service has. */
int ringlb_change_set_options(struct ringlb_txn *txn,
			      struct ringlb_service *service,
			      struct ringlb_options *options)
{
	struct ringlb_backend *backend, *tmp;
	int err = 0;

	set_pending_options(txn, service, options);
	ringlb_for_each_backend(backend, tmp, service)
		if (!err && backend->pending.present)
			err = ringlb_backend_validate(&service->key,
						      &backend->endpoint,
						      options->mode,
						      txn->extack);
	return err;
}

void ringlb_change_delete_backend(struct ringlb_txn *txn,
				  struct ringlb_backend *backend)
{
	ringlb_txn_include(txn, backend->service);
	backend->pending.present = false;
	backend->service->pending.nr_backends--;
	txn->nr_backends--;
}

void ringlb_change_delete_service(struct ringlb_txn *txn,
				  struct ringlb_service *service)
{
	struct ringlb_backend *backend, *tmp;

	ringlb_txn_include(txn, service);
	ringlb_for_each_backend(backend, tmp, service)
		if (backend->pending.present)
			ringlb_change_delete_backend(txn, backend);
	ringlb_service_unlink_name(service);
	service->pending.present = false;
	txn->nr_services--;
}

void ringlb_change_delete_all(struct ringlb_txn *txn)
{
	struct rb_node *node;

	while ((node = rb_first(&txn->lb->services_by_name))) {
		ringlb_change_delete_service(txn, ringlb_service_entry(node));
		cond_resched();
	}
}

/* Replaces @old, which has no pending changes, with a copy in the VRF @vrf. */
int ringlb_change_move_to_vrf(struct ringlb_txn *txn,
			      struct ringlb_service *old, int vrf)
{
	struct ringlb_service_key key = old->key;
	struct ringlb_backend *backend, *tmp;
	struct ringlb_options *options;
	struct ringlb_service *service;

	key.vrf = vrf;
	options = kmemdup(old->options, ringlb_options_size(old->options),
			  GFP_KERNEL);
	service = options ? ringlb_service_alloc(txn->lb, &key) : NULL;
	if (!service) {
		kfree(options);
		return -ENOMEM;
	}
	service->pending.failed_over = old->failed_over;
	ringlb_change_delete_service(txn, old);
	mark_service_present(txn, service, options);

	ringlb_for_each_backend(backend, tmp, old) {
		struct ringlb_backend *copy =
			ringlb_backend_create(service, &backend->endpoint);

		if (!copy)
			return -ENOMEM;
		copy->pending = backend->config;
		mark_backend_present(txn, copy);
	}
	return 0;
}

static int check_backend_limits(const struct ringlb_txn *txn,
				const struct ringlb_service *service)
{
	if (service->pending.nr_backends == RINGLB_MAX_SERVICE_BACKENDS)
		return ringlb_set_limit_extack(txn->extack,
					       RINGLB_MAX_SERVICE_BACKENDS,
					       "backends per service");
	if (txn->nr_backends == RINGLB_MAX_BACKENDS)
		return ringlb_set_limit_extack(
			txn->extack, RINGLB_MAX_BACKENDS,
			"backends per network namespace");
	return 0;
}

/**
 * ringlb_change_add_backend - add a backend of weight 1 to a service
 * @txn: the transaction
 * @service: the service
 * @endpoint: the backend's address and port
 *
 * A backend that the transaction has deleted is reused, and keeps its flows,
 * counters, drain and health.
 *
 * Return: the backend, whose pending settings the caller may change; or an
 * ERR_PTR().
 */
struct ringlb_backend *
ringlb_change_add_backend(struct ringlb_txn *txn,
			  struct ringlb_service *service,
			  const struct ringlb_endpoint *endpoint)
{
	struct ringlb_backend *backend = ringlb_backend_find(service, endpoint);
	int err;

	err = ringlb_backend_validate(&service->key, endpoint,
				      ringlb_service_get_options(service)->mode,
				      txn->extack);
	if (err)
		return ERR_PTR(err);
	if (backend && backend->pending.present)
		return ERR_PTR(ringlb_set_extack(
			txn->extack, -EEXIST,
			"the service already has this backend"));
	err = check_backend_limits(txn, service);
	if (err)
		return ERR_PTR(err);

	ringlb_txn_include(txn, service);
	if (!backend) {
		backend = ringlb_backend_create(service, endpoint);
		if (!backend)
			return ERR_PTR(-ENOMEM);
		/* ringlb_compute_weights() resets this if there is no check. */
		if (txn->lb->checker_portid)
			backend->pending.health = RINGLB_HEALTH_PENDING;
	}
	backend->pending.weight = 1;
	backend->pending.backup = false;
	mark_backend_present(txn, backend);
	return backend;
}
