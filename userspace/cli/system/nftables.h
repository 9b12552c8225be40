/* SPDX-License-Identifier: GPL-2.0 */
/* Reads and changes the nftables ruleset of the thread's network namespace. */
#ifndef _RINGLB_CLI_SYSTEM_NFTABLES_H
#define _RINGLB_CLI_SYSTEM_NFTABLES_H

#include <jansson.h>

#include "lib/util/error.h"

/* Runs @commands, in the syntax of nft(8), as one transaction. */
[[nodiscard]] int nftables_run_commands(const char *commands,
					struct error *err);
/* Sets @listing as in libnftables-json(5). Release it with json_decref(). */
[[nodiscard]] int nftables_list_ruleset(json_t **listing, struct error *err);

#endif /* _RINGLB_CLI_SYSTEM_NFTABLES_H */
