#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The output and the errors of the ringlb command. cli/usage.sh has the errors
# that need no module.

# shellcheck source=../lib/sh/tool.sh
source "$(dirname "$0")/../lib/sh/tool.sh"
# shellcheck source=../lib/sh/completion.sh
source "$(dirname "$0")/../lib/sh/completion.sh"

WEB=203.0.113.10:80

setup()
{
	create_topology 2
}

test_invalid_requests()
{
	add_service web tcp 4 nat
	run_ringlb save >"$TMP/before"

	assert_cli_error 1 "'path'" service set web check tcp check-path /x
	assert_cli_error 1 "192.0.2.2&port" lookup web 192.0.2.2
	assert_cli_error 1 famil lookup web '[2001:db8::1]:5'

	assert_cli_error 2 "service web: &name" service add web tcp 10.0.0.1:80
	assert_cli_error 2 "service api: " service add api tcp $WEB
	assert_cli_error 2 "10.1.0.11:8080: &already" backend add web 10.1.0.11:8080
	assert_cli_error 2 "backend 127.0.0.1: " backend add web 127.0.0.1
	assert_cli_error 2 "backend 10.1.0.9: " backend del web 10.1.0.9
	assert_cli_error 2 "web&check" backend set web 10.1.0.11:8080 health down
	assert_cli_error 2 "service web: " service set web mode direct
	assert_cli_error 2 "service api: " service del api
	assert_cli_error 2 "service api: " --json show api
	assert_cli_error 2 "service api: " --json flow list api
	assert_cli_error 2 "service api: " lookup api - </dev/null

	run_ringlb save | cmp - "$TMP/before"
}

test_unprivileged()
{
	add_service web tcp 4 nat
	run_ringlb save >"$TMP/before"
	(
		# shellcheck disable=SC2317
		run_ringlb()
		{
			run_in_netns "$GATEWAY" setpriv --bounding-set -net_admin ringlb "$@"
		}
		assert_cli_error 2 CAP_NET_ADMIN service del web
		assert_cli_error 2 CAP_NET_ADMIN show
		assert_cli_error 2 CAP_NET_ADMIN monitor
		assert_cli_error 2 CAP_NET_ADMIN apply - <<<'services: []'
	)
	run_ringlb save | cmp - "$TMP/before"
}

test_no_module()
{
	rmmod ringlb
	defer modprobe ringlb
	assert_cli_error 2 "modprobe ringlb" show
	assert_cli_error 2 "modprobe ringlb" service add web tcp $WEB
	assert_cli_error 1 "10.0.0.1&port" service add web tcp 10.0.0.1
}

test_full_disk()
{
	local status=0

	run_ringlb stats >/dev/full 2>"$TMP/stderr" || status=$?
	assert_equal $status 2
	assert_contains "$(<"$TMP/stderr")" "No space left"
}

test_completion()
{
	add_service web tcp 4 nat
	load_completion
	assert_completions "ringlb --netns $GATEWAY show " web
	assert_completions "ringlb --netns $GATEWAY backend del web 10.1.0.12" 10.1.0.12:8080
	assert_completions "ringlb --netns $GATEWAY flow reset web backend 10.1.0.12" 10.1.0.12:8080
}

test_show_and_flow_commands()
{
	add_service web tcp 4 nat hash-key 00112233445566778899aabbccddeeff
	run_ringlb backend set web 10.1.0.11:8080 weight 3
	open_connections established $WEB --count 20

	assert_equal "$(query_json '.services[0] | [.name, .protocol, .address, .mode,
		.backends[].share, ([.backends[].flows] | add)] | @tsv' show)" \
		$'web\ttcp\t'$WEB$'\tnat\t0.75\t0.25\t20'
	run_ringlb show web | grep -E "10.1.0.11:8080 +3 +up +75.0% +${TRAFFIC_RESULT[b1]} "
	assert_fails grep 00112233 < <(run_ringlb show && run_ringlb --json show)
	assert_equal "$(query_json .flows stats)" 20
	assert_equal "$(run_ringlb flow list web | grep -c " $WEB 10.1.0.11:8080 nat proven")" \
		"${TRAFFIC_RESULT[b1]}"
	assert_equal "$(query_json '.flows | length' flow list client 192.0.2.0/30)" 20
	assert_equal "$(run_ringlb flow flush web client 192.0.2.3)" "flushed 0 flows"
	assert_equal "$(run_ringlb flow flush web)" "flushed 20 flows"
}

test_check_settings()
{
	add_service web tcp 4 nat check http check-path /a check-rise 5
	run_ringlb service set web check-expect '"ok" \\ é'
	assert_contains "$(run_ringlb save)" "{type: http, rise: 5, path: /a, expect: "
	assert_equal "$(query_json '.services[0].check.expect' show)" '"ok" \\ \xc3\xa9'
	run_ringlb service set web check tcp
	assert_contains "$(run_ringlb save)" "{type: tcp, rise: 5}"
	run_ringlb service set web check none
	assert_equal "$(query_json '.services[0].check' show)" null
}

