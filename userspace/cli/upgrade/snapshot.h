/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The module's state in one network namespace, stored in files so that it
 * survives the process. @cookie is the namespace's SO_NETNS_COOKIE.
 */
#ifndef _RINGLB_CLI_UPGRADE_SNAPSHOT_H
#define _RINGLB_CLI_UPGRADE_SNAPSHOT_H

#include "cli/common/flow_transfer.h"

#define SNAPSHOT_DIRECTORY "/run/ringlb-upgrade"

/* Both include each backend's drain flag, health and reason. */
[[nodiscard]] int snapshot_save_config(struct cli *cli, u64 cookie,
				       struct config *config);
[[nodiscard]] int snapshot_load_config(struct cli *cli, u64 cookie,
				       struct config *config);

/* Completes the snapshot atomically. Call snapshot_save_config() first. */
[[nodiscard]] int snapshot_save_flows(struct cli *cli, u64 cookie);
/* Adds to the counts in @restored. */
[[nodiscard]] int snapshot_restore_flows(struct cli *cli, u64 cookie,
					 struct restore_stats *restored);

/* Returns seconds, or -1 if there is no complete snapshot. */
long snapshot_get_age(u64 cookie);
void snapshot_remove(u64 cookie);

/*
 * The devices from which XDP was detached. This record is independent of the
 * rest of the snapshot. If it does not exist, @names is empty. The caller calls
 * device_names_free(), even after an error.
 */
[[nodiscard]] int snapshot_load_xdp(struct cli *cli, u64 cookie,
				    struct device_names *names);
[[nodiscard]] int snapshot_save_xdp(struct cli *cli, u64 cookie,
				    struct device_names *names);
/* Whether any namespace has such a record. */
bool snapshot_has_xdp(void);
void snapshot_remove_xdp(u64 cookie);

#endif /* _RINGLB_CLI_UPGRADE_SNAPSHOT_H */
