// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes the configuration file, which must survive a write and a second read.
 */
#include "lib/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	FILE *in = open_input(data, size), *out;
	struct config config = {};
	struct error err = {};
	char *yaml;
	int ret;

	ret = config_read(&config, in, &err);
	fclose(in);
	if (ret) {
		assert_input_error(&err);
		return 0;
	}
	out = open_memstream(&yaml, &size);
	ret = config_write(&config, out, &err);
	fclose(out);
	assert(!ret);
	assert_round_trip(yaml, size);
	free(yaml);
	config_free(&config);
	return 0;
}
