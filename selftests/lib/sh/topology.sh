# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# The standard topology, in which all forwarding modes work simultaneously.
#
#	CLIENT eth0 .2 ---- 192.0.2.0/24 2001:db8:c::/64
#	                 |
#	              client .1
#	               ROUTER front .1 -- 198.51.100.0/24 -- front .2
#	              lan .254            2001:db8:f::/64     GATEWAY
#	                 |                                   back .1
#	    bridge ------+---+---- 10.1.0.0/24 fd00:1::/64 -----+
#	                     |
#	          BACKEND1 eth0 .11, BACKEND2 eth0 .12 ...
#
# The bridge is ROUTER's "lan", with the ports "back", "b1", "b2"... The client
# also has the address .3. The VIPs, 203.0.113.10 and 2001:db8:a::10, are on lo
# in the gateway and in each backend. A backend's default route is the gateway,
# except for packets from a VIP, which go to the router. Backends decapsulate
# IPIP and GUE, and serve TCP and UDP ports 80 to 85 and 8080 with the IDs b1,
# b2...

# Indexed by family, 4 or 6. IPv6 addresses have brackets, so that ":PORT" can be
# appended; strip_brackets removes them.
VIP=([4]=203.0.113.10 [6]='[2001:db8:a::10]')
CLIENT_IP=([4]=192.0.2.2 [6]='[2001:db8:c::2]')
OTHER_CLIENT_IP=([4]=192.0.2.3 [6]='[2001:db8:c::3]')
GATEWAY_IP=([4]=10.1.0.1 [6]='[fd00:1::1]')
ROUTER_FRONT_IP=([4]=198.51.100.1 [6]='[2001:db8:f::1]')
ROUTER_LAN_IP=([4]=10.1.0.254 [6]='[fd00:1::254]')
BACKEND_NS=() # indexed from 1

# strip_brackets ADDRESS
strip_brackets()
{
	echo "${1//[][]/}"
}

# get_backend_ip FAMILY INDEX [SUFFIX]
get_backend_ip()
{
	if (($1 == 4)); then
		echo "10.1.0.$((10 + $2))${3-}"
	else
		echo "[fd00:1::$((10 + $2))]${3-}"
	fi
}

# setup_client_and_router LINK_ARGUMENT...: configure the existing namespaces
# CLIENT and ROUTER. The arguments go to "ip link add" for the router's device
# "front".
setup_client_and_router()
{
	set_sysctls "$ROUTER" net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	run_ip_batch "$ROUTER" <<-EOF
		link set lo up
		link add lan address 02:00:00:00:00:fe up type bridge mcast_snooping 0
		link add client up type veth peer eth0 netns $CLIENT
		link add front up $*
		address add 192.0.2.1/24 dev client
		address add 2001:db8:c::1/64 dev client nodad
		address add 198.51.100.1/24 dev front
		address add 2001:db8:f::1/64 dev front nodad
		address add 10.1.0.254/24 dev lan
		address add fd00:1::254/64 dev lan nodad
	EOF
	run_ip_batch "$CLIENT" <<-EOF
		link set lo up
		link set eth0 up
		address add 192.0.2.2/24 dev eth0
		address add 192.0.2.3/24 dev eth0
		address add 2001:db8:c::2/64 dev eth0 nodad
		address add 2001:db8:c::3/64 dev eth0 nodad preferred_lft 0
		route add default via 192.0.2.1
		route add default via 2001:db8:c::1
	EOF
}

# create_topology [BACKEND_COUNT]
create_topology()
{
	local i

	BACKEND_NS=()
	modprobe -a veth bridge ipip sit ip6_tunnel fou fou6
	add_netns CLIENT ROUTER GATEWAY
	setup_client_and_router type veth peer front netns "$GATEWAY"
	run_ip_batch "$ROUTER" <<-EOF
		link add back up master lan type veth peer back netns $GATEWAY
		route add 203.0.113.0/24 via 198.51.100.2
		route add 2001:db8:a::/64 via 2001:db8:f::2
	EOF
	run_ip_batch "$GATEWAY" <<-EOF
		link set lo up
		link set front up
		link set back up
		address add 203.0.113.10/32 dev lo
		address add 2001:db8:a::10/128 dev lo nodad
		address add 198.51.100.2/24 dev front
		address add 2001:db8:f::2/64 dev front nodad
		address add 10.1.0.1/24 dev back
		address add fd00:1::1/64 dev back nodad
		route add default via 198.51.100.1
		route add default via 2001:db8:f::1
	EOF
	for ((i = 1; i <= ${1:-3}; i++)); do
		add_backend_host "$i"
		enable_backend_dsr "${BACKEND_NS[i]}"
		start_server "${BACKEND_NS[i]}" "b$i" {80..85} 8080
	done
}

