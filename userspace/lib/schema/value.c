// SPDX-License-Identifier: GPL-2.0
/*
 * Converts each type of value to and from text. A parser writes every byte of
 * its field, so that memcmp() can compare values.
 */
#include <ctype.h>
#include <sodium/utils.h>
#include <stddef.h>
#include <stdio.h>

#include "lib/schema/value.h"

static const char escape_letters[] = "rnt\\";
static const char escape_bytes[] = "\r\n\t\\";

static int parse_number_or_auto(const struct keyword *keyword, const char *text,
				u32 *number, struct error *err)
{
	*number = 0;
	if (!strcasecmp(text, "auto") ||
	    !number_parse(text, 0, keyword->max, number, err))
		return 0;
	return error_set_input(err,
			       "'%.64s' is not 'auto' or a number up to %u",
			       text, keyword->max);
}

static int parse_seconds(const struct keyword *keyword, const char *text,
			 u32 *seconds, struct error *err)
{
	u32 ms;

	if (duration_parse(text, keyword->min * 1000, keyword->max * 1000, &ms,
			   err))
		return -1;
	if (ms % 1000)
		return error_set_input(err, "'%.64s' is not in whole seconds",
				       text);
	*seconds = ms / 1000;
	return 0;
}

static int parse_string(const struct keyword *keyword, const char *text,
			char *field, struct error *err)
{
	if (strlen(text) >= keyword->size)
		return error_set_input(err,
				       "'%.16s...' is longer than %u bytes",
				       text, keyword->size - 1);
	if (keyword->validate(text, err))
		return -1;
	strncpy(field, text, keyword->size);
	return 0;
}

/*
 * Parses one literal or escaped byte. Returns the number of characters
 * consumed, or 0 for an invalid escape.
 */
static size_t parse_byte(const char *text, char *byte)
{
	const char *letter;

	*byte = *text;
	if (*text != '\\')
		return 1;
	if (text[1] == 'x' && strnlen(text, 4) == 4 &&
	    !sodium_hex2bin((u8 *)byte, 1, text + 2, 2, nullptr, nullptr,
			    nullptr))
		return 4;
	letter = strchr(escape_letters, text[1]);
	if (!letter || !*letter)
		return 0;
	*byte = escape_bytes[letter - escape_letters];
	return 2;
}

static int parse_bytes(const char *text, struct bytes *field, struct error *err)
{
	struct bytes bytes;

	memset(&bytes, 0, sizeof(bytes));
	for (size_t len; *text; text += len) {
		if (bytes.len == CHECK_TEXT_SIZE)
			return error_set_input(err, "longer than %d bytes",
					       CHECK_TEXT_SIZE);
		len = parse_byte(text, &bytes.data[bytes.len++]);
		if (!len)
			return error_set_input(
				err,
				"'%.4s' is not one of the escapes \\r, \\n, \\t, \\\\ and \\xNN",
				text);
	}
	memcpy(field, &bytes, sizeof(bytes));
	return 0;
}

static void format_bytes(const struct bytes *bytes, char *text)
{
	for (u32 i = 0; i < bytes->len; i++) {
		u8 byte = bytes->data[i];
		const char *escape = byte ? strchr(escape_bytes, byte) :
					    nullptr;

		if (escape)
			text += sprintf(text, "\\%c",
					escape_letters[escape - escape_bytes]);
		else
			text += sprintf(text, isprint(byte) ? "%c" : "\\x%02x",
					byte);
	}
	*text = '\0';
}

/* The error message omits @text, because a hash key may be a secret. */
static int parse_key(const char *text, u8 *key, struct error *err)
{
	size_t len = strlen(text);

	if (len != 2 * RINGLB_KEY_LEN ||
	    sodium_hex2bin(key, RINGLB_KEY_LEN, text, len, nullptr, nullptr,
			   nullptr))
		return error_set_input(err, "must be %d hexadecimal digits",
				       2 * RINGLB_KEY_LEN);
	return 0;
}

static int parse_sources(const char *text, struct sources *sources,
			 struct error *err)
{
	memset(sources, 0, sizeof(*sources));
	if (!strcasecmp(text, "auto"))
		return 0;
	do {
		size_t len;
		struct text address;

		if (sources->count == RINGLB_MAX_SOURCES)
			return error_set_input(err, "limited to %d addresses",
					       RINGLB_MAX_SOURCES);
		text += strspn(text, " ");
		len = strcspn(text, ",");
		snprintf(address.s, sizeof(address), "%.*s", (int)len, text);
		if (ip_parse(address.s, &sources->addrs[sources->count++], err))
			return -1;
		text += len;
	} while (*text++);
	return 0;
}

static void format_sources(const struct sources *sources, char *text)
{
	stpcpy(text, "auto");
	for (u32 i = 0; i < sources->count; i++)
		text += sprintf(text, "%s%s", i ? "," : "",
				ip_format(&sources->addrs[i]).s);
}

int keyword_parse(const struct keyword *keyword, void *object, const char *text,
		  struct error *err)
{
	void *field = object + keyword->offset;

	switch (keyword->type) {
	case VALUE_NUMBER:
	case VALUE_PORT:
		return number_parse(text, keyword->min, keyword->max, field,
				    err);
	case VALUE_NUMBER_OR_AUTO:
		return parse_number_or_auto(keyword, text, field, err);
	case VALUE_NAME:
		return enum_parse(keyword->names, text, field, err);
	case VALUE_SECONDS:
		return parse_seconds(keyword, text, field, err);
	case VALUE_MILLISECONDS:
		return duration_parse(text, keyword->min, keyword->max, field,
				      err);
	case VALUE_STRING:
		return parse_string(keyword, text, field, err);
	case VALUE_BYTES:
		return parse_bytes(text, field, err);
	case VALUE_KEY:
		return parse_key(text, field, err);
	case VALUE_SOURCES:
		return parse_sources(text, field, err);
	case VALUE_VIP:
		return vip_parse(text, field, err);
	case VALUE_ENDPOINT:
		return endpoint_parse(text, field, err);
	}
	unreachable();
}

const char *keyword_format(const struct keyword *keyword, const void *object,
			   char text[VALUE_SIZE])
{
	const void *field = object + keyword->offset;
	const u32 *number = field;

	switch (keyword->type) {
	case VALUE_NUMBER:
	case VALUE_PORT:
		stpcpy(text, number_format(*number).s);
		break;
	case VALUE_NUMBER_OR_AUTO:
		stpcpy(text, *number ? number_format(*number).s : "auto");
		break;
	case VALUE_NAME:
		stpcpy(text, enum_format(keyword->names, *number).s);
		break;
	case VALUE_SECONDS:
		stpcpy(text, duration_format(*number * 1000ULL).s);
		break;
	case VALUE_MILLISECONDS:
		stpcpy(text, duration_format(*number).s);
		break;
	case VALUE_STRING:
		stpcpy(text, field);
		break;
	case VALUE_BYTES:
		format_bytes(field, text);
		break;
	case VALUE_KEY:
		sodium_bin2hex(text, VALUE_SIZE, field, RINGLB_KEY_LEN);
		break;
	case VALUE_SOURCES:
		format_sources(field, text);
		break;
	case VALUE_VIP:
		stpcpy(text, vip_format(field).s);
		break;
	case VALUE_ENDPOINT:
		stpcpy(text, endpoint_format(field).s);
		break;
	}
	return text;
}
