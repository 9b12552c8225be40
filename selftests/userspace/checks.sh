#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The result of each type of health check against each kind of server. Backend 1
# runs nginx on ports 91 and 443, and tools/mock_server on port 92.

# shellcheck source=../lib/sh/daemon.sh
source "$(dirname "$0")/../lib/sh/daemon.sh"

# create_certificate NAME SUBJECT_ALT_NAMES
create_certificate()
{
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
		-subj "/CN=$1" -addext "subjectAltName=$2" -days 2 \
		-keyout "$TMP/$1.key" -out "$TMP/$1.pem" 2>/dev/null
}

setup()
{
	create_topology 1
	add_backend_subnets
	create_certificate web DNS:web.example,IP:fd00:1::11
	create_certificate other DNS:web.example
	start_nginx 1 "
		listen [::]:443 ssl ipv6only=off;
		ssl_certificate $TMP/web.pem;
		ssl_certificate_key $TMP/web.key;
		location /unavailable { return 503; }
		location /moved { return 302 /; }
		location /empty { return 204; }
		location /echo {
			return 200 '<\$http_host \$request_uri \$ssl_server_name>';
		}"
	spawn_in_netns "${BACKEND_NS[1]}" mock_server 92
	wait_until is_listening "${BACKEND_NS[1]}" 92
}

