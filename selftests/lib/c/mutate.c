// SPDX-License-Identifier: GPL-2.0
/* The random number generator and byte mutations of the guest's fuzzers. */
#include "log.h"
#include "mutate.h"
#include "selection.h"
#include "wait.h"

static double start_time;

static u32 get_env_number(const char *name, u32 default_value)
{
	const char *value = getenv(name);

	return value ? strtoul(value, nullptr, 0) : default_value;
}

u32 mutate_begin(u32 default_count, u32 long_count)
{
	u32 seed = get_env_number("RINGLB_SEED", 1);

	log_message("RINGLB_SEED=%u", seed);
	srand48(seed);
	start_time = get_monotonic_seconds();
	return get_env_number("RINGLB_INPUTS",
			      is_long_run() ? long_count :
					      select_size(default_count,
							  default_count / 5));
}

void mutate_progress(u32 done, u32 total)
{
	if (done == total || done % 100000 == 0)
		log_message("%u inputs in %.1f s", done,
			    get_monotonic_seconds() - start_time);
}

u32 random_below(u32 limit)
{
	return lrand48() % limit;
}

bool random_one_in(u32 n)
{
	return !random_below(n);
}

void mutate_bytes(void *data, u32 len)
{
	/* Boundary values, protocol and header numbers, and IP versions. */
	static const u8 special_values[] = {
		0,  1,	  2,	3,    4,    5,	  6,	7,    8,    11, 16,
		17, 20,	  40,	41,   43,   44,	  47,	50,   51,   58, 59,
		60, 0x45, 0x4f, 0x60, 0x7f, 0x80, 0xf0, 0xfe, 0xff,
	};

	for (u32 count = len ? 1 + random_below(3) : 0; count; count--) {
		u8 *byte = (u8 *)data + random_below(len);

		switch (random_below(5)) {
		case 0:
			*byte ^= 1 << random_below(8);
			break;
		case 1:
			*byte += random_below(9) - 4;
			break;
		case 2:
			*byte = random_below(256);
			break;
		case 3:
			*byte = ((u8 *)data)[random_below(len)];
			break;
		default:
			*byte = special_values[random_below(
				sizeof(special_values))];
		}
	}
}
