#!/usr/bin/env bats
# A SQLite database is one unit with its side files, and a file in use is never replaced.

load helpers

# sql FILE SCRIPT [crash]: prints the rows of the last statement. A crash leaves the log behind.
SQL='import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, uri=True)
for statement in sys.argv[2].split(";"):
    rows = db.execute(statement).fetchall()
print(*(row[0] for row in rows), flush=True)
if sys.argv[3:]: os._exit(0)
db.close()'

sql() { python3 -c "$SQL" "$@"; }
sql_inside() { cowfs run --quiet python3 -c "$SQL" "$@"; }
rows() { sql "$1" 'select x from t'; }
rows_inside() { sql_inside "$1" 'select x from t'; }

# make_database FILE JOURNAL-MODE [crash]
make_database() {
	sql "$1" "pragma journal_mode = $2; create table t (x); insert into t values (1)" "${@:3}"
}

# hold FILE: a program keeps the database open and idle, and adds the row 9 at `let_go`.
hold() {
	python3 -c 'import os, sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("select * from t").fetchall()
open(sys.argv[2] + "/held", "w").close()
while not os.path.exists(sys.argv[2] + "/go"): time.sleep(0.02)
db.execute("insert into t values (9)")
db.close()' "$1" "$BOX" 3>&- &
	HOLDER=$!
	eventually test -e "$BOX/held"
}

let_go() {
	touch "$BOX/go"
	wait "$HOLDER"
	rm "$BOX/held" "$BOX/go"
}

# Leaves a transaction half written, with the journal that takes it back.
crash_in_transaction() {
	sql "$1" 'pragma cache_size = 1; begin; update t set x = 7;
		insert into t values (zeroblob(200000))' crash
	[[ -s $1-journal ]]
}

listed() { cowfs status --porcelain --ignored | cut -f1,3- | sed "s|$PROJECT/||g" | tr '\t' ' '; }

@test "a query or a VACUUM is no change, and hides no later row" {
	make_database shop wal crash
	make_database plain delete
	make_database calm wal
	assert_equal "$(rows_inside shop)" 1
	sql_inside plain vacuum
	assert_equal "$(rows_inside 'file:calm?mode=ro')" 1
	assert_equal "$(listed)" ''
	for name in shop plain calm; do
		sql "$name" 'insert into t values (2)' crash
		assert_equal "$(rows_inside "$name")" '1 2'
	done
}

@test "sync lets newer rows show through a database that was only read" {
	make_database shop wal crash
	cowfs mount "$BOX/view"
	assert_equal "$(rows "$BOX/view$PROJECT/shop")" 1
	assert_equal "$(listed)" ''
	sql shop 'insert into t values (2)'
	run -1 cowfs sync
	assert_contains "$output" 'your database is newer'
	cowfs unmount
	run -0 cowfs sync
	assert_contains "$output" shop
	assert_equal "$(rows_inside shop)" '1 2'
}

@test "a change of schema, version or type is a change" {
	make_database shop delete
	for change in 'create index i on t (x)' 'pragma user_version = 3' 'update t set x = 1.0'; do
		sql_inside shop "$change"
		assert_equal "$(listed)" 'M shop'
		cowfs discard shop
	done
}

@test "a damaged database is a change, and its journal deletes no other file" {
	make_database shop delete
	echo mine >"$HOME/precious"
	cowfs run --quiet python3 -c 'import struct, sys
magic, name = bytes.fromhex("d9d505f920a163d7"), sys.argv[1].encode()
open("shop", "r+b").write(b"SQLite format 3\0")
header = magic + struct.pack(">5I", 0, 0, 2, 512, 4096)
open("shop-journal", "wb").write(header.ljust(1024, b"\0") + name +
    struct.pack(">2I", len(name), sum(name)) + magic)' "$HOME/precious"
	assert_equal "$(listed)" 'M shop'
	assert_file "$HOME/precious" mine
	cowfs discard shop
	sandboxed 'printf %0200d 7 | dd of=shop bs=1 seek=100 conv=notrunc status=none'
	assert_equal "$(listed)" 'M shop'
}

@test "rows in an ignored log are listed, applied, undone and discarded with their database" {
	printf '*-wal\n*-shm\n' >>.gitignore
	make_database shop wal
	git add shop && git commit -qm shop
	sql_inside shop 'insert into t values (2)' crash
	assert_equal "$(listed)" 'M shop'
	assert_contains "$(cowfs diff)" shop-wal
	cowfs sync
	cowfs apply -p <<<y
	assert_equal "$(listed)" ''
	assert_equal "$(git ls-files 'shop*')" shop
	assert_equal "$(rows shop)" '1 2'
	cowfs undo
	assert_equal "$(rows shop)" 1
	assert_equal "$(listed)" 'M shop'
	assert_equal "$(sql_inside shop 'insert into t values (3); select x from t' crash)" '1 2 3'
	cowfs discard shop
	assert_equal "$(listed)" ''
	assert_equal "$(rows_inside shop)" 1
}

