#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# lib/sh/cases.sh assigns every case to a kernel, keeps the assignment stable when
# cases are added, and reports the cases that it omits.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"

# write_test_file DIRECTORY GROUP...: write $TMP/DIRECTORY/example.sh, in which
# each GROUP has six variants.
write_test_file()
{
	mkdir -p "$TMP/$1"
	TEST_FILE=$TMP/$1/example.sh
	cat >"$TEST_FILE" <<-EOF
		source "$ROOT/selftests/lib/sh/host.sh"
		test_everywhere() { true; }
		test_one_kernel() { true; }
		add_case --on=debug test_everywhere
		add_case test_everywhere # replaces the scope
		add_case --on=6.1 test_one_kernel
		for group in ${*:2}; do
			eval "\$group() { true; }"
			for mode in nat direct gue; do
				add_family_cases --shard \$group \$mode
			done
		done
		run_cases "\$@"
	EOF
}

# list_passed_cases KERNEL [PATTERN...]: run TEST_FILE as on KERNEL.
list_passed_cases()
{
	RINGLB_KERNEL=$1 bash "$TEST_FILE" "${@:2}" | sed -n 's/^ok [0-9]* //p' | sort
}

setup()
{
	unset RINGLB_LONG
}

test_stock_kernels_divide_variants()
{
	write_test_file network test_a
	assert_equal "$({ list_passed_cases 6.12 && list_passed_cases 6.1; } | sort | xargs)" \
		"$(echo test_a/{4,6}/{direct,gue,nat} test_everywhere{,} test_one_kernel)"
	assert_equal "$(list_passed_cases 6.12 | cut -s -d/ -f3 | sort | xargs)" "direct gue nat"
}

test_sanitizer_kernels_run_one_variant()
{
	write_test_file network test_a
	assert_equal "$(list_passed_cases debug | cut -d/ -f1 | xargs)" \
		"test_a test_everywhere"
	assert_equal "$(list_passed_cases kcsan)" "$(list_passed_cases debug)"
}

test_new_cases_move_no_others()
{
	local before

	write_test_file network test_b
	before=$(bash "$TEST_FILE" --list test_b)
	assert_contains "$before" 6.12 debug
	write_test_file network test_a test_b
	assert_equal "$(bash "$TEST_FILE" --list test_b)" "$before"
}

test_omitted_cases_are_reported()
{
	write_test_file network test_a
	RINGLB_KERNEL=6.12 bash "$TEST_FILE" >"$TMP/output"
	assert_contains "$(<"$TMP/output")" "# omitted test_one_kernel: runs on 6.1"
	assert_equal "$(grep -c '^# omitted' "$TMP/output")" 4 "omitted cases"
}

test_omitted_cases_run_on_request()
{
	write_test_file network test_a
	assert_equal "$(list_passed_cases debug test_one_kernel)" test_one_kernel
	assert_equal "$(RINGLB_LONG=1 list_passed_cases debug | wc -l)" 8 "case count"
}

# Other directories do not run on all three kernels, so variants would be lost.
test_shards_only_in_network_directory()
{
	write_test_file userspace test_a
	assert_fails bash "$TEST_FILE" >"$TMP/output"
	assert_contains "$(<"$TMP/output")" "Bail out!" --shard
}

add_case test_stock_kernels_divide_variants
add_case test_sanitizer_kernels_run_one_variant
add_case test_new_cases_move_no_others
add_case test_omitted_cases_are_reported
add_case test_omitted_cases_run_on_request
add_case test_shards_only_in_network_directory
run_cases "$@"
