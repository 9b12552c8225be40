#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A cluster of two gateways: partitions, keys, reloads and "ringlb cluster". The
# debug kernel runs one case, for the module's flow events.
#
# kernels: 6.12 debug

# shellcheck source=../lib/sh/cluster.sh
source "$(dirname "$0")/../lib/sh/cluster.sh"

CONNECTION_COUNT=$(select_size 100 20)
GATEWAY_ADDRESSES=(10.1.0.10{1,2})

setup()
{
	create_cluster_network 3
	add_gateway 1
	add_gateway 2
}

# route_via_gateway INDEX: for the packets of both the clients and the backends.
route_via_gateway()
{
	local i

	run_ip_batch "$ROUTER" <<-EOF
		route replace 203.0.113.10 via 198.51.100.1$1
		route replace 2001:db8:a::10 via 2001:db8:f::1$1
	EOF
	for i in "${BACKEND_NS[@]}"; do
		run_ip_batch "$i" <<-EOF
			route replace default via 10.1.0.10$1
			route replace default via fd00:1::10$1
		EOF
	done
}

# start_gateway_pair FAMILY ADDRESS...: nat services on both gateways, with
# traffic routed through gateway 1.
start_gateway_pair()
{
	write_services_yaml nat "$1" 1 2
	run_ringlb_on_all apply "$TMP/ringlb.yaml"
	defer run_ringlb_on_all apply "$DATA/no-services.yaml"
	route_via_gateway 1
	start_cluster_daemon 1 "${@:2}"
	start_cluster_daemon 2 "${@:2}"
	wait_until assert_converged 2 0
}

# open_idle_connections NAME [FAMILY]
open_idle_connections()
{
	open_connections "$1" "${VIP[${2:-4}]}:80" --count "$CONNECTION_COUNT" --style idle \
		--timeout "$CLIENT_TIMEOUT_MS"
}

# fail_over_to INDEX [FAMILY]: route traffic to that gateway, after giving
# nearly all of its ring to b3, so that only replicated flows keep their
# backend.
fail_over_to()
{
	local protocol

	for protocol in tcp udp; do
		run_ringlb_on "$1" backend add $protocol "$(get_backend_endpoint "${2:-4}" nat 3)" \
			weight 65535
	done
	route_via_gateway "$1"
}

send_udp_flows()
{
	assert_clients_succeed udp "${VIP[6]}:80" --from "${CLIENT_IP[6]}:4000" --count 20 \
		--rounds 4 --interval 10
}

test_ipv6_and_udp()
{
	local before

	start_gateway_pair 6 '[fd00:1::101]:9000' '[fd00:1::102]:9000'
	open_idle_connections tcp 6
	send_udp_flows
	before=${TRAFFIC_RESULT[b1]}
	wait_until assert_converged 2 $((CONNECTION_COUNT + 20))
	fail_over_to 2 6
	assert_connections_alive tcp
	send_udp_flows
	assert_traffic_result "b1=$before" b3=0
	assert_equal "$(get_gateway_drop_count 2 asking)" 0 "drops during remote lookups"
}

get_gateway_drop_count()
{
	GATEWAY=${GATEWAY_NS[$1]} get_drop_count "$2"
}

test_partition_and_loss()
{
	start_gateway_pair 4 "${GATEWAY_ADDRESSES[@]}"
	open_idle_connections old
	wait_until assert_gateway_flow_count 2 "$CONNECTION_COUNT"

	defer set_packet_loss 0
	set_packet_loss 100
	wait_until assert_cluster_status 1 '.gateways[1].state == "silent"'
	wait_until assert_cluster_status 2 '.gateways[0].state == "silent"'
	assert_connections_alive old
	close_connections old
	open_idle_connections during

	set_packet_loss 20
	open_idle_connections after
	wait_until assert_converged 2 $((2 * CONNECTION_COUNT))
	wait_until assert_gateway_flow_count 2 $((2 * CONNECTION_COUNT))
	fail_over_to 2
	assert_connections_alive during
	assert_connections_alive after
}

