#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Traffic in every mode, concurrent with changes to the configuration, routes,
# devices, XDP and namespaces. Each of WORKERS is called in a loop, and may fail
# because of another worker. Once every worker has succeeded, the module is
# reloaded while they continue. The kernel must report no fault, and afterwards
# every service must work.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

WORKERS=(send_tcp_traffic send_udp_traffic flood_flow_table change_backends
	apply_config dump_state change_routes change_firewall change_devices
	cycle_namespace)
# The kcsan kernel cannot load the XDP program.
[[ ${RINGLB_KERNEL-} == kcsan ]] || WORKERS+=(cycle_xdp)
RELOAD_COUNT=$(select_size 3 1)
FLOOD_PACKETS=$(select_size 300 100)
# Enough flows to resize the hash tables.
[[ ${RINGLB_LONG-} != 1 ]] || RELOAD_COUNT=4 FLOOD_PACKETS=20000
PORTS=(91 92 93 94 95) # one for each mode

# print_config OFFSET: a service for each mode, protocol and family. OFFSET
# rotates the modes among the ports.
print_config()
{
	local family protocol i

	echo "services:"
	for family in 4 6; do
		for protocol in tcp udp; do
			for i in "${!PORTS[@]}"; do
				echo "  - name: $protocol$family-${PORTS[i]}
    protocol: $protocol
    address: '${VIP[family]}:${PORTS[i]}'
    mode: ${MODES[(i + $1) % ${#MODES[@]}]}
    idle-timeout: $((2 + 60 * $1))s
    backends: [{address: '${BACKEND_IPS[family * 10 + 1]}'},
               {address: '${BACKEND_IPS[family * 10 + 2]}'}]"
			done
		done
	done
}

setup()
{
	local i

	create_topology 3
	for i in 1 2 3; do
		start_server "${BACKEND_NS[i]}" "t$i" "${PORTS[@]}"
		BACKEND_IPS[40 + i]=$(get_backend_ip 4 $i)
		BACKEND_IPS[60 + i]=$(get_backend_ip 6 $i)
	done
	run_ip_batch "$ROUTER" <<-EOF
		route add blackhole 198.18.0.0/15
		route add blackhole 2001:db8:1::/48
	EOF
	print_config 0 >"$TMP/0.yaml"
	print_config 1 >"$TMP/1.yaml"
	modprobe -a macvlan dummy
	enable_peer_xdp front back
}

# Sets FAMILY and PORT.
pick_random_service()
{
	FAMILY=$((4 + RANDOM % 2 * 2))
	PORT=${PORTS[RANDOM % ${#PORTS[@]}]}
}

send_tcp_traffic()
{
	run_clients tcp "${VIP[FAMILY]}:$PORT" --count 8 --up 20000 --down 20000 \
		--timeout 1000 && assert_traffic_result ok
}

send_udp_traffic()
{
	run_clients udp "${VIP[FAMILY]}:$PORT" 100 3000 --count 4 --rounds 4 \
		--timeout 1000 && assert_traffic_result ok
}

# Succeeds even if the module or the service is absent during part of the call.
flood_flow_table()
{
	run_ringlb set max-flows 100000
	run_in_netns "$CLIENT" flood syn "$FAMILY" "$PORT" "$FLOOD_PACKETS" || return
	run_ringlb set max-flows 50
	run_in_netns "$CLIENT" flood ack "$FAMILY" "$PORT" 100 || return
	run_ringlb flow flush "tcp$FAMILY-$PORT" || run_ringlb flow flush
}

change_backends()
{
	local service=tcp$FAMILY-$PORT

	run_ringlb backend add "$service" "${BACKEND_IPS[FAMILY * 10 + 3]}" weight 100
	run_ringlb backend del "$service" "${BACKEND_IPS[FAMILY * 10 + 1]}" ||
		run_ringlb service del "$service"
}

apply_config()
{
	run_ringlb apply "$TMP/$((RANDOM % 2)).yaml"
}

dump_state()
{
	run_ringlb show && run_ringlb flow save "$TMP/flows" && run_ringlb flow restore "$TMP/flows"
}

change_routes()
{
	run_ip_batch "$GATEWAY" <<-EOF
		route replace 10.1.0.11 via 10.1.0.254 mtu 1300
		route replace fd00:1::11 via fd00:1::254 mtu 1300
		neigh flush all
		route replace unreachable 10.1.0.12
		route del 10.1.0.11
		route del fd00:1::11
		route del 10.1.0.12
	EOF
}

change_firewall()
{
	run_in_netns "$GATEWAY" nft -f - <<-EOF || return
		table inet torture {
			chain prerouting {
				type filter hook prerouting priority mangle
				ct state new ct mark set 1
				meta mark set ct mark
			}
		}
	EOF
	run_ringlb service set "udp$FAMILY-$PORT" firewall new-flows
	run_ringlb flow reset "tcp$FAMILY-$PORT"
	sleep_for 0.5
	run_in_netns "$GATEWAY" nft flush ruleset
}

change_devices()
{
	run_ip_batch "$GATEWAY" <<-EOF
		link add link back name extra up type macvlan
		route add 10.1.0.8/29 dev extra src 10.1.0.1
		route add fd00:1::10/124 dev extra
	EOF
	sleep_for 0.3
	ip -netns "$GATEWAY" link del extra
}

# Attach XDP under traffic, remove a device that has it, and detach it. Other
# workers can keep XDP idle, so it must have forwarded packets only once.
cycle_xdp()
{
	local before status=0

	# The program pins the module.
	[[ ! -e $TMP/unloading ]] || return
	before=$(get_xdp_count forwarded) || return
	ip -netns "$GATEWAY" link add removed up type veth peer removed-peer
	run_ringlb xdp attach front back removed || status=1
	ip -netns "$GATEWAY" link del removed
	(($(get_xdp_count forwarded) == before)) || : >"$TMP/xdp-forwarded"
	run_ringlb xdp detach && [[ -e $TMP/xdp-forwarded ]] && return $status
}

# Create a namespace, and destroy it while it has services and flows.
cycle_namespace()
{
	unshare --net bash -ec "
		ip -batch - <<-EOF
			link set lo up
			link add out up type dummy
			address add 203.0.113.10/32 dev lo
			address add 10.1.0.1/24 dev out
			route add default dev out
		EOF
		ringlb apply $TMP/0.yaml
		flood udp 4 $PORT 50"
}

# run_worker FUNCTION: call FUNCTION until $TMP/stop exists. Each success
# creates $TMP/FUNCTION.done.
run_worker()
{
	local rounds=0

	set +e
	trap - ERR
	until [[ -e $TMP/stop ]]; do
		pick_random_service
		if "$1" &>"$TMP/$1.log"; then
			rounds=$((rounds + 1))
			: >"$TMP/$1.done"
		else
			sleep_for 0.1
		fi
	done
	echo "$1: $rounds rounds"
}

wait_for_all_workers()
{
	local worker

	for worker in "${WORKERS[@]}"; do
		wait_until test -e "$TMP/$worker.done" ||
			report_failure "$(<"$TMP/$worker.log")"
	done
	rm "$TMP"/*.done
}

test_concurrent_changes()
{
	local worker pid pids=() family port i WAIT_TIMEOUT

	WAIT_TIMEOUT=$(select_size 180 480)
	[[ ! ${RINGLB_LONG-} ]] || WAIT_TIMEOUT=900
	run_ringlb apply "$TMP/0.yaml"
	for worker in "${WORKERS[@]}"; do
		run_worker "$worker" &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do
		defer wait_for_exit "$pid"
	done
	defer touch "$TMP/stop"
	for ((i = 0; i < RELOAD_COUNT; i++)); do
		wait_for_all_workers
		: >"$TMP/unloading"
		wait_until rmmod ringlb
		modprobe ringlb
		rm "$TMP/unloading"
	done
	wait_for_all_workers
	: >"$TMP/stop"
	for pid in "${pids[@]}"; do
		wait_for_exit "$pid"
	done

	run_ringlb apply "$TMP/1.yaml"
	run_ringlb set max-flows 100000
	for family in 4 6; do
		for port in "${PORTS[@]}"; do
			wait_until assert_clients_succeed tcp "${VIP[family]}:$port" --count 4
			wait_until assert_clients_succeed udp "${VIP[family]}:$port" --timeout 3000
		done
	done
}

add_case test_concurrent_changes
run_cases "$@"
