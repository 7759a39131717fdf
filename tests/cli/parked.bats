#!/usr/bin/env bats
# The user's uncommitted work that the sandbox put aside, and a switch of branch outside.

load helpers
load git

work_outside() {
	sed -i '1s/.*/half-done/' src/main.c
	echo staged >>docs/guide.md
	git add docs/guide.md
	mkdir drafts
	echo draft >drafts/one
}

assert_work_kept() {
	assert_git_status 'M  docs/guide.md' ' M src/main.c' '?? drafts/'
	assert_equal "$(head -n1 src/main.c) $(tail -n1 docs/guide.md)" 'half-done staged'
}

@test "apply leaves what the sandbox stashed, and the stash still pops" {
	work_outside
	sandboxed 'git stash -qu; echo x >>notes.txt'
	assert_contains "$(cowfs status)" 'in a stash'
	refute_contains "$(cowfs apply -n)" 'M src/main.c'
	run -0 cowfs apply -m Notes
	assert_contains "$output" '2 more files as you have it'
	assert_log Notes
	assert_work_kept
	sandboxed 'git stash pop -q'
	assert_changes
}

@test "apply --commits leaves what the sandbox parked on a branch" {
	work_outside
	sandboxed 'git switch -qc wip; git add -A; git commit -qm Wip; git switch -q -
		echo x >>notes.txt; git commit -qam Notes'
	cowfs apply --commits
	assert_log Notes
	assert_work_kept
}

@test "apply leaves what the sandbox parked on a detached HEAD, also after the pin has gone" {
	work_outside
	sandboxed 'git switch -q --detach; git add -A; git commit -qm Wip; git switch -q main
		echo x >>notes.txt'
	cowfs apply -m Notes
	assert_work_kept
	sandboxed 'echo y >>notes.txt'
	cowfs apply -m More
	assert_log More Notes
	assert_work_kept
}

@test "a stashed deletion and a stashed ignored file are left too" {
	echo /local >.git/info/exclude
	echo settings >local
	rm docs/guide.md
	sandboxed 'git stash -qa; echo x >>notes.txt'
	cowfs apply --no-commit . local
	assert_git_status ' D docs/guide.md' ' M notes.txt'
	assert_equal "$(cat local)" settings
}

@test "an edit to a file whose work is stashed is a conflict until the stash is back" {
	work_outside
	sandboxed 'git stash -q; echo x >>src/main.c'
	assert_refused 'in a stash' --no-commit
	sandboxed 'git commit -qam Edit; git stash apply -q'
	cowfs apply -m Edit
	assert_equal "$(edits HEAD:src/main.c)" x
	assert_work_kept
}

@test "a conflict after a switch of branch names the switch" {
	git branch other
	echo one >only-here
	git add only-here
	git commit -qm Here
	sandboxed 'echo two >>only-here'
	git switch -q other
	run -0 cowfs status
	assert_contains "$output" "You switched from branch 'main' to 'other'"
	refute_contains "$output" 'you deleted'
	assert_refused "you switched from branch 'main' to 'other', and now it is missing"
}
