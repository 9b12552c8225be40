// SPDX-License-Identifier: GPL-2.0
/* Follows a simulated packet through the chains of an nftables ruleset. */
#include "cli/doctor/rule_trace.h"

#include "cli/doctor/rule_eval.h"

/*
 * A search for a rule that gives @verdict to @packet, but not to @control. The
 * control packet excludes the rules that reject a client altogether.
 */
struct trace {
	const struct ruleset *ruleset;
	enum verdict verdict;
	struct simulated_packet packet;
	const struct simulated_packet *control; /* or null */
	struct matching_rule *found;
	/* An earlier rule may have accepted @control, but not @packet. */
	bool has_diverged;
};

/* Whether each of the two packets reaches a chain, or matches a rule. */
struct match_pair {
	enum match packet, control;
};

enum chain_result : u8 {
	CHAIN_RETURNED, /* evaluation continues in the caller, or at the policy */
	CHAIN_TERMINATED, /* by a final verdict other than trace->verdict */
	CHAIN_FOUND, /* trace->found is set */
};

static enum chain_result record_match(struct trace *trace, json_t *rule,
				      bool is_certain)
{
	trace->found->description = ruleset_describe_rule(rule);
	trace->found->is_certain = is_certain;
	return CHAIN_FOUND;
}

/*
 * Evaluates @rule for both packets, and returns the result for @trace->packet.
 * @hit->control is MATCH_NO unless the control packet gets the same verdict.
 */
static struct rule_result evaluate_pair(struct trace *trace, json_t *rule,
					struct match_pair reached,
					struct match_pair *hit)
{
	const struct rule_result result =
		rule_evaluate(trace->ruleset, rule, &trace->packet, 0);
	struct rule_result control = {};

	if (trace->control)
		control =
			rule_evaluate(trace->ruleset, rule, trace->control, 0);
	hit->packet = intersect_matches(reached.packet, result.match);
	hit->control = intersect_matches(reached.control, control.match);
	if (hit->packet == MATCH_NO || result.verdict != control.verdict) {
		trace->has_diverged |= hit->control != MATCH_NO &&
				       control.verdict != VERDICT_CONTINUE &&
				       control.verdict != trace->verdict;
		hit->control = MATCH_NO;
	}
	return result;
}

static enum chain_result trace_chain(struct trace *trace, json_t *rules,
				     struct match_pair reached, u32 depth)
{
	if (depth > MAX_JUMP_DEPTH)
		return CHAIN_RETURNED;

	for (size_t i = 0; i < json_array_size(rules); i++) {
		json_t *rule = json_array_get(rules, i);
		struct match_pair hit;
		const struct rule_result result =
			evaluate_pair(trace, rule, reached, &hit);
		const enum verdict verdict = result.verdict;

		if (hit.packet == MATCH_NO || verdict == VERDICT_CONTINUE)
			continue;
		if (verdict == trace->verdict &&
		    (hit.control == MATCH_NO ||
		     (trace->has_diverged && hit.packet == MATCH_YES)))
			return record_match(trace, rule,
					    hit.packet == MATCH_YES);
		if (verdict == VERDICT_JUMP || verdict == VERDICT_GOTO) {
			json_t *target_rules = ruleset_get_rules(
				trace->ruleset, rule, result.target_chain);
			const enum chain_result target_result = trace_chain(
				trace, target_rules, hit, depth + 1);

			if (target_result == CHAIN_FOUND ||
			    (target_result == CHAIN_TERMINATED &&
			     result.match == MATCH_YES))
				return target_result;
		}
		if (result.match != MATCH_YES || verdict == VERDICT_JUMP)
			continue;
		if (verdict == VERDICT_RETURN || verdict == VERDICT_GOTO)
			return CHAIN_RETURNED;
		return CHAIN_TERMINATED;
	}
	return CHAIN_RETURNED;
}

static bool trace_base_chain(struct trace *trace, json_t *chain)
{
	const char *name = get_string_member(chain, "name");
	enum chain_result result;

	trace->has_diverged = false;
	result = trace_chain(trace,
			     ruleset_get_rules(trace->ruleset, chain, name),
			     (struct match_pair){ MATCH_YES, MATCH_YES }, 0);
	if (result != CHAIN_RETURNED || !trace->has_diverged ||
	    !has_string_member(chain, "policy", "drop"))
		return result == CHAIN_FOUND;
	trace->found->description = ruleset_describe_policy(chain);
	trace->found->is_certain = false;
	return true;
}

static bool trace_hook(struct trace *trace, const char *hook)
{
	const bool is_v4 = ip_is_v4(&trace->packet.service->vip.addr);
	json_t *chains = trace->ruleset->base_chains;

	for (size_t i = 0; i < json_array_size(chains); i++) {
		json_t *chain = json_array_get(chains, i);

		if (chain_is_attached(chain, hook, is_v4) &&
		    trace_base_chain(trace, chain))
			return true;
	}
	return false;
}

bool rule_trace_find_dnat(const struct ruleset *ruleset,
			  const struct service *service,
			  struct matching_rule *rule)
{
	struct trace trace = {
		.ruleset = ruleset,
		.verdict = VERDICT_DNAT,
		.packet = make_first_packet(service),
		.found = rule,
	};

	return trace_hook(&trace, "prerouting");
}

bool rule_trace_find_pickup_drop(const struct ruleset *ruleset,
				 const struct service *service, bool is_strict,
				 struct matching_rule *rule)
{
	const struct simulated_packet syn = make_first_packet(service);
	struct trace trace = {
		.ruleset = ruleset,
		.verdict = VERDICT_DROP,
		.packet = syn,
		.control = &syn,
		.found = rule,
	};

	trace.packet.tcp_flags = TH_ACK;
	trace.packet.ct_state = is_strict ? CT_INVALID : CT_NEW;
	return trace_hook(&trace, "input");
}
