/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one YAML document as a stream of tokens, and expands its aliases. */
#ifndef _RINGLB_LIB_FORMAT_YAML_TOKENS_H
#define _RINGLB_LIB_FORMAT_YAML_TOKENS_H

#include "lib/util/error.h"

enum token_type {
	TOKEN_SCALAR,
	TOKEN_NULL,
	TOKEN_LIST,
	TOKEN_MAP,
	TOKEN_CLOSE, /* the end of a list or a map */
	TOKEN_END, /* the end of the input */
};

struct token {
	enum token_type type;
	u32 line;
	const char *text; /* never null; valid until the next tokens_next() */
};

struct tokens;

/* @data must outlive the stream. Returns nullptr if out of memory. */
[[nodiscard]] struct tokens *tokens_open(const char *data, size_t len);
void tokens_close(struct tokens *tokens);
/*
 * Aliases are expanded lazily, so exponential expansion is harmless if the
 * caller limits the number of tokens that it reads.
 */
[[nodiscard]] int tokens_next(struct tokens *tokens, struct token *token,
			      struct error *err);
/* After TOKEN_END: whether the document has an explicit end marker, "...". */
bool tokens_has_end_marker(const struct tokens *tokens);

#endif /* _RINGLB_LIB_FORMAT_YAML_TOKENS_H */
