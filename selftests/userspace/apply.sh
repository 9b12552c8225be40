#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ringlb apply" is atomic, and --dry-run predicts its effect. cli/apply.sh
# tests the parser.

# shellcheck source=../lib/sh/tool.sh
source "$(dirname "$0")/../lib/sh/tool.sh"
# shellcheck source=../lib/sh/yaml.sh
source "$(dirname "$0")/../lib/sh/yaml.sh"

setup()
{
	create_topology 3
}

test_round_trip()
{
	defer_clear_services
	ip -netns "$GATEWAY" link add red type vrf table 10
	defer ip -netns "$GATEWAY" link del red
	run_ringlb apply "$DATA/every-keyword.yaml"
	run_ringlb save | cmp - "$DATA/every-keyword.yaml"
	assert_equal "$(run_ringlb save | run_ringlb apply - --dry-run)" "nothing would change"
	run_ringlb apply - <<<'services: []'
	assert_equal "$(query_json '[.services, .max_flows] | @tsv' stats)" $'0\t1048576'
}

test_unchanged_backends_keep_state()
{
	local state_filter='.services[0].backends[:2][] |
		[.state, .health, .flows, .admitted, .packets] | @tsv'
	local before

	defer_clear_services
	print_web_config 10.1.0.1{1,2,3} | run_ringlb apply -
	open_connections established $WEB --count 30 --style idle
	assert_traffic_result b1 b2 b3
	local b3_count=${TRAFFIC_RESULT[b3]}
	run_ringlb backend drain web 10.1.0.11
	run_ringlb backend set web 10.1.0.12 health down
	before=$(query_json "$state_filter" show)

	SERVICE_NAME=www print_web_config 10.1.0.1{1,2,4} >"$TMP/next.yaml"
	assert_equal "$(query_json .flows_cut apply "$TMP/next.yaml" --dry-run)" "$b3_count"
	assert_equal "$(query_json '.services[0].name' show)" web
	run_ringlb apply "$TMP/next.yaml"
	assert_equal "$(query_json "$state_filter" show www)" "$before"
	probe_connections established
	assert_traffic_result "failed=$b3_count" "broken.b3=$b3_count"
}

# Run the recipe of docs/configuration.md on the YAML on standard input.
run_documented_guard()
{
	local recipe

	recipe=$(sed -n '/^    ringlb --json apply .*--dry-run/,/^$/p' "$ROOT/docs/configuration.md")
	cat >"$TMP/ringlb.yaml"
	run_in_netns "$GATEWAY" env -C "$TMP" sh -c "$recipe"
}

test_documented_guard()
{
	local addresses_filter='[.services[0].backends[].address] | join(" ")'

	defer_clear_services
	print_web_config 10.1.0.11 | run_ringlb apply -
	open_connections established $WEB --count 1 --style idle
	assert_fails run_documented_guard <<<'services: ['
	# With invalid YAML the second command fails too, so test the guard alone.
	assert_fails run_in_netns "$GATEWAY" env -C "$TMP" sh -c \
		"$(sed -n '/--dry-run | jq/s/ &&$//p' "$ROOT/docs/configuration.md")"
	print_web_config 10.1.0.12 | assert_fails run_documented_guard
	assert_equal "$(query_json "$addresses_filter" show)" 10.1.0.11:80
	print_web_config 10.1.0.1{1,2} | run_documented_guard
	assert_equal "$(query_json "$addresses_filter" show)" "10.1.0.11:80 10.1.0.12:80"
}

list_selected_backends()
{
	printf '%s\n' 192.0.2.9:{1..3000} | run_ringlb lookup web - | cut -d ' ' -f 2
}

