/* SPDX-License-Identifier: GPL-2.0 */
/* The nftables rules that drop the services' packets during an upgrade. */
#ifndef _RINGLB_CLI_UPGRADE_PACKET_BLOCK_H
#define _RINGLB_CLI_UPGRADE_PACKET_BLOCK_H

#include "lib/model/config.h"

/* A block that is never removed stops dropping packets after this time. */
constexpr int PACKET_BLOCK_TIMEOUT_SECONDS = 300;

/* Both act on the thread's network namespace, and are idempotent. */
[[nodiscard]] int packet_block_install(const struct config *config,
				       struct error *err);
[[nodiscard]] int packet_block_remove(struct error *err);

#endif /* _RINGLB_CLI_UPGRADE_PACKET_BLOCK_H */
