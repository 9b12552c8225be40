#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The example Prometheus alert rules fire on the series in data/alerts.yml.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"

test_alert_rules()
{
	promtool test rules "$DATA/alerts.yml"
}

add_case test_alert_rules
run_cases "$@"
