#!/usr/bin/env bats
# What an earlier cowfs stored opens whole. The scripts in tests/formats say what the archives hold.

load helpers
load packing

# unpack ARCHIVE STATE PROJECT, both below the box. The log is moved to today, or undo would no
# longer reach back to it.
unpack() {
	BOX=/tmp/cowfs-formats
	teardown_box
	mkdir -m 700 "$BOX" "$BOX/run"
	export BOX HOME=$BOX/home XDG_RUNTIME_DIR=$BOX/run XDG_STATE_HOME=$BOX/$2
	tar --extract --file "$SOURCE_DIR/tests/formats/$1.tar.gz" --directory "$BOX" --no-same-owner
	python3 -I -c 'import sqlite3, sys, time
for path in sys.argv[1:]:
    with sqlite3.connect(path) as db:
        db.execute("UPDATE event SET time = ?", [time.time_ns()])
        db.execute("UPDATE checkpoint SET time = ?", [time.time_ns()])
        db.execute("REPLACE INTO setting VALUES (?, ?)", [b"tidied", time.time_ns()])' \
		"$XDG_STATE_HOME"/cowfs/workspaces/*/layer.db
	PROJECT=$BOX/$3
	cd "$PROJECT" || return
}

unpack_layers() {
	unpack 1 home/.local/state home/project
	export COWFS_WORKSPACE=old
}

# unpack_verbs PROJECT
unpack_verbs() {
	unpack 1-verbs "state/$1" "home/$1"
}

setup() {
	require_sandbox
}

@test "format 1: the changes and the view are as they were" {
	unpack_layers
	assert_changes 'M ~/.bashrc' 'M edited' 'A link' 'R manual/guide docs/guide' 'A new' \
		'D removed' 'A twin'
	run -0 sandboxed 'cat edited manual/guide link /tmp/note; stat -c "%a %h" twin
		getfattr --only-values -n user.kind new'
	assert_lines "$output" edited first second docs/guide new kept '755 2' note
	cowfs apply -m Take edited
	assert_equal "$(git show HEAD:edited)" "$(printf '%s\n' edited first second)"
}

@test "format 1: checkpoints and the log are there" {
	unpack_layers
	assert_contains "$(cowfs log)" 'Apply one file'
	cowfs rollback early
	assert_lines "$(sandboxed 'cat edited removed')" edited first removed
}

@test "format 1: a discard and an apply can be undone" {
	unpack_layers
	cowfs undo
	assert_equal "$(sandboxed 'cat dropped')" dropped
	cowfs undo
	assert_file applied applied
	assert_equal "$(git log -1 --format=%s)" 'Start the project'
	assert_equal "$(changes applied)" 'M applied'
}

@test "format 1: a fork has its contents and its commit, also without its parent" {
	unpack_layers
	cowfs discard --purge
	export COWFS_WORKSPACE=forked
	assert_contains "$(cowfs status)" 'Edit inside'
	assert_equal "$(sandboxed 'cat new')" new
}

@test "format 1: replayed commits can be undone, and go back to the sandbox" {
	unpack_verbs replayed
	cowfs undo
	assert_lines "$(git log --format=%s)" Outside Start
	assert_equal "$(git status --porcelain)" 'M  staged'
	assert_changes 'M edited' 'M staged'
	assert_lines "$(sandboxed 'git log --format=%s')" Inside Start
}

@test "format 1: a branch that apply made gets only the newer commit" {
	unpack_verbs branch
	cowfs apply --commits --branch proposal
	assert_lines "$(git log --format=%s proposal)" Two One Start
}

@test "format 1: a repository that arrived goes back into the workspace" {
	unpack_verbs arrived
	cowfs undo
	[[ ! -e sub ]]
	assert_equal "$(sandboxed 'git -C sub log --format=%s')" Sub
}

@test "format 1: a discarded /tmp comes back" {
	unpack_verbs shelved
	cowfs undo
	assert_equal "$(sandboxed 'cat /tmp/note')" kept
}

@test "format 1: the rules of the latest run still flag its changes" {
	unpack_verbs rules
	assert_lines "$(cowfs status --porcelain --ignored | cut -f2)" scratch - secret
}

@test "format 1: an interrupted apply is reversed" {
	unpack_verbs reversed
	assert_contains "$(cowfs status 2>&1)" 'interrupted apply was reversed'
	assert_equal "$(git log --format=%s; git status --porcelain; find .git -name '*.lock')" Start
	assert_changes 'M edited' 'R manual/guide docs/guide' 'A new' 'D removed'
}

@test "format 1: an interrupted apply is completed" {
	unpack_verbs completed
	assert_contains "$(cowfs status 2>&1)" 'interrupted apply was completed'
	assert_lines "$(git log --format=%s; git status --porcelain)" Interrupted Start
	assert_changes
}

stored_format() {
	python3 -I -c 'import sqlite3, sys
print(*sqlite3.connect(sys.argv[1]).execute("PRAGMA user_version").fetchone())' \
		"$XDG_STATE_HOME/cowfs/workspaces/$COWFS_WORKSPACE/layer.db"
}

@test "format 1: a run migrates it, and large files are packed from then on" {
	unpack_layers
	require_no_reflinks
	cowfs status
	assert_equal "$(stored_format)" 1
	make_versions 2
	assert_equal "$(stored_format) $(deltas)" '2 1'
	cowfs rollback early
	assert_lines "$(sandboxed 'cat edited removed')" edited first removed
}

@test "format 2: each packed version comes back, also in a fork" {
	unpack 2 home/.local/state home/project
	export COWFS_WORKSPACE=packed
	assert_equal "$(stored_format) $(deltas)" '2 3'
	cowfs rollback -w forked v3
	assert_equal "$(sandboxed 'cksum large' -w forked)" "$(<~/v3)"
	for version in v1 v2 v4; do
		cowfs rollback "$version"
		assert_equal "$(sandboxed 'cksum large')" "$(<~/"$version")"
	done
}
