# SPDX-License-Identifier: GPL-2.0
#
# Read one job's KTAP and print the numbers of passed and failed cases. The
# variable exit_status is the job's exit status.
#
# A skipped case and an expected failure count as failed. So does, once, a test
# file that reports no case, or that fails without reporting a failed case.

function end_file(has_failed)
{
	if (!file_failed && (has_failed || !file_passed))
		file_failed = 1
	passed += file_passed
	failed += file_failed
	file_passed = file_failed = 0
	file_count++
}

/^(# )*(not )?ok [0-9]/ {
	is_failure = /^(# )*not/ || toupper($0) ~ /# *(SKIP|XFAIL)/
	# kselftest's runner prints this line after each file.
	if (/^(not )?ok [0-9]+ selftests: /)
		end_file(is_failure)
	else if (is_failure)
		file_failed++
	else
		file_passed++
}

END {
	if (!file_count || file_passed || file_failed)
		end_file(exit_status)
	print passed, failed ? failed : exit_status != 0
}
