# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Configures each balancer as an equivalent gateway, in a network namespace with
# the balancer's name, and sends traffic through it with injector.ko.
# injector/fixture.h shows the topology.

# The gateway's settings, which are global variables. A cell overrides some.
DEFAULT_SETTINGS=(mode=nat family=4 protocol=tcp flow_count=10000
	service_count=1 backend_count=100 weights=equal firewall=no rp_filter=0
	with_full_nat=no max_flows=2000000)
mode='' family='' protocol='' flow_count='' service_count='' backend_count=''
weights='' firewall='' rp_filter='' with_full_nat='' max_flows=''

MH_SCHEDULER='mh -b mh-port'
# The most backends that mh accepts with Debian's IP_VS_MH_TAB_INDEX.
MH_MAX_BACKENDS=4093

# The open /proc/injector of each gateway, by namespace.
declare -A injector_fds

# load_settings [SETTING=VALUE...]
load_settings()
{
	local setting

	for setting in "${DEFAULT_SETTINGS[@]}" "$@"; do
		declare -g "$setting"
	done
	# An IPv6 address is $prefix followed by the IPv4 address.
	prefix='' prefix_length=0 nft_family=ip backend_port=80
	((family == 4)) || prefix=2001:db8:: prefix_length=96 nft_family=ip6
	[[ $mode != *nat ]] || backend_port=8080
}

# for_each_address COUNT NETWORK AWK_CODE: run AWK_CODE for COUNT addresses from
# NETWORK.1.0. It can use "address", its index "i", and "host", which is the
# address in brackets if it is IPv6.
for_each_address()
{
	awk -v count="$1" -v network="$prefix$2" -v family="$family" "BEGIN {
		for (i = 0; i < count; i++) {
			address = network \".\" 1 + int(i / 256) \".\" i % 256
			host = family == 6 ? \"[\" address \"]\" : address
			$3
		}
	}"
}

# Print "VIP BACKEND WEIGHT" for each backend of each service.
list_backends()
{
	local weight=1

	[[ $weights != skewed ]] || weight='(i ? 1 : 1000)'
	for_each_address "$backend_count" 10.1 \
		"print host \":$backend_port\", $weight" >/run/backends
	for_each_address "$service_count" 198.18 'print host ":80"' |
		awk 'NR == FNR { backend[count++] = $0; next }
			{ for (i = 0; i < count; i++) print $0, backend[i] }' \
			/run/backends -
}

# run_in_netns NAMESPACE COMMAND...
run_in_netns()
{
	nsenter --net="/run/netns/$1" "${@:2}"
}

# create_gateway_netns NAMESPACE: the sysctls are the same for all balancers.
create_gateway_netns()
{
	ip netns add "$1"
	run_in_netns "$1" sysctl -q net.ipv4.ip_forward=1 \
		net.ipv4.ip_early_demux=0 net.ipv4.conf.all.rp_filter="$rp_filter" \
		net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0
}

# Print the gateway's addresses, routes and neighbours, for "ip -batch".
print_network_commands()
{
	local mac='lladdr 02:00:00:00' flags=${prefix:+nodad}

	cat <<-EOF
		link set lo up
		link set wan up
		link set lan up
		address add ${prefix}192.0.2.1/$((prefix_length + 24)) dev wan $flags
		address add ${prefix}10.1.0.1/$((prefix_length + 16)) dev lan $flags
		route add default via ${prefix}192.0.2.2
		neighbour add ${prefix}192.0.2.2 dev wan $mac:02:02
		neighbour add ${prefix}10.1.0.2 dev lan $mac:00:02
	EOF
	if ((family == 4)); then
		echo address add 198.18.0.1/16 dev lo
	else
		echo route add local "${prefix}198.18.0.0/112" dev lo
	fi
	for_each_address "$backend_count" 10.1 \
		"printf \"neighbour add %s dev lan $mac:%x:%x\\n\",
			address, 1 + int(i / 256), i % 256"
}

# add_stateful_firewall NAMESPACE
add_stateful_firewall()
{
	run_in_netns "$1" nft -f - <<-EOF
		table inet firewall {
			chain input {
				type filter hook input priority 0; policy drop
				ct state established,related accept
				$protocol dport 80 accept
			}
			chain forward {
				type filter hook forward priority 0; policy drop
				ct state established,related accept
				ct status dnat accept
			}
		}
	EOF
}

