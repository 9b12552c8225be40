// SPDX-License-Identifier: GPL-2.0
/*
 * Translates the iptables matches on ports, TCP flags, conntrack states and
 * address types to nftables comparisons. Any other match stays inconclusive, as
 * does one whose translation cannot be allocated.
 */
#include "cli/doctor/xt_matches.h"

#include <netinet/in.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/xt_addrtype.h>
#include <linux/netfilter/xt_conntrack.h>
#include <linux/netfilter/xt_multiport.h>
#include <linux/netfilter/xt_tcpudp.h>
#include <netlink/attr.h>
#include <netlink/msg.h>

/* These take over the references to their JSON arguments. */
static json_t *build_comparison(json_t *left, const char *op, json_t *right)
{
	return json_pack("{s:{s:s, s:o, s:o}}", "match", "op", op, "left", left,
			 "right", right);
}

static json_t *build_membership(json_t *left, bool is_inverted, json_t *set)
{
	return build_comparison(left, is_inverted ? "!=" : "==",
				json_pack("{s:o}", "set", set));
}

static json_t *build_field(const char *protocol, const char *field)
{
	return json_pack("{s:{s:s, s:s}}", "payload", "protocol", protocol,
			 "field", field);
}

static json_t *build_range(u16 first, u16 last)
{
	return json_pack("{s:[i, i]}", "range", first, last);
}

/* Returns @array; or null if that is null, or @item cannot be appended. */
static json_t *append_item(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return nullptr;
}

static json_t *append_port_range(json_t *statements, const char *field,
				 const u16 range[static 2], bool is_inverted)
{
	if (!range[0] && range[1] == UINT16_MAX && !is_inverted)
		return statements;
	return append_item(statements,
			   build_comparison(build_field("th", field),
					    is_inverted ? "!=" : "==",
					    build_range(range[0], range[1])));
}

static json_t *translate_udp(const void *options)
{
	const struct xt_udp *udp = options;
	json_t *statements =
		append_port_range(json_array(), "sport", udp->spts,
				  udp->invflags & XT_UDP_INV_SRCPT);

	return append_port_range(statements, "dport", udp->dpts,
				 udp->invflags & XT_UDP_INV_DSTPT);
}

static json_t *translate_tcp(const void *options)
{
	const struct xt_tcp *tcp = options;
	json_t *statements;

	if (tcp->option)
		return nullptr;
	statements = append_port_range(json_array(), "sport", tcp->spts,
				       tcp->invflags & XT_TCP_INV_SRCPT);
	statements = append_port_range(statements, "dport", tcp->dpts,
				       tcp->invflags & XT_TCP_INV_DSTPT);
	return append_item(
		statements,
		build_comparison(json_pack("{s:[o, i]}", "&",
					   build_field("tcp", "flags"),
					   tcp->flg_mask),
				 tcp->invflags & XT_TCP_INV_FLAGS ? "!=" : "==",
				 json_integer(tcp->flg_cmp)));
}

static json_t *translate_multiport(const void *options)
{
	const struct xt_multiport_v1 *list = options;
	const char *field = list->flags == XT_MULTIPORT_SOURCE ? "sport" :
								 "dport";
	json_t *ranges;

	if (list->flags == XT_MULTIPORT_EITHER || list->count > XT_MULTI_PORTS)
		return nullptr;
	ranges = json_array();
	for (u32 i = 0; i < list->count; i++) {
		const u16 first = list->ports[i];

		/* This flag makes the next port the end of a range. */
		if (list->pflags[i] && i + 1 < list->count)
			i++;
		ranges =
			append_item(ranges, build_range(first, list->ports[i]));
	}
	return json_pack("[o]", build_membership(build_field("th", field),
						 list->invert, ranges));
}

/* The state bits equal those of "ct state", but for UNTRACKED, which no trace has. */
static json_t *translate_conntrack(const void *options)
{
	const struct xt_conntrack_mtinfo3 *conntrack = options;

	if ((conntrack->match_flags & ~XT_CONNTRACK_STATE_ALIAS) !=
	    XT_CONNTRACK_STATE)
		return nullptr;
	/* These two are not states in nftables. */
	if (conntrack->state_mask &
	    (XT_CONNTRACK_STATE_SNAT | XT_CONNTRACK_STATE_DNAT))
		return nullptr;
	return json_pack(
		"[o]",
		build_comparison(json_pack("{s:{s:s}}", "ct", "key", "state"),
				 conntrack->invert_flags & XT_CONNTRACK_STATE ?
					 "!" :
					 "in",
				 json_integer(conntrack->state_mask)));
}

/* Only a VIP's type is known, so one other name represents all other types. */
static json_t *translate_addrtype(const void *options)
{
	const struct xt_addrtype_info_v1 *types = options;

	if (types->source || types->flags & ~XT_ADDRTYPE_INVERT_DEST)
		return nullptr;
	return json_pack(
		"[o]",
		build_membership(json_pack("{s:{s:s, s:[s]}}", "fib", "result",
					   "type", "flags", "daddr"),
				 types->flags,
				 json_pack("[s]",
					   types->dest & XT_ADDRTYPE_LOCAL ?
						   "local" :
						   "unicast")));
}

static const struct translator {
	const char *name;
	u32 revision;
	int options_size;
	/* Returns an array of statements, or null. */
	json_t *(*translate)(const void *options);
} translators[] = {
	{ "addrtype", 1, sizeof(struct xt_addrtype_info_v1),
	  translate_addrtype },
	{ "conntrack", 3, sizeof(struct xt_conntrack_mtinfo3),
	  translate_conntrack },
	{ "multiport", 1, sizeof(struct xt_multiport_v1), translate_multiport },
	{ "tcp", 0, sizeof(struct xt_tcp), translate_tcp },
	{ "udp", 0, sizeof(struct xt_udp), translate_udp },
};