# add_backend_host INDEX: add the namespace BACKEND_NS[INDEX] to the bridge,
# with no VIP, tunnel or server.
add_backend_host()
{
	local name=BACKEND$1

	add_netns "$name"
	BACKEND_NS[$1]=${!name}
	ip -netns "$ROUTER" link add "b$1" up master lan \
		type veth peer eth0 netns "${!name}"
	run_ip_batch "${!name}" <<-EOF
		link set lo up
		link set eth0 up
		address add 10.1.0.$((10 + $1))/24 dev eth0
		address add fd00:1::$((10 + $1))/64 dev eth0 nodad
		route add default via 10.1.0.1
		route add default via fd00:1::1
	EOF
}

# enable_backend_dsr NAMESPACE: configure a backend for direct server return, as
# the direct, ipip and gue modes need.
enable_backend_dsr()
{
	set_sysctls "$1" net.ipv4.conf.all.{arp_ignore=1,arp_announce=2} \
		net.ipv4.conf.{all,eth0,tunl0,default}.rp_filter=0
	run_ip_batch "$1" <<-EOF
		address add 203.0.113.10/32 dev lo
		address add 2001:db8:a::10/128 dev lo nodad preferred_lft 0
		link set tunl0 up
		link set sit0 up
		link add tunl6 up type ip6tnl external
		fou add port 6080 gue
		fou add port 6080 gue -6
		route add default via 10.1.0.254 table 100
		route add default via fd00:1::254 table 100
		rule add from 203.0.113.10 table 100
	EOF
	ip -netns "$1" -6 rule add from 2001:db8:a::10 table 100
}

# Add the namespace GATEWAY2, with a single interface, on the bridge at
# GATEWAY2_IP.
add_second_gateway()
{
	GATEWAY2_IP=([4]=10.1.0.2 [6]='[fd00:1::2]')
	add_netns GATEWAY2
	set_sysctls "$GATEWAY2" net.ipv4.conf.all.{arp_ignore=1,arp_announce=2}
	ip -netns "$ROUTER" link add gateway2 up master lan \
		type veth peer back netns "$GATEWAY2"
	run_ip_batch "$GATEWAY2" <<-EOF
		link set lo up
		link set back up
		address add 203.0.113.10/32 dev lo
		address add 2001:db8:a::10/128 dev lo nodad
		address add 10.1.0.2/24 dev back
		address add fd00:1::2/64 dev back nodad
		route add default via 10.1.0.254
		route add default via fd00:1::254
	EOF
}

# assign_gateway_addresses NAMESPACE FRONT_DEVICE BACK_DEVICE [TABLE]
assign_gateway_addresses()
{
	run_ip_batch "$1" <<-EOF
		link set $2 up
		link set $3 up
		address replace 198.51.100.2/24 dev $2
		address replace 2001:db8:f::2/64 dev $2 nodad
		address replace 10.1.0.1/24 dev $3
		address replace fd00:1::1/64 dev $3 nodad
		route replace default via 198.51.100.1 dev $2 table ${4:-main}
		route replace default via 2001:db8:f::1 dev $2 table ${4:-main}
	EOF
}

# Replace the gateway's two links with the VLANs "outer" and "inner" of a bond of
# both. The VLANs have no addresses.
move_gateway_to_bond()
{
	run_ip_batch "$ROUTER" <<-EOF
		address flush dev front
		link add trunk up type bridge mcast_snooping 0
		link set front master trunk
		link set back master trunk
		link add outer link trunk up type vlan id 10
		link add inner link trunk address 02:00:00:00:00:20 up master lan \
			type vlan id 20
		address add 198.51.100.1/24 dev outer
		address add 2001:db8:f::1/64 dev outer nodad
		route replace 203.0.113.0/24 via 198.51.100.2
		route replace 2001:db8:a::/64 via 2001:db8:f::2
	EOF
	run_ip_batch "$GATEWAY" <<-EOF
		address flush dev front
		address flush dev back
		link set front down
		link set back down
		link add bond up type bond mode active-backup miimon 100
		link set front master bond
		link set back master bond
		link add outer link bond type vlan id 10
		link add inner link bond type vlan id 20
	EOF
}

# enable_peer_xdp DEVICE...: let XDP forward on these veth devices of the gateway.
# Their peers must receive XDP frames, and send complete packets.
enable_peer_xdp()
{
	local device

	for device; do
		run_in_netns "$ROUTER" ethtool -K "$device" gro on tx off txvlan off \
			tx-vlan-stag-hw-insert off >/dev/null
	done
}
