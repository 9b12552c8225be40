#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ringlbd's external interface: /metrics, /ready, its options and its
# privileges.

# shellcheck source=../lib/sh/daemon.sh
source "$(dirname "$0")/../lib/sh/daemon.sh"

setup()
{
	create_topology 2
	add_backend_subnets
}

# Print the samples that /metrics must contain, computed from the JSON output of
# ringlb.
print_expected_samples()
{
	# shellcheck disable=SC2016
	query_json '.services[] | "service=\"\(.name)\"" as $s |
		"service_mapping_info{\($s),fingerprint=\"\(.fingerprint)\"," +
			"config_fingerprint=\"\(.config_fingerprint)\"} 1",
		"service_flows{\($s)} \([.backends[].flows] | add)",
		(.backends[] | "{\($s),backend=\"\(.address)\"}" as $b |
			"backend_weight\($b) \(.weight)",
			"backend_flows\($b) \(.flows)",
			"backend_admitted_flows_total\($b) \(.admitted)",
			(("packets", "bytes", "reply_packets", "reply_bytes") as $k |
				"backend_\($k)_total\($b) \(.[$k])"))' show
	query_json '"max_flows \(.max_flows)", "flows{state=\"proven\"} \(.proven)",
		(.drops | to_entries[] |
			"dropped_packets_total{reason=\"\(.key)\"} \(.value)")' stats
}

assert_expected_samples()
{
	local samples

	samples=$(print_expected_samples) && http_get /metrics >"$TMP/metrics" &&
		assert_equal "$(grep -vxFf <(sed 's/^ringlb_//' "$TMP/metrics") \
			<<<"$samples")" '' 'missing samples'
}

test_metrics_match_cli()
{
	local web='service="web"' b2

	b2="$web,backend=\"$(get_backend_endpoint "$1" nat 2)\""
	start_daemon
	add_service web tcp "$1" nat check tcp "${FAST_CHECK[@]}"
	run_ringlb backend add web "$(get_backend_ip "$1" 1):9" weight 7
	wait_until assert_health web 'down up up'
	open_connections established "${VIP[$1]}:80" --count 30 --style idle
	run_ringlb backend drain web "$(get_backend_endpoint "$1" nat 2)"
	wait_until assert_expected_samples
	assert_contains "$(<"$TMP/metrics")" "service_flows{$web} 30"
	assert_contains "$(<"$TMP/metrics")" "service_serving_backends{$web} 1"
	assert_contains "$(<"$TMP/metrics")" "backend_draining{$b2} 1"
	assert_contains "$(<"$TMP/metrics")" "backend_up{$b2} 1"
	assert_contains "$(<"$TMP/metrics")" \
		"backend_up{$web,backend=\"$(get_backend_ip "$1" 1):9\"} 0"

	run_ringlb backend drain web "$(get_backend_endpoint "$1" nat 1)"
	run_ringlb service set web when-all-down reject
	run_clients tcp "${VIP[$1]}:80" --count 3
	assert_metric_at_least 'dropped_packets_total{reason="no-backend"}' 3
}

# assert_prometheus_query EXPRESSION VALUE
assert_prometheus_query()
{
	assert_equal "$(DAEMON_URL=http://127.0.0.1:9090 http_get /api/v1/query \
		--data-urlencode "query=$1" |
		jq -r '.data.result[0].value[1]')" "$2"
}

test_prometheus_scrapes()
{
	local vrf='a"b\c' name

	modprobe vrf
	ip -netns "$GATEWAY" link add "$vrf" type vrf table 7
	defer ip -netns "$GATEWAY" link del "$vrf"
	start_daemon
	add_service web tcp 6 nat
	run_ringlb service add quoted udp "${VIP[4]}:*" vrf "$vrf"
	defer ringlb --netns "$GATEWAY" service del quoted
	assert_clients_succeed tcp "${VIP[6]}:80" --count 20
	http_get /metrics >"$TMP/metrics"
	promtool check metrics <"$TMP/metrics"
	while read -r name; do
		grep -q "^# TYPE $name " "$TMP/metrics" ||
			report_failure "an alert uses $name, which is not exported"
	done < <(grep -o 'ringlb_[a-z_]*' \
		"$ROOT/dist/examples/prometheus-alerts.yml" |
		grep -v _cluster_ | sort -u)

	cat >"$TMP/prometheus.yml" <<-EOF
		scrape_configs:
		- job_name: ringlb
		  scrape_interval: 5s
		  static_configs: [{targets: ["${DAEMON_URL#*//}"]}]
	EOF
	spawn_in_netns "$GATEWAY" prometheus --config.file="$TMP/prometheus.yml" \
		--storage.tsdb.path="$TMP/tsdb" --log.level=error \
		--web.listen-address=127.0.0.1:9090
	WAIT_TIMEOUT=180 wait_until assert_prometheus_query \
		'sum(ringlb_backend_admitted_flows_total{service="web"})' 20
	assert_prometheus_query "ringlb_service_info{vrf=\`$vrf\`}" 1
}

