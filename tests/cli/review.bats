#!/usr/bin/env bats
# cowfs review, driven through tmux.

load helpers
load git
load screen

setup() {
	require_sandbox
	require_program tmux
	setup_box
}

# review [ARGUMENT...]: opens it at 80x24.
review() {
	terminal new-session -d -x 80 -y 24 \
		bash -c 'cowfs review "$@"; echo "exit $?"; read -r' review "$@" \; set status off
	await ' .* undecided'
}

press() {
	terminal send-keys "$@"
}

# confirm [MESSAGE]: without one, only discards are marked.
confirm() {
	press c "$@" ${1+Enter} y
	await 'exit 0'
}

@test "a file's page names the prompt and the command that changed it" {
	sandboxed 'echo "{\"prompt\": \"Extend the guide\"}" | cowfs checkpoint --hook
		echo more >>docs/guide.md; cowfs checkpoint --report "append to it"
		cowfs checkpoint --hook <<EOF
{"prompt": "Take notes"}
EOF
		echo more >>notes.txt'
	review
	await '.*Command: append to it'
	screen_has '.*Prompt: Extend the guide'
	run ! screen_has '.*Take notes'
	press j
	await '.*Prompt: Take notes'
}

# bats test_tags=slow
@test "files are applied, discarded or left as marked, and undo takes both back" {
	sandboxed 'echo more | tee -a notes.txt docs/guide.md >>src/util.c'
	review
	press a d
	confirm 'Extend the guide 日本'
	await 'Still pending: 1 change in the project'
	assert_log 'Extend the guide 日本'
	assert_file docs/guide.md guide more
	assert_changes 'M src/util.c'
	cowfs undo
	cowfs undo
	assert_changes 'M docs/guide.md' 'M notes.txt' 'M src/util.c'
}

@test "the hunks of one file can go three ways, after a split" {
	sandboxed 'sed -i "3s/$/ apply/; 6s/$/ discard/; 30s/$/ later/" src/main.c'
	review
	press Enter s a d
	confirm ''
	assert_equal "$(grep '[0-9] ' src/main.c)" 'line 3 apply'
	assert_lines "$(sandboxed 'grep "[0-9] " src/main.c')" 'line 3 apply' 'line 30 later'
	assert_equal "$(git status --porcelain)" ''
}

@test "a file whose hunks are all decided follows the real one again" {
	sandboxed 'sed -i "3s/$/ apply/; 30s/$/ discard/" src/main.c'
	review
	press Enter a D
	confirm ''
	assert_changes
	echo mine >src/main.c
	assert_equal "$(sandboxed 'cat src/main.c')" mine
}

@test "it applies what it showed, and discards nothing newer" {
	shell_start
	shell 'mkdir new; echo shown | tee applied kept new/old >stale'
	review
	shell 'echo newer | tee -a applied kept >new/young; cowfs checkpoint review'
	assert_lines "$(changes --since review)" 'M applied' 'M kept' 'A new/young'
	press a D
	confirm ''
	await 'Not discarded'
	await '  kept'
	assert_file applied shown
	assert_shell 'cat applied kept; ls new' shown newer shown newer young
	assert_changes 'M applied' 'A kept' 'A new/young'
	shell_stop
}

@test "flagged files come first, and need a mark of their own" {
	sandboxed 'echo evil | tee .envrc >>~/.bashrc; echo more >>notes.txt'
	review
	await '.* Check first'
	press A g a
	await ' Held back 2 flagged files'
	press f bashrc Enter a c
	await ' +! autorun: runs in every new shell'
	press Enter y
	await 'exit 0'
	assert_changes 'A .envrc'
}

@test "a move into an ignored directory is one entry, applied or discarded whole" {
	echo first >one
	echo second >two
	sandboxed 'mkdir build; mv one two build'
	review
	press f one Enter a D c Enter y
	await 'exit 0'
	assert_lines "$(cat build/one two)" first second
	assert_missing one
	assert_lines "$(changes --ignored)"
}

@test "marking many files takes no part of a package that has a flagged one" {
	sandboxed 'mkdir -p node_modules/{odd,plain}; echo x | tee node_modules/odd/{index.js,.env} node_modules/plain/index.js'
	review
	press A
	confirm ''
	await '  node_modules/odd/index.js .goes with'
	assert_lines "$(ls node_modules)" plain
}

@test "a deleted or moved directory comes back with its ignored files" {
	touch docs/a.o src/b.o
	sandboxed 'rm -r docs; mv src lib'
	review
	press D
	confirm
	assert_lines "$(changes --ignored)"
}

@test "a new directory goes with its files, also after an apply of it was undone" {
	sandboxed 'mkdir new; echo 1 >new/one; echo 2 >new/two'
	cowfs apply
	cowfs undo
	review
	press D
	confirm
	assert_changes
}

@test "the message can be finished in the editor" {
	sandboxed 'echo 1 >first'
	GIT_EDITOR='sed -i "1s/$/, edited/"' review
	press a c 'Add first' Enter e
	await 'exit 0'
	assert_log 'Add first, edited'
}

@test "a new repository arrives only with a file of its own" {
	sandboxed 'git init -q one; git init -q two; git init -q empty; touch one/file two/file'
	review
	press f one/file Enter a
	confirm ''
	[[ -d one/.git ]]
	assert_missing two
	assert_missing empty
}

@test "a discard never takes an unmarked change with it" {
	sandboxed 'rm notes.txt; mkdir notes.txt; echo work >notes.txt/work'
	review
	press d
	confirm
	await 'Not discarded'
	assert_changes 'D notes.txt' 'A notes.txt/work'
}

