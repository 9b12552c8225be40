#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The gateway's rules apply to balanced flows as they do to a local server.
#
#	CLIENT -- ROUTER -- GATEWAY -- b1 b2		(see lib/sh/topology.sh)
#
# IP forwarding is enabled on the gateway, which runs its own server on port 22.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

setup()
{
	create_topology 2
	set_sysctls "$GATEWAY" net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	start_server "$GATEWAY" gateway 22
}

# add_chain HOOK PRIORITY RULE...: add a filter chain on the gateway.
add_chain()
{
	local lines

	printf -v lines '%s\n' "${@:3}"
	load_nft_rules "$GATEWAY" <<-EOF
		table inet test {
			chain $1 {
				type filter hook $1 priority $2
				$lines
			}
		}
	EOF
}

# block_client HOOK PRIORITY: drop packets from CLIENT_IP.
block_client()
{
	add_chain "$1" "$2" 'ip saddr 192.0.2.2 drop' 'ip6 saddr 2001:db8:c::2 drop'
}

load_stateful_firewall()
{
	local common=('policy drop'
		'icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept'
		'ct state invalid drop' 'ct state established,related accept')

	add_chain input 0 "${common[@]}" 'ct state new th dport { 22, 80-85 } accept'
	add_chain output 0 "${common[@]}"
	add_chain forward 0 "${common[@]}"
}

# assert_service_works NAME VIP:PORT [OPTION...]
assert_service_works()
{
	assert_clients_succeed tcp "$2" --count 3 --up 20000 --down 20000 "${@:3}"
	assert_clients_succeed udp "$2" --rounds 4 "${@:3}"
}

# assert_client_blocked FAMILY-MODE VIP:PORT
assert_client_blocked()
{
	run_clients tcp "$2" --count 6 --from "${CLIENT_IP[${1%%-*}]}:4000" \
		--timeout 100
	assert_traffic_result timeout=6
	run_clients udp "$2" --timeout 100
	assert_traffic_result timeout=1
}

assert_other_client_works()
{
	assert_service_works "$@" --from "${OTHER_CLIENT_IP[${1%%-*}]}:0"
}

# test_input_rule_blocks_client PRIORITY: rules on the client rewrite the TCP
# flags of its SYNs, to cover the other segment types.
test_input_rule_blocks_client()
{
	add_mode_services
	block_client input "$1"
	load_nft_rules "$CLIENT" <<-EOF
		table inet rewrite_flags {
			chain output {
				type filter hook output priority 0
				tcp sport 4001 tcp flags set ack
				tcp sport 4002 tcp flags set syn | ack
				tcp sport 4003 tcp flags set fin | ack
				tcp sport 4004 tcp flags set rst
				tcp sport 4005 tcp flags set 0
			}
		}
	EOF
	for_each_service assert_client_blocked
	assert_equal "$(sum_json_field packets show)" 0 packets
	for_each_service assert_other_client_works
}

test_forward_policy_drop()
{
	add_mode_services
	add_chain forward 0 'policy drop'
	load_nft_rules "$GATEWAY" <<-EOF
		table inet docker {
			chain postrouting {
				type nat hook postrouting priority srcnat
				oifname front masquerade
			}
		}
	EOF
	for_each_service assert_service_works
}

# Every packet that reaches a backend has passed the input chain.
test_input_chain_sees_every_packet()
{
	add_mode_services
	load_nft_rules "$GATEWAY" <<<'table inet test { counter requests {}; }'
	add_chain input 0 'th dport 81-85 counter name requests' 'ct state invalid drop'
	mute_closed_sockets
	for_each_service open_connections --style idle --up 20000 --down 20000
	for_each_service assert_udp_flow ok=4 --rounds 4
	wait_until assert_all_packets_counted
	block_client input 0
	for_each_service assert_udp_flow timeout=1 --timeout 100
}

assert_all_packets_counted()
{
	[[ $(run_in_netns "$GATEWAY" nft list counter inet test requests) =~ packets\ ([0-9]+) ]] &&
		assert_equal "${BASH_REMATCH[1]}" "$(sum_json_field packets show)" packets
}

# assert_connection_limit NAME ADDR:PORT
assert_connection_limit()
{
	run_clients hold "$2" --count 5 --parallel 1 --style idle </dev/null
	assert_traffic_result ok=3 refused=2
}

