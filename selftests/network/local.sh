#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Clients and backends that share a subnet, or that run on a gateway.
#
#	CLIENT -- ROUTER -- GATEWAY --+-- b1 b2		(see lib/sh/topology.sh)
#	             +---- GATEWAY2 --+-- NEIGHBOR, a client on the backends' subnet

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

setup()
{
	create_topology 2
	add_second_gateway
	add_backend_host 9
	NEIGHBOR=${BACKEND_NS[9]}
	unset 'BACKEND_NS[9]'
	start_server "$NEIGHBOR" neighbor 8080
}

# add_tcp_and_udp_services FAMILY MODE [KEYWORD VALUE]...
add_tcp_and_udp_services()
{
	add_service web tcp "$1" "$2" "${@:3}"
	add_service dns udp "$1" "$2" "${@:3}"
}

# assert_services_work FAMILY BACKEND_ID...: both services transfer data, and
# each BACKEND_ID gets some of the clients.
assert_services_work()
{
	local vip=${VIP[$1]}:80

	assert_clients_succeed tcp "$vip" --up 200000 --down 200000
	assert_clients_succeed tcp "$vip" --count 30
	assert_traffic_result "${@:2}"
	assert_clients_succeed udp "$vip" --count 30 --rounds 4
	assert_traffic_result "${@:2}"
	wait_until assert_clients_succeed udp "$vip" --timeout 2000 4000
}

test_client_on_backend_subnet()
{
	add_tcp_and_udp_services "$1" "$2"
	CLIENT_NETNS=$NEIGHBOR assert_services_work "$1" b1 b2
}

test_backend_as_own_client()
{
	BACKENDS=9 add_tcp_and_udp_services "$1" full-nat
	CLIENT_NETNS=$NEIGHBOR assert_services_work "$1" neighbor
}

# The backend replies directly to a client on its subnet, so the flow is listed
# as unreplied.
test_nat_on_backend_subnet_is_unreplied()
{
	add_service dns udp "$1" nat
	CLIENT_NETNS=$NEIGHBOR run_clients udp "${VIP[$1]}:80" --timeout 200
	assert_traffic_result timeout
	assert_clients_succeed udp "${VIP[$1]}:80"
	assert_equal "$(query_json '.flows[] | select(.replied | not) | .client |
		sub(":[0-9]+$"; "")' flow list)" "$(get_backend_ip "$1" 9)" client
}

test_client_on_gateway()
{
	add_tcp_and_udp_services "$1" "$2"
	CLIENT_NETNS=$GATEWAY assert_services_work "$1" b1 b2
	# A local client's source is translated, which makes a nat flow full-nat.
	assert_equal "$(query_json '[.. | .mode? // empty] | unique[]' flow list dns)" \
		"${2/#nat/full-nat}" "mode of the flows"
}

test_client_on_gateway_mixed_families()
{
	OUTER_FAMILY=$((10 - $1)) add_tcp_and_udp_services "$1" "$2"
	CLIENT_NETNS=$GATEWAY run_clients tcp "${VIP[$1]}:80"
	assert_traffic_result refused
	CLIENT_NETNS=$GATEWAY run_clients udp "${VIP[$1]}:80"
	assert_traffic_result refused
}

test_backend_on_gateway()
{
	local port=80

	! is_nat_mode "$2" || port=8080
	start_server "$GATEWAY" gateway $port
	BACKENDS=1 add_tcp_and_udp_services "$1" "$2"
	run_ringlb backend add web "${GATEWAY_IP[$1]}:$port"
	run_ringlb backend add dns "${GATEWAY_IP[$1]}:$port"
	assert_services_work "$1" b1 gateway
	run_ringlb backend del web "$(get_backend_endpoint "$1" "$2" 1)"
	run_ringlb backend del dns "$(get_backend_endpoint "$1" "$2" 1)"
	assert_services_work "$1" gateway
	[[ $2 == full-nat ]] ||
		assert_equal "${TRAFFIC_RESULT[peer]%:*}" "${CLIENT_IP[$1]}" peer
	CLIENT_NETNS=$GATEWAY assert_services_work "$1" gateway
}

# add_direct_service NAMESPACE FAMILY BACKEND_ADDRESS...
add_direct_service()
{
	local GATEWAY=$1 address

	BACKENDS='' add_service web tcp "$2" direct
	for address in "${@:3}"; do
		run_ringlb backend add web "$address"
	done
}

