/* SPDX-License-Identifier: GPL-2.0 */
/* Visits every rule that a simulated packet can match, on any of its paths. */
#ifndef _RINGLB_CLI_DOCTOR_RULE_WALK_H
#define _RINGLB_CLI_DOCTOR_RULE_WALK_H

#include "cli/doctor/rule_eval.h"

/*
 * @rule is null for the policy of the base chain. @result->selects_service is
 * also set if it is for a rule that jumps to @rule.
 */
typedef void rule_visitor_fn(json_t *rule, const struct rule_result *result,
			     void *arg);

/*
 * Calls @visit in the order of evaluation. So the last final verdict that it
 * gets is the default one: that of a packet that no earlier verdict applies to.
 */
void rule_walk_chain(const struct ruleset *ruleset, json_t *base_chain,
		     const struct simulated_packet *packet,
		     rule_visitor_fn *visit, void *arg);

/* Whether evaluation of the base chain ends with @verdict. */
static inline bool verdict_is_final(enum verdict verdict)
{
	return verdict != VERDICT_CONTINUE && verdict != VERDICT_JUMP &&
	       verdict != VERDICT_GOTO && verdict != VERDICT_RETURN;
}

#endif /* _RINGLB_CLI_DOCTOR_RULE_WALK_H */