/* @data has the attributes of the kernel's expression for @match. */
static void translate_match(json_t *match, struct nlattr *data)
{
	struct nlattr *attrs[NFTA_MATCH_MAX + 1];

	if (!data || nla_parse_nested(attrs, NFTA_MATCH_MAX, data, nullptr) ||
	    !attrs[NFTA_MATCH_NAME] || !attrs[NFTA_MATCH_REV] ||
	    !attrs[NFTA_MATCH_INFO])
		return;
	for (size_t i = 0; i < ARRAY_SIZE(translators); i++) {
		const struct translator *translator = &translators[i];

		/* The two names differ if the rule was replaced meanwhile. */
		if (has_string_member(match, "name", translator->name) &&
		    !nla_strcmp(attrs[NFTA_MATCH_NAME], translator->name) &&
		    ntohl(nla_get_u32(attrs[NFTA_MATCH_REV])) ==
			    translator->revision &&
		    nla_len(attrs[NFTA_MATCH_INFO]) >= translator->options_size)
			json_object_set_new(match, "translation",
					    translator->translate(nla_data(
						    attrs[NFTA_MATCH_INFO])));
	}
}

/* Returns the first iptables match of @rule from *@index on, and skips it. */
static json_t *get_next_match(json_t *rule, size_t *index)
{
	json_t *statements = json_object_get(rule, "expr");

	while (*index < json_array_size(statements)) {
		json_t *extension = json_object_get(
			json_array_get(statements, (*index)++), "xt");

		if (has_string_member(extension, "type", "match"))
			return extension;
	}
	return nullptr;
}

/* A handle is unique within its table. */
static struct qualified_name format_rule_key(const char *family,
					     const char *table, u64 handle)
{
	struct qualified_name key;

	snprintf(key.s, sizeof(key.s), "%s %s %llu", family, table,
		 (unsigned long long)handle);
	return key;
}

/* Handles one rule of the kernel's dump. @arg is from index_rules(). */
static int translate_rule(struct nl_msg *msg, void *arg)
{
	const struct nfgenmsg *header = nlmsg_data(nlmsg_hdr(msg));
	struct nlattr *attrs[NFTA_RULE_MAX + 1], *expression;
	size_t index = 0;
	json_t *rule;
	int remaining;

	if (nlmsg_parse(nlmsg_hdr(msg), sizeof(*header), attrs, NFTA_RULE_MAX,
			nullptr) ||
	    !attrs[NFTA_RULE_TABLE] || !attrs[NFTA_RULE_HANDLE] ||
	    !attrs[NFTA_RULE_EXPRESSIONS] ||
	    (header->nfgen_family != NFPROTO_IPV4 &&
	     header->nfgen_family != NFPROTO_IPV6))
		return NL_OK;
	rule = json_object_get(
		arg,
		format_rule_key(header->nfgen_family == NFPROTO_IPV4 ? "ip" :
								       "ip6",
				nla_get_string(attrs[NFTA_RULE_TABLE]),
				be64toh(nla_get_u64(attrs[NFTA_RULE_HANDLE])))
			.s);

	nla_for_each_nested(expression, attrs[NFTA_RULE_EXPRESSIONS],
			    remaining) {
		struct nlattr *parts[NFTA_EXPR_MAX + 1];

		if (!nla_parse_nested(parts, NFTA_EXPR_MAX, expression,
				      nullptr) &&
		    parts[NFTA_EXPR_NAME] &&
		    !nla_strcmp(parts[NFTA_EXPR_NAME], "match"))
			translate_match(get_next_match(rule, &index),
					parts[NFTA_EXPR_DATA]);
	}
	return NL_OK;
}

/* Adds the rules that have an iptables match to @rules_by_key. */
static int index_rules(const struct ruleset *ruleset, json_t *rules_by_key)
{
	const char *chain_name;
	json_t *rules;

	json_object_foreach(ruleset->rules_by_chain, chain_name, rules) {
		for (size_t i = 0; i < json_array_size(rules); i++) {
			json_t *rule = json_array_get(rules, i);
			const struct qualified_name key = format_rule_key(
				get_string_member(rule, "family"),
				get_string_member(rule, "table"),
				json_integer_value(
					json_object_get(rule, "handle")));

			if (get_next_match(rule, &(size_t){ 0 }) &&
			    json_object_set_nocheck(rules_by_key, key.s, rule))
				return -NLE_NOMEM;
		}
	}
	return 0;
}

/* Returns a negative libnl error code on failure. */
static int dump_rules(json_t *rules_by_key)
{
	struct nl_sock *sock = nl_socket_alloc();
	struct nfgenmsg header = {};
	int ret = sock ? nl_connect(sock, NETLINK_NETFILTER) : -NLE_NOMEM;

	if (!ret)
		ret = nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM,
					  translate_rule, rules_by_key);
	if (!ret)
		ret = nl_send_simple(
			sock, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_GETRULE,
			NLM_F_DUMP, &header, sizeof(header));
	if (ret >= 0)
		ret = nl_recvmsgs_default(sock);
	nl_socket_free(sock);
	/* After a concurrent change, a rule at worst has no translation. */
	return ret == -NLE_DUMP_INTR ? 0 : ret;
}

int xt_matches_translate(struct ruleset *ruleset, struct error *err)
{
	json_t *rules_by_key = json_object();
	int ret = index_rules(ruleset, rules_by_key);

	if (!ret && json_object_size(rules_by_key))
		ret = dump_rules(rules_by_key);
	json_decref(rules_by_key);
	if (ret < 0)
		return error_set_failed(err,
					"cannot read the iptables rules: %s",
					nl_geterror(ret));
	return 0;
}
