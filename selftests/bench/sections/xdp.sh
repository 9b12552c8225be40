# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Instructions per packet from receive buffer to transmit completion, on
# Debian's kernel.

# shellcheck source=../xdp_matrix.sh
source "$BENCH/xdp_matrix.sh"

GUEST_OPTIONS=(-k 6.12 --icount --mem 4G)
SAMPLE_SIZE=10240
PROFILE_SAMPLE_SIZE=40960

for mode in ipip nat; do
	add_cell "non-service-${mode}4" "\`$mode\`, IPv4" mode=$mode
	add_cell "non-service-${mode}6" "\`$mode\`, IPv6" mode=$mode family=6
done

# save_xdp_profile BALANCER TRAFFIC COUNT: sample TRAFFIC if --profile names it.
save_xdp_profile()
{
	[[ ,$RINGLB_PROFILE, == *,$2,* ]] || return 0
	inject_verified_traffic "$@" 1 profile
	cat /proc/injector_profile >"$RINGLB_OUT/$cell.$2.$1.samples"
}

# measure_traffic BALANCER TRAFFIC COUNT
measure_traffic()
{
	inject_verified_traffic "$@"
	record_result "$2" "$1" "${mean_ps}e-3"
}

# measure_service_traffic BALANCER
measure_service_traffic()
{
	local extra_flow_count=$SAMPLE_SIZE new_flow_ps traffic

	start_gateway_with_flows "$1"
	new_flow_ps=$mean_ps
	for traffic in "${TRAFFIC_TYPES[@]}"; do
		supports_traffic "$1" "$traffic" || continue
		[[ $traffic != flood ]] || fill_flow_table "$1"
		if [[ $traffic == new ]]; then
			record_result new "$1" "${new_flow_ps}e-3"
			save_xdp_profile "$1" new $SAMPLE_SIZE
		else
			measure_traffic "$1" "$traffic" $SAMPLE_SIZE
			save_xdp_profile "$1" "$traffic" $PROFILE_SAMPLE_SIZE
		fi
	done
	delete_gateway "$1"
}

# measure_non_service_traffic BALANCER: one namespace is measured before and
# after the program is attached, because hash seeds differ between namespaces.
measure_non_service_traffic()
{
	local -A before_ps
	local traffic

	create_polled_gateway "$1"
	if [[ $1 == xdp ]]; then
		start_ringlb xdp
		inject_traffic xdp new "$flow_count"
	fi
	for traffic in transit input; do
		inject_traffic "$1" $traffic 1024 # warm-up
		inject_verified_traffic "$1" $traffic $SAMPLE_SIZE
		before_ps[$traffic]=$mean_ps
		record_result $traffic "$1-detached" "${mean_ps}e-3"
	done
	if [[ $1 == xdp ]]; then
		attach_ringlb_program
	else
		start_external
	fi
	for traffic in transit input; do
		inject_traffic "$1" $traffic 1024
		measure_traffic "$1" $traffic $SAMPLE_SIZE
		record_result $traffic "$1-added" \
			$(((mean_ps - before_ps[$traffic] + 500) / 1000))
		save_xdp_profile "$1" $traffic $PROFILE_SAMPLE_SIZE
	done
	delete_gateway "$1"
}

measure_cell()
{
	local balancer

	load_cell_settings "$1"
	for balancer in $(list_balancers "$1"); do
		if [[ $1 != non-service-* ]]; then
			measure_service_traffic "$balancer"
		elif [[ $balancer == @(xdp|external) ]]; then
			measure_non_service_traffic "$balancer"
		fi
	done
}

print_report()
{
	local cell traffic

	print_cost_table
	print_header Service 'Non-service packet' 'ringlb, netfilter' \
		"ringlb's program adds" "$(get_external_name) adds"
	for cell in "${CELLS[@]}"; do
		[[ $cell == non-service-* ]] || continue
		has_results "$cell" || continue
		for traffic in transit input; do
			print_series_row \
				"${CELL_TITLES[$cell]} | ${PACKET_TITLES[$traffic]}" \
				"$cell" $traffic xdp-detached xdp-added external-added
		done
	done
}
