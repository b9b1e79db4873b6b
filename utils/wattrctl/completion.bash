# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2207
#
# Options and columns come from --help.  Values of labels are never offered: any user
# chooses them, and compgen would expand them.

# _wattrctl_section HEADING COMMAND...: the first word of each line under it in the help.
_wattrctl_section() {
	local heading=$1

	shift
	"${words[0]}" "$@" --help 2>/dev/null | sed -n "/^$heading/,/^\$/s/^  \([^ ]*\) .*/\1/p"
}

_wattrctl_keys() {
	echo uid host tag unit namespace pod container_name container cgroup command
	"${words[0]}" snapshot --top 1 --format json 2>/dev/null |
		sed -n 's/^  {"tag": "[^"]*", "parent": [^,]*, "key": "\([a-z0-9_]*\)".*/\1/p' | sort -u
}

# Completes the last word of a comma-separated list.
_wattrctl_list() {
	local last=${cur##*[,+]}

	COMPREPLY=($(compgen -P "${cur%"$last"}" -W "$1" -- "$last"))
	compopt -o nospace
}

_wattrctl_value() {
	local formats='table json csv'

	case ${command[0]} in
	snapshot) formats+=' folded pprof' ;;
	report | merge) formats+=' folded pprof html' ;;
	profile) formats='folded pprof html' ;;
	run | why) formats='table json' ;;
	esac

	case $prev in
	--format) COMPREPLY=($(compgen -W "$formats" -- "$cur")) ;;
	--via) COMPREPLY=($(compgen -W 'dev netlink' -- "$cur")) ;;
	--each) COMPREPLY=($(compgen -W "$(_wattrctl_keys)" -- "$cur")) ;;
	--by) _wattrctl_list "$(_wattrctl_keys)" ;;
	--where)
		COMPREPLY=($(compgen -S = -W "$(_wattrctl_keys)" -- "$cur"))
		compopt -o nospace
		;;
	--sort) COMPREPLY=($(compgen -W 'cpu wait blocked switches sets units throttled memory energy
		calls iowait read written minflt majflt p50 p99 max system' -- "$cur")) ;;
	-o | --output) _wattrctl_list "$(_wattrctl_section Columns "${command[@]}")" ;;
	--uid) COMPREPLY=($(compgen -u -- "$cur")) ;;
	-p | --pid) _pids ;;
	--history | --module) _filedir ;;
	-i | --interval | -c | --count | --top | --cpus | --*-burst | --units-per-second | --since | --until | --step | --compare | --fleet | --cluster | --keep-*) ;;
	*) return 1 ;;
	esac
	return 0
}

_wattrctl_options() {
	case ${command[*]} in
	budget) echo --help ;;
	'budget clear') echo --all --where --each --uid --help ;;
	'budget forgive') echo --where --each --uid --help ;;
	*)
		"${words[0]}" "${command[@]}" --help 2>/dev/null |
			sed -n '/--all .*budget/d; s/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
		;;
	esac
}

_wattrctl() {
	local cur prev words cword split command i

	_init_completion -s || return
	if ((cword == 1)); then
		COMPREPLY=($(compgen -W "$(_wattrctl_section Commands) --help --version" -- "$cur"))
		return
	fi
	command=("${words[1]}")
	[[ ${words[1]} != budget ]] || ((cword == 2)) || command+=("${words[2]}")

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${words[1]} == run && ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	if _wattrctl_value || $split; then
		return
	elif [[ $cur == -* ]]; then
		COMPREPLY=($(compgen -W "$(_wattrctl_options)" -- "$cur"))
	elif [[ ${command[*]} == budget ]]; then
		COMPREPLY=($(compgen -W 'set clear forgive list apply' -- "$cur"))
	elif [[ ${command[0]} == fleet ]] && ((cword == 2)); then
		COMPREPLY=($(compgen -W 'schema create expire' -- "$cur"))
	elif [[ ${command[0]} == limits ]]; then
		COMPREPLY=($(compgen -S = -W 'max_rows max_owner_rows max_owner_threads max_children
			max_commands slow_call_us untagged causes' -- "$cur"))
		compopt -o nospace
	elif [[ ${command[0]} == merge || ${command[*]} == 'budget apply' ]]; then
		_filedir
	fi
}

complete -F _wattrctl wattrctl
