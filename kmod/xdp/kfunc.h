/* SPDX-License-Identifier: GPL-2.0 */
/* The function that the XDP program calls; see <ringlb/xdp.h>. */
#ifndef _RINGLB_XDP_KFUNC_H
#define _RINGLB_XDP_KFUNC_H

#include "base/compat.h"

#if RINGLB_HAS_XDP
struct xdp_md;

int ringlb_xdp_process(struct xdp_md *ctx);
void ringlb_xdp_register(void);
#else
static inline void ringlb_xdp_register(void)
{
}
#endif

#endif /* _RINGLB_XDP_KFUNC_H */
