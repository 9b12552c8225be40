# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Reads the metrics of a running ringlbd.

DAEMON_URL=http://127.0.0.1:9654

# fetch_metrics NAMESPACE: print /metrics. Tests poll this, and in an emulated
# guest the static busybox starts much faster than curl.
fetch_metrics()
{
	run_in_netns "$1" timeout "$WAIT_TIMEOUT" busybox wget -qO- "$DAEMON_URL/metrics"
}

# read_metric NAMESPACE SAMPLE: print the value of ringlb_SAMPLE, where SAMPLE
# includes any labels.
read_metric()
{
	local metrics

	metrics=$(fetch_metrics "$1") || return
	[[ $metrics =~ $'\n'"ringlb_$2 "([^$'\n']*) ]] ||
		report_failure "no sample ringlb_$2 in /metrics" || return
	echo "${BASH_REMATCH[1]}"
}
