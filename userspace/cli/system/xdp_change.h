/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Changes the XDP attachments of the thread's namespace as one transaction.
 * Call xdp_change_begin(), the xdp_change_plan_*() functions, which change
 * nothing, and xdp_change_execute(). If that succeeds, call xdp_change_commit()
 * or xdp_change_roll_back(). Call xdp_change_free() in every case.
 */
#ifndef _RINGLB_CLI_SYSTEM_XDP_CHANGE_H
#define _RINGLB_CLI_SYSTEM_XDP_CHANGE_H

#include "cli/common/context.h"
#include "lib/xdp/attachments.h"

enum [[clang::flag_enum]] xdp_change_flags {
	/* A device that cannot be attached or detached causes only a warning. */
	XDP_BEST_EFFORT = 1,
	/* Likewise for a program that cannot be identified. */
	XDP_ALLOW_UNIDENTIFIED = 2,
	/* Also turn off the VLAN offload of a device that is already attached. */
	XDP_RECONFIGURE = 4,
	/* The change will not be executed, so ask the drivers for their support. */
	XDP_DRY_RUN = 8,
};

struct xdp_change {
	struct cli *cli;
	enum xdp_change_flags flags;
	struct xdp_attachments current;
	struct device_list to_attach, to_detach;
	struct device_list to_keep; /* requested, and already attached */
	size_t attached_count, detached_count; /* the entries executed */
	u32 skipped_count; /* devices that XDP_BEST_EFFORT has skipped */
	int program_fd; /* -1 until it is needed */
	long module_refcount; /* before any program was detached */
};

[[nodiscard]] int xdp_change_begin(struct xdp_change *change, struct cli *cli,
				   enum xdp_change_flags flags);
void xdp_change_free(struct xdp_change *change);

/* Sets the error's line to that of the name that fails. */
[[nodiscard]] int xdp_change_plan_attach(struct xdp_change *change,
					 const struct device_names *names);
/* A device that does not have ringlb's program is ignored. */
[[nodiscard]] int xdp_change_plan_detach(struct xdp_change *change,
					 const struct device_names *names);
/* Plans to detach every device that xdp_change_plan_attach() was not given. */
[[nodiscard]] int xdp_change_plan_detach_others(struct xdp_change *change);

static inline bool xdp_change_is_empty(const struct xdp_change *change)
{
	return !change->to_attach.count && !change->to_detach.count;
}

/* Rolls back if it fails. */
[[nodiscard]] int xdp_change_execute(struct xdp_change *change);
/* Prints a warning for each step that it cannot undo. */
void xdp_change_roll_back(struct xdp_change *change);
/*
 * Turns off the VLAN receive offload of the attached devices, and waits until
 * the programs that are now unused have released the module.
 */
void xdp_change_commit(struct xdp_change *change);
/* If @change has attached a device, prints what XDP skips. */
void xdp_change_print_firewall_note(const struct xdp_change *change);

#endif /* _RINGLB_CLI_SYSTEM_XDP_CHANGE_H */
