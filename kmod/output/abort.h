/* SPDX-License-Identifier: GPL-2.0 */
/* Ends flows on the gateway's own initiative, and resets their endpoints. */
#ifndef _RINGLB_OUTPUT_ABORT_H
#define _RINGLB_OUTPUT_ABORT_H

#include "flow/flow.h"
#include "packet/skb.h"

/* These two need RCU. */
bool ringlb_abort_flow(struct ringlb_flow *flow);
enum ringlb_verdict ringlb_abort_handle_packet(struct ringlb_context *ctx,
					       struct ringlb_flow *flow,
					       enum ringlb_dir dir);

bool ringlb_abort_backend_flows(struct ringlb_backend *backend);

#endif /* _RINGLB_OUTPUT_ABORT_H */