@test "an edit made meanwhile is a conflict to settle" {
	sandboxed 'echo agent >notes.txt'
	review
	echo mine >notes.txt
	press a c
	await ' In conflicts'
	press a Enter y
	await 'exit 0'
	assert_file notes.txt agent
}

@test "after a failed apply nothing is discarded, and the marks are still there" {
	printf '#!/bin/sh\nexit 1\n' | install /dev/stdin .git/hooks/pre-commit
	sandboxed 'echo 1 >first; echo 2 >second'
	review --verify -m 'Add first'
	press a d c Enter y
	await 'Nothing was applied or discarded'
	assert_changes 'A first' 'A second'
	rm .git/hooks/pre-commit
	press Enter
	await ' 1 to apply, 1 to discard'
	confirm ', at last'
	assert_log 'Add first, at last'
	assert_changes
}

@test "quitting changes nothing" {
	sandboxed 'echo 1 >first'
	review
	press d c n q
	await 'exit 0'
	assert_changes 'A first'
}

# quit: leaves the review, and closes its terminal.
quit() {
	press q
	await 'exit 0'
	close_terminal
}

close_terminal() {
	terminal kill-server
	eventually nothing_is_left
}

# bats test_tags=slow
@test "marks outlast quitting and a closed terminal, until their file changes" {
	sandboxed 'echo 1 >first; echo 2 >second; echo 3 >third'
	review
	press a a d
	quit
	review third
	await ' 0 to apply, 1 to discard'
	quit
	sandboxed 'echo 1 >first; echo other >second'
	review
	await ' 1 to apply, 1 to discard, 1 undecided'
	screen_has ' Your last review marked 2 files'
	press j d
	await ' 1 to apply, 2 to discard'
	close_terminal
	review
	confirm ''
	assert_file first 1
	assert_changes
	close_terminal

	cowfs undo
	review
	await ' 0 to apply, 0 to discard, 2 undecided'
}

@test "the marks of split hunks outlast quitting" {
	sandboxed 'sed -i "s/^line 2$/two/; s/^line 4$/four/; s/^line 30$/thirty/" src/main.c'
	review
	press Enter s d a
	quit
	review
	confirm ''
	assert_equal "$(grep -v ^line src/main.c)" four
	assert_lines "$(sandboxed 'grep -v ^line src/main.c')" four thirty
}

@test "changed words are underlined" {
	printf 'keep\told words here\n' >notes.txt
	sandboxed 'sed -i s/old/new/ notes.txt'
	NO_COLOR=1 review
	await '.*\+keep    new words here'
	underlined=$(terminal capture-pane -p -e | grep -oP '\e\[1;4m\K[^\e]*')
	assert_lines "$underlined" old new
}

# bats test_tags=slow
@test "search opens the file and scrolls to the match" {
	sandboxed 'mkdir many; for i in {1..300}; do seq 30 >many/$i; done; echo Needle >>many/77'
	review
	await '.*▸ many/ +300'
	press / needle Enter
	await '.*\+Needle'
	press / absent Enter a / missing Enter
	await ' Not found: missing'
	confirm ''
	assert_equal "$(ls many)" 77
}

@test "control characters stay text, and wide ones wrap at any size" {
	sandboxed 'printf "a\033[2Jb\342\200\256\n" >"$(printf "x\033[H")"
		{ printf "日本語%.0s" {1..20}; echo END; } >>x*'
	review
	await '.*A x\\033\[H +│'
	await '.*\+a\\033\[2Jb\\342\\200\\256'
	await '.*│ ↪.*語END'
	terminal resize-window -x 4 -y 2
	press Tab G
	terminal resize-window -x 200 -y 30
	await '.*│▌\+(日本語){20}END'
	press '?'
	await ' s +split the hunk'
}

# bats test_tags=slow
@test "a deep tree with a file on each level is shown and taken whole" {
	sandboxed 'for _ in {1..300}; do echo text >f; mkdir d; cd d; done; echo text >f'
	review
	await ' 0 to apply, 0 to discard, 301 undecided'
	press A
	confirm Deep
	assert_changes
}

@test "without a terminal, or with nothing to review, it says so" {
	run -1 cowfs review
	assert_contains "$output" 'must be a terminal'
	terminal new-session -d 'cowfs review; echo "exit $?"; read -r _'
	await 'Nothing to review'
	await 'exit 0'
}

# bats test_tags=slow
@test "a database is applied or discarded with its log, unless that has newer rows" {
	script='import os, sqlite3, sys
for name in "a.db", "b.db":
    db = sqlite3.connect(name, isolation_level=None)
    db.executescript(sys.argv[1])
    print(db.execute("select count(*) from t").fetchone()[0], flush=True)
    globals()[name] = db
os._exit(0)'
	python3 -c "$script" 'pragma journal_mode = wal; create table t (x)'
	cowfs run --quiet python3 -c "$script" 'insert into t values (1)'
	review
	press a d
	confirm ''
	assert_changes
	assert_lines "$(cowfs run --quiet python3 -c "$script" '')" 1 0
	assert_lines "$(python3 -c "$script" '')" 1 0

	cowfs run --quiet python3 -c "$script" 'insert into t values (2)'
	terminal kill-server
	review
	press d d
	cowfs run --quiet python3 -c "$script" 'insert into t values (3)'
	confirm
	assert_lines "$(cowfs run --quiet python3 -c "$script" '')" 3 2
}

@test "another workspace applies while review is open, and both edits arrive" {
	sandboxed 'sed -i "3s/$/ a/" src/main.c'
	sandboxed 'sed -i "30s/$/ b/" src/main.c' -w b
	review
	press a
	timeout 60 cowfs apply -w b
	confirm ''
	assert_lines "$(grep '[0-9] ' src/main.c)" 'line 3 a' 'line 30 b'
	assert_git_status
}
