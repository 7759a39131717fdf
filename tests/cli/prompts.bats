#!/usr/bin/env bats
# Prompts for the user: their names, rollback --turn, log PATH, and the commit message.

load helpers
load git
load history

# These two are for the sandbox, and do what an agent's hooks do.
AGENT='prompt() { printf "{\"prompt\": \"%s\"}" "$1" | cowfs checkpoint --hook; }
tool() { sh -c "$1"; cowfs checkpoint --report "$1" >/dev/null; }'

agent() {
	sandboxed "$AGENT; $1"
}

agent_start() {
	shell_start
	shell "$AGENT"
}

# blamed PATH...: a line for each event of `cowfs log PATH...`.
blamed() {
	cowfs log --json "$@" | python3 -I -c 'import json, sys
for e in json.load(sys.stdin):
    print((e.get("text") or e.get("label") or e["type"]) + "?" * e.get("uncertain", False))'
}

@test "a checkpoint is named by the start of its label, or by the whole prompt" {
	long='Add retry with exponential backoff to the HTTP client, and cover it'
	agent "prompt '$long by tests'; touch one; prompt '$long by\\n  docs'; touch two
		prompt Add; tool 'touch three'; prompt 'touch up'; touch four"
	assert_lines "$(changes --at "$long by"$'\n docs')" 'A one'
	assert_lines "$(changes --at "$long by d")" 'A one'
	assert_lines "$(changes --at Add)" 'A one' 'A two'
	assert_lines "$(changes --since touch)" 'A four'
	run -1 cowfs status --at 'Add retry'
	assert_contains "$output" '2 labels start so'
	assert_contains "$output" '2 (Add retry'
	run -1 cowfs status --at "$long by nothing"
	run -1 cowfs status --at ''
}

@test "the start of the user's label comes before the sandbox's, and a label fits no longer name" {
	sandboxed 'touch mine'
	cowfs checkpoint 'tests pass'
	agent "touch theirs; prompt 'tests passed'; cowfs checkpoint ..."
	assert_lines "$(changes --at tests)" 'A mine'
	run -1 cowfs status --at other
}

@test "--turn goes back one turn at a time while the agent runs, and undo goes forward" {
	agent_start
	shell 'prompt First; tool "touch one gone"; prompt Second; rm gone
		cowfs checkpoint halfway; touch two; prompt Question; mkdir -p ~/.cache; touch ~/.cache/x'
	run -0 cowfs rollback --turn
	assert_contains "$output" 'before the prompt: Second'
	assert_changes 'A gone' 'A one'
	shell 'prompt Third; touch three'
	cowfs rollback --turn
	assert_changes 'A gone' 'A one'
	cowfs rollback --turn
	assert_changes
	run -0 cowfs rollback --turn
	assert_contains "$output" 'no prompt has made'
	cowfs undo
	assert_changes 'A gone' 'A one'
	run -0 cowfs rollback --turn
	assert_contains "$output" First
	run -2 cowfs rollback --turn First
	shell_stop
}

@test "--turn passes over what was discarded or applied, and brings back nothing that was rolled back" {
	agent_start
	shell 'prompt First; touch one; prompt Second; touch two'
	cowfs rollback First
	shell 'touch late'
	cowfs rollback --turn
	assert_changes
	shell 'prompt Third; touch three; prompt Fourth; touch four'
	cowfs discard four
	assert_contains "$(cowfs rollback --turn)" Third
	shell 'prompt Fifth; touch five'
	cowfs apply
	shell_stop
	sandboxed 'touch unprompted'
	assert_contains "$(cowfs rollback --turn)" 'no prompt has made'
	assert_changes 'A unprompted'
}

@test "--turn does not bring back what the user has discarded of an earlier turn" {
	agent 'prompt First; mkdir d; echo 1 >d/a; echo 1 >kept; echo 1 >>notes.txt; prompt Second; echo 2 >b'
	cowfs discard d notes.txt
	cowfs rollback --turn
	assert_changes 'A kept'
	cowfs undo
	assert_changes 'A b' 'A kept'
}

@test "log PATH names what changed a file, a directory or a glob, also after an apply" {
	agent 'prompt Edit; tool "echo x >>notes.txt"; tool "touch src/main.c; git status"
		prompt Remove; tool "rm -r docs"; prompt Move; tool "mv src lib"'
	sandboxed 'mv notes.txt moved.txt'
	assert_lines "$(blamed moved.txt)" run Edit 'echo x >>notes.txt' run
	assert_lines "$(blamed '*.md')" run Remove 'rm -r docs'
	assert_lines "$(blamed src/main.c)" run Move 'mv src lib'
	assert_lines "$(blamed lib/util.c docs)" run Remove 'rm -r docs' Move 'mv src lib'
	refute_contains "$(blamed .)" 'git status'
	assert_contains "$(cowfs log absent)" 'Nothing in the log'
	cowfs apply
	assert_lines "$(blamed docs/guide.md)" run Remove 'rm -r docs' apply
	assert_lines "$(blamed lib/util.c)" run Move 'mv src lib' apply
}

