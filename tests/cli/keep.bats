#!/usr/bin/env bats

load helpers
load faults

setup() {
	require_sandbox
	setup_box
	TOOL=$HOME/.tool
	mkdir "$TOOL"
	echo old >"$TOOL/token"
}

keeping() {
	sandboxed "cd ~/.tool; $1" --keep "$TOOL"
}

start_keeping() {
	shell_start --keep "$TOOL"
	shell 'cd ~/.tool'
}

# Leaves a write in the layer that no run has kept yet.
leave_behind() {
	sandboxed "cd ~/.tool; $1"
}

@test "a kept file is real at exit, is no change, and outlives a discard" {
	chmod 600 "$TOOL/token"
	keeping 'echo new >.tmp; mv .tmp token; mkdir -p a/b; echo said >a/b/history; echo x >~/other'
	assert_changes 'A ~/other'
	cowfs discard --purge
	assert_file "$TOOL/token" new
	assert_file "$TOOL/a/b/history" said
	assert_equal "$(stat -c %a "$TOOL/token")" 600
}

# bats test_tags=concurrent,root
@test "it is copied during the run, and then follows the real file" {
	start_keeping
	shell 'echo inside >token'
	eventually assert_file "$TOOL/token" inside
	echo outside >"$TOOL/rotated"
	mv "$TOOL/rotated" "$TOOL/token"
	eventually assert_shell 'cat token' outside
	shell_stop
	assert_file "$TOOL/token" outside
}

# bats test_tags=concurrent,slow
@test "a file that is held open goes on being kept" {
	start_keeping
	shell 'exec 5>>history; echo one >&5'
	eventually assert_file "$TOOL/history" one
	shell 'echo two >&5'
	eventually assert_file "$TOOL/history" one two
	shell 'echo three >&5'
	shell_stop
	assert_file "$TOOL/history" one two three
}

# bats test_tags=slow
@test "a file that never rests is copied too, and loses no line" {
	start_keeping
	shell '(i=0; until [ -e /tmp/stop ]; do echo $((++i)); sleep 0.01; done >>history) &'
	eventually test -s "$TOOL/history"
	shell 'sleep 0.1; touch /tmp/stop; wait'
	shell_stop
	assert_equal "$(<"$TOOL/history")" "$(seq "$(tail -n1 "$TOOL/history")")"
}

@test "deletions, links, databases and autorun files stay in the layer" {
	sandboxed 'cd ~/.tool; rm token; ln -s /etc/passwd link; echo x >state.db-wal
		printf "SQLite format 3\0" >state; echo x >>~/.bashrc' --keep "$TOOL" --keep ~/.bashrc
	assert_equal "$(ls "$TOOL")" token
	assert_changes 'M ~/.bashrc' 'A ~/.tool/link' 'A ~/.tool/state' 'A ~/.tool/state.db-wal' \
		'D ~/.tool/token'
}

@test "a glob keeps only what it matches" {
	sandboxed 'cd ~/.tool; mkdir -p a/b; touch a/x.log a/x.txt a/b/y.log' --keep "$TOOL/*/*.log"
	assert_changes 'A ~/.tool/a/b/y.log' 'A ~/.tool/a/x.txt'
	[ -f "$TOOL/a/x.log" ]
}

@test "a stale copy does not overwrite a newer real file, and is gone before the next run" {
	leave_behind 'echo stale >token'
	echo rotated >"$TOOL/token"
	assert_equal "$(keeping 'cat token')" rotated
	assert_file "$TOOL/token" rotated
	assert_changes
}

@test "an old file that the sandbox puts back is copied" {
	keeping 'echo restored >token; touch -d 2001-01-01 token'
	assert_file "$TOOL/token" restored
}

@test "what both sides appended is all kept" {
	leave_behind 'echo inside >>token'
	echo outside >>"$TOOL/token"
	keeping true
	assert_file "$TOOL/token" old outside inside
}

@test "appending leaves the real file in place, for a program outside that holds it open" {
	exec 5>>"$TOOL/token"
	keeping 'echo inside >>token'
	echo outside >&5
	assert_file "$TOOL/token" old inside outside
}

@test "a hole at the end of a kept file stays a hole" {
	keeping 'truncate -s 1G token'
	assert_equal "$(stat -c %s "$TOOL/token")" $((1 << 30))
	(($(stat -c %b "$TOOL/token") < 1024))
}

@test "the sandbox can close a file to others, but not open it or make it a program" {
	echo old >"$TOOL/private"
	chmod 600 "$TOOL/private"
	keeping 'chmod 600 token; echo new >private; chmod 777 private'
	assert_lines "$(stat -c %a "$TOOL/token" "$TOOL/private")" 600 600
}

@test "copies that have served leave the store, but not one that another name shares" {
	head -c 4M /dev/zero | tr '\0' x >"$TOOL/history"
	keeping 'echo more >>history; mv token ~/saved; echo new >token'
	assert_equal "$(find ~/.local/state/cowfs/content -size +1M)" ''
	assert_equal "$(keeping 'cat ~/saved')" old
}

@test "a discard first copies what a killed run left behind" {
	start_keeping
	kill -STOP "$SHELL_PID"
	shell 'echo rotated >token; sync token'
	kill -KILL "$SHELL_PID"
	wait "$SHELL_PID" || true
	eventually cowfs discard --purge
	assert_file "$TOOL/token" rotated
}

@test "a rollback does not bring an earlier token back" {
	keeping 'echo first >token; cowfs checkpoint between; echo second >token'
	assert_equal "$(changes --at between)$(changes --since between)" ''
	cowfs rollback between
	assert_equal "$(keeping 'cat token')" second
	assert_file "$TOOL/token" second
}

@test "a kept directory that is a symlink is followed" {
	mv "$TOOL" ~/dotfiles
	ln -s dotfiles "$TOOL"
	keeping 'echo new >token'
	assert_file ~/dotfiles/token new
}

@test "a file that cannot be copied is reported and stays a change" {
	((EUID != 0)) || skip "root can write anywhere"
	chmod 555 "$TOOL"
	run -0 keeping 'echo new >token'
	assert_contains "$output" "cannot write '$TOOL/token'"
	assert_changes 'M ~/.tool/token'
}

@test "what a run put in the place of a hidden file is not kept by a later one" {
	sandboxed 'echo planted >~/.tool/token' --hide "$TOOL/token"
	keeping true
	assert_changes 'A ~/.tool/token'
	cowfs discard
	assert_file "$TOOL/token" old
}

# bats test_tags=root-only
@test "a large kept file leaves the real disk its reserve, and waits in the layer" {
	small_disk "$TOOL"
	fill_disk "$TOOL" 1280
	run keeping 'head -c 3M /dev/zero >large; echo new >token'
	assert_contains "$output" "No space left"
	assert_file "$TOOL/token" new
	[[ ! -e $TOOL/large ]]

	rm "$TOOL/filler"
	keeping true
	assert_equal "$(stat -c %s "$TOOL/large")" $((3 << 20))
}

@test "an apply during the run leaves a kept file to its rule" {
	start_keeping
	shell 'echo x >~/other; echo new >token'
	cowfs apply --all --flagged
	assert_file ~/other x
	assert_file "$TOOL/token" new
	refute_contains "$(git -C ~/.local/state/cowfs/history.git log --all --name-only)" token
	cowfs undo
	assert_missing ~/other
	assert_file "$TOOL/token" new
	shell_stop
}

@test "a write that is applied and undone is still kept" {
	leave_behind 'echo new >token'
	cowfs apply --all --flagged
	cowfs undo
	keeping true
	assert_file "$TOOL/token" new
}
