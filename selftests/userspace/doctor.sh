#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ringlb doctor": each case causes a finding, and then applies the suggested
# fix.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

RELEASE=$(uname -r)

setup()
{
	create_topology 2
}

# assert_findings [ID...]: doctor reports exactly these findings. A trailing "?"
# marks a warning or a note. The JSON output is left in REPORT.
# Drop counters outlast a case, so a "drop-" finding counts only if it is an ID.
assert_findings()
{
	local finding='"id": *"([^"]*)", *"severity": *"(.)(.*)'
	local status=0 expected_status=0 id rest found=()

	for id; do
		[[ $id == *'?' ]] || expected_status=2
	done
	REPORT=$(run_ringlb --json doctor) || status=$?
	rest=$REPORT
	while [[ $rest =~ $finding ]]; do
		id=${BASH_REMATCH[1]}
		[[ ${BASH_REMATCH[2]} == p ]] || id+='?'
		rest=${BASH_REMATCH[3]}
		[[ $id == drop-* && " $* " != *" $id "* ]] || found+=("$id")
	done
	assert_equal "${found[*]}" "$*" "findings in $REPORT" &&
		assert_equal $status $expected_status status
}

# assert_report_contains SUBSTRING...
assert_report_contains()
{
	assert_contains "$REPORT" "$@"
}

# Run the quoted command in the first fix of REPORT.
run_suggested_fix()
{
	local command fix=${REPORT#*\"fix\":*\'}

	read -ra command <<<"${fix%%\'*}"
	run_in_netns "$GATEWAY" "${command[@]}"
}

run_gateway_ip()
{
	ip -netns "$GATEWAY" "$@"
}

# load_firewall FAMILY: replace the ruleset with table "t", whose body is on
# standard input, until the case ends.
load_firewall()
{
	defer run_in_netns "$GATEWAY" nft flush ruleset
	run_in_netns "$GATEWAY" nft "flush ruleset; table $1 t { $(cat)
	}"
}

test_healthy()
{
	local before

	add_service web tcp 4 nat
	add_service web6 tcp 6 direct
	add_service dns udp 4 full-nat
	assert_clients_succeed tcp "${VIP[4]}:80" --count 5
	assert_clients_succeed udp "${VIP[4]}:80" --count 5
	before=$(run_ringlb save && cut -d' ' -f1 /proc/modules)
	assert_findings
	assert_contains "$(run_ringlb doctor)" '3 services'
	assert_equal "$(run_ringlb save && cut -d' ' -f1 /proc/modules)" "$before"
}

test_vip_not_local()
{
	add_service web tcp "$1" nat
	run_gateway_ip address del "$(strip_brackets "${VIP[$1]}")" dev lo 2>/dev/null
	assert_findings vip-not-local
	assert_contains "$(run_ringlb doctor || true)" "problem: web: " \
		"$(strip_brackets "${VIP[$1]}")"
	run_suggested_fix
	wait_until assert_findings
	assert_clients_succeed tcp "${VIP[$1]}:80"
}

test_vrf()
{
	run_gateway_ip link add red up type vrf table 7
	defer run_gateway_ip link del red
	VIP[4]=203.0.113.77
	add_service web tcp 4 nat vrf red
	run_gateway_ip route add unreachable default table 7
	assert_findings vip-not-local no-route
	run_suggested_fix
	run_gateway_ip route add 10.1.0.0/24 dev back table 7
	assert_findings 'no-client-route?'
	run_gateway_ip link del red
	assert_findings no-vrf
}

test_no_route()
{
	local backend

	add_service web tcp "$1" nat
	backend=$(get_backend_ip "$1" 2)
	run_gateway_ip route add unreachable "$(strip_brackets "$backend")"
	assert_findings no-route
	assert_report_contains "$backend:8080"
	run_gateway_ip route del "$(strip_brackets "$backend")"
	assert_findings
}

test_not_on_link()
{
	add_service web tcp "$1" direct
	run_ringlb backend add web "${CLIENT_IP[$1]}"
	run_ringlb backend add web "${OTHER_CLIENT_IP[$1]}"
	assert_findings not-on-link
	assert_report_contains "${CLIENT_IP[$1]}:80" "1 more"
	run_ringlb service set web mode ipip
	assert_findings
}

