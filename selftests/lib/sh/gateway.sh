# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Runs ringlb in the namespace GATEWAY, to add services and read counters.

MODES=(nat full-nat direct ipip gue)

# run_ringlb ARGUMENT...
run_ringlb()
{
	ringlb --netns "$GATEWAY" "$@"
}

# query_json FILTER ARGUMENT...: apply the jq FILTER to the JSON output of
# ringlb.
query_json()
{
	run_ringlb --json "${@:2}" | jq -r "$1"
}

# is_nat_mode MODE: whether replies return through the gateway.
is_nat_mode()
{
	[[ $1 == *nat ]]
}

# get_backend_endpoint FAMILY MODE INDEX: print the ADDR:PORT that add_service
# uses for that backend.
get_backend_endpoint()
{
	local port=80

	! is_nat_mode "$2" || port=8080
	get_backend_ip "$1" "$3" ":$port"
}

# add_service NAME PROTOCOL FAMILY MODE [KEYWORD VALUE]...: add a service on the
# VIP's port 80 until the case ends. BACKENDS lists the indexes of its backends
# (by default all). OUTER_FAMILY is the family of their addresses (by default
# FAMILY).
add_service()
{
	local i

	run_ringlb service add "$1" "$2" "${VIP[$3]}:80" mode "$4" "${@:5}"
	defer ringlb --netns "$GATEWAY" service del "$1"
	for i in ${BACKENDS-${!BACKEND_NS[@]}}; do
		run_ringlb backend add "$1" \
			"$(get_backend_endpoint "${OUTER_FAMILY:-$3}" "$4" "$i")"
	done
}

# Delete all services of GATEWAY when the case ends.
defer_clear_services()
{
	defer ringlb --netns "$GATEWAY" apply "$DATA/no-services.yaml"
}

# add_mode_services [KEY: VALUE]...: until the case ends, replace all services
# with a TCP and a UDP service for each family and mode, named like tcp-6-gue.
# SERVICE_ENDPOINTS maps "6-gue" to their VIP:PORT; on a sanitizer kernel it has
# only one family for each mode. An index in BACKENDS may have a weight, as in
# "1:0".
# shellcheck disable=SC2120
add_mode_services()
{
	local family mode protocol port i backends

	declare -gA SERVICE_ENDPOINTS=()
	echo services: >"$TMP/modes.yaml"
	for family in 4 6; do
		port=81
		for mode in "${MODES[@]}"; do
			SERVICE_ENDPOINTS[$family-$mode]=${VIP[$family]}:$((port++))
		done
		backends=
		for i in ${BACKENDS-${!BACKEND_NS[@]}}; do
			[[ $i == *:* ]] || i+=:1
			backends+="{address: '$(get_backend_ip $family "${i%:*}")',"
			backends+=" weight: ${i#*:}}, "
		done
		for mode in "${MODES[@]}"; do
			for protocol in tcp udp; do
				echo "- name: $protocol-$family-$mode"
				printf '  %s\n' "protocol: $protocol" \
					"address: '${SERVICE_ENDPOINTS[$family-$mode]}'" \
					"mode: $mode" "backends: [$backends]" "$@"
			done
		done
	done >>"$TMP/modes.yaml"
	! is_sanitizer_kernel ||
		unset 'SERVICE_ENDPOINTS['{6-nat,4-full-nat,6-direct,4-ipip,6-gue}']'
	defer_clear_services
	run_ringlb apply "$TMP/modes.yaml" >/dev/null
}

# for_each_service FUNCTION [ARGUMENT...]: call FUNCTION NAME VIP:PORT
# ARGUMENT... for each entry of SERVICE_ENDPOINTS.
for_each_service()
{
	local name

	for name in "${!SERVICE_ENDPOINTS[@]}"; do
		FAILURE_CONTEXT=$name
		"$1" "$name" "${SERVICE_ENDPOINTS[$name]}" "${@:2}"
	done
	FAILURE_CONTEXT=
}

# sum_json_field KEY ARGUMENT...: print the sum of the integer fields named KEY,
# at any depth, in the JSON output of ringlb. This is several times faster than
# starting jq.
sum_json_field()
{
	local json sum=0

	json=$(run_ringlb --json "${@:2}")
	[[ $json == *\"$1\":* ]] || report_failure "no field $1 in: $json" || return
	while [[ $json =~ \"$1\":\ *([0-9]+)(.*) ]]; do
		sum=$((sum + BASH_REMATCH[1]))
		json=${BASH_REMATCH[2]}
	done
	echo $sum
}

# get_json_strings KEY ARGUMENT...: print on one line the values of the string
# fields named KEY, in order of appearance. Like sum_json_field, this avoids jq.
get_json_strings()
{
	local json values=()

	json=$(run_ringlb --json "${@:2}") || return
	while [[ $json =~ \"$1\":\ *\"([^\"]*)(.*) ]]; do
		values+=("${BASH_REMATCH[1]}")
		json=${BASH_REMATCH[2]}
	done
	echo "${values[*]}"
}

# assert_flow_count COUNT: the gateway has COUNT live flows.
assert_flow_count()
{
	assert_equal "$(sum_json_field flows stats)" "$1" flows
}

# get_drop_count REASON
get_drop_count()
{
	sum_json_field "$1" stats
}

# get_xdp_count RESULT
get_xdp_count()
{
	local json

	json=$(run_ringlb --json xdp show) || return
	[[ $json =~ \"name\":\ *\"$1\",\ *\"packets\":\ *([0-9]+) ]] ||
		report_failure "no result $1 in: $json" || return
	echo "${BASH_REMATCH[1]}"
}
