# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
#
# Bytes of kernel memory per flow of a full table, and per backend.

GUEST_OPTIONS=(-k 6.12)
CELLS=(flow4 flow6 backend)
FLOW_COUNT=200000
BACKEND_COUNT=4000

# Print the bytes of kernel memory in use. Freeing is deferred, so wait until
# the value changes by at most 64 KiB in a second.
get_used_memory()
{
	local current_kib=0 previous_kib=-1000

	while ((current_kib - previous_kib > 64 ||
		previous_kib - current_kib > 64)); do
		sleep 1
		previous_kib=$current_kib
		current_kib=$(awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { kib += $2 }
			END { print kib }' /proc/meminfo)
	done
	echo $((current_kib * 1024))
}

measure_cell()
{
	local balancer initial_bytes object_count=$FLOW_COUNT

	modprobe ringlb
	if [[ $1 == backend ]]; then
		load_settings backend_count=$BACKEND_COUNT max_flows=1
		object_count=$BACKEND_COUNT
	else
		load_settings family="${1#flow}" backend_count=1 \
			flow_count=$FLOW_COUNT max_flows=$FLOW_COUNT
	fi
	for balancer in $(filter_balancers ringlb ipvs); do
		create_gateway "$balancer"
		initial_bytes=$(get_used_memory)
		"start_$balancer"
		# The IPv6 clients share a /64, which by default cannot fill the table.
		[[ $1/$balancer != flow6/ringlb ]] ||
			run_in_netns ringlb ringlb set max-client-flows $FLOW_COUNT
		[[ $1 == backend ]] || inject_traffic "$balancer" new $FLOW_COUNT
		record_result bytes "$balancer" \
			$((($(get_used_memory) - initial_bytes) / object_count))
		delete_gateway "$balancer"
	done
}

print_report()
{
	print_header 'Bytes per' ringlb IPVS
	print_series_row 'IPv4 flow' flow4 bytes ringlb ipvs
	print_series_row 'IPv6 flow' flow6 bytes ringlb ipvs
	print_series_row backend backend bytes ringlb ipvs
}
