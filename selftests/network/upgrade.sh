#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ringlb flow save and restore, and ringlb upgrade with open connections.
#
# kernels: 6.12 6.1

# shellcheck source=selftests/lib/sh/tool.sh
source "$(dirname "$0")/../lib/sh/tool.sh"

WEB=203.0.113.10:80
# TCP backs off exponentially, so a connection can need as long to resume as
# its packets were blocked.
LONG_TIMEOUT=(--interval 200 --timeout 240000)
# The tool and the module of 0.1.2, from selftests/vm/previous_release.
PREVIOUS_RELEASE=$ROOT/build/6.12/previous_release
BUILD_ID=/sys/module/ringlb/notes/.note.gnu.build-id

setup()
{
	create_topology 2
	# Some cases hide the installed modules, and still run nft.
	modprobe nf_tables
	# A reply that the module does not translate then reaches the client.
	set_sysctls "$GATEWAY" net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
}

# upgrade_with_fault SYSCALL:FAULT: run an upgrade, and inject FAULT, in
# strace's syntax. The first finit_module of ringlb.ko only verifies the new module.
upgrade_with_fault()
{
	local path_filter=()

	[[ $1 != finit_module:* ]] || path_filter=(-P "$(realpath "$(modinfo -n ringlb)")")
	strace -o /dev/null "${path_filter[@]}" -e "trace=${1%%:*}" -e "inject=$1" \
		ringlb upgrade
}

