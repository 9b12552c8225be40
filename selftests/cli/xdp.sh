#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The syntax of the "xdp" commands and of the "xdp" list, and their completion.
# No case reaches the module or changes a device.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"
# shellcheck source=../lib/sh/completion.sh
source "$(dirname "$0")/../lib/sh/completion.sh"

# assert_list_rejected SUBSTRINGS VALUE
assert_list_rejected()
{
	assert_input_error "stdin:2: &$1" apply - --dry-run <<<$'services: []\nxdp: '"$2"
}

test_invalid_arguments()
{
	assert_input_error "xdp attach DEVICE" xdp attach
	assert_input_error "'--generic'" xdp attach absent0 --generic
	assert_input_error "'absent0:1'" xdp attach absent0:1
	assert_input_error "'sixteen-letters0'&15" xdp detach sixteen-letters0
	assert_input_error "'absent0'&twice" xdp attach absent0 absent0
	assert_input_error "'absent0'" xdp show absent0
	assert_input_error missing xdp restore /dev/null --timeout
	assert_input_error "'soon'" xdp restore /dev/null --timeout soon
}

test_invalid_list()
{
	assert_list_rejected "'xdp: []'" absent0
	assert_list_rejected "'absent0 absent1'" "[absent0 absent1]"
	assert_list_rejected "'absent0'&twice" "[absent0, absent0]"
	assert_list_rejected "device names" "[{name: absent0}]"
	assert_list_rejected "''" "['']"
	assert_list_rejected 4096 "[$(echo absent{0..4096},)]"
}

test_restore_without_devices()
{
	assert_equal "$(ringlb xdp restore "$DATA/no-services.yaml" --timeout 5m 2>&1)" ""
	assert_error 3 "absent0&300ms" ringlb xdp restore - --timeout 300ms \
		<<<'{xdp: [absent0], services: []}'
}

test_completion()
{
	load_completion
	assert_completions "ringlb xdp " "attach detach restore show"
	assert_completions "ringlb xdp attach absent0 lo" lo
	assert_completions "ringlb apply a.yaml --x" --xdp-optional
}

add_case test_invalid_arguments
add_case test_invalid_list
add_case test_restore_without_devices
add_case test_completion
run_cases "$@"