# The predicted share of moved keys matches the lookups after the change.
test_dry_run()
{
	local predicted moved

	defer_clear_services
	print_web_config 10.2.0.{1..4} | run_ringlb apply -
	list_selected_backends >"$TMP/old"
	print_web_config 10.2.0.{1,2,5} '10.2.0.3, weight: 3' >"$TMP/next.yaml"
	assert_equal "$(run_ringlb apply --dry-run "$TMP/next.yaml")" \
		"~ service web tcp $WEB mode nat check tcp
  ~ backend 10.2.0.3:80 weight 1 -> 3
  - backend 10.2.0.4:80
  + backend 10.2.0.5:80
  48.4% of keys would move, 0 live flows would be cut
in all, 1 service would change and 0 live flows would be cut"
	predicted=$(query_json '.services[0].keys_moved * 3000 | round' \
		apply "$TMP/next.yaml" --dry-run)
	list_selected_backends | cmp - "$TMP/old"
	run_ringlb apply "$TMP/next.yaml"
	moved=$(list_selected_backends | paste - "$TMP/old" | awk '$1 != $2' | wc -l)
	echo "predicted $predicted, moved $moved"
	((moved > predicted * 92 / 100 && moved < predicted * 108 / 100))
}

test_mapping_ignores_order_and_history()
{
	local fingerprints='.services[0] | [.fingerprint, .config_fingerprint] | @tsv'
	local first now

	defer_clear_services
	print_web_config 10.2.0.{1..3} '10.2.0.4, weight: 2' | run_ringlb apply -
	first=$(query_json "$fingerprints" show)
	list_selected_backends >"$TMP/first"

	run_ringlb service del web
	print_web_config 10.2.0.{9..3} | run_ringlb apply -
	assert_fails assert_equal "$(query_json "$fingerprints" show)" "$first" 2>/dev/null
	print_web_config '10.2.0.4, weight: 200' 10.2.0.{3..1}', weight: 100' | run_ringlb apply -
	assert_equal "$(query_json "$fingerprints" show)" "$first"
	list_selected_backends | cmp - "$TMP/first"

	run_ringlb backend set web 10.2.0.1 health down
	now=$(query_json "$fingerprints" show)
	[[ ${now%$'\t'*} != "${first%$'\t'*}" ]]
	assert_equal "${now#*$'\t'}" "${first#*$'\t'}"
}

test_errors_change_nothing()
{
	local file=$TMP/bad.yaml

	defer_clear_services
	print_web_config 10.1.0.11 | run_ringlb apply -
	run_ringlb save >"$TMP/before"

	print_web_config 10.2.0.{1..200} '10.3.0.1, wieght: 2' >"$file"
	assert_cli_error 1 "bad.yaml:207: &'wieght'" apply "$file"
	print_web_config 10.2.0.{1..200} 224.0.0.1 >"$file"
	assert_cli_error 2 "bad.yaml:207: &web&224.0.0.1:80" apply "$file"
	assert_cli_error 2 "bad.yaml:207: " apply "$file" --dry-run
	assert_cli_error 1 "services: []" apply /dev/null
	head -n -1 "$TMP/before" | assert_cli_error 1 "stdin:&'...'" apply -

	run_ringlb save | cmp - "$TMP/before"
}

# A reader always sees the complete configuration of one file.
test_concurrent_writers()
{
	local weight writers=() read_count=0

	defer_clear_services
	for weight in 1 2; do
		print_large_config 40 5 $weight >"$TMP/$weight.yaml"
		run_ringlb apply "$TMP/$weight.yaml"
		run_ringlb save >"$TMP/$weight.saved"
	done
	for weight in 1 2; do
		for _ in {1..8}; do
			run_ringlb apply "$TMP/$weight.yaml"
		done &
		writers+=($!)
	done
	while kill -0 "${writers[@]}" 2>/dev/null || ((!read_count++)); do
		run_ringlb save >"$TMP/current"
		cmp -s "$TMP/current" "$TMP/1.saved" || cmp "$TMP/current" "$TMP/2.saved"
		assert_equal "$(query_json '[.services[] | [.backends[].weight] |
			[length, (unique | length)]] | unique | tojson' show)" '[[5,1]]'
	done
	wait_for_exit "${writers[0]}"
	wait_for_exit "${writers[1]}"
}

