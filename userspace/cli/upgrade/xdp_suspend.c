// SPDX-License-Identifier: GPL-2.0
/* Detaches and reattaches the XDP program in every network namespace. */
#include "cli/upgrade/xdp_suspend.h"

#include "cli/system/kernel_module.h"
#include "cli/system/module_refcount.h"
#include "cli/system/xdp_change.h"
#include "cli/upgrade/snapshot.h"
#include "lib/util/netns.h"

constexpr u32 RELEASE_TIMEOUT_MS = 10000;

/* Keeps the devices that an interrupted run has already detached. */
static int record_devices(struct cli *cli, u64 cookie,
			  const struct device_list *devices)
{
	struct device_names names;
	int ret = snapshot_load_xdp(cli, cookie, &names);

	for_each_device(device, devices)
		if (!ret && !device_names_contain(&names, device->name))
			ret = device_names_add(&names, device->name, 0,
					       &cli->err);
	ret = ret ?: snapshot_save_xdp(cli, cookie, &names);
	device_names_free(&names);
	return ret;
}

static int suspend_namespace(const struct netns *netns, void *arg,
			     struct error *err)
{
	struct xdp_change change;
	struct cli *cli = arg;
	int ret = xdp_change_begin(&change, cli, XDP_ALLOW_UNIDENTIFIED) ||
		  xdp_change_plan_detach_others(&change);

	if (!ret && !xdp_change_is_empty(&change))
		ret = record_devices(cli, netns->cookie, &change.to_detach) ||
		      xdp_change_execute(&change);
	xdp_change_free(&change);
	return ret ? error_prefix(err, "namespace %s", netns->path) : 0;
}

int xdp_suspend(struct cli *cli)
{
	if (!module_refcount_read())
		return 0;
	if (netns_for_each(suspend_namespace, cli, &cli->err))
		return -1;
	if (module_refcount_wait(0, RELEASE_TIMEOUT_MS))
		return 0;
	return error_set_failed(
		&cli->err,
		"the module is in use after %s: its XDP program is attached in a namespace that is not visible, or is pinned or open elsewhere",
		duration_format(RELEASE_TIMEOUT_MS).s);
}

static int attach_devices(struct cli *cli, const struct device_names *names)
{
	struct xdp_change change;
	int ret = xdp_change_begin(&change, cli, XDP_BEST_EFFORT) ||
		  xdp_change_plan_attach(&change, names) ||
		  xdp_change_execute(&change);

	if (!ret)
		xdp_change_commit(&change);
	xdp_change_free(&change);
	return -ret;
}

static int resume_namespace(const struct netns *netns, void *arg,
			    struct error *err)
{
	struct device_names names;
	struct cli *cli = arg;

	/* The client can belong to the module that was unloaded. */
	cli_disconnect(cli);
	if (snapshot_load_xdp(cli, netns->cookie, &names) ||
	    (names.count && attach_devices(cli, &names)))
		cli_print_warning("cannot attach XDP in namespace %s: %s",
				  netns->path, err->message);
	snapshot_remove_xdp(netns->cookie);
	device_names_free(&names);
	return 0;
}

void xdp_resume(struct cli *cli)
{
	const struct error upgrade_error = cli->err;
	bool is_loaded;

	if (!snapshot_has_xdp())
		return;
	if (kernel_module_get_presence("ringlb", &is_loaded, &cli->err) ||
	    (is_loaded && netns_for_each(resume_namespace, cli, &cli->err)))
		cli_print_warning("cannot attach XDP: %s", cli->err.message);
	cli->err = upgrade_error;
}
