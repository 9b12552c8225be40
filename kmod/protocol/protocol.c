// SPDX-License-Identifier: GPL-2.0
/*
 * The table of transport protocols. A protocol that is listed here works on
 * the general path; the fast path is compiled for TCP and UDP only.
 */
#include "protocol/protocol.h"

static const struct ringlb_protocol_ops *const protocols[] = {
	&ringlb_tcp_ops,
	&ringlb_udp_ops,
};

const struct ringlb_protocol_ops *ringlb_protocol_find(u8 number)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (protocols[i]->number == number)
			return protocols[i];
	return NULL;
}
