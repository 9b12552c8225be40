# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# lib.sh, plus a topology with several gateways, on the addresses that the
# examples in dist/examples/ use.
#
#	CLIENT .2 -- 192.0.2.0/24 -- .1 ROUTER
#	                                .1 |
#	bridge "front" ---+----------+-----+--- 198.51.100.0/24
#	              .11 |      .12 |
#	       GATEWAY_NS[1]  GATEWAY_NS[2] ...
#	             .101 |     .102 |
#	bridge "lan" -----+----------+---+----- 10.1.0.0/24, with ROUTER at .254
#	                                 |
#	                       BACKEND1 .11, BACKEND2 .12 ...

# shellcheck source=selftests/lib/sh/lib.sh
source "${BASH_SOURCE[0]%/*}/lib.sh"
# shellcheck source=selftests/lib/sh/metrics.sh
source "${BASH_SOURCE[0]%/*}/metrics.sh"

EXAMPLES=$ROOT/dist/examples
WAIT_TIMEOUT=${RINGLB_WAIT_TIMEOUT:-$(select_size 120 180)}
# Milliseconds for a connection to recover, including TCP retransmission
# backoff.
CLIENT_TIMEOUT_MS=$((WAIT_TIMEOUT * 1000))
GATEWAY_NS=()
declare -A PROGRAM_PID

# create_cluster_network BACKEND_COUNT: everything but the gateways.
create_cluster_network()
{
	local i

	modprobe -a veth bridge dummy ipip sit ip6_tunnel fou fou6
	add_netns CLIENT ROUTER
	setup_client_and_router address 02:00:00:00:00:01 type bridge mcast_snooping 0
	# Hash policy 1 would reuse the sending socket's hash, which veth
	# preserves.
	set_sysctls "$ROUTER" net.ipv4.fib_multipath_hash_{fields=55,policy=3}
	ip -netns "$ROUTER" route add blackhole 203.0.113.0/24 metric 1000
	for ((i = 1; i <= $1; i++)); do
		add_backend_host "$i"
		enable_backend_dsr "${BACKEND_NS[i]}"
		start_server "${BACKEND_NS[i]}" "b$i" 80 8080
	done
}

# add_gateway INDEX: add the namespace GATEWAY_NS[INDEX], with no process in it,
# until the case ends.
add_gateway()
{
	local name=GW$1

	add_netns "$name"
	GATEWAY_NS[$1]=${!name}
	mkdir -p "$TMP/$1"
	defer disconnect_gateway "$1"
	run_ip_batch "$ROUTER" <<-EOF
		link add f$1 up master front type veth peer front address 02:00:00:00:01:0$1 netns ${!name}
		link add g$1 up master lan type veth peer back address 02:00:00:00:02:0$1 netns ${!name}
	EOF
	run_ip_batch "${!name}" <<-EOF
		link set lo up
		link set front up
		link set back up
		link add ringlb-ready type dummy
		address add 203.0.113.10/32 dev lo
		address add 2001:db8:a::10/128 dev lo nodad
		address add 198.51.100.1$1/24 dev front
		address add 2001:db8:f::1$1/64 dev front nodad
		address add 10.1.0.10$1/24 dev back
		address add fd00:1::10$1/64 dev back nodad
		route add default via 198.51.100.1
		route add default via 2001:db8:f::1
	EOF
}

# disconnect_gateway INDEX
disconnect_gateway()
{
	printf 'link del %s\n' "f$1" "g$1" | run_ip_batch "$ROUTER"
}

# kill_gateway INDEX: simulate a power failure. The links are deleted first, so
# the gateway's programs cannot notify their peers.
kill_gateway()
{
	local name

	disconnect_gateway "$1"
	for name in "${!PROGRAM_PID[@]}"; do
		[[ $name != "$1".* ]] || stop_program "$1" "${name#*.}"
	done
	unset "GATEWAY_NS[$1]"
}

# start_program INDEX NAME COMMAND...: run COMMAND on that gateway, or on the
# router for INDEX 0. The PID is stored in PROGRAM_PID[INDEX.NAME], and the
# output in $RINGLB_OUT/NAME.INDEX.log.
start_program()
{
	spawn_in_netns "${GATEWAY_NS[$1]-$ROUTER}" "${@:3}" \
		>>"$RINGLB_OUT/$2.$1.log" 2>&1
	PROGRAM_PID[$1.$2]=$!
}

