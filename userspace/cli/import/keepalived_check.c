// SPDX-License-Identifier: GPL-2.0
/* Translates the checkers of keepalived's real_server into a health check. */
#include "cli/import/keepalived_check.h"
#include "lib/schema/validate.h"

/* The 16-bit ID of the query, which the reply repeats. */
#define DNS_ID "rl"

constexpr size_t DNS_MAX_LABEL_LEN = 63;

static int reject_nested_blocks(struct scope *scope,
				const struct statement *block)
{
	for_each_statement(inner, block->children)
		if (inner->has_block)
			return scope_reject_block(scope, inner);
	return 0;
}

static int finish_http(struct scope *scope, const struct statement *block)
{
	bool found = false;

	for_each_statement(url, block->children) {
		if (!url->has_block)
			continue;
		if (!statement_has_keyword(url, "url"))
			return scope_reject_block(scope, url);
		scope->import->location = url->location;
		if (found)
			import_add_note(
				scope->import,
				"url: ignored, because a check has one path");
		else if (scope_apply_block(scope, url, IN_URL) ||
			 reject_nested_blocks(scope, url))
			return -1;
		found = true;
	}
	scope->import->location = block->location;
	if (!found)
		return error_set_input(scope->import->err, "%s has no url",
				       block->words[0]);
	if (scope->ignores_regex)
		memset(&scope->check.expect, 0, sizeof(scope->check.expect));
	if (scope->check.type == CHECK_HTTPS)
		scope->check.verify = 0;
	return 0;
}

/* In older files, the connection settings are in a nested "host" block. */
static int finish_smtp(struct scope *scope, const struct statement *block)
{
	bool found = false;

	for_each_statement(host, block->children) {
		if (!host->has_block)
			continue;
		if (found || !statement_has_keyword(host, "host"))
			return scope_reject_block(scope, host);
		if (scope_apply_block(scope, host, IN_CHECKER) ||
		    reject_nested_blocks(scope, host))
			return -1;
		found = true;
	}
	return 0;
}

static int finish_udp(struct scope *scope, const struct statement *block)
{
	if (!scope->requires_reply)
		return error_set_input(
			scope->import->err,
			"cannot import UDP_CHECK without require_reply: ringlbd requires a reply");
	return reject_nested_blocks(scope, block);
}

/* Returns the number of record type @name, or 0 if it is unknown. */
static int parse_dns_type(const char *name)
{
	static const char *const types[] = { [1] = "A",	    [2] = "NS",
					     [5] = "CNAME", [6] = "SOA",
					     [15] = "MX",   [16] = "TXT",
					     [28] = "AAAA" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i] && !strcasecmp(name, types[i]))
			return i;
	return 0;
}

/* Builds a UDP check that sends an RFC 1035 query, and expects DNS_ID. */
static int finish_dns(struct scope *scope, const struct statement *block)
{
	static const char header[12] = DNS_ID "\1\0\0\1"; /* RD, one question */
	/* The first length byte, the root label, type and class add 6 bytes. */
	constexpr size_t max_name_len = CHECK_TEXT_SIZE - sizeof(header) - 6;
	struct bytes *query = &scope->check.send;
	const char *name = scope->dns_name ?: ".";
	int type = parse_dns_type(scope->dns_type ?: "SOA");
	char *end;

	if (!type)
		return error_set_input(scope->import->err,
				       "unknown DNS type '%s'",
				       scope->dns_type);
	if (strlen(name) > max_name_len)
		return error_set_input(scope->import->err,
				       "the DNS name is longer than %zu bytes",
				       max_name_len);
	memset(query, 0, sizeof(*query));
	end = mempcpy(query->data, header, sizeof(header));
	while (*(name += strspn(name, "."))) {
		size_t len = strcspn(name, ".");

		if (len > DNS_MAX_LABEL_LEN)
			return error_set_input(
				scope->import->err,
				"the DNS name has a label longer than %zu bytes",
				DNS_MAX_LABEL_LEN);
		*end++ = len;
		end = mempcpy(end, name, len);
		name += len;
	}
	end = mempcpy(end, (const char[]){ 0, 0, type, 0, 1 }, 5);
	query->len = end - query->data;
	return scope_set_check(scope, "expect", DNS_ID) ?:
		       reject_nested_blocks(scope, block);
}

