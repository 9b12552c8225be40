# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Helpers for the tests of "ringlb import", whose samples are in data/import/.

SAMPLES=$DATA/import

# enter_sample_copy SED_SCRIPT: change to a directory with a copy of the samples,
# in which SED_SCRIPT has edited the input files.
enter_sample_copy()
{
	cp -rT "$SAMPLES" "$TMP/copy"
	cd "$TMP/copy" || return
	sed -si "$1" ipvsadm.txt keepalived.conf conf.d/*
}

# assert_import_error FORMAT LINE_NUMBER SUBSTRINGS INPUT_LINE...: the import
# prints one error and no YAML. LINE_NUMBER is 0 for an error about the whole
# input. See assert_error for SUBSTRINGS.
assert_import_error()
{
	local location=stdin:$2

	printf '%s\n' "${@:4}" >"$TMP/input"
	FAILURE_CONTEXT=${*:4}
	assert_error 1 "ringlb: ${location%:0}: &$3" ringlb import "$1" - <"$TMP/input"
	FAILURE_CONTEXT=
}
