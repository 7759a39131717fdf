#!/usr/bin/env bats
# Finding, listing and discarding workspaces.

load helpers

names() {
	cowfs list --json | python3 -I -c 'import json, sys
for entry in json.load(sys.stdin): print(entry["name"])' | sort
}

@test "a project without a workspace acts as an empty one, and gets none" {
	assert_changes
	cowfs discard
	assert_equal "$(names)" ''
}

@test "the default workspace is found from anywhere in its project, and only there" {
	sandboxed 'touch new'
	cd src
	assert_changes 'A new'
	make_project "$HOME/elsewhere/project"
	assert_changes
	sandboxed 'touch other'
	assert_equal "$(names | uniq | wc -l)" 2
}

@test "a named workspace is separate, and works from anywhere" {
	sandboxed 'touch new' -w trial
	assert_changes
	cd /
	assert_equal "$(changes -w trial)" 'A new'
	assert_equal "$(COWFS_WORKSPACE=trial changes)" 'A new'
}

@test "an unknown workspace is an error, and a name cannot be a path" {
	run -1 cowfs discard -w absent
	assert_contains "$output" absent
	run ! cowfs run -w ../escape true
	assert_equal "$(names)" ''
}

@test "list shows each workspace with its project, and which one is running" {
	sandboxed 'touch new' -w resting
	shell_start -w busy
	run -0 cowfs list
	assert_contains "$(grep resting <<<"$output")" project
	assert_contains "$(grep busy <<<"$output")" running
	refute_contains "$(grep resting <<<"$output")" running
	shell_stop
}

# bats test_tags=root
@test "discard returns the view to the real files" {
	before=$(snapshot "$HOME")
	sandboxed 'echo more >>~/.bashrc; mv src code; rm -r docs; touch /tmp/note'
	cowfs discard
	assert_changes
	assert_equal "$(sandboxed 'snapshot ~; test ! -e /tmp/note')" "$before"
}

@test "discard PATH drops those changes alone" {
	sandboxed 'echo more | tee -a notes.txt src/main.c >src/new.c; rm -r docs'
	cowfs discard src docs/guide.md
	assert_changes 'M notes.txt'
	assert_lines "$(sandboxed 'ls src docs/*')" docs/guide.md '' src: main.c util.c
}

@test "discarding either name of a rename brings the file back" {
	sandboxed 'mv src/main.c moved.c'
	cowfs discard moved.c
	assert_changes
}

@test "a PATH without a change is an error, and nothing is dropped" {
	sandboxed 'touch new'
	run -1 cowfs discard new notes.txt
	assert_contains "$output" notes.txt
	assert_changes 'A new'
}

@test "--keep-ignored spares build output" {
	sandboxed 'mkdir build; echo built >build/app; touch new'
	cowfs discard --keep-ignored
	assert_changes
	assert_equal "$(sandboxed 'cat build/app')" built
}

@test "--purge frees the space and the name" {
	sandboxed 'head -c 5M /dev/urandom >large' -w trial
	cowfs discard --purge -w trial
	assert_equal "$(names)" ''
	(($(du -sk ~/.local/state | cut -f1) < 1000))
}

@test "while something runs, discard needs a PATH, and the program sees the result" {
	shell_start
	shell 'echo more >>notes.txt'
	run -1 cowfs discard
	assert_contains "$output" bash
	cowfs discard notes.txt
	assert_shell 'cat notes.txt' notes
	shell_stop
}

@test "a purge succeeds where removed files linger while they are open" {
	require_program bindfs
	export XDG_STATE_HOME=$BOX/state
	mkdir "$BOX/disk" "$BOX/state"
	bindfs --no-allow-other "$BOX/disk" "$BOX/state" 3>&-
	sandboxed 'echo precious >new; echo precious >/tmp/held; echo precious >/tmp/other'
	exec 5<"$(find "$BOX/state" -name held)" 6<"$(grep -rlx precious "$BOX/state" | grep -v '/tmp/[ho]' | head -n1)"

	cowfs discard --purge 5<&- 6<&-
	assert_equal "$(cowfs list --json | grep -c "$PROJECT")" 0
	assert_equal "$(grep -rlx precious "$BOX/disk" | grep -vc fuse_hidden)" 0
	exec 5<&- 6<&-
	sandboxed 'test ! -e new'
	assert_equal "$(find "$BOX/disk" -name '.temporary-*')" ''
}