# Two services have the same two backends.
test_neighbour_table()
{
	local threshold=net.ipv$1.neigh.default.gc_thresh3

	add_service web tcp "$1" nat
	add_service dns udp "$1" nat
	defer sysctl -qw "$threshold=$(sysctl -n "$threshold")"
	sysctl -qw "$threshold=2"
	assert_findings 'neighbour-table?'
	sysctl -qw "$threshold=1"
	assert_findings neighbour-table
	assert_report_contains "2 IPv$1 backends" "$threshold=4"
	sysctl -qw "$threshold=4"
	assert_findings
}

# Replies to a client on the backends' subnet bypass the gateway.
test_same_subnet()
{
	BACKENDS=1 add_service web tcp "$1" nat
	add_backend_host 3
	assert_clients_succeed tcp "${VIP[$1]}:80"
	CLIENT_NETNS=${BACKEND_NS[3]} run_clients tcp "${VIP[$1]}:80" --timeout 500 \
		--from "$(get_backend_ip "$1" 3):4000"
	assert_traffic_result ok=0
	wait_until assert_findings no-replies
	assert_report_contains "1 flow" "$(get_backend_ip "$1" 3):4000"
	run_suggested_fix
	CLIENT_NETNS=${BACKEND_NS[3]} assert_clients_succeed tcp "${VIP[$1]}:80"
	assert_findings
	ip -netns "$ROUTER" link del b3
}

test_backend_as_own_client()
{
	add_backend_host 4
	start_server "${BACKEND_NS[4]}" b4 8080
	BACKENDS=4 add_service web tcp "$1" nat
	CLIENT_NETNS=${BACKEND_NS[4]} run_clients tcp "${VIP[$1]}:80" --timeout 500
	assert_traffic_result ok=0
	wait_until assert_findings no-replies
	run_suggested_fix
	CLIENT_NETNS=${BACKEND_NS[4]} assert_clients_succeed tcp "${VIP[$1]}:80"
	assert_findings
	ip -netns "$ROUTER" link del b4
}

test_unreplied_udp()
{
	BACKENDS=1 add_service log udp 4 nat
	ip -netns "${BACKEND_NS[1]}" route add blackhole "${CLIENT_IP[4]}"
	defer ip -netns "${BACKEND_NS[1]}" route del "${CLIENT_IP[4]}"
	run_clients udp "${VIP[4]}:80" --count 5 --timeout 200
	wait_until assert_findings 'no-replies?'
	run_ringlb flow flush >/dev/null
	assert_findings
}

test_ipvs()
{
	modprobe -a ip_vs ip_vs_rr
	add_service web tcp "$1" nat
	defer run_in_netns "$GATEWAY" ipvsadm -C
	printf -- '-A %s -s rr\n' "-u ${VIP[$1]}:80" "-t ${VIP[$1]}:81" \
		"-t ${VIP[$1]}:80" | run_in_netns "$GATEWAY" ipvsadm -R
	run_clients tcp "${VIP[$1]}:80" --timeout 1000
	assert_traffic_result ok=0
	assert_findings ipvs
	run_suggested_fix
	assert_findings
	assert_clients_succeed tcp "${VIP[$1]}:80"
}

# check_prerouting_rule RULE [FINDING]
check_prerouting_rule()
{
	load_firewall inet <<-EOF
		set ports { type inet_service; flags interval; elements = { 70-90 }; }
		chain published { tcp dport 80 redirect; }
		chain pre { type nat hook prerouting priority dstnat; $1; }
	EOF
	assert_findings "${@:2}"
}

test_dnat()
{
	add_service web tcp 4 nat
	check_prerouting_rule 'ip daddr 203.0.113.0/24 tcp dport @ports redirect' dnat
	assert_report_contains 'inet t pre'
	check_prerouting_rule 'fib daddr type local iifname != docker0 jump published' 'dnat?'
	check_prerouting_rule 'ip daddr 203.0.113.10 return; jump published'
	check_prerouting_rule 'ip daddr 203.0.114.0/24 redirect; udp dport 80 redirect
		tcp dport != { 22, 80 } redirect; ip6 daddr ::/0 redirect'
}

