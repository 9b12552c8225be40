#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ringlb import" on the samples in data/import/ and on invalid input.
# userspace/import.sh compares the result with IPVS and keepalived.

# shellcheck source=../lib/sh/host.sh
source "$(dirname "$0")/../lib/sh/host.sh"
# shellcheck source=../lib/sh/import.sh
source "$(dirname "$0")/../lib/sh/import.sh"

# assert_import_matches FORMAT ARGUMENT...: the output equals FORMAT.yaml, and
# the warnings have the locations and subjects in FORMAT.notes.
assert_import_matches()
{
	ringlb import "$@" >"$TMP/yaml" 2>"$TMP/notes"
	diff -u "$SAMPLES/$1.yaml" "$TMP/yaml"
	diff -u <(cut -d: -f1-3 "$SAMPLES/$1.notes") <(cut -d: -f1-3 "$TMP/notes")
}

test_samples()
{
	cd "$SAMPLES" || return
	assert_import_matches ipvsadm ipvsadm.txt
	assert_import_matches keepalived keepalived.conf config-id main
}

test_bom_tabs_and_crlf()
{
	enter_sample_copy '1s/^/\xef\xbb\xbf/; s/ /\t/; s/$/ \r/'
	assert_import_matches ipvsadm ipvsadm.txt
	assert_import_matches keepalived keepalived.conf config-id main
}

test_default_config_id()
{
	ringlb import keepalived "$SAMPLES/keepalived.conf" >"$TMP/yaml" 2>"$TMP/notes"
	assert_contains "$(<"$TMP/yaml")" '10.1.0.2:8080, weight: 4'
	assert_contains "$(<"$TMP/notes")" "keepalived.conf:10: @: "
}

test_ipvsadm_errors()
{
	local service='-A -t 203.0.113.10:80' backend='-a -t 203.0.113.10:80 -r'

	assert_import_error ipvsadm 0 'virtual service' '# nothing'
	assert_import_error ipvsadm 1 'ipvsadm-save -n' 'IP Virtual Server version 1.2.1'
	assert_import_error ipvsadm 2 mark "$service" '-A -f 3 -6 -s wlc'
	assert_import_error ipvsadm 1 'TCP&UDP' '-A --sctp-service 203.0.113.10:22'
	assert_import_error ipvsadm 1 payload "$service -p 10 --pe sip"
	assert_import_error ipvsadm 1 "'best'" "$service -s best"
	assert_import_error ipvsadm 1 '-s&value' "$service -s"
	assert_import_error ipvsadm 1 "'nosuch'" '-A -t 203.0.113.10:nosuch'
	assert_import_error ipvsadm 2 already "$service" "$service"
	assert_import_error ipvsadm 1 service "$backend 10.1.0.2:80"
	assert_import_error ipvsadm 2 "'gre'" "$service" "$backend 10.1.0.2:80 -i --tun-type gre"
	assert_import_error ipvsadm 2 65536 "$service" "$backend 10.1.0.2:80 -w 65536"
	assert_import_error ipvsadm 2 127.0.0.1 "$service" "$backend 127.0.0.1:80 -m"
	assert_import_error ipvsadm 2 tunnel "$service" "$backend [2001:db8::2]:80 -m"
	assert_import_error ipvsadm 3 10.1.0.2:80 \
		"$service" "$backend 10.1.0.2:80" "$backend 10.1.0.2"
	assert_import_error ipvsadm 3 'nat&direct' \
		"$service" "$backend 10.1.0.2:80 -m" "$backend 10.1.0.3:80 -g"
}

# assert_block_error LINE_NUMBER SUBSTRINGS INPUT_LINE...: assert_import_error
# for lines inside a virtual_server block that opens on line 1.
assert_block_error()
{
	assert_import_error keepalived "$1" "$2" \
		'virtual_server 203.0.113.10 80 { protocol TCP' "${@:3}" '}'
}