# assert_upgrade_fails SUBSTRING [COMMAND...]: COMMAND defaults to an upgrade.
assert_upgrade_fails()
{
	local status=0 command=("${@:2}")

	(($# > 1)) || command=(ringlb upgrade)
	"${command[@]}" 2>"$TMP/stderr" || status=$?
	assert_contains "$(<"$TMP/stderr")" "$1"
	assert_equal $status 2 status
}

assert_no_block_or_snapshot()
{
	local tables

	tables=$(run_in_netns "$GATEWAY" nft list tables)
	assert_equal "$tables" "" tables
	assert_equal "$(echo /run/ringlb-upgrade/*)" '/run/ringlb-upgrade/*'
}

# assert_rolled_back SUBSTRING [COMMAND...]: the upgrade fails with SUBSTRING,
# and the connections of open_pinned_connections survive.
assert_rolled_back()
{
	assert_upgrade_fails "$@"
	assert_contains "$(<"$TMP/stderr")" "nothing was upgraded"
	assert_connections_alive pinned
	assert_no_block_or_snapshot
}

# An upgrade succeeds, and keeps the state of open_pinned_connections.
assert_upgrade_succeeds()
{
	ringlb upgrade >"$TMP/stdout"
	assert_equal "$(<"$TMP/stdout")" "restored 10 flows"
	assert_equal "$(query_json '.services[0].backends[0].state' show)" draining
	assert_connections_alive pinned
	assert_no_block_or_snapshot
}

# Omits the idle times.
list_flows()
{
	run_ringlb flow list | cut -d ' ' -f 1-7 | sort
}

# open_pinned_connections [STYLE]: open 10 connections to a backend that is then
# drained, so that they survive only if their flows do.
open_pinned_connections()
{
	BACKENDS=1 add_service web tcp 4 full-nat
	open_connections pinned $WEB --count 10 --style "${1:-push}" \
		"${LONG_TIMEOUT[@]}"
	run_ringlb backend add web 10.1.0.12:8080
	run_ringlb backend drain web 10.1.0.11:8080
}

reload_module()
{
	rmmod ringlb
	modprobe ringlb
}

# Load the module of 0.1.2 until the case ends, and put that release's tool
# first in PATH until use_current_tool.
use_previous_release()
{
	defer reload_module
	rmmod ringlb
	insmod "$PREVIOUS_RELEASE/ringlb.ko"
	PATH=$PREVIOUS_RELEASE/bin:$PATH
}

use_current_tool()
{
	PATH=${PATH#"$PREVIOUS_RELEASE/bin:"}
}

# install_module_files NAME=FILE...: until the case ends, these are the only
# installed modules. Sets MODULE_DIRECTORY.
install_module_files()
{
	local entry file

	MODULE_DIRECTORY=/lib/modules/$(uname -r)
	mount -t tmpfs none /lib/modules
	defer umount /lib/modules
	mkdir "$MODULE_DIRECTORY"
	for entry; do
		file=${entry#*=}
		cp "$file" "$MODULE_DIRECTORY/${entry%%=*}.ko${file##*.ko}"
	done
	depmod 2>/dev/null
}

get_module_path()
{
	realpath "$(modinfo -n "$1")"
}

test_saves_and_restores_flows()
{
	local expected_flows

	add_service web tcp 4 full-nat
	open_connections idle $WEB --count 200 --style idle
	expected_flows=$(list_flows)
	assert_equal "$(run_ringlb flow save "$TMP/flows")" "saved 200 flows"
	assert_equal "$(stat -c %a "$TMP/flows")" 600
	run_ringlb flow flush

	head -c -132 "$TMP/flows" >"$TMP/truncated"
	assert_cli_error 1 "truncated or corrupt" flow restore "$TMP/truncated"
	assert_cli_error 1 "not a file from" flow restore /dev/null
	assert_cli_error 1 "not a regular file" flow save "$TMP"
	assert_flow_count 0
	assert_equal "$(run_ringlb flow restore "$TMP/flows")" "restored 200 flows"
	assert_equal "$(list_flows)" "$expected_flows"
	assert_connections_alive idle
}

test_full_disk_keeps_the_old_file()
{
	mkdir "$TMP/small"
	mount -t tmpfs -o size=4k none "$TMP/small"
	defer umount "$TMP/small"
	echo old >"$TMP/small/flows"
	assert_cli_error 2 "No space left" flow save "$TMP/small/flows"
	assert_equal "$(cat "$TMP"/small/*)" old
}

# open_service_connections NAME ENDPOINT: the port selects the traffic style.
open_service_connections()
{
	local styles=(echo push)

	open_connections "$1" "$2" --count 4 "${LONG_TIMEOUT[@]}" \
		--style "${styles[${2##*:} % 2]}"
}

# assert_service_connections_alive NAME ENDPOINT
assert_service_connections_alive()
{
	assert_connections_alive "$1"
}

print_state()
{
	run_ringlb save
	query_json '.services[] | [.fingerprint, .config_fingerprint,
		(.backends[] | .state, .health)] | @tsv' show
	list_flows
}

# test_keeps_connections current|previous: the release that is running at first.
test_keeps_connections()
{
	local expected_state name unnamed_netns

	cp $BUILD_ID "$TMP/build_id"
	mute_closed_sockets
	if [[ $1 == previous ]]; then
		use_previous_release
		assert_fails cmp -s $BUILD_ID "$TMP/build_id"
	fi

	add_mode_services 'check: {type: tcp}'
	run_ringlb service add range tcp 203.0.113.10:8000-8100 mode full-nat
	run_ringlb backend add range 10.1.0.11
	run_ringlb set max-flows 9999
	for_each_service open_service_connections
	open_connections range 203.0.113.10:8080 --style push "${LONG_TIMEOUT[@]}"
	CLIENT_NETNS=$GATEWAY open_connections gateway \
		"${SERVICE_ENDPOINTS[4-nat]}" --count 4 "${LONG_TIMEOUT[@]}"
	for name in "${!SERVICE_ENDPOINTS[@]}"; do
		run_ringlb backend drain "tcp-$name" "$(get_backend_ip "${name%%-*}" 1)"
	done
	run_ringlb backend set udp-4-nat 10.1.0.12 health down

	# Only a process refers to this namespace.
	spawn_process unshare --net sh -c \
		"ringlb service add unnamed udp $WEB && exec sleep 600"
	unnamed_netns=/proc/$!/ns/net
	defer nsenter --net=$unnamed_netns ringlb service del unnamed
	wait_until nsenter --net=$unnamed_netns ringlb show unnamed
	expected_state=$(print_state)

	# Leave the module unloaded for a second, so that packets arrive then.
	mkdir -p /run/modprobe.d
	defer rm /run/modprobe.d/ringlb.conf
	echo "install ringlb test ! -e /sys/module/ringlb && sleep 1 &&" \
		"modprobe --ignore-install ringlb && touch $TMP/reloaded_$1" \
		>/run/modprobe.d/ringlb.conf
	use_current_tool
	ringlb upgrade >"$TMP/stdout"
	assert_equal "$(<"$TMP/stdout")" \
		"restored $((4 * ${#SERVICE_ENDPOINTS[@]} + 5)) flows"
	[[ -e $TMP/reloaded_$1 ]]
	cmp $BUILD_ID "$TMP/build_id"

	assert_equal "$(print_state)" "$expected_state"
	nsenter --net=$unnamed_netns ringlb show unnamed >/dev/null
	for_each_service assert_service_connections_alive
	assert_connections_alive range
	assert_connections_alive gateway
	assert_no_block_or_snapshot
}

# The control for the other cases: without an upgrade, the connections break.
test_plain_reload_breaks_connections()
{
	open_pinned_connections echo
	run_ringlb save >"$TMP/saved"
	reload_module
	run_ringlb apply "$TMP/saved"
	probe_connections pinned
	assert_traffic_result failed=10
}

# Lowering max-flows does not evict proven flows.
test_keeps_flows_above_max_flows()
{
	mute_closed_sockets
	open_pinned_connections
	defer run_ringlb set max-flows 1048576
	run_ringlb set max-flows 4
	assert_upgrade_succeeds
	assert_equal "$(query_json .max_flows stats)" 4 max-flows
}

test_rejects_missing_module()
{
	open_pinned_connections
	install_module_files
	assert_rolled_back "module ringlb is not installed"
}

test_rejects_invalid_module()
{
	open_pinned_connections
	install_module_files "ringlb=$(get_module_path ringlb)"
	echo invalid >"$MODULE_DIRECTORY/ringlb.ko"
	assert_rolled_back "cannot load $MODULE_DIRECTORY/ringlb.ko"
}

# ip_vs_rr, which needs ip_vs, serves as a version with a new dependency.
test_rejects_missing_dependency()
{
	open_pinned_connections
	install_module_files "ringlb=$(get_module_path ip_vs_rr)" \
		"ip_vs=$(get_module_path ip_vs)"
	rm "$MODULE_DIRECTORY"/ip_vs.ko*
	assert_rolled_back "cannot load $MODULE_DIRECTORY/ip_vs.ko"
}

# test_rejects_missing_vrf deleted|renamed
test_rejects_missing_vrf()
{
	open_pinned_connections
	ip -netns "$GATEWAY" link add red type vrf table 7
	defer ip -netns "$GATEWAY" link del red
	run_ringlb service add in-vrf tcp $WEB vrf red
	defer run_ringlb service del in-vrf
	if [[ $1 == deleted ]]; then
		ip -netns "$GATEWAY" link del red
	else
		ip -netns "$GATEWAY" link set red name blue
		defer ip -netns "$GATEWAY" link del blue
	fi
	assert_rolled_back "the restore would fail: service in-vrf"
}

test_rejects_invisible_namespace()
{
	local netns_fd

	open_pinned_connections
	ip netns add hidden
	ringlb --netns hidden service add web tcp $WEB
	exec {netns_fd}</run/netns/hidden
	ip netns del hidden
	defer nsenter --net=/proc/self/fd/$netns_fd ringlb service del web
	assert_rolled_back "2 network namespaces have services, but only 1"
	nsenter --net=/proc/self/fd/$netns_fd ringlb show web >/dev/null
}

# test_rejects_invalid_library SONAME
test_rejects_invalid_library()
{
	open_pinned_connections
	mkdir "$TMP/$1"
	echo invalid >"$TMP/$1/$1"
	assert_upgrade_fails "cannot load library $TMP/$1/$1" \
		env "LD_LIBRARY_PATH=$TMP/$1" ringlb upgrade
	assert_connections_alive pinned
	assert_no_block_or_snapshot
}

test_rolls_back_if_unload_fails()
{
	open_pinned_connections
	assert_rolled_back "cannot unload module ringlb: the module is in use" \
		upgrade_with_fault delete_module:error=EAGAIN
}

test_resumes_after_load_fails()
{
	mute_closed_sockets
	open_pinned_connections
	assert_upgrade_fails "symbol is missing (see dmesg); the services are down" \
		upgrade_with_fault finit_module:error=ENOENT:when=2
	[[ ! -e /sys/module/ringlb ]]
	assert_upgrade_succeeds
}

# assert_killed COMMAND...
assert_killed()
{
	local status=0

	"$@" 2>/dev/null || status=$?
	assert_equal $status 137 status
}

# test_resumes_after_kill unload|load|restore: the step at which the upgrade is killed.
test_resumes_after_kill()
{
	local fault=error=EINTR:signal=KILL max_flows

	mute_closed_sockets
	open_pinned_connections
	max_flows=$(query_json .max_flows stats)
	if [[ $1 == unload ]]; then
		assert_killed upgrade_with_fault delete_module:$fault
	else
		assert_killed upgrade_with_fault finit_module:$fault:when=2
	fi
	if [[ $1 == restore ]]; then
		# The flow file is opened after the services are restored, while
		# max-flows is raised.
		assert_killed strace -o /dev/null -P /run/ringlb-upgrade/*.flows \
			-e trace=openat -e inject=openat:$fault ringlb upgrade
		((max_flows < $(query_json .max_flows stats)))
	fi
	assert_upgrade_succeeds
	assert_equal "$(query_json .max_flows stats)" "$max_flows" max-flows
}

# 0.1.2 runs modprobe from PATH, and leaves its snapshot and its nftables table
# if that fails.
test_restores_previous_snapshot()
{
	local expected_state

	mute_closed_sockets
	use_previous_release
	open_pinned_connections
	run_ringlb set max-flows 7777
	run_ringlb service set web check tcp
	run_ringlb backend set web 10.1.0.12:8080 health down
	expected_state=$(print_state)

	mkdir "$TMP/bin"
	ln -s /bin/false "$TMP/bin/modprobe"
	assert_upgrade_fails "modprobe failed" \
		env "PATH=$TMP/bin:$PATH" ringlb upgrade
	[[ ! -e /sys/module/ringlb ]]
	assert_equal "$(run_in_netns "$GATEWAY" nft list tables)" \
		"table inet ringlb_upgrade"

	use_current_tool
	assert_upgrade_succeeds
	assert_equal "$(print_state)" "$expected_state"
}

add_case test_saves_and_restores_flows
add_case --on=6.12 test_full_disk_keeps_the_old_file
add_case test_keeps_connections current
add_case test_plain_reload_breaks_connections
add_case test_keeps_flows_above_max_flows
add_case --on=6.12 test_rejects_missing_module
add_case test_rejects_invalid_module
add_case --on=6.12 test_rejects_missing_dependency
add_case test_rejects_missing_vrf deleted
add_case --on=6.12 test_rejects_missing_vrf renamed
add_case test_rejects_invisible_namespace
add_case --on=6.12 test_rejects_invalid_library libkmod.so.2
add_case --on=6.12 test_rejects_invalid_library libnftables.so.1
add_case --on=6.12 test_rolls_back_if_unload_fails
add_case --on=6.12 test_resumes_after_load_fails
add_case --on=6.12 test_resumes_after_kill unload
add_case --on=6.12 test_resumes_after_kill load
add_case --on=6.12 test_resumes_after_kill restore
# selftests/vm/suite builds the previous release only for 6.12. The condition
# also keeps RINGLB_LONG from running these two on another kernel.
if [[ ${RINGLB_KERNEL:-6.12} == 6.12 ]]; then
	add_case --on=6.12 test_restores_previous_snapshot
	add_case --on=6.12 test_keeps_connections previous
fi
run_cases "$@"
