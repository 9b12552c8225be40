// SPDX-License-Identifier: GPL-2.0
/* The keywords inside keepalived's virtual_server, and what each one sets. */
#include <ctype.h>
#include <math.h>

#include "cli/import/keepalived_scope.h"
#include "lib/schema/tables.h"

constexpr u32 IN_SERVERS = IN_VIRTUAL_SERVER | IN_REAL_SERVER;
/* For a keyword that an inner block inherits, and can override. */
constexpr u32 INHERITED = IN_SERVERS | IN_CHECKER;
constexpr u32 UNLIMITED = IMPORT_MAX_WORDS;

/* Notes about features that ringlb does not have. */
#define NOTE_SCRIPT \
	"ringlb runs no script; read the events of 'ringlb monitor' instead"
#define NOTE_QUORUM "the service stays up while at least one backend is up"
#define NOTE_PROBE_SOURCE "probes use the route's source address, and no mark"
#define NOTE_REPLY_TEST "this test of the reply is ignored"

int keepalived_parse_endpoint(struct import_context *import, char *const *words,
			      struct ringlb_endpoint *endpoint)
{
	u32 port = 0;

	if (!words[0] || (words[1] && words[2]))
		return error_set_input(import->err,
				       "expected an address and a port");
	if (words[1] &&
	    number_parse(words[1], 0, UINT16_MAX, &port, import->err))
		return error_prefix(import->err, "port");
	endpoint->port = htons(port);
	return ip_parse(words[0], &endpoint->addr, import->err);
}

int scope_set_check(struct scope *scope, const char *keyword, const char *text)
{
	return keyword_set(&check_keywords, &scope->check, keyword, text,
			   nullptr, scope->import->err);
}

static int set_scheduler(struct scope *scope, const struct statement *line)
{
	return ipvs_set_scheduler(scope->import, scope->service,
				  line->words[1]);
}

static int set_protocol(struct scope *scope, const struct statement *line)
{
	if (!strcasecmp(line->words[1], "tcp"))
		scope->service->protocol = IPPROTO_TCP;
	else if (!strcasecmp(line->words[1], "udp"))
		scope->service->protocol = IPPROTO_UDP;
	else
		return error_set_input(scope->import->err,
				       "cannot import %s: " IPVS_ERROR_PROTOCOL,
				       line->words[1]);
	return 0;
}

static int set_persistent(struct scope *scope, const struct statement *line)
{
	scope->service->persistent = line->word_count == 1 ||
				     strcmp(line->words[1], "0") != 0;
	return 0;
}

static int set_granularity(struct scope *scope, const struct statement *line)
{
	scope->service->persistent = true;
	if (strcmp(line->words[1], "255.255.255.255") != 0 &&
	    strcmp(line->words[1], "128") != 0)
		import_add_note(scope->import, "%s: " IPVS_NOTE_NETMASK,
				line->words[0]);
	return 0;
}

static int parse_tunnel(struct import_context *import,
			struct ipvs_method *method, char *const *words)
{
	method->mode = RINGLB_MODE_IPIP;
	for (const char *word; (word = *words++);) {
		if (!strcasecmp(word, "type") && *words) {
			if (ipvs_set_tunnel(import, method, *words++))
				return -1;
		} else if (!strcasecmp(word, "port") && *words) {
			if (number_parse(*words++, 1, UINT16_MAX,
					 &method->gue_port, import->err))
				return -1;
		} else if (!strcasecmp(word, "csum") ||
			   !strcasecmp(word, "remcsum")) {
			import_add_note(import, "%s: " IPVS_NOTE_CHECKSUM,
					word);
		} else if (strcasecmp(word, "nocsum") != 0) {
			return error_set_input(import->err, "unexpected '%s'",
					       word);
		}
	}
	return 0;
}

