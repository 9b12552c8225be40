#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Real TCP and UDP through XDP in native mode, on veth devices.
#
#	CLIENT -- ROUTER -- front GATEWAY back -- b1	(see lib/sh/topology.sh)

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

# assert_forwarded_by_xdp NAME VIP:PORT: most of the service's packets must be.
assert_forwarded_by_xdp()
{
	local before

	before=$(get_xdp_count forwarded)
	assert_clients_succeed tcp "$2" --count 2 --up 100000 --down 100000
	wait_until assert_clients_succeed udp "$2" --timeout 2000 200 200 200 4000
	# The uploads alone have 138 segments.
	(($(get_xdp_count forwarded) - before >= 120)) ||
		report_failure "$(run_ringlb xdp show)"
}

test_two_interfaces()
{
	create_topology 1
	enable_peer_xdp front back
	add_mode_services
	run_ringlb xdp attach front back &>/dev/null
	for_each_service assert_forwarded_by_xdp
	for_each_service open_connections --style idle
	run_ringlb xdp detach
	for_each_service assert_connections_alive
}

test_one_interface()
{
	create_topology 1
	enable_peer_xdp back
	run_ip_batch "$ROUTER" <<-EOF
		route replace 203.0.113.0/24 via 10.1.0.1
		route replace 2001:db8:a::/64 via fd00:1::1
	EOF
	run_ip_batch "$GATEWAY" <<-EOF
		link del front
		route add default via 10.1.0.254
		route add default via fd00:1::254
	EOF
	add_mode_services
	run_ringlb xdp attach back &>/dev/null
	for_each_service assert_forwarded_by_xdp
}

# With its default offloads, a peer sends partial checksums and takes no frames.
test_unprepared_peers_lose_nothing()
{
	create_topology 1
	run_ringlb xdp attach front back &>/dev/null
	add_service web tcp 4 nat
	assert_clients_succeed tcp "${VIP[4]}:80" --up 20000 --down 20000
	assert_equal "$(get_xdp_count forwarded)" 0 forwarded
	(($(get_xdp_count checksum-offload) > 0))

	run_in_netns "$ROUTER" ethtool -K front tx off >/dev/null
	assert_clients_succeed tcp "${VIP[4]}:80" --up 20000 --down 20000
	(($(get_xdp_count output-device) > 0))
}

test_vlans_on_bond()
{
	create_topology 1
	enable_peer_xdp front back
	move_gateway_to_bond
	assign_gateway_addresses "$GATEWAY" outer inner
	add_mode_services
	run_ringlb xdp attach bond &>/dev/null
	for_each_service assert_forwarded_by_xdp
	ip -netns "$GATEWAY" link set front down
	assert_forwarded_by_xdp 4-nat "${SERVICE_ENDPOINTS[4-nat]}"

	run_in_netns "$GATEWAY" tc qdisc add dev back clsact
	run_in_netns "$GATEWAY" tc filter add dev back egress matchall action drop
	run_clients udp "${SERVICE_ENDPOINTS[4-nat]}" --timeout 300
	assert_traffic_result ok=0
	(($(get_xdp_count tc) > 0))
}

add_case test_two_interfaces
add_case test_one_interface
add_case test_unprepared_peers_lose_nothing
add_case test_vlans_on_bond
run_cases "$@"
