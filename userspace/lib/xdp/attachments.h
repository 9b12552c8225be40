/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the devices that have ringlb's XDP program, and those that can have it. */
#ifndef _RINGLB_LIB_XDP_ATTACHMENTS_H
#define _RINGLB_LIB_XDP_ATTACHMENTS_H

#include "lib/netlink/device.h"

struct xdp_attachments {
	struct device_list all; /* every device of the namespace */
	struct device_list attached; /* those with ringlb's program, by name */
	/*
	 * Has a nonzero status if a program could not be identified, for lack of
	 * libbpf or of CAP_SYS_ADMIN. @attached omits that device.
	 */
	struct error identify_error;
};

/* The caller calls xdp_attachments_free(), even after an error. */
[[nodiscard]] int xdp_attachments_read(struct xdp_attachments *attachments,
				       struct error *err);
void xdp_attachments_free(struct xdp_attachments *attachments);

/*
 * Returns the device on which a program receives the frames of @device: the one
 * below any VLANs, or its bond. That can be @device itself.
 */
const struct device *xdp_find_receiving_device(const struct device_list *all,
					       const struct device *device);
/* Fails if the type of @device, or another program, rules out attaching. */
[[nodiscard]] int xdp_check_attachable(const struct device_list *all,
				       const struct device *device,
				       struct error *err);

#endif /* _RINGLB_LIB_XDP_ATTACHMENTS_H */
