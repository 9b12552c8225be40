/* SPDX-License-Identifier: GPL-2.0 */
/* The options of iptables-nft's matches, which libnftables does not list. */
#ifndef _RINGLB_CLI_DOCTOR_XT_MATCHES_H
#define _RINGLB_CLI_DOCTOR_XT_MATCHES_H

#include "cli/doctor/ruleset.h"

/*
 * Reads the options from the kernel. Each "xt" statement of @ruleset that can be
 * translated gets a member "translation": an array of equivalent statements.
 */
[[nodiscard]] int xt_matches_translate(struct ruleset *ruleset,
				       struct error *err);

#endif /* _RINGLB_CLI_DOCTOR_XT_MATCHES_H */