static int set_method(struct scope *scope, const struct statement *line)
{
	struct ipvs_method *method = &scope->server.method;
	const char *name = line->words[1];

	if (statement_has_keyword(line, "sorry_server_lvs_method")) {
		scope->has_sorry_method = true;
		method = &scope->sorry_method;
	}
	if (!strcasecmp(name, "TUN"))
		return parse_tunnel(scope->import, method, line->words + 2);
	if (line->word_count == 2 && !strcasecmp(name, "NAT"))
		method->mode = RINGLB_MODE_NAT;
	else if (line->word_count == 2 && !strcasecmp(name, "DR"))
		method->mode = RINGLB_MODE_DIRECT;
	else
		return error_set_input(scope->import->err,
				       "'%s' is not NAT, DR or TUN",
				       line->words[line->word_count - 1]);
	return 0;
}

static int set_weight(struct scope *scope, const struct statement *line)
{
	return number_parse(line->words[1], 0, RINGLB_MAX_WEIGHT,
			    &scope->server.weight, scope->import->err);
}

static int set_inhibit(struct scope *scope, const struct statement *line)
{
	const struct enum_names names =
		ENUM_NAMES("no", "yes", "off", "on", "false", "true");
	u32 index = 1;

	if (line->words[1] &&
	    enum_parse(&names, line->words[1], &index, scope->import->err))
		return -1;
	scope->inhibits_on_failure = index % 2;
	return 0;
}

static int set_sorry_server(struct scope *scope, const struct statement *line)
{
	scope->sorry_server = line;
	return 0;
}

/* Adds no note for a value that ringlb matches: quorum 0 or 1, hysteresis 0. */
static int note_quorum(struct scope *scope, const struct statement *line)
{
	if (strcmp(line->words[1], "0") != 0 &&
	    strcmp(line->words[1],
		   statement_has_keyword(line, "quorum") ? "1" : "0") != 0)
		import_add_note(scope->import, "%s: " NOTE_QUORUM,
				line->words[0]);
	return 0;
}

/* @text is in seconds, and can have a fraction. */
static int parse_timer(struct scope *scope, const char *text, u32 *ms)
{
	char *end;
	double seconds = strtod(text, &end);

	if (text[strspn(text, "0123456789.")] || *end || end == text ||
	    seconds > UINT32_MAX / 1000)
		return error_set_input(scope->import->err,
				       "'%s' is not a time in seconds", text);
	*ms = lround(seconds * 1000);
	return 0;
}

static int set_timer(struct scope *scope, const struct statement *line)
{
	u32 ms;

	if (parse_timer(scope, line->words[1], &ms))
		return -1;
	return scope_set_check(scope,
			       statement_has_keyword(line, "delay_loop") ?
				       "interval" :
				       "timeout",
			       duration_format(ms).s);
}

static int set_retry_delay(struct scope *scope, const struct statement *line)
{
	return parse_timer(scope, line->words[1], &scope->retry_delay_ms);
}

static int set_retry(struct scope *scope, const struct statement *line)
{
	u32 retries;

	if (number_parse(line->words[1], 0, UINT16_MAX, &retries,
			 scope->import->err))
		return -1;
	return scope_set_check(scope, "fall", number_format(retries + 1).s);
}

static int set_host(struct scope *scope, const struct statement *line)
{
	return scope_set_check(scope, "host", line->words[1]);
}

static int set_port(struct scope *scope, const struct statement *line)
{
	return scope_set_check(scope, "port", line->words[1]);
}

static int set_path(struct scope *scope, const struct statement *line)
{
	return scope_set_check(scope, "path", line->words[1]);
}

static int check_connect_ip(struct scope *scope, const struct statement *line)
{
	struct in6_addr addr;

	if (ip_parse(line->words[1], &addr, scope->import->err))
		return -1;
	if (!IN6_ARE_ADDR_EQUAL(&addr, &scope->server.endpoint.addr))
		return error_set_input(
			scope->import->err,
			"cannot import %s: ringlbd probes the backend's own address",
			line->words[1]);
	return 0;
}

