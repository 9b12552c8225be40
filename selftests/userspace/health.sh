#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The effect of ringlbd's health checks on traffic. Backends serve traffic on
# port 8080 and are checked on port 91, where a case runs nginx or
# tools/mock_server.

# shellcheck source=../lib/sh/daemon.sh
source "$(dirname "$0")/../lib/sh/daemon.sh"

WEB=${VIP[4]}:80

setup()
{
	create_topology 3
	add_backend_subnets
}

add_checked_service()
{
	add_service web tcp 4 nat check http check-port 91 "${FAST_CHECK[@]}"
}

# list_selected_backends [FAMILY]: print the ring's backend for each of 1,000
# clients.
list_selected_backends()
{
	printf '%s\n' "${OTHER_CLIENT_IP[${1:-4}]}":{2001..3000} |
		run_ringlb lookup web - | cut -d ' ' -f 2
}

# assert_only_backend_moved BEFORE AFTER 1|2 BACKEND: some clients moved, and
# all of them from (1) or to (2) BACKEND.
assert_only_backend_moved()
{
	assert_equal "$(paste <(echo "$1") <(echo "$2") |
		awk -v side="$3" '$1 != $2 { print $side }' | sort -u)" "$4"
}

# assert_http_backends FAMILY 'BACKEND_ID...': 40 requests reach exactly these
# backends.
assert_http_backends()
{
	assert_equal "$(run_in_netns "$CLIENT" curl -sS --fail-early -m "$WAIT_TIMEOUT" \
		"http://${VIP[$1]}:91/[1-40]" | sort -u | xargs)" "$2"
}

test_nginx_failure_and_recovery()
{
	local before i backends=()

	for i in 1 2 3; do
		start_nginx $i
		backends+=("$(get_backend_ip "$1" $i):91")
	done
	start_daemon
	FAMILY=$1 print_service_yaml web 91 'type: http, interval: 500ms, timeout: 20s' \
		"${backends[@]}" >"$TMP/services"
	FAMILY=$1 print_service_yaml long_lived 80 'type: http, port: 91, interval: 500ms,
		timeout: 20s' "${backends[@]/%:91/:8080}" >>"$TMP/services"
	apply_services <"$TMP/services"
	wait_until assert_health web 'up up up'
	wait_until assert_health long_lived 'up up up'
	assert_http_backends "$1" 'b1 b2 b3'
	open_connections established "${VIP[$1]}:80" --count 30 --style idle
	before=$(list_selected_backends "$1")

	kill -KILL "${NGINX_PID[2]}"
	stop_process "${NGINX_PID[2]}"
	wait_until assert_health web 'up down up'
	wait_until assert_health long_lived 'up down up'
	assert_contains "$(run_ringlb show web)" refused
	assert_http_backends "$1" 'b1 b3'
	assert_only_backend_moved "$before" "$(list_selected_backends "$1")" 1 "${backends[1]}"
	assert_connections_alive established

	start_nginx 2
	wait_until assert_health web 'up up up'
	assert_equal "$(list_selected_backends "$1")" "$before"
	assert_http_backends "$1" 'b1 b2 b3'
	assert_connections_alive established
}

# start_mock_server INDEX: on that backend, each request for /ask blocks until
# reply_to_probes.
start_mock_server()
{
	local fifo=$TMP/mock_server.$SRANDOM

	mkfifo "$fifo".{in,out}
	exec {MOCK_STDIN}<>"$fifo.in" {MOCK_STDOUT}<>"$fifo.out"
	nsenter "--net=/run/netns/${BACKEND_NS[$1]}" mock_server 91 \
		<&"$MOCK_STDIN" >&"$MOCK_STDOUT" &
	defer stop_process $!
	wait_until is_listening "${BACKEND_NS[$1]}" 91
}

wait_for_probe()
{
	read -rt "$WAIT_TIMEOUT" -u "$MOCK_STDOUT"
}

# reply_to_probes HTTP_STATUS...: for each HTTP_STATUS, reply to the pending
# probe and wait for the next probe.
reply_to_probes()
{
	local status

	for status; do
		echo "$status" >&"$MOCK_STDIN"
		wait_for_probe
	done
}

