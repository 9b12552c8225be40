# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Declares test cases, selects those for the running kernel, runs them and
# prints KTAP. A test file reads:
#
#	source "$(dirname "$0")/../lib/sh/lib.sh"	# or host.sh, in cli/
#
#	setup() { create_topology 3; }
#	test_connects()
#	{
#		add_service web tcp "$1" "$2"
#		assert_clients_succeed tcp "${VIP[$1]}:80"
#	}
#
#	add_mode_cases --shard test_connects
#	run_cases "$@"
#
# Each case runs in a subshell under "set -e": a command that fails ends the
# case, and the next case runs.
#
# Usage of a test file: FILE [--list] [PATTERN...]
#
# A PATTERN is a case's name, a prefix of it up to a slash, or a glob, as in
# 'test_connects/6/*'. Without one, the cases assigned to this kernel run (see
# add_case), or all cases if RINGLB_LONG is set. --list prints each case's name
# and kernels instead of running it.

# shellcheck source=/dev/null
source ktap_helpers.sh
# shellcheck source=selftests/lib/sh/assert.sh
source "${BASH_SOURCE[0]%/*}/assert.sh"

# The runner's stdbuf would load its library into every program started here.
[[ ${LD_PRELOAD-} != */libstdbuf.so ]] || unset LD_PRELOAD

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../../..")
DATA=$ROOT/selftests/data
CASES=()                # names, in order of declaration
declare -A CASE_KERNELS # by name: a list of kernels, or "all"
SETUP_COMMANDS=()       # run before the test file's setup()
FINAL_CASES=()          # run after the cleanup of setup(), whatever is selected
DEFERRED_COMMANDS=()

# The kernel whose cases run. kcsan runs those of debug, and any kernel that is
# not listed here runs those of 6.12.
case ${RINGLB_KERNEL-} in
debug | kcsan) CURRENT_KERNEL=debug ;;
6.1) CURRENT_KERNEL=6.1 ;;
*) CURRENT_KERNEL=6.12 ;;
esac

is_sanitizer_kernel()
{
	[[ $CURRENT_KERNEL == debug ]]
}

# select_size DEFAULT_SIZE SANITIZER_SIZE: print the size for this kernel.
select_size()
{
	if is_sanitizer_kernel; then
		echo "$2"
	else
		echo "$1"
	fi
}

# defer COMMAND...: run COMMAND when the case ends or, if called from setup(),
# when the test file ends. Commands run in reverse order, and their failures are
# ignored.
defer()
{
	DEFERRED_COMMANDS=("${*@Q}" "${DEFERRED_COMMANDS[@]}")
}

run_deferred_commands()
{
	local command

	set +e
	trap - ERR
	for command in "${DEFERRED_COMMANDS[@]}"; do
		eval "$command" &>/dev/null
	done
	DEFERRED_COMMANDS=()
}

# add_case [SCOPE] FUNCTION [ARGUMENT...]: declare the case FUNCTION/ARGUMENT/...
# By default it runs on every kernel that runs the file. SCOPE is one of:
#
#	--on=KERNEL	only on 6.12, 6.1 or debug
#	--shard		the case is one variant of FUNCTION: see assign_shards
#
# Declaring a case again replaces its scope. Use that to run one variant on every
# kernel if no other test reaches its code in the module.
add_case()
{
	local IFS=/ kernels=all

	case $1 in
	--on=6.12 | --on=6.1 | --on=debug) kernels=${1#--on=} && shift ;;
	--shard) kernels=shard && shift ;;
	esac
	declare -F -- "${1%%/*}" >/dev/null ||
		ktap_exit_fail_msg "add_case: '$1' is neither a scope nor a function"
	[[ ${CASE_KERNELS[$*]-} ]] || CASES+=("$*")
	CASE_KERNELS[$*]=$kernels
}

# add_family_cases [SCOPE] FUNCTION [ARGUMENT...]: declare FUNCTION/4/ARGUMENT...
# and FUNCTION/6/ARGUMENT...
add_family_cases()
{
	local scope=()

	[[ $1 != --* ]] || { scope=("$1") && shift; }
	add_case "${scope[@]}" "$1" 4 "${@:2}"
	add_case "${scope[@]}" "$1" 6 "${@:2}"
}

