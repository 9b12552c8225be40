// SPDX-License-Identifier: GPL-2.0
/* Looks up transport protocols in the table PROTOCOLS. */
#include <ringlb/netlink.h>

#include "lib/model/protocol.h"

/* clang-format off */
#define NO_SEPARATOR
#define PROTOCOL_ROW(...) { __VA_ARGS__ },
#define PROTOCOL_NAME(number, name, ...) [number] = name,
/* clang-format on */

static const struct protocol protocols[] = { PROTOCOLS(PROTOCOL_ROW,
						       NO_SEPARATOR) };

const struct enum_names protocol_names =
	ENUM_NAMES(PROTOCOLS(PROTOCOL_NAME, NO_SEPARATOR));

const struct protocol *protocol_find(u32 number)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		if (protocols[i].number == number)
			return &protocols[i];
	return nullptr;
}
