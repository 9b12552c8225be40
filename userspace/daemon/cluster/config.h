/* SPDX-License-Identifier: GPL-2.0 */
/* Reads cluster.yaml and cluster.key. See ringlb-cluster.yaml(5). */
#ifndef _RINGLBD_CLUSTER_CONFIG_H
#define _RINGLBD_CLUSTER_CONFIG_H

#include <stdio.h>

#include "daemon/directory/node.h"
#include "lib/util/text.h"

/*
 * Both set @err->line on failure. Call cluster_config_free() even if
 * cluster_config_parse() fails.
 */
[[nodiscard]] int cluster_config_parse(struct node_config *config, FILE *file,
				       struct error *err);
[[nodiscard]] int cluster_config_parse_keys(struct link_keys *keys, FILE *file,
					    struct error *err);

/*
 * Reads @path and the key file in the same directory, and sets
 * @config->self.address. On failure there is nothing to free.
 */
[[nodiscard]] int cluster_config_load(struct node_config *config,
				      const char *path, struct error *err);
/* Also zeroes the keys. */
void cluster_config_free(struct node_config *config);

#endif /* _RINGLBD_CLUSTER_CONFIG_H */
