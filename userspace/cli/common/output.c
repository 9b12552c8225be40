// SPDX-License-Identifier: GPL-2.0
/*
 * A streaming JSON writer, so that a list of any length needs constant memory.
 */
#include <jansson.h>
#include <stdio.h>

#include "cli/common/output.h"

static char closing_brackets[16];
static size_t depth;
static bool needs_comma; /* the current container already has a value */

static void write_raw(const char *text)
{
	while (*text)
		putchar_unlocked(*text++);
}

struct text output_format_key(const char *keyword)
{
	struct text key;

	snprintf(key.s, sizeof(key), "%s", keyword);
	for (char *cursor = key.s; (cursor = strchr(cursor, '-'));)
		*cursor = '_';
	return key;
}

/* @key is never user input, so it is not escaped. */
static void begin_value(const char *key)
{
	if (needs_comma)
		putchar_unlocked(',');
	needs_comma = true;
	if (!key)
		return;
	putchar_unlocked('"');
	write_raw(key);
	write_raw("\":");
}

static void begin_container(const char *key, const char *brackets)
{
	begin_value(key);
	putchar_unlocked(brackets[0]);
	closing_brackets[depth++] = brackets[1];
	needs_comma = false;
}

void output_begin_object(const char *key)
{
	begin_container(key, "{}");
}

void output_begin_list(const char *key)
{
	begin_container(key, "[]");
}

void output_end(void)
{
	putchar_unlocked(closing_brackets[--depth]);
	needs_comma = depth;
	if (!depth)
		putchar_unlocked('\n');
}

void output_reset(void)
{
	depth = 0;
	needs_comma = false;
}

static bool needs_escapes(const char *text)
{
	for (const u8 *cursor = (const u8 *)text; *cursor; cursor++)
		if (*cursor < ' ' || *cursor > '~' || *cursor == '"' ||
		    *cursor == '\\')
			return true;
	return false;
}

/* JSON requires Unicode. If @text is not UTF-8, non-ASCII bytes become '?'. */
static void write_escaped(const char *text)
{
	json_t *string = json_string(text);
	char *ascii = string ? nullptr : strdup(text);

	for (char *cursor = ascii; cursor && *cursor; cursor++)
		if (*cursor & 0x80)
			*cursor = '?';
	string = string ?: json_string(ascii);
	json_dumpf(string ?: json_null(), stdout, JSON_ENCODE_ANY);
	json_decref(string);
	free(ascii);
}

void output_string(const char *key, const char *text)
{
	begin_value(key);
	if (!text) {
		write_raw("null");
	} else if (needs_escapes(text)) {
		write_escaped(text);
	} else {
		putchar_unlocked('"');
		write_raw(text);
		putchar_unlocked('"');
	}
}

void output_number(const char *key, u64 value)
{
	begin_value(key);
	write_raw(number_format(value).s);
}

void output_real(const char *key, double value)
{
	begin_value(key);
	printf("%.7g", value);
}

void output_bool(const char *key, bool value)
{
	begin_value(key);
	write_raw(value ? "true" : "false");
}
