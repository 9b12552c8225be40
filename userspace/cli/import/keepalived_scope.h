/* SPDX-License-Identifier: GPL-2.0 */
/* The settings in effect inside the blocks of keepalived's virtual_server. */
#ifndef _RINGLB_CLI_IMPORT_KEEPALIVED_SCOPE_H
#define _RINGLB_CLI_IMPORT_KEEPALIVED_SCOPE_H

#include "cli/import/ipvs_model.h"
#include "cli/import/keepalived_parser.h"

/* Bits, so that a keyword can be valid at several levels. */
enum block_level : u32 {
	IN_VIRTUAL_SERVER = 1,
	IN_REAL_SERVER = 2,
	IN_CHECKER = 4,
	IN_URL = 8,
};

/* Each real_server starts with a copy of its virtual_server's scope. */
struct scope {
	struct import_context *import;
	struct ipvs_service *service;
	struct ipvs_server server;
	struct check check; /* check.port is 0 unless connect_port is set */
	u32 retry_delay_ms; /* 0 if not set */
	const char *dns_name, *dns_type; /* null if not set */
	bool inhibits_on_failure;
	bool requires_reply;
	bool ignores_regex; /* an option makes "regex" more than a text search */

	const struct statement *sorry_server; /* or null */
	struct ipvs_method sorry_method;
	bool has_sorry_method;
};

/* Applies the statements in @block, except those that have their own block. */
[[nodiscard]] int scope_apply_block(struct scope *scope,
				    const struct statement *block,
				    enum block_level level);
/* Reports that @block is not supported at its location. Returns -1. */
int scope_reject_block(struct scope *scope, const struct statement *block);
/* Sets @keyword, one of check_keywords, in @scope->check. */
[[nodiscard]] int scope_set_check(struct scope *scope, const char *keyword,
				  const char *text);
/* Parses "ADDRESS [PORT]" from the null-terminated array @words. */
[[nodiscard]] int keepalived_parse_endpoint(struct import_context *import,
					    char *const *words,
					    struct ringlb_endpoint *endpoint);

#endif /* _RINGLB_CLI_IMPORT_KEEPALIVED_SCOPE_H */
