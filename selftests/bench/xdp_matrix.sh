# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The cells, gateways and table of the XDP sections, which measure from receive
# buffer to transmit completion. They have three more balancers:
#
#   xdp        ringlb with its XDP program attached
#   xdp_tx     a program that only returns XDP_TX
#   external   the program that $RINGLB_XDP_COMMAND attaches, if that is set

CELLS=()
TRAFFIC_TYPES=(established reply new flood)
declare -gA PACKET_TITLES=([established]=established [reply]=reply
	[new]='new flow' [flood]='SYN flood' [transit]=forwarded
	[input]='to the gateway')
XDP_TX_PIN=/run/bpf/xdp_tx
# Enough flows to reach every backend, so that each route has been looked up.
WARM_UP_FLOW_COUNT=2048

for mode in ipip gue direct nat full-nat; do
	add_cell "${mode}4" "\`$mode\`, IPv4" mode=$mode
	add_cell "${mode}6" "\`$mode\`, IPv6" mode=$mode family=6
done
add_cell udp4 "\`ipip\`, UDP, IPv4" mode=ipip protocol=udp
add_cell udp6 "\`ipip\`, UDP, IPv6" mode=ipip protocol=udp family=6
add_cell flows-1m "\`ipip\`, 1,000,000 flows" mode=ipip flow_count=1000000
add_cell flood "\`ipip\`, full table" mode=ipip max_flows=32768

# list_balancers CELL. A million flows take minutes for each balancer, so that
# cell has only the XDP balancers.
list_balancers()
{
	local balancers=(xdp)

	[[ ! ${RINGLB_XDP_COMMAND-} || $mode != @(ipip|gue) ]] ||
		balancers+=(external)
	[[ $1 == flows-1m ]] || balancers+=(ringlb ipvs)
	[[ $1 != ipip4 ]] || balancers+=(xdp_tx)
	filter_balancers "${balancers[@]}"
}

# supports_traffic BALANCER TRAFFIC
supports_traffic()
{
	case $2 in
	established) [[ $cell != flood ]] ;;
	reply) [[ $mode == *nat ]] ;;
	new) [[ $cell != flood && $1 != xdp_tx ]] ;;
	flood) [[ $cell == flood ]] ;;
	esac
}

# set_injector_option BALANCER OPTION
set_injector_option()
{
	echo "$2" >&"${injector_fds[$1]}"
}

# Print the commands, for "ip -batch", that move the backends to wan: on the link
# for "direct", and behind the router for a tunnel.
print_one_interface_commands()
{
	local network=${prefix}10.1.1.0/$((prefix_length + 24))

	if [[ $mode == direct ]]; then
		echo "route add $network dev wan"
		print_network_commands | sed -n '/^neighbour.*10\.1\.1\./s/ lan / wan /p'
	else
		echo "route add $network via ${prefix}192.0.2.2"
	fi
}

# create_polled_gateway BALANCER: only the NAT modes use two interfaces.
create_polled_gateway()
{
	create_gateway "$1"
	set_injector_option "$1" poll
	[[ $mode != *nat ]] || return 0
	set_injector_option "$1" one-interface
	print_one_interface_commands | ip -n "$1" "-$family" -batch -
}

attach_ringlb_program()
{
	local devices=(wan)

	[[ $mode != *nat ]] || devices+=(lan)
	run_quietly run_in_netns xdp ringlb xdp attach "${devices[@]}"
}

start_xdp()
{
	start_ringlb xdp
	attach_ringlb_program
}

start_xdp_tx()
{
	mountpoint -q "${XDP_TX_PIN%/*}" || mount -m -t bpf bpf "${XDP_TX_PIN%/*}"
	rm -f $XDP_TX_PIN
	run_in_netns xdp_tx attach_xdp_tx wan $XDP_TX_PIN
	set_injector_option xdp_tx unmodified
}

