# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Generates configuration files for the tests of "ringlb apply".

WEB=203.0.113.10:80

# print_web_config BACKEND...: print a file with one service, SERVICE_NAME (by
# default "web"). A BACKEND is "ADDRESS[, KEY: VALUE]...". The first BACKEND is
# on line 7.
print_web_config()
{
	printf '%s\n' services: "- name: ${SERVICE_NAME:-web}" "  protocol: tcp" \
		"  address: $WEB" "  check: {type: tcp}" "  backends:"
	printf '  - {address: %s}\n' "$@"
}

# print_large_config SERVICE_COUNT BACKEND_COUNT [WEIGHT]: print a file whose
# services share one list of backends through a YAML alias.
print_large_config()
{
	awk -v services="$1" -v backends="$2" -v weight="${3:-1}" 'BEGIN {
		print "services:"
		for (i = 0; i < services; i++) {
			printf "- {name: s%d, protocol: tcp, address: 10.%d.%d.%d:80, backends: ",
				i, 100 + int(i / 65536), int(i / 256) % 256, i % 256
			if (i) {
				print "*pool}"
				continue
			}
			print "&pool ["
			for (j = 1; j <= backends; j++)
				printf "   {address: 10.2.%d.%d, weight: %d},\n",
					int(j / 256), j % 256, weight
			print "  ]}"
		}
	}'
}
