// SPDX-License-Identifier: GPL-2.0
/*
 * A recursive-descent reader that a schema drives. It fails at the first
 * unexpected token, so the schema, not the input, bounds the recursion depth.
 */
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/format/yaml_reader.h"

constexpr int MAX_HEADER_OFFSET = 4096;

/* The keys already read in one map: one bit for each keyword or section. */
struct given_keys {
	u64 keywords, sections;
};

static int read_token(struct yaml_reader *reader)
{
	return tokens_next(reader->tokens, &reader->token, reader->err);
}

int yaml_read_list(struct yaml_reader *reader, const char *name,
		   value_fn *read_item, void *object)
{
	if (reader->token.type != TOKEN_LIST)
		return error_set_input(
			reader->err,
			"'%s' must be a list; for none, write '%s: []'", name,
			name);
	while (!read_token(reader)) {
		if (reader->token.type == TOKEN_CLOSE)
			return 0;
		if (read_item(reader, object))
			break;
	}
	return -1;
}

static int read_source(struct yaml_reader *reader, void *text)
{
	size_t len = strlen(text);

	if (reader->token.type != TOKEN_SCALAR)
		return error_set_input(reader->err,
				       "'sources' must list addresses");
	snprintf(text + len, VALUE_SIZE - len, "%s%.60s", len ? "," : "",
		 reader->token.text);
	return 0;
}

static int read_value(struct yaml_reader *reader,
		      const struct keyword_table *table,
		      const struct keyword *keyword, void *object, u64 *given)
{
	const char *text = reader->token.text;
	enum token_type type = reader->token.type;
	char list[VALUE_SIZE];

	if (type == TOKEN_LIST && keyword->type == VALUE_SOURCES) {
		*list = '\0';
		if (yaml_read_list(reader, keyword->name, read_source, list))
			return -1;
		text = *list ? list : "auto";
	} else if (type == TOKEN_NULL) {
		return error_set_input(reader->err, "'%s' has no value",
				       keyword->name);
	} else if (type != TOKEN_SCALAR) {
		return error_set_input(
			reader->err,
			"'%s' takes one value; put it in quotes if it starts with '[' or '{'",
			keyword->name);
	}
	return keyword_set(table, object, keyword->name, text, given,
			   reader->err);
}

static int read_pair(struct yaml_reader *reader,
		     const struct keyword_table *table,
		     const struct yaml_section *sections, void *object,
		     struct given_keys *given)
{
	const char *key = reader->token.text;
	const struct keyword *keyword = keyword_find(table, key);

	if (keyword && !(keyword->flags & KEYWORD_STATE))
		return read_token(reader) ?:
			       read_value(reader, table, keyword, object,
					  &given->keywords);

	for (u32 i = 0; sections && sections[i].name; i++) {
		if (strcasecmp(key, sections[i].name) != 0)
			continue;
		if (given->sections & 1ULL << i)
			return error_set_input(reader->err,
					       "'%s' is given twice", key);
		given->sections |= 1ULL << i;
		return read_token(reader) ?: sections[i].read(reader, object);
	}
	return error_set_input(reader->err, "unknown %s key '%.64s'",
			       table->noun, key);
}

static int check_required(const struct keyword_table *table,
			  const struct yaml_section *sections,
			  struct given_keys given, struct error *err)
{
	for_each_keyword(keyword, table)
		if (keyword->flags & KEYWORD_REQUIRED &&
		    !(given.keywords & keyword_get_bit(table, keyword)))
			return error_set_input(err, "the %s has no '%s'",
					       table->noun, keyword->name);
	for (u32 i = 0; sections && sections[i].name; i++)
		if (sections[i].required && !(given.sections & 1ULL << i))
			return error_set_input(
				err,
				"'%s' is missing; for none, write '%s: []'",
				sections[i].name, sections[i].name);
	return 0;
}

int yaml_read_map(struct yaml_reader *reader, const struct keyword_table *table,
		  const struct yaml_section *sections, void *object)
{
	u32 line = reader->token.line;
	struct given_keys given = {};

	if (reader->token.type != TOKEN_MAP)
		return error_set_input(reader->err,
				       "expected %s keys here, as in '%s: ...'",
				       table->noun, table->rows->name);
	for (;;) {
		if (read_token(reader))
			return -1;
		if (reader->token.type == TOKEN_CLOSE)
			break;
		if (read_pair(reader, table, sections, object, &given))
			return -1;
	}
	reader->token.line = line;
	return check_required(table, sections, given, reader->err);
}

static int read_root(struct yaml_reader *reader,
		     const struct yaml_schema *schema, void *object)
{
	if (read_token(reader))
		return -1;
	if (reader->token.type != TOKEN_END && reader->token.type != TOKEN_NULL)
		return yaml_read_map(reader, schema->keywords, schema->sections, object) ?:
			       read_token(reader);
	if (!check_required(schema->keywords, schema->sections,
			    (struct given_keys){}, reader->err))
		return 0;
	return error_prefix(reader->err, "the file is empty");
}

static int parse_document(const char *data, size_t len,
			  const struct yaml_schema *schema, void *object,
			  struct error *err)
{
	struct yaml_reader reader = { .tokens = tokens_open(data, len),
				      .err = err };
	const char *header = schema->header;
	int ret;

	if (!reader.tokens)
		return error_set_no_memory(err);
	ret = read_root(&reader, schema, object);
	if (!ret && header && !tokens_has_end_marker(reader.tokens) &&
	    memmem(data, MIN(len, MAX_HEADER_OFFSET), header, strlen(header)))
		ret = error_set_input(
			err,
			"the file is truncated: its header requires a last line of '...'");
	if (ret && !err->line)
		err->line = reader.token.line;
	tokens_close(reader.tokens);
	return ret;
}

static int set_size_error(struct error *err)
{
	return error_set_input(err, "a configuration file is limited to %d MiB",
			       DOCUMENT_MAX_BYTES >> 20);
}

/* Reads all of @file. The caller frees *@data, even on error. */
static int read_file(FILE *file, char **data, size_t *len, struct error *err)
{
	struct stat stat;

	if (!fstat(fileno(file), &stat) && stat.st_size > DOCUMENT_MAX_BYTES)
		return set_size_error(err);
	for (;;) {
		size_t size = MIN(2 * *len + BUFSIZ, DOCUMENT_MAX_BYTES + 1);
		char *resized = realloc(*data, size);

		if (!resized)
			return error_set_no_memory(err);
		*data = resized;
		*len += fread(resized + *len, 1, size - *len, file);
		if (ferror(file))
			return error_set_input(err, "%s", strerror(errno));
		if (*len > DOCUMENT_MAX_BYTES)
			return set_size_error(err);
		if (*len < size)
			return 0;
	}
}

int yaml_read_document(FILE *file, const struct yaml_schema *schema,
		       void *object, struct error *err)
{
	char *data = nullptr;
	size_t len = 0;
	int ret;

	ret = read_file(file, &data, &len, err) ?:
		      parse_document(data, len, schema, object, err);
	free(data);
	return ret;
}
