#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Backend selection for new connections, and the effect of backend changes on
# established ones.
#
#	CLIENT -- ROUTER -- GATEWAY -- b1 b2 b3		(see lib/sh/topology.sh)
#
# kernels: 6.12 6.1

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

setup()
{
	create_topology 3
}

# Each client reaches the backend that "ringlb lookup" prints. The backend sees
# the client's address, except in full-nat mode.
test_backend_matches_lookup()
{
	local family=$1 mode=$2 protocol source id peer i expected actual
	local -A address

	for i in 1 2 3; do
		address[b$i]=$(get_backend_endpoint "$family" "$mode" $i)
	done
	for protocol in tcp udp; do
		add_service $protocol $protocol "$family" "$mode"
		assert_clients_succeed $protocol "${VIP[family]}:80" --count 60 --verbose
		assert_traffic_result b1 b2 b3
		actual=
		while read -r source id peer && [[ $source != ok=* ]]; do
			actual+="$source ${address[$id]}"$'\n'
			if [[ $mode == full-nat ]]; then
				assert_equal "${peer%:*}" "${GATEWAY_IP[family]}" peer
			else
				assert_equal "$peer" "$source" peer
			fi
		done <<<"$TRAFFIC_OUTPUT"
		is_nat_mode "$mode" || assert_traffic_result "local=${VIP[family]}:80"
		run_ringlb flow flush >/dev/null
		expected=$(printf %s "$actual" | cut -d' ' -f1 |
			run_ringlb lookup $protocol - | awk '{ print $1, $2 }')
		assert_equal "$actual" "$expected"$'\n' backends
	done
}

test_traffic_counters()
{
	local sums='.services[0].backends[0] | .admitted, .flows,
		(.bytes / 50000 | floor), (.reply_bytes / 200000 | floor)'
	local replies=0

	! is_nat_mode "$2" || replies=1
	BACKENDS=1 add_service web tcp "$1" "$2"
	open_connections open "${VIP[$1]}:80" --count 5 --style idle --up 10000 --down 40000
	assert_equal "$(query_json "[$sums] | @csv" show)" "5,5,1,$replies"
}

# disable_backend weight|drain|down|del SERVICE BACKEND
disable_backend()
{
	case $1 in
	weight) run_ringlb backend set "$2" "$3" weight 0 ;;
	down) run_ringlb backend set "$2" "$3" health down ;;
	*) run_ringlb backend "$@" ;;
	esac >/dev/null
}

# enable_backend weight|drain|down|del SERVICE BACKEND: undo disable_backend.
enable_backend()
{
	case $1 in
	weight) run_ringlb backend set "$2" "$3" weight 1 ;;
	down) run_ringlb backend set "$2" "$3" health up ;;
	drain) run_ringlb backend enable "$2" "$3" ;;
	del) run_ringlb backend add "$2" "$3" ;;
	esac >/dev/null
}

# find_selected_backend FAMILY MODE: set BACKEND_ID and BACKEND, an endpoint, to
# the backend in TRAFFIC_RESULT.
find_selected_backend()
{
	local i

	for i in 1 2 3; do
		[[ ${TRAFFIC_RESULT[b$i]-} ]] || continue
		BACKEND_ID=b$i
		BACKEND=$(get_backend_endpoint "$1" "$2" $i)
	done
}

test_tcp_flows_last_until_backend_deleted()
{
	local vip=${VIP[$1]}:80 method b1_count b1

	b1=$(get_backend_endpoint "$1" "$2" 1)
	add_service web tcp "$1" "$2" check tcp
	open_connections open "$vip" --count 45 --style idle
	assert_traffic_result b1 b2 b3
	b1_count=${TRAFFIC_RESULT[b1]}
	for method in weight drain down; do
		disable_backend $method web "$b1"
		assert_connections_alive open
		assert_clients_succeed tcp "$vip" --count 20
		assert_traffic_result b1=0
		enable_backend $method web "$b1"
	done
	run_ringlb backend del web "$b1"
	probe_connections open
	assert_traffic_result "failed=$b1_count" "reset=$b1_count" "broken.b1=$b1_count"
}

# Established flows keep their mode and backend when the service's options
# change.
test_flows_survive_service_change()
{
	add_service web tcp "$1" direct
	open_connections open "${VIP[$1]}:80" --count 30 --style idle
	run_ringlb service set web hash-key 000102030405060708090a0b0c0d0e0f
	assert_connections_alive open
	run_ringlb service set web mode full-nat hash source
	assert_connections_alive open
	assert_clients_succeed tcp "${VIP[$1]}:80"
	assert_equal "${TRAFFIC_RESULT[peer]%:*}" "${GATEWAY_IP[$1]}" peer
}

test_udp_flow_moves_on_down_or_delete()
{
	local udp_arguments=(udp "${VIP[$1]}:80" --from "${CLIENT_IP[$1]}:4000" --rounds 4)
	local method

	add_service dns udp "$1" "$2" check udp check-send ping
	assert_clients_succeed "${udp_arguments[@]}"
	find_selected_backend "$@"
	for method in weight drain; do
		disable_backend $method dns "$BACKEND"
		assert_clients_succeed "${udp_arguments[@]}"
		assert_traffic_result "$BACKEND_ID=4"
		enable_backend $method dns "$BACKEND"
	done
	for method in down del; do
		disable_backend $method dns "$BACKEND"
		assert_clients_succeed "${udp_arguments[@]}"
		assert_traffic_result "$BACKEND_ID=0"
		find_selected_backend "$@"
	done
}

