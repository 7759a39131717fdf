#!/usr/bin/env bats
# shellcheck disable=SC2016 # scripts expand in the sandbox

load helpers

# A layer is large from 20,000 names. Making that many files is slow, so most are whiteouts.
make_large_layer() {
	sandboxed 'mkdir many; cd many; seq 30 | xargs touch'
	python3 - "$(find "$HOME" -name layer.db)" <<-'EOF'
		import sqlite3, sys
		with sqlite3.connect(sys.argv[1]) as db:
		    row = db.execute("SELECT parent, died, born FROM entry WHERE name = ?", [b"7"]).fetchone()
		    db.executemany("INSERT INTO entry (parent, died, born, name, node) VALUES (?, ?, ?, ?, 0)",
		                   (row + (b"gone%d" % i,) for i in range(20000)))
	EOF
}

listed() {
	cowfs list --json | grep -o '"changes": *[0-9]*' | tr -dc 0-9
}

@test "in a large layer, a small run is summed up alone, and one file is applied alone" {
	echo precious >untracked
	make_large_layer
	run -0 cowfs run sh -c 'echo more >>src/main.c; echo other >untracked; mkdir new; echo x >new/x'
	assert_contains "$output" 'this run made 3 changes in the project'
	assert_contains "$output" 'check first: untracked'

	run -0 cowfs apply src/main.c new/x many/7
	assert_contains "$output" "'cowfs status' lists what is still pending"
	assert_equal "$(git show --format= --name-only | xargs)" 'many/7 new/x src/main.c'
	assert_equal "$(ls many)" 7
	assert_equal "$(changes | wc -l)" 30
	cowfs undo
	assert_missing many
	assert_equal "$(changes | wc -l)" 33
}

@test "list remembers its count of a large layer only while that is true" {
	make_large_layer
	assert_equal "$(listed)" 30
	# A figure that list cannot have counted shows that it is read from the file.
	sed -i 's/: 30,/: 42,/' "$(find "$HOME" -name list.json)"
	assert_equal "$(listed)" 42
	echo 'many/2*' >>.git/info/exclude
	assert_equal "$(listed)" 19
	echo 'many/1*' >>.gitignore
	assert_equal "$(listed)" 8
	sandboxed 'rm many/7'
	assert_equal "$(listed)" 7
}

@test "in a large layer, a renamed database is committed with the rows in its log" {
	python3 -c 'import sqlite3
sqlite3.connect("a.db").executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")'
	git add a.db
	git commit -qm Database
	make_large_layer
	cat >insert.py <<-'END'
		import os, sqlite3
		db = sqlite3.connect("b.db")
		db.executescript("INSERT INTO t VALUES (7)")
		os._exit(0)
	END
	sandboxed 'mv a.db b.db; python3 insert.py; test -s b.db-wal'
	cowfs apply a.db
	assert_contains "$(git show --format= --name-only)" b.db-wal
}
