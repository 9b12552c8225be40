# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Measures native time. The host's load varies, so the balancers' runs are
# interleaved and the results are medians.

ROUND_COUNT=15
# Each run starts with a cold CPU cache, and about 3,000 flows warm the ring.
NEW_FLOWS_PER_ROUND=8192

# get_round_size TRAFFIC: print the number of packets or connections per round.
get_round_size()
{
	case $1 in
	new | flood) echo $NEW_FLOWS_PER_ROUND ;;
	short) echo 2048 ;;
	*) echo $((flow_count > 100000 ? 100000 : 30000)) ;;
	esac
}

# measure_rounds INJECT_FUNCTION TRAFFIC REFERENCE BALANCER...: record each
# balancer's time, and its ratio to the time of the balancer REFERENCE.
measure_rounds()
{
	local inject=$1 traffic=$2 reference=$3 round balancer series packet_count
	local -A samples=() round_ps=()

	shift 3
	packet_count=$(get_round_size "$traffic")
	for ((round = 0; round < ROUND_COUNT; round++)); do
		for balancer; do
			supports_traffic "$balancer" "$traffic" || continue
			"$inject" "$balancer" "$traffic" "$packet_count"
			round_ps[$balancer]=$median_ps
			samples[$balancer]+=" $median_ps"
		done
		[[ ${round_ps[$reference]-} ]] || continue
		for balancer in "${!round_ps[@]}"; do
			samples[$balancer/$reference]+=" $((round_ps[$balancer] * 1000 /
				round_ps[$reference]))"
		done
	done
	for series in "${!samples[@]}"; do
		# shellcheck disable=SC2086
		record_result "$traffic" "$series" "$(get_median ${samples[$series]})e-3"
	done
}
