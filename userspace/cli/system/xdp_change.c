// SPDX-License-Identifier: GPL-2.0
/* Validates, executes and rolls back changes to the XDP attachments. */
#include "cli/system/xdp_change.h"

#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/system/device_features.h"
#include "cli/system/module_refcount.h"
#include "lib/xdp/program.h"

constexpr u32 RELEASE_TIMEOUT_MS = 10000;

int xdp_change_begin(struct xdp_change *change, struct cli *cli,
		     enum xdp_change_flags flags)
{
	const struct error *identify_error = &change->current.identify_error;

	*change = (struct xdp_change){ .cli = cli,
				       .flags = flags,
				       .program_fd = -1 };
	if (xdp_attachments_read(&change->current, &cli->err))
		return -1;
	if (!identify_error->status)
		return 0;
	if (!(flags & (XDP_BEST_EFFORT | XDP_ALLOW_UNIDENTIFIED))) {
		cli->err = *identify_error;
		return -1;
	}
	cli_print_warning("%s", identify_error->message);
	return 0;
}

void xdp_change_free(struct xdp_change *change)
{
	if (change->program_fd >= 0)
		close(change->program_fd);
	xdp_attachments_free(&change->current);
	device_list_free(&change->to_attach);
	device_list_free(&change->to_detach);
	device_list_free(&change->to_keep);
}

/* Completes the error of one device. Returns 0 if that is only a warning. */
static int handle_device_error(struct xdp_change *change, const char *operation,
			       const char *name)
{
	struct error *err = &change->cli->err;

	error_add_prefix(err, "cannot %s %s", operation, name);
	if (!(change->flags & XDP_BEST_EFFORT))
		return -1;
	cli_print_warning("%s", err->message);
	change->skipped_count++;
	*err = (struct error){};
	return 0;
}

static int check_module_support(struct cli *cli)
{
	struct utsname system;
	struct stats stats;

	if (cli_connect(cli) ||
	    kernel_get_stats(cli->client, &stats, &cli->err))
		return -1;
	if (stats.nr_xdp_results)
		return 0;
	if (!uname(&system) && strverscmp(system.release, "6.12") < 0)
		return error_set_failed(
			&cli->err,
			"ringlb's XDP requires Linux 6.12 or later, but the kernel is %s",
			system.release);
	return error_set_failed(
		&cli->err,
		"the loaded module has no XDP support: the kernel lacks CONFIG_DEBUG_INFO_BTF_MODULES, or the module is older than this tool and needs 'ringlb upgrade'");
}

static int load_program(struct xdp_change *change)
{
	if (change->program_fd < 0 && !check_module_support(change->cli))
		change->program_fd = xdp_program_load(&change->cli->err);
	return change->program_fd < 0 ? -1 : 0;
}

/* if_nametoindex() also accepts a device's alternative names. */
static const struct device *find_device(struct xdp_change *change,
					const char *name)
{
	const struct device *device = device_list_find_index(
		&change->current.all, if_nametoindex(name));

	if (!device)
		(void)error_set_failed(&change->cli->err, "no such device");
	return device;
}

static bool contains_device(const struct device_list *list,
			    const struct device *device)
{
	return device_list_find_index(list, device->ifindex);
}

/* Two names can refer to the same device. */
static int add_device_once(struct xdp_change *change, struct device_list *list,
			   const struct device *device)
{
	if (contains_device(list, device))
		return 0;
	return device_list_append(list, device, &change->cli->err);
}

/* A bond reports no features while it has no slave, but accepts a program. */
static int check_driver_support(const struct device *device, struct error *err)
{
	u64 features;

	if (device_has_kind(device, "bond"))
		return 0;
	if (device_get_xdp_features(device, &features, err))
		return -1;
	if (!(features & XDP_FEATURE_BASIC))
		return error_set_failed(
			err, "its driver reports no support for native XDP");
	return 0;
}

static int plan_attach(struct xdp_change *change, const char *name)
{
	const struct device *device = find_device(change, name);
	struct error *err = &change->cli->err;

	if (!device)
		return -1;
	if (contains_device(&change->current.attached, device))
		return add_device_once(change, &change->to_keep, device);
	if (xdp_check_attachable(&change->current.all, device, err) ||
	    load_program(change) ||
	    (change->flags & XDP_DRY_RUN && check_driver_support(device, err)))
		return -1;
	return add_device_once(change, &change->to_attach, device);
}

int xdp_change_plan_attach(struct xdp_change *change,
			   const struct device_names *names)
{
	for (u32 i = 0; i < names->count; i++) {
		const struct device_name *name = &names->names[i];

		if (plan_attach(change, name->text) &&
		    handle_device_error(change, "attach XDP to", name->text)) {
			change->cli->err.line = name->line;
			return -1;
		}
	}
	return 0;
}

static int plan_detach(struct xdp_change *change, const char *name)
{
	const struct device *device = find_device(change, name), *receiver;

	if (!device)
		return -1;
	if (contains_device(&change->current.attached, device))
		return add_device_once(change, &change->to_detach, device);
	receiver = xdp_find_receiving_device(&change->current.all, device);
	if (contains_device(&change->current.attached, receiver))
		return error_set_failed(&change->cli->err,
					"the program is attached to %s",
					receiver->name);
	return 0;
}

