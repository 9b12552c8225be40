/* SPDX-License-Identifier: GPL-2.0 */
/* Converts between the values of an enum and their names. */
#ifndef _RINGLB_LIB_UTIL_ENUM_NAMES_H
#define _RINGLB_LIB_UTIL_ENUM_NAMES_H

#include "lib/util/text.h"

struct enum_names {
	const char *const *words; /* indexed by value; entries may be null */
	u32 count;
};

/* An initializer of struct enum_names, from initializers of @words. */
#define ENUM_NAMES(...)                         \
	{ (const char *const[]){ __VA_ARGS__ }, \
	  ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ })) }

/* "no" and "yes". enum_parse() also accepts "false" and "true" for these. */
extern const struct enum_names yes_no_names;

/* Returns all the names, as "one|two|three". */
struct text enum_names_join(const struct enum_names *names);
/* A @value with no name is formatted as a number. */
struct text enum_format(const struct enum_names *names, u32 value);
/* Ignores case. */
[[nodiscard]] int enum_parse(const struct enum_names *names, const char *text,
			     u32 *value, struct error *err);

#endif /* _RINGLB_LIB_UTIL_ENUM_NAMES_H */
