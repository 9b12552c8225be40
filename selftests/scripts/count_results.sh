#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Tests of selftests/vm/count_results.awk, which decides whether a job passed.

# shellcheck source=../vm/cases.sh
source "$(dirname "$0")/../vm/cases.sh"

FILE_PASSED='ok 1 selftests: packet: icmp'
FILE_FAILED='not ok 1 selftests: packet: icmp'

# assert_counts 'PASSED FAILED' EXIT_STATUS KTAP_LINE...
assert_counts()
{
	[[ $(printf '%s\n' "${@:3}" |
		awk -v exit_status="$2" -f "$ROOT/selftests/vm/count_results.awk") == "$1" ]]
}

test_cases_are_counted_and_files_are_not()
{
	assert_counts '3 0' 0 '# ok 1 a' '# ok 2 b' "$FILE_PASSED" '# ok 1 c' "$FILE_PASSED"
	assert_counts '1 2' 0 '# not ok 1 a' '# not ok 2 b' '# ok 3 c' "$FILE_FAILED"
	assert_counts '2 0' 0 'ok 1 a' 'ok 2 b'
}

test_skip_and_expected_failure_count_as_failed()
{
	assert_counts '1 2' 0 'ok 1 a' 'ok 2 b # SKIP' 'ok 3 c # xfail'
	assert_counts '1 1' 0 '# ok 1 a' "$FILE_PASSED # SKIP"
}

test_file_without_cases_fails()
{
	assert_counts '0 1' 0 ''
	assert_counts '1 1' 0 '# ok 1 a' "$FILE_PASSED" "$FILE_PASSED"
}

test_timeout_after_passed_cases_fails()
{
	assert_counts '2 1' 0 '# ok 1 a' "$FILE_FAILED # TIMEOUT" '# ok 1 b' "$FILE_PASSED"
}

test_nonzero_exit_status_fails()
{
	assert_counts '1 1' 125 '# ok 1 a' "$FILE_PASSED"
	assert_counts '1 1' 1 'ok 1 a'
}

run_cases
