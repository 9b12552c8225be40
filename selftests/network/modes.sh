#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The commands in docs/modes.md work as printed, and their sysctls are required.
#
#	CLIENT -- ROUTER -- GATEWAY -- b1 b2		(see lib/sh/topology.sh)
#
# Each case starts from new backends that route through the router, with strict
# reverse-path filtering, and from a gateway without its VIPs.
#
# kernels: 6.12 6.1

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

MODES_DOCUMENT=$ROOT/docs/modes.md

setup()
{
	create_topology 0
	set_sysctls "$GATEWAY" net.ipv4.conf.all.rp_filter=1
}

# print_documented_commands HEADING gateway|backend: print the code blocks under
# HEADING that start with "# On the gateway" or "# On each backend".
print_documented_commands()
{
	awk -v heading="## $1" -v host="^    # On (the|each) $2" '
		/^## / { section = $0 == heading }
		!/^    / { block = 0 }
		section && $0 ~ host { block = 1 }
		block { print; found = 1 }
		END { exit !found }' "$MODES_DOCUMENT"
}

# run_documented_commands HEADING gateway|backend NAMESPACE: lines that match
# the regular expression EXCLUDED_COMMANDS are not run.
run_documented_commands()
{
	print_documented_commands "$1" "$2" | grep -Ev "${EXCLUDED_COMMANDS:-^$}" |
		run_in_netns "$3" bash -e
}

reset_gateway()
{
	run_ringlb apply "$DATA/no-services.yaml"
	ip -netns "$GATEWAY" address flush dev lo scope global
}

add_unconfigured_backends()
{
	local i netns

	for i in 1 2; do
		add_backend_host $i
		netns=${BACKEND_NS[i]}
		defer ip -netns "$ROUTER" link del b$i
		set_sysctls "$netns" net.ipv4.conf.{all,default}.rp_filter=1
		run_ip_batch "$netns" <<-EOF
			route replace default via 10.1.0.254
			route replace default via fd00:1::254
		EOF
		start_server "$netns" b$i 80 8080
	done
	ip -netns "$GATEWAY" neighbor flush dev back
	ip -netns "$ROUTER" neighbor flush dev lan
}

# apply_documented_setup HEADING...: run the gateway commands of the last
# HEADING, and the backend commands of every HEADING.
apply_documented_setup()
{
	local heading netns

	reset_gateway >/dev/null
	add_unconfigured_backends
	run_documented_commands 'The VIP' gateway "$GATEWAY"
	run_documented_commands "${!#}" gateway "$GATEWAY"
	[[ $1 != full-nat ]] || return 0
	for heading; do
		for netns in "${BACKEND_NS[@]}"; do
			run_documented_commands "$heading" backend "$netns"
		done
	done
}

dump_gateway_sysctls()
{
	run_in_netns "$GATEWAY" sysctl -a -r '^net\.ipv[46]\.(conf|ip_|route)'
}

# test_documented_setup HEADING...: an underscore stands for a space. The
# gateway's sysctls must not change.
test_documented_setup()
{
	local family before

	before=$(dump_gateway_sysctls)
	apply_documented_setup "${@//_/ }"
	for family in 4 6; do
		assert_clients_succeed tcp "${VIP[family]}:80" --count 30 --up 20000 --down 20000
		assert_traffic_result b1 b2
	done
	diff <(echo "$before") <(dump_gateway_sysctls)
}

# Succeeds only if a backend replies to the router's ARP request for the VIP.
ping_vip_on_lan()
{
	add_route "$ROUTER" 203.0.113.10 dev lan
	run_in_netns "$ROUTER" ping -qc1 -W 2 203.0.113.10 >/dev/null
}

# test_arp_settings with|without: the VIP is deleted from the gateway, whose ARP
# reply would mask a backend's.
test_arp_settings()
{
	[[ $1 == with ]] || EXCLUDED_COMMANDS=arp_ignore
	apply_documented_setup direct
	ip -netns "$GATEWAY" address del 203.0.113.10/32 dev lo
	if [[ $1 == with ]]; then
		assert_fails ping_vip_on_lan
	else
		ping_vip_on_lan
	fi
}

test_rp_filter_setting_is_required()
{
	EXCLUDED_COMMANDS=rp_filter apply_documented_setup ipip
	run_clients tcp "${VIP[4]}:80" --timeout 500
	assert_traffic_result timeout
	assert_contains "$(run_in_netns "${BACKEND_NS[1]}" nstat -as '*ReversePath*'
		run_in_netns "${BACKEND_NS[2]}" nstat -as '*ReversePath*')" Filter
}

for mode in nat full-nat direct ipip; do
	add_case --shard test_documented_setup $mode
done
add_case --shard test_documented_setup ipip gue
add_case --shard test_documented_setup ipip Mixed_families
add_case --on=6.12 test_arp_settings with
add_case --on=6.12 test_arp_settings without
add_case --on=6.12 test_rp_filter_setting_is_required
run_cases "$@"
