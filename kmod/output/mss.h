/* SPDX-License-Identifier: GPL-2.0 */
/* Clamps the MSS that a translated TCP connection announces to its routes. */
#ifndef _RINGLB_OUTPUT_MSS_H
#define _RINGLB_OUTPUT_MSS_H

#include "flow/mss.h"
#include "packet/skb.h"

enum ringlb_verdict ringlb_mss_clamp(struct ringlb_context *ctx, u32 limit);

#endif /* _RINGLB_OUTPUT_MSS_H */
