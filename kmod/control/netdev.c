// SPDX-License-Identifier: GPL-2.0
/* Updates services and cached routes when devices are added and removed. */
#include <linux/netdevice.h>

#include "control/change.h"
#include "control/netdev.h"
#include "flow/table.h"
#include "route/cache.h"
#include "service/table.h"

/*
 * A service is bound to its VRF by name, so it moves to a new device of that
 * name. The flows in the old VRF do not move.
 */
static int move_services(struct ringlb_txn *txn, const struct net_device *dev)
{
	const struct ringlb_service_table *table =
		ringlb_get_service_table(txn->lb);
	int err = 0;

	for (u32 i = 0; !err && table && i < table->count; i++) {
		struct ringlb_service *service = table->services[i];

		if (service->key.vrf && service->key.vrf != dev->ifindex &&
		    !strcmp(service->options->vrf, dev->name))
			err = ringlb_change_move_to_vrf(txn, service,
							dev->ifindex);
	}
	return err;
}

static void handle_new_vrf(const struct net_device *dev)
{
	struct ringlb_net *lb = ringlb_net(dev_net(dev));
	struct ringlb_txn txn;
	int err;

	mutex_lock(&lb->mutex);
	ringlb_txn_begin(&txn, lb, NULL);
	err = ringlb_txn_end(&txn, move_services(&txn, dev));
	mutex_unlock(&lb->mutex);
	if (err)
		netdev_warn(
			dev,
			"ringlb: cannot move services to this VRF: error %d\n",
			err);
}

static void release_routes(struct ringlb_backend *backend, u32 ifindex)
{
	rcu_read_lock();
	for (size_t i = 0; i < ARRAY_SIZE(backend->routes); i++) {
		const struct ringlb_route *route =
			rcu_dereference(backend->routes[i]);

		if (route && route->ifindex == ifindex)
			ringlb_route_replace(&backend->routes[i], NULL);
	}
	rcu_read_unlock();
}

/*
 * On recent kernels, an IPv6 route that was looked up with FLOWI_FLAG_KNOWN_NH
 * keeps a reference to its device. NETDEV_UNREGISTER is repeated until the
 * device has no references, which covers a route that is cached concurrently.
 */
static void handle_unregister(const struct net_device *dev)
{
	struct ringlb_net *lb = ringlb_net(dev_net(dev));
	const struct ringlb_service_table *table;
	struct ringlb_backend *backend, *tmp;

	/* A namespace's devices can outlive its struct ringlb_net. */
	if (!lb || !rcu_access_pointer(lb->flow_table))
		return;
	/* RTNL is held, and most devices, such as a container's, reach no backend. */
	if (!test_bit(dev->ifindex % RINGLB_ROUTE_DEVICE_SLOTS,
		      lb->route_devices))
		return;

	mutex_lock(&lb->mutex);
	table = ringlb_get_service_table(lb);
	for (u32 i = 0; table && i < table->count; i++)
		ringlb_for_each_backend(backend, tmp, table->services[i])
			release_routes(backend, dev->ifindex);
	if (ringlb_get_flow_table(lb)) {
		rcu_read_lock();
		list_for_each_entry_rcu(
			backend, &ringlb_get_flow_table(lb)->gc_list, gc_node)
			if (backend->deleted)
				release_routes(backend, dev->ifindex);
		rcu_read_unlock();
	}
	mutex_unlock(&lb->mutex);
}

static int handle_netdev_event(struct notifier_block *block,
			       unsigned long event, void *info)
{
	const struct net_device *dev = netdev_notifier_info_to_dev(info);

	if (event == NETDEV_UNREGISTER)
		handle_unregister(dev);
	else if (netif_is_l3_master(dev) &&
		 (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME))
		handle_new_vrf(dev);
	return NOTIFY_DONE;
}

struct notifier_block ringlb_netdev_notifier = {
	.notifier_call = handle_netdev_event,
};
