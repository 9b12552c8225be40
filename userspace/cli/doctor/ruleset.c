// SPDX-License-Identifier: GPL-2.0
/* Indexes the JSON listing of an nftables ruleset by chain and by set. */
#include "cli/doctor/ruleset.h"

#include <stdio.h>

struct qualified_name ruleset_qualify_name(json_t *object, const char *name)
{
	struct qualified_name qualified;

	snprintf(qualified.s, sizeof(qualified.s), "%s %s %s",
		 get_string_member(object, "family"),
		 get_string_member(object, "table"), name);
	return qualified;
}

json_t *ruleset_get_rules(const struct ruleset *ruleset, json_t *object,
			  const char *name)
{
	return json_object_get(ruleset->rules_by_chain,
			       ruleset_qualify_name(object, name).s);
}

json_t *ruleset_get_set(const struct ruleset *ruleset, json_t *object,
			const char *name)
{
	return json_object_get(ruleset->sets,
			       ruleset_qualify_name(object, name).s);
}

static struct qualified_name get_own_name(json_t *object)
{
	return ruleset_qualify_name(object, get_string_member(object, "name"));
}

struct rule_description ruleset_describe_rule(json_t *rule)
{
	struct rule_description description;

	snprintf(
		description.s, sizeof(description.s),
		"the rule with handle %" JSON_INTEGER_FORMAT " in chain %s",
		json_integer_value(json_object_get(rule, "handle")),
		ruleset_qualify_name(rule, get_string_member(rule, "chain")).s);
	return description;
}

struct rule_description ruleset_describe_policy(json_t *chain)
{
	struct rule_description description;

	snprintf(description.s, sizeof(description.s), "the policy of chain %s",
		 get_own_name(chain).s);
	return description;
}

bool chain_is_attached(json_t *chain, const char *hook, bool is_v4)
{
	return has_string_member(chain, "hook", hook) &&
	       (has_string_member(chain, "family", is_v4 ? "ip" : "ip6") ||
		has_string_member(chain, "family", "inet"));
}

/* The listing has each chain before that chain's rules. */
static int add_item(struct ruleset *ruleset, json_t *item)
{
	json_t *chain = json_object_get(item, "chain");
	json_t *rule = json_object_get(item, "rule");
	json_t *set = json_object_get(item, "set") ?:
						     json_object_get(item, "map");

	if (rule)
		return json_array_append(
			ruleset_get_rules(ruleset, rule,
					  get_string_member(rule, "chain")),
			rule);
	if (set)
		return json_object_set_nocheck(ruleset->sets,
					       get_own_name(set).s, set);
	if (!chain)
		return 0;
	if (json_object_get(chain, "hook") &&
	    json_array_append(ruleset->base_chains, chain))
		return -1;
	return json_object_set_new_nocheck(ruleset->rules_by_chain,
					   get_own_name(chain).s, json_array());
}

int ruleset_init(struct ruleset *ruleset, json_t *listing, struct error *err)
{
	json_t *items = json_object_get(listing, "nftables");

	*ruleset = (struct ruleset){ .base_chains = json_array(),
				     .rules_by_chain = json_object(),
				     .sets = json_object() };
	for (size_t i = 0; i < json_array_size(items); i++)
		if (add_item(ruleset, json_array_get(items, i)))
			return error_set_failed(
				err,
				"cannot index item %zu of the nftables ruleset",
				i);
	return 0;
}

void ruleset_free(struct ruleset *ruleset)
{
	json_decref(ruleset->base_chains);
	json_decref(ruleset->rules_by_chain);
	json_decref(ruleset->sets);
}