# shellcheck disable=SC2016
test_keepalived_errors()
{
	local first='real_server 10.1.0.2 80 {' second='real_server 10.1.0.3 80 {'

	assert_import_error keepalived 0 'virtual service' 'vrrp_instance A {' '}'
	assert_import_error keepalived 1 mark 'virtual_server fwmark 1 {' '}'
	assert_import_error keepalived 1 "'protocol TCP'" 'virtual_server 10.0.0.1 80 { }'
	assert_import_error keepalived 1 "'g'" 'virtual_server group g { }'
	assert_import_error keepalived 1 'include&/nonexistent' 'include /nonexistent'
	assert_import_error keepalived 2 itself '$A=$A $A' '$A'
	assert_import_error keepalived 1 '~SEQ' '~SEQ(i, 2) virtual_server $i {' '}'
	assert_import_error keepalived 2 range 'virtual_server_group g {' \
		'10.0.0.9-1 80 }' 'virtual_server group g { protocol TCP }'
	assert_block_error 1 "'{'" "$first"
	assert_block_error 3 "'}'" '}'
	assert_block_error 3 real_server '}' "$first"
	assert_block_error 2 SCTP 'protocol SCTP'
	assert_block_error 3 "'two'" "$first" 'weight two }'
	assert_block_error 3 'MISC_CHECK&script' "$first" 'MISC_CHECK { } }'
	assert_block_error 3 HTTP_CHECK "$first" 'HTTP_CHECK { } }'
	assert_block_error 3 require_reply "$first" 'UDP_CHECK { } }'
	assert_block_error 3 connect_ip "$first" 'TCP_CHECK { connect_ip 10.9.9.9 } }'
	assert_block_error 3 301 "$first HTTP_GET { url {" 'status_code 200 301 } } }'
	assert_block_error 3 parameter "$first HTTP_GET {" 'url { path /${X} } } }'
	assert_block_error 3 10.1.0.2 "$first TCP_CHECK { } }" \
		"$second HTTP_GET { url { path / } } }"
	assert_block_error 3 port "$first TCP_CHECK { connect_port 81 } }" \
		"$second TCP_CHECK { connect_port 82 } }"
}

# assert_on_down keep|reset SERVICE_LINE FIRST_SERVER_LINE SECOND_SERVER_LINE
assert_on_down()
{
	local actual=keep

	printf '%s\n' 'virtual_server 203.0.113.10 80 { protocol TCP' "$2" \
		'real_server 10.1.0.2 80 { TCP_CHECK { }' "$3" '}' \
		'real_server 10.1.0.3 80 { TCP_CHECK { }' "$4" '} }' |
		ringlb import keepalived - >"$TMP/yaml" 2>"$TMP/notes"
	[[ $(<"$TMP/yaml") != *'on-down: reset'* ]] || actual=reset
	assert_equal $actual "$1" "on-down for '${*:2}'"
}

test_inhibit_on_failure()
{
	assert_on_down reset '' '' ''
	assert_on_down keep inhibit_on_failure '' ''
	assert_on_down reset inhibit_on_failure 'inhibit_on_failure '{off,false}
	assert_on_down keep '' 'inhibit_on_failure '{on,true}
	assert_fails grep inhibit "$TMP/notes"
	assert_on_down keep '' inhibit_on_failure ''
	assert_contains "$(<"$TMP/notes")" 'stdin:6: real_server: ' '10.1.0.2 has inhibit'
	assert_block_error 2 "'maybe'" 'inhibit_on_failure maybe'
}

test_errors_in_included_files()
{
	enter_sample_copy 's/^real_server 10.1.0.2/real_server 127.0.0.1/'
	assert_input_error 'ringlb: conf.d/dns.servers:1: &127.0.0.1' \
		import keepalived keepalived.conf

	echo 'include loop' >loop
	assert_input_error 'loop:1: &itself' import keepalived loop
}

add_case test_samples
add_case test_bom_tabs_and_crlf
add_case test_default_config_id
add_case test_ipvsadm_errors
add_case test_keepalived_errors
add_case test_inhibit_on_failure
add_case test_errors_in_included_files
run_cases "$@"
