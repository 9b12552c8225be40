# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Instructions that a balancer with 10,000 flows adds to a packet that matches
# no service.

GUEST_OPTIONS=(-k 6.12 --icount)
CELLS=(nat4 nat6 direct4 direct6)
TRAFFIC_TYPES=(transit input output)

# measure_costs BALANCER ARRAY_NAME: store the picoseconds per packet of each
# traffic type in the named array.
measure_costs()
{
	local -n costs=$2
	local traffic

	for traffic in "${TRAFFIC_TYPES[@]}"; do
		inject_traffic "$1" "$traffic" 1024 # warm-up
		inject_traffic "$1" "$traffic" 10240
		costs["$traffic"]=$mean_ps
	done
}

# Each namespace is measured before and after its balancer starts, because the
# kernel's hash tables have a different seed in each namespace.
measure_cell()
{
	local -A before_ps after_ps
	local balancer traffic

	load_settings mode="${1%?}" family="${1: -1}"
	for balancer in $(filter_balancers ringlb ipvs noop); do
		create_gateway "$balancer"
		measure_costs "$balancer" before_ps
		"start_$balancer"
		[[ $balancer == noop ]] || inject_traffic "$balancer" new "$flow_count"
		measure_costs "$balancer" after_ps
		for traffic in "${TRAFFIC_TYPES[@]}"; do
			record_result "$traffic" none "${before_ps[$traffic]}e-3"
			record_result "$traffic" "$balancer" \
				$(((after_ps[$traffic] - before_ps[$traffic] + 500) / 1000))
		done
		save_profiles "$balancer"
		delete_gateway "$balancer"
	done
}

print_report()
{
	local -A titles=([transit]=forwarded [input]='to the gateway'
		[output]='from the gateway')
	local cell traffic

	print_header Service Packet 'No balancer' 'ringlb adds' 'IPVS adds' \
		'No-op hooks add'
	for cell in "${CELLS[@]}"; do
		has_results "$cell" || continue
		for traffic in "${TRAFFIC_TYPES[@]}"; do
			print_series_row \
				"\`${cell%?}\`, IPv${cell: -1} | ${titles[$traffic]}" \
				"$cell" "$traffic" none ringlb ipvs noop
		done
	done
}
