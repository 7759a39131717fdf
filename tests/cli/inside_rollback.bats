#!/usr/bin/env bats
# rollback inside the sandbox takes back the run's own work, and nobody else's.

load helpers

# refused COMMAND PART: the sandboxed shell's command fails with a message that has this part.
refused() {
	local said
	! said=$(shell "$1") || fail "expected to fail: $1" "$said" || return
	assert_contains "$said" "$2"
}

@test "a run repairs some paths, goes back to its start, and forward again" {
	sandboxed 'echo earlier >>src/main.c'
	shell_start
	shell 'echo good >>src/util.c; n=$(cowfs checkpoint); rm -r docs; echo x >>~/.bashrc; touch .env new'
	said=$(shell 'cowfs rollback $n docs ~/.bashrc .env')
	refute_contains "$said" undo
	assert_changes 'A new' 'M src/main.c' 'M src/util.c'
	assert_shell 'cat docs/guide.md' guide

	said=$(shell 'cowfs rollback 2')
	assert_changes 'M src/main.c'
	shell "$(grep -o 'cowfs rollback [0-9]*' <<<"$said")"
	assert_changes 'A new' 'M src/main.c' 'M src/util.c'
	shell_stop
	assert_contains "$(cowfs log)" 'from the sandbox; to checkpoint 2'
}

@test "the report's line works in a directory that was removed" {
	echo draft >docs/draft
	run -0 sandboxed 'cd docs; rm -r ../docs
		eval "$(cowfs checkpoint --report | grep "^ *cowfs rollback")"'
	assert_changes
	run -0 sandboxed 'cd docs; n=$(cowfs checkpoint); rm -r ../docs; cowfs rollback $n .'
	assert_changes
}

@test "only a checkpoint of this run will do, by whatever name" {
	sandboxed 'echo "{\"prompt\": \"Earlier prompt\"}" | cowfs checkpoint --hook; echo x >>notes.txt'
	shell_start
	cowfs checkpoint users
	for name in 0 1 '1 notes.txt' users use --turn; do
		refused "cowfs rollback $name" "not one of this run's"
	done
	refused 'cowfs rollback Earlier' 'cannot find the checkpoint'
	refused 'cowfs rollback' 'without a checkpoint'

	for name in --turn 'Tidy'; do
		shell 'echo "{\"prompt\": \"Tidy up\"}" | cowfs checkpoint --hook; touch new'
		shell "cowfs rollback $name"
		assert_changes 'M notes.txt'
	done
	shell_stop
}

@test "the work of a run that overlapped stays, also once it has ended" {
	shell_start
	shell 'n=$(cowfs checkpoint); rm notes.txt'
	sandboxed 'echo theirs >>src/main.c'
	refused 'cowfs rollback $n' 'another run'
	refused 'cowfs rollback $n src' 'another run'
	shell 'cowfs rollback $n notes.txt'
	assert_changes 'M src/main.c'

	shell 'n=$(cowfs checkpoint); touch new'
	sandboxed true
	shell 'cowfs rollback $n'
	assert_changes 'M src/main.c'
	shell_stop
}

@test "the work of a run that still goes on, or was killed, stays" {
	shell_start
	shell 'n=$(cowfs checkpoint)'
	cowfs run --quiet sh -c 'touch theirs; sleep 600' 3>&- &
	other=$!
	eventually assert_changes 'A theirs'
	refused 'cowfs rollback $n' 'another run'
	kill -KILL "$other"
	wait "$other" || true
	refused 'cowfs rollback $n' 'another run'
	eventually shell 'n=$(cowfs checkpoint); echo x >>mine; cowfs rollback $n'
	assert_contains "$(changes)" 'A theirs'
	shell_stop
}

@test "what was written through a mount stays" {
	shell_start
	shell 'n=$(cowfs checkpoint)'
	view=$(cowfs mount)
	touch "$view$PROJECT/theirs"
	refused 'cowfs rollback $n' mounted
	cowfs unmount
	refused 'cowfs rollback $n' mounted
	shell 'n=$(cowfs checkpoint); touch mine; cowfs rollback $n'
	assert_changes 'A theirs'
	shell_stop
}

@test "what the user discarded, rolled back or applied meanwhile stays so" {
	shell_start
	for verb in 'discard notes.txt' 'rollback 0' 'apply notes.txt'; do
		shell 'echo x >>notes.txt; n=$(cowfs checkpoint)'
		# shellcheck disable=SC2086 # several words
		cowfs $verb
		shell 'touch mine'
		refused 'cowfs rollback $n' 'the user'
		refused 'cowfs rollback $n notes.txt' 'the user'
		shell 'cowfs rollback $n mine'
		assert_changes
	done
	shell_stop
}

@test "a hidden file's change is neither lost nor laid open by a rollback" {
	echo s3cret >.env
	sandboxed 'mv .env docs/moved; echo more >>docs/moved' --show .env
	before=$(changes)
	shell_start
	shell 'n=$(cowfs checkpoint); mv docs other'
	refused 'cowfs rollback $n docs other' 'without naming paths'
	shell 'cowfs rollback $n'
	assert_shell 'ls docs' guide.md
	assert_equal "$(changes)" "$before"
	shell_stop
}

# bats test_tags=slow
@test "it gives way to the user's verb" {
	shell_start
	shell 'n=$(cowfs checkpoint); touch new'
	lock=$(dirname "$(find ~/.local/state/cowfs -name write.lock)")/verb.lock
	exec {held}>>"$lock"
	flock "$held"
	refused 'cowfs rollback $n' 'Try again'
	exec {held}>&-
	shell 'cowfs rollback $n'
	shell_stop
}

# bats test_tags=slow
@test "rollbacks count among the sandbox's checkpoints, and the user's undo passes them over" {
	sandboxed 'touch discarded'
	cowfs discard
	sandboxed 'n=$(cowfs checkpoint); touch new; cowfs rollback $n'
	cowfs undo
	assert_changes 'A discarded'

	sandboxed 'for _ in {1..199}; do cowfs checkpoint; done; n=$(cowfs checkpoint)
		for _ in 1 2 3; do touch new; cowfs rollback $n; done' >/dev/null
	assert_equal "$(cowfs log --json | grep -c '"inside": true')" 200
	assert_equal "$(cowfs log | grep -c ' rollback  ')" 3
}

@test "a rollback inside does not end its prompt's turn" {
	sandboxed 'echo "{\"prompt\": \"Tidy up\"}" | cowfs checkpoint --hook; touch first
		touch wrong; cowfs rollback Tidy wrong; touch second'
	assert_contains "$(cowfs rollback --turn)" 'Tidy up'
	assert_changes
}

@test "a rollback takes at most 100 paths" {
	run -1 sandboxed 'touch {0..100}; cowfs rollback 1 {1..100} && cowfs rollback 1 {0..100}'
	assert_contains "$output" 'more than 100 paths'
	assert_changes 'A 0'
}
