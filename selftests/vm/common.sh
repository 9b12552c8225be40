# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Paths, shell options and helper functions for the scripts that run on the
# host.

set -euo pipefail
shopt -s inherit_errexit

VM=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
ROOT=${VM%/selftests/vm}
BUILD=$ROOT/build
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ringlb
PATH=$PATH:/usr/sbin:/sbin

# The tests are built with the linters' warnings, so that one build serves both.
STRICT_CFLAGS='-O2 -g -Werror'

log_message()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	log_message "$@"
	exit 1
}

hash_stdin()
{
	sha256sum | cut -c1-12
}

is_sanitizer_kernel()
{
	[[ $1 == debug || $1 == kcsan ]]
}

# print_kernel_includes: print a header that includes every kernel header that
# kmod/ does. Parsing them is most of the time that a compiler takes for a file.
# sparse skips the header, and so still reports a missing #include.
print_kernel_includes()
{
	printf '%s\n' '#ifndef __CHECKER__' '#include <linux/'{kconfig,compiler_types}'.h>'
	grep -rhE '^#include <(linux|net)/' "$ROOT/kmod" | sort -u |
		sed -E 's/#include (<.*>).*/#if __has_include(\1)\n&\n#endif/'
	echo '#endif'
}

# set_kbuild_flags KERNEL: set "flags" to the arguments for the module's build.
# None changes the generated code, except GCOV_PROFILE.
set_kbuild_flags()
{
	# A precompiled header must be included first, and with the same macros.
	local pch=("NOSTDINC_FLAGS=-nostdinc -include $BUILD/$1/pch/kernel_headers.h"
		basename_flags=-DKBUILD_BASENAME=KBUILD_MODNAME)
	# BTF needs only the types of the debug information.
	local types_only='-fno-var-tracking -fno-var-tracking-assignments'

	case $1 in
	6.1) flags=(KCFLAGS=-g1) ;;
	6.12) flags=(W=1 "KCFLAGS=-Werror $types_only" "${pch[@]}") ;;
	debug) flags=(GCOV_PROFILE=y "KCFLAGS=$types_only" "${pch[@]}") ;;
	unstable | arm64) flags=(KCFLAGS=-Werror) ;;
	*) flags=() ;;
	esac
}

# run_quietly COMMAND...: print the output of COMMAND only if COMMAND fails.
run_quietly()
{
	local output

	output=$("$@" 2>&1) && return
	echo "$output" >&2
	return 1
}

# get_cached_directory NAME FUNCTION [ARG...]: print the path $CACHE/NAME. On
# first use, FUNCTION runs in that directory to populate it. All clones share
# $CACHE, so FUNCTION runs under a lock.
get_cached_directory()
{
	local directory=$CACHE/$1

	shift
	mkdir -p "$directory"
	[[ -e $directory/.done ]] || (
		flock 9
		[[ -e $directory/.done ]] && exit
		cd "$directory"
		"$@" >&2
		touch .done
	) 9>"$directory/.lock"
	echo "$directory"
}
