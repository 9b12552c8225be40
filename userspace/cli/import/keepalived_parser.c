// SPDX-License-Identifier: GPL-2.0
/*
 * Parses keepalived.conf(5) into a tree of statements. Each line passes through
 * read_line() (comments and continuations), preprocess_line() (conditions,
 * parameters and includes) and add_words() (words and braces).
 */
#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "cli/import/keepalived_parser.h"

#define BLANKS " \t"

/* The nesting limit of blocks, and that of includes and parameters together. */
constexpr u32 MAX_DEPTH = 16;
constexpr u32 MAX_STATEMENTS = 1 << 22;
/* Limits the number of paths that brace expansion makes of one pattern. */
constexpr u32 MAX_INCLUDE_COMMAS = 16;
/* Bytes charged against the size limit, so that it also bounds empty ones. */
constexpr size_t INCLUDE_COST = 512;
constexpr size_t PARAMETER_COST = 16;

struct parser {
	struct import_context *import;
	struct statement **first; /* receives the first top-level statement */
	struct statement *parent,
		*last; /* the open block, and its last child */
	u32 statement_count;
	u32 block_depth; /* the number of open blocks */
	u32 expansion_depth; /* of includes and parameter expansions */
	json_t *parameters; /* the value of each $NAME */
	/* Collects a $NAME= definition whose lines end in a backslash. */
	FILE *definition;
	char *definition_text;
	size_t definition_len;
	struct utsname host; /* holds the default import->config_id */
};

static int read_line(char *line, void *arg);
static int preprocess_line(struct parser *parser, char *line);

/* Appends the pending @words, if any, as a statement, and resets @count. */
static int add_statement(struct parser *parser, char **words, u32 *count)
{
	size_t size = sizeof(struct statement) + (*count + 1) * sizeof(*words);
	struct import_context *import = parser->import;
	struct statement *statement;
	char *text;

	if (!*count)
		return 0;
	if (++parser->statement_count > MAX_STATEMENTS)
		return error_set_input(import->err, "more than %u lines",
				       MAX_STATEMENTS);
	for (u32 i = 0; i < *count; i++)
		size += strlen(words[i]) + 1;
	statement = calloc(1, size);
	if (!statement)
		return error_set_no_memory(import->err);
	statement->location = import->location;
	statement->parent = parser->parent;
	statement->word_count = *count;
	text = (char *)&statement->words[*count + 1];
	for (u32 i = 0; i < *count; i++) {
		statement->words[i] = text;
		text = stpcpy(text, words[i]) + 1;
	}

	if (parser->last)
		parser->last->next = statement;
	else if (parser->parent)
		parser->parent->children = statement;
	else
		*parser->first = statement;
	parser->last = statement;
	*count = 0;
	return 0;
}

static int add_brace(struct parser *parser, char brace)
{
	struct error *err = parser->import->err;

	if (brace == '}') {
		if (!parser->parent)
			return error_set_input(err, "unmatched '}'");
		parser->last = parser->parent;
		parser->parent = parser->last->parent;
		parser->block_depth--;
		return 0;
	}
	if (!parser->last || parser->last->has_block)
		return error_set_input(err, "'{' must follow a keyword");
	if (++parser->block_depth > MAX_DEPTH)
		return error_set_input(err, "blocks nest more than %u deep",
				       MAX_DEPTH);
	parser->parent = parser->last;
	parser->parent->has_block = true;
	parser->last = nullptr;
	return 0;
}

/*
 * Returns the first character of @text that is in @delimiters and outside
 * quotes, or else the end of @text. Returns null if a quote is not closed.
 */
static char *find_unquoted(char *text, const char *delimiters)
{
	bool quoted = false;

	for (; *text && (quoted || !strchr(delimiters, *text)); text++) {
		if (*text == '"')
			quoted = !quoted;
		else if (*text == '\\' && quoted && text[1])
			text++;
	}
	return quoted ? nullptr : text;
}

static char *remove_quotes(char *word)
{
	char *output = word;

	for (const char *input = word; *input; input++) {
		if (*input == '\\' && input[1] == '"')
			*output++ = *++input;
		else if (*input != '"')
			*output++ = *input;
	}
	*output = '\0';
	return word;
}

/*
 * Consumes the next word of @line. A brace at the word's start or end is stored
 * in @brace. Returns null if the brace is at the start.
 */
static char *take_word(char **line, char *brace)
{
	char *word = *line, *end;

	if (*word == '{' || *word == '}') {
		*brace = *(*line)++;
		return nullptr;
	}
	end = find_unquoted(word, BLANKS) ?: strchr(word, '\0');
	*line = end + (*end != '\0');
	*end-- = '\0';
	if (*end == '{' || (*end == '}' && !strchr(word, '{'))) {
		*brace = *end;
		*end = '\0';
	}
	return remove_quotes(word);
}

