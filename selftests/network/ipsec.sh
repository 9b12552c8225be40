#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Packets that match an IPsec policy are neither sent nor accepted in cleartext.
#
#	CLIENT -- ROUTER -- GATEWAY -- b1		(see lib/sh/topology.sh)
#	     \=== ESP ====/      \= ESP =/

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

CIPHER="aead rfc4106(gcm(aes)) 0x$(printf %040d 1) 128"

setup()
{
	modprobe -a xfrm_user esp4 esp6
	create_topology 1
}

# run_xfrm_batch NAMESPACE: run the "ip xfrm" commands on standard input. All
# policies and states are flushed when the case ends.
run_xfrm_batch()
{
	defer flush_xfrm "$1"
	sed 's/^/xfrm /; s/[][]//g' | run_ip_batch "$1"
}

flush_xfrm()
{
	printf 'xfrm %s flush\n' policy state | run_ip_batch "$1"
}

# configure_esp NAMESPACE1 ADDRESS1 NAMESPACE2 ADDRESS2 ESP_MODE
# REQUEST_SELECTOR REPLY_SELECTOR: require ESP between two hosts. Requests go
# from the first to the second.
configure_esp()
{
	local request_sa="src $2 dst $4 proto esp" reply_sa="src $4 dst $2 proto esp"

	run_xfrm_batch "$1" <<-EOF
		state add $request_sa spi 1 mode $5 $CIPHER
		state add $reply_sa spi 2 mode $5 $CIPHER
		policy add $6 dir out tmpl $request_sa mode $5
		policy add $7 dir in tmpl $reply_sa mode $5
		policy add $7 dir fwd tmpl $reply_sa mode $5
	EOF
	run_xfrm_batch "$3" <<-EOF
		state add $request_sa spi 1 mode $5 $CIPHER
		state add $reply_sa spi 2 mode $5 $CIPHER
		policy add $7 dir out tmpl $reply_sa mode $5
		policy add $6 dir in tmpl $request_sa mode $5
		policy add $6 dir fwd tmpl $request_sa mode $5
	EOF
}

# set_backend_selectors FAMILY MODE PROTOCOL: set REQUEST_SELECTOR and
# REPLY_SELECTOR to match the packets between the gateway and the backend.
set_backend_selectors()
{
	local source=${GATEWAY_IP[$1]} backend out=$3 in=$3

	backend=$(get_backend_ip "$1" 1)
	case $2 in
	nat) source=${CLIENT_IP[$1]} ;;&
	*nat) out="$3 dport 8080" in="$3 sport 8080" ;;
	ipip) out=$(($1 == 4 ? 4 : 41)) in=$out ;;
	gue) out='udp dport 6080' in='udp sport 6080' ;;
	esac
	REQUEST_SELECTOR="src $source dst $backend proto $out"
	REPLY_SELECTOR="src $backend dst $source proto $in"
}

# set_client_selectors FAMILY PROTOCOL: likewise, between the client and the
# VIP.
set_client_selectors()
{
	REQUEST_SELECTOR="src ${CLIENT_IP[$1]} dst ${VIP[$1]} proto $2 dport 80"
	REPLY_SELECTOR="src ${VIP[$1]} dst ${CLIENT_IP[$1]} proto $2 sport 80"
}

# assert_only_esp DEVICE FAMILY: the established connections and a new one work,
# and the router's DEVICE receives no cleartext.
assert_only_esp()
{
	add_packet_counter cleartext "$ROUTER" "$1" 'meta l4proto != { esp, icmp, icmpv6 }'
	flush_pmtu_cache "$CLIENT" "${BACKEND_NS[1]}"
	assert_connections_alive established
	assert_clients_succeed tcp "${VIP[$2]}:80" --up 100000 --down 100000
	assert_equal "$(get_packet_count cleartext "$ROUTER")" 0 "cleartext packets"
}

# test_esp_to_client FAMILY MODE transport|tunnel
test_esp_to_client()
{
	add_service web tcp "$1" "$2"
	open_connections established "${VIP[$1]}:80" --count 2 --style idle
	set_client_selectors "$1" tcp
	configure_esp "$CLIENT" "${CLIENT_IP[$1]}" "$GATEWAY" "${VIP[$1]}" "$3" \
		"$REQUEST_SELECTOR" "$REPLY_SELECTOR"
	assert_only_esp front "$1"
}

test_esp_to_backend()
{
	local mode=transport

	[[ $2 != nat ]] || mode=tunnel
	add_service web tcp "$1" "$2"
	open_connections established "${VIP[$1]}:80" --count 2 --style idle
	set_backend_selectors "$1" "$2" tcp
	configure_esp "$GATEWAY" "${GATEWAY_IP[$1]}" "${BACKEND_NS[1]}" \
		"$(get_backend_ip "$1" 1)" $mode "$REQUEST_SELECTOR" "$REPLY_SELECTOR"
	assert_only_esp back "$1"
}

# assert_policy_blocks FAMILY SELECTOR DIRECTION...: a policy on the gateway
# alone, with no security association, blocks a live flow and a new one.
assert_policy_blocks()
{
	local udp_arguments=(udp "${VIP[$1]}:80" --from "${CLIENT_IP[$1]}:4000") direction

	assert_clients_succeed "${udp_arguments[@]}" --rounds 4
	run_xfrm_batch "$GATEWAY" < <(for direction in "${@:3}"; do
		echo "policy add $2 dir $direction tmpl proto esp"
	done)
	run_clients "${udp_arguments[@]}" --count 2 --timeout 100
	[[ ${TRAFFIC_RESULT[ok]} == 0 ]] || report_failure "cleartext passed the policy $2 dir $3"
	flush_xfrm "$GATEWAY"
	run_ringlb flow flush >/dev/null
}

test_cleartext_is_dropped()
{
	add_service dns udp "$1" "$2"
	set_client_selectors "$1" udp
	assert_policy_blocks "$1" "$REQUEST_SELECTOR" in
	! is_nat_mode "$2" || assert_policy_blocks "$1" "$REPLY_SELECTOR" out
	[[ $2 != direct ]] || return 0
	set_backend_selectors "$1" "$2" udp
	assert_policy_blocks "$1" "$REQUEST_SELECTOR" out
	! is_nat_mode "$2" || assert_policy_blocks "$1" "$REPLY_SELECTOR" in fwd
}

for mode in nat full-nat; do
	add_family_cases --shard test_esp_to_client $mode transport
	add_family_cases --shard test_esp_to_client $mode tunnel
done
add_mode_cases --shard test_esp_to_backend nat full-nat ipip gue
add_mode_cases --shard test_cleartext_is_dropped
run_cases "$@"
