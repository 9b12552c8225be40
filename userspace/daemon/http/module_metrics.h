/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics that come from the module. */
#ifndef _RINGLBD_HTTP_MODULE_METRICS_H
#define _RINGLBD_HTTP_MODULE_METRICS_H

#include <event2/buffer.h>

#include "lib/netlink/request.h"

/* The indexes of the next sample; all 0 at the start. */
struct metrics_cursor {
	u32 family, service, backend;
};

void module_metrics_write_stats(struct evbuffer *out,
				const struct stats *stats);
/*
 * Writes a bounded number of samples of services and backends, and advances
 * @cursor. Returns true if more remain.
 */
bool module_metrics_write_services(struct evbuffer *out,
				   const struct config *config,
				   struct metrics_cursor *cursor);

#endif /* _RINGLBD_HTTP_MODULE_METRICS_H */
