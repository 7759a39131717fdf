#!/usr/bin/env bats
# Which repository a path belongs to, and git directories that are not called .git.

load helpers

# child DIR: a repository that tracks notes.txt and ignores build/.
child() {
	(make_project "$1")
}

dots() {
	git --git-dir="$PROJECT/dots" --work-tree="$PROJECT" "$@"
}
export -f dots

make_dots() {
	export PROJECT
	git init -q --bare -b main dots
	dots add notes.txt
	dots commit -qm First
}

make_home_repository() {
	git -C ~ init -q -b main
	echo '*' >~/.gitignore
	git -C ~ add -f .gitignore
	git -C ~ commit -qm Dotfiles
	mkdir ~/talk
	echo opening >~/talk/slides
}

@test "a repository or work tree in an ignored directory goes by its own rules" {
	child build/repos/lib
	git worktree add -q -b side build/side
	sandboxed 'echo more | tee -a build/{repos/lib,side}/notes.txt build/repos/lib/{new,a.o} build/out'
	assert_changes 'A build/repos/lib/new' 'M build/repos/lib/notes.txt' 'M build/side/notes.txt'
	cowfs apply -m More
	assert_equal "$(git -C build/repos/lib show HEAD:new)" more
	assert_equal "$(git show side:notes.txt)" $'notes\nmore'
	assert_missing build/out
}

@test "dropping a stale tree spares the work in its repositories" {
	child build/lib
	sandboxed 'echo more | tee -a build/lib/notes.txt build/out; git clone -q . build/new; echo x >build/new/x'
	echo mine >build/out
	cowfs sync
	assert_lines "$(sandboxed 'cat build/out build/lib/notes.txt build/new/x')" mine notes more x
	sandboxed 'git -C build/new fsck'
}

@test "the checkouts of package managers stay ignored" {
	echo node_modules >>.git/info/exclude
	child node_modules/dep
	child build/_deps/dep
	sandboxed 'echo more | tee -a {node_modules,build/_deps}/dep/notes.txt; git clone -q . build/new'
	refute_contains "$(changes)" notes.txt
}

@test "ignored checkouts that tools fetched start no git each" {
	git_calls() {
		GIT_TRACE=$BOX/trace.$1 cowfs status >/dev/null
		grep -c 'built-in: git' "$BOX/trace.$1"
	}
	sandboxed 'git clone -q . build/_deps/0'
	local few
	few=$(git_calls few)
	sandboxed 'for i in 1 2 3; do git clone -q . build/_deps/$i; git clone -q . build/x/$i; done'
	assert_equal "$(git_calls many)" "$few"
}

@test "a clone arrives with what it tracks, whoever ignores it" {
	child ~/upstream
	mkdir ~/upstream/build
	echo rules >~/upstream/build/rules
	git -C ~/upstream add -f build
	git -C ~/upstream commit -qm Rules
	sandboxed 'git clone -q ~/upstream dep; echo x >dep/build/out'
	cowfs apply -m Clone
	assert_file dep/build/rules rules
	assert_missing dep/build/out
}

@test "a new .git hides no file that the project tracks" {
	sandboxed 'git init -q --template= src; echo "*.c" >src/.gitignore; echo more >>src/main.c'
	assert_contains "$(changes)" 'M src/main.c'
}

@test "a plain directory below a home that ignores all is a project of its own" {
	make_home_repository
	cd ~/talk
	sandboxed 'echo closing | tee slides new ~/elsewhere'
	cowfs apply
	assert_file slides closing
	assert_missing ~/elsewhere
	assert_equal "$(git ls-files ~)" ../.gitignore
}

@test "what a home repository ignores is applied, and not committed" {
	make_home_repository
	cd ~
	sandboxed 'echo closing | tee talk/slides talk/new'
	cowfs apply
	assert_file talk/new closing
	assert_equal "$(git ls-files)" .gitignore
}

@test "a git directory under another name is applied whole or not at all" {
	make_dots
	local before
	before=$(snapshot dots)
	sandboxed 'echo more >>notes.txt; dots commit -qam Second'
	run -0 cowfs apply -m More
	assert_contains "$output" dots/
	run ! cowfs apply dots/refs/heads/main
	assert_equal "$(snapshot dots)" "$before"
	cowfs apply --flagged --no-commit
	assert_equal "$(dots log -1 --format=%s)" Second
	dots fsck --cache
}

