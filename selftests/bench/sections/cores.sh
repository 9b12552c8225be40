# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The ratio of the packet rates on two CPUs and on one, for established flows.
# Debian's kernel crashes on emulated CPUs that run in parallel, so this section
# uses the kcsan kernel with KCSAN turned off.

GUEST_OPTIONS=(-k kcsan --cpus 2)
ROUND_COUNT=21
# A lower speedup of the baseline means that the host's cores were busy.
MIN_BASELINE_SPEEDUP=1.6

measure_cell()
{
	local balancer round one_cpu_ns ratios

	echo off >/sys/kernel/debug/kcsan
	load_settings
	for balancer in $(filter_balancers ringlb ipvs baseline); do
		start_gateway "$balancer"
		inject_traffic "$balancer" new "$flow_count"
		ratios=()
		for ((round = 0; round < ROUND_COUNT; round++)); do
			inject_traffic "$balancer" established 4096 1
			one_cpu_ns=$wall_ns
			inject_traffic "$balancer" established 4096 2
			ratios+=("$((2000 * one_cpu_ns / wall_ns))e-3")
		done
		record_result speedup "$balancer" "$(get_median "${ratios[@]}")"
		delete_gateway "$balancer"
	done
}

print_report()
{
	local baseline

	print_header '' ringlb IPVS baseline
	print_series_row 'Speedup on two CPUs' cores speedup ringlb ipvs baseline
	baseline=$(get_result cores speedup baseline)
	(($(evaluate_expression "${baseline:-0} >= $MIN_BASELINE_SPEEDUP"))) ||
		printf '\n%s\n' "**Inconclusive**: the host did not have two idle cores."
}
