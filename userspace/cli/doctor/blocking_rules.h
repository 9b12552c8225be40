/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a chain on a service's path that drops its packets by default. */
#ifndef _RINGLB_CLI_DOCTOR_BLOCKING_RULES_H
#define _RINGLB_CLI_DOCTOR_BLOCKING_RULES_H

#include "cli/doctor/finding.h"
#include "cli/doctor/service_paths.h"

/* Reports at most one rule or policy: the first on the path. */
void report_blocking_rule(struct doctor *doctor, const struct ruleset *ruleset,
			  const struct service_paths *paths);

#endif /* _RINGLB_CLI_DOCTOR_BLOCKING_RULES_H */
