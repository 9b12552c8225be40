// SPDX-License-Identifier: GPL-2.0
/*
 * Evaluates the statements of one nftables rule, in the schema of
 * libnftables-json(5). An expression that is not handled gives MATCH_MAYBE.
 */
#include "cli/doctor/rule_eval.h"

#include <linux/netfilter/nf_conntrack_common.h>

enum value_kind : u8 {
	KIND_UNKNOWN,
	KIND_ABSENT, /* a field of a header that the packet does not have */
	KIND_SYMBOL,
	KIND_FLAGS,
	KIND_PORT_RANGE,
	KIND_ADDRESS,
	KIND_INTERFACE,
};

/* The value of an expression, such as the left side of a comparison. */
struct packet_value {
	enum value_kind kind;
	/* Of a symbol or an interface; null for any interface but the loopback. */
	const char *name;
	u32 number; /* the flags, or the numeric form of a symbol */
	const struct vip *vip; /* holds the port range or the address */
};

struct rule_context {
	const struct ruleset *ruleset;
	json_t *rule;
	const struct simulated_packet *packet;
	u32 entry_index; /* see rule_evaluate() */
};

static enum match match_pattern(const struct rule_context *context,
				json_t *pattern,
				const struct packet_value *value);

static struct packet_value get_protocol(const struct service *service)
{
	const struct protocol *protocol = protocol_find(service->protocol);

	if (!protocol)
		return (struct packet_value){ KIND_UNKNOWN, .name = "" };
	return (struct packet_value){ KIND_SYMBOL, .name = protocol->name,
				      .number = protocol->number };
}

/* @end is null if it is the client's. */
static struct packet_value get_end_value(enum value_kind kind,
					 const struct vip *end)
{
	return (struct packet_value){ end ? kind : KIND_UNKNOWN, .vip = end };
}

/* A @payload with no "protocol" is a raw offset, which is not handled. */
static struct packet_value
evaluate_payload(const struct simulated_packet *packet, json_t *payload)
{
	const struct service *service = packet->service;
	const char *header = get_string_member(payload, "protocol");

	if (!*header)
		return (struct packet_value){ .kind = KIND_UNKNOWN };
	if (!strcmp(header, ip_is_v4(&service->vip.addr) ? "ip" : "ip6")) {
		if (has_string_member(payload, "field", "saddr"))
			return get_end_value(KIND_ADDRESS, packet->source);
		if (has_string_member(payload, "field", "daddr"))
			return get_end_value(KIND_ADDRESS, packet->destination);
		if (has_string_member(payload, "field", "protocol") ||
		    has_string_member(payload, "field", "nexthdr"))
			return get_protocol(service);
	} else if (!strcmp(header, "th") ||
		   !strcmp(header, get_protocol(service).name)) {
		if (has_string_member(payload, "field", "sport"))
			return get_end_value(KIND_PORT_RANGE, packet->source);
		if (has_string_member(payload, "field", "dport"))
			return get_end_value(KIND_PORT_RANGE,
					     packet->destination);
		if (has_string_member(payload, "field", "flags"))
			return (struct packet_value){
				KIND_FLAGS, .number = packet->tcp_flags
			};
	} else if (strcmp(header, "ether") != 0 &&
		   strcmp(header, "vlan") != 0) {
		return (struct packet_value){ .kind = KIND_ABSENT };
	}
	return (struct packet_value){ .kind = KIND_UNKNOWN };
}

/* The one bit for all the flags that parse_flags() does not list. */
constexpr u32 OTHER_FLAG = 1U << 31;

/* @flags is a name, a number, or a list or "|" expression of those. */
static u32 parse_flags(json_t *flags)
{
	static const struct {
		const char *name;
		u32 bit;
	} names[] = {
		{ "syn", TH_SYN },	   { "ack", TH_ACK },
		{ "invalid", CT_INVALID }, { "established", CT_ESTABLISHED },
		{ "new", CT_NEW },	   { "snat", IPS_SRC_NAT },
		{ "dnat", IPS_DST_NAT },
	};
	json_t *list = json_object_get(flags, "|") ?: flags;
	u32 bits = json_integer_value(flags);

	for (size_t i = 0; i < json_array_size(list); i++)
		bits |= parse_flags(json_array_get(list, i));
	if (!json_is_string(flags))
		return bits;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(json_string_value(flags), names[i].name))
			return names[i].bit;
	return OTHER_FLAG;
}

/* Whether @fib is "fib daddr type", which is "local" for a VIP. */
static bool is_daddr_type_lookup(json_t *fib)
{
	json_t *flag = json_array_get(json_object_get(fib, "flags"), 0);

	return has_string_member(fib, "result", "type") &&
	       !strcmp(json_string_value(flag) ?: "", "daddr");
}

