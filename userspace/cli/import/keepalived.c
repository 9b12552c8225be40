// SPDX-License-Identifier: GPL-2.0
/* Imports keepalived's virtual servers and virtual server groups. */
#include <search.h>

#include "cli/import/keepalived.h"
#include "cli/import/keepalived_check.h"
#include "cli/import/keepalived_scope.h"
#include "lib/schema/tables.h"

/* keepalived's defaults. */
constexpr u32 DEFAULT_DELAY_LOOP_MS = 60000;
constexpr u32 DEFAULT_CONNECT_TIMEOUT_MS = 5000;

/*
 * keepalived has a check for each real_server, and ringlb has one per service.
 * Each pointer is to the first real_server of its kind, or is null.
 */
struct check_merge {
	const struct statement *checked, *unchecked;
	/* Probed on a port other than that of @checked. */
	const struct statement *other_port;
	/* Checked, with and without inhibit_on_failure. */
	const struct statement *inhibited, *uninhibited;
	/* Every server is probed on the port that it serves. */
	bool uses_server_ports;
};

/* Compares all settings except the port and the timing. */
static bool is_same_probe(struct check a, const struct check *b)
{
	a.port = b->port;
	a.interval = b->interval;
	a.timeout = b->timeout;
	a.fall = b->fall;
	return !keywords_diff(&check_keywords, &a, b);
}

static int merge_check(struct scope *scope, struct check_merge *merge,
		       const struct statement *real_server)
{
	struct check *server_check = &scope->check;
	struct check *service_check = &scope->service->check;
	u32 port = ntohs(scope->server.endpoint.port);
	struct import_context *import = scope->import;

	if (server_check->type == CHECK_NONE) {
		merge->unchecked = merge->unchecked ?: real_server;
		return 0;
	}
	if (scope->inhibits_on_failure)
		merge->inhibited = merge->inhibited ?: real_server;
	else
		merge->uninhibited = merge->uninhibited ?: real_server;
	server_check->port = server_check->port ?: port;
	merge->uses_server_ports &= server_check->port == port;
	if (!merge->checked) {
		merge->checked = real_server;
		*service_check = *server_check;
	}
	if (!is_same_probe(*server_check, service_check))
		return error_set_input(
			import->err,
			"cannot import a check that differs from that of %s: a service has one check for all its backends",
			merge->checked->words[1]);
	if (server_check->port != service_check->port && !merge->other_port)
		merge->other_port = real_server;
	if (server_check->interval != service_check->interval ||
	    server_check->timeout != service_check->timeout ||
	    server_check->fall != service_check->fall)
		import_add_note(import,
				"real_server: checked with the timing of %s",
				merge->checked->words[1]);
	return 0;
}

/*
 * keepalived removes a failed server from IPVS, which stops its connections.
 * With inhibit_on_failure it only sets the weight to 0, and they continue.
 */
static void set_on_down(struct import_context *import,
			struct ipvs_service *ipvs,
			const struct check_merge *merge)
{
	if (!merge->inhibited) {
		ipvs->on_down = RINGLB_ON_DOWN_RESET;
	} else if (merge->uninhibited) {
		import->location = merge->uninhibited->location;
		import_add_note(
			import,
			"real_server: keeps its connections when it fails, because %s has inhibit_on_failure",
			merge->inhibited->words[1]);
	}
}

static int finish_check(struct import_context *import,
			struct ipvs_service *ipvs,
			const struct check_merge *merge, bool all_ports)
{
	if (!merge->checked)
		return 0;
	set_on_down(import, ipvs, merge);
	if (merge->unchecked) {
		import->location = merge->unchecked->location;
		import_add_note(
			import,
			"real_server: had no check, and now has that of %s",
			merge->checked->words[1]);
	}
	/*
	 * A check's port 0 means the backend's port. A backend keeps its own
	 * port only with DNAT, and in a service that has one port.
	 */
	if (merge->uses_server_ports && !all_ports &&
	    mode_get_info(ipvs->servers[0].method.mode)->dnat) {
		ipvs->check.port = 0;
	} else if (merge->other_port) {
		import->location = merge->other_port->location;
		return error_set_input(
			import->err,
			"cannot import a check on a port other than that of %s: a check has one port, or each backend's own",
			merge->checked->words[1]);
	}
	return 0;
}

static int read_real_server(const struct scope *parent_scope,
			    struct check_merge *merge,
			    const struct statement *real_server)
{
	struct scope scope = *parent_scope;
	struct import_context *import = scope.import;

	import->location = real_server->location;
	if (keepalived_parse_endpoint(import, real_server->words + 1,
				      &scope.server.endpoint) ||
	    scope_apply_block(&scope, real_server, IN_REAL_SERVER) ||
	    keepalived_read_checkers(&scope, real_server))
		return -1;
	scope.server.endpoint.port = scope.server.endpoint.port ?:
					     scope.service->vip.port;
	import->location = real_server->location;
	if (merge_check(&scope, merge, real_server))
		return -1;
	return ipvs_add_server(import, scope.service, &scope.server);
}

