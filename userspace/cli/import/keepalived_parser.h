/* SPDX-License-Identifier: GPL-2.0 */
/* The syntax of keepalived.conf(5): a tree of statements. */
#ifndef _RINGLB_CLI_IMPORT_KEEPALIVED_PARSER_H
#define _RINGLB_CLI_IMPORT_KEEPALIVED_PARSER_H

#include "cli/import/context.h"

/* A keyword with its arguments, and optionally a block in braces. */
struct statement {
	struct source_location location;
	struct statement *parent, *children, *next;
	bool has_block;
	u32 word_count; /* at least 1 */
	char *words[]; /* unquoted, and followed by a null pointer */
};

#define for_each_statement(pos, first)                       \
	for (const struct statement *(pos) = (first); (pos); \
	     (pos) = (pos)->next)

static inline bool statement_has_keyword(const struct statement *statement,
					 const char *keyword)
{
	return !strcasecmp(statement->words[0], keyword);
}

/*
 * Expands includes, conditions and parameters, and sets @first to the first
 * top-level statement. Call statement_free_list() on it even after an error.
 */
[[nodiscard]] int keepalived_parse_file(struct import_context *import,
					FILE *file, struct statement **first);
void statement_free_list(struct statement *first);

#endif /* _RINGLB_CLI_IMPORT_KEEPALIVED_PARSER_H */