static struct packet_value
evaluate_expression(const struct rule_context *context, json_t *expr)
{
	const struct simulated_packet *packet = context->packet;
	json_t *payload = json_object_get(expr, "payload");
	json_t *meta = json_object_get(expr, "meta");
	json_t *ct = json_object_get(expr, "ct");
	json_t *fib = json_object_get(expr, "fib");
	json_t *mask_operands = json_object_get(expr, "&");
	struct packet_value value;

	if (payload)
		return evaluate_payload(packet, payload);
	if (has_string_member(ct, "key", "state"))
		return (struct packet_value){ KIND_FLAGS,
					      .number = packet->ct_state };
	/* Conntrack does not translate a packet that reaches the module. */
	if (has_string_member(ct, "key", "status") &&
	    packet->destination == &packet->service->vip)
		return (struct packet_value){
			KIND_FLAGS,
			.number = packet->ct_state == CT_NEW ? 0 : OTHER_FLAG
		};
	if (has_string_member(meta, "key", "l4proto"))
		return get_protocol(packet->service);
	if (has_string_member(meta, "key", "nfproto"))
		return (struct packet_value){
			KIND_SYMBOL,
			.name = ip_is_v4(&packet->service->vip.addr) ? "ipv4" :
								       "ipv6"
		};
	if (has_string_member(meta, "key", "iif") ||
	    has_string_member(meta, "key", "iifname"))
		return (struct packet_value){ KIND_INTERFACE,
					      .name = packet->input_interface };
	if (has_string_member(meta, "key", "oif") ||
	    has_string_member(meta, "key", "oifname"))
		return (struct packet_value){
			KIND_INTERFACE, .name = packet->output_interface
		};
	if (is_daddr_type_lookup(fib) &&
	    packet->destination == &packet->service->vip)
		return (struct packet_value){ KIND_SYMBOL, .name = "local" };
	if (!mask_operands)
		return (struct packet_value){ .kind = KIND_UNKNOWN };

	value = evaluate_expression(context, json_array_get(mask_operands, 0));
	if (value.kind != KIND_FLAGS)
		return (struct packet_value){
			.kind = value.kind == KIND_ABSENT ? KIND_ABSENT :
							    KIND_UNKNOWN
		};
	value.number &= parse_flags(json_array_get(mask_operands, 1));
	return value;
}

/* Compares the service's ports with the range from @first to @last. */
static enum match match_ports(json_t *first, json_t *last,
			      const struct vip *vip)
{
	json_int_t low = json_integer_value(first),
		   high = json_integer_value(last);

	if (!json_is_integer(first) || !json_is_integer(last))
		return MATCH_MAYBE;
	if (high < ntohs(vip->port) || low > ntohs(vip->port_max))
		return MATCH_NO;
	return low <= ntohs(vip->port) && high >= ntohs(vip->port_max) ?
		       MATCH_YES :
		       MATCH_MAYBE;
}

/* @first is a prefix, or starts a range that ends at @last. */
static enum match match_address(json_t *first, json_t *last,
				const struct in6_addr *addr)
{
	json_t *prefix = json_object_get(first, "prefix");
	struct in6_addr low, high;
	struct error ignored_error;

	if (prefix)
		first = json_object_get(prefix, "addr");
	if (ip_parse(json_string_value(first) ?: "", &low, &ignored_error) ||
	    ip_parse(json_string_value(prefix ? first : last) ?: "", &high,
		     &ignored_error))
		return MATCH_MAYBE;
	if (prefix) {
		u32 bit = json_integer_value(json_object_get(prefix, "len"));

		for (bit += ip_is_v4(&low) ? 96 : 0; bit < 128; bit++)
			high.s6_addr[bit / 8] |= 0x80 >> bit % 8;
	}
	return memcmp(&low, addr, 16) <= 0 && memcmp(addr, &high, 16) <= 0 ?
		       MATCH_YES :
		       MATCH_NO;
}

/* @pattern may end in "*". @interface is as in struct packet_value. */
static enum match match_interface(const char *pattern, const char *interface)
{
	size_t len;

	if (!pattern)
		return MATCH_MAYBE;
	if (!interface)
		return strcmp(pattern, "lo") ? MATCH_MAYBE : MATCH_NO;
	len = strcspn(pattern, "*");
	return strncmp(pattern, interface, len + !pattern[len]) ? MATCH_NO :
								  MATCH_YES;
}

static enum match match_set(const struct rule_context *context, json_t *set,
			    const struct packet_value *value)
{
	enum match best_match = MATCH_NO;

	if (set && !json_is_array(set))
		return match_pattern(context, set, value);
	for (size_t i = 0; i < json_array_size(set) && best_match != MATCH_YES;
	     i++) {
		enum match element_match =
			match_pattern(context, json_array_get(set, i), value);

		best_match = element_match > best_match ? element_match :
							  best_match;
	}
	return best_match;
}