/* @status is a code or a range, such as "200-204". */
static bool is_2xx_status(const char *status)
{
	const char *last = strchr(status, '-');

	return status[0] == '2' && (!last || last[1] == '2');
}

static int set_status(struct scope *scope, const struct statement *line)
{
	if (line->word_count == 2 && !strchr(line->words[1], '-') &&
	    !scope->check.status)
		return scope_set_check(scope, "status", line->words[1]);

	for (u32 i = 1; i < line->word_count; i++)
		if (!is_2xx_status(line->words[i]) ||
		    (scope->check.status && scope->check.status / 100 != 2))
			return error_set_input(
				scope->import->err,
				"cannot import status %s in a list: a check accepts one status, or any of 200-299",
				line->words[i]);
	if (strcmp(line->words[1], "200-299") != 0)
		import_add_note(scope->import,
				"status_code: any of 200-299 passes");
	scope->check.status = 0;
	return 0;
}

/* A pattern with no metacharacter is imported as plain text. */
static int set_regex(struct scope *scope, const struct statement *line)
{
	if (!strpbrk(line->words[1], "\\^$.|?*+()[]{}"))
		return scope_set_check(scope, "expect", line->words[1]);
	import_add_note(scope->import, "regex: " NOTE_REPLY_TEST
				       "; 'expect' takes plain text");
	return 0;
}

static int ignore_regex(struct scope *scope, const struct statement *)
{
	scope->ignores_regex = true;
	return 0;
}

/* Parses pairs of hex digits. An odd digit at the end of a word is one byte. */
static int parse_hex(struct scope *scope, const struct statement *line,
		     struct bytes *bytes)
{
	memset(bytes, 0, sizeof(*bytes));
	for (u32 i = 1; i < line->word_count; i++) {
		for (const char *digits = line->words[i]; *digits;
		     digits += strnlen(digits, 2)) {
			const char pair[] = { digits[0], digits[1], '\0' };

			if (!isxdigit(digits[0]) ||
			    (digits[1] && !isxdigit(digits[1])))
				return error_set_input(
					scope->import->err,
					"'%s' is not in hexadecimal",
					line->words[i]);
			if (bytes->len == CHECK_TEXT_SIZE)
				return error_set_input(
					scope->import->err,
					"the value is longer than %u bytes",
					bytes->len);
			bytes->data[bytes->len++] = strtol(pair, nullptr, 16);
		}
	}
	return 0;
}

static int set_payload(struct scope *scope, const struct statement *line)
{
	return parse_hex(scope, line, &scope->check.send);
}

static int set_required_reply(struct scope *scope, const struct statement *line)
{
	scope->requires_reply = true;
	for (u32 i = 1; i < line->word_count; i++) {
		if (strpbrk(line->words[i], "xX")) {
			import_add_note(
				scope->import,
				"require_reply: any reply passes, since 'expect' has no wildcard");
			return 0;
		}
	}
	return parse_hex(scope, line, &scope->check.expect);
}

static int set_dns_query(struct scope *scope, const struct statement *line)
{
	if (statement_has_keyword(line, "name"))
		scope->dns_name = line->words[1];
	else
		scope->dns_type = line->words[1];
	return 0;
}

static int reject_persistence_engine(struct scope *scope,
				     const struct statement *line)
{
	return error_set_input(scope->import->err,
			       "cannot import %s: " IPVS_ERROR_ENGINE,
			       line->words[1]);
}

