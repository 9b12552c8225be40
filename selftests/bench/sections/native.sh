# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Nanoseconds per packet from receive to transmit, under User-Mode Linux.

# shellcheck source=../matrix.sh
source "$BENCH/matrix.sh"
# shellcheck source=../rounds.sh
source "$BENCH/rounds.sh"

GUEST_OPTIONS=(-k uml --mem 2G)

measure_cell()
{
	local extra_flow_count=$((ROUND_COUNT * NEW_FLOWS_PER_ROUND))
	local balancers balancer traffic

	prefault_memory
	load_cell_settings "$1"
	mapfile -t balancers < <(list_balancers "$1")
	for balancer in "${balancers[@]}"; do
		start_gateway "$balancer"
		inject_traffic "$balancer" new "$flow_count"
	done
	for traffic in established reply new short; do
		measure_rounds inject_traffic "$traffic" ringlb "${balancers[@]}"
	done
	for balancer in "${balancers[@]}"; do
		delete_gateway "$balancer"
	done
}