int xdp_change_plan_detach(struct xdp_change *change,
			   const struct device_names *names)
{
	for (u32 i = 0; i < names->count; i++)
		if (plan_detach(change, names->names[i].text) &&
		    handle_device_error(change, "detach XDP from",
					names->names[i].text))
			return -1;
	return 0;
}

int xdp_change_plan_detach_others(struct xdp_change *change)
{
	for_each_device(device, &change->current.attached)
		if (!contains_device(&change->to_keep, device) &&
		    add_device_once(change, &change->to_detach, device))
			return -1;
	return 0;
}

/*
 * Attaches or detaches each device of @list, and counts it in @done_count. A
 * device that is skipped with a warning is removed from @list.
 */
static int execute_list(struct xdp_change *change, struct device_list *list,
			size_t *done_count, bool is_attach)
{
	struct error *err = &change->cli->err;

	while (*done_count < list->count) {
		struct device *device = &list->devices[*done_count];
		int ret = is_attach ? xdp_program_attach(change->program_fd,
							 device->ifindex, err) :
				      xdp_program_detach(device->ifindex, err);

		if (!ret) {
			++*done_count;
			continue;
		}
		if (handle_device_error(change,
					is_attach ? "attach XDP to" :
						    "detach XDP from",
					device->name))
			return -1;
		*device = list->devices[--list->count];
	}
	return 0;
}

/* Detaches first, since a bond rejects a program while a slave has one. */
int xdp_change_execute(struct xdp_change *change)
{
	if (change->to_detach.count)
		change->module_refcount = module_refcount_read();
	if (!execute_list(change, &change->to_detach, &change->detached_count,
			  false) &&
	    !execute_list(change, &change->to_attach, &change->attached_count,
			  true))
		return 0;
	xdp_change_roll_back(change);
	return -1;
}

void xdp_change_roll_back(struct xdp_change *change)
{
	struct error *err = &change->cli->err;
	const struct error cause = *err;

	while (change->attached_count) {
		const struct device *device =
			&change->to_attach.devices[--change->attached_count];

		if (xdp_program_detach(device->ifindex, err))
			cli_print_warning(
				"rollback: XDP stays attached to %s: %s",
				device->name, err->message);
	}
	while (change->detached_count) {
		const struct device *device =
			&change->to_detach.devices[--change->detached_count];

		if (load_program(change) ||
		    xdp_program_attach(change->program_fd, device->ifindex,
				       err))
			cli_print_warning(
				"rollback: XDP stays detached from %s: %s",
				device->name, err->message);
	}
	*err = cause;
}

static void disable_vlan_offload(const struct device *device)
{
	enum vlan_offload offload;
	struct error err;
	int ret = device_get_vlan_offload(device, &offload, &err);

	if (!ret && offload == VLAN_OFFLOAD_OFF)
		return;
	if (!ret && offload == VLAN_OFFLOAD_FIXED)
		ret = error_set_failed(&err, "the feature is fixed");
	if (ret || device_disable_vlan_offload(device, &err))
		cli_print_warning(
			"XDP forwards nothing from %s, because its rx-vlan-offload cannot be turned off: %s",
			device->name, err.message);
	else
		cli_print_note(
			"turned off rx-vlan-offload on %s, since it hides VLAN tags from XDP",
			device->name);
}

/* The program of a bond runs on its slaves, so their features apply. */
static void disable_vlan_offloads(const struct device_list *all,
				  const struct device_list *attached)
{
	for_each_device(device, attached) {
		if (!device_has_kind(device, "bond")) {
			disable_vlan_offload(device);
			continue;
		}
		for_each_device(slave, all)
			if (slave->master_ifindex == device->ifindex)
				disable_vlan_offload(slave);
	}
}

/* Counts the distinct programs of @detached that no longer exist. */
static long count_destroyed_programs(const struct device_list *detached)
{
	struct error ignored_error;
	long count = 0;

	for_each_device(device, detached) {
		const struct device *first = detached->devices;
		bool exists;

		while (first->native_program_id != device->native_program_id)
			first++;
		count += first == device &&
			 !xdp_program_identify(device->native_program_id,
					       &exists, &ignored_error) &&
			 !exists;
	}
	return count;
}

void xdp_change_commit(struct xdp_change *change)
{
	const long destroyed_count =
		count_destroyed_programs(&change->to_detach);

	disable_vlan_offloads(&change->current.all, &change->to_attach);
	if (change->flags & XDP_RECONFIGURE)
		disable_vlan_offloads(&change->current.all, &change->to_keep);
	/* Without this wait, an rmmod that follows at once would fail. */
	if (destroyed_count)
		module_refcount_wait(change->module_refcount - destroyed_count,
				     RELEASE_TIMEOUT_MS);
}

void xdp_change_print_firewall_note(const struct xdp_change *change)
{
	if (change->attached_count)
		cli_print_note(
			"under XDP, the established flows of a service with 'firewall new-flows' also skip the raw table, tc and netdev chains");
}
