#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Live flows follow the current routes and neighbours, and obey rp_filter.
#
#	                +- front -+
#	CLIENT -- ROUTER          GATEWAY -- b1		(see lib/sh/topology.sh)
#	                +- side --+
#
# "side" is 198.18.0.0/24 and 2001:db8:e::/64. The bridge is a third path between
# the router and the gateway.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

ROUTER_SIDE_IP=([4]=198.18.0.1 [6]=2001:db8:e::1)

setup()
{
	create_topology 1
	run_ip_batch "$ROUTER" <<-EOF
		link add side up type veth peer side netns $GATEWAY
		address add 198.18.0.1/24 dev side
		address add 2001:db8:e::1/64 dev side nodad
	EOF
	run_ip_batch "$GATEWAY" <<-EOF
		link set side up
		address add 198.18.0.2/24 dev side
		address add 2001:db8:e::2/64 dev side nodad
	EOF
}

test_backend_mac_change()
{
	add_mode_services
	for_each_service open_connections --style idle
	set_sysctls "${BACKEND_NS[1]}" net.ipv4.conf.eth0.arp_notify=1 \
		net.ipv6.conf.eth0.ndisc_notify=1
	ip -netns "${BACKEND_NS[1]}" link set eth0 address 02:00:00:00:00:11
	for_each_service assert_connections_alive
}

# The open connection works, and the gateway forwards its packets through
# "side".
assert_side_link_used()
{
	add_packet_counter side "$ROUTER" side 'meta l4proto != { icmp, icmpv6 }'
	assert_connections_alive open
	(($(get_packet_count side "$ROUTER"))) ||
		report_failure "no packet used the new route through 'side'"
}

test_backend_route_change()
{
	add_service web tcp "$1" "$2"
	open_connections open "${VIP[$1]}:80" --style idle
	add_route "$GATEWAY" "$(get_backend_ip "$1" 1)" via "${ROUTER_SIDE_IP[$1]}"
	assert_side_link_used
}

test_client_route_change()
{
	add_service web tcp "$1" "$2"
	open_connections open "${VIP[$1]}:80" --style idle
	add_route "$GATEWAY" "${CLIENT_IP[$1]}" via "${ROUTER_SIDE_IP[$1]}"
	assert_side_link_used
}

test_policy_rule()
{
	local rule=(from "$(strip_brackets "${VIP[$1]}")" table 7)

	add_route "$GATEWAY" default via "${ROUTER_SIDE_IP[$1]}" table 7
	add_service web tcp "$1" "$2"
	open_connections open "${VIP[$1]}:80" --style idle
	ip -netns "$GATEWAY" "-$1" rule add "${rule[@]}"
	defer ip -netns "$GATEWAY" "-$1" rule del "${rule[@]}"
	assert_side_link_used
}