/* keepalived's sorry_server, used when all others are down, becomes a backup. */
static int read_sorry_server(struct scope *scope)
{
	struct ipvs_server sorry = { .weight = 1, .is_backup = true };
	struct ipvs_service *ipvs = scope->service;
	struct import_context *import = scope->import;

	import->location = scope->sorry_server->location;
	if (keepalived_parse_endpoint(import, scope->sorry_server->words + 1,
				      &sorry.endpoint))
		return -1;
	sorry.endpoint.port = sorry.endpoint.port ?: ipvs->vip.port;
	sorry.method = scope->has_sorry_method ? scope->sorry_method :
						 scope->server.method;
	for (u32 i = 0; i < ipvs->nr_servers; i++) {
		if (!ringlb_endpoint_cmp(&ipvs->servers[i].endpoint,
					 &sorry.endpoint)) {
			import_add_note(
				import,
				"sorry_server: ignored, because it is also a real_server");
			return 0;
		}
	}
	if (ipvs->check.type != CHECK_NONE)
		import_add_note(
			import,
			"sorry_server: a backup, which must pass the check too");
	return ipvs_add_server(import, ipvs, &sorry);
}

static int read_virtual_server(struct import_context *import,
			       struct ipvs_service *ipvs,
			       const struct statement *block, bool all_ports)
{
	struct scope scope = { import, ipvs, .server.weight = 1,
			       .check = ipvs->check };
	struct check_merge merge = { .uses_server_ports = true };

	scope.check.interval = DEFAULT_DELAY_LOOP_MS;
	scope.check.timeout = DEFAULT_CONNECT_TIMEOUT_MS;
	scope.check.rise = 1;
	scope.check.fall = 0;
	if (scope_apply_block(&scope, block, IN_VIRTUAL_SERVER))
		return -1;
	import->location = block->location;
	if (!ipvs->protocol)
		return error_set_input(
			import->err,
			"add 'protocol TCP' or 'protocol UDP': keepalived's default, UDP, is rarely intended");
	ipvs->persistent |= all_ports;
	ipvs_note_scheduling(import, ipvs);

	for_each_statement(inner, block->children) {
		if (statement_has_keyword(inner, "real_server")) {
			if (read_real_server(&scope, &merge, inner))
				return -1;
		} else if (inner->has_block) {
			return scope_reject_block(&scope, inner);
		}
	}
	if (finish_check(import, ipvs, &merge, all_ports))
		return -1;
	return scope.sorry_server ? read_sorry_server(&scope) : 0;
}

/*
 * Parses the @text after the @separator in "FIRST/LENGTH", "FIRST-LAST" or
 * "FIRST-LAST_PART". @last holds FIRST on entry, and the last address on return.
 */
static int parse_range_end(struct import_context *import, char separator,
			   const char *text, struct in6_addr *last)
{
	const bool is_v4 = ip_is_v4(last);
	unsigned long part;
	char *end;
	u32 len;

	if (separator == '/') {
		if (number_parse(text, is_v4 ? 16 : 112, is_v4 ? 32 : 128, &len,
				 import->err))
			return -1;
		part = (1U << ((is_v4 ? 32 : 128) - len)) - 1;
		if (last->s6_addr32[3] & htonl(part))
			return error_set_input(
				import->err,
				"the address is not the first of its /%u", len);
		last->s6_addr32[3] |= htonl(part);
		return 0;
	}
	if (strpbrk(text, ".:"))
		return ip_parse(text, last, import->err);
	part = strtoul(text, &end, is_v4 ? 10 : 16);
	if (*end || end == text || part > (is_v4 ? UINT8_MAX : UINT16_MAX))
		return error_set_input(
			import->err,
			"'%s' is not a valid end of an address range", text);
	if (is_v4)
		last->s6_addr[15] = part;
	else
		last->s6_addr16[7] = htons(part);
	return 0;
}

/* Adds a service for each address in one @entry of a virtual_server_group. */
static int translate_range(struct import_context *import,
			   struct ipvs_service *ipvs,
			   const struct statement *entry)
{
	const char *separator =
		entry->words[0] + strcspn(entry->words[0], "-/");
	char first[INET6_ADDRSTRLEN + 1],
		*words[] = { first, entry->words[1],
			     entry->word_count > 2 ? entry->words[2] :
						     nullptr };
	struct in6_addr *addr = &ipvs->vip.addr, last;

	import->location = entry->location;
	if (statement_has_keyword(entry, "fwmark"))
		return error_set_input(
			import->err,
			"cannot import fwmark: " IPVS_ERROR_FWMARK);
	snprintf(first, sizeof(first), "%.*s",
		 (int)(separator - entry->words[0]), entry->words[0]);
	if (keepalived_parse_endpoint(import, words, &ipvs->vip))
		return -1;
	last = *addr;
	if (*separator &&
	    parse_range_end(import, *separator, separator + 1, &last))
		return -1;
	if (memcmp(addr, &last, 12) != 0 || memcmp(addr, &last, 16) > 0)
		return error_set_input(import->err,
				       "'%s' is not a range of addresses",
				       entry->words[0]);

	ipvs->location = entry->location;
	while (!ipvs_translate_service(import, ipvs)) {
		if (IN6_ARE_ADDR_EQUAL(addr, &last))
			return 0;
		addr->s6_addr32[3] = htonl(ntohl(addr->s6_addr32[3]) + 1);
	}
	return -1;
}

