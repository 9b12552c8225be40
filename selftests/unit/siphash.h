/* SPDX-License-Identifier: GPL-2.0 */
/* SipHash-2-4 with bytewise loads, so that it is independent of byte order. */
#ifndef SIPHASH_H
#define SIPHASH_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t get_le64(const uint8_t *bytes, size_t len)
{
	uint64_t word = 0;

	while (len--)
		word = word << 8 | bytes[len];
	return word;
}

static inline void put_le64(uint8_t *bytes, uint64_t word)
{
	for (int i = 0; i < 8; i++)
		bytes[i] = word >> 8 * i;
}

static inline void sip_step(uint64_t *sum, uint64_t *term, int bits)
{
	*sum += *term;
	*term = (*term << bits | *term >> (64 - bits)) ^ *sum;
}

static inline void sip_rounds(uint64_t v[4], int rounds)
{
	while (rounds--) {
		sip_step(&v[0], &v[1], 13);
		sip_step(&v[2], &v[3], 16);
		v[0] = v[0] << 32 | v[0] >> 32;
		sip_step(&v[2], &v[1], 17);
		sip_step(&v[0], &v[3], 21);
		v[2] = v[2] << 32 | v[2] >> 32;
	}
}

static inline uint64_t siphash24(const uint8_t *key, const uint8_t *data,
				 size_t len)
{
	uint64_t k0 = get_le64(key, 8), k1 = get_le64(key + 8, 8);
	uint64_t v[4] = { k0 ^ 0x736f6d6570736575, k1 ^ 0x646f72616e646f6d,
			  k0 ^ 0x6c7967656e657261, k1 ^ 0x7465646279746573 };

	for (size_t offset = 0; offset <= len; offset += 8) {
		uint64_t word = (uint64_t)len << 56;

		if (len - offset >= 8)
			word = get_le64(data + offset, 8);
		else
			word |= get_le64(data + offset, len - offset);
		v[3] ^= word;
		sip_rounds(v, 2);
		v[0] ^= word;
	}
	v[2] ^= 0xff;
	sip_rounds(v, 4);
	return v[0] ^ v[1] ^ v[2] ^ v[3];
}

#endif /* SIPHASH_H */
