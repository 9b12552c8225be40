/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A buffer cursor that either reads or writes, so that one function defines
 * both the encoding and the decoding of a structure. After an error every
 * transfer is a no-op, so callers test @failed once, at the end.
 */
#ifndef _RINGLBD_DIRECTORY_CODEC_H
#define _RINGLBD_DIRECTORY_CODEC_H

#include <ringlb/env.h>

struct codec {
	u8 *position, *end;
	bool writing;
	bool failed;
};

static inline struct codec codec_make_reader(u8 *data, size_t len)
{
	return (struct codec){ .position = data, .end = data + len };
}

static inline struct codec codec_make_writer(u8 *data, size_t len)
{
	return (struct codec){ .position = data,
			       .end = data + len,
			       .writing = true };
}

/* Copies @len bytes from @data if writing, and to @data if reading. */
static inline void codec_transfer_bytes(struct codec *codec, void *data,
					size_t len)
{
	if (codec->failed || len > (size_t)(codec->end - codec->position)) {
		codec->failed = true;
		return;
	}
	if (codec->writing)
		memcpy(codec->position, data, len);
	else
		memcpy(data, codec->position, len);
	codec->position += len;
}

/*
 * Transfers the low @len bytes of @value, big-endian. Returns @value, with
 * those bytes replaced if reading.
 */
static inline u64 codec_transfer_uint(struct codec *codec, u64 value,
				      size_t len)
{
	__be64 encoded = htobe64(value);

	codec_transfer_bytes(codec, (u8 *)&encoded + sizeof(encoded) - len,
			     len);
	return be64toh(encoded);
}

/* Transfers the unsigned lvalue @field. Its type sets the width on the wire. */
#define codec_transfer_field(codec, field) \
	((field) = codec_transfer_uint(codec, field, sizeof(field)))

#endif /* _RINGLBD_DIRECTORY_CODEC_H */
