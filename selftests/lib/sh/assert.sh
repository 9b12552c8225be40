# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Assertions and bounded waits. Each one prints the cause on standard error and
# returns 1 when it fails, which ends the case under "set -e".

WAIT_TIMEOUT=${RINGLB_WAIT_TIMEOUT:-60} # seconds

# report_failure MESSAGE...
report_failure()
{
	echo "$*" >&2
	return 1
}

# assert_fails COMMAND...: use this instead of "! COMMAND", which "set -e"
# ignores.
assert_fails()
{
	! "$@" || report_failure "expected a non-zero exit status from: $*"
}

# assert_equal ACTUAL EXPECTED [LABEL]
assert_equal()
{
	[[ $1 == "$2" ]] || report_failure "${3:-value}: expected '$2', actual '$1'"
}

# assert_contains TEXT SUBSTRING...
assert_contains()
{
	local substring

	for substring in "${@:2}"; do
		[[ $1 == *"$substring"* ]] ||
			report_failure "expected '$substring' in: $1" || return
	done
}

# assert_error STATUS SUBSTRINGS COMMAND...: COMMAND exits with STATUS, prints
# nothing on standard output, and prints one line on standard error. That line
# contains each of SUBSTRINGS, a list separated by "&". List the offending
# values rather than the sentence, so that the message can be reworded.
assert_error()
{
	local status=0 error_lines substrings

	"${@:3}" >"$TMP/stdout" 2>"$TMP/stderr" || status=$?
	mapfile -t error_lines <"$TMP/stderr"
	IFS='&' read -ra substrings <<<"$2"
	assert_contains "${error_lines[*]}" "${substrings[@]}" &&
		assert_equal $status "$1" "exit status of ${*:3}" &&
		assert_equal ${#error_lines[@]} 1 "line count of ${error_lines[*]}" &&
		assert_equal "$(<"$TMP/stdout")" "" "standard output"
}

# sleep_for SECONDS: like sleep(1), but starts no process.
sleep_for()
{
	read -rt "$1" <>"$TMP/sleep.fifo" || true
}

# wait_until COMMAND...: poll until COMMAND succeeds, for at most WAIT_TIMEOUT
# seconds. "set -e" is off inside COMMAND. The poll interval grows from 0.1 to
# 0.5 s, so that a long wait leaves the CPU to the programs under test.
wait_until()
{
	local deadline=$((SECONDS + WAIT_TIMEOUT)) poll_count=0

	until "$@" &>"$TMP/wait.$BASHPID"; do
		if ((SECONDS > deadline)); then
			cat "$TMP/wait.$BASHPID" >&2
			report_failure "timed out after $WAIT_TIMEOUT s waiting for: $*"
			return
		fi
		sleep_for "0.$((++poll_count < 5 ? poll_count : 5))"
	done
}

# wait_for_exit PID: return the exit status of the child process PID. If it is
# still running after WAIT_TIMEOUT seconds, send it SIGKILL.
wait_for_exit()
{
	local deadline=$((SECONDS + WAIT_TIMEOUT))

	while kill -0 "$1" 2>/dev/null; do
		if ((SECONDS > deadline)); then
			echo "timed out after $WAIT_TIMEOUT s waiting for PID $1 to exit" >&2
			kill -KILL "$1"
			break
		fi
		sleep_for 0.02
	done
	wait "$1"
}
