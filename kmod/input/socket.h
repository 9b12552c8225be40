/* SPDX-License-Identifier: GPL-2.0 */
/* Tells this host's own connections from those of a service's clients. */
#ifndef _RINGLB_INPUT_SOCKET_H
#define _RINGLB_INPUT_SOCKET_H

#include "packet/skb.h"

bool ringlb_socket_is_receiver(struct ringlb_context ctx);

#endif /* _RINGLB_INPUT_SOCKET_H */
