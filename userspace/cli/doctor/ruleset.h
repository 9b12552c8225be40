/* SPDX-License-Identifier: GPL-2.0 */
/* An nftables ruleset in JSON, indexed by chain and by set. */
#ifndef _RINGLB_CLI_DOCTOR_RULESET_H
#define _RINGLB_CLI_DOCTOR_RULESET_H

#include <jansson.h>

#include "lib/util/error.h"

constexpr unsigned int MAX_JUMP_DEPTH =
	16; /* the kernel's NFT_JUMP_STACK_SIZE */

/* "FAMILY TABLE NAME" of a chain or a set. */
struct qualified_name {
	char s[576];
};

/* A noun phrase for a message. */
struct rule_description {
	char s[640];
};

struct ruleset {
	json_t *base_chains; /* an array of the chains that have a hook */
	json_t *rules_by_chain; /* an array of rules for each qualified name */
	json_t *sets; /* and maps, by qualified name */
};

/*
 * @listing is as in libnftables-json(5), or null for no rules. Call
 * ruleset_free() even after an error.
 */
[[nodiscard]] int ruleset_init(struct ruleset *ruleset, json_t *listing,
			       struct error *err);
void ruleset_free(struct ruleset *ruleset);

/*
 * These three resolve @name in the table of @object, which is a rule, a chain
 * or a set. The last two return null if the table has no such name.
 */
struct qualified_name ruleset_qualify_name(json_t *object, const char *name);
json_t *ruleset_get_rules(const struct ruleset *ruleset, json_t *object,
			  const char *name);
json_t *ruleset_get_set(const struct ruleset *ruleset, json_t *object,
			const char *name);

struct rule_description ruleset_describe_rule(json_t *rule);
struct rule_description ruleset_describe_policy(json_t *chain);
/* Whether base chain @chain receives the packets of a family at @hook. */
bool chain_is_attached(json_t *chain, const char *hook, bool is_v4);

/* Returns "" unless @object has a string at @key. */
static inline const char *get_string_member(json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static inline bool has_string_member(json_t *object, const char *key,
				     const char *value)
{
	return !strcmp(get_string_member(object, key), value);
}

#endif /* _RINGLB_CLI_DOCTOR_RULESET_H */
