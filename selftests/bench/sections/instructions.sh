# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Instructions per packet from receive to transmit, on Debian's kernel.

# shellcheck source=../matrix.sh
source "$BENCH/matrix.sh"

GUEST_OPTIONS=(-k 6.12 --icount --mem 4G)

# get_sample_size TRAFFIC: print the number of packets or connections to time.
get_sample_size()
{
	case $1 in
	new) echo "$flow_count" ;;
	short) echo 1024 ;;
	*) echo 10240 ;;
	esac
}

measure_cell()
{
	local balancer traffic

	load_cell_settings "$1"
	for balancer in $(list_balancers "$1"); do
		start_gateway "$balancer"
		for traffic in "${TRAFFIC_TYPES[@]}"; do
			supports_traffic "$balancer" "$traffic" || continue
			inject_traffic "$balancer" "$traffic" \
				"$(get_sample_size "$traffic")"
			record_result "$traffic" "$balancer" "${mean_ps}e-3"
		done
		save_profiles "$balancer"
		delete_gateway "$balancer"
	done
}

draw_chart()
{
	local cell balancer

	for cell in {nat,full-nat,direct,ipip,gue}4 nat6; do
		for balancer in ringlb flowtable IPVS; do
			printf '%s\t%s\t%s\n' "${CELL_TITLES[$cell]//\`/}" $balancer \
				"$(get_result "$cell" established ${balancer,,})"
		done
	done | "$BENCH/draw-chart" "$(get_result nat4 established baseline)" \
		>"$ROOT/docs/performance.svg"
}
