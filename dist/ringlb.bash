# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for ringlb(8). Commands and keywords are parsed from its help.

# Print the syntax of each command or keyword that "ringlb WORD... help" lists.
_ringlb_list_help()
{
	"${words[0]}" "$@" help 2>/dev/null |
		sed -n 's/^  \([a-z]\([^ ]\| [^ ]\)*\).*/\1/p'
}

_ringlb_run_show()
{
	"${words[0]}" "${netns[@]}" show "$@" 2>/dev/null
}

# Print the candidates for the word after $args, given the syntax in $usage.
_ringlb_list_arguments()
{
	local placeholders placeholder keywords command_words

	read -ra placeholders <<<"$usage"
	placeholder=${placeholders[${#args[@]}]-}
	[[ $usage != *KEYWORD* || ${placeholders[*]:0:${#args[@]}} != *KEYWORD* ]] ||
		placeholder=KEYWORD
	[[ $usage != *'[backend '* || $prev != @(client|backend) ]] || placeholder=${prev^^}
	[[ $usage != *DEVICE* ]] || placeholder=DEVICE
	case $placeholder in
	CLIENT) ;;
	DEVICE)
		if [[ $usage == 'xdp detach'* ]]; then
			"${words[0]}" "${netns[@]}" xdp show 2>/dev/null |
				sed -n 's/^attached to //p' | tr ' ' '\n'
		else
			ip "${netns[@]}" -brief link 2>/dev/null | sed 's/[@ ].*//'
		fi
		;;
	BACKEND)
		# The third word is a service only if the count of words is even.
		_ringlb_run_show "${args[@]:2:1-${#args[@]}%2}" |
			awk '/^  [[0-9]/ && !seen[$1]++ { print $1 }'
		;;
	NAME | SERVICE | '[SERVICE]')
		[[ $usage == 'service add'* ]] ||
			_ringlb_run_show | awk '/^[^ ]/ { print $1 }'
		;;
	'ADDR[:PORT]')
		[[ $usage == 'backend add'* ]] ||
			_ringlb_run_show "${args[2]}" | awk '/^  [[0-9]/ { print $1 }'
		;;
	*KEYWORD)
		read -ra command_words <<<"${usage%% [^a-z]*}"
		keywords=$(_ringlb_list_help "${command_words[@]}")
		if grep -q "^${prev//[^a-z-]/_} " <<<"$keywords"; then
			sed -n "s/^$prev //p" <<<"$keywords" | tr '|' '\n' | grep '^[a-z]'
		else
			cut -d ' ' -f 1 <<<"$keywords"
		fi
		;;
	[a-z]*)
		tr '|' '\n' <<<"$placeholder"
		;;
	*)
		grep -oP '\[\K[a-z-]+' <<<"$usage"
		;;
	esac
}

_ringlb()
{
	local cur prev words cword i usage candidates args=() netns=()

	_get_comp_words_by_ref -n : cur prev words cword
	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		--netns) netns=(--netns "${words[++i]}") ;;
		--json) ;;
		*) args+=("${words[i]}") ;;
		esac
	done
	while read -r usage; do
		[[ "${args[*]:0:2} " != "$(grep -oP '^([a-z]+( |$))+' <<<"$usage ")"* ]] || break
	done < <(((${#args[@]})) && _ringlb_list_help | grep "^${args[0]//[^a-z]/_}\b")

	if [[ $prev == --netns ]]; then
		candidates=$(ls /run/netns 2>/dev/null)
	elif ((${#args[@]} == 0)); then
		candidates=$(_ringlb_list_help | cut -d ' ' -f 1 | uniq
			printf '%s\n' help --json --netns --version)
	elif [[ ! $usage ]]; then
		candidates=$(_ringlb_list_help "${args[@]}" | cut -d ' ' -f 2)
	else
		candidates=$(_ringlb_list_arguments)
	fi

	# Avoid compgen -W, which applies shell expansion to the candidates.
	while read -r i; do
		[[ ! $i || $i != "$cur"* ]] || COMPREPLY+=("$i")
	done <<<"$candidates"
	[[ $usage != *FILE* || $cur == -* ]] || _filedir
	__ltrim_colon_completions "$cur"
}

complete -F _ringlb ringlb
