#!/usr/bin/env bats
# Completion: what the program offers, and what each shell makes of it.

load helpers
load screen

setup() {
	require_sandbox
	setup_box
	SHARE=$(dirname "$(command -v cowfs)")/../share
	sandboxed 'mkdir "a dir"; touch "a dir/x y" "a dir/\$(z)" "$(printf "bad\033")" ~/new
		mv src/util.c src/tools.c; cowfs checkpoint "tests pass"' >/dev/null
}

offers() {
	cowfs __complete "$@" | cut -f1
}

# completes TYPED LINE: the command line after a Tab.
completes() {
	terminal send-keys C-u
	terminal send-keys -l "$1"
	terminal send-keys Tab '#'
	await "> $2#"
}

try_shell() {
	require_program tmux "$1"
	terminal new-session -d env PS1='> ' "$@"
	await '>'
	completes 'cowfs rev' 'cowfs review '
	completes 'cowfs apply --conflict=ag' 'cowfs apply --conflict=agent '
	completes 'cowfs rollback te' 'cowfs rollback tests\\ pass '
	completes 'cowfs diff a' 'cowfs diff a\\ dir/'
	completes 'cowfs diff "a dir/x' 'cowfs diff "a dir/x y" '
	completes 'cowfs diff a\ dir/\$' 'cowfs diff a\\ dir/\\\$\\\(z\\\) '
	completes 'cowfs diff ~/n' 'cowfs diff ~/new '
	completes 'cowfs run --hide=no' 'cowfs run --hide=notes.txt '
}

@test "it knows changed paths, checkpoints and workspaces" {
	assert_lines "$(offers apply '')" words 'a dir/' src/ \~/
	assert_lines "$(offers discard src/)" words src/tools.c src/util.c
	assert_lines "$(cd docs && offers diff ../a)" words '../a dir/'
	assert_lines "$(offers diff --since '')" words 2 'tests pass' 1
	sandboxed 'touch other' -w second
	assert_lines "$(offers status -w s)" words second
	assert_lines "$(offers status -lw second '')" words other
	assert_lines "$(offers status -w absent '')" words
}

@test "it knows options, their values, and where a command starts" {
	assert_lines "$(offers apply -m text --dr)" words --dry-run
	assert_lines "$(offers diff --color=a)" words --color=always --color=auto
	assert_lines "$(offers run --net none '')" commands
	assert_lines "$(offers run ls --n)" files
	assert_lines "$(offers mount '')" directories
}

@test "bash completes" {
	echo ". '$SHARE/bash-completion/completions/cowfs'; PS1='> '" >"$BOX/rc"
	try_shell bash --rcfile "$BOX/rc"
}

# bats test_tags=slow
@test "zsh completes" {
	echo "fpath+=('$SHARE/zsh/site-functions'); autoload compinit; compinit -uD; PS1='> '" >~/.zshrc
	try_shell zsh --no-global-rcs
}

@test "fish completes" {
	try_shell fish --no-config --init-command "function fish_prompt; echo '> '; end
		source '$SHARE/fish/vendor_completions.d/cowfs.fish'"
}
