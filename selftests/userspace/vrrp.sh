#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Two gateways in nat or full-nat mode, with the example keepalived
# configuration.

# shellcheck source=../lib/sh/cluster.sh
source "$(dirname "$0")/../lib/sh/cluster.sh"

CONNECTIONS_PER_STYLE=$(select_size 50 10)
# In the last two styles, the client sends nothing until it receives from the
# backend.
STYLES=(echo idle push half-closed)
declare -A INTERVAL_MS=([echo]=2000 [idle]=0 [push]=2000 [half-closed]=400)

setup()
{
	create_cluster_network 3
	ip -netns "$ROUTER" route add 203.0.113.10 via 198.51.100.2
}

boot_gateway()
{
	local example directory=$TMP/$1

	add_gateway "$1"
	run_ringlb_on "$1" apply "$TMP/ringlb.yaml" >/dev/null
	start_cluster_daemon "$1" "${CLUSTER_ADDRESSES[@]}"
	start_program "$1" ready bash "$EXAMPLES/ringlb-ready"

	example=$(<"$EXAMPLES/keepalived.conf")
	echo "${example/priority 100/priority $((110 - 10 * $1))}" \
		>"$directory/keepalived.conf"
	start_program "$1" keepalived keepalived --dont-fork --vrrp --log-console \
		--no-syslog -f "$directory/keepalived.conf" -p "$directory/pid" \
		-r "$directory/vrrp.pid"
}

# assert_master INDEX: only that gateway has the VRRP addresses.
assert_master()
{
	local index masters=

	for index in "${!GATEWAY_NS[@]}"; do
		[[ -z $(ip -netns "${GATEWAY_NS[index]}" address show to 10.1.0.1) ]] ||
			masters+=$index
	done
	assert_equal "$masters" "$1" master
}

open_all_styles()
{
	local style

	for style in "${STYLES[@]}"; do
		open_connections "$style" "${VIP[4]}:80" --count "$CONNECTIONS_PER_STYLE" \
			--parallel "$CONNECTIONS_PER_STYLE" \
			--style "$style" --interval "${INTERVAL_MS[$style]}" \
			--timeout "$CLIENT_TIMEOUT_MS"
	done
}

# Probe the connections of all styles in parallel.
assert_all_styles_alive()
{
	local style

	for style in "${STYLES[@]}"; do
		echo >&"${CONNECTIONS_STDIN[$style]}"
	done
	for style in "${STYLES[@]}"; do
		read_probe_result "$style"
		FAILURE_CONTEXT=$style assert_traffic_result "ok=$CONNECTIONS_PER_STYLE"
	done
}

start_gateway_pair()
{
	[[ $1 == nat ]] || local SOURCES=10.1.0.2
	write_services_yaml "$1" 4 1 2
	boot_gateway 1
	boot_gateway 2
	wait_until assert_master 1
	open_all_styles
	# Change the ring, so that a flow that was not replicated would reach
	# another backend.
	write_services_yaml "$1" 4 1 2 3
	run_ringlb_on_all apply "$TMP/ringlb.yaml"
}

test_failover_and_failback()
{
	local total=$((CONNECTIONS_PER_STYLE * ${#STYLES[@]}))

	CLUSTER_ADDRESSES=(10.1.0.10{1,2})
	start_gateway_pair "$1"
	wait_until assert_converged 2 "$total"
	wait_until assert_gateway_flow_count 2 "$total"

	kill_gateway 1
	wait_until assert_master 2
	assert_all_styles_alive

	boot_gateway 1
	wait_until assert_master 1
	assert_all_styles_alive

	# Fail over to a gateway that still has the flows from when it was
	# master.
	stop_program 1 keepalived
	wait_until assert_master 2
	assert_all_styles_alive
	assert_clients_succeed tcp "${VIP[4]}:80" --count 20
	[[ $1 == nat ]] || assert_contains "${TRAFFIC_RESULT[peer]}" 10.1.0.2:

	close_connections echo
	close_connections idle
	wait_until assert_gateway_flow_count 1 $((total - 2 * CONNECTIONS_PER_STYLE))
	echo "$total connections, 3 failovers: none failed"
}

test_without_directory()
{
	# No reset is sent, so the connections fail by timeout.
	local CLIENT_TIMEOUT_MS=15000

	CLUSTER_ADDRESSES=()
	STYLES=(push)
	start_gateway_pair "$1"
	kill_gateway 1
	wait_until assert_master 2
	probe_connections push
	echo "$CONNECTIONS_PER_STYLE connections: ${TRAFFIC_RESULT[failed]} failed"
	assert_traffic_result failed
}

add_case test_failover_and_failback nat
add_case test_failover_and_failback full-nat
add_case test_without_directory full-nat
run_cases "$@"
