/* SPDX-License-Identifier: GPL-2.0 */
/* Searches an nftables ruleset for a rule that interferes with a service. */
#ifndef _RINGLB_CLI_DOCTOR_RULE_TRACE_H
#define _RINGLB_CLI_DOCTOR_RULE_TRACE_H

#include "cli/doctor/ruleset.h"
#include "lib/model/config.h"

/* A rule, or the policy of a chain. */
struct matching_rule {
	struct rule_description description;
	bool is_certain; /* the rule matches the packets of every client */
};

/* Both set @rule if they return true. */

/* Finds a prerouting rule that translates the first packet of a flow. */
bool rule_trace_find_dnat(const struct ruleset *ruleset,
			  const struct service *service,
			  struct matching_rule *rule);
/*
 * Finds an input rule that drops a bare ACK although a SYN would be accepted.
 * The ACK's conntrack state is "invalid" if @is_strict, and "new" otherwise.
 */
bool rule_trace_find_pickup_drop(const struct ruleset *ruleset,
				 const struct service *service, bool is_strict,
				 struct matching_rule *rule);

#endif /* _RINGLB_CLI_DOCTOR_RULE_TRACE_H */
