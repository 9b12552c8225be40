/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Selects the cases of a run, their sizes and their timeouts, from:
 *
 * RINGLB_KERNEL	the kernel's name, as in "selftests/vm/run -k"
 * RINGLB_LONG=1	run every case at its full size
 * RINGLB_SLOW_PATH=1	force the module's general path
 * RINGLB_XDP=1		attach the XDP program in every case
 * RINGLB_TIMEOUT_FACTOR	a case's timeout over its duration (default 3)
 */
#ifndef TEST_SELECTION_H
#define TEST_SELECTION_H

#include <stdint.h>

/*
 * Where a case runs. A sanitizer kernel runs at most one variant of any case. A
 * long run ignores all this, and runs every case.
 */
enum selection : uint8_t {
	/* Every variant on every kernel. */
	ALWAYS,
	/*
	 * Every variant on the primary kernel, and half of them on any other
	 * or on the general path or XDP. A hash of the case's name selects
	 * which, so adding a case does not affect the others.
	 */
	SHARDED,
	NO_SANITIZERS,
	LONG_ONLY,
};

struct case_options {
	enum selection selection;
	/* Seconds under emulation without sanitizers, if more than 10. */
	int duration;
	/* Omitted with RINGLB_XDP=1, which pins the module and hides packets. */
	bool excludes_xdp;
	/* The case is omitted on the kernels that cannot load the program. */
	bool needs_xdp;
};

/* A case without variants has @variant_index 0 and @variant_count 1. */
bool is_case_selected(const struct case_options *options, const char *name,
		      uint32_t variant_index, uint32_t variant_count);
int get_case_timeout(const struct case_options *options);

bool is_long_run(void);
bool is_slow_path_run(void);
bool is_xdp_run(void);
/*
 * Returns a case's packet or flow count: @reduced, which is logged, on a
 * sanitizer kernel and with RINGLB_SLOW_PATH=1 or RINGLB_XDP=1; @full otherwise.
 */
uint32_t select_size(uint32_t full, uint32_t reduced);

#endif /* TEST_SELECTION_H */
