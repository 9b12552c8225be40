# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Throughput of wrk and iperf3 through a NAT gateway, over veth pairs. Client,
# gateway and server share one CPU that runs one instruction per nanosecond.

GUEST_OPTIONS=(-k 6.12 --icount)
CELLS=(keep-alive close bulk)

create_endpoints()
{
	local namespace

	load_ipvs_modules
	for namespace in client server; do
		ip netns add $namespace
	done
	cat >/run/nginx.conf <<-EOF
		pid /run/nginx.pid;
		events { worker_connections 1024; }
		http {
			access_log off;
			keepalive_requests 1000000;
			server { listen 8080; return 200 "hello"; }
		}
	EOF
	run_in_netns server nginx -c /run/nginx.conf -e /run/nginx.log
}

# connect_gateway BALANCER. gso_max_segs 1 limits each packet to the MTU.
connect_gateway()
{
	create_gateway_netns "$1"
	ip -n "$1" -batch - <<-EOF
		link add wan up type veth peer name eth0 netns client
		link add lan up type veth peer name eth0 netns server
		link set lo up
		address add 192.0.2.1/24 dev wan
		address add 10.1.0.1/16 dev lan
		address add 198.18.1.0/32 dev lo
	EOF
	ip -n client -batch - <<-EOF
		link set eth0 up gso_max_segs 1
		address add 192.0.2.2/24 dev eth0
		route add default via 192.0.2.1
	EOF
	ip -n server -batch - <<-EOF
		link set eth0 up gso_max_segs 1
		address add 10.1.1.0/16 dev eth0
		route add default via 10.1.0.1
	EOF
}

# disconnect_gateway BALANCER
disconnect_gateway()
{
	remove_hooks "$1"
	ip -n "$1" -batch - <<<$'link delete wan\nlink delete lan'
	ip netns delete "$1"
}

# measure_request_rate ADDRESS [WRK_OPTION...]
measure_request_rate()
{
	local output

	output=$(run_in_netns client wrk -t 1 -c 32 -d 2s "${@:2}" "http://$1/")
	[[ $output != *@(errors|Non-2xx)* ]] || die "wrk failed: $output"
	awk '/^Requests\/sec/ { print $2 }' <<<"$output"
}

is_iperf3_listening()
{
	[[ $(run_in_netns server ss -Hltn sport = 5201) ]]
}

# measure_bandwidth ADDRESS: print Mbit/s.
measure_bandwidth()
{
	run_in_netns server iperf3 -s -1 -D
	until is_iperf3_listening; do sleep 0.05; done
	run_in_netns client iperf3 -c "${1%:*}" -p "${1#*:}" -t 2 -J |
		jq -e '.end.sum_received.bits_per_second / 1e6'
}

measure_cell()
{
	local balancer address rate

	[[ -e /run/nginx.conf ]] || create_endpoints
	load_settings backend_count=1
	[[ $1 != bulk ]] || backend_port=5201
	for balancer in $(filter_balancers none ringlb ipvs); do
		connect_gateway "$balancer"
		"start_$balancer"
		address=198.18.1.0:80
		[[ $balancer != none ]] || address=10.1.1.0:$backend_port
		case $1 in
		keep-alive) rate=$(measure_request_rate "$address") ;;
		close)
			rate=$(measure_request_rate "$address" -H 'Connection: close')
			;;
		bulk) rate=$(measure_bandwidth "$address") ;;
		esac
		record_result rate "$balancer" "$rate"
		disconnect_gateway "$balancer"
	done
}

print_report()
{
	local -A titles=([keep-alive]='wrk, keep-alive: requests/s'
		[close]='wrk, one connection per request: requests/s'
		[bulk]='iperf3: Mbit/s')
	local cell

	print_header '' ringlb IPVS 'plain routing' 'ringlb / IPVS'
	for cell in "${CELLS[@]}"; do
		print_row "${titles[$cell]}" "$(format_result "$cell" rate ringlb)" \
			"$(format_result "$cell" rate ipvs)" \
			"$(format_result "$cell" rate none)" \
			"$(format_result "$cell" rate ringlb/ipvs)x"
	done
}
