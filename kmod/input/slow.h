/* SPDX-License-Identifier: GPL-2.0 */
/* The general input path, and the LOCAL_OUT hook. */
#ifndef _RINGLB_INPUT_SLOW_H
#define _RINGLB_INPUT_SLOW_H

#include "base/netns.h"

nf_hookfn ringlb_local_out_hook4, ringlb_local_out_hook6;
/* These replace all other hooks while a namespace has only ended flows. */
nf_hookfn ringlb_guard_prerouting_hook4, ringlb_guard_prerouting_hook6;
nf_hookfn ringlb_guard_local_out_hook4, ringlb_guard_local_out_hook6;

unsigned int ringlb_slow_receive(struct ringlb_net *lb, struct sk_buff *skb,
				 bool v6);
unsigned int ringlb_slow_receive_late(struct ringlb_net *lb,
				      struct sk_buff *skb, bool v6);

#endif /* _RINGLB_INPUT_SLOW_H */