test_lookup()
{
	local client=192.0.2.2:4000 primary secondary

	add_service web tcp 4 nat
	read -r _ primary _ secondary < <(run_ringlb lookup web - <<<$client)
	open_connections established $WEB --from $client
	assert_contains "$(run_ringlb flow list)" " $primary "
	run_ringlb backend drain web "$primary"
	assert_equal "$(query_json '.lookups[0] | [.backend, .pinned, .choice, .runner_up] |
		join(" ")' lookup web $client)" "$primary $primary $secondary "
	assert_contains "$(run_ringlb lookup web $client)" "$primary, proven: pinned"

	printf '%s\n' 192.0.2.9:{1..300} >"$TMP/clients"
	run_ringlb lookup web - <"$TMP/clients" >"$TMP/lookups"
	cut -d ' ' -f 1 "$TMP/lookups" | cmp - "$TMP/clients"
	{ printf '\xef\xbb\xbf\r\n# list\r' && sed 's/.*/ & \r/' "$TMP/clients"; } |
		run_ringlb lookup web - | cmp - "$TMP/lookups"
	assert_cli_error 1 "stdin:2: &'x'" lookup web - <<<$'\nx'
}

test_drain()
{
	local backend=10.1.0.11:8080

	BACKENDS=1 add_service web tcp 4 nat
	assert_clients_succeed tcp $WEB --count 5
	open_connections established $WEB
	wait_until assert_flow_count 1
	assert_cli_error 3 "1 flow" backend drain web $backend --wait --timeout 300ms
	assert_equal "$(query_json '.services[0].backends[0].state' show)" draining

	spawn_process script -qefc "ringlb --netns $GATEWAY backend drain web $backend --wait" \
		"$TMP/terminal" >/dev/null
	local drain_pid=$!
	wait_until grep "1 flow" "$TMP/terminal"
	close_connections established
	wait_for_exit $drain_pid
	assert_flow_count 0
}

test_flow_selection_and_reset()
{
	local first_count second_count

	add_service web tcp 4 nat
	open_connections established $WEB --count 30 --style idle
	first_count=${TRAFFIC_RESULT[b1]}
	second_count=${TRAFFIC_RESULT[b2]}
	assert_equal "$(run_ringlb flow list backend 10.1.0.11 | grep -c proven)" "$first_count"
	assert_equal "$(run_ringlb flow flush web backend 10.1.0.11:80)" "flushed 0 flows"
	assert_equal "$(run_ringlb flow reset backend 10.1.0.11 client 192.0.2.3)" "reset 0 flows"
	assert_equal "$(sum_json_field reset flow reset web client 192.0.2.2 backend 10.1.0.11)" \
		"$first_count"
	probe_connections established
	assert_traffic_result ok="$second_count" b1=0

	assert_equal "$(sum_json_field reset backend drain web 10.1.0.12:8080 \
		--timeout 200ms --reset)" "$second_count"
	assert_flow_count 0
	assert_equal "$(run_ringlb backend drain web 10.1.0.12:8080 --reset)" "reset 0 flows"
}

# A failover is state: it survives apply and upgrade, and is not saved.
test_failover_state()
{
	BACKENDS=1 add_service web tcp 4 nat check tcp failback no
	run_ringlb backend add web 10.1.0.12:8080 backup yes
	run_ringlb set max-client-flows 500
	defer run_ringlb set max-client-flows auto
	run_ringlb save >"$TMP/before"
	run_ringlb backend set web 10.1.0.11:8080 health down
	run_ringlb backend set web 10.1.0.11:8080 health up

	run_ringlb apply "$TMP/before"
	ringlb upgrade >/dev/null
	run_ringlb save | cmp - "$TMP/before"
	assert_contains "$(run_ringlb show)" "failed over"
	assert_clients_succeed tcp $WEB --count 5
	assert_traffic_result b2=5
	assert_contains "$(sed /failback/d "$TMP/before" | run_ringlb apply - --dry-run)" \
		"failback no -> yes" "100.0% of keys"
	assert_contains "$(sed '/max-client/d; s/check: /on-down: reset\n    &/' "$TMP/before" |
		run_ringlb apply - --dry-run)" "500 -> auto" " 0.0% of keys"

	run_ringlb service failback web
	assert_equal "$(query_json '.services[0] | [.failback, .failed_over] | @tsv' show)" \
		$'false\tfalse'
	assert_clients_succeed tcp $WEB --count 5
	assert_traffic_result b1=5
	run_ringlb apply "$DATA/no-services.yaml"
	assert_equal "$(sum_json_field max_client_flows stats)" 0
}

test_monitor()
{
	spawn_process ringlb --netns "$GATEWAY" monitor >"$TMP/text"
	spawn_process ringlb --netns "$GATEWAY" --json monitor >"$TMP/json"
	wait_until grep listening "$TMP/text"
	wait_until grep listening "$TMP/json"
	BACKENDS=1 add_service web tcp 4 nat
	run_ringlb backend drain web 10.1.0.11:8080
	run_ringlb backend del web 10.1.0.11:8080
	wait_until grep 'backend del' "$TMP/text"
	wait_until grep 'backend del' "$TMP/json"
	assert_equal "$(grep -v ^commit "$TMP/text")" "listening
service add web tcp $WEB mode nat
backend add web 10.1.0.11:8080 weight 1 state up
backend set web 10.1.0.11:8080 weight 1 state draining
backend del web 10.1.0.11:8080"
	assert_equal "$(jq -r 'select(.event == "backend set").state' "$TMP/json")" draining
}

add_case test_invalid_requests
add_case test_unprivileged
add_case test_no_module
add_case test_full_disk
add_case test_completion
add_case test_show_and_flow_commands
add_case test_check_settings
add_case test_lookup
add_case test_drain
add_case test_flow_selection_and_reset
add_case test_failover_state
add_case test_monitor
run_cases "$@"
