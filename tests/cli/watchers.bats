#!/usr/bin/env bats
# Watchers inside hear of the changes that no program inside has made.
# bats file_tags=concurrent
# shellcheck disable=SC2016 # the sandbox expands its own variables

load helpers

setup() {
	require_sandbox
	setup_box
	cp "$BATS_TEST_DIRNAME/watch.py" ~
	mkdir marks
}

# watch PATH...: starts a watcher in the shell.
watch() {
	shell "python3 ~/watch.py marks $* >/var/tmp/events &"
	hear ready
}

# hear LINE...: waits for each of these events.
hear() {
	local line
	for line; do
		eventually shell "grep -qxF -- '$line' /var/tmp/events" ||
			fail "heard only:" "$(shell 'tail -n 40 /var/tmp/events')" || return
	done
}

# Prints all events for the changes so far. Events keep their order, so a mark shows the end. The
# second is for the events that come only once others have been raised.
heard() {
	local mark
	for mark in "marks/a$RANDOM" "marks/b$RANDOM"; do
		mkdir "$mark"
		hear "create $mark/" || return
	done
	shell 'grep -v -e "^ready" -e " marks" /var/tmp/events' || true
}

@test "edits, new files, saves by rename and removals raise the events of a local disk" {
	shell_start --trace
	watch src docs .
	echo more >>src/main.c
	echo new >src/new.c
	chmod 600 notes.txt
	echo saved >"$BOX/guide" && mv "$BOX/guide" docs/guide.md
	rm src/util.c
	ln -s main.c src/link
	hear 'modify src/main.c' 'close_write src/main.c' 'create src/new.c' 'close_write src/new.c' \
		'attrib notes.txt' 'moved_to docs/guide.md' 'delete src/util.c' 'create src/link'
	assert_shell 'ls src' link main.c new.c
	shell_stop
	assert_changes
	refute_contains "$(cowfs log --json)" src/
}

# bats test_tags=slow
@test "events touch no real file, and do not come back through a reader or another workspace" {
	cowfs mount -w other "$BOX/other"
	ls -l "$BOX/other$PROJECT/src" >/dev/null
	shell_start
	watch src
	shell 'python3 ~/watch.py src | while read -r _; do cat src/* >/dev/null; done &'
	echo more >>src/main.c
	before=$(stat -c '%y %z' src src/*)
	hear 'close_write src/main.c'
	first=$(heard)
	assert_equal "$(heard)" "$first"
	assert_equal "$(stat -c '%y %z' src src/*)" "$before"
	assert_shell "stat -c '%y %z' src src/*" "$before"
	shell_stop
}

@test "a watch on a file hears of an edit, and ends when the file is replaced or removed" {
	shell_start
	watch notes.txt src/main.c src/util.c
	echo more >>notes.txt
	sed -i s/line/LINE/ src/main.c
	rm src/util.c
	shell 'cat src/*' >/dev/null || true
	hear 'modify notes.txt' 'close_write notes.txt' 'delete_self src/main.c' 'delete_self src/util.c'
	shell_stop
}

@test "trees that come and go are heard of in their parent and inside" {
	mkdir -p old/deep && touch old/deep/file
	shell_start
	watch . old old/deep docs
	mkdir -p new/deep
	rm -r old
	mkdir "$BOX/docs" && touch "$BOX/docs/other.md"
	mv docs "$BOX/gone" && mv "$BOX/docs" docs
	hear 'create new/' 'delete old/' 'delete old/deep/' 'delete old/deep/file' 'delete_self old' \
		'delete_self old/deep'
	eventually shell 'grep -q " docs/$" /var/tmp/events'
	assert_shell 'ls . docs new' .: docs marks new notes.txt src '' docs: other.md '' new: deep
	shell_stop
	assert_changes
}

@test "a file that the layer covers and a hidden name raise nothing" {
	echo secret >src/gone.hidden
	printf -- '-----BEGIN PRIVATE KEY-----\nAAAA\n' >src/gone.key
	shell_start --hide '*.hidden'
	shell 'echo mine >src/main.c; rm src/util.c'
	watch src
	echo theirs | tee src/main.c src/util.c src/new.hidden src/.env >/dev/null
	rm src/gone.hidden src/gone.key
	assert_equal "$(heard)" ''
	shell_stop
	refute_contains "$(cowfs log --json)" new.hidden
}

# bats test_tags=slow
@test "discard, undo and rollback are heard of, also where nothing has been listed" {
	sandboxed 'echo one >src/main.c; echo new >src/new.c; rm src/util.c; mkdir src/d; touch src/d/f'
	cowfs checkpoint first
	sandboxed 'echo two >src/main.c'
	shell_start
	watch src src/d
	cowfs rollback first
	assert_lines "$(heard)" 'modify src/main.c' 'close_write src/main.c'
	cowfs discard src
	hear 'delete src/new.c' 'create src/util.c' 'delete src/d/' 'delete src/d/f' 'delete_self src/d'
	assert_changes
	shell 'kill $!'
	watch src
	cowfs undo
	hear 'create src/new.c' 'delete src/util.c' 'create src/d/' 'modify src/main.c'
	shell_stop
}

@test "events after a rollback add no entry for a hard link, which undo would take for later work" {
	ln src/main.c src/link.c
	shell_start
	shell 'echo more >>src/main.c'
	cowfs checkpoint first
	shell 'rm src/link.c'
	watch src
	cowfs rollback first
	heard >/dev/null
	changes >/dev/null
	assert_equal "$(python3 -c 'import sqlite3, sys
query = "SELECT count(*) FROM entry WHERE CAST(name AS TEXT) = ? AND died = 2147483647"
print(*sqlite3.connect(sys.argv[1]).execute(query, ["link.c"]).fetchone())' ~/.local/state/cowfs/workspaces/*/layer.db)" 0
	shell_stop
}

