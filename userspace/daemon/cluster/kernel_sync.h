/* SPDX-License-Identifier: GPL-2.0 */
/* Connects a node to the module's flow table over netlink. */
#ifndef _RINGLBD_CLUSTER_KERNEL_SYNC_H
#define _RINGLBD_CLUSTER_KERNEL_SYNC_H

#include "daemon/directory/node.h"
#include "lib/model/service.h"

/* Valid between kernel_sync_attach() and kernel_sync_detach(). */
extern const struct flow_table_ops kernel_flow_table_ops;

/* Call kernel_sync_detach() even if this fails. */
[[nodiscard]] int kernel_sync_attach(struct node *node, struct error *err);
void kernel_sync_detach(void);
/*
 * Call after node_configure(). Updates the directory's size limit, and the time
 * for which the module waits for a lookup: zero on a standby.
 */
[[nodiscard]] int kernel_sync_apply_config(struct error *err);

/* These implement the callbacks of struct subsystem. */
void kernel_sync_on_service_changed(const struct service *old,
				    const struct service *new);
void kernel_sync_on_cache_synced(void);

#endif /* _RINGLBD_CLUSTER_KERNEL_SYNC_H */
