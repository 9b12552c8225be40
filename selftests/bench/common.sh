# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Definitions for the benchmark's scripts, on the host and in the guest.
#
# A section of the benchmark is a file, sections/NAME.sh, that defines:
#
#   GUEST_OPTIONS       options for selftests/vm/run
#   CELLS               the configurations that can be measured separately;
#                       by default only NAME
#   measure_cell CELL   runs in the guest, and calls record_result
#   print_report        runs on the host, and prints Markdown tables
#   draw_chart          optional; runs on the host after publishing

BENCH=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=../vm/common.sh
source "$BENCH/../vm/common.sh"
# shellcheck source=results.sh
source "$BENCH/results.sh"
# shellcheck source=gateway.sh
source "$BENCH/gateway.sh"
export LC_ALL=C

declare -A CELL_SETTINGS CELL_TITLES

# load_section NAME
load_section()
{
	GUEST_OPTIONS=() CELLS=("$1")
	# shellcheck source=/dev/null
	source "$BENCH/sections/$1.sh"
}

# add_cell NAME TITLE SETTING=VALUE...
add_cell()
{
	CELLS+=("$1")
	CELL_TITLES[$1]=$2
	CELL_SETTINGS[$1]=${*:3}
}

# load_cell_settings CELL
load_cell_settings()
{
	# shellcheck disable=SC2086
	load_settings ${CELL_SETTINGS[$1]}
}

# build_injector KERNEL: build injector.ko and wide_mh.ko.
build_injector()
{
	local directory=$BUILD/$1/injector

	mkdir -p "$directory"
	cp -sf "$BENCH"/injector/* "$directory"
	run_quietly make -j"$(nproc)" -C "$BUILD/$1/kernel/build" \
		M="$directory" LINUX_SOURCE="$("$VM/kernel" source)" modules
}
