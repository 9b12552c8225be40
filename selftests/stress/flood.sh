#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Floods of at least ten times max-flows packets, from source addresses that
# never reply, while real clients keep connections open and make new ones.
#
# The flood must reach the gateway without loss. On Linux 6.12, the sender
# processes veth's backlog queue itself, so that queue does not overflow.
#
# kernels: 6.12

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

CONNECTION_COUNT=$(select_size 1000 40)
BATCH_SIZE=$(select_size 25 5)
CLIENT_TIMEOUT_MS=$(select_size 10000 30000)
ROUND_COUNT=$(select_size 4 2)
MAX_FLOWS=$((CONNECTION_COUNT + 12 * BATCH_SIZE))
# Of the established connections. It is outside CLIENT_IP's /64, since a whole
# /64 is one client, and these connections use that client's share.
ESTABLISHED_IP=([4]=${OTHER_CLIENT_IP[4]} [6]='[2001:db8:e::3]')

setup()
{
	create_topology 3
	run_ip_batch "$ROUTER" <<-EOF
		route add blackhole 198.18.0.0/15
		route add blackhole 2001:db8:1::/48
		route add 2001:db8:e::3 via 2001:db8:c::2
	EOF
	run_ip_batch "$CLIENT" <<-EOF
		address add 2001:db8:e::3/128 dev eth0 nodad preferred_lft 0
	EOF
}

# read_slab_usage FAMILY: from the flows' slab cache, set FLOW_BYTES (one
# object), USED_BYTES (all allocated objects) and PAGE_BYTES (all slabs).
read_slab_usage()
{
	local cache=ringlb_flow$1 line fields

	# Without the shrink, the counts include free objects in per-CPU slabs
	# and in KASAN's quarantine.
	echo 1 >"/sys/kernel/slab/$cache/shrink" || return
	line=$(grep "^$cache " /proc/slabinfo) ||
		report_failure "$cache is merged: boot with slab_nomerge" || return
	read -ra fields <<<"$line"
	FLOW_BYTES=${fields[3]}
	USED_BYTES=$((fields[1] * FLOW_BYTES))
	PAGE_BYTES=$((fields[14] * fields[5] * 4096))
}

assert_memory_within_limit()
{
	read_slab_usage "$1" || return
	((USED_BYTES <= MAX_FLOWS * FLOW_BYTES)) ||
		report_failure "$USED_BYTES bytes exceed the size of $MAX_FLOWS flows"
}

has_more_evictions()
{
	(($(sum_json_field evicted stats) > $1))
}

# update_peak_usage FAMILY: update the caller's peak_flows and peak_bytes.
update_peak_usage()
{
	local flows

	read_slab_usage "$1"
	peak_bytes=$((PAGE_BYTES > peak_bytes ? PAGE_BYTES : peak_bytes))
	flows=$(query_json '.closed + .opening + .active + .proven' stats)
	peak_flows=$((flows > peak_flows ? flows : peak_flows))
}

# run_flood FAMILY KIND: flood port 80. Port 8080 is another service.
run_flood()
{
	local client_count=$((ROUND_COUNT * BATCH_SIZE)) failed=([80]=0 [8080]=0)
	local peak_flows=0 peak_bytes=0 pid port round evicted start sent rate

	evicted=$(sum_json_field evicted stats)
	start=${EPOCHREALTIME/./}
	# The flood runs until the clients finish, so that none can succeed by
	# retransmitting after it.
	spawn_in_netns "$CLIENT" flood "$2" "$1" 80 \
		$((10 * MAX_FLOWS)) $((2000 * MAX_FLOWS)) >"$TMP/sent"
	pid=$!
	wait_until has_more_evictions "$evicted"
	for ((round = 0; round < ROUND_COUNT; round++)); do
		for port in "${!failed[@]}"; do
			run_clients tcp "${VIP[$1]}:$port" --count "$BATCH_SIZE" \
				--parallel "$BATCH_SIZE" --timeout "$CLIENT_TIMEOUT_MS"
			failed[port]=$((failed[port] + TRAFFIC_RESULT[failed]))
		done
		update_peak_usage "$1"
	done
	kill $pid
	wait_for_exit $pid
	sent=$(<"$TMP/sent")
	rate=$((sent * 1000000 / (${EPOCHREALTIME/./} - start)))
	update_peak_usage "$1"
	evicted=$(($(sum_json_field evicted stats) - evicted))
	echo "$2: $sent packets, $rate a second, evicted $evicted;" \
		"of $client_count new connections, ${failed[80]} failed," \
		"and ${failed[8080]} to the other service"
	echo "$2: at most $peak_flows of $MAX_FLOWS flows, of $FLOW_BYTES bytes," \
		"in $peak_bytes bytes"

	((sent >= 10 * MAX_FLOWS && evicted >= 9 * MAX_FLOWS)) ||
		report_failure "too few packets ($sent) or evictions ($evicted)"
	((peak_flows <= MAX_FLOWS)) ||
		report_failure "$peak_flows flows exceed max-flows $MAX_FLOWS"
	# Allow one second of evicted flows that wait for an RCU grace period,
	# and 16 partly used pages.
	((peak_bytes <= (MAX_FLOWS + rate) * FLOW_BYTES + 16 * 4096)) ||
		report_failure "the slab cache grew to $peak_bytes bytes"
	wait_until assert_memory_within_limit "$1"
	echo "$2: then $USED_BYTES bytes, with a limit of $((MAX_FLOWS * FLOW_BYTES))"
	((failed[80] * 100 <= client_count)) ||
		report_failure "over 1% of the connections to port 80 failed"
	((failed[8080] * 100 <= client_count)) ||
		report_failure "over 1% of the connections to port 8080 failed"
	assert_equal "$(run_ringlb flow list | grep -cF "${ESTABLISHED_IP[$1]}:")" \
		"$CONNECTION_COUNT" "flows of established connections"
	assert_connections_alive established
}

test_flood_resistance()
{
	local i packet_type

	add_service web tcp "$1" "$2"
	add_service dns udp "$1" "$2"
	run_ringlb service add other tcp "${VIP[$1]}:8080" mode "$2"
	defer run_ringlb service del other
	run_ringlb backend add other "$(get_backend_ip "$1" 1)"

	# An evicted flow would be picked up again and reach the same backend,
	# so drain two of the three backends to make an eviction visible.
	# The limit is lowered afterwards, since they exceed one client's share.
	run_ringlb set max-flows $((2 * MAX_FLOWS))
	open_connections established "${VIP[$1]}:80" --count "$CONNECTION_COUNT" --style idle \
		--from "${ESTABLISHED_IP[$1]}:0"
	run_ringlb set max-flows $MAX_FLOWS
	for i in 1 2; do
		run_ringlb backend drain web "$(get_backend_endpoint "$1" "$2" "$i")"
	done
	for packet_type in syn ack; do
		run_flood "$1" $packet_type
	done
	# In full-nat mode a UDP flow keeps its port, and is never evicted.
	[[ $2 == full-nat ]] || run_flood "$1" udp
	# Without replies, a repeated ACK makes a flow active, like a real one.
	[[ $2 == direct ]] || run_flood "$1" repeated-ack
}

add_case test_flood_resistance 4 nat
add_case test_flood_resistance 6 full-nat
add_case test_flood_resistance 4 direct
if [[ ${RINGLB_LONG-} ]]; then
	add_case test_flood_resistance 6 nat
	add_case test_flood_resistance 4 full-nat
	add_case test_flood_resistance 6 direct
fi
run_cases "$@"