# The rule matches another port, so only the drop counter shows that it
# redirects to a service.
test_translated()
{
	add_netns GATEWAY
	run_ip_batch "$GATEWAY" <<-EOF
		link set lo up
		link add eth0 up type veth peer side netns $CLIENT
		address add 10.9.0.1/24 dev eth0
		route add default via 10.9.0.2
	EOF
	run_ip_batch "$CLIENT" <<-EOF
		link set side up
		address add 10.9.0.2/24 dev side
	EOF
	run_ringlb service add web tcp 10.9.0.1:80
	run_ringlb backend add web 10.9.0.3
	load_firewall ip <<<'chain pre { type nat hook prerouting priority dstnat;
		tcp dport 81 redirect to :80; }'
	assert_findings
	run_clients tcp 10.9.0.1:81
	assert_findings 'translated?'
}

# check_input_rules POLICY RULES [FINDING...]
check_input_rules()
{
	load_firewall inet <<-EOF
		chain other { tcp flags & (syn | ack) != syn ct state new drop; }
		chain in { type filter hook input priority 0; policy $1
			meta l4proto ipv6-icmp accept
			iif lo accept; ct state established,related accept; $2; }
	EOF
	assert_findings "${@:3}"
}

# assert_pickup yes|no: whether a connection survives the deletion of its flow
# and its conntrack entry, as when it moves to another gateway.
assert_pickup()
{
	open_connections one "${VIP[4]}:80" --style idle --timeout 3000
	run_ringlb flow flush >/dev/null
	run_in_netns "$GATEWAY" conntrack -F 2>/dev/null
	if [[ $1 == yes ]]; then
		wait_until assert_connections_alive one
	else
		assert_fails assert_connections_alive one 2>/dev/null
	fi
	close_connections one
}

test_pickup()
{
	add_service web tcp 4 direct
	check_input_rules drop 'ct state invalid drop; tcp dport { 22, 80 } accept'
	assert_pickup yes
	check_input_rules accept 'jump other' 'pickup?'
	assert_report_contains 'inet t other'
	assert_pickup no
	check_input_rules accept 'ip daddr 203.0.113.10 tcp dport 80 accept; jump other'
	assert_pickup yes
	check_input_rules drop 'tcp dport 80 tcp flags syn accept' 'pickup?'
	assert_report_contains policy 'inet t in'
	check_input_rules accept 'tcp dport 80 tcp flags syn accept; reject' 'pickup?'
	check_input_rules drop 'tcp dport 22 jump other; tcp dport 80 accept'
	check_input_rules drop 'ip saddr 192.0.2.0/24 accept; tcp flags == 0 drop' 'blocked?'
}

