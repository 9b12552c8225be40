// SPDX-License-Identifier: GPL-2.0
/*
 * Converts libyaml's events to tokens. The tokens of each anchored node are
 * recorded, and replayed for each alias of that anchor.
 */
#include <search.h>
#include <sys/param.h>
#include <yaml.h>

#include "lib/format/yaml_tokens.h"

/* Exceeds any valid value, and bounds the bytes that one alias can produce. */
constexpr int MAX_SCALAR_LEN = 2048;

#define NO_BREAK_SPACE "\xc2\xa0"

/*
 * A token inside an anchored node. If @alias is set, it stands for that node.
 */
struct record {
	struct record *next;
	const struct record *alias;
	const char *anchor;
	struct token token;
	struct record *parent; /* the enclosing list or map */
	const struct record *last; /* of the node that starts here */
	char strings[];
};

/* An alias that is being expanded. */
struct replay {
	const struct record *next, *last;
};

struct tokens {
	yaml_parser_t parser;
	yaml_event_t event;
	const char *data;
	size_t len, offset;
	bool started, has_end_marker;

	struct record *first, **tail, *open_node;
	void *anchors; /* a tsearch() tree of records */
	struct replay replays[8];
	u32 depth; /* of @replays */
};

static int read_input(void *arg, u8 *buffer, size_t size, size_t *size_read)
{
	struct tokens *tokens = arg;
	const yaml_parser_t *parser = &tokens->parser;

	/*
	 * libyaml takes quadratic time in the number of %TAG directives, and
	 * emits no event while it parses them, so they are limited here.
	 */
	if (parser->tag_directives.top - parser->tag_directives.start > 64)
		return 0;
	*size_read = MIN(size, tokens->len - tokens->offset);
	memcpy(buffer, tokens->data + tokens->offset, *size_read);
	tokens->offset += *size_read;
	return 1;
}

struct tokens *tokens_open(const char *data, size_t len)
{
	struct tokens *tokens = calloc(1, sizeof(*tokens));

	if (!tokens || !yaml_parser_initialize(&tokens->parser)) {
		free(tokens);
		return nullptr;
	}
	tokens->data = data;
	tokens->len = len;
	tokens->tail = &tokens->first;
	yaml_parser_set_input(&tokens->parser, read_input, tokens);
	return tokens;
}

/* tokens_close() frees the records through their list, not through the tree. */
static void skip_free(void *)
{
}

void tokens_close(struct tokens *tokens)
{
	tdestroy(tokens->anchors, skip_free);
	for (struct record *next; tokens->first; tokens->first = next) {
		next = tokens->first->next;
		free(tokens->first);
	}
	yaml_event_delete(&tokens->event);
	yaml_parser_delete(&tokens->parser);
	free(tokens);
}

bool tokens_has_end_marker(const struct tokens *tokens)
{
	return tokens->has_end_marker;
}

static int set_syntax_error(const struct tokens *tokens, struct error *err)
{
	const yaml_parser_t *parser = &tokens->parser;
	size_t offset = parser->problem_mark.index;

	if (parser->error == YAML_MEMORY_ERROR)
		return error_set_no_memory(err);
	if (parser->error == YAML_READER_ERROR) {
		(void)error_set_input(err, "not YAML text in UTF-8: %s",
				      parser->problem);
		err->line = 1;
		for (offset = 0;
		     offset < MIN(parser->problem_offset, tokens->len);
		     offset++)
			err->line += tokens->data[offset] == '\n';
		return -1;
	}
	if (offset < tokens->len && tokens->data[offset] == '\t')
		(void)error_set_input(err,
				      "YAML is indented with spaces, not tabs");
	else if (parser->context)
		(void)error_set_input(err, "bad YAML: %s, %s from line %zu",
				      parser->problem, parser->context,
				      parser->context_mark.line + 1);
	else
		(void)error_set_input(err, "bad YAML: %s", parser->problem);
	err->line = parser->problem_mark.line + 1;
	return -1;
}

static int compare_anchors(const void *a, const void *b)
{
	return strcmp(((const struct record *)a)->anchor,
		      ((const struct record *)b)->anchor);
}

/* Records @token if it has an @anchor or is inside an anchored node. */
static int record_token(struct tokens *tokens, const struct token *token,
			const yaml_char_t *anchor, const struct record *alias,
			struct error *err)
{
	const char *name = anchor ? (const char *)anchor : "";
	struct record *entry, **slot;
	char *copy;

	if (!anchor && !tokens->open_node)
		return 0;
	entry = calloc(1,
		       sizeof(*entry) + strlen(token->text) + strlen(name) + 2);
	if (!entry)
		return error_set_no_memory(err);
	*tokens->tail = entry;
	tokens->tail = &entry->next;
	entry->alias = alias;
	entry->token = *token;
	entry->token.text = entry->strings;
	copy = stpcpy(entry->strings, token->text) + 1;
	stpcpy(copy, name);
	entry->anchor = copy;

