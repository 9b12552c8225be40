/* SPDX-License-Identifier: GPL-2.0 */
/* Admission of a flow's first packet in XDP. */
#ifndef _RINGLB_XDP_ADMIT_H
#define _RINGLB_XDP_ADMIT_H

#include "xdp/frame.h"

int ringlb_xdp_admit4(struct ringlb_net *lb, struct xdp_buff *xdp, void *ip);
int ringlb_xdp_admit6(struct ringlb_net *lb, struct xdp_buff *xdp, void *ip);

/* For a SYN, or a datagram that has no flow. Returns the kfunc's result. */
static inline int ringlb_xdp_admit(struct ringlb_net *lb, struct xdp_buff *xdp,
				   void *ip, bool v6)
{
	return v6 ? ringlb_xdp_admit6(lb, xdp, ip) :
		    ringlb_xdp_admit4(lb, xdp, ip);
}

#endif /* _RINGLB_XDP_ADMIT_H */