# bats test_tags=slow
@test "sync and an apply are heard of only where they merge" {
	shell_start
	shell 'sed -i 1s/^/inside/ src/*.c; echo more >>notes.txt; mkdir docs/new; echo x >docs/new/f'
	watch . src docs docs/new
	sed -i '$s/^/outside/' src/main.c
	cowfs sync
	hear 'modify src/main.c'
	sed -i '$s/^/outside/' src/util.c
	cowfs apply
	assert_lines "$(heard | grep -v ' src/sed' | cut -d' ' -f2 | sort -u)" src/main.c src/util.c
	shell_stop
}

# bats test_tags=slow
@test "copying out a kept file raises nothing" {
	shell_start --keep "$PROJECT/docs"
	watch docs
	shell 'echo kept >>docs/guide.md'
	eventually assert_file docs/guide.md guide kept
	assert_lines "$(heard)" 'modify docs/guide.md' 'close_write docs/guide.md'
	shell_stop
}

# bats test_tags=slow
@test "a program keeps its directory, its open files and true answers while events are raised" {
	cat >~/check.py <<-'PY'
		import os
		top = os.getcwd()
		print("ready", flush=True)
		for n in range(60):
		    new = f"{top}/src/new{n}"
		    while not os.path.exists(new + "/file"):
		        pass
		    os.chdir(new)
		    with open("../file%d" % n) as file:
		        while not os.path.exists(f"{top}/src/new{n + 1}/file"):
		            assert os.getcwd() == new
		            assert os.readlink(f"/proc/self/fd/{file.fileno()}") == f"{top}/src/file{n}"
		            assert open(f"{top}/src/file{n}").read() == "data\n"
		            assert not os.path.exists(f"{top}/src/.cowfs-event")
		print("fine")
	PY
	shell_start
	watch src
	shell 'python3 ~/check.py >/var/tmp/check 2>&1 &'
	eventually assert_shell 'cat /var/tmp/check' ready
	for n in {0..60}; do
		echo data >"$BOX/file" && mv "$BOX/file" "src/file$n"
		mkdir "src/new$n" && touch "src/new$n/file"
		sleep 0.02
	done
	assert_shell 'wait $!; cat /var/tmp/check' ready fine
	heard >/dev/null
	assert_equal "$(shell 'grep -Eo "src/(file|new)[0-9]+" /var/tmp/events | sort -u | wc -l')" 122
	shell_stop
}

@test "a program survives in a directory that is removed and comes back" {
	shell_start
	watch .
	shell 'cd src'
	rm -r src
	hear 'delete src/'
	heard >/dev/null
	git checkout --quiet src
	heard >/dev/null
	assert_shell 'env pwd -P; touch new.c; ls' "$PROJECT/src" main.c new.c util.c
	shell_stop
}

@test "a removal is heard of while a program keeps looking for the name" {
	shell_start
	watch src
	shell 'while :; do test -e src/util.c; done &'
	rm src/util.c
	hear 'delete src/util.c'
	shell_stop
}

# bats test_tags=slow
@test "every file of a large change is heard of" {
	mkdir big
	(cd big && seq -f old%g 1500 | xargs touch)
	shell_start
	watch big
	(cd big && rm old* && seq -f new%g 1500 | xargs touch)
	heard >"$BOX/events"
	assert_equal "$(grep -c '^delete big/old' "$BOX/events")" 1500
	assert_equal "$(grep -c '^create big/new' "$BOX/events")" 1500
	shell_stop
	assert_changes
}

# bats test_tags=slow
@test "a busy dot directory outside the project raises a share of its events, and one on itself" {
	mkdir ~/.browser
	shell_start
	watch ~/.browser
	(cd ~/.browser && seq 3000 | xargs touch)
	hear "attrib $HOME/.browser/"
	(($(heard | grep -c ^create) < 3000))
	shell_stop
}

# bats test_tags=slow
@test "changes that overflow the daemon's own inotify queue are heard of" {
	shell_start
	shell 'cat src/util.c' >/dev/null
	watch src docs
	daemon=$(box_program cowfsd)
	kill -STOP "$daemon"
	python3 -c 'import os
for _ in range(int(open("/proc/sys/fs/inotify/max_queued_events").read())):
    os.utime("notes.txt")
    os.utime(".gitignore")'
	echo more >>docs/guide.md
	rm src/util.c
	kill -CONT "$daemon"
	hear 'modify docs/guide.md' 'delete src/util.c'
	shell_stop
}

@test "a program that is rebuilt outside is never opened for writing" {
	install /dev/null src/program
	shell_start
	watch src
	echo true >>src/program
	assert_lines "$(heard | sort -u)" 'modify src/program'
	shell_stop
}
