# shellcheck shell=bash
# Completion for every pd-tools program. It reads the program's --help, so it knows no option itself.

# _pd_tools_value SYNOPSIS HELP: completes a value, which --help calls SYNOPSIS and describes as HELP.
_pd_tools_value() {
	local choices=${2##* }

	if [[ $choices == *\|* ]]; then
		mapfile -t COMPREPLY < <(compgen -W "${choices//|/ }" -- "$cur")
	elif [[ $1 == *PID=*DIR && $cur =~ ^[0-9]+= ]]; then
		# Readline replaces only what follows the "=".
		cur=${cur#*=}
		_filedir -d
	elif [[ $1 == PID=FILE && $cur =~ ^[0-9]+= ]]; then
		cur=${cur#*=}
		_filedir
	elif [[ $1 == DIR || $1 == \[*\]DIR ]]; then
		_filedir -d
	elif [[ $1 == FILE || $1 == PATH,* ]]; then
		_filedir
	fi
}

_pd_tools() {
	# shellcheck disable=SC2034 # _init_completion sets them
	local cur prev words cword split
	_init_completion -s || return

	local pattern='^  (-[a-zA-Z])?[, ]+(--[a-z-]+)(\[=[^ ]+\]| [^ ]+)?  +(.*)'
	local line letter name value names=() takes_files=

	while IFS= read -r line; do
		[[ $line == Usage:*FILE* ]] && takes_files=1
		[[ $line =~ $pattern ]] || continue
		letter=${BASH_REMATCH[1]} name=${BASH_REMATCH[2]} value=${BASH_REMATCH[3]}
		names+=("$name")
		[[ $prev == "$name" || $prev == "$letter" ]] || continue
		# An optional value must follow an "=".
		if [[ $value == " "* || $split == true ]]; then
			_pd_tools_value "${value# }" "${BASH_REMATCH[4]}"
			return
		fi
	done < <("${1/#\~\//$HOME/}" --help 2>/dev/null)

	if [[ $takes_files && $cur != -* ]]; then
		_filedir
	else
		mapfile -t COMPREPLY < <(compgen -W "${names[*]}" -- "$cur")
	fi
}

# This file is installed under each program's name.
complete -F _pd_tools "${BASH_SOURCE[0]##*/}"