test_backend_unreachable()
{
	local family before

	add_mode_services
	for_each_service assert_udp_flow ok=4 --rounds 4
	before=$(get_drop_count no-route)
	for family in 4 6; do
		add_route "$GATEWAY" unreachable "$(get_backend_ip $family 1)"
	done
	for_each_service assert_udp_flow ok=0 --timeout 200
	(($(get_drop_count no-route) >= before + ${#SERVICE_ENDPOINTS[@]}))
	run_ip_batch "$GATEWAY" <<-EOF
		route del unreachable 10.1.0.11
		route del unreachable fd00:1::11
	EOF
	for_each_service assert_udp_flow ok=1
}

# set_vip_next_hops ADDRESS4 ADDRESS6: set the router's next hops for the VIPs.
set_vip_next_hops()
{
	run_ip_batch "$ROUTER" <<-EOF
		route replace 203.0.113.0/24 via $1
		route replace 2001:db8:a::/64 via $2
	EOF
}

# set_rp_filter VALUE: when the case ends, this also undoes set_vip_next_hops.
set_rp_filter()
{
	set_sysctls "$GATEWAY" "net.ipv4.conf.all.rp_filter=$1"
	defer set_sysctls "$GATEWAY" net.ipv4.conf.all.rp_filter=0
	defer set_vip_next_hops 198.51.100.2 2001:db8:f::2
}

# test_strict_rp_filter MODE: the gateway's only route to the client is through
# "front".
test_strict_rp_filter()
{
	local flow=("4-$1" "${VIP[4]}:80")

	add_service dns udp 4 "$1"
	set_rp_filter 1
	assert_udp_flow "${flow[@]}" ok=4 --rounds 4
	set_vip_next_hops 198.18.0.2 2001:db8:e::2
	assert_udp_flow "${flow[@]}" ok=0 --timeout 100 --count 2 --rounds 2
	set_vip_next_hops 198.51.100.2 2001:db8:f::2
	assert_udp_flow "${flow[@]}" ok=1
}

# Replies arrive on "back", after the route to the backend has moved to "side".
test_strict_rp_filter_on_replies()
{
	local flow=(4-nat "${VIP[4]}:80") before

	before=$(get_drop_count reverse-path)
	add_service dns udp 4 nat
	assert_udp_flow "${flow[@]}" ok=4 --rounds 4
	add_route "$GATEWAY" 10.1.0.11 via 198.18.0.1
	assert_udp_flow "${flow[@]}" ok=1
	set_rp_filter 1
	assert_udp_flow "${flow[@]}" ok=0 --timeout 200
	(($(get_drop_count reverse-path) > before))
}

# test_three_uplinks loose|multipath
test_three_uplinks()
{
	local hops

	add_mode_services
	if [[ $1 == loose ]]; then
		set_rp_filter 2
	else
		set_rp_filter 1
		add_route "$GATEWAY" 192.0.2.0/24 nexthop via 198.51.100.1 \
			nexthop via 198.18.0.1 nexthop via 10.1.0.254
		add_route "$GATEWAY" 2001:db8:c::/64 nexthop via 2001:db8:f::1 \
			nexthop via 2001:db8:e::1 nexthop via fd00:1::254
	fi
	for_each_service open_connections --count 4 --style idle
	for hops in 198.18.0.2,2001:db8:e::2 10.1.0.1,fd00:1::1 \
		198.51.100.2,2001:db8:f::2 198.18.0.2,2001:db8:e::2; do
		set_vip_next_hops "${hops%,*}" "${hops#*,}"
		for_each_service assert_connections_alive
	done
	assert_flow_count $((4 * ${#SERVICE_ENDPOINTS[@]}))
}

# Replies arrive through the bridge, whichever next hop the requests use.
test_multipath_backend()
{
	set_rp_filter 1
	add_route "$GATEWAY" "$(get_backend_ip "$1" 1)" \
		nexthop via "${ROUTER_LAN_IP[$1]}" \
		nexthop via "${ROUTER_SIDE_IP[$1]}"
	add_route "${BACKEND_NS[1]}" "${ROUTER_SIDE_IP[$1]/%1/2}" \
		via "${GATEWAY_IP[$1]}"
	add_service web tcp "$1" "$2"
	assert_clients_succeed tcp "${VIP[$1]}:80" --count 20 --up 20000 --down 20000
}

# The route to the backend encapsulates packets in a segment routing header.
test_lightweight_tunnel()
{
	local backend=${BACKEND_NS[1]}

	set_sysctls "$backend" net.ipv6.conf.{all,eth0}.seg6_enabled=1
	ip -netns "$backend" address replace fd00:1::111/64 dev eth0 nodad \
		preferred_lft 0
	add_service web tcp 6 "$1"
	open_connections open "${VIP[6]}:80" --style idle
	add_route "$GATEWAY" fd00:1::11 encap seg6 mode encap segs fd00:1::111 \
		dev back
	add_packet_counter encapsulated "$backend" eth0 'ip6 daddr fd00:1::111'
	assert_connections_alive open
	(($(get_packet_count encapsulated "$backend")))
	assert_clients_succeed tcp "${VIP[6]}:80" --up 100000
}

add_case test_backend_mac_change
add_mode_cases --shard test_backend_route_change nat full-nat ipip gue
add_mode_cases --shard test_client_route_change nat full-nat
add_mode_cases --shard test_policy_rule nat full-nat
add_case test_backend_unreachable
for mode in "${MODES[@]}"; do
	add_case --shard test_strict_rp_filter "$mode"
done
add_case test_strict_rp_filter_on_replies
add_case --shard test_three_uplinks loose
add_case --shard test_three_uplinks multipath
add_mode_cases --shard test_multipath_backend nat full-nat ipip
add_case test_lightweight_tunnel nat
run_cases "$@"
