#!/usr/bin/env bats
# sync moves the sandbox's commits onto the user's.

load helpers
load git

commit_mine() {
	echo mine >>"$1"
	git add --all
	git commit -qm "${2:-Mine}"
}

# assert_inside WORDS: the subjects of the sandbox's commits, then its git status, on one line.
assert_inside() {
	assert_equal "$(sandboxed 'git fsck --no-dangling; git log --first-parent --format=%s; git status --porcelain' |
		grep -vx 'Start the project' | xargs)" "$1"
}

# bats test_tags=slow
@test "commits move with their authors, and all other git work stays" {
	show='git log -1 --format="%an %ad %B"'
	before=$(sandboxed "git branch side; echo s >>notes.txt; git stash -q; echo x >>src/main.c
		git commit -qam One --author='A <a@b>' --date=2001-02-03; $show
		echo y >staged; git add staged; echo z >>notes.txt")
	tip=$(sandboxed 'git rev-parse HEAD')
	sed -i '1s/.*/mine/' src/main.c
	commit_mine added
	git tag v1
	objects=$(find .git/objects -type f | sort)
	run -0 cowfs sync
	assert_contains "$output" 'Moved 1 commit'
	assert_equal "$(find .git/objects -type f | sort)" "$objects"
	assert_inside 'One Mine M notes.txt A staged'
	assert_equal "$(sandboxed "$show")" "$before"
	assert_lines "$(sandboxed 'git rev-parse @{1}; git tag; git branch --list side; git stash list | wc -l')" \
		"$tip" v1 '  side' 1
	assert_contains "$(cowfs status)" '1 commit on main'
	refute_contains "$(cowfs status)" v1
	refute_contains "$(cowfs status)" reflog
	cowfs apply --commits -m Rest
	assert_log Rest One Mine
}

@test "undo takes the move back" {
	tip=$(sandboxed 'echo x >>notes.txt; git commit -qam One; git rev-parse HEAD')
	commit_mine added
	cowfs sync
	assert_inside 'One Mine'
	cowfs undo
	assert_equal "$(sandboxed 'git rev-parse HEAD')" "$tip"
}

# bats test_tags=slow
@test "it follows an amend, a reset and a switch, also after a gc inside" {
	sandboxed 'echo x >>notes.txt; git commit -qam One; git gc -q --prune=now'
	commit_mine added
	cowfs sync
	git commit -q --amend -m Amended
	cowfs sync
	assert_inside 'One Amended'
	git reset -q --hard HEAD~
	cowfs sync
	assert_inside One
	git switch -qc next
	commit_mine other Next
	cowfs sync
	assert_inside 'One Next'
	assert_lines "$(sandboxed 'git branch --show-current; git rev-parse main')" next "$(git rev-parse main)"
}

@test "commits that the user has are dropped" {
	sandboxed 'echo x >>notes.txt; git commit -qam One; sed -i s/^x$/y/ notes.txt; git commit -qam Two
		echo z >new; git add new; git commit -qm Three'
	commit_mine added
	sandboxed 'git format-patch -2 --stdout HEAD~' | git am -q
	run -0 cowfs sync
	assert_contains "$output" 'Dropped 2 commits'
	assert_inside 'Three Two One Mine'
}

# bats test_tags=slow
@test "after a conflict, the command that it names works inside" {
	tip=$(sandboxed 'echo x >>notes.txt; git commit -qam One; git gc -q; git rev-parse HEAD; echo y >>src/main.c')
	echo new >added
	echo more >>docs/guide.md
	commit_mine notes.txt
	run -1 cowfs sync
	assert_equal "$(sandboxed 'git rev-parse HEAD')" "$tip"
	command=$(grep -o "git rebase[^']*" <<<"$output")
	sandboxed "$command || git diff --name-only --diff-filter=U | grep -x notes.txt"
	run -1 cowfs sync
	assert_contains "$output" 'in progress'
	sandboxed 'echo both >notes.txt; git add notes.txt; GIT_EDITOR=true git rebase --continue'
	cowfs sync
	assert_inside 'One Mine M src/main.c'
	cowfs apply --commits -m Rest
	assert_log Rest One Mine
	assert_equal "$(cat notes.txt)" both
}

# bats test_tags=slow
@test "a branch from an older commit is left to git, which brings the user's files back" {
	commit_mine earlier Earlier
	sandboxed 'git switch -qc topic HEAD~; echo x >>notes.txt; git commit -qam One'
	commit_mine added
	run -1 cowfs sync
	assert_contains "$output" 'older commit'
	sandboxed "$(grep -o "git rebase[^']*" <<<"$output")"
	cowfs sync
	assert_inside 'One Mine Earlier'
	cowfs apply --commits
	assert_log One Mine Earlier
	assert_equal "$(cat earlier)" mine
}

@test "a sparse checkout without commits gets the user's" {
	sandboxed 'git sparse-checkout set src'
	commit_mine docs/new
	cowfs sync
	assert_inside Mine
	refute_contains "$(changes)" docs
}

@test "apply names the markers that git has left after a sync" {
	sandboxed 'echo x >>src/main.c; git commit -qam One'
	git mv src/main.c src/app.c
	git commit -qm Rename
	run -1 cowfs sync
	sandboxed "$(grep -o "git rebase[^']*" <<<"$output")"
	cowfs sync
	assert_contains "$(cowfs apply -n 2>&1)" "app.c' still has conflict markers"
}

@test "a merge moves, unless the user has replaced what it builds on" {
	sandboxed 'git switch -qc side; echo x >>notes.txt; git commit -qam Side; git switch -q main
		git merge -q --no-ff -m Merge side'
	commit_mine added
	cowfs sync
	assert_inside 'Merge Mine'
	git commit -q --amend -m Amended
	run -1 cowfs sync
	assert_contains "$output" 'is a merge'
}

# bats test_tags=newest-git
@test "in a reftable, the command that it names moves the commits" {
	git refs migrate --ref-format=reftable || skip 'this git has no reftable'
	sandboxed 'git status' || skip 'the git inside has no reftable'
	sandboxed 'echo x >>notes.txt; git commit -qam One'
	commit_mine added
	run -1 cowfs sync
	sandboxed "$(grep -o "git rebase[^']*" <<<"$output")"
	cowfs sync
	assert_inside 'One Mine'
	cowfs apply --commits
	assert_log One Mine
}

@test "a mounted view sees the moved commits" {
	sandboxed 'echo x >>notes.txt; git commit -qam One'
	cowfs mount
	assert_inside One
	commit_mine added
	cowfs sync
	assert_inside 'One Mine'
}

@test "files are synced although the sandbox's history is damaged" {
	sandboxed 'echo x >>src/main.c; git commit -qam One; echo junk >.git/HEAD'
	sed -i '1s/.*/mine/' src/main.c
	commit_mine added
	run -0 cowfs sync
	assert_contains "$output" damaged
	assert_equal "$(sandboxed 'head -n1 src/main.c')" mine
}
