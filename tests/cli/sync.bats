#!/usr/bin/env bats

load helpers

# bats test_tags=concurrent
@test "sync merges the user's edits under a running program, and diff keeps to the sandbox's" {
	shell_start
	shell 'sed -i "2s/.*/agent/" src/main.c'
	sed -i '30s/.*/mine/' src/main.c
	cowfs sync
	assert_shell 'grep -v ^line src/main.c' agent mine
	assert_lines "$(cowfs diff | grep '^[-+][a-z]')" '-line 2' +agent
	assert_equal "$(grep -v ^line src/main.c)" mine
	shell_stop
}

@test "a conflict becomes markers in the view, which the agent resolves or undo takes back" {
	sandboxed 'echo agent >notes.txt'
	echo mine >notes.txt
	run -1 cowfs sync
	assert_contains "$output" notes.txt
	assert_contains "$(sandboxed 'cat notes.txt')" '<<<<<<<'
	assert_file notes.txt mine
	cowfs undo
	assert_contains "$(flags_of notes.txt)" conflict
	run -1 cowfs sync
	sandboxed 'echo both >notes.txt'
	cowfs apply --no-commit
	assert_file notes.txt both
}

@test "what markers cannot show stays as it is, and the rest is merged" {
	sandboxed 'rm notes.txt; printf "\0agent" >blob; echo agent >>src/main.c'
	echo mine >>notes.txt
	printf '\0mine' >blob
	sed -i '1s/.*/mine/' src/main.c
	run -1 cowfs sync
	assert_contains "$output" 'conflict  notes.txt'
	assert_contains "$output" 'conflict  blob'
	assert_lines "$(sandboxed 'test ! -e notes.txt; grep -v ^line src/main.c; tail -c5 blob')" mine agent agent
}

@test "edits follow a rename, and what both sides did is no change any more" {
	sandboxed 'mv src/main.c main.c; mkdir lib; echo same >lib/a; rm notes.txt
		cp src/util.c x; mv x src/util.c'
	echo mine | tee -a src/main.c >>src/util.c
	mkdir lib
	echo same | tee lib/a >lib/b
	rm notes.txt
	cowfs sync
	assert_changes 'R main.c src/main.c'
	assert_lines "$(sandboxed 'tail -qn1 main.c src/util.c; ls lib')" mine mine a b
}

@test "a directory that both sides moved keeps its files" {
	sandboxed 'mv docs manual'
	mv docs manual
	cowfs sync
	assert_changes
	assert_equal "$(sandboxed 'cat manual/guide.md')" guide
}

@test "with nothing to merge, sync says so and leaves nothing to undo" {
	cowfs sync
	sandboxed 'touch new'
	run -0 cowfs sync
	assert_contains "$output" Nothing
	run -0 cowfs undo
	assert_contains "$output" Nothing
}

@test "the user's synced edits stay theirs when an earlier checkpoint is applied" {
	sandboxed 'sed -i "2s/.*/first/" src/main.c'
	cowfs checkpoint reviewed
	sed -i '20s/.*/mine/' src/main.c
	cowfs sync
	sandboxed 'sed -i "35s/.*/second/" src/main.c'
	cowfs apply --at reviewed
	assert_equal "$(cowfs diff | grep '^+[a-z]')" +second
	cowfs apply
	assert_lines "$(git show HEAD:src/main.c | grep -v ^line)" first second
	assert_lines "$(grep -v ^line src/main.c)" first mine second
	cowfs undo
	cowfs undo
	assert_lines "$(cowfs diff | grep '^+[a-z]')" +first +second
}

@test "apply warns of markers that nobody has resolved" {
	sandboxed 'echo theirs >notes.txt'
	echo mine >notes.txt
	run -1 cowfs sync
	run -0 cowfs apply --no-commit
	assert_contains "$output" "notes.txt' still has conflict markers"
}
