/* SPDX-License-Identifier: GPL-2.0 */
/* Seeded mutation, for the fuzzers that run in the guest. */
#ifndef TEST_MUTATE_H
#define TEST_MUTATE_H

#include "packet.h"

/*
 * Seeds the generator from RINGLB_SEED. Returns the number of inputs to try:
 * RINGLB_INPUTS if set, @long_count in a long run, else @default_count, or a
 * fifth of it where select_size() reduces sizes.
 */
u32 mutate_begin(u32 default_count, u32 long_count);
/* Logs the elapsed time every 100,000 inputs, and at the end. */
void mutate_progress(u32 done, u32 total);

u32 random_below(u32 limit);
bool random_one_in(u32 n);
/* Changes one to three bytes of @data. */
void mutate_bytes(void *data, u32 len);

#endif /* TEST_MUTATE_H */