test_blocked_port()
{
	local rule

	add_service web tcp "$1" nat
	check_input_rules drop 'tcp dport 22 accept; udp dport 80 accept' blocked
	assert_report_contains 'policy of chain inet t in'
	run_clients tcp "${VIP[$1]}:80" --timeout 300
	assert_traffic_result ok=0
	rule=${REPORT#*add the rule \'}
	run_in_netns "$GATEWAY" nft add rule inet t in "${rule%%\'*}"
	assert_findings
	assert_clients_succeed tcp "${VIP[$1]}:80"
}

# add_port_services PORT...: a TCP service named pPORT for each PORT.
add_port_services()
{
	local port

	defer_clear_services
	for port; do
		echo "- {name: p$port, protocol: tcp, address: '${VIP[4]}:$port'," \
			"backends: [{address: 10.1.0.11}]}"
	done | cat <(echo services:) - | run_ringlb apply -
}

# Each service meets a different case in one ruleset.
test_blocking_rules()
{
	add_port_services {81..87}
	load_firewall inet <<-EOF
		chain wan { ip saddr 192.0.2.3 drop; tcp dport { 81, 85-87 } accept; }
		chain lan { tcp dport 82 accept; }
		map zones { type ifname : verdict; elements = { front : jump wan, back : jump lan }; }
		chain in {
			type filter hook input priority 0
			ct status dnat accept
			iifname vmap @zones
			tcp dport 83 ct state new accept
			reject
		}
		chain post {
			type filter hook postrouting priority 0
			oifname back ip daddr 10.1.0.11 tcp dport 85 drop
			oifname "fr*" ip saddr 203.0.113.10 tcp sport 86 drop
			oifname front tcp dport 87 drop
		}
	EOF
	assert_findings blocked blocked blocked blocked
	assert_equal "$(jq -r '.findings[] | select(.id == "blocked") |
		.service + (.message | sub(".* drops"; ""))' <<<"$REPORT")" "\
p83 the service's established flows
p84 the service's new flows
p85 packets to a backend
p86 the service's replies"
	run_ringlb service set p83 firewall new-flows
	assert_findings blocked blocked blocked
}

# The rules before the first comment match none of the service's packets.
test_bypassed_rules()
{
	add_service web tcp 4 nat
	load_firewall inet <<-EOF
		chain bans { ip saddr 192.0.2.2 drop; }
		chain forwarding {
			type filter hook forward priority 0; policy drop
			ct state invalid drop
			udp dport 8080 drop
			iifname != docker0 oifname docker0 drop
			iifname docker0 accept
			# Only the SYN-ACK leaves by this interface.
			oifname front tcp flags & (syn | rst) == syn tcp option maxseg size set rt mtu
			ct state established accept
			ip daddr 10.1.0.12 tcp dport 8080 meta mark set 1
			jump bans
			ip daddr 203.0.113.10 reject
		}
		chain post {
			type nat hook postrouting priority srcnat
			oifname front masquerade
			oifname back masquerade
		}
	EOF
	assert_clients_succeed tcp "${VIP[4]}:80"
	assert_findings bypassed-{filter,snat,mss,filter,mangle}'?'
	assert_report_contains 'inet t bans' 'inet t forwarding' 'inet t post' 'mode full-nat'

	run_ringlb service set web mode full-nat
	load_firewall inet <<-EOF
		chain forwarding {
			type filter hook forward priority 0; policy drop
			ct state established accept
			ip saddr 192.0.2.0/24 tcp dport 8080 accept
		}
		chain post { type nat hook postrouting priority srcnat; masquerade; }
	EOF
	assert_findings 'bypassed-filter?'
	assert_report_contains 'policy of chain inet t forwarding'
}

# test_installed_ruleset FILE FINDING...: ufw and firewalld allow ports 81 to 85.
test_installed_ruleset()
{
	add_port_services 85 86
	defer run_in_netns "$GATEWAY" nft flush ruleset
	case $1 in
	*.nft) run_in_netns "$GATEWAY" nft -f "$DATA/rulesets/$1" ;;
	*) run_in_netns "$GATEWAY" iptables-nft-restore "$DATA/rulesets/$1" ;;
	esac
	assert_findings "${@:2}"
	[[ $REPORT != *'"blocked"'* ]] || assert_report_contains 'tcp dport 86 accept'
}

# Each service meets a different match extension.
test_iptables_matches()
{
	add_port_services 81 82 83 84 85
	defer run_in_netns "$GATEWAY" nft flush ruleset
	run_in_netns "$GATEWAY" iptables-nft-restore <<-EOF
		*filter
		:INPUT DROP
		-A INPUT -m addrtype ! --dst-type LOCAL -j ACCEPT
		-A INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT
		-A INPUT -p tcp -m multiport --dports 22,79:81 -m comment --comment web -j ACCEPT
		-A INPUT -p tcp --dport 82 --syn -j ACCEPT
		-A INPUT -p tcp --dport 83 -m state ! --state NEW -j ACCEPT
		-A INPUT -p tcp -m multiport ! --dports 81:84 -j ACCEPT
		-A FORWARD -o back -p tcp -m multiport --dports 85,90 -j DROP
		COMMIT
	EOF
	assert_findings 'pickup?' blocked blocked 'bypassed-filter?'
	assert_equal "$(jq -r '[.findings[] | select(.id | test("^drop-") | not).service] |
		join(" ")' <<<"$REPORT")" 'p82 p83 p84 p85'
}