	if (token->type == TOKEN_LIST || token->type == TOKEN_MAP) {
		entry->parent = tokens->open_node;
		tokens->open_node = entry;
	} else if (token->type == TOKEN_CLOSE && tokens->open_node) {
		tokens->open_node->last = entry;
		tokens->open_node = tokens->open_node->parent;
	} else {
		entry->last = entry;
	}

	if (!anchor)
		return 0;
	slot = tsearch(entry, &tokens->anchors, compare_anchors);
	if (!slot)
		return error_set_no_memory(err);
	*slot = entry;
	return 0;
}

static int push_replay(struct tokens *tokens, const struct record *node,
		       struct error *err)
{
	if (tokens->depth == ARRAY_SIZE(tokens->replays))
		return error_set_input(err, "aliases are nested too deeply");
	tokens->replays[tokens->depth++] = (struct replay){ node, node->last };
	return 0;
}

static int replay_token(struct tokens *tokens, struct token *token,
			struct error *err)
{
	for (;;) {
		struct replay *top = &tokens->replays[tokens->depth - 1];
		const struct record *current = top->next;

		top->next = current->next;
		if (current == top->last)
			tokens->depth--;
		if (!current->alias) {
			*token = current->token;
			return 0;
		}
		if (push_replay(tokens, current->alias, err))
			return -1;
	}
}

static int handle_alias(struct tokens *tokens, struct token *token,
			struct error *err)
{
	struct record key = { .anchor =
				      (char *)tokens->event.data.alias.anchor };
	struct record **found = tfind(&key, &tokens->anchors, compare_anchors);

	if (!found || !(*found)->last)
		return error_set_input(
			err,
			"alias '*%.64s' refers to an undefined or enclosing anchor",
			key.anchor);
	if (record_token(tokens, token, nullptr, *found, err) ||
	    push_replay(tokens, *found, err))
		return -1;
	return replay_token(tokens, token, err);
}

static int handle_scalar(struct tokens *tokens, struct token *token,
			 struct error *err)
{
	const typeof(tokens->event.data.scalar) *scalar =
		&tokens->event.data.scalar;
	const char *text = (const char *)scalar->value;

	if (scalar->length > MAX_SCALAR_LEN)
		return error_set_input(err, "a value is limited to %d bytes",
				       MAX_SCALAR_LEN);
	if (strlen(text) != scalar->length)
		return error_set_input(
			err,
			"a value cannot contain a NUL: write \\x00 in single quotes");
	if (scalar->tag && strcmp((char *)scalar->tag, YAML_STR_TAG) != 0)
		return error_set_input(
			err,
			"the tag '%.64s' is not supported: quote a value that starts with '!'",
			scalar->tag);
	if (scalar->plain_implicit && strstr(text, NO_BREAK_SPACE))
		return error_set_input(
			err,
			"'%.64s' has a no-break space (U+00A0): use an ASCII space",
			text);
	token->text = text;
	if (scalar->plain_implicit &&
	    (!*text || !strcmp(text, "~") || !strcasecmp(text, "null")))
		token->type = TOKEN_NULL;
	return record_token(tokens, token, scalar->anchor, nullptr, err);
}

/* Returns 1 if the current event produces no token. */
static int handle_event(struct tokens *tokens, struct token *token,
			struct error *err)
{
	const yaml_event_t *event = &tokens->event;

	switch (event->type) {
	case YAML_SCALAR_EVENT:
		return handle_scalar(tokens, token, err);
	case YAML_ALIAS_EVENT:
		return handle_alias(tokens, token, err);
	case YAML_SEQUENCE_START_EVENT:
		token->type = TOKEN_LIST;
		return record_token(tokens, token,
				    event->data.sequence_start.anchor, nullptr,
				    err);
	case YAML_MAPPING_START_EVENT:
		token->type = TOKEN_MAP;
		return record_token(tokens, token,
				    event->data.mapping_start.anchor, nullptr,
				    err);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		token->type = TOKEN_CLOSE;
		return record_token(tokens, token, nullptr, nullptr, err);
	case YAML_STREAM_START_EVENT:
		return 1;
	case YAML_DOCUMENT_START_EVENT:
		if (tokens->started)
			return error_set_input(
				err,
				"a second YAML document starts here; only one is allowed");
		tokens->started = true;
		return 1;
	case YAML_DOCUMENT_END_EVENT:
		tokens->has_end_marker = !event->data.document_end.implicit;
		return 1;
	default:
		token->type = TOKEN_END;
		return 0;
	}
}

int tokens_next(struct tokens *tokens, struct token *token, struct error *err)
{
	int ret;

	if (tokens->depth)
		return replay_token(tokens, token, err);
	do {
		yaml_event_delete(&tokens->event);
		if (!yaml_parser_parse(&tokens->parser, &tokens->event))
			return set_syntax_error(tokens, err);
		*token = (struct token){ TOKEN_SCALAR,
					 tokens->event.start_mark.line + 1,
					 "" };
		ret = handle_event(tokens, token, err);
	} while (ret > 0);
	return ret;
}
