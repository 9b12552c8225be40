/* SPDX-License-Identifier: GPL-2.0 */
/* The general output path, which can forward any packet of a flow. */
#ifndef _RINGLB_OUTPUT_FORWARD_H
#define _RINGLB_OUTPUT_FORWARD_H

#include <linux/jump_label.h>

#include "flow/flow.h"
#include "packet/skb.h"

/* A module parameter: the fast paths decline every packet. */
DECLARE_STATIC_KEY_FALSE(ringlb_slow_path_key);

static inline bool ringlb_is_slow_path_forced(void)
{
	return static_branch_unlikely(&ringlb_slow_path_key);
}

enum ringlb_verdict ringlb_forward_packet(struct ringlb_context *ctx,
					  struct ringlb_flow *flow,
					  enum ringlb_dir dir);

#endif /* _RINGLB_OUTPUT_FORWARD_H */
