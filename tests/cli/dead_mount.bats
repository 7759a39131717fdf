#!/usr/bin/env bats
# A network mount below home that stops answering.

load helpers

# mount_office [--mute]
mount_office() {
	mkdir ~/office
	python3 "$SOURCE_DIR/tests/cli/dead_mount.py" ~/office "$@" 3>&- &
	eventually test -e ~/office.up
}

@test "home is listed without asking a mount in it" {
	mount_office
	shell_start
	touch ~/office.dead
	assert_contains "$(shell 'ls -1 ~')" $'office\n'
	shell_stop
	assert_missing ~/office.asked
}

@test "a mount that never answered is no obstacle to a run or an apply" {
	mount_office --mute
	assert_contains "$(sandboxed 'ls ~; echo more >>notes.txt; mkdir ~/new')" office
	cowfs apply
	assert_file notes.txt notes more
	refute_contains "$(sandboxed 'ls ~' --hide "$HOME/office/")" $'office\n'
}

# bats test_tags=slow
@test "a program in a dead mount holds up no verb, no run and not the daemon's exit" {
	mount_office
	shell_start
	assert_shell 'head -n1 ~/office/file' remote
	touch ~/office.dead
	shell '{ ls ~/office 2>/tmp/said; touch /tmp/ended; } &'
	eventually test -e ~/office.asked

	sandboxed 'echo more >>notes.txt; touch ~/new; cowfs checkpoint inside'
	cowfs checkpoint outside
	cowfs discard ~/new
	assert_changes 'M notes.txt'
	eventually shell 'test -e /tmp/ended'
	assert_contains "$(shell 'cat /tmp/said')" 'Host is down'
	shell_stop
	assert_equal "$(box_mounts)" ~/office
	assert_lines "$(sandboxed 'cat notes.txt')" notes more
}

# bats test_tags=slow
@test "a mount that is made during a run, and dies under an open file, works again later" {
	shell_start
	mount_office
	shell 'exec 5<~/office/file; head -n1 <&5'
	touch ~/office.dead
	shell '{ cat <&5 >/dev/null || touch /tmp/failed; } &'
	eventually test -e ~/office.asked
	cowfs checkpoint
	eventually shell 'test -e /tmp/failed'
	rm ~/office.dead
	eventually assert_shell 'wc -c <~/office/file; cat ~/office/file | wc -c' 1048576 1048576
	shell_stop
}

# bats test_tags=slow
@test "a read outlasts a slow server, unless its program is killed" {
	echo TOKEN=1 >docs/.env
	mount_office
	shell_start
	shell 'exec 5<~/office/file 6<~/office/file; head -n1 <&5'
	touch ~/office.dead
	shell 'tail -c 100 <&5 | wc -c >/tmp/slow &'
	eventually test -e ~/office.asked
	# This one ends once the time limit has passed, which is later than for the first.
	run ! shell 'timeout 0.5 dd bs=4096 skip=128 count=1 <&6 >/dev/null'
	# The daemon starts git to learn whether the file is tracked.
	shell 'test ! -e docs/.env'
	rm ~/office.dead
	eventually assert_shell 'cat /tmp/slow' 100
	shell_stop
}
