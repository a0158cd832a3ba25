# shellcheck shell=bash
# Completion for every pd-tools command. It reads the command's --help, so it knows no option itself.

# _pd_tools_choices SYNOPSIS CHOICES: completes one of the words, or the last item of a LIST of them.
_pd_tools_choices() {
	local earlier='' item=$cur

	if [[ $1 == LIST && $cur == *,* ]]; then
		earlier=${cur%,*}, item=${cur##*,}
	fi
	# Names that --help shows in capitals may be typed in either case.
	[[ $2 == "${2^^}" ]] && item=${item^^}
	mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$2" -- "$item")
}

# _pd_tools_value OPTION SYNOPSIS TEXT HELP: completes the value of OPTION. The whole of --help is
# HELP, which calls the value SYNOPSIS and describes it as TEXT.
_pd_tools_value() {
	local choices=${3##* } listed="Values of $1:"$'((\n  [^\n]+)+)'

	if [[ $4 =~ $listed ]]; then
		_pd_tools_choices "$2" "${BASH_REMATCH[1]}"
	elif [[ $choices == *\|* ]]; then
		_pd_tools_choices "$2" "${choices//|/ }"
	elif [[ $2 == *PID=*DIR && $cur =~ ^[0-9]+= ]]; then
		# Readline replaces only what follows the "=".
		cur=${cur#*=}
		_filedir -d
	elif [[ $2 == PID=FILE && $cur =~ ^[0-9]+= ]]; then
		cur=${cur#*=}
		_filedir
	elif [[ $2 == DIR || $2 == \[*\]DIR ]]; then
		_filedir -d
	elif [[ $2 == FILE || $2 == PATH,* ]]; then
		_filedir
	fi
}

_pd_tools() {
	# shellcheck disable=SC2034 # _init_completion sets them
	local cur prev words cword split
	_init_completion -s || return

	local pattern='^  (-[a-zA-Z])?[, ]*(--[a-z-]+)(\[=[^ ]+\]| [^ ]+)?  +(.*)'
	local help usage options line letter name value names=() i

	help=$("${1/#\~\//$HOME/}" --help 2>/dev/null)
	usage=${help%%$'\n'*} options=$help

	# A script that runs perf record takes a command after "--".
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && $usage == *PERF-RECORD* ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	# A script may name its options in its usage line alone.
	while [[ $usage =~ \ \[(--[a-z-]+)(=([^]]+))?\] ]]; do
		options+=$'\n'"  ${BASH_REMATCH[1]}${BASH_REMATCH[2]/=/ }  "
		usage=${usage/"${BASH_REMATCH[0]}"/}
	done

	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		letter=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]} value=${BASH_REMATCH[3]}
		names+=("$name")
		[[ $prev == "$name" || $prev == "$letter" ]] || continue
		# An optional value must follow an "=".
		if [[ $value == " "* || $split == true ]]; then
			_pd_tools_value "$name" "${value# }" "${BASH_REMATCH[4]}" "$help"
			return
		fi
	done <<<"$options"

	# Every operand is a path.
	if [[ ${usage/OPTION/} == Usage:*[[:upper:]]* && $cur != -* ]]; then
		_filedir
	else
		mapfile -t COMPREPLY < <(compgen -W "${names[*]}" -- "$cur")
	fi
}

# This file is installed under each command's name.
complete -F _pd_tools "${BASH_SOURCE[0]##*/}"
