#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ringlb apply" rejects malformed and oversized files while it parses them, with
# bounded memory and CPU time.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"
# shellcheck source=../lib/sh/yaml.sh
source "$(dirname "$0")/../lib/sh/yaml.sh"

# assert_file_rejected SUBSTRINGS FILE: --dry-run protects the configuration of
# a host that has the module, if FILE is accepted by mistake.
assert_file_rejected()
{
	assert_input_error "$1" apply "$2" --dry-run
}

# assert_rejected_within MIB SUBSTRINGS: the file on standard input is rejected
# within MIB MiB of address space and 30 s of CPU time.
assert_rejected_within()
{
	(
		ulimit -v $(($1 * 1024)) -t 30
		assert_file_rejected "$2" -
	)
}

test_missing_or_empty_file()
{
	assert_file_rejected "$TMP/absent&No such file" "$TMP/absent"
	assert_file_rejected "/dev/null&services: []" /dev/null
	assert_file_rejected "stdin&services: []" - <<<services:
}

test_unknown_key()
{
	print_web_config 10.2.0.{1..200} '10.3.0.1, wieght: 2' >"$TMP/bad.yaml"
	assert_file_rejected "bad.yaml:207: &'wieght'" "$TMP/bad.yaml"
}

# The file is output of "ringlb save", whose last line marks it as complete.
test_truncated_file()
{
	head -n -1 "$DATA/every-keyword.yaml" | assert_file_rejected "stdin:&'...'" -
}

test_object_limits()
{
	print_large_config 1 16385 >"$TMP/large.yaml"
	assert_rejected_within 32 "16384&backends" <"$TMP/large.yaml"
	print_large_config 65537 0 >"$TMP/large.yaml"
	assert_rejected_within 160 "65536&services" <"$TMP/large.yaml"
	print_large_config 256 1024 >"$TMP/large.yaml"
	echo '- {backends: [{address: 10.0.0.1}]}' >>"$TMP/large.yaml"
	assert_rejected_within 96 "262144&backends" <"$TMP/large.yaml"
}

test_size_limit()
{
	truncate -s $((64 * 1024 * 1024 + 1)) "$TMP/huge"
	assert_rejected_within 16 "64 MiB" <"$TMP/huge"
	assert_rejected_within 96 "64 MiB" </dev/zero
}

test_deep_nesting()
{
	{
		printf 'services: '
		head -c 1000000 /dev/zero | tr '\0' '['
	} >"$TMP/nested.yaml"
	assert_rejected_within 16 "stdin:1: &service" <"$TMP/nested.yaml"
}

# Expanding the aliases would give 3^40 services.
test_exponential_aliases()
{
	local i

	{
		echo 'services: [&a0 {name: a, protocol: tcp, address: 192.0.2.1:1, backends: []},'
		for i in {1..40}; do
			echo " &a$i [*a$((i - 1)), *a$((i - 1)), *a$((i - 1))],"
		done
		echo ' ]'
	} >"$TMP/aliases.yaml"
	assert_rejected_within 16 "stdin:2: &service" <"$TMP/aliases.yaml"
}

test_many_tag_directives()
{
	seq -f '%%TAG !t%g! x' 20000 >"$TMP/tags.yaml"
	assert_rejected_within 16 stdin: <"$TMP/tags.yaml"
}

add_case test_missing_or_empty_file
add_case test_unknown_key
add_case test_truncated_file
add_case test_object_limits
add_case test_size_limit
add_case test_deep_nesting
add_case test_exponential_aliases
add_case test_many_tag_directives
run_cases "$@"
