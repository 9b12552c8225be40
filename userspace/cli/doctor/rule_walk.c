// SPDX-License-Identifier: GPL-2.0
/* Visits every rule that a simulated packet can match, on any of its paths. */
#include "cli/doctor/rule_walk.h"

struct walk {
	const struct ruleset *ruleset;
	const struct simulated_packet *packet;
	rule_visitor_fn *visit;
	void *arg;
};

/* The state of the walk in one chain. */
struct frame {
	u32 depth;
	bool selects_service; /* a rule that leads to this chain does */
	bool can_return; /* a packet can leave the chain without a final verdict */
};

static bool walk_rules(const struct walk *walk, json_t *rules,
		       struct frame frame);

/* Returns whether a packet that matches @rule can continue at the next rule. */
static bool follow_verdict(const struct walk *walk, json_t *rule,
			   const struct rule_result *result,
			   struct frame *frame)
{
	bool target_returns;

	if (result->verdict != VERDICT_JUMP &&
	    result->verdict != VERDICT_GOTO) {
		frame->can_return |= result->verdict == VERDICT_RETURN;
		return result->verdict == VERDICT_CONTINUE;
	}
	target_returns = walk_rules(
		walk,
		ruleset_get_rules(walk->ruleset, rule, result->target_chain),
		(struct frame){ .depth = frame->depth + 1,
				.selects_service = result->selects_service });
	if (result->verdict == VERDICT_JUMP)
		return target_returns;
	frame->can_return |= target_returns;
	return false;
}

/* Returns whether a packet can continue at the next rule. */
static bool walk_rule(const struct walk *walk, json_t *rule,
		      struct frame *frame)
{
	struct rule_result result;
	bool can_continue = false;
	u32 entry_index = 0;

	do {
		result = rule_evaluate(walk->ruleset, rule, walk->packet,
				       entry_index++);
		if (result.match == MATCH_NO)
			return true;
		result.selects_service |= frame->selects_service;
		walk->visit(rule, &result, walk->arg);
		can_continue |= follow_verdict(walk, rule, &result, frame) ||
				result.match != MATCH_YES;
	} while (result.has_next_entry);
	return can_continue;
}

/* Returns whether a packet can leave @rules without a final verdict. */
static bool walk_rules(const struct walk *walk, json_t *rules,
		       struct frame frame)
{
	if (frame.depth > MAX_JUMP_DEPTH)
		return true;
	for (size_t i = 0; i < json_array_size(rules); i++)
		if (!walk_rule(walk, json_array_get(rules, i), &frame))
			return frame.can_return;
	return true;
}

void rule_walk_chain(const struct ruleset *ruleset, json_t *base_chain,
		     const struct simulated_packet *packet,
		     rule_visitor_fn *visit, void *arg)
{
	const struct walk walk = { ruleset, packet, visit, arg };
	const struct rule_result policy = {
		.match = MATCH_YES,
		.verdict = has_string_member(base_chain, "policy", "drop") ?
				   VERDICT_DROP :
				   VERDICT_ACCEPT,
	};
	json_t *rules = ruleset_get_rules(
		ruleset, base_chain, get_string_member(base_chain, "name"));

	if (walk_rules(&walk, rules, (struct frame){}))
		visit(nullptr, &policy, arg);
}
