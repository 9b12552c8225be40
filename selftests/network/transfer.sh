#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Data passes through every mode intact, with every offload setting.
#
#	CLIENT -- ROUTER -- GATEWAY -- b1		(see lib/sh/topology.sh)
#
# veth accepts a CHECKSUM_PARTIAL packet without verification. Transmit offload
# is therefore off on the router's ports: they complete each checksum from the
# gateway's partial sum, and the hosts verify the result.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

setup()
{
	TRANSFER_BYTES=$(select_size 20000000 500000)
	create_topology 1
	echo on >"$TMP/offloads"
	set_device_features "$ROUTER" client tx off
	set_device_features "$ROUTER" b1 tx off
}

# set_device_features NAMESPACE DEVICE FEATURE on|off...
set_device_features()
{
	run_in_netns "$1" ethtool -K "${@:2}" >/dev/null
}

# set_offloads on|off|gro|gro-list: select the packets that the gateway receives
# and may send.
#	on	 GSO packets with partial checksums, in both directions
#	off	 single packets with complete checksums, in both directions
#	gro	 single packets, which the gateway merges with GRO
#	gro-list the same, with fraglist GRO
set_offloads()
{
	local device in=off out=on gro=on list=off

	[[ $1 != "$(<"$TMP/offloads")" ]] || return 0
	case $1 in
	on) in=on gro=off ;;
	off) out=off gro=off ;;
	gro-list) list=on ;;
	esac
	for device in front back; do
		set_device_features "$ROUTER" $device tx $in
		set_device_features "$GATEWAY" $device tx $out gro $gro \
			rx-udp-gro-forwarding $gro rx-gro-list $list
	done
	echo "$1" >"$TMP/offloads"
}

# TCP retransmission hides wrong checksums, so check the hosts' counters.
assert_no_checksum_errors()
{
	local netns

	for netns in "$CLIENT" "${BACKEND_NS[1]}"; do
		assert_equal "$(run_in_netns "$netns" nstat -asz '*CsumErrors' |
			awk '!/^#/ { n += $2 } END { print n }')" 0 \
			"checksum errors in $netns"
	done
}

# assert_transfer_intact FAMILY MODE TRANSFER_BYTES
assert_transfer_intact()
{
	local vip=${VIP[$1]}:80

	flush_pmtu_cache "$CLIENT"
	add_service web tcp "$1" "$2"
	add_service dns udp "$1" "$2"
	assert_clients_succeed tcp "$vip" --up "$3" --down "$3" --timeout 120000
	assert_clients_succeed udp "$vip" 1 2 3 200 201 1300
	assert_clients_succeed udp "$vip" --size 1001 --segments 8 --rounds 5
	(($1 == 6)) || assert_clients_succeed udp "$vip" --no-checksum --rounds 5
	assert_no_checksum_errors
}

# test_bulk_transfer OFFLOADS FAMILY MODE
test_bulk_transfer()
{
	set_offloads "$1"
	if [[ $1 == gro* ]]; then
		assert_transfer_intact "$2" "$3" $((TRANSFER_BYTES / 10))
	else
		assert_transfer_intact "$2" "$3" "$TRANSFER_BYTES"
	fi
}

# test_mixed_families OFFLOADS FAMILY MODE: the tunnel's outer header has the
# other family.
test_mixed_families()
{
	set_offloads "$1"
	OUTER_FAMILY=$((10 - $2)) assert_transfer_intact "$2" "$3" $((TRANSFER_BYTES / 10))
}

# A packet socket gets a clone of each packet, which the gateway must not
# modify.
test_packet_capture()
{
	local file=$TMP/capture.$1.$2 expected

	set_offloads on
	spawn_in_netns "$GATEWAY" tcpdump -Z root -lnqt -Q in \
		--immediate-mode -s 128 -i any 'tcp or udp' >"$file" 2>"$file.log"
	wait_until grep -q listening "$file.log"
	assert_transfer_intact "$1" "$2" $((TRANSFER_BYTES / 10))
	expected="$(strip_brackets "${CLIENT_IP[$1]}")\.[0-9]+ > $(strip_brackets \
		"${VIP[$1]}")\.80:"
	wait_until grep -Eq "^front.* $expected UDP" "$file"
	assert_fails grep -Ev "$expected|^back|^$" "$file"
}

test_gue_ports()
{
	local backend=${BACKEND_NS[1]} ports

	ip -netns "$backend" "-$1" fou add port 7000 gue
	defer ip -netns "$backend" "-$1" fou del port 7000
	add_service web tcp "$1" gue gue-port 7000
	load_nft_rules "$backend" <<-EOF
		table inet gue {
			set ports { type inet_service; flags dynamic; }
			chain input {
				type filter hook input priority 0
				udp dport 6080 drop
				udp dport 7000 add @ports { udp sport }
			}
		}
	EOF
	assert_clients_succeed tcp "${VIP[$1]}:80" --count 30
	ports=$(run_in_netns "$backend" nft -j list set inet gue ports |
		jq '.nftables[1].set.elem | length')
	((ports > 25 && ports <= 30)) ||
		report_failure "expected 26 to 30 GUE source ports for 30 flows, actual $ports"
}

for offloads in on off gro gro-list; do
	add_mode_cases --shard test_bulk_transfer/$offloads
	[[ $offloads == gro-list ]] ||
		add_mode_cases --shard test_mixed_families/$offloads ipip gue
done
add_case test_bulk_transfer gro-list 4 gue # segments a fraglist packet
add_mode_cases --shard test_packet_capture
add_family_cases --shard test_gue_ports
run_cases "$@"
