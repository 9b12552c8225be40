// SPDX-License-Identifier: GPL-2.0
/* The key of the hash that the flow and service tables use. */
#include <linux/random.h>

#include "base/hash.h"

u32 ringlb_hash_secret[8][2] __ro_after_init;

void __init ringlb_hash_init(void)
{
	get_random_bytes(ringlb_hash_secret, sizeof(ringlb_hash_secret));
}
