#!/usr/bin/env bats
# What an apply writes in git repositories survives a power cut.

load helpers
load power

setup() {
	require_sandbox
	setup_box
	HISTORY=~/.local/state/cowfs/history.git
}

# apply_dotfile NAME: a new file in home, whose name is its content and the commit's subject too.
apply_dotfile() {
	sandboxed "echo $1 >~/$1"
	run -0 cowfs apply --all -m "$1"
}

in_history() {
	git -C "$HISTORY" "$@"
}

# empty_object REVISION: as a cut does to a file that was not synced.
empty_object() {
	local id
	id=$(in_history rev-parse "$1")
	install -m 444 /dev/null "$HISTORY/objects/${id:0:2}/${id:2}"
}

# Release b534002 synced nothing there, and kept no record of a synced tip.
history_of_a_release() {
	for name in one two three; do apply_dotfile "$name"; done
	rm "$HISTORY/synced"
}

assert_repaired() {
	apply_dotfile four
	assert_contains "$output" 'was damaged'
	in_history fsck --no-dangling
	assert_lines "$(in_history log --format=%s)" "$@"
	apply_dotfile five
	refute_contains "$output" damaged
}

@test "a whole history of an earlier release goes on as it is" {
	history_of_a_release
	tip=$(in_history rev-parse HEAD)
	apply_dotfile four
	refute_contains "$output" damaged
	assert_equal "$(in_history rev-parse HEAD~)" "$tip"
}

@test "a history with an empty branch, HEAD and config gets all its commits back" {
	history_of_a_release
	tip=$(in_history rev-parse HEAD)
	truncate -s 0 "$HISTORY"/{HEAD,config,refs/heads/main}
	assert_repaired four three two one
	assert_equal "$(in_history rev-parse HEAD~2)" "$tip"
}

@test "a history with an empty tip keeps the commits before it" {
	apply_dotfile one
	apply_dotfile two
	empty_object HEAD
	assert_repaired four one
}

@test "a history with an empty file keeps the commits after it, and can take that file again" {
	history_of_a_release
	empty_object "HEAD:${HOME#/}/two"
	assert_repaired four three two one
	assert_equal "$(in_history show "HEAD:${HOME#/}/three")" three
	sandboxed 'echo two >~/again'
	cowfs apply --all
	assert_equal "$(in_history show "HEAD:${HOME#/}/again")" two
}

@test "a repair is also named when it comes with the end of an interrupted apply" {
	apply_dotfile one
	apply_dotfile two
	empty_object HEAD
	records=(~/.local/state/cowfs/workspaces/*/undo/*)
	mv "${records[-1]}" "${records[-1]%/undo/*}/applying"
	run -0 cowfs status
	assert_contains "$output" 'was completed'
	assert_contains "$output" 'was damaged'
	assert_lines "$(in_history log --format=%s)" two one
}

# More objects than are synced one by one, a new repository, and a file for the private history.
make_changes() {
	sandboxed 'mkdir many; for n in {1..40}; do seq $n >many/$n; done; echo more >>notes.txt
		echo more >>~/.bashrc
		git init -q ~/new; cd ~/new; echo new >file; git add file; git commit -qm New'
	sync_disk
}

assert_applied() {
	git fsck --no-dangling
	assert_lines "$(git log --format=%s; git status --porcelain)" Change 'Start the project'
	assert_equal "$(git show HEAD:many/40)" "$(seq 40)"
	assert_equal "$(find .git -name '*.lock')" ''
	git -C ~/new fsck --no-dangling
	assert_equal "$(git -C ~/new log --format=%s; git -C ~/new status --porcelain)" New
	in_history fsck --no-dangling
	assert_contains "$(in_history log -p)" +more
}

# bats test_tags=root-only
@test "an apply that has returned is on disk, and can be undone after a cut" {
	home_on_disk 64m
	make_changes
	cowfs apply --all --flagged -m Change
	power_cut
	assert_applied
	assert_equal "$(git reflog --format=%gs -1)" 'cowfs: Change'
	cowfs undo
	assert_file notes.txt notes
}

# cut_at_each CALL STRIDE: `make soak` takes every call.
cut_at_each() {
	local n
	require_program strace
	for ((n = 1, FINISHED = 0; !FINISHED; n += ${SOAK:-0} ? 1 : $2)); do
		echo "cut at $1 $n"
		home_on_disk 64m
		make_changes
		cut_during "$1" "$n" committed cowfs apply --all --flagged -m Change
		git fsck --no-dangling
		cowfs apply --all --flagged -m Change
		assert_applied
		teardown_box
		setup
	done
}

# bats test_tags=root-only,slow
@test "an apply that is cut at a sync leaves all repositories whole, and can be repeated" {
	cut_at_each fsync 9
}

# bats test_tags=root-only,slow
@test "so does one that is cut when a git has ended" {
	cut_at_each wait4 9
}

# bats test_tags=root-only
@test "what a live run wrote is whole after an apply, its undo and a cut" {
	home_on_disk 64m
	shell_start
	shell 'seq 999 >new'
	cowfs apply
	cowfs undo
	power_cut
	assert_equal "$(sandboxed 'cat new')" "$(seq 999)"
}

# bats test_tags=root-only
@test "a live run's edit is no conflict after a cut has reversed its apply" {
	require_program strace
	home_on_disk 64m
	shell_start
	shell 'echo more >>notes.txt'
	cut_during renameat2 1 committed cowfs apply --no-commit
	cowfs apply
	assert_file notes.txt notes more
}