# add_masquerade_rule NAMESPACE
add_masquerade_rule()
{
	run_in_netns "$1" nft -f - <<-EOF
		table $nft_family source {
			chain postrouting {
				type nat hook postrouting priority srcnat
				oif lan masquerade
			}
		}
	EOF
}

print_ringlb_config()
{
	local options="protocol: $protocol\n    mode: $mode\n"

	[[ $firewall != new-flows ]] || options+='    firewall: new-flows\n'
	[[ $weights != down ]] || options+='    check: {type: tcp}\n'
	printf 'max-flows: %d\nservices:\n' "$max_flows"
	list_backends | awk -v options="$options" '
		$1 != vip {
			printf "  - name: s%d\n    address: \"%s\"\n", n++, vip = $1
			printf "    %s    backends:\n", options
		}
		{ printf "      - {address: \"%s\", weight: %d}\n", $2, $3 }'
}

# print_ipvs_rules SCHEDULER
print_ipvs_rules()
{
	local -A methods=([nat]=-m [full-nat]=-m [direct]=-g [ipip]=-i
		[gue]='-i --tun-type gue --tun-port 6080')
	local method=${methods[$mode]}

	# Backends drop IPv6 UDP datagrams that have no checksum.
	[[ $mode$family != gue6 ]] || method+=' --tun-csum'
	# A down backend is added with weight 0, so it gets no slot in mh's table.
	list_backends | awk -v protocol="-${protocol:0:1}" -v scheduler="$1" \
		-v method="$method" -v weights="$weights" '
		$1 != vip { print "-A", protocol, vip = $1, "-s", scheduler; n = 0 }
		{
			weight = weights == "down" && n++ ? 0 : $3
			print "-a", protocol, $1, "-r", $2, method, "-w", weight
		}'
}

# While a full-nat flow exists, ringlb must also look up each new flow in the
# hash table that is keyed by the full tuple.
add_full_nat_flow()
{
	run_in_netns ringlb bash -e <<-EOF
		ringlb service add dns udp 198.18.0.53:53 mode full-nat idle-timeout 1h
		ringlb backend add dns 10.1.0.2
		echo >/dev/udp/198.18.0.53/53
		ringlb flow list dns | grep 10.1.0.2
	EOF
}

# Each start_BALANCER function configures a balancer in its existing namespace.

# start_ringlb [NAMESPACE]
start_ringlb()
{
	local namespace=${1:-ringlb} backend

	modprobe ringlb
	print_ringlb_config >/run/ringlb.yaml
	run_in_netns "$namespace" ringlb apply /run/ringlb.yaml >/dev/null
	[[ $with_full_nat == no ]] || add_full_nat_flow >/dev/null
	[[ $weights == down ]] || return 0
	for backend in $(list_backends | awk 'NR > 1 { print $2 }'); do
		run_in_netns "$namespace" ringlb backend set s0 "$backend" health down
	done
}

# Debian's mh module has the smaller and faster table, so it is preferred.
load_mh_module()
{
	rmmod ip_vs_mh wide_mh 2>/dev/null || true
	if ((backend_count <= MH_MAX_BACKENDS)); then
		modprobe ip_vs_mh
	else
		insmod "$RINGLB_BUILD/$RINGLB_KERNEL/injector/wide_mh.ko"
	fi
}

# mh rebuilds its table for each added backend, so the services are created
# with the rr scheduler and changed to mh afterwards.
start_ipvs()
{
	load_mh_module
	print_ipvs_rules rr >/run/rules
	sed -n "s/^-A\(.*\) rr/-E\1 $MH_SCHEDULER/p" /run/rules |
		cat /run/rules - | run_in_netns ipvs ipvsadm -R
	[[ $mode != full-nat ]] || add_masquerade_rule ipvs
	[[ $mode != full-nat && $firewall == no ]] ||
		run_in_netns ipvs sysctl -q net.ipv4.vs.conntrack=1
}

# start_nftables [NAMESPACE]
start_nftables()
{
	local namespace=${1:-nftables}

	run_in_netns "$namespace" nft -f - <<-EOF
		table $nft_family balancer {
			chain prerouting {
				type nat hook prerouting priority dstnat
				$nft_family daddr "${prefix}198.18.1.0" $protocol dport 80 \
				dnat to jhash $nft_family saddr . $protocol sport \
				mod $backend_count map {
					$(for_each_address "$backend_count" 10.1 \
						'printf "%d : \"%s\",", i, address')
				} : $backend_port
			}
		}
	EOF
	[[ $mode != full-nat ]] || add_masquerade_rule "$namespace"
}

