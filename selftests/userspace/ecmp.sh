#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Four gateways behind BGP and ECMP, with the examples' BIRD configurations.

# shellcheck source=../lib/sh/cluster.sh
source "$(dirname "$0")/../lib/sh/cluster.sh"

CONNECTION_COUNT=$(select_size 1000 200)

# start_bird INDEX EXAMPLE_FILE: only the BFD timers differ from the example,
# for a slow machine.
start_bird()
{
	local example

	example=$(<"$EXAMPLES/$2")
	echo "${example/300 ms; multiplier 3/1 s; multiplier $(select_size 4 10)}" \
		>"$TMP/$1/bird.conf"
	start_program "$1" bird bird -f -c "$TMP/$1/bird.conf" -s "$TMP/$1/bird.ctl"
}

setup()
{
	create_cluster_network 4
	mkdir "$TMP/0"
}

# boot_gateway INDEX: it joins the cluster CLUSTER_ADDRESSES, unless that array
# is empty.
boot_gateway()
{
	add_gateway "$1"
	start_bird "$1" bird.conf
	start_program "$1" ready bash "$EXAMPLES/ringlb-ready"
	start_cluster_daemon "$1" "${CLUSTER_ADDRESSES[@]}"
}

# assert_next_hops INDEX...: the router's next hops for the VIP are exactly
# these gateways.
assert_next_hops()
{
	local word hops=

	for word in $(ip -netns "$ROUTER" route show 203.0.113.10/32); do
		[[ $word != 198.51.100.1? ]] || hops+=" ${word: -1}"
	done
	assert_equal "${hops# }" "$*" "next hops"
}

assert_bgp_established()
{
	assert_contains "$(birdc -s "$TMP/$1/bird.ctl" show protocols uplink)" \
		Established
}

# Print how many connections in TRAFFIC_OUTPUT have a backend other than the
# ring's current choice.
count_pinned_connections()
{
	local line ring_backend count=0
	local -A backend

	while read -ra line; do
		[[ ${line[1]} != b? ]] || backend[${line[0]}]=10.1.0.1${line[1]#b}:80
	done <<<"$TRAFFIC_OUTPUT"
	while read -ra line; do
		ring_backend=${line[1]}
		[[ ${line[4]-} != pinned ]] || ring_backend=${line[6]}
		[[ $ring_backend == "${backend[${line[0]}]}" ]] || count=$((count + 1))
	done < <(printf '%s\n' "${!backend[@]}" | run_ringlb_on 2 lookup tcp -)
	echo "$count"
}

# Start four gateways, open connections and change the ring. Sets PINNED_COUNT.
start_gateways_with_traffic()
{
	local index

	start_bird 0 bird-router.conf
	for index in 1 2 3 4; do
		boot_gateway "$index"
	done
	# With no service yet, no gateway is ready.
	wait_until assert_bgp_established 4
	assert_next_hops ''
	write_services_yaml ipip 4 1 2 3
	run_ringlb_on_all apply "$TMP/ringlb.yaml"
	wait_until assert_next_hops 1 2 3 4

	open_connections established "${VIP[4]}:80" --count "$CONNECTION_COUNT" --interval 15000 \
		--timeout "$CLIENT_TIMEOUT_MS" --verbose
	run_ringlb_on_all backend add tcp 10.1.0.14
	run_ringlb_on_all backend drain tcp 10.1.0.11
	assert_connections_alive established
	PINNED_COUNT=$(count_pinned_connections)
	((PINNED_COUNT > CONNECTION_COUNT / 3))
}

# Gateway 5 replaces gateway 1.
add_replacement_gateway()
{
	local index

	if ((${#CLUSTER_ADDRESSES[@]})); then
		CLUSTER_ADDRESSES=(10.1.0.10{2..5})
		for index in 2 3 4; do
			write_cluster_config "$index" "${CLUSTER_ADDRESSES[@]}"
			kill -HUP "${PROGRAM_PID[$index.ringlbd]}"
		done
	fi
	boot_gateway 5
	write_services_yaml ipip 4 1 2 3 4
	run_ringlb_on 5 apply "$TMP/ringlb.yaml" >/dev/null
	run_ringlb_on 5 backend drain tcp 10.1.0.11 >/dev/null
	wait_until assert_next_hops 2 3 4 5
}

test_with_directory()
{
	CLUSTER_ADDRESSES=(10.1.0.10{1..4})
	start_gateways_with_traffic
	wait_until assert_converged 4 "$PINNED_COUNT"
	assert_cluster_status 1 'all(.gateways[]; .share > 0.3 and .share < 0.7 and
		(.agrees | all))'
	run_ringlb_on 1 cluster

	kill_gateway 1
	wait_until assert_next_hops 2 3 4
	assert_connections_alive established
	wait_until assert_converged 3 "$PINNED_COUNT"

	add_replacement_gateway
	assert_connections_alive established
	wait_until assert_converged 4 "$PINNED_COUNT"
	assert_cluster_status 5 '.gateways[3] | .published > 0 and .share > 0.3'
	echo "$CONNECTION_COUNT connections, $PINNED_COUNT pinned: ${TRAFFIC_RESULT[failed]} failed"

	set_packet_loss 20
	run_ringlb_on_all backend enable tcp 10.1.0.11
	run_ringlb_on_all backend drain tcp 10.1.0.12
	PINNED_COUNT=$(count_pinned_connections)
	wait_until assert_converged 4 "$PINNED_COUNT"
	# A gateway that is not ready is withdrawn.
	stop_program 3 ringlbd
	wait_until assert_next_hops 2 4 5
	assert_connections_alive established
	kill_gateway 3

	close_connections established
	wait_until assert_converged 3 0
}

test_without_directory()
{
	CLUSTER_ADDRESSES=()
	start_gateways_with_traffic
	kill_gateway 1
	wait_until assert_next_hops 2 3 4
	probe_connections established
	add_replacement_gateway
	probe_connections established
	echo "$CONNECTION_COUNT connections, $PINNED_COUNT pinned: ${TRAFFIC_RESULT[failed]} failed"
	((TRAFFIC_RESULT[failed] > PINNED_COUNT / 5 && TRAFFIC_RESULT[failed] <= PINNED_COUNT))
}

add_case test_with_directory
add_case test_without_directory
run_cases "$@"
