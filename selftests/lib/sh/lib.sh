# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# The library for tests that run in a guest. It loads the module before the
# cases, and checks after them that the module unloads without a leak. cases.sh
# shows how to write a test.

# shellcheck source=selftests/lib/sh/cases.sh
source "${BASH_SOURCE[0]%/*}/cases.sh"
# shellcheck source=selftests/lib/sh/netns.sh
source "${BASH_SOURCE[0]%/*}/netns.sh"
# shellcheck source=selftests/lib/sh/topology.sh
source "${BASH_SOURCE[0]%/*}/topology.sh"
# shellcheck source=selftests/lib/sh/gateway.sh
source "${BASH_SOURCE[0]%/*}/gateway.sh"
# shellcheck source=selftests/lib/sh/traffic.sh
source "${BASH_SOURCE[0]%/*}/traffic.sh"

SETUP_COMMANDS=(load_module)
FINAL_CASES=(test_module_unloads)

load_module()
{
	modprobe ringlb
}

# The kernel warns about objects left in a slab cache, which fails the run.
# A leaked vmalloc area appears in /proc/vmallocinfo with a caller address that
# no longer resolves to a symbol.
test_module_unloads()
{
	[[ ! -d /sys/module/ringlb ]] || rmmod ringlb
	assert_fails grep ringlb /proc/slabinfo
	wait_until assert_fails grep -E '^\S+ +[0-9]+ 0x\S+ .*vmalloc' /proc/vmallocinfo
}

# add_mode_cases [SCOPE] FUNCTION [MODE...]: declare FUNCTION/FAMILY/MODE for
# both families and each MODE, by default all of MODES. See add_case for SCOPE.
add_mode_cases()
{
	local scope=() mode modes

	[[ $1 != --* ]] || { scope=("$1") && shift; }
	modes=("${@:2}")
	(($# > 1)) || modes=("${MODES[@]}")
	for mode in "${modes[@]}"; do
		add_family_cases "${scope[@]}" "$1" "$mode"
	done
}