/* Of a server's checkers, only the one that comes first here is imported. */
static const struct checker {
	const char *keyword;
	enum check_type type; /* CHECK_NONE if the checker cannot be imported */
	u32 default_retries; /* keepalived's default */
	int (*finish)(struct scope *scope, const struct statement *block);
	const char *note;
} checkers[] = {
	{ "MISC_CHECK", .note = "ringlbd runs no script" },
	{ "FILE_CHECK", .note = "ringlbd watches no file" },
	{ "BFD_CHECK", .note = "ringlbd does not support BFD" },
	{ "SSL_GET", CHECK_HTTPS, 1, finish_http,
	  "any certificate passes, as in keepalived, while 'verify' is no" },
	{ "HTTP_GET", CHECK_HTTP, 1, .finish = finish_http },
	{ "DNS_CHECK", CHECK_UDP, 3, finish_dns,
	  "any answer to the query passes, even an error" },
	{ "UDP_CHECK", CHECK_UDP, 1, .finish = finish_udp },
	{ "SMTP_CHECK", CHECK_TCP, 1, finish_smtp,
	  "only the connection is checked, not the greeting" },
	{ "TCP_CHECK", CHECK_TCP, 1, .finish = reject_nested_blocks },
	{ "PING_CHECK", .note = "ringlbd sends no ICMP echo request" },
};

static const struct checker *find_checker(const struct statement *block)
{
	for (size_t i = 0; i < ARRAY_SIZE(checkers); i++)
		if (statement_has_keyword(block, checkers[i].keyword))
			return &checkers[i];
	return nullptr;
}

static int read_checker(struct scope *scope, const struct checker *checker,
			const struct statement *block)
{
	struct check *check = &scope->check;
	struct import_context *import = scope->import;

	import->location = block->location;
	if (checker->type == CHECK_NONE)
		return error_set_input(import->err, "cannot import %s: %s",
				       checker->keyword, checker->note);
	if (checker->note)
		import_add_note(import, "%s: %s", checker->keyword,
				checker->note);

	check->type = checker->type;
	check->fall = check->fall ?: checker->default_retries + 1;
	if (scope_apply_block(scope, block, IN_CHECKER))
		return -1;
	import->location = block->location;
	if (checker->finish(scope, block))
		return -1;
	if (checker->finish != finish_http)
		memset(check->host, 0, sizeof(check->host));
	if (scope->retry_delay_ms && scope->retry_delay_ms != check->interval &&
	    check->fall > 1)
		import_add_note(
			import,
			"delay_before_retry: retries come at the usual interval, %s",
			duration_format(check->interval).s);
	return check_validate(check, import->err);
}

int keepalived_read_checkers(struct scope *scope,
			     const struct statement *real_server)
{
	const struct checker *best_checker = nullptr;
	const struct statement *best_block = nullptr;

	for_each_statement(block, real_server->children) {
		const struct checker *checker = find_checker(block);

		if (!checker && (block->has_block ||
				 statement_has_keyword(block, "real_server")))
			return scope_reject_block(scope, block);
		if (checker && (!best_checker || checker < best_checker)) {
			best_checker = checker;
			best_block = block;
		}
	}
	if (!best_checker)
		return 0;

	for_each_statement(block, real_server->children) {
		scope->import->location = block->location;
		if (block->has_block && block != best_block)
			import_add_note(
				scope->import,
				"%s: ignored, because a service has one check",
				block->words[0]);
	}
	return read_checker(scope, best_checker, best_block);
}