test_no_client_route()
{
	local router

	router=$(strip_brackets "${ROUTER_FRONT_IP[$1]}")
	add_service web tcp "$1" nat
	run_gateway_ip route del default via "$router"
	defer run_gateway_ip route add default via "$router"
	assert_findings 'no-client-route?'
	run_clients tcp "${VIP[$1]}:80" --timeout 500
	assert_traffic_result ok=0
	assert_findings no-client-route 'drop-no-route?'
	assert_report_contains "client $(strip_brackets "${CLIENT_IP[$1]}")"
}

test_drop_counters()
{
	BACKENDS='' add_service web tcp 4 nat
	run_clients tcp "${VIP[4]}:80"
	run_ringlb backend add web "$(get_backend_endpoint 4 nat 1)"
	set_sysctls "$CLIENT" net.ipv4.ip_default_ttl=2
	defer set_sysctls "$CLIENT" net.ipv4.ip_default_ttl=64
	run_clients tcp "${VIP[4]}:80" --timeout 300
	assert_findings 'drop-no-backend?' 'drop-ttl-exceeded?'
	assert_contains "$(run_ringlb doctor)" "warning: 'no-backend' " \
		'no eligible backend' "note: 'ttl-exceeded' "
}

test_client_limit()
{
	add_service web tcp 4 nat
	run_ringlb set max-client-flows 1
	defer run_ringlb set max-client-flows auto
	open_connections first "${VIP[4]}:80" --style idle
	run_clients tcp "${VIP[4]}:80" --timeout 300
	assert_traffic_result ok=0
	assert_findings 'drop-client-limit?'
	assert_report_contains 'reached max-client-flows'
}

test_strict_conntrack()
{
	local loose=net.netfilter.nf_conntrack_tcp_loose

	add_service web tcp 4 direct
	check_input_rules accept 'ct state vmap { invalid : drop, new : accept }'
	set_sysctls "$GATEWAY" $loose=0
	defer set_sysctls "$GATEWAY" $loose=1
	assert_findings 'pickup?' 'strict-conntrack?'
	assert_pickup no
	set_sysctls "$GATEWAY" $loose=1
	assert_findings
}

test_no_libnftables()
{
	add_service web tcp 4 nat
	modprobe nf_tables
	mkdir "$TMP/lib"
	echo invalid >"$TMP/lib/libnftables.so.1"
	LD_LIBRARY_PATH=$TMP/lib assert_findings 'no-ruleset?'
	assert_report_contains libnftables.so.1
	assert_findings
}

# Lowers the limit, since one client cannot fill the table.
test_table_full()
{
	defer run_ringlb set max-flows 1048576
	add_service web tcp 4 nat
	open_connections all "${VIP[4]}:80" --count 36 --style idle
	run_ringlb set max-flows 41
	assert_findings
	run_ringlb set max-flows 40
	assert_findings 'table-full?'
	run_ringlb set max-flows 36
	assert_findings table-full
	run_suggested_fix
	assert_findings
}

test_no_ports()
{
	local range=net.ipv4.ip_local_port_range

	add_service web tcp 4 full-nat
	defer set_sysctls "$GATEWAY" "$range=32768 60999"
	set_sysctls "$GATEWAY" "$range=1024 65000"
	assert_findings 'no-ports?'
	assert_report_contains ' 535 '
	set_sysctls "$GATEWAY" "$range=1024 65535"
	run_clients tcp "${VIP[4]}:80"
	assert_traffic_result refused=1
	assert_findings no-ports 'drop-no-port?'
	run_ringlb service set web sources "${GATEWAY_IP[4]}"
	assert_findings no-ports
	run_gateway_ip address add 10.1.0.100/24 dev back
	defer run_gateway_ip address del 10.1.0.100/24 dev back
	run_ringlb service set web sources 10.1.0.100
	assert_findings
	assert_clients_succeed tcp "${VIP[4]}:80"
}

test_health()
{
	BACKENDS='' add_service web tcp 4 nat
	assert_findings no-backend
	run_ringlb backend add web "$(get_backend_endpoint 4 nat 1)"
	run_ringlb service set web check tcp check-interval 200ms check-rise 1
	assert_findings no-daemon
	run_ringlb backend set web "$(get_backend_endpoint 4 nat 1)" health down
	assert_findings all-down no-daemon
	spawn_in_netns "$GATEWAY" ringlbd
	wait_until assert_findings
}

