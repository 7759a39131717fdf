# shellcheck shell=bash
# Completion for bash. `cowfs __complete` knows the words; this only quotes them.

# shellcheck disable=SC2162 # read is what removes the user's backslashes
_cowfs() {
	local words lines typed kept line
	# COMP_WORDS is also split at = and :. The dot keeps an empty last word.
	read -a words <<<"${COMP_LINE:0:COMP_POINT}."
	words[-1]=${words[-1]%.}
	read typed <<<"$2"
	kept=${words[-1]%"$typed"}
	mapfile -t lines < <("$1" __complete "${words[@]:1}" 2>/dev/null)

	COMPREPLY=()
	case ${lines[0]-} in
	files) compopt -o default ;;
	directories) compopt -o dirnames ;;
	commands) mapfile -t COMPREPLY < <(compgen -c -- "$typed") ;;
	esac
	for line in "${lines[@]:1}"; do
		line=${line%%$'\t'*}
		line=${line#"$kept"}
		if [[ $line == '~/'?* && $typed == '~/'* ]]; then
			printf -v line '~/%q' "${line:2}"
		else
			printf -v line %q "$line"
		fi
		COMPREPLY+=("$line")
	done
	if [[ ${COMPREPLY[0]-} == */ ]]; then compopt -o nospace; fi
}

complete -F _cowfs cowfs
