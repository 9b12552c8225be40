/* SPDX-License-Identifier: GPL-2.0 */
/* Registration of the netfilter hooks in a network namespace. */
#ifndef _RINGLB_INPUT_HOOKS_H
#define _RINGLB_INPUT_HOOKS_H

#include "base/netns.h"

int ringlb_hooks_register(struct ringlb_net *lb);
void ringlb_hooks_unregister(struct ringlb_net *lb);
void ringlb_hooks_register_guard(struct ringlb_net *lb);
void ringlb_hooks_unregister_guard(struct ringlb_net *lb);

#endif /* _RINGLB_INPUT_HOOKS_H */
