#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Connections survive backend changes, idle periods and a move to another
# gateway.
#
#	CLIENT -- ROUTER -- GATEWAY --+-- b1 ... b6	(see lib/sh/topology.sh)
#	             +---- GATEWAY2 --+
#
# kernels: 6.12 6.1

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

setup()
{
	create_topology 6
	add_second_gateway
}

# Backends 1 to 3 have the connections, so only backends 4 to 6 are ever
# deleted.
change_random_backend()
{
	local index=$((RANDOM % 6 + 1)) backend

	backend=${BACKEND_ENDPOINTS[index]}
	if [[ -z ${BACKEND_STATES[index]-} ]]; then
		run_ringlb backend add web "$backend" weight $((RANDOM % 100 + 1))
		BACKEND_STATES[index]=up
	elif ((index > 3 && RANDOM % 3 == 0)); then
		run_ringlb backend del web "$backend"
		BACKEND_STATES[index]=
	elif [[ ${BACKEND_STATES[index]} == draining ]]; then
		run_ringlb backend enable web "$backend"
		BACKEND_STATES[index]=up
	elif ((RANDOM % 2)); then
		run_ringlb backend drain web "$backend"
		BACKEND_STATES[index]=draining
	else
		run_ringlb backend set web "$backend" weight $((RANDOM % 100))
	fi >/dev/null
}

test_backend_churn()
{
	local count=100 change_count=10 i

	if [[ $2 == nat || ${RINGLB_LONG-} ]]; then
		count=$(select_size 1000 200)
		change_count=$(select_size 200 20)
	fi
	for i in {1..6}; do
		BACKEND_ENDPOINTS[i]=$(get_backend_endpoint "$1" "$2" "$i")
	done
	BACKEND_STATES=([1]=up [2]=up [3]=up)
	BACKENDS='1 2 3' add_service web tcp "$1" "$2"
	open_connections open "${VIP[$1]}:80" --count "$count" --interval $((count * 10))
	RANDOM=$1
	for ((i = 1; i <= change_count; i++)); do
		change_random_backend
		((i % (change_count / 5))) || assert_connections_alive open
	done
	assert_traffic_result "ok=$count"
	assert_flow_count "$count"
}

# replace_ring_members [KEY: VALUE]...: remove b1, which has the flows, from the
# ring. A connection then survives only if the gateway still has its flow.
replace_ring_members()
{
	BACKENDS='1:0 2' add_mode_services "$@"
}

assert_new_flow_reaches_b2()
{
	assert_clients_succeed tcp "$2"
	assert_traffic_result b2
}

# With RINGLB_LONG, the idle period exceeds the timeouts of opening and closed
# flows.
test_idle_connections_survive()
{
	BACKENDS=1 add_mode_services
	for_each_service open_connections --count 3 --style idle
	replace_ring_members
	for_each_service assert_new_flow_reaches_b2
	sleep_for $((${RINGLB_LONG:-0} ? 130 : 3))
	wait_until assert_flow_count $((3 * ${#SERVICE_ENDPOINTS[@]}))
	for_each_service assert_connections_alive
}

test_half_closed_outlasts_idle_timeout()
{
	local timeout

	timeout=$(select_size 4 10)
	BACKENDS=1 add_mode_services "idle-timeout: ${timeout}s"
	for_each_service open_connections --style half-closed --interval 100
	replace_ring_members "idle-timeout: ${timeout}s"
	sleep_for $((timeout * 2))
	for_each_service assert_connections_alive
}

# In full-nat mode, a picked-up flow gets a different source port, so the
# backend resets the connection.
assert_picked_up_or_reset()
{
	probe_connections "$1"
	if [[ $1 == *full-nat ]]; then
		assert_traffic_result "reset=${TRAFFIC_RESULT[failed]}"
	else
		assert_traffic_result failed=0
	fi
}

assert_connections_reset()
{
	probe_connections "$1"
	assert_traffic_result ok=0 "reset=${TRAFFIC_RESULT[failed]}"
}

# test_packet_after_expiry same-ring|other-ring: the connection is picked up or
# reset, but never left to time out.
test_packet_after_expiry()
{
	BACKENDS=1 add_mode_services "idle-timeout: $(select_size 3 6)s"
	for_each_service open_connections --count 3 --style idle
	wait_until assert_flow_count 0
	if [[ $1 == same-ring ]]; then
		for_each_service assert_picked_up_or_reset
	else
		replace_ring_members
		for_each_service assert_connections_reset
	fi
}

test_pickup_by_second_gateway()
{
	local style

	BACKENDS='1 2 3 4' add_service web tcp "$1" "$2"
	GATEWAY=$GATEWAY2 BACKENDS='4 2 3 1' add_service web tcp "$1" "$2"
	for style in echo idle push half-closed; do
		open_connections $style "${VIP[$1]}:80" --count 10 --style $style \
			--interval 50
	done
	mute_closed_sockets
	add_route "$ROUTER" "${VIP[$1]}" via "${GATEWAY2_IP[$1]}"
	for style in echo idle push half-closed; do
		assert_connections_alive $style
	done
	assert_equal "$(GATEWAY=$GATEWAY2 sum_json_field admitted show)" 40 pickups
}

add_mode_cases --shard test_backend_churn
add_case test_idle_connections_survive
add_case test_half_closed_outlasts_idle_timeout
add_case --shard test_packet_after_expiry same-ring
add_case --shard test_packet_after_expiry other-ring
add_mode_cases --shard test_pickup_by_second_gateway direct ipip gue
run_cases "$@"