# test_connection_limit nft|iptables: at most 3 connections for each port.
test_connection_limit()
{
	local port command limit

	add_mode_services
	for port in 22 {81..85}; do
		echo "-A INPUT -p tcp --dport $port --syn -m connlimit" \
			'--connlimit-above 3 -j REJECT --reject-with tcp-reset' >>"$TMP/$1.rules"
	done
	if [[ $1 == nft ]]; then
		load_nft_rules "$GATEWAY" <<<'table inet test { set counts {
			typeof meta nfproto . tcp dport; flags dynamic; }; }'
		limit='add @counts { meta nfproto . tcp dport ct count over 3 }'
		add_chain input 0 "tcp flags syn $limit reject with tcp reset"
	else
		for command in iptables-legacy ip6tables-legacy; do
			defer run_in_netns "$GATEWAY" $command -F
			printf '%s\n' '*filter' "$(<"$TMP/$1.rules")" COMMIT |
				run_in_netns "$GATEWAY" $command-restore
		done
	fi
	assert_connection_limit local "${VIP[4]}:22"
	for_each_service assert_connection_limit
}

test_new_flows_option_bypasses_input()
{
	add_mode_services 'firewall: new-flows'
	for_each_service open_connections --count 3 --style idle
	for_each_service assert_udp_flow ok=4 --rounds 4
	block_client input 0
	for_each_service assert_connections_alive
	for_each_service assert_udp_flow ok=1
	run_ringlb flow flush client 192.0.2.2/32 >/dev/null
	run_ringlb flow flush client 2001:db8:c::/64 >/dev/null
	for_each_service assert_udp_flow timeout=1 --timeout 100
	assert_flow_count 0
}

test_raw_rule_blocks_live_flows()
{
	add_mode_services
	for_each_service assert_udp_flow ok=4 --rounds 4
	block_client prerouting raw
	for_each_service assert_udp_flow timeout=1 --timeout 100
	run_in_netns "$GATEWAY" nft flush ruleset
	for_each_service assert_udp_flow ok=1
}

# A closed flow does not bypass the firewall: the next SYN from its port
# traverses the input hook again.
test_reused_port_traverses_input()
{
	local tcp_arguments=(tcp "${VIP[$1]}:80" --from "${CLIENT_IP[$1]}:$((RANDOM + 2000))")
	local before

	add_service web tcp "$1" "$2"
	assert_clients_succeed "${tcp_arguments[@]}"
	wait_until assert_flow_count 0
	block_client input 0
	add_packet_counter syns "$ROUTER" back 'meta l4proto != { icmp, icmpv6 }'
	before=$(get_packet_count syns "$ROUTER")
	wait_until assert_connect_timeout "${tcp_arguments[@]}"
	assert_equal "$(get_packet_count syns "$ROUTER")" "$before" "packets to the backends"
}

assert_connect_timeout()
{
	run_clients "$@" --timeout 200 && assert_traffic_result timeout
}

# Count packets with a backend's source address on the clients' side.
add_leak_counters()
{
	add_packet_counter leak4 "$ROUTER" front 'ip saddr 10.1.0.0/24'
	add_packet_counter leak6 "$ROUTER" front 'ip6 saddr fd00:1::/64'
}

assert_no_address_leak()
{
	assert_equal "$(get_packet_count leak4 "$ROUTER") $(get_packet_count leak6 \
		"$ROUTER")" '0 0' leaks
}

test_stateful_firewall()
{
	local max

	add_mode_services
	load_stateful_firewall
	add_leak_counters
	for_each_service open_connections --count 3 --interval 200
	run_in_netns "$GATEWAY" conntrack -F 2>/dev/null
	for_each_service assert_connections_alive

	# The table is then full of entries that conntrack cannot evict.
	for_each_service close_connections
	for_each_service open_connections --count 3 --style idle
	run_in_netns "$GATEWAY" conntrack -F 2>/dev/null
	open_connections local_server "${VIP[4]}:22" --count 4 --style idle
	max=$(</proc/sys/net/netfilter/nf_conntrack_max)
	defer sysctl -w "net.netfilter.nf_conntrack_max=$max"
	sysctl -qw net.netfilter.nf_conntrack_max=4
	run_clients tcp "${VIP[4]}:22" --timeout 200
	assert_traffic_result timeout
	for_each_service assert_connections_alive
	sysctl -qw "net.netfilter.nf_conntrack_max=$max"
	# A DSR flow's entry may have been evicted, and a FIN without one is invalid.
	for_each_service assert_connections_alive

	for_each_service close_connections
	wait_until assert_flow_count 0
	for_each_service assert_service_works
	# An entry has the VIP, and a reply creates none of its own.
	assert_fails run_in_netns "$GATEWAY" \
		grep -E '=(10\.1\.0|fd00:0001).*port=8[1-5] ' /proc/net/nf_conntrack
	assert_no_address_leak
}

# test_installed_ruleset ufw|firewalld|docker: the ruleset is loaded while
# connections are open. It must admit those, and new ones.
test_installed_ruleset()
{
	local file

	add_mode_services
	for_each_service open_connections --style idle
	defer run_in_netns "$GATEWAY" nft flush ruleset
	for file in "$DATA/rulesets/$1".*; do
		case $file in
		*.nft) run_in_netns "$GATEWAY" nft -f "$file" ;;
		*) run_in_netns "$GATEWAY" "${file##*.}-nft-restore" "$file" ;;
		esac
	done
	for_each_service assert_connections_alive
	for_each_service assert_service_works
}

