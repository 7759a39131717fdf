#!/usr/bin/env bats
# Taking back a discard. apply_undo.bats has the undo of an apply.

load helpers
load history

# bats test_tags=root
@test "undo brings back a discarded workspace, with its commits and its /tmp" {
	sandboxed 'echo more >>~/.bashrc; git mv src code; git commit -qm Move; echo draft >/tmp/note'
	before=$(sandboxed 'snapshot ~')
	cowfs discard
	sandboxed 'git status >/dev/null; test ! -e /tmp/note'
	cowfs undo
	assert_equal "$(sandboxed 'snapshot ~')" "$before"
	assert_lines "$(sandboxed 'git log -1 --format=%s; git status --short; cat /tmp/note')" Move draft
}

@test "undo goes back one step at a time, and the running program sees each" {
	shell_start
	shell 'touch one two three'
	cowfs discard one
	cowfs apply -m Two two
	cowfs discard three
	cowfs undo
	assert_changes 'A three'
	cowfs undo
	assert_missing two
	cowfs undo
	assert_shell 'ls one two three' one three two
	run -0 cowfs undo
	assert_contains "$output" Nothing
	shell_stop
}

@test "undo merges around later work" {
	ln -s notes.txt link
	sandboxed 'sed -i "2s/.*/early/" src/main.c; mkdir lib; touch lib/early; rm -r docs
		ln -sf notes.txt link'
	cowfs discard
	sandboxed 'sed -i "30s/.*/late/" src/main.c; mkdir lib; touch lib/late'
	cowfs undo
	assert_changes 'D docs/guide.md' 'A lib/early' 'A lib/late' 'M src/main.c'
	assert_lines "$(sandboxed 'grep -v ^line src/main.c')" early late
}

@test "later work that conflicts stops undo, which names a way to the earlier state" {
	sandboxed 'echo early >notes.txt; touch new'
	cowfs discard
	sandboxed 'echo late >notes.txt'
	run -1 cowfs undo
	assert_contains "$output" notes.txt
	assert_changes 'M notes.txt'
	[[ $output =~ 'cowfs rollback '([0-9]+) ]]
	cowfs rollback "${BASH_REMATCH[1]}"
	assert_equal "$(sandboxed 'cat notes.txt new')" early
}

@test "a purged path frees its space, and undo does not slip past it unasked" {
	sandboxed 'touch small; head -c 3M /dev/urandom >large'
	sandboxed true
	cowfs discard --purge large
	(($(state_kilobytes) < 2000))
	run -1 cowfs undo
	assert_contains "$output" purge
	assert_changes 'A small'
}

@test "after 14 days a discard is final, and its space is freed" {
	sandboxed 'head -c 3M /dev/urandom | tee large >/tmp/large'
	cowfs checkpoint mine
	cowfs discard
	age_by_days 15
	run -0 cowfs undo
	assert_contains "$output" Nothing
	(($(state_kilobytes) < 2000))
}

@test "discarding a moved directory by its old name spares what was added under the new one" {
	sandboxed 'mv src code; echo work >code/new.c'
	cowfs discard src
	assert_changes 'A code/new.c'
}

@test "one file of a removed or moved directory can be discarded, and brought back" {
	sandboxed 'mv src code; echo more >>code/util.c; rm -r docs'
	before=$(changes)
	cowfs discard code/main.c docs/guide.md
	assert_changes 'R code/util.c src/util.c'
	assert_lines "$(sandboxed 'echo code/* docs/* src/*')" 'code/util.c docs/guide.md src/main.c'
	cowfs undo
	assert_equal "$(changes)" "$before"
}

@test "a discarded hook comes back, although the discard let go of the git state" {
	sandboxed 'touch notes.txt; git status --short; echo evil >.git/hooks/pre-commit'
	cowfs discard .git/hooks/pre-commit
	cowfs undo
	assert_changes 'A .git/hooks/pre-commit'
}

@test "commits come back with undo, although a later run let go of the git state" {
	sandboxed 'echo more >>notes.txt; touch src/main.c; git status --short'
	cowfs checkpoint before
	sandboxed 'git commit -qam Precious'
	cowfs rollback before
	sandboxed 'echo new >new'
	run -0 cowfs undo
	refute_contains "$output" 'has changed since'
	echo mine >mine
	git add mine
	git commit -qm Mine
	assert_lines "$(sandboxed 'git log --format=%s; git status --short')" \
		Precious 'Start the project' '?? mine' '?? new'
}

# bats test_tags=concurrent
@test "open files and directories go on after a discard and its undo" {
	shell_start
	shell 'mkdir -p work/inner; exec 5>log 6>work/inner/log 7>>notes.txt 8>empty; cd work/inner'
	shell 'for fd in 5 6 7; do echo one >&$fd; done'
	cowfs discard log work notes.txt empty
	shell "test ! -e $PROJECT/log -a ! -e $PROJECT/work"
	cowfs undo
	assert_shell 'for fd in 5 6 7 8; do echo two >&$fd; done; touch made; pwd -P' "$PROJECT/work/inner"
	shell_stop
	assert_lines "$(sandboxed 'cat log work/inner/log notes.txt empty; ls work/inner')" \
		one two one two notes one two two log made
}

# bats test_tags=concurrent
@test "what a program wrote to a discarded file comes back too, also around later work" {
	shell_start
	shell 'mkdir work; exec 5>work/log 6>empty; echo one >&5'
	for later in true 'touch later'; do
		cowfs discard work empty
		shell "echo away >&5; echo away >&6; $later"
		cowfs undo
		shell 'echo back >&5; echo back >&6'
	done
	assert_shell 'cat work/log empty' one away back away back away back away back
	shell_stop
	assert_lines "$(sandboxed 'cat work/log')" one away back away back
}

# bats test_tags=concurrent
@test "an open file comes back in the place of real ones that were seen meanwhile" {
	ln notes.txt twin
	shell_start
	shell 'rm -r docs; exec 5>docs 6>>notes.txt; echo one >&5; echo one >&6'
	cowfs discard docs notes.txt
	assert_shell 'cat docs/guide.md notes.txt twin' guide notes notes
	cowfs undo
	assert_shell 'echo two >&5; echo two >&6; cat docs notes.txt' one two notes one two
	shell_stop
}

# bats test_tags=concurrent
@test "new links to open real files come back with undo" {
	for i in {1..8}; do echo "$i" >"old$i"; done
	shell_start
	# The order in which the two names are met depends on the names.
	# shellcheck disable=SC2016 # the sandbox expands it
	shell 'for i in 1 2 3 4; do ln old$i new$i; ln old$((i + 4)) link$i; done'
	shell 'exec 3<old1 4<old2 5<old3 6<old5 7<old6 8<old7'
	cowfs discard .
	assert_shell 'cat old?' {1..8}
	cowfs undo
	assert_shell 'cat new? link? old?' {1..8} {1..8}
	shell_stop
}

# bats test_tags=concurrent
@test "a descriptor of a discarded file does not reach another file of that name" {
	shell_start
	shell 'exec 5>log; echo one >&5'
	cowfs discard log
	shell 'echo other >log; cowfs checkpoint other; rm log'
	cowfs rollback other
	assert_shell 'echo two >&5; cat log' other
	shell_stop
}
