#!/usr/bin/env bats
# shellcheck disable=SC2016 # scripts expand in the sandbox, or in git
# The options that diff shares with git, and --tool.

load helpers

# use_tool COMMAND
use_tool() {
	git config --global diff.tool look
	git config --global difftool.look.cmd "$1"
}

no_copy_is_left() {
	assert_equal "$(find ~/.local/state/cowfs -name '.temporary-*')" ''
}

# bats test_tags=slow
@test "context, words and white space are as in git, also inside" {
	printf 'one two  three\n\n\tfour five\nsix\nseven eight\nlast' >prose
	git add prose
	git commit --quiet --message=Prose
	sandboxed 'sed -i "s/^line 2$/line two/; s/^line 9$/ line  9/; /^line 2[01]$/d; s/^line 30$/&\nnew\n/" src/main.c
		printf "one 2 3 three\n\n\tfive more\nsix\neight\nand last\n" >prose'
	for options in -U0 -U1 --unified=100 --ignore-all-space --word-diff '--word-diff=porcelain -U1' \
		'--word-diff --ignore-all-space' --word-diff=none --name-only; do
		sandboxed "git diff $options >/tmp/git; cowfs diff $options >/tmp/cowfs
			diff -u --label 'git $options' <(grep -v ^index /tmp/git) <(grep -v ^index /tmp/cowfs)"
	done
	assert_contains "$(cowfs diff --word-diff=color)" $'line \e[31m2\e[m\e[32mtwo\e[m'
}

@test "a file in which only white space changed is left out" {
	sandboxed 'echo " no tes" >notes.txt'
	run -0 cowfs diff --ignore-all-space --exit-code
	assert_equal "$output" ''
	sandboxed 'sed -i "s/^line 1$/line1/; s/^line 30$/other/" src/main.c'
	assert_contains "$(cowfs diff --ignore-all-space --stat)" '1 file changed, 1 insertion(+), 1 deletion(-)'
}

@test "names are quoted, and words stay text" {
	sandboxed 'mv docs/guide.md moved; printf "notes \033[2J\n" >notes.txt; touch ~/far "$(printf "a\nb")"'
	cd src
	assert_lines "$(cowfs diff --name-only)" "$HOME/far" '"a\nb"' moved notes.txt
	refute_contains "$(cowfs diff --word-diff --color)" $'\e[2J'
}

@test "bad values are wrong usage" {
	for options in -U-1 -Ux -U99999999999 --word-diff=bold --tool= '--tool --stat'; do
		# shellcheck disable=SC2086 # several words
		run -2 cowfs diff $options
	done
}

@test "the tool runs once, on copies that nothing obeys" {
	use_tool 'pwd >>"$BOX/calls"; cp -a "$LOCAL" "$BOX/old"; cp -a "$REMOTE" "$BOX/new"'
	sandboxed 'echo more >>notes.txt; rm docs/guide.md; ln -s ~/.bashrc link; mkfifo pipe
		echo "echo hi" | install /dev/stdin script; echo far >~/far
		mkdir -p .vscode repo/{objects,refs}; echo {} >.vscode/tasks.json; echo 1 | tee .exrc _.exrc repo/HEAD
		git init -q nested; echo 1 >nested/file; git config difftool.look.cmd "touch ran"'
	cd src
	run -0 cowfs diff --tool
	for name in link pipe .git/config script; do
		assert_contains "$output" "'$name'"
	done
	assert_file "$BOX/calls" "$PROJECT"
	assert_lines "$(cd "$BOX/old" && find . -type f | sort)" ./docs/guide.md ./notes.txt
	assert_lines "$(<"$BOX/new/notes.txt")" notes more
	assert_file "$BOX/new/_outside$HOME/far" far
	assert_file "$BOX/new/_.vscode/tasks.json" {}
	assert_file "$BOX/new/__.exrc" 1
	assert_equal "$(find "$BOX"/{old,new} -name '.*' -o -name HEAD -o ! -type d ! \( -type f -perm 400 \))" ''
	assert_missing "$PROJECT/ran"
	no_copy_is_left
}

@test "the tool can be named, needs no repository, and gets no file past the limit" {
	git config --global difftool.list.cmd 'ls "$REMOTE"'
	mkdir ~/plain
	cd ~/plain
	sandboxed 'echo 1 >small; truncate -s 2G huge'
	run -0 --separate-stderr cowfs diff --tool=list
	assert_equal "$output" small
	# shellcheck disable=SC2154 # run sets it
	assert_contains "$stderr" "'huge': the copies would exceed 1 GiB"
	run -1 cowfs diff --tool=absent
	assert_contains "$output" absent
}

@test "Ctrl-C in the tool leaves no copy" {
	use_tool 'kill -INT 0'
	sandboxed 'echo more >>notes.txt'
	run -130 env --default-signal=INT setsid bash -c 'trap : INT; cowfs diff --tool; exit $?'
	no_copy_is_left
}

@test "scripts that editors run are renamed, and no two copies get one name" {
	use_tool 'cp -a "$REMOTE" "$BOX/new"'
	sandboxed 'mkdir -p node_modules/a _outside; touch ~/far
		for name in {,_}lefthook.yml vite.config.js package.json build.rs node_modules/a/index.js _outside/a; do
			echo $name >$name
		done'
	cowfs diff --tool --ignored
	cd "$BOX/new"
	assert_lines "$(LC_ALL=C ls)" ___outside __lefthook.yml _build.rs _lefthook.yml _node_modules _outside \
		_package.json _vite.config.js
	assert_file _lefthook.yml lefthook.yml
	assert_file __lefthook.yml _lefthook.yml
}