# hash_string TEXT: set HASH to the 32-bit FNV-1a hash of TEXT.
hash_string()
{
	local i byte

	HASH=0x811c9dc5
	for ((i = 0; i < ${#1}; i++)); do
		printf -v byte %d "'${1:i:1}"
		HASH=$(((HASH ^ byte) * 0x01000193 & 0xffffffff))
	done
}

# Replace "shard" in CASE_KERNELS with kernels. A variant is named GROUP/FAMILY,
# GROUP/FAMILY/ARGUMENT... or, if it has no family, GROUP/ARGUMENT... Its hash is
# that of its name without FAMILY, so other groups do not affect its kernels.
#
# - The hash assigns the variant to 6.12 or 6.1, and IPv6 gets the opposite of
#   IPv4. Each of those kernels therefore runs every mode, in one family.
# - debug, where a case costs eight times as much, also runs one variant of each
#   function: the one whose whole name has the lowest hash.
assign_shards()
{
	local stock_kernels=(6.12 6.1) name group family key rank
	local -A best_rank best_case

	for name in "${CASES[@]}"; do
		[[ ${CASE_KERNELS[$name]} == shard ]] || continue
		[[ $PWD/$0 =~ /network(/\.)?/[^/]+$ ]] || ktap_exit_fail_msg \
			"$name: --shard needs the three kernels that run network/"
		group=${name%%/*} family=4 key=$name
		if [[ $name =~ ^([^/]+(/[^/46][^/]*)*)/([46])(/.*)?$ ]]; then
			group=${BASH_REMATCH[1]} family=${BASH_REMATCH[3]}
			key=$group${BASH_REMATCH[4]}
		fi
		hash_string "$key"
		CASE_KERNELS[$name]=${stock_kernels[(HASH >> 16) + (family == 6) & 1]}
		hash_string "$name"
		rank=$HASH group=${name%%/*}
		if [[ ! ${best_case[$group]-} ]] || ((rank < ${best_rank[$group]})); then
			best_rank[$group]=$rank
			best_case[$group]=$name
		fi
	done
	for name in "${best_case[@]}"; do
		CASE_KERNELS[$name]+=' debug'
	done
}

# matches_pattern NAME PATTERN...
matches_pattern()
{
	local pattern

	for pattern in "${@:2}"; do
		# shellcheck disable=SC2053
		[[ $1 != $pattern && $1 != $pattern/* ]] || return 0
	done
	return 1
}

# select_cases [PATTERN...]: set SELECTED_CASES, and report each case that is
# omitted because it is assigned to other kernels.
select_cases()
{
	local name kernels

	SELECTED_CASES=()
	for name in "${CASES[@]}"; do
		kernels=${CASE_KERNELS[$name]}
		if (($#)); then
			matches_pattern "$name" "$@" || continue
		elif [[ ! ${RINGLB_LONG-} && $kernels != all &&
			" $kernels " != *" $CURRENT_KERNEL "* ]]; then
			echo "# omitted $name: runs on $kernels"
			continue
		fi
		SELECTED_CASES+=("$name")
	done
}

# list_cases [PATTERN...]
list_cases()
{
	local name

	for name in "${CASES[@]}"; do
		! matches_pattern "$name" "${@:-*}" || echo "$name ${CASE_KERNELS[$name]}"
	done
}

# Print the call stack, and FAILURE_CONTEXT, which a loop in a case may set to
# identify its iteration.
print_backtrace()
{
	local i

	for ((i = 1; i < ${#FUNCNAME[@]} - 1; i++)); do
		[[ ${FUNCNAME[i]} != run_case* ]] || break
		echo "  at ${BASH_SOURCE[i]##*/}:${BASH_LINENO[i - 1]}," \
			"in ${FUNCNAME[i]}"
	done >&2
	[[ -z ${FAILURE_CONTEXT-} ]] || echo "  for $FAILURE_CONTEXT" >&2
}

# run_case NAME: never call this as a condition, which would turn "set -e" off.
run_case()
{
	local words line status start=$SECONDS

	IFS=/ read -ra words <<<"$1"
	(
		DEFERRED_COMMANDS=()
		trap run_deferred_commands EXIT
		trap print_backtrace ERR
		set -eE -o pipefail
		"${words[@]}"
	) &>"$TMP/log"
	status=$?
	while IFS= read -r line; do
		echo "# $line"
	done <"$TMP/log"
	((SECONDS - start < 5)) || echo "# took $((SECONDS - start)) s"
	if ((status)); then
		ktap_test_fail "$1"
	else
		ktap_test_pass "$1"
	fi
}

# run_cases [--list] [PATTERN...]: run SETUP_COMMANDS, setup() if the test file
# defines it, the selected cases and FINAL_CASES, and then exit.
run_cases()
{
	local name

	assign_shards
	if [[ ${1-} == --list ]]; then
		list_cases "${@:2}"
		exit 0
	fi
	ktap_print_header
	select_cases "$@"
	((${#SELECTED_CASES[@]})) ||
		ktap_exit_fail_msg "no case is selected; the cases are: ${CASES[*]}"
	ktap_set_plan $((${#SELECTED_CASES[@]} + ${#FINAL_CASES[@]}))

	TMP=$(mktemp -d)
	mkfifo "$TMP/sleep.fifo"
	trap 'run_deferred_commands; rm -rf "$TMP"' EXIT
	trap 'print_backtrace; echo "Bail out! setup failed"' ERR
	set -eE
	for name in "${SETUP_COMMANDS[@]}"; do
		"$name"
	done
	! declare -F setup >/dev/null || setup
	set +eE
	trap - ERR

	for name in "${SELECTED_CASES[@]}"; do
		run_case "$name"
	done
	run_deferred_commands
	for name in "${FINAL_CASES[@]}"; do
		run_case "$name"
	done
	ktap_finished
}
