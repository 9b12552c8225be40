/* SPDX-License-Identifier: GPL-2.0 */
/* Minimal netfilter hooks, which measure the kernel's own cost. */
#ifndef _INJECTOR_BASELINE_H
#define _INJECTOR_BASELINE_H

#include "fixture.h"

enum baseline_type {
	BASELINE_PRE_ROUTING, /* transmit before routing */
	BASELINE_LOCAL_IN, /* transmit after the input chain */
	BASELINE_TABLE, /* read a table entry, then transmit before routing */
};

int baseline_register_hook(struct fixture *fixture, enum baseline_type type);
int baseline_register_noop_hooks(struct fixture *fixture);
void baseline_unregister_hooks(struct fixture *fixture);

#endif /* _INJECTOR_BASELINE_H */
