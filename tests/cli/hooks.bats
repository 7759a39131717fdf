#!/usr/bin/env bats
# With stand-ins for the agents. `make test-agents` runs the real ones.

load helpers

# stand_in NAME: standard input becomes that program.
stand_in() {
	mkdir -p ~/bin
	cat >~/bin/"$1"
	chmod +x ~/bin/"$1"
	PATH=~/bin:$PATH
}

@test "Claude's hooks print the note, and take a checkpoint named after the prompt" {
	stand_in claude <<-'END'
		#!/usr/bin/env python3
		import json, subprocess, sys
		hooks = json.load(open(sys.argv[1].removeprefix("--settings=")))["hooks"]
		for event in "SessionStart", "UserPromptSubmit":
		    given = json.dumps({"prompt": sys.argv[2]}).encode()
		    subprocess.run(hooks[event][0]["hooks"][0]["command"], shell=True, input=given, check=True)
		open("notes.txt", "w").write("edited")
	END
	run -0 cowfs run --quiet claude $'-fix\n  the bug'
	assert_equal "${#lines[@]}" 1
	assert_contains "$output" 'cowfs allow'
	assert_missing ~/.claude
	assert_equal "$(changes --since='-fix the bug')" 'M notes.txt'
}

@test "the user's own --settings stays the only one" {
	stand_in claude <<-'END'
		#!/bin/sh
		test -f "${1#--plugin-dir=}/hooks/hooks.json" && shift && echo "$@"
	END
	assert_equal "$(cowfs run --quiet claude --settings mine)" '--settings mine'
}

@test "Codex gets its hooks before its own arguments, and other commands get nothing" {
	stand_in codex <<-'END'
		#!/bin/sh
		echo "$@"
	END
	run cowfs run --quiet codex exec hello
	[[ $output == --config=hooks.*trusted_hash*' exec hello' ]]
	assert_equal "$(cowfs run --quiet --profile codex env codex exec)" exec
}
