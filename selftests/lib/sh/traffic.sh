# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Starts servers and clients with tools/traffic, and checks their results.
# "traffic --help" lists the options and the keys of a result.

declare -A TRAFFIC_RESULT CONNECTIONS_STDIN CONNECTIONS_STDOUT CONNECTIONS_PID SERVER_PID

# start_server NAMESPACE ID [ADDR:]PORT...: the PID is stored in SERVER_PID[ID].
start_server()
{
	SERVER_PID[$2]=$(traffic --netns "$1" serve "${@:2}")
	defer kill "${SERVER_PID[$2]}"
}

# parse_traffic_result OUTPUT: store the last line of OUTPUT in TRAFFIC_SUMMARY,
# and its KEY=VALUE pairs in TRAFFIC_RESULT.
parse_traffic_result()
{
	local pair pairs

	TRAFFIC_RESULT=()
	TRAFFIC_SUMMARY=${1##*$'\n'}
	read -ra pairs <<<"$TRAFFIC_SUMMARY"
	for pair in "${pairs[@]}"; do
		TRAFFIC_RESULT[${pair%%=*}]=${pair#*=}
	done
	[[ ${TRAFFIC_RESULT[ok]-} ]] ||
		report_failure "no ok= key in the last line of traffic's output: $TRAFFIC_SUMMARY"
}

# assert_traffic_result KEY=VALUE|KEY...: check TRAFFIC_RESULT. A KEY without a
# VALUE must be above zero.
assert_traffic_result()
{
	local expected actual

	for expected; do
		actual=${TRAFFIC_RESULT[${expected%%=*}]-0}
		[[ $expected == *=* && $actual == "${expected#*=}" ]] ||
			[[ $expected != *=* && $actual != 0 ]] ||
			report_failure \
			"traffic result: expected $expected, actual $TRAFFIC_SUMMARY" || return
	done
}

# run_clients tcp|udp ADDR:PORT [OPTION...]: run clients in the namespace
# CLIENT_NETNS (by default CLIENT), and set TRAFFIC_OUTPUT and TRAFFIC_RESULT.
# The clients may fail.
run_clients()
{
	TRAFFIC_OUTPUT=$(traffic --netns "${CLIENT_NETNS:-$CLIENT}" "$@" || true)
	parse_traffic_result "$TRAFFIC_OUTPUT"
}

# assert_clients_succeed tcp|udp ADDR:PORT [OPTION...]: run_clients, with no
# failure.
assert_clients_succeed()
{
	run_clients "$@" && assert_traffic_result failed=0
}

# assert_udp_flow FAMILY[-MODE] ADDR:PORT KEY=VALUE [OPTION...]: send datagrams
# from a fixed source port, so that each call uses the same flow, and check
# KEY=VALUE in the result.
assert_udp_flow()
{
	run_clients udp "$2" --from "${CLIENT_IP[${1%%-*}]}:4000" "${@:4}" &&
		assert_traffic_result "$3"
}

# open_connections NAME ADDR:PORT [OPTION...]: open TCP connections from
# CLIENT_NETNS, all of which must succeed. They stay open until
# "close_connections NAME" or the end of the case.
open_connections()
{
	local fifo=$TMP/connections.$SRANDOM in out

	mkfifo "$fifo".{in,out}
	traffic --netns "${CLIENT_NETNS:-$CLIENT}" hold "${@:2}" \
		<"$fifo.in" >"$fifo.out" &
	CONNECTIONS_PID[$1]=$!
	defer stop_process $!
	exec {in}>"$fifo.in" {out}<"$fifo.out"
	CONNECTIONS_STDIN[$1]=$in
	CONNECTIONS_STDOUT[$1]=$out
	read_probe_result "$1" && assert_traffic_result failed=0
}

# read_probe_result NAME: read one result from the process that holds the
# connections NAME. The process has its own timeouts, so the one here, which
# must be longer, only catches a hang.
read_probe_result()
{
	local line timeout=$((WAIT_TIMEOUT > 240 ? WAIT_TIMEOUT + 60 : 300))

	TRAFFIC_OUTPUT=
	while read -rt $timeout -u "${CONNECTIONS_STDOUT[$1]}" line && [[ $line != ok=* ]]; do
		TRAFFIC_OUTPUT+=$line$'\n'
	done
	TRAFFIC_OUTPUT+=$line
	parse_traffic_result "$line"
}

# probe_connections NAME: send new data over each connection, and set
# TRAFFIC_RESULT.
probe_connections()
{
	echo >&"${CONNECTIONS_STDIN[$1]}"
	read_probe_result "$1"
}

# assert_connections_alive NAME: probe_connections, with no failure.
assert_connections_alive()
{
	probe_connections "$1" && assert_traffic_result failed=0
}

# Until the case ends, drop TCP packets from CLIENT's closed sockets, which have
# no owner UID. The gateway would pick up those of an earlier case as flows.
mute_closed_sockets()
{
	load_nft_rules "$CLIENT" <<-EOF
		table inet closed_sockets {
			chain output {
				type filter hook output priority 0
				meta skuid 0 accept
				meta l4proto tcp drop
			}
		}
	EOF
}

# close_connections NAME
close_connections()
{
	stop_process "${CONNECTIONS_PID[$1]}"
}
