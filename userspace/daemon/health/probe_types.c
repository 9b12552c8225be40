// SPDX-License-Identifier: GPL-2.0
/* The table of check types. A new type is one probe_*.c file and one row. */
#include <errno.h>

#include "probe_https.h"
#include "probe_tcp.h"
#include "probe_types.h"
#include "probe_udp.h"

static const struct probe_ops *const ops_by_type[CHECK_UNKNOWN] = {
	[CHECK_TCP] = &tcp_probe_ops,
	[CHECK_HTTP] = &tcp_probe_ops,
	[CHECK_HTTPS] = &https_probe_ops,
	[CHECK_UDP] = &udp_probe_ops,
};

void probe_start(struct probe *probe)
{
	probe->ops = ops_by_type[probe->service->check.type];
	if (probe->ops->start(probe))
		probe_finish_errno(probe, errno);
}

void probe_cleanup_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(ops_by_type); i++) {
		if (ops_by_type[i] && ops_by_type[i]->cleanup)
			ops_by_type[i]->cleanup();
	}
}