assert_module_reported_missing()
{
	assert_contains "$(run_ringlb_on 1 cluster 2>&1)" module
}

test_restarts()
{
	start_gateway_pair 4 "${GATEWAY_ADDRESSES[@]}"
	open_idle_connections tcp
	wait_until assert_converged 2 "$CONNECTION_COUNT"
	stop_program 1 ringlbd
	start_cluster_daemon 1 "${GATEWAY_ADDRESSES[@]}"
	wait_until assert_converged 2 "$CONNECTION_COUNT"
	wait_until assert_cluster_status 1 ".gateways[0].published == $CONNECTION_COUNT"

	# The gateways share a kernel, so this unloads the module for both.
	rmmod ringlb
	wait_until assert_module_reported_missing
	modprobe ringlb
	run_ringlb_on_all apply "$TMP/ringlb.yaml"
	assert_connections_alive tcp
	wait_until assert_converged 2 "$CONNECTION_COUNT"
}

test_wrong_key()
{
	start_gateway_pair 4 "${GATEWAY_ADDRESSES[@]}"
	CLUSTER_KEY=43 write_cluster_config 2 "${GATEWAY_ADDRESSES[@]}"
	kill -HUP "${PROGRAM_PID[2.ringlbd]}"
	wait_until assert_cluster_status 2 '.gateways[0].state == "wrong-key"'
	assert_contains "$(run_ringlb_on 2 cluster)" wrong-key
	open_idle_connections tcp
	assert_gateway_flow_count 2 0
	(($(get_cluster_metric 2 'rejected_total{reason="key"}')))

	write_cluster_config 2 "${GATEWAY_ADDRESSES[@]}"
	kill -HUP "${PROGRAM_PID[2.ringlbd]}"
	wait_until assert_gateway_flow_count 2 "$CONNECTION_COUNT"
}

has_rejected_replays()
{
	local count

	count=$(get_cluster_metric 2 'rejected_total{reason="replay"}') && ((count >= $1))
}

# Replay the datagrams that announced some flows, after those flows have closed.
test_replay()
{
	local before count tcpdump_pid

	start_gateway_pair 4 "${GATEWAY_ADDRESSES[@]}"
	spawn_in_netns "${GATEWAY_NS[2]}" tcpdump -i back -U -Z root \
		--immediate-mode -w "$TMP/capture.pcap" udp and src 10.1.0.101 2>"$TMP/tcpdump.log"
	tcpdump_pid=$!
	wait_until grep -q listening "$TMP/tcpdump.log"
	open_idle_connections tcp
	wait_until assert_gateway_flow_count 2 "$CONNECTION_COUNT"
	stop_process "$tcpdump_pid"
	close_connections tcp
	wait_until assert_gateway_flow_count 2 0

	before=$(get_cluster_metric 2 'rejected_total{reason="replay"}')
	count=$(run_in_netns "${GATEWAY_NS[1]}" pcap-send "$TMP/capture.pcap" back)
	((count))
	wait_until has_rejected_replays $((before + count))
	assert_gateway_flow_count 2 0

	stop_program 1 ringlbd
	stop_program 2 ringlbd
	start_cluster_daemon 2 "${GATEWAY_ADDRESSES[@]}"
	wait_until assert_cluster_status 2 '.entries == 0'
	run_in_netns "${GATEWAY_NS[1]}" pcap-send "$TMP/capture.pcap" back >/dev/null
	wait_until has_rejected_replays "$count"
	assert_gateway_flow_count 2 0
	assert_cluster_status 2 '.gateways[0].state == "silent"'
}

# assert_mismatched_digests [DIGEST_TYPE...]: gateway 1 reports that exactly
# these digests of gateway 2 differ from its own.
assert_mismatched_digests()
{
	assert_cluster_status 1 "[.gateways[1].agrees | to_entries[] |
		select(.value | not).key] | join(\" \") == \"$*\""
}

