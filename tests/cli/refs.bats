#!/usr/bin/env bats
# apply --refs, and what the sandbox's commits hold beyond the net change.

load helpers
load git

# For scripts in the sandbox. side NAME FILE: commits FILE on that branch, and returns to main.
# shellcheck disable=SC2016
SIDE='side() { git switch -q "$1" 2>/dev/null || git switch -qc "$1"; echo x >>"$2"; git add -f "$2"
	git commit -qm "$2"; git switch -q main; };'

assert_refs() {
	assert_lines "$(git for-each-ref --format='%(refname)' | sed 's,^refs/,,')" "$@"
}

@test "--refs brings branches and both kinds of tag, changes nothing else, and is undone" {
	inside=$(sandboxed "$SIDE"'side a/b one; git tag light a/b; git tag -am Note noted a/b; git tag "q\"x"
		echo y >>notes.txt; git show-ref')
	pending=$(cowfs status --porcelain)
	assert_contains "$(cowfs status)" "branch a/b  'cowfs apply --refs'"
	assert_contains "$(cowfs status)" 'not there now: one'
	objects=$(find .git/objects -type f)
	assert_contains "$(cowfs apply --refs -n)" "Would bring branch 'a/b'"
	assert_equal "$(find .git/objects -type f)" "$objects"
	assert_refs heads/main

	cowfs apply --refs
	assert_equal "$(git show-ref)" "$inside"
	git fsck --strict
	assert_git_status
	assert_equal "$(cowfs status --porcelain)" "$pending"
	refute_contains "$(cowfs status)" 'a/b'
	assert_contains "$(cowfs log)" "Brought branch 'a/b'"
	assert_contains "$(cowfs apply --refs)" 'No branch or tag'

	cowfs undo
	assert_refs heads/main
	assert_equal "$(sandboxed 'git show-ref')" "$inside"
}

@test "--refs advances a branch that it brought, until either side goes its own way" {
	sandboxed "$SIDE"'side a one; side b one; side c one'
	cowfs apply --refs
	first=$(git rev-parse a)
	git branch -f b main
	sandboxed "$SIDE"'side a two; side b two; git switch -q c; git commit -q --amend -m New; git switch -q main'
	run -0 cowfs apply --refs
	assert_equal "$(git rev-parse a^ c)" "$(git rev-parse "$first" c)"
	assert_equal "$(git log -1 --format=%s c)" one
	assert_contains "$output" "Left branch 'c'"
	cowfs undo
	assert_equal "$(git rev-parse a)" "$first"
}

@test "--refs leaves and names what would move, block or stand for a ref of the user's" {
	git branch dir
	git update-ref refs/remotes/origin/main HEAD
	sandboxed "$SIDE"'side both one; side good one; git branch -qD dir; git branch dir/x good
		git commit -q --allow-empty -m Main; git branch origin/main; git tag blob HEAD:notes.txt
		for name in tags/main tags/-x tags/FETCH_HEAD heads/HEAD heads/dangling; do git update-ref "refs/$name" good; done'
	git branch both
	git symbolic-ref refs/heads/dangling refs/heads/nowhere
	before=$(git rev-parse main both dir)
	run -0 cowfs apply --refs
	assert_refs heads/both heads/dir heads/good heads/main remotes/origin/main
	assert_equal "$(git rev-parse main both dir)" "$before"
	for name in "branch '"{both,dir/x,main,origin/main,HEAD,dangling} "tag '"{main,-x,FETCH_HEAD,blob}; do
		assert_contains "$output" "Left $name'"
	done
}

@test "undo leaves a ref that the user has moved or checked out" {
	sandboxed "$SIDE"'side moved one; side out one; side plain one'
	cowfs apply --refs
	git branch -f moved main
	git switch -q out
	run -0 cowfs undo
	assert_refs heads/main heads/moved heads/out
	assert_contains "$output" 'since you have moved it'
	assert_contains "$output" 'since you have it checked out'
}

@test "a held-back file on the other side of a merge needs --flagged" {
	tip=$(sandboxed "$SIDE"'side a .envrc; git switch -q a; git rm -q .envrc; git commit -qm Gone
		git switch -q main; git merge -q --no-ff -m Merge a; git branch -qD a; git tag v1; git rev-parse HEAD')
	assert_refused .envrc --refs
	run ! git cat-file -e "$tip"
	assert_refused .envrc --commits
	cowfs apply --refs --flagged
	assert_refs heads/main tags/v1
}

# bats test_tags=slow
@test "--refs covers submodules and LFS objects, and all repositories or none" {
	(make_project ~/library)
	git -c protocol.file.allow=always submodule -q add ~/library lib
	git commit -qm Library
	sum=$(echo big | sha256sum | cut -c1-64)
	object=.git/lfs/objects/${sum:0:2}/${sum:2:2}/$sum
	sandboxed "$SIDE side a one; mkdir -p ${object%/*}; echo big >$object; cd lib; side b one
		cd ~/library; git tag far"
	for lock in .git/refs/heads/a.lock .git/modules/lib/refs/heads/b.lock; do
		touch "$lock"
		assert_refused .lock --refs
		assert_equal "$(git -C lib branch --list b)" ''
		rm "$lock"
	done
	assert_contains "$(cowfs apply --refs 2>&1)" "library': name it, or add --all"
	assert_equal "$(git log -1 --format=%s a) $(git -C lib log -1 --format=%s b)" 'one one'
	assert_file "$object" big
	cowfs apply --refs ~/library
	assert_equal "$(git -C ~/library tag)" far
}

@test "--refs is reversed after a kill, and its lock is cleared" {
	sandboxed "$SIDE"'side a one; git tag v1 a'
	# shellcheck disable=SC2016
	make_script ~/stub/git 'case "$*" in *update-ref*)' "$(command -v git)"' "$@"' \
		'mv .git/refs/tags/v1 .git/refs/tags/v1.lock; kill -9 "$(cat ~/pid)"; exit;; esac' \
		"exec $(command -v git)"' "$@"'
	PATH=~/stub:$PATH run -137 sh -c 'echo $$ >~/pid; exec cowfs apply --refs'
	assert_refs heads/a heads/main
	assert_contains "$(cowfs status 2>&1)" 'was reversed'
	assert_refs heads/main
	cowfs apply --refs
	assert_refs heads/a heads/main tags/v1
}

@test "--refs takes --at, and no option that is about files or commits" {
	sandboxed 'git tag early'
	cowfs checkpoint before
	sandboxed 'git tag late'
	for option in -mx -e -p --commits --squash --no-commit --branch=x --verify --conflict=mine early; do
		run -2 cowfs apply --refs "$option"
	done
	cowfs apply --refs --at before
	assert_refs heads/main tags/early
}

@test "status and apply name what commits hold beyond the net change" {
	echo mine >>docs/guide.md
	sandboxed 'git switch -qc agent; mkdir build; echo x | tee build/db dump plain later >>notes.txt
		git add -f .; git commit -qm One; git rm -q dump; git rm -q --cached build/db
		echo y >>notes.txt; git commit -qam Two; echo y >later'
	assert_contains "$(cowfs status --json | tr -d ' \n' | sed 's/"path"://g; s/"reason"://g; s/"//g')" \
		'unshown:[{build/db,ignored},{docs/guide.md,unchanged},{dump,deleted},{later,overwritten},{notes.txt,overwritten}]'
	for verb in status 'apply --refs -n' 'apply --commits . build/db'; do
		# shellcheck disable=SC2086
		run -0 cowfs $verb
		assert_contains "$output" 'ignored files: build/db'
		assert_contains "$output" 'not there now: dump'
	done
	assert_contains "${output%%Applied*}" 'cowfs apply --refs'
	assert_contains "$(git log --format=%s main)" Two
}

@test "status names a secret file that was committed and removed" {
	echo KEY=mine >.env
	sandboxed 'echo KEY=1 >.env; git add .env; git commit -qm One; git rm -q .env; git commit -qm Two'
	assert_contains "$(cowfs status)" 'secret files: .env'
}

@test "--refs names the refs that the sandbox deleted, and keeps them" {
	git branch old
	git tag v1
	git tag both
	sandboxed 'git branch -m old new; git tag -d v1 both'
	git tag -d both
	run -0 cowfs apply --refs
	assert_contains "$output" "Left branch 'old'"
	assert_contains "$output" "Left tag 'v1'"
	refute_contains "$output" "tag 'both'"
	assert_refs heads/main heads/new heads/old tags/v1
}

@test "--refs and its undo leave a branch that the user is rebasing" {
	sandboxed "$SIDE"'side a one'
	cowfs apply --refs
	first=$(git rev-parse a)
	sandboxed "$SIDE"'side a two'
	git worktree add -q "$BOX/linked" a
	run ! git -C "$BOX/linked" rebase --exec false main
	run -0 cowfs apply --refs
	assert_contains "$output" 'checked out'
	cowfs undo
	assert_equal "$(git rev-parse a)" "$first"
}