/* A group's name is the last word of its definition, and of each use. */
static int compare_group_names(const void *left, const void *right)
{
	const struct statement *a = left, *b = right;

	return strcmp(a->words[a->word_count - 1], b->words[b->word_count - 1]);
}

/* For tdestroy(): the statement tree owns the groups. */
static void free_nothing(void *)
{
}

static int translate_group(struct import_context *import,
			   struct ipvs_service *ipvs,
			   const struct statement *block, void *groups)
{
	const struct statement **found =
		tfind(block, &groups, compare_group_names);
	const struct statement *group;
	bool all_ports = false;

	if (!found)
		return error_set_input(import->err,
				       "no virtual_server_group '%s'",
				       block->words[block->word_count - 1]);
	group = *found;
	for_each_statement(entry, group->children)
		all_ports |= entry->word_count == 1 ||
			     !strcmp(entry->words[1], "0");
	if (read_virtual_server(import, ipvs, block, all_ports))
		return -1;
	if (!group->children)
		import_add_note(import, "virtual_server_group %s is empty",
				group->words[1]);
	for_each_statement(entry, group->children)
		if (translate_range(import, ipvs, entry))
			return -1;
	return 0;
}

static int translate_virtual_server(struct import_context *import,
				    const struct statement *block, void *groups)
{
	const char *kind = block->words[1] ?: "";
	struct ipvs_service ipvs;
	int ret;

	ipvs_init_service(&ipvs, block->location);
	if (!strcasecmp(kind, "fwmark"))
		return error_set_input(
			import->err,
			"cannot import fwmark: " IPVS_ERROR_FWMARK);
	if (!strcasecmp(kind, "group"))
		ret = translate_group(import, &ipvs, block, groups);
	else if (keepalived_parse_endpoint(import, block->words + 1,
					   &ipvs.vip) ||
		 read_virtual_server(import, &ipvs, block, !ipvs.vip.port))
		ret = -1;
	else
		ret = ipvs_translate_service(import, &ipvs);
	free(ipvs.servers);
	return ret;
}

static int add_group(struct import_context *import,
		     const struct statement *block, void **groups)
{
	if (block->word_count != 2 || !block->has_block)
		return error_set_input(
			import->err,
			"virtual_server_group needs a name and a block");
	if (tfind(block, groups, compare_group_names))
		return error_set_input(
			import->err, "virtual_server_group %s is defined twice",
			block->words[1]);
	if (!tsearch(block, groups, compare_group_names))
		return error_set_no_memory(import->err);
	return 0;
}

/* Other top-level statements, such as VRRP's, are only checked for mistakes. */
static int check_other_statement(struct import_context *import,
				 const struct statement *statement)
{
	const char *keyword = statement->words[0];

	if (keyword[0] == '~' || keyword[0] == '$')
		return error_set_input(
			import->err,
			"cannot expand '%s': replace it with the lines that it generates",
			keyword);
	if (statement_has_keyword(statement, "real_server"))
		return error_set_input(
			import->err,
			"real_server is outside any virtual_server: is a '}' misplaced?");
	if (statement_has_keyword(statement, "SSL"))
		import_add_note(import,
				"SSL: ignored; probes present no certificate");
	if (statement_has_keyword(statement, "net_namespace"))
		import_add_note(
			import,
			"net_namespace: pass the name to ringlb with --netns");
	for_each_statement(inner, statement->children)
		if (statement_has_keyword(inner, "real_server") ||
		    statement_has_keyword(inner, "virtual_server"))
			return error_set_input(import->err,
					       "'%s' cannot contain a %s",
					       keyword, inner->words[0]);
	return 0;
}

int import_keepalived(struct import_context *import, FILE *file)
{
	void *groups = nullptr;
	struct statement *first;
	int ret = keepalived_parse_file(import, file, &first);

	for (const struct statement *statement = first; statement && !ret;
	     statement = statement->next) {
		import->location = statement->location;
		if (statement_has_keyword(statement, "virtual_server_group"))
			ret = add_group(import, statement, &groups);
	}
	for (const struct statement *statement = first; statement && !ret;
	     statement = statement->next) {
		import->location = statement->location;
		if (statement_has_keyword(statement, "virtual_server"))
			ret = translate_virtual_server(import, statement,
						       groups);
		else
			ret = check_other_statement(import, statement);
	}
	tdestroy(groups, free_nothing);
	statement_free_list(first);
	return ret;
}
