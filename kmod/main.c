// SPDX-License-Identifier: GPL-2.0
/* Initialization and exit of the module, and of each network namespace. */
#include <linux/inetdevice.h>
#include <linux/module.h>

#include "base/hash.h"
#include "base/local_addr.h"
#include "control/change.h"
#include "control/datapath.h"
#include "control/netdev.h"
#include "flow/flow.h"
#include "flow/usage.h"
#include "netlink/batch.h"
#include "netlink/event.h"
#include "netlink/family.h"
#include "xdp/kfunc.h"

static int __net_init init_namespace(struct net *net)
{
	INIT_DELAYED_WORK(&ringlb_net(net)->reweight_work,
			  ringlb_txn_run_reweight);
	INIT_DELAYED_WORK(&ringlb_net(net)->guard_work,
			  ringlb_datapath_run_guard_work);
	return ringlb_net_init(net, &ringlb_netlink_event_ops);
}

static void __net_exit exit_namespace(struct net *net)
{
	struct ringlb_net *lb = ringlb_net(net);
	struct ringlb_txn txn;

	mutex_lock(&lb->mutex);
	ringlb_batch_discard_all(lb);
	ringlb_txn_begin(&txn, lb, NULL);
	txn.is_exit = true;
	ringlb_change_delete_all(&txn);
	/* Deleting everything allocates nothing, and so cannot fail. */
	WARN_ON_ONCE(ringlb_txn_end(&txn, 0));
	mutex_unlock(&lb->mutex);

	cancel_delayed_work_sync(&lb->reweight_work);
	cancel_delayed_work_sync(&lb->guard_work);
	ringlb_net_exit(lb);
}

static struct pernet_operations net_ops = {
	.init = init_namespace,
	.exit = exit_namespace,
	.id = &ringlb_net_id,
	.size = sizeof(struct ringlb_net),
};

static int __init ringlb_init(void)
{
	int err;

	ringlb_hash_init();
	ringlb_usage_init();
	err = ringlb_flow_caches_init();
	if (err)
		return err;
	err = register_pernet_subsys(&net_ops);
	if (err)
		goto err_caches;
	err = register_netdevice_notifier(&ringlb_netdev_notifier);
	if (err)
		goto err_pernet;
	err = register_inetaddr_notifier(&ringlb_inetaddr_notifier);
	if (err)
		goto err_netdev;
	ringlb_xdp_register();
	err = ringlb_netlink_init();
	if (err)
		goto err_inetaddr;
	return 0;

err_inetaddr:
	unregister_inetaddr_notifier(&ringlb_inetaddr_notifier);
err_netdev:
	unregister_netdevice_notifier(&ringlb_netdev_notifier);
err_pernet:
	unregister_pernet_subsys(&net_ops);
err_caches:
	ringlb_flow_caches_exit();
	return err;
}

static void __exit ringlb_exit(void)
{
	ringlb_netlink_exit();
	unregister_inetaddr_notifier(&ringlb_inetaddr_notifier);
	unregister_netdevice_notifier(&ringlb_netdev_notifier);
	unregister_pernet_subsys(&net_ops);
	ringlb_flow_caches_exit();
}

module_init(ringlb_init);
module_exit(ringlb_exit);

MODULE_DESCRIPTION("Consistent-hash load balancer");
MODULE_LICENSE("GPL");