test_digest_mismatch()
{
	local sample='peer_disagrees{peer="10.1.0.102:9655",on="config"}'

	start_gateway_pair 4 "${GATEWAY_ADDRESSES[@]}"
	wait_until assert_mismatched_digests
	assert_equal "$(get_cluster_metric 1 "$sample")" 0
	run_ringlb_on 2 backend set tcp 10.1.0.11:8080 weight 2
	wait_until assert_mismatched_digests config
	assert_equal "$(get_cluster_metric 1 "$sample")" 1
	assert_contains "$(run_ringlb_on 1 cluster)" DIFFERS
	run_ringlb_on 2 backend set tcp 10.1.0.11:8080 weight 1

	load_nft_rules "${GATEWAY_NS[2]}" <<-EOF
		table ip reject_probes {
			chain output {
				type filter hook output priority 0
				ip daddr 10.1.0.11 tcp dport 8080 reject with tcp reset
			}
		}
	EOF
	run_ringlb_on_all service set tcp check tcp check-interval 5s check-timeout 5s \
		check-fall 1
	wait_until assert_mismatched_digests health

	write_cluster_config 2 "${GATEWAY_ADDRESSES[@]}" 10.1.0.103
	kill -HUP "${PROGRAM_PID[2.ringlbd]}"
	wait_until assert_mismatched_digests cluster health
	assert_cluster_status 2 '.standby == false'
	fetch_metrics "${GATEWAY_NS[1]}" | promtool check metrics
}

# assert_startup_error SUBSTRINGS: assert_error for ringlbd on gateway 1.
assert_startup_error()
{
	assert_error 1 "$1" run_in_netns "${GATEWAY_NS[1]}" timeout "$WAIT_TIMEOUT" \
		ringlbd --cluster "$TMP/1/cluster.yaml"
}

test_invalid_config()
{
	local key=$TMP/1/cluster.key

	assert_error 2 'ringlbd&running' run_ringlb_on 1 cluster
	write_cluster_config 1 10.1.0.10{2,3}
	assert_startup_error 'gateway&address'
	write_cluster_config 1 "${GATEWAY_ADDRESSES[@]}"
	chmod o+r "$key"
	assert_startup_error 'cluster.key: &user'
	rm "$key"
	assert_startup_error 'cluster.key: '

	# A reload with an invalid key leaves the running configuration in
	# place.
	start_gateway_pair 4 "${GATEWAY_ADDRESSES[@]}"
	echo hunter2 >"$key"
	kill -HUP "${PROGRAM_PID[1.ringlbd]}"
	wait_until grep -q 'cluster.key:1: .*64' \
		"$RINGLB_OUT/ringlbd.1.log"
	open_idle_connections tcp
	wait_until assert_gateway_flow_count 2 "$CONNECTION_COUNT"
}

assert_status_socket_rejected()
{
	assert_error 2 'ringlbd&verif' run_ringlb_on 1 cluster
}

test_status_socket_of_another_user()
{
	# shellcheck disable=SC2016
	spawn_in_netns "${GATEWAY_NS[1]}" -S 65534 -G 65534 perl -MSocket -e '
		socket(S, AF_UNIX, SOCK_STREAM, 0);
		bind(S, pack("S", AF_UNIX) . "\0ringlbd/cluster") or die $!;
		listen(S, 1);
		while (accept(C, S)) { print C q({"gateways":[]}) }'
	wait_until assert_status_socket_rejected
}

add_case --on=6.12 test_status_socket_of_another_user
add_case test_ipv6_and_udp
add_case --on=6.12 test_partition_and_loss
add_case --on=6.12 test_wrong_key
add_case --on=6.12 test_replay
add_case --on=6.12 test_digest_mismatch
add_case --on=6.12 test_invalid_config
add_case --on=6.12 test_restarts
run_cases "$@"
