# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# lib.sh, plus helpers for the tests that run one ringlbd, on GATEWAY.

# shellcheck source=selftests/lib/sh/lib.sh
source "${BASH_SOURCE[0]%/*}/lib.sh"
# shellcheck source=selftests/lib/sh/metrics.sh
source "${BASH_SOURCE[0]%/*}/metrics.sh"

# A short interval, with a timeout that is long enough for a slow machine.
FAST_CHECK=(check-interval 500ms check-timeout 20s)
NGINX_PID=()

# start_daemon [COMMAND...]: run COMMAND, by default ringlbd, until the case
# ends, and wait until it serves metrics at DAEMON_URL. Sets DAEMON_PID and
# DAEMON_LOG, the path of its log.
start_daemon()
{
	DAEMON_LOG=$TMP/ringlbd.$SRANDOM
	spawn_in_netns "$GATEWAY" "${@:-ringlbd}" 2>"$DAEMON_LOG"
	DAEMON_PID=$!
	wait_until assert_metric module_loaded 1
}

# Send SIGTERM. The daemon must exit with status 0, even with probes in
# progress.
stop_daemon()
{
	kill "$DAEMON_PID"
	wait_for_exit "$DAEMON_PID"
}

# assert_logged PATTERN: a line of the log contains a match for the glob PATTERN.
assert_logged()
{
	local line

	while read -r line; do
		[[ $line != *$1* ]] || return 0
	done <"$DAEMON_LOG"
	report_failure "expected '$1' in the log: $(<"$DAEMON_LOG")"
}

# assert_log_lines [PATTERN...]: after the startup message, the log has exactly
# one line for each glob PATTERN, which contains a match for it.
# shellcheck disable=SC2120
assert_log_lines()
{
	local lines pattern index=0

	mapfile -ts 1 lines <"$DAEMON_LOG"
	assert_equal ${#lines[@]} $# "line count of the log (${lines[*]})" || return
	for pattern; do
		[[ ${lines[index++]} == *$pattern* ]] ||
			report_failure "expected '$pattern' in: ${lines[index - 1]}" || return
	done
}

# assert_health SERVICE 'HEALTH...': one HEALTH for each backend, in order of
# address.
assert_health()
{
	assert_equal "$(get_json_strings health show "$1")" "$2" "health of $1"
}

# http_get PATH [CURL_OPTION...]
http_get()
{
	run_in_netns "$GATEWAY" curl -sS -m "$WAIT_TIMEOUT" "${@:2}" "$DAEMON_URL$1"
}

# assert_http_response PATH STATUS SUBSTRING [CURL_OPTION...]: the response has
# that STATUS, and SUBSTRING in its body.
assert_http_response()
{
	local response

	response=$(http_get "$1" -w '%{http_code}' "${@:4}") || return
	assert_equal "${response: -3}" "$2" "HTTP status of $1" &&
		assert_contains "${response::-3}" "$3"
}

# get_metric SAMPLE
get_metric()
{
	read_metric "$GATEWAY" "$1"
}

# assert_metric SAMPLE VALUE
assert_metric()
{
	assert_equal "$(get_metric "$1")" "$2" "$1"
}

# assert_metric_at_least SAMPLE VALUE
assert_metric_at_least()
{
	local value

	value=$(get_metric "$1") || return
	((value >= $2)) || report_failure "$1: expected at least $2, actual $value"
}

# wait_for_probes RESULT COUNT: wait for COUNT more probes with that RESULT.
wait_for_probes()
{
	local sample="probes_total{result=\"$1\"}"

	wait_until assert_metric_at_least "$sample" $(($(get_metric "$sample") + $2))
}

# start_nginx INDEX [DIRECTIVES]: that backend replies "bINDEX" to HTTP requests
# on port 91. The PID is stored in NGINX_PID[INDEX].
start_nginx()
{
	cat >"$TMP/nginx$1.conf" <<-EOF
		daemon off;
		master_process off;
		pid $TMP/nginx$1.pid;
		events {}
		http {
			access_log off;
			keepalive_timeout 0;
			server {
				listen [::]:91 ipv6only=off;
				location / { return 200 "b$1\n"; }
				${2-}
			}
		}
	EOF
	spawn_in_netns "${BACKEND_NS[$1]}" nginx -e stderr -c "$TMP/nginx$1.conf"
	NGINX_PID[$1]=$!
	wait_until is_listening "${BACKEND_NS[$1]}" 91
}

# is_listening NAMESPACE PORT
is_listening()
{
	[[ $(run_in_netns "$1" ss -Hltn "sport = $2") ]]
}

# Apply the YAML list of services on standard input, until the case ends. The
# file is left in $TMP/applied.yaml.
apply_services()
{
	{ echo services: && cat; } >"$TMP/applied.yaml"
	run_ringlb apply "$TMP/applied.yaml"
	defer_clear_services
}

# print_service_yaml NAME PORT CHECK BACKEND...: print a list item for
# apply_services. FAMILY selects the VIP, and EXTRA_YAML adds keys.
print_service_yaml()
{
	local backends

	printf -v backends '{address: "%s"}, ' "${@:4}"
	echo "- {name: $1, protocol: tcp, address: \"${VIP[${FAMILY:-4}]}:$2\"," \
		"check: {$3}, backends: [$backends]${EXTRA_YAML:+, $EXTRA_YAML}}"
}

# Route 10.8.0.0/16 to backend 1, which accepts all of its addresses, and
# discard packets to 10.9.0.0/16.
add_backend_subnets()
{
	modprobe dummy
	ip -netns "${BACKEND_NS[1]}" route add local 10.8.0.0/16 dev lo
	run_ip_batch "$GATEWAY" <<-EOF
		link add sink up type dummy
		route add 10.8.0.0/16 via 10.1.0.11
		route add 10.9.0.0/16 dev sink
	EOF
}
