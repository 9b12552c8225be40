# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# The harness for the tests of the scripts and of the packages, which must work
# without ringlb. A case is a function named test_*. The cases run in the order
# of their definitions, each under "set -e" in an empty temporary directory.

# shellcheck source=/dev/null
source ktap_helpers.sh

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")

# assert_error COMMAND TEXT...: COMMAND exits with 1, and prints each TEXT.
assert_error()
{
	local output status=0 text

	output=$("$1" 2>&1) || status=$?
	((status == 1))
	for text in "${@:2}"; do
		[[ $output == *"$text"* ]]
	done
}

run_cases()
{
	local cases name directory status

	mapfile -t cases < <(sed -n 's/^\(test_.*\)()$/\1/p' "$0")
	ktap_print_header
	ktap_set_plan ${#cases[@]}
	for name in "${cases[@]}"; do
		directory=$(mktemp -d)
		# As a condition, the subshell would run without "set -e".
		(set -ex; cd "$directory"; "$name") &>"$directory.log"
		status=$?
		if ((status == 0)); then
			ktap_test_pass "${name#test_}"
		else
			tail -n 50 "$directory.log" | sed 's/^/# /'
			ktap_test_fail "${name#test_}"
		fi
		rm -rf "$directory" "$directory.log"
	done
	ktap_finished
}
