#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088 # scripts expand in the sandbox, and ~/ is printed text

load helpers

# on_terminal COMMAND
on_terminal() {
	TERM=xterm python3 -c 'import pty, sys; pty.spawn(["sh", "-c", sys.argv[1]])' "$1" </dev/null |
		sed 's/\r$//'
}

# assert_patch_replays SCRIPT: the patch does to a copy of the project what the script did.
assert_patch_replays() {
	local before after
	before=$(snapshot .)
	after=$(sandboxed "$1; snapshot .")
	cowfs diff . >"$BOX/patch"
	git apply --whitespace=nowarn "$BOX/patch"
	assert_equal "$(snapshot .)" "$after"
	git apply --whitespace=nowarn --reverse "$BOX/patch"
	assert_equal "$(snapshot .)" "$before"
}

@test "git applies text, modes, symlinks, renames and odd names" {
	echo file >retyped
	assert_patch_replays 'sed -i s/20/twenty/ src/main.c; chmod +x src/util.c; mv src lib
		rm docs/guide.md; : >docs/empty; printf "no end" >"a b é"; printf "x\r\n" >"$(printf "t\tb\377")"
		ln -s lib link; ln -sf notes.txt retyped'
}

@test "git applies binary and huge files, also in a SHA-256 repository" {
	make_project "$HOME/modern" --object-format=sha256
	head -c 200000 /dev/urandom | tee edited >deleted
	printf '\0' >>deleted
	assert_patch_replays 'rm deleted; printf "\0" >>edited; printf "\0\1" >tiny; truncate -s 17M huge'
}

@test "a file too large for a patch is named, and git refuses the patch" {
	sandboxed 'truncate -s 100G sparse'
	run -0 --separate-stderr cowfs diff
	# shellcheck disable=SC2154 # run sets it
	assert_contains "$stderr" 'larger than 1 GiB'
	run ! git apply <<<"$output"
	assert_contains "$(cowfs diff --color)" 'Too large to show: 100.0'
}

@test "paths outside the project are relative to the top, or for people start with a tilde" {
	sandboxed 'echo x >>~/.bashrc'
	assert_contains "$(cowfs diff)" "+++ b$HOME/.bashrc"
	assert_contains "$(cowfs diff --color)" '+++ ~/.bashrc'
	assert_contains "$(cowfs diff --color)" 'runs in every new shell'
}

@test "attributes cannot hide a change, and a hidden file is never printed" {
	echo TOKEN=private >.env
	sandboxed 'echo "* -diff" >.gitattributes; echo visible >>notes.txt; echo fake >.env'
	run -0 cowfs diff
	assert_contains "$output" +visible
	assert_contains "$output" +fake
	refute_contains "$output" private
}

@test "on a terminal it is coloured, escaped and paged as git would" {
	require_program python3
	sandboxed 'printf "a\033[2Jb\n" >text; printf "\0" >binary'
	git config core.pager 'sed s/^/paged:/'
	run -0 on_terminal 'cowfs diff'
	assert_contains "$output" $'paged:\e[32m+a\\033[2Jb'
	assert_contains "$output" 'Binary file: 1 byte'
	refute_contains "$(on_terminal 'NO_COLOR=1 cowfs diff')" $'\e'
	refute_contains "$(on_terminal 'cowfs diff --no-pager')" paged:
	assert_contains "$(on_terminal 'GIT_PAGER=not-installed cowfs diff')" +a
}

@test "--stat counts lines, and --exit-code tells whether there are changes" {
	run -0 cowfs diff --exit-code
	sandboxed 'sed -i 1,2s/line/row/ src/main.c; mv src/util.c src/tools.c'
	run -1 cowfs diff --exit-code --stat
	assert_lines "$output" \
		' src/main.c              | 4 ++--' \
		' src/{util.c => tools.c} | 0' \
		' 2 files changed, 2 insertions(+), 2 deletions(-)'
	run -0 cowfs diff --exit-code docs
}

@test "a reader that goes away is no error" {
	sandboxed 'seq 200000 >long'
	run -0 bash -o pipefail -c 'cowfs diff | head -n1'
	assert_equal "$output" 'diff --git a/long b/long'
}
