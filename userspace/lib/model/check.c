// SPDX-License-Identifier: GPL-2.0
/* A health check's defaults and type names. */
#include "lib/model/check.h"

const struct enum_names check_type_names = ENUM_NAMES(
	[CHECK_NONE] = "none", [CHECK_TCP] = "tcp", [CHECK_HTTP] = "http",
	[CHECK_HTTPS] = "https", [CHECK_UDP] = "udp");

static const struct check defaults = {
	.interval = 2000,
	.timeout = 1000,
	.rise = 2,
	.fall = 3,
	.verify = 1,
	.path = "/",
};

void check_init(struct check *check)
{
	memcpy(check, &defaults, sizeof(*check));
}
