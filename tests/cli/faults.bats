#!/usr/bin/env bats
# Whatever breaks around cowfs, the message names the cause and `discard --purge` still works.
# See also kills.bats, full_disk.bats and apply_faults.bats.

load helpers
load faults
load history

workspace_dir() {
	echo ~/.local/state/cowfs/workspaces/*
}

# every_verb_says TEXT [OPTION...]
every_verb_says() {
	local verb
	for verb in status diff apply discard sync undo checkpoint rollback log mount; do
		run -1 cowfs "$verb" "${@:2}"
		assert_contains "$output" "$1"
	done
	run -125 cowfs run "${@:2}" true
	assert_contains "$output" "$1"
}

# The store

@test "a database that is none is named by every verb" {
	sandboxed 'echo more >>notes.txt'
	rm "$(workspace_dir)"/layer.db*
	seq 9999 >"$(workspace_dir)/layer.db"
	every_verb_says 'database is damaged'
	assert_contains "$output" 'discard --purge'
	purge_starts_afresh
}

# bats test_tags=slow
@test "a database that is empty or gone is not taken for an empty layer" {
	sandboxed 'echo more >>notes.txt'
	rm "$(workspace_dir)"/layer.db*
	every_verb_says layer.db
	assert_equal "$(listed last_use)" None
	touch "$(workspace_dir)/layer.db"
	every_verb_says 'database is damaged'
	purge_starts_afresh
}

@test "damaged pages deep in the database fail verbs by name, and crash none" {
	sandboxed 'mkdir many; touch many/{1..500}; echo more >>notes.txt'
	in_database 'PRAGMA wal_checkpoint(TRUNCATE)'
	size=$(stat -c %s "$(workspace_dir)/layer.db")
	seq 999999 | head -c $((size / 4)) |
		dd of="$(workspace_dir)/layer.db" oflag=seek_bytes seek=$((size * 3 / 4)) conv=notrunc
	for verb in status diff apply; do
		run -1 cowfs "$verb"
		assert_contains "$output" 'database is damaged'
	done
	run ! cowfs run ls -l many
	assert_contains "$output" 'database is damaged'
	purge_starts_afresh
}

# bats test_tags=slow
@test "a newer format is refused by name, and left as it is" {
	sandboxed 'echo more >>notes.txt'
	in_database 'PRAGMA user_version = 99'
	every_verb_says 'format 99'
	in_database 'PRAGMA user_version = 1'
	assert_changes 'M notes.txt'
	in_database 'PRAGMA user_version = 99'
	purge_starts_afresh
}

# bats test_tags=slow
@test "a missing content fails its own file by name, and nothing else" {
	sandboxed 'echo doomed >new; echo more >>docs/guide.md'
	grep -rlx doomed ~/.local/state/cowfs/content | xargs rm
	assert_changes 'M docs/guide.md' 'A new'
	run ! sandboxed 'cat new'
	assert_contains "$output" 'Input/output error'
	assert_contains "$(cowfs status)" 'its content is missing from the store'
	run -1 cowfs diff --stat
	run -1 cowfs diff --color=always
	assert_contains "$output" 'the diff is incomplete'
	run -0 cowfs diff docs
	run -1 cowfs diff
	assert_contains "$output" '+more'
	assert_contains "$output" "$PROJECT/new': its content is missing from the store"
	run -1 cowfs apply
	assert_contains "$output" "$PROJECT/new': its content is missing from the store"
	assert_missing new
	cowfs apply docs
	assert_equal "$(sandboxed 'echo again >new; cat new')" again
	purge_starts_afresh
}

# bats test_tags=slow
@test "a store that may not be written is named, and can still be read" {
	sandboxed 'echo more >>notes.txt'
	chmod -R a-w ~/.local/state/cowfs
	assert_changes 'M notes.txt'
	assert_contains "$(cowfs diff)" +more
	for verb in apply discard 'discard --purge' checkpoint 'run true'; do
		# shellcheck disable=SC2086 # a verb and its operand
		run ! cowfs $verb
		assert_contains "$output" 'Permission denied'
	done
	chmod -R u+w ~/.local/state/cowfs
	assert_equal "$(sandboxed 'echo again >>notes.txt; tail -n 1 notes.txt')" again
	purge_starts_afresh
}

# bats test_tags=root-only,slow
@test "a store on a read-only disk is named, and can still be read" {
	small_disk ~/.local/state
	sandboxed 'echo more >>notes.txt'
	eventually mount -o remount,ro ~/.local/state
	assert_changes 'M notes.txt'
	assert_contains "$(cowfs diff)" +more
	for verb in apply discard 'discard --purge' checkpoint 'run true'; do
		# shellcheck disable=SC2086 # a verb and its operand
		run ! cowfs $verb
		assert_contains "$output" 'Read-only file system'
	done
	mount -o remount,rw ~/.local/state
	purge_starts_afresh
}

# The project

@test "the work of a project that was moved can be saved, and goes on when it is back" {
	sandboxed 'echo more >>notes.txt' -w work
	cd ~ && mv project elsewhere
	run -125 cowfs run -w work true
	assert_contains "$output" 'moved or deleted'
	run -1 cowfs apply -w work
	assert_contains "$output" 'moved or deleted'
	assert_missing project
	cowfs diff -w work | git -C elsewhere apply --check
	mv elsewhere project
	cowfs apply -w work
	assert_file project/notes.txt notes more
	mv project elsewhere
	cowfs discard --purge -w work
	assert_equal "$(cowfs list --json)" '[]'
}

@test "a project that is deleted under a run is not made again unasked, and can be purged" {
	shell_start -w work
	shell 'echo new >new'
	cd ~ && rm -rf project
	shell_stop
	run -1 cowfs apply -w work
	assert_contains "$output" 'moved or deleted'
	assert_missing project
	assert_contains "$(cowfs diff -w work)" +new
	cowfs discard --purge -w work
	assert_equal "$(cowfs list --json)" '[]'
}

# Outside edits without inotify's help

edit_outside() {
	echo NOTES >notes.txt
	echo new >src/new.c
	rm docs/guide.md
}

# look_at DIR
look_at() {
	(cd "$1" && cat notes.txt src/new.c docs/guide.md 2>/dev/null; ls src)
}

# with_limit NAME VALUE: the limit is a user namespace's own, so the machine's stays as it is.
with_limit() {
	export -f edit_outside look_at eventually fail
	unshare --user --map-root-user --mount bash -eu -c '
		echo "$2" >"/proc/sys/user/$1"
		view=$(cowfs mount)$PWD
		agrees() { [[ $(look_at "$view") == "$(look_at .)" ]]; }
		agrees && edit_outside && eventually agrees
		mkdir ~/vault && test -d "${view%/*}/vault" && ln -s vault ~/.kube
		eventually test ! -e "${view%/*}/vault"
		cowfs discard --purge' - "$@" 3>&-
}

@test "outside edits reach the view when the watches are used up" {
	with_limit max_inotify_watches 2
}

@test "outside edits reach the view when there is no inotify at all" {
	with_limit max_inotify_instances 0
}

# The inotify watches of all the test's daemons.
count_watches() {
	local pid
	for pid in $(box_program cowfsd); do cat "/proc/$pid/fdinfo"/* 2>/dev/null || true; done |
		grep -c '^inotify wd:'
}

watches_are() {
	assert_equal "$(count_watches)" "$1"
}

share_watches() {
	local first second daemon
	echo 200 >/proc/sys/user/max_inotify_watches
	first=$(cowfs mount -w first)$PWD
	daemon=$(box_program cowfsd)
	find "$first/one" >/dev/null
	second=$(cowfs mount -w second)$PWD
	find "$second/one" >/dev/null
	eventually watches_are 100
	touch one/150/new
	eventually test -e "$second/one/150/new"

	# A killed daemon's watches are free for the others.
	kill -KILL "$daemon"
	cowfs discard --purge -w first
	find "$second/two" >/dev/null
	eventually watches_are 100
	cowfs discard --purge -w second
}

@test "all daemons together use at most half of the user's watches" {
	mkdir -p {one,two}/{1..150}
	export -f share_watches watches_are count_watches box_program box_processes eventually \
		assert_equal fail
	unshare --user --map-root-user --mount bash -eu -c share_watches 3>&-
}

view_agrees() {
	assert_equal "$(look_at "$1")" "$(look_at .)"
}

@test "outside edits that an overflowed queue has lost reach the view" {
	view=$(cowfs mount 3>&-)$PROJECT
	view_agrees "$view"
	kill -STOP "$(box_program cowfsd)"
	# Events that alternate are not merged.
	python3 -I -c 'import os
for i in range(int(open("/proc/sys/fs/inotify/max_queued_events").read()) + 1):
    os.utime(("src/main.c", "src/util.c")[i % 2])'
	edit_outside
	kill -CONT "$(box_program cowfsd)"
	eventually view_agrees "$view"
}

# Races

# race COMMAND...: starts all at once. Each must succeed.
race() {
	local command pid pids=()
	for command; do
		eval "$command" 3>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
}

# bats test_tags=concurrent
@test "first runs that race share one workspace" {
	race 'sandboxed "touch "'{a,b,c,d}
	assert_changes 'A '{a,b,c,d}
	eventually nothing_is_left
}

# bats test_tags=concurrent
@test "applies that race make one commit" {
	sandboxed 'echo more >>notes.txt'
	race 'cowfs apply -m Note' 'cowfs apply -m Note' 'cowfs status' 'cowfs checkpoint'
	assert_lines "$(git log --format=%s; cat notes.txt)" Note 'Start the project' notes more
	assert_changes
}

# bats test_tags=concurrent
@test "of an apply and a discard that race, one takes all and undo brings it back" {
	sandboxed 'echo more | tee -a notes.txt docs/guide.md'
	race 'cowfs apply' 'cowfs discard'
	assert_equal "$(grep -c more notes.txt)" "$(grep -c more docs/guide.md)"
	assert_changes
	for _ in 1 2; do [[ $(changes) ]] || cowfs undo; done
	assert_changes 'M docs/guide.md' 'M notes.txt'
}

# bats test_tags=concurrent
@test "checkpoints that race get a number each" {
	shell_start
	race 'cowfs checkpoint >"$BOX/number"'{1,2,3} 'shell "cowfs checkpoint" >"$BOX/number4"'
	shell_stop
	assert_equal "$(sort -u "$BOX"/number? | wc -l)" 4
}

# bats test_tags=concurrent
@test "a verb that waited for a workspace does not write to its successor" {
	sandboxed 'touch old'
	exec {lock}<"$(workspace_dir)/write.lock"
	flock "$lock"
	cowfs checkpoint 2>"$BOX/said" 3>&- {lock}<&- &
	eventually bash -c "ls -l /proc/$!/fd | grep -q write.lock"
	rm -r "$(workspace_dir)"
	sandboxed 'touch new'
	flock --unlock "$lock"
	wait $! && fail "the checkpoint was made"
	assert_contains "$(<"$BOX/said")" 'was removed just now'
	assert_changes 'A new'
}

# bats test_tags=concurrent,slow
@test "a run that races a purge works, or says that the workspace is gone" {
	for _ in 1 2 3; do
		sandboxed 'touch old'
		race 'cowfs discard --purge || true' \
			'sandboxed "echo new >new; cat new" >"$BOX/said" 2>&1 || true'
		[[ $(<"$BOX/said") == new ]] || grep -E 'was removed|No such file' "$BOX/said"
		cowfs status
	done
	purge_starts_afresh
}
