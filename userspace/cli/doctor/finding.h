/* SPDX-License-Identifier: GPL-2.0 */
/* The state that the checks of `ringlb doctor` share, and their output. */
#ifndef _RINGLB_CLI_DOCTOR_FINDING_H
#define _RINGLB_CLI_DOCTOR_FINDING_H

#include "cli/common/context.h"

struct doctor {
	struct cli *cli;
	struct config config; /* from the module */
	struct stats stats; /* from the module */
	u32 problem_count, warning_count;
};

enum severity : u8 {
	SEVERITY_NOTE, /* occurs in normal operation */
	SEVERITY_WARNING, /* may be harmless */
	SEVERITY_PROBLEM, /* makes clients fail; the exit status becomes 2 */
};

/*
 * Call finding_print() and then finding_print_fix() for each finding. @id is
 * part of the JSON interface. @service is null for a finding about the host.
 */
__printf(5, 6) void finding_print(struct doctor *doctor, enum severity severity,
				  const char *id, const struct service *service,
				  const char *fmt, ...);
__printf(2, 3) void finding_print_fix(struct doctor *doctor, const char *fmt,
				      ...);

#define for_each_service(service, config)                             \
	for (const struct service *(service) = (config)->services;    \
	     (service) != (config)->services + (config)->nr_services; \
	     (service)++)

#endif /* _RINGLB_CLI_DOCTOR_FINDING_H */
