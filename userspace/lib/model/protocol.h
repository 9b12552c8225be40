/* SPDX-License-Identifier: GPL-2.0 */
/* The table of transport protocols that a service can use. */
#ifndef _RINGLB_LIB_MODEL_PROTOCOL_H
#define _RINGLB_LIB_MODEL_PROTOCOL_H

#include "lib/util/enum_names.h"

/*
 * One row for each protocol: X(number, name, default idle timeout in seconds),
 * with SEPARATOR between the rows.
 */
/* clang-format off */
#define PROTOCOLS(X, SEPARATOR)						\
	X(IPPROTO_TCP, "tcp", RINGLB_DEFAULT_TCP_TIMEOUT) SEPARATOR	\
	X(IPPROTO_UDP, "udp", RINGLB_DEFAULT_UDP_TIMEOUT)
/* clang-format on */

#define PROTOCOL_NAME_LITERAL(number, name, ...) name
/* A string literal for usage text: the names, separated by '|'. */
#define PROTOCOL_SYNTAX PROTOCOLS(PROTOCOL_NAME_LITERAL, "|")

struct protocol {
	u8 number; /* IPPROTO_* */
	const char *name;
	u32 default_idle_timeout; /* seconds */
};

/* Indexed by protocol number. */
extern const struct enum_names protocol_names;

/* Returns nullptr if this version does not support protocol @number. */
const struct protocol *protocol_find(u32 number);

#endif /* _RINGLB_LIB_MODEL_PROTOCOL_H */