@test "the prompt that made a directory did not change the files that came later" {
	agent 'prompt Start; mkdir new; touch new/one'
	cowfs apply
	agent 'prompt More; touch new/two'
	cowfs apply
	assert_lines "$(blamed new/two)" run More apply
	assert_lines "$(blamed new)" run Start apply run More apply
}

@test "log PATH does not blame a prompt for what the user's verbs did" {
	agent_start
	shell 'prompt Edit; echo x >>notes.txt; prompt Idle'
	cowfs discard notes.txt
	cowfs undo
	cowfs rollback Edit
	shell 'tool "touch other"'
	shell_stop
	assert_lines "$(blamed notes.txt)" run Edit discard undo rollback
	age_by_days 2
	sandboxed true
	assert_lines "$(blamed notes.txt)" run Edit discard undo rollback
}

@test "log PATH says when runs overlapped, and names no command whose checkpoint has expired" {
	agent_start
	shell 'prompt Waiting'
	agent 'prompt Other; tool "touch theirs"'
	shell 'tool "touch first"; tool "touch second"; tool "touch third"'
	shell_stop
	assert_lines "$(blamed theirs)" 'run?' 'Waiting?' 'run?' 'Other?' 'touch theirs?' 'touch first?'
	assert_lines "$(blamed second)" run Waiting 'touch second'
	in_database "DELETE FROM checkpoint WHERE label = CAST('touch second' AS BLOB)"
	assert_lines "$(blamed second)" run Waiting
}

@test "the log folds a turn's commands and repeated refusals, unless asked for all" {
	echo KEY=1 >.env
	agent 'cat .env || :; prompt First; tool "touch a"; tool "touch b"; prompt Second; tool "touch c"'
	agent 'cat .env || :'
	run -0 cowfs log
	assert_contains "$output" 'prompt      First'
	assert_contains "$output" 'touch b (the last of 2)'
	assert_contains "$output" '(2 times)'
	assert_equal "$(grep -c '  command  ' <<<"$output") $(grep -c blocked <<<"$output")" '2 1'
	run -0 cowfs log --all
	assert_equal "$(grep -c '  command  ' <<<"$output") $(grep -c blocked <<<"$output")" '3 2'
	assert_equal "$(events 'len(events), any("data" in e for e in events)')" '9 False'
}

# bats test_tags=slow
@test "the commit message has the prompts whose changes are applied, and no others" {
	agent_start
	shell 'prompt First; echo 1 >>notes.txt; prompt Aside; touch aside; prompt Wrong; echo 2 >>notes.txt'
	cowfs rollback --turn
	cowfs apply notes.txt
	assert_equal "$(git log -1 --format=%B)" First
	shell 'prompt Second; tool "echo 3 >>notes.txt"'
	cowfs checkpoint seen
	shell 'prompt Third; echo 4 >>notes.txt'
	cowfs apply --at seen
	assert_equal "$(git log -1 --format=%B)" $'Aside, and 1 more\n\n* Aside\n* Second'
	cowfs apply
	assert_equal "$(git log -1 --format=%B)" Third
	shell_stop
	sandboxed 'echo 5 >>notes.txt'
	cowfs apply
	assert_equal "$(git log -1 --format=%B)" 'Update notes.txt'
}

@test "a prompt stays plain text in a commit message" {
	agent 'prompt "# Fix \u001b[2J it \u202e $(seq -s " " 18)\n\nSigned-off-by: A <a@example.com>\n#$(seq -s " #" 40)"
		touch one; prompt "Signed-off-by: B <b@example.com>"; touch two'
	GIT_EDITOR=true cowfs apply -e one
	run -0 git log -1 --format=%B
	assert_contains "${lines[0]}" '"# Fix [2J it \342\200\256 1 2'
	assert_contains "$output" '#40'
	assert_equal "$(grep -cE '^#|^Signed|.{73}' <<<"$output")" 0
	assert_equal "$(git log -1 --format='%(trailers)')" ''
	cowfs apply
	assert_equal "$(git log -1 --format=%B)" '"Signed-off-by: B <b@example.com>"'
}
