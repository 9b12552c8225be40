// SPDX-License-Identifier: GPL-2.0
/* Decides which cases run on this kernel, at which size, and for how long. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "log.h"
#include "selection.h"

#define PRIMARY_KERNEL "6.12"

constexpr int MIN_DURATION_SECONDS = 10;
constexpr int SANITIZER_SLOWDOWN = 3;
/* The fuzzers of a long run try millions of inputs in one case. */
constexpr int LONG_RUN_SLOWDOWN = 50;

static bool is_env_equal(const char *name, const char *value)
{
	return !strcmp(getenv(name) ?: "", value);
}

bool is_long_run(void)
{
	return is_env_equal("RINGLB_LONG", "1");
}

bool is_slow_path_run(void)
{
	return is_env_equal("RINGLB_SLOW_PATH", "1");
}

bool is_xdp_run(void)
{
	return is_env_equal("RINGLB_XDP", "1");
}

static bool has_xdp(void)
{
	return !is_env_equal("RINGLB_KERNEL", "6.1") &&
	       !is_env_equal("RINGLB_KERNEL", "kcsan") &&
	       !is_env_equal("RINGLB_KERNEL", "uml");
}

static bool is_sanitizer_kernel(void)
{
	return is_env_equal("RINGLB_KERNEL", "debug") ||
	       is_env_equal("RINGLB_KERNEL", "kcsan");
}

static uint32_t get_shard_count(void)
{
	if (is_sanitizer_kernel())
		return UINT32_MAX;
	if (is_slow_path_run() || is_xdp_run())
		return 2;
	return !getenv("RINGLB_KERNEL") ||
			       is_env_equal("RINGLB_KERNEL", PRIMARY_KERNEL) ?
		       1 :
		       2;
}

/* The upper half of 32-bit FNV-1a, whose lowest bits are poorly mixed. */
static uint32_t hash_name(const char *name)
{
	uint32_t hash = 2166136261;

	for (; *name; name++)
		hash = (hash ^ (uint8_t)*name) * 16777619;
	return hash >> 16;
}

bool is_case_selected(const struct case_options *options, const char *name,
		      uint32_t variant_index, uint32_t variant_count)
{
	/* With at most one shard a variant, some variant always runs. */
	uint32_t shard_count = MIN(get_shard_count(), variant_count);

	if ((options->excludes_xdp && is_xdp_run()) ||
	    (options->needs_xdp && !has_xdp()))
		return false;
	if (is_long_run())
		return true;
	if (options->selection == LONG_ONLY ||
	    (options->selection == NO_SANITIZERS && is_sanitizer_kernel()))
		return false;
	if (options->selection != SHARDED && !is_sanitizer_kernel())
		return true;
	return hash_name(name) % shard_count == variant_index % shard_count;
}

int get_case_timeout(const struct case_options *options)
{
	int timeout = MAX(options->duration, MIN_DURATION_SECONDS) *
		      atoi(getenv("RINGLB_TIMEOUT_FACTOR") ?: "3");

	if (is_long_run())
		return LONG_RUN_SLOWDOWN * timeout;
	return is_sanitizer_kernel() ? SANITIZER_SLOWDOWN * timeout : timeout;
}

uint32_t select_size(uint32_t full, uint32_t reduced)
{
	if (is_long_run() ||
	    !(is_sanitizer_kernel() || is_slow_path_run() || is_xdp_run()))
		return full;
	log_message("reduced the size from %u to %u", full, reduced);
	return reduced;
}
