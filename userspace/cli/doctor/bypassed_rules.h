/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the rules that a service's packets would match if they were routed. */
#ifndef _RINGLB_CLI_DOCTOR_BYPASSED_RULES_H
#define _RINGLB_CLI_DOCTOR_BYPASSED_RULES_H

#include "cli/doctor/finding.h"
#include "cli/doctor/service_paths.h"

/* Reports each rule once. Sets @doctor->cli->err on failure. */
[[nodiscard]] int report_bypassed_rules(struct doctor *doctor,
					const struct ruleset *ruleset,
					const struct service_paths *paths);

#endif /* _RINGLB_CLI_DOCTOR_BYPASSED_RULES_H */
