#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Large datagrams, links with a low MTU, and ICMP errors from real hosts.
#
#	CLIENT -- ROUTER -- GATEWAY --+-- b1 b2		(see lib/sh/topology.sh)
#	             +---- GATEWAY2 --+
#
# No namespace here uses conntrack, so the module must reassemble fragments
# itself.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

declare -A OVERHEAD=([ipip/4]=20 [ipip/6]=40 [gue/4]=32 [gue/6]=52)
UDP_HEADERS=([4]=28 [6]=48)

setup()
{
	create_topology 2
	add_second_gateway
}

flush_all_pmtu_caches()
{
	flush_pmtu_cache "$CLIENT" "$GATEWAY" "${BACKEND_NS[@]}"
}

# assert_path_mtu NAMESPACE MTU ADDRESS [ROUTE_ARGUMENT...]
assert_path_mtu()
{
	assert_contains "$(ip -netns "$1" route get "$(strip_brackets "$3")" "${@:4}")" "mtu $2 "
}

test_large_datagrams()
{
	local vip=${VIP[$1]}:80

	flush_all_pmtu_caches
	add_service dns udp "$1" "$2"
	if [[ ${OVERHEAD[$2/$1]-} ]]; then
		run_clients udp "$vip" $((1500 - UDP_HEADERS[$1]))
		assert_traffic_result too-big
	fi
	assert_clients_succeed udp "$vip" 200 {1440..1500} 4000 60000 200
	[[ ${TRAFFIC_RESULT[b1]-} == 65 || ${TRAFFIC_RESULT[b2]-} == 65 ]] ||
		report_failure "the datagrams of one flow reached two backends: $TRAFFIC_SUMMARY"
	assert_clients_succeed udp "$vip" --count 8 --size 4000
}

# test_low_mtu_near_client FAMILY MODE: the client still advertises the MSS of a
# 1500-byte MTU.
test_low_mtu_near_client()
{
	flush_all_pmtu_caches
	BACKENDS=1 add_service web tcp "$1" "$2"
	add_route "$ROUTER" "${CLIENT_IP[$1]}" dev client mtu lock 1280
	assert_clients_succeed tcp "${VIP[$1]}:80" --down 200000 --count 8 --parallel 1
	case $2 in
	nat) assert_path_mtu "${BACKEND_NS[1]}" 1280 "${CLIENT_IP[$1]}" ;;
	full-nat) assert_path_mtu "${BACKEND_NS[1]}" 1280 "${GATEWAY_IP[$1]}" ;;
	esac
}

# A policy rule sends the router's locally generated packets, its ICMP errors,
# to GATEWAY2, which does not have the flows.
test_icmp_error_at_second_gateway()
{
	local vip=${VIP[$1]}

	flush_all_pmtu_caches
	add_service web tcp "$1" "$2"
	GATEWAY=$GATEWAY2 add_service web tcp "$1" "$2"
	add_route "$ROUTER" "${CLIENT_IP[$1]}" dev client mtu lock 1280
	add_route "$ROUTER" "$vip" via "${GATEWAY2_IP[$1]}" table 7
	ip -netns "$ROUTER" "-$1" rule add iif lo table 7
	defer ip -netns "$ROUTER" "-$1" rule del iif lo table 7
	add_packet_counter errors "$GATEWAY2" back 'meta l4proto { icmp, icmpv6 } meta length > 500'
	assert_clients_succeed tcp "$vip:80" --down 20000 --count 24
	assert_traffic_result b1 b2
	(($(get_packet_count errors "$GATEWAY2") >= 2))
	GATEWAY=$GATEWAY2 assert_flow_count 0
}

# test_tunnel_overhead FAMILY MODE OUTER_FAMILY
test_tunnel_overhead()
{
	local vip=${VIP[$1]} mtu=$((1500 - ${OVERHEAD[$2/$3]}))
	local max_payload=$((mtu - UDP_HEADERS[$1]))

	flush_all_pmtu_caches
	OUTER_FAMILY=$3 add_service dns udp "$1" "$2"
	OUTER_FAMILY=$3 add_service web tcp "$1" "$2"
	assert_clients_succeed udp "$vip:80" --df yes $max_payload
	(($1 == 6)) || assert_clients_succeed udp "$vip:80" --df no $((max_payload + 1)) 1472
	run_clients udp "$vip:80" --df yes $((max_payload + 1))
	assert_traffic_result too-big
	assert_path_mtu "$CLIENT" $mtu "$vip"
	flush_pmtu_cache "$CLIENT"
	assert_clients_succeed tcp "$vip:80" --up 200000
	assert_path_mtu "$CLIENT" $mtu "$vip"
}

