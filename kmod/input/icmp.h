/* SPDX-License-Identifier: GPL-2.0 */
/* ICMP errors about flows and tunnels. */
#ifndef _RINGLB_INPUT_ICMP_H
#define _RINGLB_INPUT_ICMP_H

#include "packet/skb.h"

enum ringlb_verdict ringlb_icmp_relay_received(struct ringlb_context *ctx);
enum ringlb_verdict ringlb_icmp_relay_local(struct ringlb_context *ctx);

#endif /* _RINGLB_INPUT_ICMP_H */
