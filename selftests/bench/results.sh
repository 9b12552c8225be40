# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Records results in the guest; reads and formats them on the host.
#
# A section's results file has lines of "CELL METRIC SERIES VALUE". SERIES is
# usually the balancer. A line overrides earlier lines with the same first
# three fields.

# record_result METRIC SERIES VALUE: record a result of $cell.
record_result()
{
	echo "${cell:?} $*" >>"$RINGLB_OUT/results"
}

# filter_balancers BALANCER...: print those that the option --only allows.
filter_balancers()
{
	local balancer

	for balancer; do
		[[ ,${RINGLB_ONLY:-$balancer}, != *,$balancer,* ]] || echo "$balancer"
	done
}

# get_median NUMBER...
get_median()
{
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

# evaluate_expression EXPRESSION: print the value of an awk expression.
evaluate_expression()
{
	awk "BEGIN { print ($1) }"
}

declare -A RESULTS MEASURED_CELLS

# load_results FILE
load_results()
{
	local cell metric series value

	while read -r cell metric series value; do
		RESULTS[$cell $metric $series]=$value
		MEASURED_CELLS[$cell]=1
	done <"$1"
}

# has_results CELL
has_results()
{
	[[ ${MEASURED_CELLS[$1]-} ]]
}

# get_result CELL METRIC SERIES: print the value, or nothing if there is none.
# SERIES may be a ratio such as "ipvs/ringlb", which is computed unless it was
# recorded.
get_result()
{
	local numerator=${RESULTS[$1 $2 ${3%/*}]-}
	local denominator=${RESULTS[$1 $2 ${3#*/}]-}

	if [[ ${RESULTS[$*]-} ]]; then
		echo "${RESULTS[$*]}"
	elif [[ $numerator && $denominator ]]; then
		evaluate_expression "$numerator / $denominator"
	fi
}

# format_number NUMBER: print NUMBER with thousands separators. It is rounded to
# an integer from 100 upward, and to 1 or 2 decimal places below that.
format_number()
{
	[[ $1 ]] || return 0
	awk -v x="$1" 'BEGIN {
		format = x * x >= 1e4 ? "%.0f" : x * x >= 100 ? "%.1f" : "%.2f"
		text = sprintf(x == int(x) ? "%.0f" : format, x)
		while (match(text, /[0-9][0-9][0-9][0-9](,|$)/))
			text = substr(text, 1, RSTART) "," substr(text, RSTART + 1)
		print text
	}'
}

# format_result CELL METRIC SERIES
format_result()
{
	format_number "$(get_result "$@")"
}

# print_row TEXT...: print a row of a Markdown table.
print_row()
{
	printf '| %s ' "$@"
	echo '|'
}

# print_series_row TITLE CELL METRIC SERIES...: a column for each SERIES.
print_series_row()
{
	local series columns=()

	for series in "${@:4}"; do
		columns+=("$(format_result "$2" "$3" "$series")")
	done
	print_row "$1" "${columns[@]}"
}

# print_header TITLE...: start a Markdown table.
print_header()
{
	echo
	print_row "$@"
	printf '|---%.0s' "$@"
	echo '|'
}