# The gateway's routes to the backend and to the client have a low MTU.
test_low_mtu_at_gateway()
{
	local backend

	flush_all_pmtu_caches
	backend=$(get_backend_ip "$1" 1)
	BACKENDS=1 add_service web tcp "$1" "$2"
	add_route "$GATEWAY" "$backend" dev back mtu lock 1400
	add_route "$GATEWAY" "${CLIENT_IP[$1]}" via "${ROUTER_FRONT_IP[$1]}" \
		mtu lock 1300
	assert_clients_succeed tcp "${VIP[$1]}:80" --up 200000 --down 200000
	# The NAT modes clamp the client's segments, so it needs no error.
	is_nat_mode "$2" ||
		assert_path_mtu "$CLIENT" $((1400 - ${OVERHEAD[$2/$1]-0})) "${VIP[$1]}"
	[[ $2 != nat ]] || assert_path_mtu "${BACKEND_NS[1]}" 1300 "${CLIENT_IP[$1]}"
}

# The link with the low MTU is behind a router between the gateway and the
# backend.
test_low_mtu_near_backend()
{
	local backend

	flush_all_pmtu_caches
	backend=$(get_backend_ip "$1" 1)
	BACKENDS=1 add_service web tcp "$1" "$2"
	add_route "$GATEWAY" "$backend" via "${ROUTER_FRONT_IP[$1]}"
	add_route "$ROUTER" "$backend" dev lan mtu lock 1400
	assert_clients_succeed tcp "${VIP[$1]}:80" --up 200000
	assert_path_mtu "$CLIENT" $((1400 - ${OVERHEAD[$2/$1]-0})) "${VIP[$1]}"
}

# test_tunnel_below_ipv6_minimum_mtu OUTER_FAMILY MODE: an IPv6 path MTU is at
# least 1280 bytes, so the outer packet must be fragmented.
test_tunnel_below_ipv6_minimum_mtu()
{
	flush_all_pmtu_caches
	OUTER_FAMILY=$1 BACKENDS=1 add_service web tcp 6 "$2"
	add_route "$GATEWAY" "$(get_backend_ip "$1" 1)" dev back mtu lock 1280
	assert_clients_succeed tcp "${VIP[6]}:80" --up 200000
	assert_path_mtu "$CLIENT" 1280 "${VIP[6]}"
}

test_closed_backend_port()
{
	local protocol

	for protocol in tcp udp; do
		run_ringlb service add $protocol $protocol "${VIP[$1]}:90" mode "$2"
		defer run_ringlb service del $protocol
		run_ringlb backend add $protocol "$(get_backend_ip "$1" 1)"
		run_clients $protocol "${VIP[$1]}:90"
		assert_traffic_result refused
	done
}

test_hop_limit()
{
	local before

	before=$(get_drop_count ttl-exceeded)
	add_service web tcp "$1" "$2"
	assert_clients_succeed tcp "${VIP[$1]}:80" --ttl 3
	run_clients tcp "${VIP[$1]}:80" --ttl 2
	assert_traffic_result unreachable
	(($(get_drop_count ttl-exceeded) > before))
}

add_mode_cases --shard test_large_datagrams
add_mode_cases --shard test_low_mtu_near_client
add_mode_cases --shard test_icmp_error_at_second_gateway nat direct ipip gue
for outer_family in 4 6; do
	add_family_cases --shard test_tunnel_overhead ipip $outer_family
	add_family_cases --shard test_tunnel_overhead gue $outer_family
done
add_mode_cases --shard test_low_mtu_at_gateway
add_mode_cases --shard test_low_mtu_near_backend full-nat ipip gue
add_mode_cases --shard test_tunnel_below_ipv6_minimum_mtu ipip gue
add_mode_cases --shard test_closed_backend_port
add_mode_cases --shard test_hop_limit
run_cases "$@"
