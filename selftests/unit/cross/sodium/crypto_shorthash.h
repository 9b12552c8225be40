/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one libsodium function that the ring needs, for cross builds without it.
 */
#include "siphash.h"

static inline void crypto_shorthash(uint8_t *out, const uint8_t *data,
				    size_t len, const uint8_t *key)
{
	put_le64(out, siphash24(key, data, len));
}
