# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034,SC2154
#
# ringlbd and keepalived each check 50 services of 100 backends every 2 s. The
# backends in 10.8.0.0/16 are one nginx; the 10% in 10.9.0.0/16 never respond.
# One failed probe marks a backend down, so every false positive is logged.

GUEST_OPTIONS=(-k 6.12 --icount --mem 2G)
CELLS=(tcp http outage)
MEASUREMENT_SECONDS=4

create_topology()
{
	modprobe -a ringlb veth dummy ip_vs ip_vs_mh
	ip -batch - <<<$'netns add checker\nnetns add servers'
	ip -n checker -batch - <<-EOF
		link set lo up
		link add lan up type veth peer name eth0 netns servers
		link add sink up type dummy
		address add 10.1.0.1/24 dev lan
		route add 10.8.0.0/16 via 10.1.0.2
		route add 10.9.0.0/16 dev sink
	EOF
	ip -n servers -batch - <<-EOF
		link set lo up
		link set eth0 up
		address add 10.1.0.2/24 dev eth0
		route add local 10.8.0.0/16 dev lo
	EOF
	cat >/run/servers.conf <<-EOF
		pid /run/servers.pid;
		worker_rlimit_nofile 16384;
		events { worker_connections 8192; }
		http {
			access_log off;
			server { listen 80 backlog=4096; return 200 "ok"; }
		}
	EOF
}

# print_service_config INDEX CHECK_SETTINGS BACKEND...
print_service_config()
{
	echo "- {name: s$1, protocol: tcp, address: 198.18.0.$1:80, check: {$2},"
	printf '   backends: ['
	printf '{address: %s},' "${@:3}"
	echo ']}'
}

# Each start_NAME_checker function starts checks of the type $cell, and logs to
# /run/checker.log.
start_ringlb_checker()
{
	local service

	for service in {1..50}; do
		print_service_config "$service" "type: $cell, interval: 2s, timeout: 1s,
			fall: 1" 10.8."$service".{1..90} 10.9."$service".{1..10}
	done | sed '1i services:' >/run/checks.yaml
	run_in_netns checker ringlb apply /run/checks.yaml
	run_in_netns checker ringlbd 2>/run/checker.log &
}

start_keepalived_checker()
{
	local service address check='TCP_CHECK {'

	[[ $cell == tcp ]] || check=$'HTTP_GET {\nurl {\npath /\n}'
	for service in {1..50}; do
		printf '%s\n' "virtual_server 198.18.0.$service 80 {" 'protocol TCP' \
			'lvs_sched mh' 'lvs_method NAT' 'delay_loop 2' \
			'connect_timeout 1' 'retry 0' 'warmup 2'
		for address in 10.8."$service".{1..90} 10.9."$service".{1..10}; do
			printf '%s\n' "real_server $address 80 {" "$check" '}' '}'
		done
		echo '}'
	done >/run/checks.conf
	run_in_netns checker keepalived --check --dont-fork --log-console \
		--no-syslog --use-file /run/checks.conf &>/run/checker.log &
}

# count_down_backends OCTET: count the backends in 10.OCTET.0.0/16 that have
# been logged as down.
count_down_backends()
{
	grep -E 'is down|Removing service' /run/checker.log |
		grep -Eo "10\.$1\.[0-9.]+" | sort -u | wc -l
}

# wait_for_down_backends OCTET COUNT
wait_for_down_backends()
{
	local deadline=$((SECONDS + 60))

	until (($(count_down_backends "$1") == $2)); do
		((SECONDS < deadline)) || die "timed out after 60 s:" \
			"$(count_down_backends "$1") backends are down, expected $2"
		sleep 0.5
	done
}

