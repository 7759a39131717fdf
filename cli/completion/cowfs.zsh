#compdef cowfs
# Completion for zsh. `cowfs __complete` knows the words; compadd quotes them.

local -a lines described directories
local line word

lines=("${(@f)$(cowfs __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
case $lines[1] in
files) compset -P '--*='; _files; return ;;
directories) compset -P '--*='; _files -/; return ;;
commands) _command_names -e; return ;;
esac

# A leading ~/ stays as it was typed, unquoted.
compset -P '\~/'
for line in "${(@)lines[2,-1]}"; do
	word=${${line%%$'\t'*}#"$IPREFIX"}
	if [[ $word == '~/' ]]; then
		compadd -Q -S '' -- '~/'
	elif [[ $word == */ ]]; then
		directories+=("$word")
	else
		described+=("${${word//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
	fi
done
compadd -S '' -a directories
_describe cowfs described || (($#directories))