start_flowtable()
{
	start_nftables flowtable
	run_in_netns flowtable nft -f - <<-EOF
		table $nft_family balancer {
			flowtable fast {
				hook ingress priority 0; devices = { wan, lan }
			}
			chain forward {
				type filter hook forward priority -1
				meta l4proto $protocol flow add @fast
			}
		}
	EOF
}

# A hook that only transmits: see injector/baseline.c.
start_baseline()
{
	local variant=''

	[[ $firewall == no ]] || variant=' input'
	((flow_count < 1000000)) || variant=' table'
	echo "baseline$variant" >&"${injector_fds[baseline]}"
}

# Hooks that accept every packet.
start_noop()
{
	echo noop >&"${injector_fds[noop]}"
}

# Plain routing.
start_none()
{
	:
}

# Load IPVS, and size the IPVS and conntrack hash tables for a million flows.
load_ipvs_modules()
{
	modprobe ip_vs conn_tab_bits=20
	modprobe -a ip_vs_mh ip_vs_rr
	sysctl -q net.netfilter.nf_conntrack_buckets=1048576 \
		net.netfilter.nf_conntrack_max=4194304
}

# create_gateway BALANCER: create a namespace with the injector's two NICs and
# no balancer. The injector can open $flow_count + $extra_flow_count flows.
create_gateway()
{
	local injector_fd netns_fd

	if [[ ! -e /proc/injector ]]; then
		load_ipvs_modules
		insmod "$RINGLB_BUILD/$RINGLB_KERNEL/injector/injector.ko"
	fi
	create_gateway_netns "$1"
	exec {injector_fd}<>/proc/injector {netns_fd}<"/run/netns/$1"
	injector_fds[$1]=$injector_fd
	echo "attach $netns_fd $family $protocol $mode $service_count" \
		"$backend_count $((flow_count + ${extra_flow_count:-0}))" \
		>&"$injector_fd"
	exec {netns_fd}<&-
	print_network_commands | ip -n "$1" "-$family" -batch -
}

# start_gateway BALANCER
start_gateway()
{
	create_gateway "$1"
	[[ $firewall == no ]] || add_stateful_firewall "$1"
	"start_$1"
}

# remove_hooks BALANCER. Netfilter's static keys are global, so a hook in one
# namespace adds instructions to the packets of all other namespaces.
remove_hooks()
{
	case $1 in
	ringlb | xdp)
		echo 'services: []' | run_in_netns "$1" ringlb apply /dev/stdin
		;;
	ipvs) run_in_netns ipvs ipvsadm -C ;;
	esac >/dev/null
	run_in_netns "$1" nft flush ruleset
}

# delete_gateway BALANCER
delete_gateway()
{
	local injector_fd=${injector_fds[$1]}

	remove_hooks "$1"
	exec {injector_fd}>&-
	ip netns delete "$1"
}

# inject_traffic BALANCER TRAFFIC COUNT [CPU_COUNT [profile]]: set $mean_ps and
# $median_ps to the time per packet (per connection for "short"), and $wall_ns
# to the total time. With the injector's option "poll", $path_counts is the
# number of packets that left by the stack, by XDP_TX and by a redirect.
inject_traffic()
{
	if ! echo "${@:2}" >&"${injector_fds[$1]}"; then
		dmesg | grep injector: | tail -n 2 >&2
		die "injector command '${*:2}' failed for balancer $1"
	fi
	read -r mean_ps median_ps wall_ns path_counts <&"${injector_fds[$1]}"
}

# save_profiles BALANCER: sample each traffic type that --profile names.
save_profiles()
{
	local traffic

	for traffic in ${RINGLB_PROFILE//,/ }; do
		if [[ $traffic == new ]]; then
			delete_gateway "$1"
			start_gateway "$1"
			inject_traffic "$1" new "$flow_count" 1 profile
		else
			inject_traffic "$1" "$traffic" 30000 1 profile
		fi
		cat /proc/injector_profile \
			>"$RINGLB_OUT/${cell:?}.$traffic.$1.samples"
	done
}

# Write to most free memory once, because the first access to a page is very
# slow under User-Mode Linux.
prefault_memory()
{
	[[ ! -e /run/prefault ]] || return 0
	mkdir /run/prefault
	mount -t tmpfs -o size=100% tmpfs /run/prefault
	dd if=/dev/zero of=/run/prefault/zeros bs=1M status=none \
		count="$(awk '/^MemFree/ { print int($2 / 1200) }' /proc/meminfo)"
	umount /run/prefault
}