/* Whether @value is in @pattern: a constant, a range, a set or "@SET_NAME". */
static enum match match_pattern(const struct rule_context *context,
				json_t *pattern,
				const struct packet_value *value)
{
	json_t *range = json_object_get(pattern, "range");
	json_t *first = json_array_get(range, 0) ?: pattern;
	json_t *last = json_array_get(range, 1) ?: pattern;
	json_t *element = json_object_get(pattern, "elem");
	json_t *set = json_object_get(pattern, "set");
	const char *name = json_string_value(pattern);

	if (element)
		return match_pattern(context, json_object_get(element, "val"),
				     value);
	if (set)
		return match_set(context, set, value);
	if (name && name[0] == '@') {
		set = ruleset_get_set(context->ruleset, context->rule,
				      name + 1);
		return set ? match_set(context, json_object_get(set, "elem"),
				       value) :
			     MATCH_MAYBE;
	}

	switch (value->kind) {
	case KIND_PORT_RANGE:
		return match_ports(first, last, value->vip);
	case KIND_ADDRESS:
		return match_address(first, last, &value->vip->addr);
	case KIND_INTERFACE:
		return match_interface(name, value->name);
	case KIND_FLAGS:
		return parse_flags(pattern) == value->number ? MATCH_YES :
							       MATCH_NO;
	case KIND_SYMBOL:
		if (json_is_integer(pattern))
			return json_integer_value(pattern) == value->number ?
				       MATCH_YES :
				       MATCH_NO;
		return name && !strcmp(name, value->name) ? MATCH_YES :
							    MATCH_NO;
	case KIND_UNKNOWN:
	case KIND_ABSENT:
		break;
	}
	return MATCH_MAYBE;
}

static enum match evaluate_comparison(const struct rule_context *context,
				      json_t *comparison)
{
	struct packet_value value = evaluate_expression(
		context, json_object_get(comparison, "left"));
	json_t *right = json_object_get(comparison, "right");

	if (value.kind == KIND_ABSENT)
		return MATCH_NO;
	if (value.kind == KIND_FLAGS && !json_object_get(right, "set")) {
		const bool has_any_flag = parse_flags(right) & value.number;

		if (has_string_member(comparison, "op", "in"))
			return has_any_flag ? MATCH_YES : MATCH_NO;
		if (has_string_member(comparison, "op", "!"))
			return has_any_flag ? MATCH_NO : MATCH_YES;
	}
	if (has_string_member(comparison, "op", "==") ||
	    has_string_member(comparison, "op", "in"))
		return match_pattern(context, right, &value);
	if (has_string_member(comparison, "op", "!="))
		return MATCH_YES - match_pattern(context, right, &value);
	return MATCH_MAYBE;
}

/* Whether @expr is, or concatenates, a known address or port of the packet. */
static bool is_known_end(const struct rule_context *context, json_t *expr)
{
	json_t *parts = json_object_get(expr, "concat");

	for (size_t i = 0; i < json_array_size(parts); i++)
		if (is_known_end(context, json_array_get(parts, i)))
			return true;
	return evaluate_expression(context, expr).vip;
}

/* Whether @name is in @names, which ends with a null pointer. */
static bool is_listed(const char *name, const char *const *names)
{
	while (*names && strcmp(*names, name) != 0)
		names++;
	return *names;
}

/* @name is that of a statement, or of an iptables target. */
static enum verdict parse_verdict(const char *name)
{
	static const struct {
		const char *name;
		enum verdict verdict;
	} verdicts[] = {
		{ "accept", VERDICT_ACCEPT },
		{ "drop", VERDICT_DROP },
		{ "reject", VERDICT_DROP },
		{ "dnat", VERDICT_DNAT },
		{ "redirect", VERDICT_DNAT },
		{ "netmap", VERDICT_DNAT },
		{ "jump", VERDICT_JUMP },
		{ "goto", VERDICT_GOTO },
		{ "return", VERDICT_RETURN },
		{ "snat", VERDICT_SNAT },
		{ "masquerade", VERDICT_MASQUERADE },
		{ "queue", VERDICT_QUEUE },
		{ "nfqueue", VERDICT_QUEUE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++)
		if (!strcasecmp(name, verdicts[i].name))
			return verdicts[i].verdict;
	return VERDICT_CONTINUE;
}

static void add_condition(struct rule_result *result, enum match match)
{
	result->match = intersect_matches(result->match, match);
}

/* Returns the [KEY, STATEMENT] pairs of @vmap, whose map may be "@MAP_NAME". */
static json_t *get_vmap_entries(const struct rule_context *context,
				json_t *vmap)
{
	const char *name = get_string_member(vmap, "data");

	if (name[0] != '@')
		return json_object_get(json_object_get(vmap, "data"), "set");
	return json_object_get(ruleset_get_set(context->ruleset, context->rule,
					       name + 1),
			       "elem");
}

/* Returns the statement that @context->entry_index selects, or null. */
static json_t *look_up_vmap(const struct rule_context *context, json_t *vmap,
			    struct rule_result *result)
{
	json_t *key = json_object_get(vmap, "key");
	struct packet_value value = evaluate_expression(context, key);
	json_t *entries = get_vmap_entries(context, vmap);
	json_t *statement = nullptr;
	u32 match_count = 0;

