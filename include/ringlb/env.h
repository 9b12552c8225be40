/* SPDX-License-Identifier: GPL-2.0 */
/* The shared code's primitives, from the kernel or from libc and libsodium. */
#ifndef _RINGLB_ENV_H
#define _RINGLB_ENV_H

#ifdef __KERNEL__

#include <linux/in6.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>

#define ringlb_alloc(size) kvmalloc(size, GFP_KERNEL | __GFP_NOWARN)
#define ringlb_free(ptr) kvfree(ptr)
#define ringlb_yield() cond_resched()

static __always_inline u64 ringlb_siphash(const void *data, size_t len,
					  const __le64 key[2])
{
	siphash_key_t host = { { le64_to_cpu(key[0]), le64_to_cpu(key[1]) } };
	__le64 word;

	if (len != sizeof(word))
		return siphash(data, len, &host);
	/* For the 8 bytes of an IPv4 flow, this takes a third less time. */
	memcpy(&word, data, sizeof(word));
	return siphash_1u64(le64_to_cpu(word), &host);
}

#else

#include <assert.h>
#include <endian.h>
#include <linux/types.h>
#include <netinet/in.h>
#include <sodium/crypto_shorthash.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

#define ringlb_alloc(size) malloc(size)
#define ringlb_free(ptr) free(ptr)
#define ringlb_yield() ((void)0)
#define noinline __attribute_noinline__
#define unlikely(x) __builtin_expect(!!(x), 0)
#define cpu_to_le64(x) htole64(x)
#define div_u64(x, y) ((x) / (y))

static inline u64 ringlb_siphash(const void *data, size_t len,
				 const __le64 key[2])
{
	__le64 hash;

	crypto_shorthash((u8 *)&hash, data, len, (const u8 *)key);
	return le64toh(hash);
}

#endif /* __KERNEL__ */

#ifndef __uninitialized
#define __uninitialized
#endif

#endif /* _RINGLB_ENV_H */