# Unload the module, and mount an empty /lib/modules.
hide_module()
{
	MODULE_PATH=$(realpath "$(modinfo -n ringlb)")
	rmmod ringlb
	defer modprobe ringlb
	mount -t tmpfs none /lib/modules
	defer umount /lib/modules
	mkdir "/lib/modules/$RELEASE"
	depmod 2>/dev/null
}

# install_module RELEASE
install_module()
{
	install -D "$MODULE_PATH" "/lib/modules/$1/updates/dkms/ringlb.ko"
}

test_kernel_update()
{
	hide_module
	assert_findings module-missing
	assert_report_contains "linux-headers-$RELEASE"
	install_module 5.10.0-1-amd64
	assert_findings module-stale
	assert_report_contains "$RELEASE" /lib/modules/5.10.0
	assert_report_contains 'dkms autoinstall'
	install_module "$RELEASE"
	assert_findings module-unlisted
	run_suggested_fix 2>/dev/null
	assert_findings module-unloaded
	[[ ! -e /sys/module/ringlb ]]

	sed -i 's/vermagic=./vermagic=0/' "/lib/modules/$RELEASE"/*/*/ringlb.ko
	assert_findings module-stale
	assert_report_contains "0${RELEASE:1}"
}

# sign_module FILE: append a signature, and the trailer that gives its length.
sign_module()
{
	local size

	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
		-subj /CN=tester -keyout "$TMP/key" -out "$TMP/key" 2>/dev/null
	openssl cms -sign -binary -noattr -nocerts -signer "$TMP/key" \
		-in "$1" -outform DER -out "$TMP/signature"
	size=$(stat -c %s "$TMP/signature")
	printf -v size '\\x%02x' $((size >> 8)) $((size & 255))
	printf '\0\0\2\0\0\0\0\0\0\0%b~Module signature appended~\n' "$size" |
		cat "$TMP/signature" - >>"$1"
}

# Lockdown and modules_disabled cannot be undone without a reboot, so this
# mounts over the files that report them.
test_secure_boot()
{
	local disabled=/proc/sys/kernel/modules_disabled

	hide_module
	install_module "$RELEASE"
	depmod 2>/dev/null
	mount -t tmpfs none /sys/kernel
	defer umount /sys/kernel
	mkdir /sys/kernel/security
	echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown
	assert_findings module-unsigned
	sign_module "$(modinfo -n ringlb)"
	assert_findings module-untrusted
	assert_report_contains tester
	echo '[none] integrity confidentiality' >/sys/kernel/security/lockdown

	echo 1 >"$TMP/disabled"
	mount --bind "$TMP/disabled" $disabled
	defer umount $disabled
	assert_findings modules-disabled
	echo 0 >"$TMP/disabled"
	assert_findings module-unloaded
	install_module "$RELEASE"
	run_suggested_fix
	assert_findings
}

add_case test_healthy
add_family_cases test_vip_not_local
add_case test_vrf
add_family_cases test_no_route
add_family_cases test_not_on_link
add_family_cases test_neighbour_table
add_family_cases test_same_subnet
add_family_cases test_backend_as_own_client
add_case test_unreplied_udp
add_case test_dnat
add_case test_translated
add_case test_pickup
add_family_cases test_blocked_port
add_case test_blocking_rules
add_case test_bypassed_rules
add_case test_installed_ruleset ufw.iptables blocked
add_case test_installed_ruleset firewalld.nft 'bypassed-filter?' blocked 'bypassed-filter?'
add_case test_installed_ruleset docker.iptables 'bypassed-snat?' 'bypassed-snat?'
add_case test_iptables_matches
add_family_cases test_no_client_route
add_case test_drop_counters
add_case test_client_limit
add_case test_strict_conntrack
add_case test_no_libnftables
add_case test_table_full
add_case test_no_ports
add_case test_health
add_family_cases test_ipvs
add_case test_kernel_update
add_case test_secure_boot
run_cases "$@"
