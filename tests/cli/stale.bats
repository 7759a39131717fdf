#!/usr/bin/env bats
# Ignored and scratch trees that the user has since made anew.

load helpers

# install VERSION: a build with a deep file, and one that only this version has.
install() {
	mkdir -p build/lib/deep
	echo "$1" >build/lib/deep/version
	echo "$1" >"build/only-$1"
}
export -f install

# assert_view VERSION: the sandbox has that build, and nothing of another.
assert_view() {
	assert_lines "$(sandboxed 'cat build/lib/deep/version build/only-*')" "$1" "$1"
}

@test "a newer tree outside replaces the sandbox's at the next run, which can be had back" {
	sandboxed 'install 1; echo more >>notes.txt'
	cowfs apply
	install 2
	run -0 sandboxed true
	[[ $output =~ "sandbox's build ".*rollback\ ([0-9]+) ]]
	local checkpoint=${BASH_REMATCH[1]}
	assert_view 2
	assert_contains "$(cowfs log)" 'build; yours were newer'
	cowfs rollback "$checkpoint" build
	assert_equal "$(sandboxed 'cat build/lib/deep/version build/only-1' 2>&1)" $'1\n1'
}

@test "undo and rollback pass over the drop" {
	sandboxed 'install 1; echo one >>notes.txt'
	cowfs apply
	sandboxed 'echo two >>docs/guide.md'
	install 2
	assert_view 2
	cowfs rollback
	assert_changes
	assert_view 2
	cowfs undo
	cowfs undo
	assert_file notes.txt notes
	assert_view 2
}

@test "a deep edit in place counts, in a merged tree and in one that was made anew" {
	install 0
	sandboxed 'rm build/only-0; install 1'
	echo 2 >build/lib/deep/version
	assert_lines "$(sandboxed 'cat build/lib/deep/version build/only-*')" 2 0
	sandboxed 'rm -r build; install 3'
	echo 4 >build/lib/deep/version
	assert_lines "$(sandboxed 'cat build/lib/deep/version build/only-*')" 4 0
}

@test "a tree that the sandbox added to goes when the real one is replaced or removed" {
	install 0
	sandboxed 'echo 1 >build/only-1'
	rm -r build
	install 2
	assert_view 2
	sandboxed 'echo 3 >build/only-3'
	rm -r build
	sandboxed 'test ! -e build'
}

@test "a reinstall of the same bytes does not go stale" {
	install 1
	sandboxed 'rm -r build; install 1'
	rm -r build
	install 2
	assert_view 2
}

@test "sync replaces whole trees and single files without markers, and undo brings them back" {
	sandboxed 'install 1; echo inside >main.o; mkdir -p ~/.cache/{a,b}; echo inside | tee ~/.cache/{a,b}/index'
	install 2
	mkdir -p ~/.cache/a
	echo outside | tee main.o ~/.cache/a/index
	run -0 cowfs sync
	assert_contains "$output" 'replaced  build'
	assert_view 2
	assert_lines "$(sandboxed 'cat main.o ~/.cache/{a,b}/index')" outside outside inside
	cowfs undo
	assert_view 1
}

@test "the sandbox's newer tree stays whole, and a run in progress keeps its own" {
	shell_start
	shell 'install 1; sleep 0.05'
	install 2
	run -0 sandboxed true
	assert_contains "$output" 'keeps its older build'
	assert_shell 'cat build/only-*' 1
	shell 'echo 1 >build/later'
	shell_stop
	assert_view 1
	run -0 cowfs sync
	assert_contains "$output" 'left      build'
	assert_view 1
}

@test "tracked files and files that were moved into a stale tree stay" {
	mkdir build
	echo tracked >build/tracked
	git add --force build/tracked
	git commit --quiet --message=Track
	sandboxed 'install 1; echo more >>build/tracked; mv docs build/'
	install 2
	assert_view 2
	assert_lines "$(sandboxed 'cat build/tracked build/docs/guide.md')" tracked more guide
}

@test "other files outside, hard links and an undone apply make nothing stale" {
	install 0
	sandboxed 'rm build/only-0; install 1'
	echo mine >build/other
	ln build/lib/deep/version ~/link
	assert_view 1
	rm ~/link
	cowfs apply build
	cowfs undo
	assert_view 1
}

@test "a scratch database goes together with its log" {
	sandboxed 'echo inside | tee ~/state.db ~/state.db-wal' --scratch "$HOME/state.db*"
	echo outside >~/state.db
	assert_equal "$(sandboxed 'cat ~/state.db*' --scratch "$HOME/state.db*")" outside
}

# bats test_tags=slow
@test "an install with npm outside replaces the one inside" {
	require_program npm
	local version
	for version in 1 2; do
		mkdir -p "$BOX/$version/package"
		echo "{\"name\": \"lib\", \"version\": \"$version.0.0\"}" >"$BOX/$version/package/package.json"
		touch "$BOX/$version/package/only-$version"
		tar -C "$BOX/$version" -czf ~/"lib-$version.tgz" package
	done
	echo node_modules >>.gitignore
	echo '{}' >package.json
	sandboxed 'npm install --offline --no-audit ~/lib-1.tgz'
	cowfs apply
	npm install --offline --no-audit ~/lib-2.tgz
	cowfs sync
	assert_lines "$(sandboxed 'ls node_modules/lib')" only-2 package.json
	sandboxed '! grep -r "^<<<<<<<" node_modules ~/.npm'
}

@test "applying part of a tree leaves the rest" {
	sandboxed 'install 1'
	cowfs apply build/only-1
	assert_view 1
}

@test "a run starts no git for a tree that nothing outside has changed" {
	install 0
	sandboxed 'rm build/only-0; install 1'
	echo mine >>notes.txt
	mkdir "$BOX/bin"
	printf '#!/bin/sh\necho "$*" >>%s\nexec %s "$@"\n' "$BOX/calls" "$(command -v git)" >"$BOX/bin/git"
	chmod +x "$BOX/bin/git"
	PATH=$BOX/bin:$PATH cowfs run --quiet true
	refute_contains "$(cat "$BOX/calls" 2>&1)" check-ignore
	install 2
	PATH=$BOX/bin:$PATH cowfs run --quiet true
	assert_contains "$(<"$BOX/calls")" check-ignore
}

@test "all that a star ignores in a directory is one tree, and other ignored files go singly" {
	printf 'build/*\n!build/.keep\n*.o\n' >.gitignore
	sandboxed 'install 1; touch build/.keep; echo inside | tee src/{a,b}.o'
	install 2
	echo outside >src/a.o
	assert_view 2
	assert_lines "$(sandboxed 'ls build/.keep; cat src/{a,b}.o')" build/.keep outside inside
}

@test "a move into a stale tree stays, also one by copying or with a new file in its place" {
	echo first >copied
	echo second >renewed
	sandboxed 'install 1; cp copied build; rm copied; mv renewed build; echo new >renewed; sleep 0.05'
	install 2
	assert_view 2
	assert_lines "$(sandboxed 'cat build/{copied,renewed}')" first second
	refute_contains "$(cowfs apply)" destroys
}

@test "opencode's sessions do not give way to a newer log outside" {
	local data=~/.local/share/opencode
	sandboxed "mkdir -p $data/log; echo inside | tee $data/{opencode.db,log/dev.log}" --profile opencode
	assert_changes
	mkdir -p "$data/log"
	echo outside >"$data/log/dev.log"
	assert_lines "$(sandboxed "cat $data/{opencode.db,log/dev.log}" --profile opencode)" inside outside
}
