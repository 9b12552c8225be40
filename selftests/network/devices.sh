#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stacked devices and VRFs, and removal of devices, namespaces and the module
# under traffic.
#
#	CLIENT -- ROUTER -- front GATEWAY back -- b1	(see lib/sh/topology.sh)
#
# Each case creates its own topology, and then changes the gateway's devices.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

# assert_service_works NAME VIP:PORT
assert_service_works()
{
	assert_clients_succeed tcp "$2" --count 3 --up 50000 --down 50000
	wait_until assert_clients_succeed udp "$2" --timeout 2000 200 200 200 200 4000
}

# Check every service over the devices "outer" and "inner", which the case has
# created.
assert_fast_path_works()
{
	assign_gateway_addresses "$GATEWAY" outer inner
	add_mode_services 'firewall: new-flows'
	# This rule drops every TCP packet but a SYN, unless the fast path
	# forwards it before the input hook.
	load_nft_rules "$GATEWAY" <<-EOF
		table inet test {
			chain input {
				type filter hook input priority 0
				tcp flags & syn == 0 drop
			}
		}
	EOF
	for_each_service assert_service_works
}

# A bond of both links carries a VLAN for each side of the gateway, and then
# fails over.
test_vlans_on_bond()
{
	create_topology 1
	move_gateway_to_bond
	assert_fast_path_works
	for_each_service open_connections --style idle
	ip -netns "$GATEWAY" link set front down
	for_each_service assert_connections_alive
}

# test_bridges plain|netfilter: br_netfilter calls the IP hooks from the bridge.
test_bridges()
{
	if [[ $1 == netfilter ]]; then
		modprobe br_netfilter
		defer rmmod br_netfilter
	fi
	create_topology 1
	[[ $1 == plain ]] ||
		set_sysctls "$ROUTER" net.bridge.bridge-nf-call-ip{,6}tables=0
	run_ip_batch "$GATEWAY" <<-EOF
		address flush dev front
		address flush dev back
		link add outer type bridge mcast_snooping 0
		link add inner type bridge mcast_snooping 0
		link set front master outer
		link set back master inner
	EOF
	assert_fast_path_works
}

