// SPDX-License-Identifier: GPL-2.0
/* Finds a flow table that is full, or nearly full. */
#include <inttypes.h>

#include "cli/doctor/checks.h"

constexpr u64 WARNING_PERCENT = 90;

int doctor_check_flow_table(struct doctor *doctor)
{
	const struct stats *stats = &doctor->stats;
	const u64 max_flows = stats->max_flows;
	u64 live_count = 0;

	for (int state = RINGLB_FLOW_OPENING; state <= RINGLB_FLOW_PROVEN;
	     state++)
		live_count += stats->flows[state];
	if (live_count * 100 < max_flows * WARNING_PERCENT)
		return 0;

	/* Only a table of proven flows is certain to have none to evict. */
	finding_print(doctor,
		      stats->flows[RINGLB_FLOW_PROVEN] >= max_flows ?
			      SEVERITY_PROBLEM :
			      SEVERITY_WARNING,
		      "table-full", nullptr,
		      "the flow table holds %" PRIu64 " of at most %" PRIu64
		      " flows, and %u of them are still opening",
		      live_count, max_flows, stats->flows[RINGLB_FLOW_OPENING]);
	finding_print_fix(
		doctor,
		"run 'ringlb set max-flows %" PRIu64
		"', or shorten idle-timeout; if most flows are opening, the cause is a flood",
		2 * max_flows < RINGLB_MAX_FLOWS ? 2 * max_flows :
						   RINGLB_MAX_FLOWS);
	return 0;
}