/* A keyword with neither @set nor @note has no effect on clients. */
static const struct setting {
	const char *keyword;
	u32 levels; /* a set of enum block_level */
	int (*set)(struct scope *scope, const struct statement *line);
	struct {
		u32 min, max;
	} args; /* the number of words after the keyword */
	const char *note;
} settings[] = {
	{ "weight", IN_SERVERS, set_weight, .args = { 1, 1 } },
	{ "protocol", IN_VIRTUAL_SERVER, set_protocol, .args = { 1, 1 } },
	{ "lb_algo", IN_VIRTUAL_SERVER, set_scheduler, .args = { 1, 1 } },
	{ "lvs_sched", IN_VIRTUAL_SERVER, set_scheduler, .args = { 1, 1 } },
	{ "lb_kind", IN_SERVERS, set_method, .args = { 1, UNLIMITED } },
	{ "lvs_method", IN_SERVERS, set_method, .args = { 1, UNLIMITED } },
	{ "persistence_timeout", IN_VIRTUAL_SERVER, set_persistent,
	  .args = { 0, 1 } },
	{ "persistence_granularity", IN_VIRTUAL_SERVER, set_granularity,
	  .args = { 1, 1 } },
	{ "persistence_engine", IN_VIRTUAL_SERVER, reject_persistence_engine,
	  .args = { 1, 1 } },
	{ "sorry_server", IN_VIRTUAL_SERVER, set_sorry_server,
	  .args = { 1, 2 } },
	{ "sorry_server_lvs_method", IN_VIRTUAL_SERVER, set_method,
	  .args = { 1, UNLIMITED } },
	{ "inhibit_on_failure", IN_SERVERS, set_inhibit, .args = { 0, 1 } },
	{ "quorum", IN_VIRTUAL_SERVER, note_quorum, .args = { 1, 1 } },
	{ "hysteresis", IN_VIRTUAL_SERVER, note_quorum, .args = { 1, 1 } },
	{ "delay_loop", INHERITED, set_timer, .args = { 1, 1 } },
	{ "connect_timeout", INHERITED, set_timer, .args = { 1, 1 } },
	{ "delay_before_retry", INHERITED, set_retry_delay, .args = { 1, 1 } },
	{ "retry", INHERITED, set_retry, .args = { 1, 1 } },
	{ "nb_get_retry", IN_CHECKER, set_retry, .args = { 1, 1 } },
	{ "virtualhost", INHERITED | IN_URL, set_host, .args = { 1, 1 } },
	{ "connect_port", IN_CHECKER, set_port, .args = { 1, 1 } },
	{ "connect_ip", IN_CHECKER, check_connect_ip, .args = { 1, 1 } },
	{ "payload", IN_CHECKER, set_payload, .args = { 1, UNLIMITED } },
	{ "require_reply", IN_CHECKER, set_required_reply,
	  .args = { 0, UNLIMITED } },
	{ "name", IN_CHECKER, set_dns_query, .args = { 1, 1 } },
	{ "type", IN_CHECKER, set_dns_query, .args = { 1, 1 } },
	{ "path", IN_URL, set_path, .args = { 1, 1 } },
	{ "status_code", IN_URL, set_status, .args = { 1, UNLIMITED } },
	{ "regex", IN_URL, set_regex, .args = { 1, 1 } },
	{ "regex_no_match", IN_URL, ignore_regex, { 0, 0 }, NOTE_REPLY_TEST },
	{ "regex_options",
	  IN_URL,
	  ignore_regex,
	  { 0, UNLIMITED },
	  NOTE_REPLY_TEST },
	{ "regex_min_offset", IN_URL, .note = NOTE_REPLY_TEST },
	{ "regex_max_offset", IN_URL, .note = NOTE_REPLY_TEST },
	{ "digest", IN_URL, .note = NOTE_REPLY_TEST },
	{ "min_reply_length", IN_CHECKER, .note = NOTE_REPLY_TEST },
	{ "max_reply_length", IN_CHECKER, .note = NOTE_REPLY_TEST },
	{ "ops", IN_VIRTUAL_SERVER, .note = IPVS_NOTE_ONE_PACKET },
	{ "uthreshold", IN_REAL_SERVER, .note = IPVS_NOTE_THRESHOLD },
	{ "lthreshold", IN_REAL_SERVER, .note = IPVS_NOTE_THRESHOLD },
	{ "quorum_up", IN_VIRTUAL_SERVER, .note = NOTE_SCRIPT },
	{ "quorum_down", IN_VIRTUAL_SERVER, .note = NOTE_SCRIPT },
	{ "notify_up", IN_REAL_SERVER, .note = NOTE_SCRIPT },
	{ "notify_down", IN_REAL_SERVER, .note = NOTE_SCRIPT },
	{ "smtp_alert", IN_SERVERS, .note = "ringlb sends no mail" },
	{ "bindto", IN_CHECKER, .note = NOTE_PROBE_SOURCE },
	{ "bind_if", IN_CHECKER, .note = NOTE_PROBE_SOURCE },
	{ "bind_port", IN_CHECKER, .note = NOTE_PROBE_SOURCE },
	{ "fwmark", IN_CHECKER, .note = NOTE_PROBE_SOURCE },
	{ "alpha", .levels = INHERITED },
	{ "warmup", .levels = INHERITED },
	{ "snmp_name", .levels = IN_SERVERS },
	{ "omega", .levels = IN_VIRTUAL_SERVER },
	{ "ha_suspend", .levels = IN_VIRTUAL_SERVER },
	{ "hashed", .levels = IN_VIRTUAL_SERVER },
	{ "ip_family", .levels = IN_VIRTUAL_SERVER },
	{ "nat_mask", .levels = IN_VIRTUAL_SERVER },
	{ "sorry_server_inhibit", .levels = IN_VIRTUAL_SERVER },
	{ "enable_sni", .levels = IN_CHECKER },
	{ "fast_recovery", .levels = IN_CHECKER },
	{ "helo_name", .levels = IN_CHECKER },
	{ "http_protocol", .levels = IN_CHECKER },
	{ "log_all_failures", .levels = IN_CHECKER },
	{ "regex_stack", .levels = IN_URL },
};