test_rise_and_fall()
{
	local b1=10.1.0.11:8080

	start_mock_server 1
	start_daemon
	apply_services < <(print_service_yaml web 80 'type: http, port: 91, path: /ask, rise: 2,
		fall: 3, interval: 300ms, timeout: 60s' $b1)
	wait_for_probe
	reply_to_probes 200
	wait_until assert_health web up
	reply_to_probes 500 500 200 500 500 200 500 500
	assert_health web up
	reply_to_probes 500
	wait_until assert_health web down
	reply_to_probes 200 503 200 503 200
	assert_health web down
	assert_contains "$(run_ringlb show web)" 'status 503'
	# Configuration changes do not reset the count of consecutive results.
	run_ringlb apply "$TMP/applied.yaml"
	run_ringlb backend set web $b1 weight 2
	reply_to_probes 200
	wait_until assert_health web up
	wait_until assert_log_lines "web*$b1*up" "web*$b1*down*500" 'web*all*down' \
		"web*$b1*up" web
}

test_new_backend_is_pending()
{
	start_nginx 1
	start_mock_server 2
	start_daemon
	apply_services < <(print_service_yaml web 80 'type: http, port: 91, path: /ask,
		timeout: 60s' 10.1.0.11:8080)
	run_ringlb backend add web 10.1.0.12:8080
	wait_for_probe
	wait_until assert_health web 'up pending'
	assert_clients_succeed tcp "$WEB" --count 40
	assert_traffic_result b1=40
	reply_to_probes 200
	wait_until assert_health web 'up up'
	assert_clients_succeed tcp "$WEB" --count 40
	assert_traffic_result b1 b2
}

test_all_backends_down()
{
	local lines

	start_daemon
	add_checked_service
	run_ringlb backend drain web 10.1.0.13:8080
	wait_until assert_health web 'down down down'
	wait_until assert_logged 'web*all*down'
	assert_metric 'service_all_down{service="web"}' 1
	lines=$(<"$DAEMON_LOG")
	assert_clients_succeed tcp "$WEB" --count 40
	assert_traffic_result b1 b2 b3=0
	wait_for_probes failed 9
	assert_equal "$(<"$DAEMON_LOG")" "$lines"
	assert_equal "$(grep -c ':8080.*down' "$DAEMON_LOG")" 3

	run_ringlb service set web when-all-down reject
	run_clients tcp "$WEB" --count 5
	assert_traffic_result refused=5
	run_ringlb service set web check-port 8080 check tcp
	wait_until assert_health web 'up up up'
	assert_clients_succeed tcp "$WEB" --count 40
	assert_traffic_result b1 b2 b3=0
}

test_backup()
{
	start_nginx 1
	start_nginx 2
	start_daemon
	BACKENDS=1 add_checked_service
	run_ringlb backend add web 10.1.0.12:8080 backup yes
	wait_until assert_health web 'up up'
	assert_clients_succeed tcp "$WEB" --count 20
	assert_traffic_result b1=20
	stop_process "${NGINX_PID[1]}"
	wait_until assert_health web 'down up'
	assert_clients_succeed tcp "$WEB" --count 20
	assert_traffic_result b2=20
	start_nginx 1
	wait_until assert_health web 'up up'
	assert_clients_succeed tcp "$WEB" --count 20
	assert_traffic_result b1=20
}

test_slow_start()
{
	local sample='backend_ring_weight{service="web",backend="10.1.0.13:8080"}'
	local initial_mapping ramp_mapping

	start_nginx 1
	start_nginx 2
	start_daemon
	add_checked_service
	wait_until assert_health web 'up up down'
	initial_mapping=$(list_selected_backends)
	run_ringlb service set web slow-start 1h
	start_nginx 3
	wait_until assert_health web 'up up up'
	assert_metric "$sample" 5
	ramp_mapping=$(list_selected_backends)
	assert_only_backend_moved "$initial_mapping" "$ramp_mapping" 2 10.1.0.13:8080
	(($(grep -c 10.1.0.13 <<<"$ramp_mapping") < 60))
	run_ringlb service set web slow-start 2s
	wait_until assert_metric "$sample" 100
	assert_only_backend_moved "$ramp_mapping" "$(list_selected_backends)" 2 10.1.0.13:8080
}

dump_state()
{
	query_json '.services[] | .fingerprint,
		(.backends[] | [.state, .health, .reason] | @json)' show
}

test_restart_preserves_state()
{
	local before

	start_nginx 1
	start_nginx 3
	start_daemon
	add_checked_service
	wait_until assert_health web 'up down up'
	open_connections established "$WEB" --count 30 --style idle
	run_ringlb backend drain web 10.1.0.13:8080
	run_ringlb save >"$TMP/saved.yaml"
	before=$(dump_state)
	assert_fails grep ringlbd <<<"$(run_ringlb show)"

	kill -KILL "$DAEMON_PID"
	stop_process "$DAEMON_PID"
	wait_until eval 'run_ringlb show | grep ringlbd'
	assert_equal "$(dump_state)" "$before"
	assert_clients_succeed tcp "$WEB" --count 20
	assert_traffic_result b1=20

	start_daemon
	assert_equal "$(http_get /ready)" ready
	run_ringlb apply "$TMP/saved.yaml"
	wait_for_probes passed 8
	assert_equal "$(dump_state)" "$before"
	assert_log_lines
	assert_connections_alive established
	stop_daemon
	assert_equal "$(dump_state)" "$before"
}

test_port_exhaustion_is_inconclusive()
{
	start_daemon
	apply_services < <(print_service_yaml web 80 'type: tcp, interval: 200ms, timeout: 20s,
		fall: 1' 10.1.0.11:8080)
	wait_until assert_health web up
	defer set_sysctls "$GATEWAY" net.ipv4.ip_local_reserved_ports=$'\n'
	set_sysctls "$GATEWAY" net.ipv4.ip_local_reserved_ports=32768-60999
	# /metrics is unreachable here, since its client needs a source port too.
	wait_until assert_logged 'assign requested address'
	sleep_for 1 # five more probe intervals
	assert_health web up
	assert_log_lines 'web*10.1.0.11:8080*up' 'web*10.1.0.11:8080*assign requested address'
}

test_daemon_stall_is_inconclusive()
{
	local line

	start_mock_server 1
	start_daemon
	apply_services < <(print_service_yaml web 80 'type: http, port: 91, path: /ask, fall: 1,
		timeout: 3s' 10.1.0.11:8080)
	wait_for_probe
	kill -STOP "$DAEMON_PID"
	sleep_for 5 # longer than the timeout
	kill -CONT "$DAEMON_PID"
	wait_until assert_metric_at_least 'probes_total{result="void"}' 1
	# Later probes time out, so only the first line after startup is checked.
	line=$(sed -n 2p "$DAEMON_LOG")
	assert_contains "$line" web 10.1.0.11:91
	assert_fails grep -w down <<<"$line"
}

# assert_health_counts 'HEALTH:COUNT...': over the backends of all services.
assert_health_counts()
{
	assert_equal "$(query_json '[.services[].backends[].health] | group_by(.) |
		map("\(.[0]):\(length)") | join(" ")' show)" "$1"
}

test_file_descriptor_limit()
{
	start_daemon prlimit --nofile=384 ringlbd
	apply_services < <(print_service_yaml web 80 'type: tcp, interval: 1s, timeout: 2s' \
		10.8.0.{1..20}:8080 10.9.0.{1..100}:8080)
	wait_until assert_metric_at_least probes_queued 1
	wait_until assert_health_counts 'down:100 up:20'
	assert_fails grep 'open files' "$DAEMON_LOG"
	run_ringlb service del web
	wait_until assert_metric probes_running 0
	assert_metric probes_queued 0
	stop_daemon
}

# Add and delete 16,000 backends. Succeeds once a netlink socket in the daemon's
# namespace has dropped messages.
overflow_event_socket()
{
	run_ringlb apply "$TMP/filler" && run_ringlb service del filler &&
		awk 'NR > 1 && $9 { lost = 1 } END { exit !lost }' \
			"/proc/$DAEMON_PID/net/netlink"
}

test_lost_events()
{
	{
		echo 'services: [{name: filler, protocol: tcp,'
		echo "  address: $WEB, backends: ["
		printf '  {address: %s, weight: 0},\n' 10.8.{1..64}.{1..250}
		echo '  ]}]'
	} >"$TMP/filler"
	start_daemon
	apply_services < <(print_service_yaml deleted 79 'type: tcp' 10.1.0.11:8080)
	wait_until assert_health deleted up
	kill -STOP "$DAEMON_PID"
	defer kill -CONT "$DAEMON_PID"
	WAIT_TIMEOUT=180 wait_until overflow_event_socket
	apply_services < <(print_service_yaml web 80 'type: tcp, timeout: 20s' 10.1.0.11:808{0,1})
	kill -CONT "$DAEMON_PID"
	wait_until assert_health web 'up down'
	assert_logged event
	assert_http_response /ready/deleted 503 service
}

test_rename_and_remove_check()
{
	start_daemon
	apply_services < <(print_service_yaml old 80 'type: tcp' 10.1.0.11:8081)
	wait_until assert_health old down
	apply_services < <(print_service_yaml web 80 'type: tcp' 10.1.0.11:8081)
	assert_http_response /ready/old 503 service
	assert_health web down
	run_ringlb service set web check none
	assert_health web unchecked
	stop_daemon
}

test_module_reload()
{
	start_daemon
	rmmod ringlb
	defer modprobe ringlb
	wait_until assert_metric module_loaded 0
	assert_http_response /ready 503 module
	modprobe ringlb
	apply_services < <(print_service_yaml web 80 'type: tcp, timeout: 20s' 10.1.0.11:8080)
	wait_until assert_health web up
	stop_daemon
}

add_case test_new_backend_is_pending
add_case test_all_backends_down
add_case test_backup
add_case test_slow_start
add_case test_restart_preserves_state
add_case test_rename_and_remove_check
add_case test_module_reload
add_family_cases test_nginx_failure_and_recovery
add_case test_rise_and_fall
add_case test_port_exhaustion_is_inconclusive
add_case test_daemon_stall_is_inconclusive
add_case test_file_descriptor_limit
add_case test_lost_events
run_cases "$@"