static int add_words(struct parser *parser, char *line)
{
	char *words[IMPORT_MAX_WORDS];
	u32 count = 0;

	while (*(line += strspn(line, BLANKS))) {
		char brace = 0, *word = take_word(&line, &brace);

		if (word && count == IMPORT_MAX_WORDS)
			return error_set_input(parser->import->err,
					       "more than %u words", count);
		if (word)
			words[count++] = word;
		if (brace && (add_statement(parser, words, &count) ||
			      add_brace(parser, brace)))
			return -1;
	}
	return add_statement(parser, words, &count);
}

/* The caller decrements @parser->expansion_depth afterwards. */
static int begin_expansion(struct parser *parser, size_t cost)
{
	if (++parser->expansion_depth > MAX_DEPTH)
		return error_set_input(
			parser->import->err,
			"includes or parameters nest more than %u deep: does one refer to itself?",
			MAX_DEPTH);
	return import_charge_bytes(parser->import, cost);
}

static int include_file(struct parser *parser, const char *path)
{
	struct import_context *import = parser->import;
	const struct source_location include_location = import->location;
	json_t *name;
	struct stat status;
	FILE *file;
	int ret;

	if (!stat(path, &status) && !S_ISREG(status.st_mode)) {
		import_add_note(import,
				"include: skipped %s, which is not a file",
				path);
		return import_charge_bytes(import, INCLUDE_COST);
	}
	if (begin_expansion(parser, INCLUDE_COST))
		return -1;
	name = json_string_nocheck(path);
	if (json_array_append_new(import->include_paths, name))
		return error_set_no_memory(import->err);
	file = fopen(path, "re");
	if (!file)
		return error_set_input(import->err, "cannot include %s: %m",
				       path);
	import->location =
		(struct source_location){ json_string_value(name), 0 };
	ret = import_read_lines(import, file, read_line, parser);
	fclose(file);
	parser->expansion_depth--;
	if (!ret)
		import->location = include_location;
	return ret;
}

/* Copies the directory of @path, escaped for glob(), and returns the end. */
static char *copy_escaped_directory(char *output, const char *path)
{
	for (const char *end = basename(path); path < end; path++) {
		if (strchr("*?[]{},\\", *path))
			*output++ = '\\';
		*output++ = *path;
	}
	return output;
}

static int include_pattern(struct parser *parser, const char *name)
{
	char pattern[3 * PATH_MAX], *name_start = pattern;
	struct import_context *import = parser->import;
	u32 comma_count = 0;
	glob_t matches = {};
	int ret;

	for (const char *cursor = name; *cursor; cursor++)
		comma_count += *cursor == ',';
	if (!*name || comma_count > MAX_INCLUDE_COMMAS ||
	    strlen(name) >= PATH_MAX ||
	    strlen(import->location.file) >= PATH_MAX)
		return error_set_input(
			import->err,
			"include needs a path, with at most %u commas",
			MAX_INCLUDE_COMMAS);
	if (import_charge_bytes(import, INCLUDE_COST))
		return -1;
	if (*name != '/')
		name_start =
			copy_escaped_directory(pattern, import->location.file);
	stpcpy(name_start, name);

	ret = glob(pattern, GLOB_BRACE | GLOB_ERR, nullptr, &matches);
	if (ret == GLOB_NOMATCH && strpbrk(name, "*?[{")) {
		import_add_note(import, "include: nothing matches %s", pattern);
		ret = 0;
	} else if (ret) {
		ret = error_set_input(
			import->err,
			"cannot include %s: it is missing or unreadable",
			pattern);
	} else {
		for (size_t i = 0; !ret && i < matches.gl_pathc; i++)
			ret = include_file(parser, matches.gl_pathv[i]);
	}
	globfree(&matches);
	return ret;
}

/* Returns the path after "include" or "include[rmwba]", or null. */
static char *parse_include(char *line)
{
	if (strncasecmp(line, "include", 7) != 0)
		return nullptr;
	line += 7;
	line += *line && strchr("rmwba", *line);
	if (*line && !isblank(*line))
		return nullptr;
	line += strspn(line, BLANKS);
	*(find_unquoted(line, BLANKS) ?: line) = '\0';
	return remove_quotes(line);
}

static size_t get_name_length(const char *text)
{
	size_t len = 0;

	while (isalnum(text[len]) || text[len] == '_')
		len++;
	return len;
}

/* Consumes $NAME or ${NAME} and returns its value, or null if undefined. */
static json_t *take_parameter(const struct parser *parser, const char **text)
{
	const bool braced = (*text)[1] == '{';
	const char *name = *text + 1 + braced,
		   *end = name + get_name_length(name);
	json_t *value;

	if (braced ? *end != '}' : *end && !isspace(*end))
		return nullptr;
	value = json_object_getn(parser->parameters, name, end - name);
	if (value)
		*text = end + braced;
	return value;
}

