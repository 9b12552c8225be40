// SPDX-License-Identifier: GPL-2.0
/* The attachments are the only state of XDP, so they are read from the kernel. */
#include "lib/xdp/attachments.h"

#include "lib/xdp/program.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct device *)a)->name,
		      ((const struct device *)b)->name);
}

int xdp_attachments_read(struct xdp_attachments *attachments, struct error *err)
{
	struct device_list *attached = &attachments->attached;

	*attachments = (struct xdp_attachments){};
	if (device_list_read(&attachments->all, err))
		return -1;
	for_each_device(device, &attachments->all) {
		bool is_ringlb;

		if (xdp_program_identify(device->native_program_id, &is_ringlb,
					 &attachments->identify_error))
			error_add_prefix(
				&attachments->identify_error,
				"cannot identify the XDP program of %s",
				device->name);
		else if (is_ringlb && device_list_append(attached, device, err))
			return -1;
	}
	if (attached->count)
		qsort(attached->devices, attached->count, sizeof(struct device),
		      compare_names);
	return 0;
}

void xdp_attachments_free(struct xdp_attachments *attachments)
{
	device_list_free(&attachments->all);
	device_list_free(&attachments->attached);
}

const struct device *xdp_find_receiving_device(const struct device_list *all,
					       const struct device *device)
{
	const struct device *next;

	while (device_has_kind(device, "vlan") &&
	       (next = device_list_find_index(all, device->link_ifindex)))
		device = next;
	next = device_list_find_index(all, device->master_ifindex);
	return device_has_kind(next, "bond") ? next : device;
}

int xdp_check_attachable(const struct device_list *all,
			 const struct device *device, struct error *err)
{
	const struct device *receiver = xdp_find_receiving_device(all, device);
	const bool is_vlan = device_has_kind(device, "vlan");

	if (receiver != device)
		return error_set_failed(err, "it is a %s: attach %s instead",
					is_vlan ? "VLAN device" : "bond slave",
					receiver->name);
	if (is_vlan)
		return error_set_failed(
			err,
			"it is a VLAN device, and its lower device is in another namespace");
	if (!device->is_ethernet)
		return error_set_failed(err, "it is not an Ethernet device");
	if (device->native_program_id || device->generic_program_id)
		return error_set_failed(
			err,
			"it has another XDP program (ID %u), which ringlb does not replace",
			device->native_program_id ?:
						    device->generic_program_id);
	return 0;
}
