# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Calls the bash completion of ringlb as an interactive shell would.

load_completion()
{
	# shellcheck disable=SC1091
	source /usr/share/bash-completion/bash_completion || true
	# shellcheck source=dist/ringlb.bash
	source "$ROOT/dist/ringlb.bash"
}

# assert_completions COMMAND_LINE 'WORD...'
assert_completions()
{
	read -ra COMP_WORDS <<<"$1"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	COMP_LINE=$1
	COMP_POINT=${#1}
	COMPREPLY=()
	_ringlb || true
	assert_equal "${COMPREPLY[*]}" "$2" "completions of '$1'"
}
