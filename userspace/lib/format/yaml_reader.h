/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a YAML file into objects that keyword tables describe. */
#ifndef _RINGLB_LIB_FORMAT_YAML_READER_H
#define _RINGLB_LIB_FORMAT_YAML_READER_H

#include <stdio.h>

#include "lib/format/yaml_tokens.h"
#include "lib/schema/keyword.h"

constexpr int DOCUMENT_MAX_BYTES = 64 << 20;

struct yaml_reader {
	struct tokens *tokens;
	struct token token; /* the current token */
	struct error *err;
	u32 count; /* for the callbacks, to limit a total across lists */
};

/* Reads the value that starts at @reader->token into @object. */
typedef int value_fn(struct yaml_reader *reader, void *object);

/* A key whose value is a list or a map. An array of sections ends with {}. */
struct yaml_section {
	const char *name;
	value_fn *read;
	bool required;
};

struct yaml_schema {
	const struct keyword_table *keywords;
	const struct yaml_section *sections;
	/* If not null: a file with this text near its start must end in "...". */
	const char *header;
};

/* Sets @err->line on error. */
[[nodiscard]] int yaml_read_document(FILE *file,
				     const struct yaml_schema *schema,
				     void *object, struct error *err);

/* For use in a value_fn. @read_item must limit the number of items. */
[[nodiscard]] int yaml_read_list(struct yaml_reader *reader, const char *name,
				 value_fn *read_item, void *object);
[[nodiscard]] int yaml_read_map(struct yaml_reader *reader,
				const struct keyword_table *table,
				const struct yaml_section *sections,
				void *object);

#endif /* _RINGLB_LIB_FORMAT_YAML_READER_H */
