# shellcheck shell=bash
# For the tests of checkpoints, forks and undo.

# events EXPRESSION: prints a Python expression of the log's array, `events`.
events() {
	cowfs log --json | python3 -I -c "import json, sys; events = json.load(sys.stdin); print($1)"
}

# listed KEY [NAME]: that value in `cowfs list --json`, of the first or the named workspace.
listed() {
	cowfs list --json | python3 -I -c 'import json, sys
print([w for w in json.load(sys.stdin) if sys.argv[2] in ("", w["name"])][0][sys.argv[1]])' "$1" "${2:-}"
}

state_kilobytes() {
	du -sk ~/.local/state | cut -f1
}

# in_database SQL: runs it on the only workspace's layer.
in_database() {
	python3 -I -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' \
		"$(find ~/.local/state -name layer.db)" "$1"
}

# age_by_days COUNT: moves all that has happened so far into the past.
age_by_days() {
	local span=$(($1 * 86400 * 1000000000))
	in_database "UPDATE event SET time = time - $span; UPDATE checkpoint SET time = time - $span;
		REPLACE INTO setting VALUES (CAST('tidied' AS BLOB), $EPOCHSECONDS * 1000000000 - $span)"
}

# repeat_latest_run COUNT: logs so many more runs that changed nothing, without the wait.
repeat_latest_run() {
	local once="INSERT INTO checkpoint SELECT NULL, generation, time, kind, NULL, 0 FROM checkpoint LIMIT 1;
		INSERT INTO event SELECT NULL, time, type, 0, 0,
		json_set(detail, '$.checkpoint', last_insert_rowid(), '$.changes', 0) FROM event LIMIT 1;"
	in_database "BEGIN; $(for _ in $(seq "$1"); do echo "$once"; done) COMMIT"
}
