/* SPDX-License-Identifier: GPL-2.0 */
/* Input streams and assertions that the fuzz targets share. */
#ifndef FUZZ_H
#define FUZZ_H

#include <assert.h>

#include "cli/import/command.h"
#include "cli/import/ipvsadm.h"
#include "cli/import/keepalived.h"
#include "lib/format/config_file.h"

static inline FILE *open_input(const void *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");

	assert(file);
	return file;
}

/* A rejection has a one-line message, and the status for invalid input. */
static inline void assert_input_error(const struct error *err)
{
	assert(err->status == STATUS_INPUT);
	assert(err->message[0] && !strchr(err->message, '\n'));
}

/* Reading and writing generated YAML must reproduce it exactly. */
static inline void assert_round_trip(const char *yaml, size_t size)
{
	FILE *in = open_input(yaml, size), *out;
	struct config config = {};
	struct error err = {};
	size_t output_size;
	char *output;
	int ret;

	out = open_memstream(&output, &output_size);
	ret = config_read(&config, in, &err) ||
	      config_write(&config, out, &err);
	fclose(out);
	assert(!ret && output_size == size && !memcmp(output, yaml, size));
	free(output);
	config_free(&config);
	fclose(in);
}

static inline int fuzz_importer(importer_fn *importer, const u8 *data,
				size_t size)
{
	FILE *in = open_input(data, size), *out;
	struct error err = {};
	char *yaml;
	int ret;

	out = open_memstream(&yaml, &size);
	ret = import_run(importer, in, "input", "main", out, stderr, &err);
	fclose(out);
	if (ret)
		assert_input_error(&err);
	assert(!ret == !!size);
	if (!ret)
		assert_round_trip(yaml, size);
	free(yaml);
	fclose(in);
	return 0;
}

#endif /* FUZZ_H */