@test "a git directory that both sides changed is left, whoever is to win" {
	make_dots
	sandboxed 'dots commit -q --allow-empty -m Theirs'
	dots commit -q --allow-empty -m Mine
	local before side
	before=$(snapshot dots)
	for side in markers agent mine; do
		run cowfs apply --flagged --conflict="$side"
		assert_contains "$output" 'you changed this git directory too'
		assert_equal "$(snapshot dots)" "$before"
	done
}

@test "a gc inside does not take the objects of the user's new ref" {
	make_dots
	local lost
	lost=$(dots commit-tree -m Lost 'HEAD^{tree}')
	sandboxed 'dots gc -q --prune=now'
	dots tag found "$lost"
	run cowfs apply --flagged
	assert_contains "$output" 'you changed this git directory too'
	dots fsck
}

@test "undo leaves the objects that a newer ref in a git directory needs" {
	make_dots
	sandboxed 'dots commit -q --allow-empty -m Second'
	cowfs apply --flagged --no-commit
	dots tag kept
	run ! cowfs undo
	assert_contains "$output" 'newer refs'
	dots fsck
	dots tag -d kept
	rm -f dots/packed-refs
	cowfs undo
	assert_equal "$(dots log --format=%s)" First
}

# bats test_tags=slow
@test "a git directory is moved, removed and discarded whole" {
	make_dots
	sandboxed 'dots commit -q --allow-empty -m Second'
	cowfs discard dots/refs
	assert_changes
	sandboxed 'mv dots moved'
	cowfs apply --flagged --no-commit
	git --git-dir=moved fsck
	assert_missing dots
	cowfs undo
	dots fsck
	cowfs apply --flagged --no-commit
	sandboxed 'rm -r moved'
	run cowfs apply --no-commit
	git --git-dir=moved fsck
}

@test "borrowed objects are read-only inside, unless they are hidden" {
	git clone -q --bare . "$BOX/first.git"
	git clone -q --bare --shared "$BOX/first.git" "$BOX/second.git"
	git clone -q --shared "$BOX/second.git" ~/light
	echo ../../first.git/objects >"$BOX/second.git/objects/info/alternates"
	mkdir -p "$BOX/other/pack"
	echo "$BOX/other" >>"$BOX/second.git/objects/info/alternates"
	cd ~/light
	assert_equal "$(sandboxed 'git log --format=%s 2>/dev/null')" 'Start the project'
	run ! sandboxed "touch '$BOX/first.git/objects/x'"
	run ! sandboxed "ls '$BOX/first.git/config' || ls '$BOX/other'"
	run ! sandboxed 'git log' --hide "$BOX/first.git"
}

@test "a submodule's borrowed objects are there inside" {
	git clone -q --bare . "$BOX/first.git"
	git -c protocol.file.allow=always submodule -q add --reference "$BOX/first.git" \
		"file://$BOX/first.git" deps/lib
	assert_equal "$(sandboxed 'git -C deps/lib log --format=%s')" 'Start the project'
}

@test "a home may ignore all through its global excludes" {
	make_home_repository
	git -C ~ rm -q --cached .gitignore
	mv ~/.gitignore ~/.excludes
	git -C ~ config core.excludesFile ~/.excludes
	cd ~
	sandboxed 'echo closing >talk/slides'
	cowfs apply
	assert_file talk/slides closing
}

@test "a work tree that the sandbox adds below an ignored directory is reviewed" {
	sandboxed 'git worktree add -q --detach build/trees/x; echo new >build/trees/x/new; echo x >build/out'
	assert_contains "$(changes)" 'A build/trees/x/new'
	cowfs apply
	assert_file build/trees/x/new new
	assert_missing build/out
	assert_equal "$(git log --format=%s)" 'Start the project'
}

@test "dropping a stale tree spares a clone with a detached HEAD" {
	mkdir -p build
	sandboxed 'echo x >build/out; git clone -q . build/a/new; cd build/a/new; git switch -q --detach
		git commit -q --allow-empty -m Detached'
	echo mine >build/out
	cowfs sync
	assert_lines "$(sandboxed 'cat build/out; git -C build/a/new log -1 --format=%s')" mine Detached
}
