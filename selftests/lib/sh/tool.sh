# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# lib.sh, plus helpers for the tests of the ringlb command.

# shellcheck source=selftests/lib/sh/lib.sh
source "${BASH_SOURCE[0]%/*}/lib.sh"

# assert_cli_error STATUS SUBSTRINGS ARGUMENT...: assert_error for ringlb on
# GATEWAY.
assert_cli_error()
{
	assert_error "$1" "$2" run_ringlb "${@:3}"
}