# stop_program INDEX NAME
stop_program()
{
	stop_process "${PROGRAM_PID[$1.$2]}"
	unset "PROGRAM_PID[$1.$2]"
}

# run_ringlb_on INDEX ARGUMENT...
run_ringlb_on()
{
	ringlb --netns "${GATEWAY_NS[$1]}" "${@:2}"
}

# run_ringlb_on_all ARGUMENT...
run_ringlb_on_all()
{
	local index

	for index in "${!GATEWAY_NS[@]}"; do
		run_ringlb_on "$index" "$@" >/dev/null
	done
}

# write_cluster_config INDEX ADDRESS...: write cluster.yaml, with timeouts for a
# slow machine, and cluster.key, from CLUSTER_KEY, into $TMP/INDEX.
write_cluster_config()
{
	{
		echo "peer-timeout: $(select_size 5s 15s)"
		echo "ask-timeout: 10s"
		echo gateways:
		printf -- '- "%s"\n' "${@:2}"
	} >"$TMP/$1/cluster.yaml"
	(umask 077 && printf '%064d\n' "${CLUSTER_KEY:-42}" >"$TMP/$1/cluster.key")
}

# start_cluster_daemon INDEX [ADDRESS...]: without addresses, ringlbd joins no
# cluster.
start_cluster_daemon()
{
	local options=()

	if (($# > 1)); then
		write_cluster_config "$@"
		options=(--cluster "$TMP/$1/cluster.yaml")
	fi
	start_program "$1" ringlbd ringlbd "${options[@]}"
}

# assert_cluster_status INDEX FILTER: the jq FILTER is true for the output of
# "ringlb --json cluster".
assert_cluster_status()
{
	local report

	report=$(run_ringlb_on "$1" --json cluster) || return
	jq -e "$2" <<<"$report" >/dev/null || report_failure "gateway $1: expected $2 in: $report"
}

# assert_converged GATEWAY_COUNT ENTRY_COUNT: every gateway reports these
# counts, and has no entry left to deliver or install.
assert_converged()
{
	local index report=

	for index in "${!GATEWAY_NS[@]}"; do
		report+=$(run_ringlb_on "$index" --json cluster) || return
	done
	jq -se "all(.ready and .undelivered == 0 and .uninstalled == 0 and
		([.gateways[].entries | values] | length == $1 and
		 add == $2 * ([$1, 2] | min)))" <<<"$report" >/dev/null ||
		report_failure "expected $1 gateways and $2 entries: $report"
}

# get_cluster_metric INDEX SAMPLE: print the value of ringlb_cluster_SAMPLE.
get_cluster_metric()
{
	read_metric "${GATEWAY_NS[$1]}" "cluster_$2"
}

# assert_gateway_flow_count INDEX COUNT: COUNT includes replicas.
assert_gateway_flow_count()
{
	GATEWAY=${GATEWAY_NS[$1]} assert_flow_count "$2"
}

# set_packet_loss PERCENT: drop that share of the datagrams between gateways.
set_packet_loss()
{
	local index rule="udp dport 9655 numgen random mod 100 <= $(($1 - 1)) drop"

	(($1)) || rule=
	for index in "${!GATEWAY_NS[@]}"; do
		run_in_netns "${GATEWAY_NS[index]}" nft -f - <<-EOF
			flush ruleset
			table inet loss {
				chain input {
					type filter hook input priority 0
					$rule
				}
			}
		EOF
	done
}

# write_services_yaml MODE FAMILY BACKEND_INDEX...: write $TMP/ringlb.yaml, with
# the services "tcp" and "udp". SOURCES sets their "sources" key.
write_services_yaml()
{
	local i protocol backends=

	for i in "${@:3}"; do
		backends+="{address: '$(get_backend_endpoint "$2" "$1" "$i")'}, "
	done
	echo services: >"$TMP/ringlb.yaml"
	for protocol in tcp udp; do
		echo "- {name: $protocol, protocol: $protocol, mode: $1,
		     address: '${VIP[$2]}:80', ${SOURCES:+sources: $SOURCES,}
		     backends: [$backends]}"
	done >>"$TMP/ringlb.yaml"
}
