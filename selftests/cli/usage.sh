#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Help, and the usage errors that ringlb and ringlbd report before they contact
# the module.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"

test_help()
{
	assert_contains "$(ringlb backend help)" "backend drain SERVICE"
	assert_contains "$(ringlb help service add)" "check-interval TIME"
	assert_contains "$(ringlb --version)" "ringlb "
	assert_contains "$(ringlbd --help)" "--metrics ADDR:PORT"
}

test_invalid_command()
{
	assert_input_error command
	assert_input_error "'serv'" serv add
	assert_input_error "'service ad'" service ad
	assert_input_error "'--jsn'" --jsn show
	assert_input_error "service add NAME" service add api tcp
	assert_input_error "'b'" show a b
	assert_input_error "'--png'" ring web --png x
	assert_input_error "'--force'" save --force
	assert_input_error nowhere --netns nowhere show
}

test_invalid_value()
{
	assert_input_error "'a/b'" service add a/b tcp 10.0.0.1:80
	assert_input_error "'ftp'&tcp&udp" service add api ftp 10.0.0.1:80
	assert_input_error "'10.0.0.256'" service add api tcp 10.0.0.256:80
	assert_input_error "10.0.0.1&port" service add api tcp 10.0.0.1
	assert_input_error "'65536'" service add api tcp 10.0.0.1:65536
	assert_input_error "'5x'&duration" service set web idle-timeout 5x
	assert_input_error "'a??b'" service set web check-host $'a\r\nb'
	assert_input_error "65536&65535" backend add web 10.1.0.9 weight 65536
	assert_input_error "[ADDRESS]:PORT" backend add web fd00::1:80
	assert_input_error "67108865&67108864" set max-flows 67108865
	assert_input_error "'33'" flow flush client 10.0.0.0/33
	assert_input_error "'many'&auto&67108864" set max-client-flows many
	assert_input_error "'67108865'" set max-client-flows 67108865
	assert_input_error "'off'&all-packets|new-flows" service set web firewall off
	assert_input_error "'drop'&keep|reset" service set web on-down drop
	assert_input_error "'a/b'" service failback a/b
}

# A malformed selector must not widen the selection.
test_invalid_flow_selector()
{
	local verb

	for verb in list flush reset; do
		assert_input_error "'10.1.0.256'" flow $verb web backend 10.1.0.256
		assert_input_error "'backend'&usage" flow $verb web backend
		assert_input_error "'backend'&usage" flow $verb web client 10.0.0.1 backend
		assert_input_error "'server'&usage" flow $verb web server 10.1.0.2
		assert_input_error "'backend'&usage" flow $verb backend 10.1.0.2 backend 10.1.0.3
	done
}

test_invalid_drain_option()
{
	assert_input_error "--reset&--timeout" backend drain web 10.1.0.2 --wait --reset
	assert_input_error "missing" backend drain web 10.1.0.2 --reset --timeout
	assert_input_error "'--rest'" backend drain web 10.1.0.2 --rest
}

test_invalid_keyword()
{
	assert_input_error "'mod'" service set web mod nat
	assert_input_error "'hash'&value" service set web mode nat hash
	assert_input_error "'mode'" service set web mode nat mode gue
	assert_input_error "'vrf'" service set web vrf red
}

test_invalid_daemon_option()
{
	assert_error 1 --metrix ringlbd --metrix 1
	assert_error 1 "--metrics&value" ringlbd --metrics
}

add_case test_help
add_case test_invalid_command
add_case test_invalid_value
add_case test_invalid_flow_selector
add_case test_invalid_drain_option
add_case test_invalid_keyword
add_case test_invalid_daemon_option
run_cases "$@"
