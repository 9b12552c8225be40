# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The duration of each command from exec to exit, at one instruction per
# nanosecond. The large gateway has 500 times as many services and flows as the
# small one.

GUEST_OPTIONS=(-k 6.12 --icount --mem 3G)
CELLS=(small large)
declare -gA SERVICE_COUNTS=([small]=10 [large]=5000)

# Print "SCOPE|SUBCOMMAND|ARGUMENTS|UNDO_COMMAND" for each command. SCOPE is
# "one" for a command that acts on one object, and otherwise "all".
list_commands()
{
	local backend='s0 10.1.1.0:8080'

	cat <<-EOF
		one|service add|new tcp 198.19.0.1:80|service del new
		one|service del|last|service add last tcp 198.19.0.2:80
		one|service set|s0 idle-timeout 1h|service set s0 idle-timeout 3h
		one|backend add|s0 10.1.9.9:8080|backend del s0 10.1.9.9:8080
		one|backend set|$backend weight 2|backend set $backend weight 1
		one|backend drain|$backend|backend enable $backend
		one|backend enable|$backend|backend drain $backend
		one|backend del|$backend|backend add $backend
		one|show s0
		one|stats
		one|set max-flows|3000000|set max-flows $max_flows
		one|lookup|s0 100.64.0.1:1024
		one|ring|s0
		one|flow list s0
		one|monitor||backend set $backend weight 1
		all|show
		all|--json show
		all|save
		all|apply --dry-run|ringlb.yaml
		all|apply|ringlb.yaml
		all|import ipvsadm|rules 2>/dev/null
		all|import keepalived|keepalived.conf 2>/dev/null
		all|doctor
		one|cluster
		all|flow list
		all|flow save|flows
		all|flow flush
		all|flow restore|flows
		all|upgrade
	EOF
}

print_keepalived_config()
{
	list_backends | awk '
		{ gsub(":", " ") }
		$1 != vip {
			print (vip ? "}\n" : "") "virtual_server", vip = $1, $2, "{"
			print "protocol TCP\nlvs_sched mh\nlvs_method NAT"
		}
		{ print "real_server", $3, $4, "{\nweight", $5 "\n}" }
		END { print "}" }'
}

# Start "ringlb monitor", change a backend, and wait for the event to be printed.
wait_for_monitor_event()
{
	local events_fd pid

	exec {events_fd}< <(exec ringlb monitor)
	pid=$!
	read -r -u "$events_fd"
	ringlb backend set s0 10.1.1.0:8080 weight 2
	read -r -u "$events_fd"
	kill "$pid"
}
export -f wait_for_monitor_event

# The second gateway never responds, so this one holds every directory entry.
start_daemon()
{
	echo 'gateways: [10.1.0.1, 10.1.0.2]' >cluster.yaml
	(umask 077 && printf '%064d\n' 42 >cluster.key)
	run_in_netns ringlb ringlbd --cluster /run/cluster.yaml 2>ringlbd.log &
	for _ in {1..120}; do
		sleep 1
		run_in_netns ringlb ringlb --json cluster |
			jq -e ".ready and .entries > 0.9 * $flow_count" >/dev/null &&
			return
	done
	die "ringlbd had entries for under 90% of $flow_count flows after 120 s:" \
		"$(<ringlbd.log)"
}

# record_duration METRIC BALANCER RUN_COUNT COMMAND [UNDO_COMMAND]
record_duration()
{
	local milliseconds

	milliseconds=$(run_in_netns "$2" "$BENCH/time-command" "${@:3}")
	record_result "$1" "$2" "$milliseconds"
}

measure_ringlb()
{
	local -A run_counts=([one]=5 [all]=1)
	local scope subcommand arguments undo_command command

	modprobe ringlb
	print_ringlb_config >ringlb.yaml
	print_keepalived_config >keepalived.conf
	ringlb show >/dev/null
	record_duration load ringlb 1 'ringlb apply ringlb.yaml'
	inject_traffic ringlb new "$flow_count"
	sleep 3 # let the deferred work of boot and of "apply" finish
	while IFS='|' read -r scope subcommand arguments undo_command; do
		command="ringlb $subcommand $arguments"
		case $subcommand in
		'service del' | 'backend enable')
			eval "run_in_netns ringlb ringlb $undo_command"
			;;
		monitor) command=wait_for_monitor_event ;;
		cluster) start_daemon ;;
		esac >/dev/null
		record_duration "${subcommand// /_}" ringlb "${run_counts[$scope]}" \
			"$command" "${undo_command:+ringlb $undo_command}"
		[[ $subcommand != cluster ]] || ip netns pids ringlb | xargs kill
	done < <(list_commands)
}

measure_ipvs()
{
	local edit_command='ipvsadm -e -t 198.18.1.0:80 -r 10.1.1.0:8080 -m -w'

	ipvsadm -Ln >/dev/null
	record_duration load ipvs 1 'ipvsadm-restore <rules'
	inject_traffic ipvs new "$flow_count"
	record_duration backend_set ipvs 5 "$edit_command 2" "$edit_command 1"
	record_duration show_s0 ipvs 5 'ipvsadm -Ln -t 198.18.1.0:80'
	record_duration show ipvs 1 'ipvsadm -Ln'
	record_duration save ipvs 1 'ipvsadm -Sn'
	record_duration flow_list ipvs 1 'ipvsadm -Lnc'
}

measure_cell()
{
	local balancer

	cd /run || return
	load_settings service_count="${SERVICE_COUNTS[$1]}" backend_count=10 \
		flow_count=$((20 * SERVICE_COUNTS[$1]))
	print_ipvs_rules "$MH_SCHEDULER" >rules
	for balancer in $(filter_balancers ringlb ipvs); do
		create_gateway "$balancer"
		"measure_$balancer"
		delete_gateway "$balancer"
	done
}

# print_command_row TITLE METRIC
print_command_row()
{
	print_row "$1" "$(format_result small "$2" ringlb)" \
		"$(format_result large "$2" ringlb)" \
		"$(format_result small "$2" ipvs)" "$(format_result large "$2" ipvs)"
}

print_report()
{
	local subcommand

	print_header Command 'ringlb, small' large 'ipvsadm, small' large
	print_command_row "\`apply\` or \`ipvsadm-restore\`, from empty" load
	while IFS='|' read -r _ subcommand _; do
		print_command_row "\`$subcommand\`" "${subcommand// /_}"
	done < <(list_commands)
}