test_single_remaining_backend()
{
	local udp_arguments=(udp "${VIP[$1]}:80" --from "${CLIENT_IP[$1]}:4000" --count 40)
	local method b1 b2 before

	b1=$(get_backend_endpoint "$1" "$2" 1)
	b2=$(get_backend_endpoint "$1" "$2" 2)
	add_service dns udp "$1" "$2" check udp check-send ping
	assert_clients_succeed "${udp_arguments[@]}" --verbose
	assert_traffic_result b1 b2 b3
	before=$(cut -d' ' -f1,2 <<<"$TRAFFIC_OUTPUT")
	for method in weight/drain down/down; do
		disable_backend ${method%/*} dns "$b1"
		disable_backend ${method#*/} dns "$b2"
		run_ringlb flow flush >/dev/null
		assert_clients_succeed "${udp_arguments[@]}"
		assert_traffic_result b3=40
		enable_backend ${method#*/} dns "$b2"
		enable_backend ${method%/*} dns "$b1"
	done
	run_ringlb flow flush >/dev/null
	assert_clients_succeed "${udp_arguments[@]}" --verbose
	assert_equal "$(cut -d' ' -f1,2 <<<"$TRAFFIC_OUTPUT")" "$before" mapping
}

test_no_backend_rejects()
{
	local protocol before

	before=$(get_drop_count no-backend)
	for protocol in tcp udp; do
		BACKENDS='' add_service $protocol $protocol "$1" nat
		run_clients $protocol "${VIP[$1]}:80" --count 5
		assert_traffic_result refused=5
	done
	assert_equal "$(get_drop_count no-backend)" $((before + 10)) drops
}

test_source_hash_skips_draining_backend()
{
	add_service web tcp "$1" "$2" hash source
	open_connections open "${VIP[$1]}:80" --count 20 --style idle
	find_selected_backend "$@"
	assert_traffic_result "$BACKEND_ID=20"
	disable_backend drain web "$BACKEND"
	assert_clients_succeed tcp "${VIP[$1]}:80" --count 20
	assert_traffic_result "$BACKEND_ID=0"
	find_selected_backend "$@"
	assert_traffic_result "$BACKEND_ID=20"
	assert_connections_alive open
}

# assert_drain_status BACKEND TIMEOUT EXIT_STATUS
assert_drain_status()
{
	local status=0

	run_ringlb backend drain web "$1" --wait --timeout "$2" &>/dev/null || status=$?
	assert_equal $status "$3" "exit status"
}

test_drain_waits_for_live_flows()
{
	local vip=${VIP[$1]} b1

	b1=$(get_backend_endpoint "$1" "$2" 1)
	BACKENDS=1 add_service web tcp "$1" "$2"
	BACKENDS=1 add_service other udp "$1" "$2"
	assert_clients_succeed tcp "$vip:80" --count 50
	open_connections download "$vip:80" --style push --down 20000 --interval 50
	open_connections idle "$vip:80" --style idle
	assert_drain_status "$b1" 1s 3
	assert_flow_count 2
	assert_clients_succeed udp "$vip:80" --count 5
	assert_connections_alive download
	close_connections download
	assert_connections_alive idle
	close_connections idle
	assert_drain_status "$b1" "${WAIT_TIMEOUT}s" 0
}

test_port_ranges()
{
	local vip=${VIP[$1]} port
	local -A ports=([b1]=82 [b2]=81-83 [b3]=84-8080)

	for port in 1 2 3; do
		run_ringlb service add b$port tcp "$vip:${ports[b$port]}" mode "$2"
		defer run_ringlb service del b$port
		run_ringlb backend add b$port "$(get_backend_ip "$1" $port)"
	done
	for port in 81/b2 82/b1 83/b2 84/b3 8080/b3; do
		assert_clients_succeed tcp "$vip:${port%/*}"
		assert_traffic_result "${port#*/}"
		assert_equal "${TRAFFIC_RESULT[local]##*:}" "${port%/*}" "the backend's port"
	done
	run_clients tcp "$vip:80"
	assert_traffic_result refused
}

test_wildcard_port()
{
	local port

	run_ringlb service add all udp "${VIP[$1]}:*" mode "$2"
	defer run_ringlb service del all
	run_ringlb backend add all "$(get_backend_ip "$1" 1)"
	for port in 80 8080; do
		assert_clients_succeed udp "${VIP[$1]}:$port"
		assert_equal "${TRAFFIC_RESULT[local]##*:}" $port "the backend's port"
	done
}

add_mode_cases --shard test_backend_matches_lookup
add_mode_cases --shard test_traffic_counters nat gue
add_mode_cases --shard test_tcp_flows_last_until_backend_deleted
add_family_cases --shard test_flows_survive_service_change
add_mode_cases --shard test_udp_flow_moves_on_down_or_delete
add_mode_cases --shard test_single_remaining_backend
add_family_cases --shard test_no_backend_rejects
add_mode_cases --shard test_source_hash_skips_draining_backend
add_mode_cases --shard test_drain_waits_for_live_flows
add_mode_cases --shard test_port_ranges
add_mode_cases --shard test_wildcard_port
run_cases "$@"