/* Copies @text to @out. Returns the number of replacements, or -1. */
static int substitute_parameters(struct parser *parser, const char *text,
				 FILE *out)
{
	int count = 0;

	while (*text) {
		json_t *value = *text == '$' ? take_parameter(parser, &text) :
					       nullptr;

		if (!value) {
			fputc(*text++, out);
			continue;
		}
		if (import_charge_bytes(parser->import,
					json_string_length(value) +
						PARAMETER_COST))
			return -1;
		fputs(json_string_value(value), out);
		count++;
	}
	return count;
}

/* A parameter's value can hold several lines, includes and other parameters. */
static int expand_parameters(struct parser *parser, char *line)
{
	char *text = nullptr, *rest;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int ret;

	if (!out)
		return error_set_no_memory(parser->import->err);
	ret = substitute_parameters(parser, line, out);
	if (fclose(out) || !text) {
		ret = error_set_no_memory(parser->import->err);
	} else if (!ret) {
		ret = add_words(parser, line);
	} else if (ret > 0) {
		ret = begin_expansion(parser, 0);
		for (rest = text; !ret && rest;)
			ret = preprocess_line(parser, strsep(&rest, "\n"));
		parser->expansion_depth--;
	}
	free(text);
	return ret;
}

/* Returns the text after "@ID" or "@^ID", or null if the condition is false. */
static char *evaluate_condition(struct parser *parser, char *line)
{
	const bool negated = line[1] == '^';
	const char *id = line + 1 + negated;
	struct import_context *import = parser->import;
	size_t len = strcspn(id, BLANKS);

	if (!import->config_id) {
		uname(&parser->host);
		*strchrnul(parser->host.nodename, '.') = '\0';
		import->config_id = parser->host.nodename;
		import_add_note(
			import,
			"@: conditions are evaluated for host '%s'; for another host, add 'config-id NAME'",
			import->config_id);
	}
	if ((strlen(import->config_id) == len &&
	     !strncmp(id, import->config_id, len)) == negated)
		return nullptr;
	line += 1 + negated + len;
	return line + strspn(line, BLANKS);
}

static int preprocess_line(struct parser *parser, char *line)
{
	const char *path;
	size_t len;

	line += strspn(line, BLANKS);
	while (line && *line == '@')
		line = evaluate_condition(parser, line);
	if (!line)
		return 0;

	len = *line == '$' ? get_name_length(line + 1) : 0;
	if (len && line[len + 1] == '=') {
		if (json_object_setn_new_nocheck(
			    parser->parameters, line + 1, len,
			    json_string_nocheck(line + len + 2)))
			return error_set_no_memory(parser->import->err);
		return 0;
	}
	path = parse_include(line);
	if (path)
		return include_pattern(parser, path);
	return strchr(line, '$') ? expand_parameters(parser, line) :
				   add_words(parser, line);
}

static int end_definition(struct parser *parser)
{
	int ret = fclose(parser->definition);

	parser->definition = nullptr;
	if (ret || !parser->definition_text)
		ret = error_set_no_memory(parser->import->err);
	else
		ret = preprocess_line(parser, parser->definition_text);
	free(parser->definition_text);
	parser->definition_text = nullptr;
	return ret;
}

static bool is_definition(const char *line)
{
	line += strspn(line, BLANKS);
	while (*line == '@') {
		line += strcspn(line, BLANKS);
		line += strspn(line, BLANKS);
	}
	return *line == '$' && get_name_length(line + 1) &&
	       line[1 + get_name_length(line + 1)] == '=';
}

static int read_line(char *line, void *arg)
{
	char *end = find_unquoted(line, "#!");
	struct parser *parser = arg;
	bool continued;

	if (!end)
		return error_set_input(parser->import->err,
				       "unterminated quoted string");
	while (end > line && isblank(end[-1]))
		end--;
	continued = end > line && end[-1] == '\\';
	*end = '\0';

	if (!parser->definition) {
		if (!continued || !is_definition(line))
			return preprocess_line(parser, line);
		parser->definition = open_memstream(&parser->definition_text,
						    &parser->definition_len);
		if (!parser->definition)
			return error_set_no_memory(parser->import->err);
	}
	if (continued)
		end[-1] = '\n';
	fputs(line, parser->definition);
	return continued ? 0 : end_definition(parser);
}

int keepalived_parse_file(struct import_context *import, FILE *file,
			  struct statement **first)
{
	struct parser parser = { import, first, .parameters = json_object() };
	const char *config_id = import->config_id;
	int ret;

	*first = nullptr;
	ret = import_read_lines(import, file, read_line, &parser);
	if (parser.definition) {
		fclose(parser.definition);
		free(parser.definition_text);
		if (!ret)
			ret = error_set_input(
				import->err,
				"the last line ends in a backslash");
	}
	if (!ret && parser.parent) {
		import->location = parser.parent->location;
		ret = error_set_input(import->err, "unmatched '{'");
	}
	json_decref(parser.parameters);
	import->config_id = config_id;
	return ret;
}

void statement_free_list(struct statement *first)
{
	while (first) {
		struct statement *next = first->next;

		statement_free_list(first->children);
		free(first);
		first = next;
	}
}
