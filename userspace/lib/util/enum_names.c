// SPDX-License-Identifier: GPL-2.0
/* Converts between the values of an enum and their names. */
#include <stdio.h>
#include <strings.h>

#include "lib/util/enum_names.h"

const struct enum_names yes_no_names = ENUM_NAMES("no", "yes");

struct text enum_names_join(const struct enum_names *names)
{
	struct text text = { "" };

	for (u32 i = 0; i < names->count; i++) {
		size_t len = strlen(text.s);

		if (names->words[i])
			snprintf(text.s + len, sizeof(text) - len, "%s%s",
				 len ? "|" : "", names->words[i]);
	}
	return text;
}

struct text enum_format(const struct enum_names *names, u32 value)
{
	struct text text;

	if (value >= names->count || !names->words[value])
		return number_format(value);
	stpcpy(text.s, names->words[value]);
	return text;
}

int enum_parse(const struct enum_names *names, const char *text, u32 *value,
	       struct error *err)
{
	if (names == &yes_no_names && !strcasecmp(text, "true"))
		text = "yes";
	if (names == &yes_no_names && !strcasecmp(text, "false"))
		text = "no";

	for (u32 i = 0; i < names->count; i++) {
		if (names->words[i] && !strcasecmp(text, names->words[i])) {
			*value = i;
			return 0;
		}
	}
	return error_set_input(err, "'%.64s' is not one of %s", text,
			       enum_names_join(names).s);
}
