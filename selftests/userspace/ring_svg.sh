#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# "ringlb ring", as text and as SVG. The images are left in RINGLB_OUT for
# inspection.

# shellcheck source=../lib/sh/lib.sh
source "$(dirname "$0")/../lib/sh/lib.sh"

# apply_web_service VIP:PORT BACKEND_YAML...: make "web" the only service.
apply_web_service()
{
	local backends

	printf -v backends '%s,' "${@:2}"
	defer ringlb service del web
	ringlb apply - >/dev/null <<-EOF
		services: [{name: web, protocol: tcp, address: "$1",
		  backends: [${backends%,}]}]
	EOF
}

apply_three_backends()
{
	apply_web_service 203.0.113.10:80 '{address: 10.1.0.2:8080, weight: 4}' \
		'{address: 10.1.0.3:8080, weight: 3}' '{address: 10.1.0.4:8080}'
}

test_text_bars()
{
	apply_three_backends
	diff -u - <(LC_ALL=C ringlb ring web | tail -n +2) <<-EOF
		  10.1.0.2:8080   50.0%  ############################################
		  10.1.0.3:8080   37.5%  #################################
		  10.1.0.4:8080   12.5%  ###########
	EOF
	ringlb backend set web 10.1.0.2:8080 weight 65535
	ringlb backend drain web 10.1.0.3:8080
	diff -u - <(LC_ALL=C.UTF-8 ringlb ring web | tail -n 2) <<-EOF
		  10.1.0.3:8080    0.0%  draining
		  10.1.0.4:8080  0.002%  ▏
	EOF
	assert_equal "$(ringlb --json ring web | jq -c '[.backends[].share * 65536 |
		round]')" '[65535,0,1]'
}

# assert_svg_bar_count NAME COUNT: write $RINGLB_OUT/NAME.svg, which must be
# well-formed XML with COUNT bars.
assert_svg_bar_count()
{
	ringlb ring web --svg "$RINGLB_OUT/$1.svg"
	assert_equal "$(xmllint --xpath 'count(//*[@transform]/*[@width])' \
		"$RINGLB_OUT/$1.svg")" "$2" bars
}

test_svg_three_backends()
{
	local slices

	apply_three_backends
	assert_svg_bar_count few 3
	# About half of the hashes have the first backend's colour.
	slices=$(grep -c 'stroke="#2166ac"' "$RINGLB_OUT/few.svg")
	((slices > 100 && slices < 140)) ||
		report_failure "expected 101 to 139 of 240 slices, actual $slices"
	ringlb ring web --svg - | cmp - "$RINGLB_OUT/few.svg"
}

test_svg_many_backends()
{
	local i backends=() address

	for ((i = 0; i < 300; i++)); do
		address=10.1.$((i / 200)).$((i % 200 + 1))
		(($1 == 4)) || address="[2001:db8:aaaa:bbbb:cccc:dddd:eeee:$i]"
		backends+=("{address: '$address:8080', weight: $((i * i % 11))}")
	done
	apply_web_service "${VIP[$1]}:80" "${backends[@]}"
	assert_svg_bar_count "many$1" 272
}

test_svg_empty()
{
	apply_web_service 203.0.113.10:80
	assert_svg_bar_count empty 0
}

test_errors()
{
	apply_three_backends
	assert_error 2 '/dev/full&No space left' ringlb ring web --svg /dev/full
	assert_error 2 other ringlb ring other --svg "$TMP/other.svg"
	[[ ! -e $TMP/other.svg ]]
}

add_case test_text_bars
add_case test_svg_three_backends
add_family_cases test_svg_many_backends
add_case test_svg_empty
add_case test_errors
run_cases "$@"
