/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads, attaches and detaches the XDP program of <ringlb/xdp.h>. libbpf is
 * loaded on first use, so callers do not link it. An ifindex refers to the
 * calling thread's network namespace.
 */
#ifndef _RINGLB_LIB_XDP_PROGRAM_H
#define _RINGLB_LIB_XDP_PROGRAM_H

#include "lib/util/error.h"

/*
 * Returns the program's fd, or -1. One program can be attached to any number of
 * devices. It holds a reference to the module until an RCU grace period after
 * its last fd is closed and its last device is detached.
 */
[[nodiscard]] int xdp_program_load(struct error *err);
/*
 * Attaches in native mode. Fails if the device already has a program. If the
 * kernel rejects the request, @err->message is its extack message.
 */
[[nodiscard]] int xdp_program_attach(int program_fd, u32 ifindex,
				     struct error *err);
/* Succeeds with no effect if the device has no program, or a different one. */
[[nodiscard]] int xdp_program_detach(u32 ifindex, struct error *err);
/*
 * Sets @is_ringlb if BPF program @program_id exists and is ringlb's. Fails with
 * EPERM if the caller lacks CAP_SYS_ADMIN and @program_id is not 0.
 */
[[nodiscard]] int xdp_program_identify(u32 program_id, bool *is_ringlb,
				       struct error *err);

#endif /* _RINGLB_LIB_XDP_PROGRAM_H */
