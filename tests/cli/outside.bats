#!/usr/bin/env bats
# The user goes on editing real files while something runs.
# bats file_tags=concurrent

load helpers

@test "an edit in place, a replacement and a new mode reach the view" {
	shell_start
	shell 'cat notes.txt docs/guide.md; stat src/main.c' >/dev/null
	echo NOTES >notes.txt
	echo saved >docs/new && mv docs/new docs/guide.md
	chmod 700 src/main.c
	eventually assert_shell 'cat notes.txt docs/guide.md; stat -c %a src/main.c' NOTES saved 700
	shell_stop
	assert_changes
}

@test "names that come and go reach listings and failed lookups" {
	shell_start
	shell 'ls src; test ! -e src/new.c' >/dev/null
	touch src/new.c && rm src/util.c
	eventually assert_shell 'ls src; ls src/new.c; test ! -e src/util.c || echo stale' \
		main.c new.c src/new.c
	shell_stop
}

@test "a directory that is moved or replaced is followed" {
	shell_start
	shell 'cat docs/guide.md src/main.c' >/dev/null
	mv docs manual && rm -r src && mkdir src && echo fresh >src/main.c
	eventually assert_shell 'ls; cat src/*' manual notes.txt src fresh
	shell 'cat manual/guide.md' >/dev/null
	echo later >manual/guide.md
	eventually assert_shell 'cat manual/guide.md' later
	shell_stop
}

@test "a directory that the layer moved follows its origin when that is replaced" {
	mkdir -p a/b && echo old >a/b/file
	shell_start
	shell 'mv a/b c; cat c/file c/file; ls c c; test ! -e c/new' >/dev/null
	mv a z && mkdir -p a/b && echo fresh >a/b/file
	eventually assert_shell 'cat c/file' fresh
	mv a/b a/y
	eventually assert_shell 'ls c'
	mkdir a/b && echo later >a/b/new
	eventually assert_shell 'cat c/new' later
	shell_stop
}

@test "directories that the layer only passed through go with the real ones" {
	mkdir -p a/b/c && touch a/b/file
	sandboxed 'touch a/b/file a/b/c/passing; rm a/b/c/passing'
	mv a "$BOX"
	assert_lines "$(sandboxed ls)" docs notes.txt src
	sandboxed 'mkdir a; rmdir a'
	mv "$BOX/a" .
	assert_lines "$(sandboxed 'ls a/b')" c file
	assert_changes
}

@test "a real file of another type shows where the layer changed nothing" {
	sandboxed 'touch notes.txt docs/passing; rm docs/passing'
	rm -r docs notes.txt && ln -s src docs && mkdir notes.txt
	assert_changes
	assert_lines "$(sandboxed 'readlink docs; ls -dF notes.txt')" src notes.txt/
	assert_changes
}

@test "a hard link does not follow a name of its file that the layer removed" {
	ln notes.txt docs/notes && ln src/main.c docs/main
	sandboxed 'cat docs/main src/main.c; rm notes.txt src/main.c; cat docs/notes' >/dev/null
	echo other >new && mv new notes.txt && rm src/main.c
	assert_lines "$(sandboxed 'cat docs/notes; head -1 docs/main')" notes 'line 1'
	refute_contains "$(changes)" docs/
}

@test "hard links that the layer did not change part when the real ones do" {
	ln notes.txt docs/notes && ln src/main.c docs/main && ln src/util.c docs/util
	sandboxed 'touch notes.txt src/*.c; cat docs/notes docs/main' >/dev/null
	echo one >new && mv new notes.txt && echo two >new && mv new docs/main && rm src/util.c
	assert_changes
	assert_lines "$(sandboxed 'head -qn1 notes.txt docs/{notes,main,util} src/main.c')" \
		one notes two 'util 1' 'line 1'
	assert_changes
}

@test "a file that is moved by link and unlink outlasts the real one" {
	sandboxed 'ln notes.txt moved; rm notes.txt; ln src/main.c backup; sed -i 1d src/main.c'
	rm notes.txt && echo user >new && mv new src/main.c
	assert_lines "$(sandboxed 'cat moved; head -1 backup')" notes 'line 1'
}

@test "a hard link can be written after its other name was removed outside" {
	ln notes.txt docs/twin
	shell_start
	shell 'cat docs/twin notes.txt' >/dev/null
	rm notes.txt
	assert_shell 'echo more >>docs/twin; cat docs/twin' notes more
	shell_stop
}

@test "a file that enters the layer reads as it was copied" {
	ln notes.txt "$BOX/unwatched"
	shell_start
	shell 'cat notes.txt notes.txt' >/dev/null
	echo NOTES >"$BOX/unwatched"
	shell 'chmod 600 notes.txt'
	eventually assert_shell 'cat notes.txt' NOTES
	shell_stop
}

@test "a path that the layer touched keeps the layer's version" {
	shell_start
	shell 'echo agent >notes.txt; rm docs/guide.md'
	echo user | tee notes.txt docs/guide.md >docs/last
	eventually assert_shell 'cat notes.txt; ls docs' agent last
	shell_stop
}

@test "a file held open never mixes old bytes with those of its replacement" {
	shell_start
	shell 'exec 7<src/main.c'
	echo replaced >new && mv new src/main.c
	eventually assert_shell 'cat src/main.c' replaced
	held=$(shell 'cat <&7') || assert_contains "$held" 'Stale file handle'
	refute_contains "$held" replaced
	shell_stop
}

@test "a working directory survives edits around it" {
	shell_start
	shell 'cd src'
	chmod 700 src && touch src/new.c other
	eventually assert_shell 'ls new.c; stat -c %a .; /bin/pwd' new.c 700 "$PROJECT/src"
	shell_stop
}

@test "a new run sees an edit at once, although the view was cached" {
	cowfs mount >/dev/null 2>&1 3>&-
	for text in one two six; do
		echo "$text" >notes.txt
		assert_equal "$(sandboxed 'cat notes.txt')" "$text"
	done
	cowfs unmount
}

# bats test_tags=slow
@test "a database and its log never come from different sides" {
	local insert='import os, sqlite3, sys
base = sqlite3.connect(sys.argv[1], isolation_level=None)
base.executescript("pragma journal_mode = wal; create table if not exists t (who)")
base.execute("insert into t values (?)", [sys.argv[2] * 2000])
if sys.argv[3:]: os._exit(0)'
	local rows='import sqlite3, sys
print(*(who[0] for who, in sqlite3.connect(sys.argv[1]).execute("select * from t")))'

	# One side leaves a log behind, and the other folds its own into the database.
	python3 -c "$insert" one a
	cowfs run --quiet python3 -c "$insert" one i killed
	python3 -c "$insert" one bcde
	[[ $(sandboxed 'cksum one') != "$(cksum one)" ]]
	assert_equal "$(cowfs run --quiet python3 -c "$rows" one)" 'a i'

	python3 -c "$insert" two a
	cowfs run --quiet python3 -c "$insert" two i
	python3 -c "$insert" two o killed
	assert_equal "$(cowfs run --quiet python3 -c "$rows" two)" 'a i'

	python3 -c "$insert" three a killed
	sandboxed 'touch three; chmod 600 three'
	assert_equal "$(cowfs run --quiet python3 -c "$rows" three)" a
}