static const struct setting *find_setting(const struct statement *line,
					  enum block_level level)
{
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].levels & level &&
		    statement_has_keyword(line, settings[i].keyword))
			return &settings[i];
	return nullptr;
}

static int apply_setting(struct scope *scope, const struct setting *setting,
			 const struct statement *line)
{
	struct error *err = scope->import->err;

	if (line->word_count - 1 < setting->args.min)
		return error_set_input(err, "a value is required");
	if (line->word_count - 1 > setting->args.max)
		return error_set_input(err, "unexpected '%s'",
				       line->words[setting->args.max + 1]);
	for (u32 i = 1; i < line->word_count; i++)
		if (strstr(line->words[i], "${"))
			return error_set_input(
				err, "'%s' has an undefined parameter",
				line->words[i]);
	return setting->set(scope, line);
}

int scope_reject_block(struct scope *scope, const struct statement *block)
{
	scope->import->location = block->location;
	return error_set_input(scope->import->err, "cannot import '%s' here",
			       block->words[0]);
}

int scope_apply_block(struct scope *scope, const struct statement *block,
		      enum block_level level)
{
	struct import_context *import = scope->import;

	import->location = block->location;
	if (!block->has_block)
		return error_set_input(import->err,
				       "%s needs a block in braces",
				       block->words[0]);

	for_each_statement(line, block->children) {
		const char *keyword = line->words[0];
		const struct setting *setting;

		if (line->has_block ||
		    statement_has_keyword(line, "real_server"))
			continue;
		import->location = line->location;
		setting = find_setting(line, level);
		if (setting && setting->set &&
		    apply_setting(scope, setting, line))
			return error_prefix(import->err, "%s", keyword);
		if (setting && setting->note)
			import_add_note(import, "%s: %s", keyword,
					setting->note);
		if (setting ||
		    (level == IN_VIRTUAL_SERVER &&
		     ipvs_set_scheduler_flag(scope->service, keyword)))
			continue;
		if (keyword[0] == '~' || keyword[0] == '$')
			return error_set_input(
				import->err,
				"cannot expand '%s': replace it with the lines that it generates",
				keyword);
		import_add_note(
			import,
			"%s: ignored, because it is not a keyword of %s",
			keyword, block->words[0]);
	}
	return 0;
}
