/* SPDX-License-Identifier: GPL-2.0 */
/* Describes one setting, and converts its value to and from text. */
#ifndef _RINGLB_LIB_SCHEMA_VALUE_H
#define _RINGLB_LIB_SCHEMA_VALUE_H

#include "lib/model/service.h"

/* The size of a buffer for any formatted value. */
constexpr int VALUE_SIZE = 4 * CHECK_TEXT_SIZE + 1;

/* Each comment gives the type of the field. */
enum value_type {
	VALUE_NUMBER, /* u32 */
	VALUE_NUMBER_OR_AUTO, /* u32; "auto" is 0 */
	VALUE_PORT, /* u32 */
	VALUE_NAME, /* u32 or an enum, named by keyword.names */
	VALUE_SECONDS, /* u32 */
	VALUE_MILLISECONDS, /* u32 */
	VALUE_STRING, /* char[keyword.size], checked by keyword.validate */
	VALUE_BYTES, /* struct bytes */
	VALUE_KEY, /* u8[RINGLB_KEY_LEN] */
	VALUE_SOURCES, /* struct sources */
	VALUE_VIP, /* struct vip */
	VALUE_ENDPOINT, /* struct ringlb_endpoint */
};

enum [[clang::flag_enum]] keyword_flags {
	KEYWORD_NO_FLAGS = 0,
	KEYWORD_REQUIRED = 1, /* also positional on the command line */
	KEYWORD_FIXED = 2, /* immutable after the object is created */
	KEYWORD_STATE = 4, /* runtime state, not allowed in a file */
};

struct keyword {
	const char *name;
	const char *help;
	const char *syntax; /* of the value, if @names is null */
	const struct enum_names *names;
	int (*validate)(const char *text, struct error *err);
	enum value_type type;
	enum ringlb_attr attr; /* 0 if no single attribute holds the value */
	u32 offset, size; /* of the field in the object */
	u32 min, max;
	enum keyword_flags flags;
	u32 check_types; /* mask of 1 << enum check_type; 0 for all types */
};

/* Sets the keyword's field in @object. */
[[nodiscard]] int keyword_parse(const struct keyword *keyword, void *object,
				const char *text, struct error *err);
/* Formats the field in the syntax of keyword_parse(). Returns @text. */
const char *keyword_format(const struct keyword *keyword, const void *object,
			   char text[VALUE_SIZE]);

#endif /* _RINGLB_LIB_SCHEMA_VALUE_H */
