/* SPDX-License-Identifier: GPL-2.0 */
/* Compares the number of on-link backends with the neighbour table's capacity. */
#ifndef _RINGLB_CLI_DOCTOR_NEIGHBOUR_TABLE_H
#define _RINGLB_CLI_DOCTOR_NEIGHBOUR_TABLE_H

#include "cli/doctor/finding.h"

/* The addresses of on-link backends, with repetitions. */
struct neighbour_list {
	struct in6_addr *addrs;
	size_t count;
};

/* Sorts @list. */
[[nodiscard]] int report_neighbour_overflow(struct doctor *doctor,
					    struct neighbour_list *list);

#endif /* _RINGLB_CLI_DOCTOR_NEIGHBOUR_TABLE_H */
