/* SPDX-License-Identifier: GPL-2.0 */
/* Streams JSON to stdout. @key is null for the top level and for list items. */
#ifndef _RINGLB_CLI_COMMON_OUTPUT_H
#define _RINGLB_CLI_COMMON_OUTPUT_H

#include "lib/util/text.h"

/* Converts a keyword to a JSON key: "max-flows" becomes "max_flows". */
struct text output_format_key(const char *keyword);

void output_begin_object(const char *key);
void output_begin_list(const char *key);
/* Closes the innermost object or list. The top level also gets a newline. */
void output_end(void);
/* Discards the nesting state, after an error in the middle of a document. */
void output_reset(void);

/* A null @text is written as JSON's null. */
void output_string(const char *key, const char *text);
void output_number(const char *key, u64 value);
void output_real(const char *key, double value);
void output_bool(const char *key, bool value);

#endif /* _RINGLB_CLI_COMMON_OUTPUT_H */
