#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The commands that attach and detach XDP, and its part in apply, save, upgrade,
# doctor and the metrics. cli/xdp.sh tests the syntax.
#
# kernels: 6.12 6.1

# shellcheck source=../lib/sh/daemon.sh
source "$(dirname "$0")/../lib/sh/daemon.sh"

WEB=203.0.113.10:80
SERVICES="services: [{name: web, protocol: tcp, address: $WEB,
  backends: [{address: 10.1.0.11:8080}]}]"

setup()
{
	local peer

	create_topology 1
	for peer in front back; do
		run_in_netns "$ROUTER" ethtool -K $peer gro on tx off txvlan off \
			tx-vlan-stag-hw-insert off >/dev/null
	done
}

# apply_file 'DEVICE, ...' [OPTION...]: apply SERVICES with that xdp list.
apply_file()
{
	run_ringlb apply - "${@:2}" <<<"xdp: [$1]"$'\n'"$SERVICES"
}

# attach_for_case DEVICE...: the standard error is left in $TMP/notes.
attach_for_case()
{
	defer_clear_services
	run_ringlb xdp attach "$@" 2>"$TMP/notes"
}

# assert_attached [DEVICE...]
assert_attached()
{
	local output expected="not attached"

	(($# == 0)) || expected="attached to $*"
	output=$(run_ringlb xdp show)
	assert_equal "${output%%$'\n'*}" "$expected"
}

# assert_cli_error STATUS SUBSTRINGS ARGUMENT...
assert_cli_error()
{
	assert_error "$1" "$2" run_ringlb "${@:3}"
}

# add_device NAME LINK_ARGUMENT...: the device exists until the case ends.
add_device()
{
	ip -netns "$GATEWAY" link add name "$@"
	defer ip -netns "$GATEWAY" link del "$1"
}

get_forwarded_count()
{
	sum_json_field forwarded xdp show
}

# assert_xdp_findings [ID...]: sets REPORT to the JSON output of doctor.
assert_xdp_findings()
{
	local rest ids=()

	REPORT=$(run_ringlb --json doctor)
	rest=$REPORT
	while [[ $rest =~ \"id\":\"xdp-([a-z-]+)(.*) ]]; do
		ids+=("${BASH_REMATCH[1]}")
		rest=${BASH_REMATCH[2]}
	done
	assert_equal "${ids[*]}" "$*" "findings in $REPORT"
}

# Resets the counters. It fails if a detached program still holds the module.
reload_module()
{
	rmmod ringlb
	modprobe ringlb
}

test_attach_show_and_detach()
{
	local forwarded_count

	attach_for_case front back
	assert_contains "$(<"$TMP/notes")" "rx-vlan-offload on front" \
		"rx-vlan-offload on back" "firewall new-flows" "raw table"
	assert_contains "$(ip -netns "$GATEWAY" link show front)" " xdp "
	assert_equal "$(run_ringlb xdp attach front 2>&1)" "" "output of a second attach"
	assert_attached back front

	apply_file "front, back"
	assert_clients_succeed tcp $WEB --count 5
	assert_contains "$(run_ringlb xdp show)" "forwarded " "not a packet of a service"
	forwarded_count=$(query_json 'select(.devices == ["back", "front"] and
		.packets == ([.results[].packets] | add) and .share > 0) | .forwarded' xdp show)
	((forwarded_count > 0))
	start_daemon ringlbd
	assert_metric_at_least 'xdp_packets_total{result="forwarded"}' "$forwarded_count"
	stop_daemon

	run_ringlb xdp detach back
	assert_attached front
	run_ringlb xdp detach
	reload_module
}

test_vlan_and_bond()
{
	add_device bond0 type bond mode active-backup
	add_device slave0 master bond0 type veth peer peer0
	add_device vlan7 link bond0 type vlan id 7
	assert_cli_error 2 "vlan7&VLAN&attach bond0" xdp attach vlan7
	assert_cli_error 2 "slave0&bond slave&attach bond0" xdp attach slave0
	attach_for_case bond0
	assert_contains "$(<"$TMP/notes")" "rx-vlan-offload on slave0"
	assert_cli_error 2 "slave0&attached to bond0" xdp detach slave0
	assert_attached bond0
}

test_other_program_is_kept()
{
	local before

	defer_clear_services
	add_device other type veth peer peer0
	run_in_netns "$GATEWAY" xdp_pass other
	before=$(ip -netns "$GATEWAY" link show other)
	assert_contains "$before" prog/xdp
	assert_cli_error 2 "other&another XDP program" xdp attach other
	run_ringlb xdp detach other
	# Without CAP_SYS_ADMIN, no program can be identified.
	run_in_netns "$GATEWAY" setpriv --bounding-set -sys_admin \
		ringlb apply - <<<"$SERVICES" 2>"$TMP/notes"
	assert_contains "$(<"$TMP/notes")" "warning: cannot identify the XDP program of other"
	assert_fails run_in_netns "$GATEWAY" setpriv --bounding-set -sys_admin \
		ringlb save "$TMP/incomplete.yaml" 2>/dev/null
	[[ ! -e $TMP/incomplete.yaml ]]
	apply_file ""
	assert_equal "$(ip -netns "$GATEWAY" link show other)" "$before"
}

test_apply_and_save()
{
	attach_for_case back
	apply_file back
	assert_equal "$(apply_file front --dry-run)" $'- xdp back\n+ xdp front'
	assert_contains "$(apply_file "" --dry-run --json)" \
		'"xdp":[{"change":"del","device":"back"}]'
	apply_file front 2>/dev/null
	run_ringlb save "$TMP/saved.yaml"
	assert_contains "$(<"$TMP/saved.yaml")" $'\nxdp: [front]\nservices:\n'
	assert_equal "$(run_ringlb apply "$TMP/saved.yaml" --dry-run)" "nothing would change"
	run_ringlb apply - <<<"$SERVICES"
	assert_attached
}

# Only the kernel rejects the bridge, after back is detached and front attached.
test_failed_apply_changes_nothing()
{
	add_device bridge0 type bridge
	attach_for_case back
	assert_error 2 "stdin:1: &absent&no such device" apply_file absent
	assert_error 2 "lo&Ethernet" apply_file lo
	assert_error 2 "bridge0&native XDP" apply_file bridge0 --dry-run
	assert_error 2 "bridge0&does not support XDP in native mode" \
		apply_file "front, bridge0"
	assert_attached back
	assert_equal "$(sum_json_field services stats)" 0 services
}

# The commands of ringlb.service and ringlb-xdp.service.
test_device_appears_after_boot()
{
	defer_clear_services
	echo "xdp: [late]"$'\n'"$SERVICES" >"$TMP/boot.yaml"
	run_ringlb apply "$TMP/boot.yaml" --xdp-optional 2>"$TMP/notes"
	assert_contains "$(<"$TMP/notes")" "warning: cannot attach XDP to late"
	assert_clients_succeed tcp $WEB --count 1
	assert_cli_error 3 late xdp restore "$TMP/boot.yaml"

	spawn_process ringlb --netns "$GATEWAY" xdp restore "$TMP/boot.yaml" \
		--timeout 5m 2>/dev/null
	wait_until grep -q nanosleep /proc/$!/wchan
	add_device late type veth peer peer0
	wait_for_exit $!
	assert_attached late
}

# upgrade_with_fault FAULT [STRACE_OPTION...]: inject FAULT into the unload.
upgrade_with_fault()
{
	strace -o /dev/null -e trace=delete_module -e "inject=delete_module:$1" \
		"${@:2}" ringlb upgrade
}

# The backend is drained, so the connections survive only if their flows do.
test_upgrade()
{
	local forwarded_count

	attach_for_case front back
	apply_file "front, back"
	open_connections pinned $WEB --count 2 --style idle --timeout 240000
	run_ringlb backend drain web 10.1.0.11:8080
	# --seccomp-bpf is faster, but strace then injects no signal.
	assert_error 2 "nothing was upgraded" upgrade_with_fault error=EAGAIN -f --seccomp-bpf
	assert_attached back front

	assert_fails upgrade_with_fault error=EAGAIN:signal=KILL 2>/dev/null
	assert_attached
	assert_contains "$(ringlb upgrade 2>&1)" "restored "
	assert_attached back front
	assert_equal "$(echo /run/ringlb-upgrade/*)" '/run/ringlb-upgrade/*'
	assert_connections_alive pinned
	forwarded_count=$(get_forwarded_count)
	assert_connections_alive pinned
	(($(get_forwarded_count) > forwarded_count))
}

test_doctor_reads_the_system()
{
	reload_module
	attach_for_case front
	apply_file front
	assert_xdp_findings replies

	load_nft_rules "$GATEWAY" <<<'table inet t {
		chain raw { type filter hook prerouting priority raw; }
		chain forward { type filter hook forward priority 0; }
	}'
	run_in_netns "$GATEWAY" tc qdisc add dev back root handle 1: pfifo
	defer run_in_netns "$GATEWAY" tc qdisc del dev back root
	ip -netns "$GATEWAY" xfrm policy add dst 10.9.0.0/24 dir out
	defer ip -netns "$GATEWAY" xfrm policy flush
	add_device macvlan0 link front type macvlan
	run_in_netns "$GATEWAY" ethtool -K front rxvlan on
	run_in_netns "$ROUTER" ethtool -K back gro off
	defer run_in_netns "$ROUTER" ethtool -K back gro on
	assert_xdp_findings firewall tc ipsec input-device vlan-offload output-device replies
	assert_contains "$REPORT" "chain inet t raw" "tc qdisc del dev back root" macvlan0 \
		"peer of back"

	run_ringlb xdp detach
	assert_xdp_findings
}

test_doctor_reads_the_counters()
{
	reload_module
	attach_for_case front back
	apply_file "front, back"
	run_in_netns "$ROUTER" ethtool -K front tx on >/dev/null
	defer run_in_netns "$ROUTER" ethtool -K front tx-checksum-ip-generic off
	assert_clients_succeed tcp $WEB --count 5
	REPORT=$(run_ringlb doctor)
	assert_contains "$REPORT" "'checksum-offload'" "ethtool -K PEER tx off"
}

test_kernel_without_xdp()
{
	defer_clear_services
	assert_cli_error 2 "front&Linux 6.12" xdp attach front
	assert_error 2 "stdin:1: &front&Linux 6.12" apply_file front
	assert_equal "$(sum_json_field services stats)" 0 services
	apply_file front --xdp-optional 2>"$TMP/notes"
	assert_contains "$(<"$TMP/notes")" warning "Linux 6.12"
	assert_clients_succeed tcp $WEB --count 1
	run_ringlb xdp detach
	assert_attached
}

add_case --on=6.12 test_attach_show_and_detach
add_case --on=6.12 test_vlan_and_bond
add_case --on=6.12 test_other_program_is_kept
add_case --on=6.12 test_apply_and_save
add_case --on=6.12 test_failed_apply_changes_nothing
add_case --on=6.12 test_device_appears_after_boot
add_case --on=6.12 test_upgrade
add_case --on=6.12 test_doctor_reads_the_system
add_case --on=6.12 test_doctor_reads_the_counters
add_case --on=6.1 test_kernel_without_xdp
run_cases "$@"