@test "a log that is not ignored is committed with its database" {
	make_database shop wal
	git add shop && git commit -qm shop
	sql_inside shop 'insert into t values (2)' crash
	cowfs apply --branch proposal
	assert_lines "$(git ls-tree --name-only proposal shop shop-wal shop-shm)" shop shop-wal
	cowfs apply shop
	git clone -q . "$BOX/clone"
	assert_equal "$(rows "$BOX/clone/shop")" '1 2'
}

# bats test_tags=slow
@test "a database that a program has open is neither replaced nor put back" {
	for mode in delete wal; do
		make_database $mode $mode
		sql_inside $mode 'insert into t values (2)'
		hold $mode
		assert_contains "$(flags_of $mode)" conflict
		run -1 cowfs apply --conflict=agent
		assert_contains "$output" 'end that program'
		let_go
		assert_equal "$(rows $mode)" '1 9'
		cowfs apply --conflict=agent
		hold $mode
		run -1 cowfs undo
		assert_contains "$output" "has '$PROJECT/$mode' open"
		let_go
		assert_equal "$(rows $mode)" '1 2 9'
	done
}

@test "any file that is open for writing stays in its place" {
	sandboxed 'echo agent >>notes.txt'
	exec 7>>notes.txt
	run -1 cowfs apply --conflict=agent
	assert_contains "$output" 'has it open'
	exec 7>&- 7<notes.txt
	cowfs apply
}

# bats test_tags=slow
@test "a log that the sandbox never saw is a conflict, which either side wins whole" {
	make_database wal wal
	make_database hot delete
	sql_inside wal 'insert into t values (2)'
	sql_inside hot 'insert into t values (2)'
	sql wal 'insert into t values (3)' crash
	crash_in_transaction hot
	assert_equal "$(rows_inside hot)" '1 2'
	run -1 cowfs apply wal
	assert_contains "$output" '-wal or -journal'
	cowfs apply --conflict=agent
	assert_equal "$(echo wal* hot*)" 'wal hot'
	assert_equal "$(rows wal) $(rows hot)" '1 2 1 2'
	cowfs undo
	assert_equal "$(rows wal) $(rows hot)" '1 3 1'

	sql_inside wal 'insert into t values (4)' crash
	sql wal 'insert into t values (5)' crash
	cowfs apply --conflict=mine wal
	assert_equal "$(rows_inside wal)" '1 3 5'
	assert_equal "$(rows wal)" '1 3 5'
}

@test "a program that comes while the message is edited is still noticed" {
	make_database shop wal
	sql_inside shop 'insert into t values (2)'
	echo "$SQL" >"$BOX/sql.py"
	GIT_EDITOR="python3 $BOX/sql.py $PROJECT/shop 'insert into t values (3)' crash; :" \
		run -1 cowfs apply -e -m rows
	assert_contains "$output" 'changed just now'
	assert_equal "$(rows shop)" '1 3'

	GIT_EDITOR="exec 7>>$PROJECT/shop; sleep 60 >/dev/null 2>&1 3>&- & echo \$! >$BOX/pid; :" \
		run -1 cowfs apply -e -m rows --conflict=agent
	kill "$(<"$BOX/pid")"
	assert_contains "$output" 'has it open'
	assert_equal "$(rows shop)" '1 3'
}

# bats test_tags=slow
@test "a database is renamed, moved and deleted with its log" {
	printf '*-wal\n*-shm\n' >>.gitignore
	mkdir data
	for name in old data/db gone; do make_database $name wal crash; done
	sandboxed 'mv old new; mv old-wal new-wal; rm old-shm gone*; mv data kept'
	assert_equal "$(listed | cut -c1 | xargs)" 'D R R'
	cowfs apply
	assert_equal "$(listed)" ''
	assert_equal "$(compgen -G 'old*' || compgen -G 'gone*' || compgen -G data)" ''
	assert_equal "$(rows_inside new) $(rows_inside kept/db)" '1 1'
	cowfs undo
	assert_equal "$(rows old) $(rows data/db) $(rows gone)" '1 1 1'
}

# bats test_tags=slow
@test "a database is applied as it was at a checkpoint" {
	make_database shop wal
	sql_inside shop 'insert into t values (2)' crash
	cowfs checkpoint two
	sql_inside shop 'insert into t values (3)'
	cowfs apply --at two
	assert_equal "$(rows shop)" '1 2'
	assert_equal "$(rows_inside shop)" '1 2 3'
	cowfs apply
	assert_equal "$(rows shop)" '1 2 3'
}

