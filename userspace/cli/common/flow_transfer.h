/* SPDX-License-Identifier: GPL-2.0 */
/* Saves and restores the flow table, for "flow" and "upgrade". */
#ifndef _RINGLB_CLI_COMMON_FLOW_TRANSFER_H
#define _RINGLB_CLI_COMMON_FLOW_TRANSFER_H

#include "cli/common/context.h"

struct restore_stats {
	u64 sent;
	u64 skipped; /* the flow exists already, or its backend does not exist */
	u64 failed;
	struct error first_failure;
};

/* Replaces @path atomically. @cli must be connected. */
[[nodiscard]] int flows_save(struct cli *cli, const char *path, u64 *count);
/* Adds to the counters in @stats. */
[[nodiscard]] int flows_restore(struct cli *cli, const char *path,
				struct restore_stats *stats);
/* Prints "VERB COUNT flows", or {"VERB":COUNT} with --json. */
void flows_print_count(const struct cli *cli, const char *verb, u64 count);
/* Prints the counters. Fails if @stats->failed is not 0. */
[[nodiscard]] int restore_stats_print(struct cli *cli,
				      const struct restore_stats *stats);

#endif /* _RINGLB_CLI_COMMON_FLOW_TRANSFER_H */
