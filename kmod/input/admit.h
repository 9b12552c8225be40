/* SPDX-License-Identifier: GPL-2.0 */
/* Admission of clients' packets that have passed routing and the firewall. */
#ifndef _RINGLB_INPUT_ADMIT_H
#define _RINGLB_INPUT_ADMIT_H

#include "packet/skb.h"

nf_hookfn ringlb_local_in_hook4, ringlb_local_in_hook6;

enum ringlb_verdict ringlb_admit_packet(struct ringlb_context *ctx,
					u32 ingress);

/*
 * Admits a TCP SYN or a UDP datagram in PRE_ROUTING, if no chain is in the
 * way and it is certain to reach LOCAL_IN. ringlb_parse_basic() must have accepted @skb.
 */
unsigned int ringlb_admit_early4(struct ringlb_net *lb, struct sk_buff *skb);
unsigned int ringlb_admit_early6(struct ringlb_net *lb, struct sk_buff *skb);

#endif /* _RINGLB_INPUT_ADMIT_H */