# docs/performance.md specifies the command's arguments and output.
start_external()
{
	local name

	# shellcheck disable=SC2046
	name=$(run_in_netns external "$RINGLB_XDP_COMMAND" wan 02:00:00:00:02:02 \
		"$mode" "$protocol" "${prefix}192.0.2.1" "${prefix}198.18.1.0" 80 \
		"$max_flows" $(for_each_address "$backend_count" 10.1 'print address'))
	record_result name external "${name:?$RINGLB_XDP_COMMAND printed no name}"
	set_injector_option external same-ttl
}

# verify_tx_path BALANCER TRAFFIC COUNT: exit unless all COUNT packets of the
# last inject_traffic left by the expected path.
verify_tx_path()
{
	local expected="0 $3 0"

	if [[ $1 == @(ringlb|ipvs) || $2 == @(transit|input) ]]; then
		expected="$3 0 0"
	elif [[ $mode == *nat ]]; then
		expected="0 0 $3"
	fi
	[[ $path_counts != "$expected" ]] || return 0
	[[ $1 != xdp ]] || run_in_netns xdp ringlb xdp show >&2
	die "$cell, $2, $1: the packet counts for the stack, XDP_TX and" \
		"XDP_REDIRECT are $path_counts, expected $expected"
}

# inject_verified_traffic BALANCER TRAFFIC COUNT [CPU_COUNT [profile]]
inject_verified_traffic()
{
	inject_traffic "$@"
	verify_tx_path "$@"
}

# start_gateway_with_flows BALANCER: $mean_ps is then the time of a new flow.
start_gateway_with_flows()
{
	create_polled_gateway "$1"
	"start_$1"
	inject_traffic "$1" new $WARM_UP_FLOW_COUNT
	inject_verified_traffic "$1" new $((flow_count - WARM_UP_FLOW_COUNT))
}

# fill_flow_table BALANCER: send SYNs until ringlb has evicted a table of flows.
fill_flow_table()
{
	local table_size

	inject_traffic "$1" flood $((2 * max_flows))
	[[ $1 == @(ringlb|xdp) ]] || return 0
	table_size=$(run_in_netns "$1" ringlb --json stats | jq -e .flows)
	((table_size >= max_flows * 99 / 100)) ||
		die "$1 has $table_size flows after the flood, expected $max_flows"
}

# get_external_name: print the name that $RINGLB_XDP_COMMAND printed.
get_external_name()
{
	local cell

	for cell in "${CELLS[@]}"; do
		[[ ${RESULTS[$cell name external]-} ]] || continue
		get_result "$cell" name external
		return
	done
	echo 'external program'
}

# format_cost CELL TRAFFIC BALANCER: print the cost, and its ratio to that of
# ringlb on XDP.
format_cost()
{
	local ratio

	ratio=$(get_result "$1" "$2" "$3/xdp")
	printf %s "$(format_result "$@")"
	[[ ! $ratio ]] || printf ' **%.2fx**' "$ratio"
}

print_cost_table()
{
	local cell traffic

	print_header Configuration Packet 'ringlb, XDP' "$(get_external_name)" IPVS \
		'ringlb, netfilter'
	for cell in "${CELLS[@]}"; do
		for traffic in "${TRAFFIC_TYPES[@]}"; do
			[[ " ${!RESULTS[*]}" == *" $cell $traffic "* ]] || continue
			print_row "${CELL_TITLES[$cell]}" "${PACKET_TITLES[$traffic]}" \
				"$(format_result "$cell" "$traffic" xdp)" \
				"$(format_cost "$cell" "$traffic" external)" \
				"$(format_cost "$cell" "$traffic" ipvs)" \
				"$(format_cost "$cell" "$traffic" ringlb)"
		done
	done
	[[ ! $(get_result ipip4 established xdp_tx) ]] ||
		printf '\n%s %s.\n' "A program that only returns \`XDP_TX\` takes" \
			"$(format_result ipip4 established xdp_tx)"
}
