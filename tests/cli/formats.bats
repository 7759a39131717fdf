#!/usr/bin/env bats
# What an earlier cowfs stored opens whole. tests/formats/record says what the archives hold.

load helpers

# unpack FORMAT. Its log is moved to today, or undo would no longer reach back to it.
unpack() {
	BOX=/tmp/cowfs-formats
	teardown_box
	mkdir -m 700 "$BOX" "$BOX/run"
	export BOX HOME=$BOX/home XDG_RUNTIME_DIR=$BOX/run
	tar --extract --file "$SOURCE_DIR/tests/formats/$1.tar.gz" --directory "$BOX" --no-same-owner
	python3 -I -c 'import sqlite3, sys, time
for path in sys.argv[1:]:
    with sqlite3.connect(path) as db:
        db.execute("UPDATE event SET time = ?", [time.time_ns()])
        db.execute("UPDATE checkpoint SET time = ?", [time.time_ns()])
        db.execute("REPLACE INTO setting VALUES (?, ?)", [b"tidied", time.time_ns()])' \
		"$HOME"/.local/state/cowfs/workspaces/*/layer.db
	PROJECT=$HOME/project
	cd "$PROJECT" || return
	export COWFS_WORKSPACE=old
}

setup() {
	require_sandbox
	unpack 1
}

@test "format 1: the changes and the view are as they were" {
	assert_changes 'M ~/.bashrc' 'M edited' 'A link' 'R manual/guide docs/guide' 'A new' \
		'D removed' 'A twin'
	run -0 sandboxed 'cat edited manual/guide link /tmp/note; stat -c "%a %h" twin
		getfattr --only-values -n user.kind new'
	assert_lines "$output" edited first second docs/guide new kept '755 2' note
	cowfs apply -m Take edited
	assert_equal "$(git show HEAD:edited)" "$(printf '%s\n' edited first second)"
}

@test "format 1: checkpoints and the log are there" {
	assert_contains "$(cowfs log)" 'Apply one file'
	cowfs rollback early
	assert_lines "$(sandboxed 'cat edited removed')" edited first removed
}

@test "format 1: a discard and an apply can be undone" {
	cowfs undo
	assert_equal "$(sandboxed 'cat dropped')" dropped
	cowfs undo
	assert_file applied applied
	assert_equal "$(git log -1 --format=%s)" 'Start the project'
	assert_equal "$(changes applied)" 'M applied'
}

@test "format 1: a fork has its contents and its commit, also without its parent" {
	cowfs discard --purge
	export COWFS_WORKSPACE=forked
	assert_contains "$(cowfs status)" 'Edit inside'
	assert_equal "$(sandboxed 'cat new')" new
}
