/* SPDX-License-Identifier: GPL-2.0 */
/* Reports a node's state: as JSON to "ringlb cluster", and as metrics. */
#ifndef _RINGLBD_CLUSTER_STATUS_H
#define _RINGLBD_CLUSTER_STATUS_H

#include <event2/buffer.h>

#include "daemon/directory/node.h"

/* Each request reads *@node, which is null while the module is not loaded. */
void status_start_server(struct node *const *node);
void status_stop_server(void);
void status_write_metrics(const struct node *node, struct evbuffer *out);

#endif /* _RINGLBD_CLUSTER_STATUS_H */
