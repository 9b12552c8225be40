// SPDX-License-Identifier: GPL-2.0
/* Finds services with no usable backend, and health checks that do not run. */
#include "cli/doctor/checks.h"
#include "lib/mapping/mapping.h"

static void check_backends(struct doctor *doctor, const struct service *service)
{
	if (service->all_down) {
		finding_print(doctor, SEVERITY_PROBLEM, "all-down", service,
			      "no backend passes its check");
		finding_print_fix(
			doctor,
			"'ringlb show %s' gives the reasons: fix the backends, or the check",
			service->name);
	} else if (!service_sum_ring_weights(service)) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "no-backend", service,
			"no backend accepts new flows, so clients are rejected");
		finding_print_fix(
			doctor,
			"add a backend, enable one, or set a weight above 0");
	}
}

int doctor_check_health(struct doctor *doctor)
{
	u32 checked_count = 0;

	for_each_service(service, &doctor->config) {
		checked_count += service->check.type != CHECK_NONE;
		check_backends(doctor, service);
	}
	if (checked_count && !doctor->stats.checker) {
		finding_print(
			doctor, SEVERITY_PROBLEM, "no-daemon", nullptr,
			"no daemon runs the checks of %u service%s, so a failed backend still receives new flows",
			checked_count, get_plural_suffix(checked_count));
		finding_print_fix(doctor,
				  "run 'systemctl enable --now ringlbd'");
	}
	return 0;
}
