// SPDX-License-Identifier: GPL-2.0
/*
 * Adds this host's IPv4 addresses to &ringlb_net.local_addrs. Bits are never
 * cleared, since a false positive costs only a FIB lookup.
 */
#include <linux/inetdevice.h>

#include "base/local_addr.h"

static void add_address(struct ringlb_net *lb, const struct in_ifaddr *ifa)
{
	set_bit(ringlb_local_addr_hash(ifa->ifa_local), lb->local_addrs);
}

/* Adds the addresses that were configured before the module was loaded. */
void ringlb_local_addr_scan(struct ringlb_net *lb)
{
	struct net_device *dev;

	rcu_read_lock();
	for_each_netdev_rcu(lb->net, dev) {
		const struct in_device *in_dev = __in_dev_get_rcu(dev);
		const struct in_ifaddr *ifa;

		if (!in_dev)
			continue;
		in_dev_for_each_ifa_rcu(ifa, in_dev)
			add_address(lb, ifa);
	}
	rcu_read_unlock();
}

static int handle_inetaddr_event(struct notifier_block *block,
				 unsigned long event, void *data)
{
	const struct in_ifaddr *ifa = data;

	if (event == NETDEV_UP)
		add_address(ringlb_net(dev_net(ifa->ifa_dev->dev)), ifa);
	return NOTIFY_DONE;
}

struct notifier_block ringlb_inetaddr_notifier = {
	.notifier_call = handle_inetaddr_event,
};