# test_client_on_backend_bridge FAMILY VLAN_ID: the gateway bridges the client
# and the backend, so only br_netfilter shows it a nat backend's replies. With a
# VLAN_ID other than 0, those have a tag, and the gateway's address is on a VLAN.
test_client_on_backend_bridge()
{
	local client=([4]=10.1.0.2/24 [6]=fd00:1::2/64) gateway=([4]=10.1.0.1/24 [6]=fd00:1::1/64)
	local backend=([4]=10.1.0.11/24 [6]=fd00:1::11/64) vip=([4]=203.0.113.10 [6]=2001:db8:a::10)
	local host_device=eth0 gateway_device=lan add_host_vlan='' add_gateway_vlan='' netns

	modprobe -a veth br_netfilter
	defer rmmod br_netfilter
	add_netns CLIENT GATEWAY BACKEND1
	BACKEND_NS=([1]=$BACKEND1)
	if (($2)); then
		host_device=vlan gateway_device=vlan
		add_host_vlan="link add vlan link eth0 up type vlan id $2"
		add_gateway_vlan="link add vlan link lan up type vlan id $2"
		set_sysctls "$GATEWAY" net.bridge.bridge-nf-filter-vlan-tagged=1
	fi
	run_ip_batch "$GATEWAY" <<-EOF
		link set lo up
		link add lan up type bridge mcast_snooping 0
		link add client up master lan type veth peer eth0 netns $CLIENT
		link add b1 up master lan type veth peer eth0 netns $BACKEND1
		$add_gateway_vlan
		address add ${gateway[$1]} dev $gateway_device
		address add ${vip[$1]} dev lo
	EOF
	for netns in "$CLIENT ${client[$1]}" "$BACKEND1 ${backend[$1]}"; do
		run_ip_batch "${netns% *}" <<-EOF
			link set eth0 up
			$add_host_vlan
			address add ${netns#* } dev $host_device
			route add default via ${gateway[$1]%/*}
		EOF
	done
	start_server "$BACKEND1" b1 8080
	add_service web tcp "$1" nat
	add_service dns udp "$1" nat
	assert_clients_succeed tcp "${VIP[$1]}:80" --up 50000 --down 50000
	assert_clients_succeed udp "${VIP[$1]}:80" --rounds 4
}

# add_vrf NAME TABLE FRONT_DEVICE BACK_DEVICE
add_vrf()
{
	run_ip_batch "$GATEWAY" <<-EOF
		address flush dev lo scope global
		link add $1 up type vrf table $2
		link set $3 master $1
		link set $4 master $1
		address add 203.0.113.10/32 dev $1
		address add 2001:db8:a::10/128 dev $1 nodad
	EOF
	assign_gateway_addresses "$GATEWAY" "$3" "$4" "$2"
}

assert_connection_refused()
{
	run_clients tcp "$2"
	assert_traffic_result refused
}

test_service_in_vrf()
{
	create_topology 1
	add_vrf red 10 front back
	add_mode_services
	for_each_service assert_connection_refused
	add_mode_services 'vrf: red'
	for_each_service assert_service_works
	for_each_service assert_local_vrf_client_works
}

assert_local_vrf_client_works()
{
	CLIENT_NETNS=$GATEWAY assert_clients_succeed tcp "$2" --dev red
}

# Two networks with identical addresses connect to one gateway, and their
# clients use the same ports simultaneously. The service in VRF red has only b1,
# and the one in blue only b2.
test_vrf_isolation()
{
	local red_client blue_client blue_gateway family mode port=4000 vrf

	create_topology 2
	blue_client=$CLIENT blue_gateway=$GATEWAY
	create_topology 1
	red_client=$CLIENT
	run_ip_batch "$blue_gateway" <<-EOF
		link set front netns $GATEWAY name front2
		link set back netns $GATEWAY name back2
	EOF
	add_vrf red 10 front back
	add_vrf blue 20 front2 back2
	for family in 4 6; do
		for mode in $(select_size "${MODES[*]}" nat); do
			FAILURE_CONTEXT=$family-$mode
			BACKENDS=1 add_service red tcp $family "$mode" vrf red
			BACKENDS=2 add_service blue tcp $family "$mode" vrf blue
			set -- "${VIP[family]}:80" --style idle \
				--from "${CLIENT_IP[family]}:$((port++))"
			CLIENT_NETNS=$red_client open_connections red "$@"
			CLIENT_NETNS=$blue_client open_connections blue "$@"
			for vrf in red/b1 blue/b2; do
				assert_connections_alive ${vrf%/*}
				assert_traffic_result ${vrf#*/}
				close_connections ${vrf%/*}
				run_ringlb service del ${vrf%/*}
			done
		done
	done
}

# start_background_traffic NAME VIP:PORT: active TCP connections, and a stream
# of new UDP flows.
start_background_traffic()
{
	open_connections "$1" "$2" --count 2 --interval 200 --up 3000 --down 3000
	spawn_process traffic --netns "$CLIENT" udp "$2" --count 10000 --rounds 4 \
		--interval 100 --timeout 100 >/dev/null
	UDP_CLIENT_PIDS+=($!)
}

# These clients do not wait for replies, and so can starve an emulated server.
stop_udp_clients()
{
	local pid

	for pid in "${UDP_CLIENT_PIDS[@]}"; do
		stop_process "$pid"
	done
}

assert_no_device()
{
	assert_fails ip -netns "$1" link show "$2"
}

# "ip link del" blocks until the last reference to the device is released.
test_device_deleted()
{
	create_topology 1
	add_mode_services
	for_each_service start_background_traffic
	timeout "$WAIT_TIMEOUT" ip -netns "$GATEWAY" link del "$1"
	assert_fails grep 'waiting for .* to become free' <(dmesg)
}

test_device_replaced()
{
	create_topology 1
	add_mode_services
	for_each_service open_connections --count 2 --interval 200
	timeout "$WAIT_TIMEOUT" ip -netns "$GATEWAY" link del back
	ip -netns "$ROUTER" link add back up master lan type veth \
		peer back2 address 02:00:00:00:00:01 netns "$GATEWAY"
	set_sysctls "$GATEWAY" net.ipv4.conf.back2.arp_notify=1
	ip -netns "${BACKEND_NS[1]}" neighbor flush dev eth0
	assign_gateway_addresses "$GATEWAY" front back2
	for_each_service assert_service_works
}

test_vrf_deleted()
{
	create_topology 1
	add_vrf red 10 front back
	add_mode_services 'vrf: red'
	for_each_service start_background_traffic
	timeout "$WAIT_TIMEOUT" ip -netns "$GATEWAY" link del red
	stop_udp_clients
	add_vrf red 11 front back
	for_each_service assert_service_works
}

test_namespace_deleted()
{
	create_topology 1
	add_mode_services
	for_each_service start_background_traffic
	delete_netns "$GATEWAY"
	wait_until assert_no_device "$ROUTER" front
	timeout "$WAIT_TIMEOUT" rmmod ringlb
	modprobe ringlb
	assert_fails grep 'waiting for .* to become free' <(dmesg)
}

test_rmmod_under_traffic()
{
	local round

	create_topology 1
	add_mode_services
	for_each_service start_background_traffic
	for round in $(select_size "1 2 3" 1); do
		FAILURE_CONTEXT="round $round"
		wait_until assert_fails assert_flow_count 0
		test_module_unloads
		modprobe ringlb
		add_mode_services
	done
	stop_udp_clients
	for_each_service assert_service_works
}

add_case --on=6.12 test_bridges plain
add_case test_bridges netfilter
add_family_cases --shard test_client_on_backend_bridge 0
add_family_cases --shard test_client_on_backend_bridge 10
add_case test_vlans_on_bond
add_case test_service_in_vrf
add_case test_vrf_isolation
add_case --shard test_device_deleted front
add_case --shard test_device_deleted back
add_case test_device_replaced
add_case test_vrf_deleted
add_case test_namespace_deleted
add_case test_rmmod_under_traffic
run_cases "$@"
