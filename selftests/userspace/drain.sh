#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A drain is stored on disk until it is ended. Reloading the module stands for a
# reboot.

# shellcheck source=../lib/sh/tool.sh
source "$(dirname "$0")/../lib/sh/tool.sh"

STATE=/var/lib/ringlb

setup()
{
	add_netns GATEWAY OTHER
	mkdir -p $STATE
	cat >"$TMP/config.yaml" <<-EOF
		services:
		- {name: dns, protocol: udp, address: "203.0.113.10:80",
		   backends: &list [{address: 10.1.0.2}, {address: 10.1.0.3}]}
		- {name: web, protocol: tcp, address: "203.0.113.10:80", backends: *list}
		- {name: range, protocol: tcp, address: "[2001:db8::10]:*",
		   backends: [{address: "fd00::2"}]}
	EOF
}

reload_module()
{
	rmmod ringlb
	modprobe ringlb
}

apply_config()
{
	run_ringlb apply "$TMP/config.yaml"
}

prepare_case()
{
	mount -t tmpfs tmpfs $STATE
	defer umount $STATE
	defer reload_module
	apply_config
}

# assert_drains 'SERVICE/BACKEND...' [COMMAND...]: COMMAND runs the tool, and is
# run_ringlb by default.
assert_drains()
{
	local expected=$1 line service drains=()

	shift
	"${@:-run_ringlb}" show >"$TMP/show"
	while read -r line; do
		[[ ! $line =~ ^([a-z]+)\ +(tcp|udp) ]] || service=${BASH_REMATCH[1]}
		[[ $line != *draining* ]] || drains+=("$service/${line%% *}")
	done <"$TMP/show"
	assert_equal "${drains[*]}" "$expected" "drains in $(<"$TMP/show")"
}

test_apply_restores_drains_in_its_transaction()
{
	prepare_case
	run_ringlb backend drain web 10.1.0.2
	run_ringlb backend drain range fd00::2
	reload_module
	run_ringlb apply "$DATA/no-services.yaml" --dry-run >/dev/null
	spawn_process ringlb --netns "$GATEWAY" monitor >"$TMP/events"
	wait_until grep listening "$TMP/events"
	run_ringlb apply <(sed 's/name: web/name: www/' "$TMP/config.yaml")
	wait_until grep commit "$TMP/events"
	assert_contains "$(<"$TMP/events")" \
		'backend add www 10.1.0.2:80 weight 1 state draining'
	assert_drains 'range/[fd00::2] www/10.1.0.2:80'
}

test_backend_add_restores_a_drain()
{
	prepare_case
	run_ringlb backend drain web 10.1.0.2:80
	reload_module
	run_ringlb service add web tcp 203.0.113.10:80
	run_ringlb backend add web 10.1.0.2
	run_ringlb backend add web 10.1.0.3
	assert_drains web/10.1.0.2:80
}

# test_ended_drain_does_not_return ARGUMENT...: of the command that ends it.
test_ended_drain_does_not_return()
{
	prepare_case
	run_ringlb backend drain web 10.1.0.2
	run_ringlb backend drain dns 10.1.0.2
	run_ringlb "$@"
	reload_module
	apply_config
	assert_drains dns/10.1.0.2:80
}

test_only_a_successful_apply_removes_drains()
{
	prepare_case
	run_ringlb backend drain web 10.1.0.2
	run_ringlb backend drain web 10.1.0.3
	assert_cli_error 2 10.1.0.4 backend drain web 10.1.0.4
	assert_equal "$(ls $STATE/drains@"$GATEWAY")" \
		$'tcp 203.0.113.10:80 10.1.0.2:80\ntcp 203.0.113.10:80 10.1.0.3:80'
	assert_fails run_ringlb apply <(sed 's/name: web,/& vrf: absent,/' \
		"$TMP/config.yaml")
	run_ringlb apply <(sed 's/10.1.0.2/10.1.0.4/' "$TMP/config.yaml")
	reload_module
	apply_config
	assert_drains web/10.1.0.3:80
}

test_namespaces_are_separate()
{
	prepare_case
	ringlb apply "$TMP/config.yaml"
	ringlb backend drain web 10.1.0.2
	run_in_netns "$GATEWAY" ringlb backend drain web 10.1.0.3
	ringlb --netns "$OTHER" apply "$DATA/no-services.yaml"
	# shellcheck disable=SC2016
	assert_error 0 'warning&reboot&/run/netns' unshare --net sh -c \
		'ringlb apply "$0" && ringlb backend drain dns 10.1.0.2' "$TMP/config.yaml"

	reload_module
	ip -batch - <<<"netns del $GATEWAY"$'\n'"netns add $GATEWAY"
	apply_config
	ringlb apply "$TMP/config.yaml"
	assert_drains web/10.1.0.3:80
	assert_drains web/10.1.0.2:80 ringlb
}

test_read_only_disk()
{
	prepare_case
	run_ringlb backend drain web 10.1.0.2
	mount -o remount,ro $STATE
	assert_error 0 "warning&reboot&$STATE" run_ringlb backend drain web 10.1.0.3
	assert_cli_error 2 "$STATE&Read-only" backend enable web 10.1.0.2
	assert_drains 'web/10.1.0.2:80 web/10.1.0.3:80'
	reload_module
	apply_config
	assert_drains web/10.1.0.2:80
}

# Release 0.1.2 stored no drain. A hidden store has the same effect.
test_the_module_overrides_the_store()
{
	prepare_case
	run_ringlb backend drain web 10.1.0.2
	mount -t tmpfs tmpfs $STATE
	run_ringlb backend enable web 10.1.0.2
	run_ringlb backend drain web 10.1.0.3
	umount $STATE
	apply_config
	ringlb upgrade >/dev/null
	reload_module
	apply_config
	assert_drains web/10.1.0.3:80
}

# assert_call_order REGEX ARGUMENT...: the tool's system calls match REGEX.
assert_call_order()
{
	strace -yo "$TMP/calls" -e trace=openat,unlinkat,fsync,sendto \
		ringlb --netns "$GATEWAY" "${@:2}"
	[[ $(<"$TMP/calls") =~ $1 ]] ||
		report_failure "expected '$1' in: $(<"$TMP/calls")"
}

# A power loss keeps only what fsync(2) has written.
test_changes_are_flushed()
{
	local flush="fsync\([0-9]+<$STATE/drains@$GATEWAY>"

	prepare_case
	assert_call_order "O_CREAT.*$flush.*fsync\([0-9]+<$STATE>.*sendto" \
		backend drain web 10.1.0.2
	assert_call_order "sendto.*unlinkat.*$flush" backend enable web 10.1.0.2
}

add_case test_apply_restores_drains_in_its_transaction
add_case test_backend_add_restores_a_drain
add_case test_ended_drain_does_not_return backend enable web 10.1.0.2
add_case test_ended_drain_does_not_return backend del web 10.1.0.2
add_case test_ended_drain_does_not_return service del web
add_case test_only_a_successful_apply_removes_drains
add_case test_namespaces_are_separate
add_case test_read_only_disk
add_case test_the_module_overrides_the_store
add_case test_changes_are_flushed
run_cases "$@"
