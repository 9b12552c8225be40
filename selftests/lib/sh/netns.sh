# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Background processes, and network namespaces with their nftables rules and
# routes.

# spawn_process COMMAND...: run COMMAND in the background until the case ends.
spawn_process()
{
	"$@" &
	defer stop_process $!
}

# spawn_in_netns NAMESPACE COMMAND...: spawn_process in NAMESPACE. $! is the PID
# of COMMAND itself.
spawn_in_netns()
{
	spawn_process nsenter "--net=/run/netns/$1" "${@:2}"
}

# stop_process PID: send SIGTERM, wait for the exit, and ignore the exit status.
stop_process()
{
	kill "$1" 2>/dev/null || true
	wait_for_exit "$1" 2>/dev/null || true
}

# add_netns VARIABLE...: create a namespace for each VARIABLE, and store its
# name there. Duplicate address detection and ICMP rate limits are off.
add_netns()
{
	local variable names=()

	for variable; do
		printf -v "$variable" %s "${variable,,}-$SRANDOM"
		names+=("${!variable}")
	done
	defer delete_netns "${names[@]}"
	printf 'netns add %s\n' "${names[@]}" | ip -batch -
	for variable; do
		set_sysctls "${!variable}" net.ipv6.conf.default.accept_dad=0 \
			net.ipv6.conf.default.router_solicitations=0 \
			net.ipv4.icmp_ratelimit=0 net.ipv6.icmp.ratelimit=0
	done
}

# delete_netns NAMESPACE...
delete_netns()
{
	printf 'netns del %s\n' "$@" | ip -force -batch -
}

# run_in_netns NAMESPACE COMMAND...
run_in_netns()
{
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# run_ip_batch NAMESPACE: run the ip(8) commands on standard input.
run_ip_batch()
{
	ip -netns "$1" -batch -
}

# set_sysctls NAMESPACE KEY=VALUE...
set_sysctls()
{
	run_in_netns "$1" sysctl -qw "${@:2}"
}

# load_nft_rules NAMESPACE: load the nftables rules on standard input. The whole
# ruleset of NAMESPACE is flushed when the case ends.
load_nft_rules()
{
	defer run_in_netns "$1" nft flush ruleset
	run_in_netns "$1" nft -f -
}

# add_packet_counter NAME NAMESPACE DEVICE MATCH: count the packets that DEVICE
# receives and that match the nftables expression MATCH.
add_packet_counter()
{
	load_nft_rules "$2" <<-EOF
		table netdev $1 {
			chain ingress_counter {
				type filter hook ingress device $3 priority 0
				$4 counter
			}
		}
	EOF
}

# get_packet_count NAME NAMESPACE: print the value of the counter NAME.
get_packet_count()
{
	[[ $(run_in_netns "$2" nft list table netdev "$1") =~ packets\ ([0-9]+) ]] &&
		echo "${BASH_REMATCH[1]}"
}

# add_route NAMESPACE ARGUMENT...: "ip route add", undone when the case ends.
# IPv6 addresses may have brackets.
add_route()
{
	local words=("${@//[][]/}")

	ip -netns "$1" route add "${words[@]:1}"
	defer ip -netns "$1" route del "${words[@]:1}"
}

# flush_pmtu_cache NAMESPACE...
flush_pmtu_cache()
{
	local netns

	for netns; do
		ip -netns "$netns" route flush table all cache
	done
}
