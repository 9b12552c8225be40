# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# The latency of a backend change at native speed, and the peak memory of
# commands that print long listings.

GUEST_OPTIONS=(-k uml --mem 2G)
CELLS=(change listing)
OPERATIONS='add set del'

measure_change()
{
	local operation

	load_settings backend_count=1000
	start_gateway ringlb
	run_in_netns ringlb time_change s0 10.1.9.9:8080 >/run/times
	for operation in $OPERATIONS; do
		# shellcheck disable=SC2046
		record_result "$operation" ringlb \
			"$(get_median $(sed -n "s/^$operation //p" /run/times))"
	done
	delete_gateway ringlb
}

# record_peak_memory METRIC SIZE MIN_LINE_COUNT ARGUMENT...: record the maximum
# resident set size, in KiB, of "ringlb ARGUMENT...".
record_peak_memory()
{
	local line_count

	run_in_netns ringlb time -f %M -o /run/peak ringlb "${@:4}" \
		>/run/listing
	line_count=$(wc -l </run/listing)
	((line_count >= $3)) ||
		die "ringlb ${*:4} printed $line_count lines, expected at least $3"
	record_result "$1" "$2" "$(</run/peak)"
}

measure_listing()
{
	local -A sizes=([small]='service_count=10 flow_count=1000'
		[large]='service_count=5000 flow_count=1000000')
	local size

	for size in small large; do
		# shellcheck disable=SC2086
		load_settings backend_count=10 ${sizes[$size]}
		start_gateway ringlb
		inject_traffic ringlb new "$flow_count"
		record_peak_memory show $size $((service_count * backend_count)) show
		record_peak_memory flows $size "$flow_count" flow list
		delete_gateway ringlb
	done
}

measure_cell()
{
	prefault_memory
	"measure_$1"
}

print_report()
{
	print_header '' "\`backend add\`" "\`set weight\`" "\`del\`"
	print_row 'Milliseconds, with 1,000 backends' \
		"$(format_result change add ringlb)" \
		"$(format_result change set ringlb)" \
		"$(format_result change del ringlb)"
	print_header 'Peak memory, KiB' '10 services, 1,000 flows' \
		'5,000 services, 1,000,000 flows'
	print_series_row "\`show\`" listing show small large
	print_series_row "\`flow list\`" listing flows small large
}