# Print the current time and the CPU time of the processes in $pids, both in
# microseconds, and the number of TCP connections that they have opened.
read_counters()
{
	local pid cpu_ns total_ns=0

	for pid in "${pids[@]}"; do
		read -r cpu_ns _ <"/proc/$pid/schedstat"
		((total_ns += cpu_ns))
	done
	echo "${EPOCHREALTIME/./} $((total_ns / 1000))" \
		"$(awk '/^Tcp: [0-9]/ { print $6 }' "/proc/$pid/net/snmp")"
}

stop_checker()
{
	ip netns pids checker | xargs kill
	wait
	run_in_netns checker ringlb apply <(echo 'services: []')
}

# measure_checker ringlb|keepalived
measure_checker()
{
	local pids elapsed_us cpu_us probe_count before after

	"start_$1_checker"
	sleep 3
	wait_for_down_backends 9 500
	sleep 1
	mapfile -t pids < <(ip netns pids checker)
	read -ra before < <(read_counters)
	sleep $MEASUREMENT_SECONDS
	read -ra after < <(read_counters)
	elapsed_us=$((after[0] - before[0]))
	cpu_us=$((after[1] - before[1]))
	probe_count=$((after[2] - before[2]))
	record_result cpu "$1" $((cpu_us * 1000 / elapsed_us))
	record_result probe_cost "$1" $((cpu_us * 1000 / probe_count))
	record_result rate "$1" $((probe_count * 1000000 / elapsed_us))
	record_result false_positives "$1" "$(count_down_backends 8)"
	record_result memory "$1" "$(printf '/proc/%s/smaps_rollup\n' "${pids[@]}" |
		xargs awk '/^Pss:/ { kib += $2 } END { print kib / 1024 }')"
	stop_checker
}

# measure_outage METRIC COMMAND...: record the seconds from COMMAND until all 100
# backends are marked down.
measure_outage()
{
	local log_fd line start_time

	print_service_config 1 'type: http, interval: 2s, timeout: 1s, fall: 3' \
		10.8.1.{1..100} | sed '1i services:' >/run/checks.yaml
	run_in_netns checker ringlb apply /run/checks.yaml
	exec {log_fd}< <(run_in_netns checker ringlbd 2>&1)
	sleep 3
	"${@:2}"
	start_time=$EPOCHREALTIME
	until [[ ${line-} == *'all backends are down'* ]]; do
		read -rt 60 -u "$log_fd" line
	done
	record_result "$1" ringlb \
		"$(evaluate_expression "$EPOCHREALTIME - $start_time")"
	stop_checker
}

measure_cell()
{
	local checker

	ulimit -n 65536
	[[ -e /run/servers.conf ]] || create_topology
	[[ -e /run/servers.pid ]] ||
		run_in_netns servers nginx -c /run/servers.conf -e /run/servers.log
	if [[ $1 == outage ]]; then
		measure_outage unreachable \
			ip -n servers route del local 10.8.0.0/16 dev lo
		ip -n servers route add local 10.8.0.0/16 dev lo
		measure_outage stopped kill "$(</run/servers.pid)"
		return
	fi
	for checker in $(filter_balancers ringlb keepalived); do
		measure_checker "$checker"
	done
}

print_report()
{
	local cell checker metric columns unreachable stopped

	print_header Check Checker Probes/s 'Million instructions/s' \
		'Instructions per probe' 'Memory, MiB' 'False positives'
	for cell in tcp http; do
		for checker in ringlb keepalived; do
			columns=()
			for metric in rate cpu probe_cost memory false_positives; do
				columns+=("$(format_result $cell $metric $checker)")
			done
			print_row "${cell^^}" "${checker/ringlb/ringlbd}" "${columns[@]}"
		done
	done

	has_results outage || return 0
	unreachable=$(get_result outage unreachable ringlb)
	stopped=$(get_result outage stopped ringlb)
	print_header '' ringlbd
	print_row 'Failure detection time, seconds' "$(format_number \
		"$(printf '%s\n' "$unreachable" "$stopped" | sort -g | tail -n 1)")"
}
