#!/usr/bin/env bats
# Checkpoints, --at and --since, the log, and thinning.

load helpers
load history

@test "--since shows a turn, and --at applies what was reviewed while the program goes on" {
	shell_start
	shell 'echo reviewed >notes.txt'
	cowfs checkpoint reviewed
	shell 'echo later >>notes.txt; touch new'
	assert_lines "$(changes --since reviewed)" 'A new' 'M notes.txt'
	assert_equal "$(changes --at reviewed)" 'M notes.txt'
	cowfs apply --at reviewed -m Reviewed
	assert_file notes.txt reviewed
	assert_shell 'cat notes.txt' reviewed later
	shell_stop
}

# bats test_tags=concurrent
@test "a checkpoint holds while files are open, appended to and mapped" {
	shell_start
	shell 'exec 5>>log; echo one >&5'
	shell 'python3 -I -c "import mmap, subprocess
file = open(\"notes.txt\", \"r+b\")
pages = mmap.mmap(file.fileno(), 0)
pages[:5] = b\"first\"
subprocess.run([\"cowfs\", \"checkpoint\", \"held\"], check=True)
pages[:5] = b\"later\""'
	shell 'echo two >&5'
	assert_shell 'cat log notes.txt' one two later
	cowfs rollback held
	assert_shell 'cat log notes.txt' one first
	shell_stop
}

@test "a checkpoint copies no contents" {
	sandboxed 'head -c 3M /dev/urandom >large'
	cowfs checkpoint
	cowfs checkpoint
	(($(state_kilobytes) < 5000))
}

@test "checkpoint 0 is the empty layer, also before there is a workspace" {
	assert_equal "$(cowfs checkpoint)" 0
	sandboxed 'touch new'
	assert_equal "$(changes --at 0)" ''
	assert_equal "$(changes --since 0)" 'A new'
	cowfs rollback 0
	assert_changes
}

@test "a label that is a number or too long is refused" {
	sandboxed 'touch new'
	run -1 cowfs checkpoint 12
	assert_contains "$output" number
	run -1 cowfs checkpoint "$(printf 'x%.0s' {1..201})"
	run -2 cowfs checkpoint two words
}

@test "the sandbox's labels are cut and escaped, and cannot take over the user's" {
	sandboxed 'echo mine >x'
	cowfs checkpoint good
	sandboxed 'echo theirs >x; cowfs checkpoint good
		cowfs checkpoint "$(printf "\033[2J%0900d\nmore" 0)"'
	run -0 cowfs log
	refute_contains "$output" $'\033'
	assert_equal "$(events 'max(len(e.get("label") or "") for e in events)')" 200
	cowfs rollback good
	assert_equal "$(sandboxed 'cat x')" mine
}

# bats test_tags=slow
@test "a flood from the sandbox pushes out only its own checkpoints" {
	sandboxed 'touch first'
	cowfs checkpoint mine
	sandboxed 'for _ in {1..205}; do cowfs checkpoint; done >/dev/null; touch second'
	assert_equal "$(events 'sum(e.get("inside", False) for e in events)')" 200
	assert_equal "$(changes --at mine)" 'A first'
	cowfs rollback
	assert_changes 'A first'
}

@test "the log tells what happened, in order" {
	run -3 cowfs run --quiet -- sh -c 'touch one two; exit 3'
	cowfs checkpoint marked
	cowfs apply -m One one
	cowfs discard two
	cowfs rollback marked
	cowfs undo
	assert_equal "$(events '*(e["type"] for e in events)')" 'run checkpoint apply discard rollback undo'
	assert_equal "$(events 'events[0]["exit"], events[0]["changes"], events[4]["undone"]')" '3 2 True'
	assert_equal "$(events 'events[2]["commits"][0]["id"]')" "$(git rev-parse HEAD)"
	run -0 cowfs log
	assert_contains "$output" 'touch one two'
	assert_contains "$output" "$(git rev-parse --short=7 HEAD)"
}

@test "old automatic checkpoints go with their space; the user's and the latest runs' stay" {
	sandboxed 'echo early >notes.txt'
	cowfs checkpoint mine
	sandboxed 'head -c 3M /dev/urandom >large; cowfs checkpoint turn; rm large'
	sandboxed 'echo late >notes.txt'
	age_by_days 13
	sandboxed true
	(($(state_kilobytes) > 3000))
	age_by_days 2
	sandboxed true
	(($(state_kilobytes) < 2000))
	run -1 cowfs status --at turn
	assert_contains "$(cowfs diff --at mine)" +early
	cowfs rollback
	assert_equal "$(sandboxed 'cat notes.txt')" early
}

@test "of many runs, the latest 50 and each day's first keep their start, and later the latest 10" {
	sandboxed 'touch new'
	repeat_latest_run 60
	age_by_days 2
	sandboxed true
	assert_equal "$(events 'sum("checkpoint" in e for e in events)')" 51
	age_by_days 13
	sandboxed true
	assert_equal "$(events 'sum("checkpoint" in e for e in events)')" 11
	cowfs rollback
	assert_changes
}

# bats test_tags=concurrent
@test "many new files on both sides of a checkpoint keep their bytes, and leave no spare content" {
	shell_start
	shell 'for n in {1..150}; do echo "first $n" >a$n; done'
	cowfs checkpoint between
	shell 'for n in {1..150}; do echo "second $n" >b$n; echo more >>b$n; done'
	shell_stop
	assert_equal "$(find ~/.local/state/cowfs/content -type f | wc -l)" 300
	assert_equal "$(sandboxed 'cat a{1..150} b{1..150}')" \
		"$(printf 'first %d\n' {1..150}; printf 'second %d\nmore\n' {1..150})"
	cowfs rollback between
	assert_equal "$(changes | wc -l)" 150
}
