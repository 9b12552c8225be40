/* SPDX-License-Identifier: GPL-2.0 */
/* ICMP errors about the outer packets of the tunnel modes. */
#ifndef _RINGLB_INPUT_TUNNEL_ERROR_H
#define _RINGLB_INPUT_TUNNEL_ERROR_H

#include "packet/skb.h"

bool ringlb_tunnel_error_receive(struct ringlb_context *ctx);

#endif /* _RINGLB_INPUT_TUNNEL_ERROR_H */
