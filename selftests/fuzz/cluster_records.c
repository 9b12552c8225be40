// SPDX-License-Identifier: GPL-2.0
/* Checks that each decoded record survives encoding and decoding again. */
#include <assert.h>

#include "daemon/directory/record.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct codec input = codec_make_reader((u8 *)data, size);
	struct record first, second;

	while (record_read(&input, &first)) {
		u8 bytes[200];
		struct codec codec = codec_make_writer(bytes, sizeof(bytes));

		assert(record_write(&codec, &first));
		codec = codec_make_reader(bytes, codec.position - bytes);
		assert(record_read(&codec, &second) &&
		       codec.position == codec.end);
		assert(!memcmp((u8 *)&first, (u8 *)&second, sizeof(first)));
	}
	return 0;
}
