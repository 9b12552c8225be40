# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The library for the tests in cli/, which run on the host and need neither the
# module nor privileges. ringlb, ringlbd and ktap_helpers.sh must be in PATH.

# shellcheck source=selftests/lib/sh/cases.sh
source "${BASH_SOURCE[0]%/*}/cases.sh"

# assert_input_error SUBSTRINGS ARGUMENT...: ringlb rejects its arguments or its
# input with exit status 1. See assert_error for SUBSTRINGS.
assert_input_error()
{
	assert_error 1 "$1" ringlb "${@:2}"
}