	for (size_t i = 0;
	     value.kind != KIND_ABSENT && i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);
		enum match match = match_pattern(
			context, json_array_get(entry, 0), &value);

		if (match == MATCH_NO || match_count++ < context->entry_index)
			continue;
		if (statement) {
			result->has_next_entry = true;
			break;
		}
		add_condition(result, match);
		result->selects_service |= is_known_end(context, key);
		statement = json_array_get(entry, 1);
	}
	return statement;
}

/* For an iptables extension of which only the name is known. */
static void evaluate_extension(json_t *extension, struct rule_result *result)
{
	static const char *const end_matches[] = { "tcp",	"udp",
						   "multiport", "iprange",
						   "set",	nullptr };
	static const char *const mangling_targets[] = { "MARK",	    "CONNMARK",
							"DSCP",	    "TOS",
							"TTL",	    "HL",
							"CLASSIFY", nullptr };
	const char *name = get_string_member(extension, "name");

	if (!has_string_member(extension, "type", "target")) {
		if (strcmp(name, "comment") != 0)
			add_condition(result, MATCH_MAYBE);
		result->selects_service |= is_listed(name, end_matches);
		result->tests_ct_state |= !strcmp(name, "conntrack") ||
					  !strcmp(name, "state");
	} else if (!strcmp(name, "TCPMSS")) {
		result->mangling = MANGLING_MSS;
	} else if (is_listed(name, mangling_targets)) {
		result->mangling = MANGLING_OTHER;
	} else {
		result->verdict = parse_verdict(name);
	}
}

static void evaluate_mangling(const struct rule_context *context, json_t *key,
			      struct rule_result *result)
{
	if (!has_string_member(json_object_get(key, "tcp option"), "name",
			       "maxseg"))
		result->mangling = MANGLING_OTHER;
	else if (context->packet->service->protocol == IPPROTO_TCP)
		result->mangling = MANGLING_MSS;
}

static void evaluate_statement(const struct rule_context *context,
			       json_t *statement, struct rule_result *result)
{
	void *member = json_object_iter(statement);
	const char *name = json_object_iter_key(member);
	json_t *args = json_object_iter_value(member);

	if (!name)
		return;
	if (!strcmp(name, "match")) {
		json_t *left = json_object_get(args, "left");

		add_condition(result, evaluate_comparison(context, args));
		result->tests_ct_state |= has_string_member(
			json_object_get(left, "ct"), "key", "state");
		result->selects_service |=
			!has_string_member(args, "op", "!=") &&
			is_known_end(context, left);
	} else if (!strcmp(name, "vmap")) {
		evaluate_statement(context, look_up_vmap(context, args, result),
				   result);
	} else if (!strcmp(name, "xt")) {
		json_t *translation = json_object_get(args, "translation");

		if (!translation)
			evaluate_extension(args, result);
		for (size_t i = 0; i < json_array_size(translation); i++)
			evaluate_statement(context,
					   json_array_get(translation, i),
					   result);
	} else if (!strcmp(name, "mangle")) {
		evaluate_mangling(context, json_object_get(args, "key"),
				  result);
	} else if (!strcmp(name, "limit") || !strcmp(name, "quota") ||
		   !strcmp(name, "meter") || !strcmp(name, "set") ||
		   !strcmp(name, "ct count")) {
		add_condition(result, MATCH_MAYBE);
	} else {
		result->verdict = parse_verdict(name);
		result->target_chain = get_string_member(args, "target");
		if (json_object_get(json_object_get(args, "addr"), "map"))
			add_condition(result, MATCH_MAYBE);
	}
}

struct rule_result rule_evaluate(const struct ruleset *ruleset, json_t *rule,
				 const struct simulated_packet *packet,
				 u32 entry_index)
{
	const struct rule_context context = { ruleset, rule, packet,
					      entry_index };
	json_t *statements = json_object_get(rule, "expr");
	struct rule_result result = { .match = MATCH_YES, .target_chain = "" };

	for (size_t i = 0;
	     i < json_array_size(statements) && result.match != MATCH_NO &&
	     result.verdict == VERDICT_CONTINUE;
	     i++)
		evaluate_statement(&context, json_array_get(statements, i),
				   &result);
	return result;
}
