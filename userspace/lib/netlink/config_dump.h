/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the module's services while other processes change them. */
#ifndef _RINGLB_LIB_NETLINK_CONFIG_DUMP_H
#define _RINGLB_LIB_NETLINK_CONFIG_DUMP_H

#include "lib/model/config.h"
#include "lib/netlink/client.h"

/*
 * Both functions read every service into @config, or only @name if that is not
 * null. If @name does not exist, @config has no service. On success, the caller
 * calls config_free().
 */

/*
 * Dumps once. An object that does not change during the dump is exact, and any
 * other may be missing or outdated.
 */
[[nodiscard]] int config_dump_read_once(struct client *client, const char *name,
					struct config *config,
					struct error *err);
/*
 * Reads the services of one generation, and sets @config->generation and
 * @config->max_flows. That can open a second socket, for events.
 */
[[nodiscard]] int config_dump_read_consistent(struct client *client,
					      const char *name,
					      struct config *config,
					      struct error *err);

#endif /* _RINGLB_LIB_NETLINK_CONFIG_DUMP_H */
