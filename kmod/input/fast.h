/* SPDX-License-Identifier: GPL-2.0 */
/* The PRE_ROUTING hooks. */
#ifndef _RINGLB_INPUT_FAST_H
#define _RINGLB_INPUT_FAST_H

#include <linux/netfilter.h>

nf_hookfn ringlb_prerouting_hook4, ringlb_prerouting_hook6;
nf_hookfn ringlb_late_prerouting_hook4, ringlb_late_prerouting_hook6;

#endif /* _RINGLB_INPUT_FAST_H */
