/* SPDX-License-Identifier: GPL-2.0 */
/* Operations on a table of keywords, and on sets of its rows. */
#ifndef _RINGLB_LIB_SCHEMA_KEYWORD_H
#define _RINGLB_LIB_SCHEMA_KEYWORD_H

#include <stddef.h>

#include "lib/schema/value.h"

/* A set of keywords is a u64, with one bit for each row of one table. */
constexpr u32 MAX_KEYWORDS = 8 * sizeof(u64);

struct keyword_table {
	const char *noun; /* the type of object, for error messages */
	const struct keyword *rows;
	u32 count;
};

/* May be preceded by "static". */
#define DEFINE_KEYWORD_TABLE(name, noun, rows)                              \
	const struct keyword_table name = { noun, rows, ARRAY_SIZE(rows) }; \
	static_assert(ARRAY_SIZE(rows) <= MAX_KEYWORDS)

/* Initializes the offset and size of a keyword for a field of struct @type. */
#define KEYWORD_FIELD(type, field)              \
	.offset = offsetof(struct type, field), \
	.size = sizeof(((struct type *)nullptr)->field)

#define for_each_keyword(keyword, table)                      \
	for (const struct keyword *(keyword) = (table)->rows; \
	     (keyword) < (table)->rows + (table)->count; (keyword)++)

static inline u64 keyword_get_bit(const struct keyword_table *table,
				  const struct keyword *keyword)
{
	return 1ULL << (keyword - table->rows);
}

/* Ignores case. Returns nullptr if @table has no keyword @name. */
const struct keyword *keyword_find(const struct keyword_table *table,
				   const char *name);
/*
 * Parses @text into the field of keyword @name. Unless @given is null, adds the
 * keyword to that set, and fails if it is already a member.
 */
[[nodiscard]] int keyword_set(const struct keyword_table *table, void *object,
			      const char *name, const char *text, u64 *given,
			      struct error *err);
/* Returns the set of keywords that have @flag. */
u64 keywords_find_flagged(const struct keyword_table *table,
			  enum keyword_flags flag);
/*
 * Returns the set of keywords whose values differ, except KEYWORD_STATE ones.
 */
u64 keywords_diff(const struct keyword_table *table, const void *a,
		  const void *b);

#endif /* _RINGLB_LIB_SCHEMA_KEYWORD_H */
