#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Every command and keyword in the help has its own entry in the manual pages,
# and every drop reason has one in "ringlb doctor".

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"

# list_entries PAGE [SECTION]: print the tag of each tagged paragraph (.TP, .TQ)
# without markup, in the whole PAGE or in one SECTION.
list_entries()
{
	awk -v section="${2-}" '
		/^\.SH / { selected = !section || substr($0, 5) == section }
		is_tag && selected { print }
		{ is_tag = /^\.T[PQ]/ }' "$ROOT/docs/man/$1" |
		sed -E 's/^\.[BIR]+ //; s/\\f[BIR]//g; s/\\-/-/g; s/"//g'
}

# list_help_items ARGUMENT...: print the commands or keywords in that help text,
# without their arguments.
list_help_items()
{
	ringlb "$@" help | grep -oP '^  \K[a-z-]+( [a-z]+(?= |$))?'
}

# assert_entries ENTRIES ITEMS: each line of ITEMS starts a line of ENTRIES.
assert_entries()
{
	local item

	while read -r item; do
		[[ $item && $'\n'$1$'\n' == *$'\n'"$item"[$' \n']* ]] ||
			report_failure "the manual has no entry for '$item'"
	done <<<"$2"
}

test_commands()
{
	assert_entries "$(list_entries ringlb.8)" "$(list_help_items)"
}

test_namespace_keywords()
{
	assert_entries "$(list_entries ringlb.yaml.5 'TOP LEVEL')" "$(list_help_items set)"
}

test_service_keywords()
{
	assert_entries "$(list_entries ringlb.yaml.5 SERVICES)" \
		"$(list_help_items service add | grep -v ^check-)"
}

test_check_keywords()
{
	assert_entries "$(list_entries ringlb.yaml.5 CHECKS)" \
		"$(list_help_items service add | sed -n 's/^check-//p')"
}

# "health" is state, not configuration, so ringlb(8) describes it instead.
test_backend_keywords()
{
	assert_entries "$(list_entries ringlb.yaml.5 BACKENDS)" \
		"$(list_help_items backend add | grep -vx health)"
}

test_drop_reasons()
{
	local reason reasons

	reasons=$(grep -oP '^\tX\(\w+, "\K[a-z-]+' "$ROOT/include/ringlb/drops.h")
	for reason in $reasons; do
		grep -qF "{ \"$reason\"," "$ROOT/userspace/cli/doctor/check_drops.c" ||
			report_failure "doctor has no advice for '$reason'"
		grep -qE "^\| (warning|note) .*\`$reason\`" "$ROOT/docs/doctor.md" ||
			report_failure "doctor.md does not list '$reason'"
	done
}

add_case test_drop_reasons
add_case test_commands
add_case test_namespace_keywords
add_case test_service_keywords
add_case test_check_keywords
add_case test_backend_keywords
run_cases "$@"