@test "a deleted database stays while its log has newer rows" {
	make_database shop wal
	sandboxed 'rm shop'
	sql shop 'insert into t values (2)' crash
	run -1 cowfs apply
	assert_equal "$(rows shop)" '1 2'
}

# bats test_tags=slow
@test "rows that only a log holds or deletes count as destroyed" {
	make_database tracked wal
	git add tracked && git commit -qm tracked
	sql tracked 'insert into t values (2)' crash
	make_database loose wal
	sandboxed 'rm tracked*'
	sql_inside loose 'delete from t' crash
	assert_equal "$(flags_of tracked) $(flags_of loose)" 'destroys destroys'
}

# bats test_tags=slow
@test "recovering from a crash is no change, and no conflict" {
	make_database hot delete
	crash_in_transaction hot
	assert_equal "$(rows_inside hot)" 1
	assert_equal "$(listed)" ''
	sql_inside hot 'insert into t values (2)'
	assert_equal "$(rows hot)" 1
	cowfs apply
	assert_equal "$(rows hot)" '1 2'
}

# bats test_tags=slow
@test "a database too large for a copy of its base is compared too" {
	make_database large wal
	sql large 'create table blobs as select zeroblob(17000000)'
	sql large 'insert into t values (2)' crash
	assert_equal "$(rows_inside large)" '1 2'
	assert_equal "$(listed)" ''
	sql large 'insert into t values (3)'
	assert_equal "$(rows_inside large)" '1 2 3'
}

@test "views, virtual tables and generated columns are compared without running them" {
	make_database shop delete
	sql shop "create virtual table words using fts5 (w); insert into words values ('one');
		create table g (a, b as (a + 1)); insert into g values (1);
		create view endless as with recursive r (n) as (select 1 union all select n from r)
			select n from r"
	sql_inside shop vacuum
	assert_equal "$(listed)" ''
	sql_inside shop "update words set w = 'two'"
	assert_equal "$(listed)" 'M shop'
}

@test "a database that moves out of the project takes its log along" {
	make_database shop wal crash
	sandboxed 'mv shop* ~'
	cowfs apply --all
	assert_equal "$(listed)" ''
	assert_equal "$(compgen -G 'shop*')" ''
	assert_equal "$(rows ~/shop)" 1
}

@test "a database that is only open for reading is not replaced" {
	make_database shop delete
	cowfs mount "$BOX/view"
	assert_equal "$(rows "$BOX/view$PROJECT/shop")" 1
	sql "$BOX/view$PROJECT/shop" 'insert into t values (2)'
	exec 7<shop
	run -1 cowfs apply
	assert_contains "$output" 'has it open'
	refute_contains "$output" --conflict=agent
	exec 7<&-
	cowfs apply
	assert_equal "$(rows "$BOX/view$PROJECT/shop")" '1 2'
	cowfs undo
	cowfs unmount
}

@test "a run that writes nothing does not compare a changed database again" {
	make_database shop delete
	sql_inside shop 'insert into t values (2)'
	scratch=$(find "$HOME/.local/state/cowfs" -name scratch -type d)
	touch -d @1 "$scratch"
	cowfs run --quiet true
	assert_equal "$(stat -c %Y "$scratch")" 1
}

# bats test_tags=slow
@test "rollback takes a database back with its log" {
	make_database shop wal
	sql_inside shop 'insert into t values (2)'
	cowfs checkpoint closed
	sql_inside shop 'insert into t values (3)' crash
	cowfs checkpoint logged
	cowfs rollback closed shop
	assert_equal "$(rows_inside shop)" '1 2'
	cowfs rollback logged shop
	assert_equal "$(rows_inside shop)" '1 2 3'
}

@test "undoing a discard lays no old log over later rows" {
	make_database shop wal
	sql_inside shop 'insert into t values (2)' crash
	cowfs discard shop
	sql_inside shop 'insert into t values (3)'
	run -1 cowfs undo
	assert_contains "$output" shop
	assert_equal "$(rows_inside shop)" '1 3'
}

# bats test_tags=slow
@test "the user's newer files win over a whole ignored database, and never over a log alone" {
	printf '%s\n' 'listed-*' ignored >>.gitignore
	for name in listed ignored; do
		make_database $name wal
		sql_inside $name 'insert into t values (2)' crash
	done
	sql listed 'insert into t values (3)' crash
	sql ignored 'insert into t values (3)'
	assert_equal "$(rows_inside ignored)" '1 3'
	assert_equal "$(rows_inside listed)" '1 2'
}