# shellcheck disable=SC2153
test_gateways_as_mutual_backends()
{
	start_server "$GATEWAY" gateway 80
	start_server "$GATEWAY2" gateway2 80
	add_direct_service "$GATEWAY" "$1" "${GATEWAY_IP[$1]}" "${GATEWAY2_IP[$1]}"
	add_direct_service "$GATEWAY2" "$1" "${GATEWAY2_IP[$1]}" "${GATEWAY_IP[$1]}"
	open_connections open "${VIP[$1]}:80" --count 30 --style idle
	assert_traffic_result gateway gateway2
	add_route "$ROUTER" "${VIP[$1]}" via "${GATEWAY2_IP[$1]}"
	assert_connections_alive open
}

# Each gateway forwards all packets to the other. The hop limit ends the loop,
# and the client gets an ICMP error.
test_forwarding_loop()
{
	add_direct_service "$GATEWAY" "$1" "${GATEWAY2_IP[$1]}"
	add_direct_service "$GATEWAY2" "$1" "${GATEWAY_IP[$1]}"
	add_packet_counter looped "$GATEWAY2" back 'tcp dport 80'
	run_clients tcp "${VIP[$1]}:80"
	assert_traffic_result unreachable
	(($(get_packet_count looped "$GATEWAY2") <= 3 * 32))
}

test_direct_rejects_off_link_backend()
{
	BACKENDS=1 add_service web tcp "$1" direct
	add_route "$GATEWAY" "$(get_backend_ip "$1" 1)" via "${ROUTER_FRONT_IP[$1]}"
	run_clients tcp "${VIP[$1]}:80"
	assert_traffic_result refused
	(($(get_drop_count not-on-link)))
}

# When full-nat uses the gateway's own address, its source ports are outside
# ip_local_port_range.
test_full_nat_avoids_local_ports()
{
	local source peer

	set_sysctls "$GATEWAY" 'net.ipv4.ip_local_port_range=2000 65000'
	defer set_sysctls "$GATEWAY" 'net.ipv4.ip_local_port_range=32768 60999'
	BACKENDS=1 add_service web tcp "$1" full-nat
	CLIENT_NETNS=$GATEWAY open_connections local_client \
		"$(get_backend_endpoint "$1" nat 1)" --count 20 --style idle
	open_connections open "${VIP[$1]}:80" --count 100 --style idle --verbose
	while read -r source _ peer && [[ $source != ok=* ]]; do
		((${peer##*:} < 2000 || ${peer##*:} > 65000)) ||
			report_failure "source $peer is within ip_local_port_range"
	done <<<"$TRAFFIC_OUTPUT"
	assert_connections_alive local_client
	assert_connections_alive open
}

# The source addresses are routed to the gateway, but are not assigned to it.
test_full_nat_sources()
{
	local sources=([4]='10.2.0.1,10.2.0.2' [6]='fd00:2::1,fd00:2::2') actual

	add_tcp_and_udp_services "$1" full-nat sources "${sources[$1]}"
	assert_services_work "$1" b1 b2
	assert_clients_succeed tcp "${VIP[$1]}:80" --count 40 --verbose
	actual=$(sed -nE 's/^\S+ b. \[?([^]]*)\]?:[0-9]+$/\1/p' <<<"$TRAFFIC_OUTPUT" |
		sort -u | paste -sd,)
	assert_equal "$actual" "${sources[$1]}" sources
}

add_mode_cases --shard test_client_on_backend_subnet full-nat
add_family_cases --shard test_backend_as_own_client
add_family_cases --shard test_nat_on_backend_subnet_is_unreplied
add_mode_cases --shard test_client_on_gateway
add_case test_client_on_gateway 4 ipip # encapsulates in the output hook
add_mode_cases --shard test_client_on_gateway_mixed_families ipip gue
add_mode_cases --shard test_backend_on_gateway
add_case test_backend_on_gateway 4 nat # translates a locally generated reply
add_family_cases --shard test_gateways_as_mutual_backends
add_family_cases --shard test_forwarding_loop
add_family_cases --shard test_direct_rejects_off_link_backend
add_family_cases --shard test_full_nat_avoids_local_ports
add_family_cases --shard test_full_nat_sources
run_cases "$@"