test_readiness()
{
	start_daemon
	assert_http_response /ready 503 backend
	apply_services < <(print_service_yaml web 80 'type: none' 10.1.0.11:8080
		EXTRA_YAML='when-all-down: reject' print_service_yaml waiting 91 'type: tcp' \
			10.9.0.1:80)
	assert_http_response /ready 200 ready
	assert_http_response '/ready/web?x=y' 200 ready
	assert_http_response /ready/waiting 503 backend
	assert_http_response /ready/absent 503 service
	assert_metric ready 1
	run_ringlb backend drain web 10.1.0.11:8080
	assert_http_response /ready 503 backend
	assert_metric ready 0
}

# As at boot, the services exist before ringlbd starts, and an unchecked backend
# counts as up.
test_ready_after_first_checks()
{
	apply_services < <(print_service_yaml web 80 'type: http, port: 91, path: /ask, fall: 1,
		timeout: 60s' 10.1.0.11:8080)
	mkfifo "$TMP/mock.in"
	nsenter "--net=/run/netns/${BACKEND_NS[1]}" mock_server 91 \
		<>"$TMP/mock.in" >/dev/null &
	defer stop_process $!
	wait_until is_listening "${BACKEND_NS[1]}" 91
	start_daemon
	assert_http_response /ready 503 check
	echo 200 >"$TMP/mock.in"
	wait_until assert_http_response /ready 200 ready
	assert_health web up
}

is_ready_link_up()
{
	[[ $(ip -netns "$GATEWAY" link show ringlb-ready up) ]]
}

# test_readiness_ignores_metrics_option VALUE METRICS_STATUS: METRICS_STATUS is
# that of /metrics on the default address.
test_readiness_ignores_metrics_option()
{
	apply_services < <(print_service_yaml web 80 'type: none' 10.1.0.11:8080)
	DAEMON_LOG=$TMP/ringlbd.log
	spawn_in_netns "$GATEWAY" ringlbd --metrics "$1" 2>"$DAEMON_LOG"
	DAEMON_PID=$!
	defer ip -netns "$GATEWAY" link del ringlb-ready
	spawn_in_netns "$GATEWAY" bash "$ROOT/dist/examples/ringlb-ready"
	wait_until is_ready_link_up
	assert_http_response /ready/web 200 ready
	assert_http_response /metrics "$2" ready
	assert_log_lines
	stop_daemon
}

test_bad_requests()
{
	start_daemon
	assert_http_response /metricsx 404 /metrics
	assert_http_response /metrics 405 /metrics -X POST
	assert_http_response "/$(printf %0300d 0)" 400 /metrics
	assert_contains "$(http_get /metrics --head)" 'text/plain; version=0.0.4'
	CLIENT_NETNS=$CLIENT run_clients tcp 198.51.100.2:9654
	assert_traffic_result refused=1
}

test_idle_clients()
{
	local files

	start_daemon
	mkfifo "$TMP/opened"
	# shellcheck disable=SC2016
	spawn_in_netns "$GATEWAY" bash -c 'for _ in {1..200}; do
		exec {fd}<>/dev/tcp/127.0.0.1/9654; done; echo >"$0"; exec sleep 600' \
		"$TMP/opened"
	read -rt "$WAIT_TIMEOUT" <>"$TMP/opened"
	assert_metric module_loaded 1
	files=("/proc/$DAEMON_PID/fd"/*)
	((${#files[@]} < 64))
	assert_log_lines
	stop_daemon
}

# assert_startup_error STATUS SUBSTRINGS COMMAND...: assert_error on GATEWAY.
assert_startup_error()
{
	assert_error "$1" "$2" run_in_netns "$GATEWAY" timeout "$WAIT_TIMEOUT" "${@:3}"
}

test_options()
{
	local DAEMON_URL='http://[::1]'

	assert_startup_error 1 '127.0.0.1&port' ringlbd --metrics 127.0.0.1
	assert_startup_error 1 nemo ringlbd --user nemo
	assert_startup_error 2 10.1.0.77:1 ringlbd --metrics 10.1.0.77:1
	assert_startup_error 2 CAP_NET_ADMIN setpriv --bounding-set -net_admin ringlbd
	start_daemon ringlbd --metrics '[::1]:80'
	assert_startup_error 2 'another ringlbd' ringlbd --metrics off
	kill -HUP "$DAEMON_PID"
	assert_metric module_loaded 1
	stop_daemon
}

# test_privileges USER
test_privileges()
{
	local status

	start_daemon ringlbd --user "$1"
	status=$(<"/proc/$DAEMON_PID/status")
	assert_contains "$status" $'Uid:\t'"$(id -u "$1")"$'\t'
	assert_contains "$status" $'CapPrm:\t0000000000001000'
	assert_contains "$status" $'NoNewPrivs:\t1'
	BACKENDS=1 add_service web tcp 4 nat check tcp "${FAST_CHECK[@]}"
	wait_until assert_health web up
}

add_family_cases test_metrics_match_cli
add_case test_readiness
add_case test_prometheus_scrapes
add_case test_ready_after_first_checks
add_case test_readiness_ignores_metrics_option off 404
add_case test_readiness_ignores_metrics_option 127.0.0.2:9654 404
add_case test_readiness_ignores_metrics_option 0.0.0.0:9654 200
add_case test_bad_requests
add_case test_idle_clients
add_case test_options
add_case test_privileges root
add_case test_privileges nobody
run_cases "$@"