# Compare each service's result with the caller's array "expected".
assert_expected_results()
{
	local actual name result

	actual=$(query_json '.services[] | .name + " " + (.backends[0] |
		if .health == "down" then .reason else .health end)' show)
	for name in "${!expected[@]}"; do
		result=${actual#*"$name "}
		# shellcheck disable=SC2053
		[[ ${result%%$'\n'*} == ${expected[$name]} ]] ||
			report_failure \
			"service $name: expected '${expected[$name]}' in: $actual" || return
	done
}

# Each line of standard input is BACKEND|CHECK|RESULT, where RESULT is "up" or a
# glob for the reason that the backend is down. The proxy variables point to a
# closed port, and ringlbd must ignore them.
assert_check_results()
{
	local backend check result port=1000
	local -A expected

	while IFS='|' read -r backend check result; do
		[[ $check == *timeout* ]] || check+=', timeout: 30s'
		print_service_yaml "s$((++port))" $port "$check, interval: 10s" "$backend"
		expected[s$port]=$result
	done >"$TMP/services"
	start_daemon env {http,https,all}_proxy=http://10.1.0.11:1 ringlbd
	apply_services <"$TMP/services"
	wait_until assert_expected_results
	stop_daemon
}

test_tcp()
{
	local ip

	ip=$(get_backend_ip "$1" 1)
	FAMILY=$1 assert_check_results <<-EOF
		$ip:91|type: tcp|up
		$ip:93|type: tcp|*refused*
		$ip:93|type: tcp, port: 91|up
		$ip:91|type: tcp, port: 93|*refused*
	EOF
}

test_udp()
{
	local ip

	ip=$(get_backend_ip "$1" 1)
	FAMILY=$1 assert_check_results <<-EOF
		$ip:92|type: udp, send: 'ping\\x00', expect: pong|up
		$ip:92|type: udp, send: 'ping\\x00'|up
		$ip:92|type: udp, send: 'ping\\x00', expect: pang|*expect*
		$ip:92|type: udp, send: ping, timeout: 1s|time*out*1s*
		$ip:93|type: udp, send: ping|*refused*
	EOF
}

test_http()
{
	local ip

	ip=$(get_backend_ip "$1" 1)
	FAMILY=$1 assert_check_results <<-EOF
		$ip:91|type: http|up
		$ip:93|type: http|*refused*
		$ip:91|type: http, path: /empty|up
		$ip:91|type: http, path: /empty, expect: b1|*expect*
		$ip:91|type: http, path: /unavailable|*status*503*
		$ip:91|type: http, path: /unavailable, status: 503|up
		$ip:91|type: http, status: 204|*status*200*
		$ip:91|type: http, path: /moved|*status*302*
		$ip:91|type: http, expect: b1|up
		$ip:91|type: http, expect: b2|*expect*
		$ip:91|type: http, path: /echo, expect: "<$ip:91 /echo >"|up
		$ip:91|type: http, host: "web.example:8", path: "/echo/./a?b=%20", expect: "<web.example:8 /echo/./a?b=%20 >"|up
	EOF
}

test_https()
{
	assert_check_results <<-EOF
		10.1.0.11:443|type: https, host: web.example|*self-signed certificate
		10.1.0.11:443|type: https, verify: no|up
		10.1.0.11:443|type: https, host: web.example, ca: $TMP/web.pem, path: /echo, expect: "<web.example /echo web.example>"|up
		10.1.0.11:443|type: https, host: web.example, ca: $TMP/other.pem|*self-signed certificate
		10.1.0.11:443|type: https, host: www.example, ca: $TMP/web.pem|*host name 'www.example'
		10.1.0.11:443|type: https, ca: $TMP/web.pem|*host name '10.1.0.11'
		10.1.0.11:91|type: https, verify: no|*wrong version number
		10.1.0.11:93|type: https|*refused*
		10.9.0.1:443|type: https, timeout: 1s|time*out*
	EOF
	FAMILY=6 assert_check_results <<<"[fd00:1::11]:443|type: https, ca: $TMP/web.pem|up"
}

# Each fault is logged, and none changes health, even with "fall: 1".
test_gateway_faults_are_void()
{
	local check='fall: 1, interval: 500ms, timeout: 20s'

	mount -t tmpfs none /etc/ssl/certs
	defer umount /etc/ssl/certs
	run_in_netns "$GATEWAY" nft -f - <<-EOF
		table inet probes {
			chain output {
				type filter hook output priority 0
				udp dport 53 drop
			}
		}
	EOF
	defer run_in_netns "$GATEWAY" nft delete table inet probes
	apply_services < <(
		print_service_yaml file 1 "type: https, ca: $TMP/late.pem, host: web.example, $check" \
			10.1.0.11:443
		print_service_yaml store 2 "type: https, $check" 10.1.0.11:443
		print_service_yaml blocked 3 "type: udp, send: x, $check" 10.1.0.11:53
	)
	start_daemon
	wait_until assert_logged "file: cannot probe*No such file*late.pem"
	wait_until assert_logged "store: cannot probe*system CA store"
	wait_until assert_logged "blocked: cannot probe*not permitted"
	assert_metric 'probes_total{result="failed"}' 0
	assert_equal "$(query_json '[.services[].backends[].health] | unique[]' show)" unchecked
	ln "$TMP/web.pem" "$TMP/late.pem"
	wait_until assert_health file up
}

test_https_system_trust_store()
{
	local link

	link=/etc/ssl/certs/$(openssl x509 -hash -noout -in "$TMP/web.pem").0
	ln -s "$TMP/web.pem" "$link"
	defer rm "$link"
	assert_check_results <<-EOF
		10.1.0.11:443|type: https, host: web.example|up
		10.1.0.11:443|type: https, host: web.example, ca: $TMP/other.pem|*self-signed certificate
	EOF
}

test_misbehaving_servers()
{
	assert_check_results <<-EOF
		10.9.0.1:80|type: tcp, timeout: 1s|time*out*connect*
		10.1.0.11:92|type: http, path: /trickle, expect: fine, timeout: 2s|time*out*response*
		10.1.0.11:92|type: http, path: /trickle, timeout: 2s|up
		10.1.0.11:92|type: http, path: /endless-body, expect: fine|up
		10.1.0.11:92|type: http, path: /endless-body, expect: well|*expect*
		10.1.0.11:92|type: http, path: /endless-headers|*header*
		10.1.0.11:92|type: http, path: /chunks, expect: fine|up
		10.1.0.11:92|type: http, path: /hints, expect: fine|up
		10.1.0.11:92|type: http, path: /cut, expect: fine|up
		10.1.0.11:92|type: http, path: /cut, expect: well|*closed*
		10.1.0.11:92|type: http, path: /ssh|*HTTP*
		10.1.0.11:92|type: http, path: /nothing|*closed*
	EOF
}

# 10.9.7.2 is reachable inside the VRF, and unreachable outside it.
test_vrf()
{
	modprobe vrf
	defer ip -netns "$GATEWAY" link del blue
	defer ip -netns "$GATEWAY" link del vrf-port
	run_ip_batch "$GATEWAY" <<-EOF
		link add blue up type vrf table 7
		link add vrf-port up master blue type veth peer vrf-port netns ${BACKEND_NS[1]}
		address add 10.9.7.1/24 dev vrf-port
	EOF
	run_ip_batch "${BACKEND_NS[1]}" <<-EOF
		link set vrf-port up
		address add 10.9.7.2/24 dev vrf-port
	EOF
	EXTRA_YAML='vrf: blue' assert_check_results <<-EOF
		10.9.7.2:91|type: tcp|up
		10.9.7.2:91|type: http|up
		10.9.7.2:443|type: https, verify: no|up
		10.9.7.2:92|type: udp, send: 'ping\\x00'|up
	EOF
	assert_check_results <<<'10.9.7.2:91|type: tcp, timeout: 1s|time*out*'
}

test_port_range()
{
	start_daemon
	apply_services < <(print_service_yaml all 1000-2000 'type: http, port: 91, timeout: 20s' \
		10.1.0.11)
	wait_until assert_health all up
}

add_family_cases test_tcp
add_family_cases test_udp
add_family_cases test_http
add_case test_https
add_case test_https_system_trust_store
add_case test_misbehaving_servers
add_case test_vrf
add_case test_port_range
add_case test_gateway_faults_are_void
run_cases "$@"
