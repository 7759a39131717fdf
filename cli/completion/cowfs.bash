# shellcheck shell=bash
# Completion for bash. `cowfs __complete` knows the words; this only quotes them.

# _cowfs_offer WORD QUOTE: QUOTE is the one that the user has opened, if any.
_cowfs_offer() {
	local word=$1 special
	# shellcheck disable=SC2088 # the tilde is for the command line
	if [[ $2 == "'" ]]; then
		word=${word//\'/\'\\\'\'}
	elif [[ $2 == '"' ]]; then
		for special in \\ \$ \` \"; do word=${word//"$special"/\\"$special"}; done
		word=${word//!/\"\\!\"}
	elif [[ $word == '~/'?* ]]; then
		printf -v word '~/%q' "${word:2}"
	elif [[ $word != '~/' ]]; then
		printf -v word %q "$word"
	fi
	COMPREPLY+=("$word")
}

# shellcheck disable=SC2162 # read is what removes the user's backslashes
_cowfs() {
	local before=${COMP_LINE:0:COMP_POINT} typed=$2 quote='' words kept lines line
	before=${before%"$typed"}
	if [[ $before == *[\'\"] ]]; then quote=${before: -1}; else read typed <<<"$typed"; fi

	# COMP_WORDS is also split at = and :. The dot keeps an empty last word.
	read -a words <<<"${before%"$quote"}."
	kept=${words[-1]%.}
	words[-1]=$kept$typed
	mapfile -t lines < <("$1" __complete "${words[@]:1}" 2>/dev/null)

	COMPREPLY=()
	case ${lines[0]-} in
	files) compopt -o default ;;
	directories) compopt -o dirnames ;;
	commands) mapfile -t COMPREPLY < <(compgen -c -- "$typed") ;;
	esac
	for line in "${lines[@]:1}"; do
		line=${line%%$'\t'*}
		_cowfs_offer "${line#"$kept"}" "$quote"
	done
	if [[ ${COMPREPLY[0]-} == */ ]]; then compopt -o nospace; fi
}

complete -F _cowfs cowfs
