// SPDX-License-Identifier: GPL-2.0
/* Operations on a table of keywords, and on sets of its rows. */
#include <strings.h>

#include "lib/schema/keyword.h"

const struct keyword *keyword_find(const struct keyword_table *table,
				   const char *name)
{
	for_each_keyword(keyword, table)
		if (!strcasecmp(keyword->name, name))
			return keyword;
	return nullptr;
}

int keyword_set(const struct keyword_table *table, void *object,
		const char *name, const char *text, u64 *given,
		struct error *err)
{
	const struct keyword *keyword = keyword_find(table, name);

	if (!keyword)
		return error_set_input(err, "unknown %s keyword '%.64s'",
				       table->noun, name);
	if (given && *given & keyword_get_bit(table, keyword))
		return error_set_input(err, "'%s' is given twice",
				       keyword->name);
	if (given)
		*given |= keyword_get_bit(table, keyword);
	if (keyword_parse(keyword, object, text, err))
		return error_prefix(err, "%s %s", table->noun, keyword->name);
	return 0;
}

u64 keywords_diff(const struct keyword_table *table, const void *a,
		  const void *b)
{
	u64 set = 0;

	for_each_keyword(keyword, table)
		if (!(keyword->flags & KEYWORD_STATE) &&
		    memcmp(a + keyword->offset, b + keyword->offset,
			   keyword->size) != 0)
			set |= keyword_get_bit(table, keyword);
	return set;
}

u64 keywords_find_flagged(const struct keyword_table *table,
			  enum keyword_flags flag)
{
	u64 set = 0;

	for_each_keyword(keyword, table)
		if (keyword->flags & flag)
			set |= keyword_get_bit(table, keyword);
	return set;
}
