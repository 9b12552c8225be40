#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Bash completion of commands, keywords and values. userspace/cli.sh tests that
# of service names and backend addresses, which needs the module.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"
# shellcheck source=../lib/sh/completion.sh
source "$(dirname "$0")/../lib/sh/completion.sh"

test_commands()
{
	load_completion
	assert_completions "ringlb serv" service
	assert_completions "ringlb backend d" "del drain"
	assert_completions "ringlb service f" failback
	assert_completions "ringlb flow res" "reset restore"
	assert_completions "ringlb flow reset web " "client backend"
	assert_completions "ringlb backend drain web 10.1.0.2 --r" --reset
}

test_keywords_and_values()
{
	load_completion
	assert_completions "ringlb service set web hash-" hash-key
	assert_completions "ringlb service add a tcp 10.0.0.1:80 hash " "flow source"
	assert_completions "ringlb service set web firewall " "all-packets new-flows"
	assert_completions "ringlb set max-client-flows " auto
}

add_case test_commands
add_case test_keywords_and_values
run_cases "$@"