assert_fragments_forwarded()
{
	wait_until assert_clients_succeed udp "$2" --timeout 2000 4000 200 200 60000
}

assert_download_succeeds()
{
	flush_pmtu_cache "${BACKEND_NS[1]}"
	assert_clients_succeed tcp "$2" --down 50000
}

# conntrack classifies these ICMP errors and fragments as invalid, or as
# unrelated to any tracked connection.
test_stateful_errors_and_fragments()
{
	BACKENDS=1 add_mode_services
	load_stateful_firewall
	flush_pmtu_cache "$CLIENT"
	for_each_service assert_fragments_forwarded
	add_route "$ROUTER" "${CLIENT_IP[4]}" dev client mtu lock 1280
	add_route "$ROUTER" "${CLIENT_IP[6]}" dev client mtu lock 1280
	for_each_service assert_download_succeeds
}

assert_no_backend_connection()
{
	assert_equal "$(run_in_netns "${BACKEND_NS[1]}" ss -Htn state established)" '' sockets
}

# An idle connection ends at both ends, though neither sends anything.
test_deletion_resets_idle_connections()
{
	BACKENDS=1 add_mode_services
	load_stateful_firewall
	for_each_service open_connections --count 2 --style idle
	run_ringlb apply "$DATA/no-services.yaml" >/dev/null
	wait_until assert_no_backend_connection
	assert_equal "$(run_in_netns "$CLIENT" ss -Htn state established)" '' sockets
}

test_stateful_rejections()
{
	BACKENDS=1 add_service web tcp "$1" nat
	BACKENDS='' add_service dns udp "$1" nat
	load_stateful_firewall
	open_connections open "${VIP[$1]}:80" --style idle
	run_ringlb backend del web "$(get_backend_endpoint "$1" nat 1)"
	probe_connections open
	assert_traffic_result reset
	run_clients tcp "${VIP[$1]}:80"
	assert_traffic_result refused
	run_clients udp "${VIP[$1]}:80"
	assert_traffic_result refused
}

test_dnat_to_vip_is_rejected()
{
	local before

	before=$(get_drop_count translated)
	add_service web tcp "$1" nat
	load_nft_rules "$GATEWAY" <<-EOF
		table inet test {
			chain prerouting {
				type nat hook prerouting priority dstnat
				tcp dport 99 dnat ip${1/4/} to ${VIP[$1]}:80
			}
		}
	EOF
	run_clients tcp "${VIP[$1]}:99"
	assert_traffic_result refused
	(($(get_drop_count translated) > before))
	assert_clients_succeed tcp "${VIP[$1]}:80"
}

test_other_traffic_is_unaffected()
{
	local backend netns

	backend=$(get_backend_ip "$1" 1)
	add_service web tcp "$1" "$2"
	open_connections open "${VIP[$1]}:80" --count 8 --style idle
	assert_clients_succeed tcp "${VIP[$1]}:22"
	assert_traffic_result gateway
	assert_clients_succeed udp "${VIP[$1]}:22" 200 4000
	run_clients udp "${VIP[$1]}:80"
	assert_traffic_result refused
	run_in_netns "$CLIENT" ping -qc1 "$(strip_brackets "${VIP[$1]}")" >/dev/null
	for netns in "$CLIENT" "$GATEWAY"; do
		CLIENT_NETNS=$netns assert_clients_succeed tcp "$backend:8080"
		CLIENT_NETNS=$netns assert_clients_succeed udp "$backend:8080" 200 4000
	done
	assert_flow_count 8
}

add_case --shard test_input_rule_blocks_client 0
add_case --shard test_input_rule_blocks_client 1000000
add_case test_forward_policy_drop
add_case test_input_chain_sees_every_packet
add_case test_connection_limit nft
add_case test_new_flows_option_bypasses_input
add_case test_raw_rule_blocks_live_flows
add_mode_cases --shard test_reused_port_traverses_input nat direct
add_case test_stateful_firewall
add_case --on=6.12 test_installed_ruleset ufw
add_case --on=6.12 test_installed_ruleset firewalld
add_case --on=6.1 test_installed_ruleset docker
add_case test_stateful_errors_and_fragments
add_case test_deletion_resets_idle_connections
add_family_cases --shard test_stateful_rejections
add_family_cases --shard test_dnat_to_vip_is_rejected
add_mode_cases --shard test_other_traffic_is_unaffected nat full-nat
# The filter table of iptables cannot be removed again, so this case is last.
add_case --on=6.12 test_connection_limit iptables
run_cases "$@"
