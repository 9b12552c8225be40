/* SPDX-License-Identifier: GPL-2.0 */
/* The health check settings of a service. */
#ifndef _RINGLB_LIB_MODEL_CHECK_H
#define _RINGLB_LIB_MODEL_CHECK_H

#include <ringlb/netlink.h>

#include "lib/util/enum_names.h"

constexpr int CHECK_TEXT_SIZE = 256;

enum check_type : u32 {
	CHECK_NONE,
	CHECK_TCP,
	CHECK_HTTP,
	CHECK_HTTPS,
	CHECK_UDP,
	CHECK_UNKNOWN, /* written by a newer version; see check.unknown */
};

extern const struct enum_names check_type_names;

/* Binary data, NUL-terminated. Its text form has \r, \n, \t, \\ and \xNN. */
struct bytes {
	u32 len;
	char data[CHECK_TEXT_SIZE + 1];
};

/* Has no pointers, and unused bytes are zero, so memcpy() and memcmp() work. */
struct check {
	enum check_type type;
	u32 port; /* 0 for the backend's port */
	u32 interval, timeout; /* milliseconds */
	u32 rise, fall; /* consecutive results that change the health */
	u32 status; /* expected HTTP status; 0 for any 2xx */
	u32 verify; /* 0 or 1 */
	char path[CHECK_TEXT_SIZE]; /* starts with '/'; printable ASCII */
	char host[CHECK_TEXT_SIZE]; /* HOST[:PORT], or empty */
	char ca[CHECK_TEXT_SIZE]; /* an absolute path, or empty */
	struct bytes send, expect;
	char unknown[32]; /* the first keyword that check_decode() rejected */
};

/* Sets every field to its default. */
void check_init(struct check *check);

#endif /* _RINGLB_LIB_MODEL_CHECK_H */
