#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ringlb import" against the module and the real ipvsadm and keepalived.
# cli/import.sh tests the parsers.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"
# shellcheck source=../lib/sh/import.sh
source "$(dirname "$0")/../lib/sh/import.sh"

setup()
{
	modprobe -a ip_vs ip_vs_rr ip_vs_wrr ip_vs_sh ip_vs_mh
	create_topology 3
	set_sysctls "$GATEWAY" net.ipv4.ip_forward=1 \
		net.ipv6.conf.all.forwarding=1 net.ipv4.vs.expire_nodest_conn=1
}

run_ipvsadm()
{
	run_in_netns "$GATEWAY" ipvsadm "$@"
}

clear_ipvs_and_ringlb()
{
	run_ipvsadm -C
	run_ringlb apply - <<<'services: []'
}

# cli/import.sh checks that these files are the output of the import.
test_samples_apply()
{
	local format

	defer_clear_services
	for format in ipvsadm keepalived; do
		run_ringlb apply "$SAMPLES/$format.yaml"
		run_ringlb save | diff -u "$SAMPLES/$format.yaml" -
	done
}

# The sample is the exact output of "ipvsadm -Sn", and the output with host and
# port names imports to the same services.
test_ipvsadm_save()
{
	defer clear_ipvs_and_ringlb
	run_ipvsadm -R <"$SAMPLES/ipvsadm.txt"
	run_ipvsadm -Sn | diff -u "$SAMPLES/ipvsadm.txt" -

	printf '%s\n' '203.0.113.10 www.example.org' '10.1.0.2 web-1' \
		'2001:db8::10 www.example.org' >"$TMP/hosts"
	mount --bind "$TMP/hosts" /etc/hosts
	defer umount /etc/hosts
	run_ipvsadm -S >"$TMP/named"
	assert_contains "$(<"$TMP/named")" '-t www.example.org:http -r web-1:http-alt'
	ringlb import ipvsadm "$TMP/named" 2>"$TMP/notes" |
		diff -u "$SAMPLES/ipvsadm.yaml" -
	grep -q 'named:2: web-1: .*10\.1\.0\.2' "$TMP/notes"

	echo '203.0.113.99 www.example.org' >>"$TMP/hosts"
	RESOLV_MULTI=on assert_import_error ipvsadm 1 'www.example.org&addresses' "$(<"$TMP/named")"
}

# assert_clients_served FAMILY: b2 has weight 0, and all UDP flows of one client
# address reach one backend.
assert_clients_served()
{
	assert_clients_succeed tcp "${VIP[$1]}:80" --count 60
	assert_traffic_result b1 b2=0 b3
	assert_clients_succeed udp "${VIP[$1]}:80" --count 10 --rounds 2 \
		--from "${CLIENT_IP[$1]}:5000"
	[[ $TRAFFIC_SUMMARY == *b[13]=20* ]] ||
		report_failure "one client reached several backends: $TRAFFIC_SUMMARY"
}

test_migration_from_ipvs()
{
	local -A methods=([nat]=-m [direct]=-g [ipip]=-i
		[gue]='-i --tun-type gue --tun-port 6080')
	local vip=${VIP[$1]}:80 i real_server

	defer clear_ipvs_and_ringlb
	{
		echo "-A -t $vip -s wrr"
		echo "-A -u $vip -s rr -p 60"
		for i in 1 2 3; do
			real_server="-r $(get_backend_endpoint "$1" "$2" "$i") ${methods[$2]}"
			printf '%s\n' "-a "{-t,-u}" $vip $real_server -w $((i % 2 * i))"
		done
	} | run_ipvsadm -R
	assert_clients_served "$1"

	run_ipvsadm -Sn | ringlb import ipvsadm - 2>/dev/null | run_ringlb apply -
	run_ipvsadm -C
	assert_clients_served "$1"
	assert_equal "$(query_json '[.services[] | [.mode, (.backends[] | .weight,
		.admitted > 0)] | join(" ")][0]' show)" "$2 1 true 0 false 3 true"
}

assert_real_server_count()
{
	assert_equal "$(run_ipvsadm -Sn | grep -c ^-a)" "$1"
}

list_imported_addresses()
{
	ringlb import "$@" 2>/dev/null | grep -E 'address|mode|hash|port'
}

# keepalived and the importer derive the same services from one file.
test_same_table_as_keepalived()
{
	enter_sample_copy '/sorry_server/d'
	defer clear_ipvs_and_ringlb
	sed -i '/^global_defs/,/^}/d; /^vrrp_instance/,/^}/d' keepalived.conf
	sed -i 's/delay_loop.*/warmup 3600/; s/protocol [TUt]/warmup 3600\n&/' \
		keepalived.conf conf.d/*.conf
	spawn_in_netns "$GATEWAY" keepalived -nC -i main \
		-f "$PWD/keepalived.conf" -p "$TMP/pid" -c "$TMP/pid.check"
	wait_until assert_real_server_count 14
	diff -u <(run_ipvsadm -Sn | list_imported_addresses ipvsadm - | grep -v check:) \
		<(list_imported_addresses keepalived keepalived.conf config-id main |
			grep -v check:)
}

add_case test_samples_apply
add_case test_ipvsadm_save
add_case test_migration_from_ipvs 4 nat
add_case test_migration_from_ipvs 6 nat
add_case test_migration_from_ipvs 4 direct
add_case test_migration_from_ipvs 6 ipip
add_case test_migration_from_ipvs 4 gue
add_case test_same_table_as_keepalived
run_cases "$@"
