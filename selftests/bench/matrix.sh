# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The cells and tables of the sections "instructions" and "native". Each cell
# changes one or two of DEFAULT_SETTINGS in gateway.sh.

CELLS=()
TRAFFIC_TYPES=(new established reply short)
TRAFFIC_TITLES=('new flow' established reply 'short connection')

for mode in nat full-nat direct ipip gue; do
	add_cell "${mode}4" "\`$mode\`, IPv4" mode=$mode
	add_cell "${mode}6" "\`$mode\`, IPv6" mode=$mode family=6
done
add_cell udp4 'UDP, IPv4' protocol=udp
add_cell udp6 'UDP, IPv6' protocol=udp family=6
add_cell flows-1k '1,000 flows' flow_count=1000
add_cell flows-1m '1,000,000 flows' flow_count=1000000
add_cell backends-3 '3 backends' backend_count=3
add_cell backends-10k '10,000 backends' backend_count=10000
add_cell skewed 'one weight of 1,000' weights=skewed
add_cell down '99% of backends down' weights=down
add_cell services-10k '10,000 services of 3' service_count=10000 backend_count=3
add_cell mixed "with a \`full-nat\` flow" with_full_nat=yes
add_cell rp-filter "\`rp_filter=1\`" rp_filter=1
add_cell firewall 'stateful firewall' firewall=yes
add_cell new-flows "the same, \`firewall new-flows\`" firewall=new-flows

# list_balancers CELL. nftables supports only the NAT modes, without weights or
# health. With a million flows it would take longer than all other cells.
list_balancers()
{
	local balancers=(ringlb ipvs)

	if [[ $mode == *nat && $weights == equal && $with_full_nat == no &&
		$firewall != new-flows ]] &&
		((service_count == 1 && flow_count < 1000000 &&
			backend_count <= 100)); then
		balancers+=(nftables flowtable)
	fi
	[[ ! $1 =~ ^(nat.|direct.|flows-1m|firewall)$ ]] || balancers+=(baseline)
	filter_balancers "${balancers[@]}"
}

# supports_traffic BALANCER TRAFFIC
supports_traffic()
{
	case $2 in
	established) [[ $1 != baseline || $firewall == no ]] ;;
	reply) [[ $1 != baseline && $mode == *nat ]] ;;
	short) [[ $1 != baseline ]] ;;
	esac
}

# format_comparison CELL TRAFFIC: print ringlb's and IPVS's cost, and the ratio.
format_comparison()
{
	local ratio

	ratio=$(get_result "$1" "$2" ipvs/ringlb)
	printf '%s / %s' "$(format_result "$1" "$2" ringlb)" \
		"$(format_result "$1" "$2" ipvs)" | sed 's|^ / $||'
	[[ ! $ratio ]] || printf ' **%.2fx**' "$ratio"
}

print_report()
{
	local cell traffic balancer columns

	print_header 'ringlb / IPVS' "${TRAFFIC_TITLES[@]}"
	for cell in "${CELLS[@]}"; do
		has_results "$cell" || continue
		columns=()
		for traffic in "${TRAFFIC_TYPES[@]}"; do
			columns+=("$(format_comparison "$cell" "$traffic")")
		done
		print_row "${CELL_TITLES[$cell]}" "${columns[@]}"
	done

	print_header Configuration Balancer "${TRAFFIC_TITLES[@]}"
	for cell in "${CELLS[@]}"; do
		for balancer in nftables flowtable baseline; do
			[[ $(get_result "$cell" new $balancer) ]] || continue
			columns=()
			for traffic in "${TRAFFIC_TYPES[@]}"; do
				columns+=("$(format_result "$cell" "$traffic" $balancer)")
			done
			print_row "${CELL_TITLES[$cell]}" $balancer "${columns[@]}"
		done
	done
}