# strace kills ringlb after it has sent part of its batch, and before the
# commit.
test_killed_writer()
{
	local writer status=0

	defer_clear_services
	print_web_config 10.1.0.11 | run_ringlb apply -
	run_ringlb save >"$TMP/before"
	print_large_config 100 10 >"$TMP/large.yaml"
	strace -o /dev/null -e trace=sendto -e inject=sendto:signal=KILL:when=4 \
		ringlb --netns "$GATEWAY" apply "$TMP/large.yaml" &
	writer=$!
	wait_for_exit $writer 2>/dev/null || status=$?
	assert_equal $status 137
	run_ringlb save | cmp - "$TMP/before"
	run_ringlb apply "$TMP/large.yaml"
	assert_equal "$(query_json .backends stats)" 1000
}

# count_trace_events ARGUMENT...: run ringlb, and print the total of its system
# calls, its kmalloc() calls and, if the kernel has ftrace, its calls to the
# module's functions.
count_trace_events()
{
	: >"$TRACE_DIRECTORY/trace"
	(
		echo $BASHPID >"$TRACE_DIRECTORY/set_event_pid"
		[[ ! -e $TRACE_DIRECTORY/set_ftrace_pid ]] ||
			echo $BASHPID >"$TRACE_DIRECTORY/set_ftrace_pid"
		echo 1 >"$TRACE_DIRECTORY/tracing_on"
		exec ringlb --netns "$GATEWAY" "$@" >/dev/null
	)
	echo 0 >"$TRACE_DIRECTORY/tracing_on"
	grep -c '^ *ringlb-' "$TRACE_DIRECTORY/trace"
}

measure_single_changes()
{
	count_trace_events backend add s5 10.3.0.1
	count_trace_events backend set s5 10.3.0.1 weight 2
	count_trace_events backend del s5 10.3.0.1
	count_trace_events service add new tcp 10.4.0.1:80
	count_trace_events service set new check tcp
	count_trace_events service del new
	count_trace_events show s5
}

test_change_cost_is_independent_of_size()
{
	local baseline small_counts large_counts i

	defer_clear_services
	TRACE_DIRECTORY=$TMP/trace
	mkdir "$TRACE_DIRECTORY"
	mount -t tracefs none "$TRACE_DIRECTORY"
	defer umount "$TRACE_DIRECTORY"
	mkdir "$TRACE_DIRECTORY/instances/ringlb"
	TRACE_DIRECTORY+=/instances/ringlb
	defer rmdir "$TRACE_DIRECTORY"
	echo 0 >"$TRACE_DIRECTORY/tracing_on"
	echo raw_syscalls:sys_enter kmem:kmalloc >"$TRACE_DIRECTORY/set_event"
	if [[ -e $TRACE_DIRECTORY/set_ftrace_filter ]]; then
		echo ':mod:ringlb' >"$TRACE_DIRECTORY/set_ftrace_filter"
		echo function >"$TRACE_DIRECTORY/current_tracer"
	fi

	count_trace_events --version >/dev/null # warms up the caches
	baseline=$(count_trace_events --version)
	print_large_config 10 1 | run_ringlb apply -
	mapfile -t small_counts < <(measure_single_changes)
	print_large_config "$(select_size 5000 1000)" 1 | run_ringlb apply -
	mapfile -t large_counts < <(measure_single_changes)
	echo "trace events: $baseline at startup, ${small_counts[*]} with 10 services," \
		"${large_counts[*]} with thousands"
	assert_equal "${#small_counts[@]} ${#large_counts[@]}" "7 7"
	for i in "${!small_counts[@]}"; do
		((small_counts[i] > baseline))
		((large_counts[i] - baseline < 2 * (small_counts[i] - baseline)))
	done
}

add_case test_round_trip
add_case test_unchanged_backends_keep_state
add_case test_dry_run
add_case test_documented_guard
add_case test_mapping_ignores_order_and_history
add_case test_errors_change_nothing
add_case test_concurrent_writers
add_case test_killed_writer
add_case test_change_cost_is_independent_of_size
run_cases "$@"
