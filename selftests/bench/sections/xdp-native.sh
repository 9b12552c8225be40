# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Nanoseconds per packet from receive buffer to transmit completion, under
# User-Mode Linux with the BPF JIT.

# shellcheck source=../xdp_matrix.sh
source "$BENCH/xdp_matrix.sh"
# shellcheck source=../rounds.sh
source "$BENCH/rounds.sh"

# Compiled BPF is mapped after the memory, and must be within 2 GiB of the
# kernel's code.
GUEST_OPTIONS=(-k uml-jit --mem 1280M)

measure_cell()
{
	local extra_flow_count=$((ROUND_COUNT * NEW_FLOWS_PER_ROUND))
	local balancers balancer traffic

	prefault_memory
	load_cell_settings "$1"
	mapfile -t balancers < <(list_balancers "$1")
	for balancer in "${balancers[@]}"; do
		start_gateway_with_flows "$balancer"
		[[ $1 != flood ]] || fill_flow_table "$balancer"
	done
	for traffic in "${TRAFFIC_TYPES[@]}"; do
		measure_rounds inject_verified_traffic "$traffic" xdp "${balancers[@]}"
	done
	for balancer in "${balancers[@]}"; do
		delete_gateway "$balancer"
	done
}

print_report()
{
	print_cost_table
}
