#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Compares docs/netlink/ringlb.yaml with the loaded module: see netlink_spec.py.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

# One case, because Python takes seconds to start on an emulated CPU.
test_specification_matches_module()
{
	unshare --net /usr/bin/python3 -B "$ROOT/selftests/userspace/netlink_spec.py"
}

add_case test_specification_matches_module
run_cases "$@"
