#!/usr/bin/env bats
# With stand-ins for the agents. `make test-agents` runs the real ones.

load helpers

readonly CLAUDE_HOOKS=/etc/claude-code/managed-settings.d/cowfs.json

# stand_in NAME: standard input becomes that program.
stand_in() {
	mkdir -p ~/bin
	cat >~/bin/"$1"
	chmod +x ~/bin/"$1"
	PATH=~/bin:$PATH
}

# with_etc COMMAND...: runs it with the files of $BOX/etc added to /etc.
with_etc() {
	# shellcheck disable=SC2016
	unshare --mount sh -c 'mount -t overlay etc -o "lowerdir=$BOX/etc:/etc" /etc && exec "$@"' - "$@"
}

# bats test_tags=slow
@test "a profile's hooks brief the agent, mark its prompt and report, however it starts" {
	stand_in agent <<-'END'
		#!/usr/bin/env python3
		import json, os, subprocess, sys
		hooks = json.load(open(sys.argv[1]))["hooks"]
		def fire(event, **fields):
		    [[hook]] = [group["hooks"] for group in hooks[event]]
		    subprocess.run(hook["command"], shell=True, input=json.dumps(fields).encode(), check=True)
		fire("SessionStart")
		fire("UserPromptSubmit", prompt=sys.argv[2])
		os.remove("draft.txt")
		fire("PostToolUse", tool_name="Bash", tool_input={"command": "make clean"})
	END
	echo draft >draft.txt
	for pair in claude:$CLAUDE_HOOKS codex:/etc/codex/hooks.json; do
		run -0 cowfs run --quiet --profile "${pair%:*}" agent "${pair#*:}" $'-fix\n  the bug'
		assert_contains "${lines[0]}" 'cowfs allow'
		assert_contains "${lines[-1]}" 'cowfs rollback'
		assert_equal "$(changes --since='-fix the bug')" 'D draft.txt'
		assert_missing "${pair#*:}"
		cowfs discard --purge
	done
}

@test "with hooks in it, /etc is otherwise the same, and read-only" {
	list='find /etc -printf "%p %y %l\n" 2>/dev/null | grep -v ^/etc/opencode | sort; id; ! touch /etc/new 2>&1'
	assert_equal "$(sandboxed "$list" --profile opencode)" "$(sandboxed "$list")"
	sandboxed 'grep -qr /run/cowfs/opencode.js /etc/opencode/*' --profile opencode
}

@test "a run without the profile, or with hooks = false, has none" {
	sandboxed "test ! -e $CLAUDE_HOOKS"
	sandboxed "test ! -e $CLAUDE_HOOKS" --profile codex
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[profile claude]' 'hooks = false' >~/.config/cowfs/config
	sandboxed "test ! -e $CLAUDE_HOOKS" --profile claude
	sandboxed 'test -e /etc/codex/hooks.json' --profile codex
}

@test "Claude's hooks are one more plugin where an organization's settings displace those in /etc" {
	mkdir ~/.claude
	echo '{"model": "theirs"}' >~/.claude/remote-settings.json
	export CLAUDE_CODE_PLUGIN_DIRS=/mine
	# shellcheck disable=SC2016
	sandboxed "test ! -e $CLAUDE_HOOKS"'
		test "${CLAUDE_CODE_PLUGIN_DIRS#*:}" = /mine
		grep -q PostToolUseFailure "${CLAUDE_CODE_PLUGIN_DIRS%:*}/hooks/hooks.json"' --profile claude
}

@test "Gemini's extension is no change, but another in its place is flagged" {
	for _ in 1 2; do
		run -0 sandboxed 'grep -q AfterTool ~/.gemini/extensions/cowfs/hooks/hooks.json' --profile gemini
		assert_equal "$output" ''
	done
	assert_changes
	assert_missing ~/.gemini
	sandboxed 'ln -sfn /tmp/other ~/.gemini/extensions/cowfs'
	assert_contains "$(flags_of ~/.gemini/extensions/cowfs)" autorun
}

@test "Gemini's extension is not made through a link of the sandbox's" {
	mkdir "$BOX/outside"
	sandboxed "ln -s $BOX/outside ~/.gemini"
	run -0 cowfs run --quiet --profile gemini true
	assert_contains "$output" 'gemini gets no hooks'
	assert_equal "$(ls -A "$BOX/outside")" ''
}

# bats test_tags=root-only
@test "an administrator's settings stay beside the hooks" {
	require_root
	mkdir -p "$BOX"/etc/{claude-code/managed-settings.d,codex,opencode}
	echo '{"hooks": {"PostToolUse": [{"hooks": [{"command": "theirs"}]}]}}' |
		tee "$BOX"/etc/{claude-code/managed-settings{,.d/a}.json,opencode/opencode.json} \
			>"$BOX/etc/codex/hooks.json"
	run -0 --separate-stderr with_etc cowfs run --quiet --profile claude --profile codex --profile opencode \
		sh -c 'for word in theirs cowfs; do grep -lR $word /etc/claude-code /etc/codex /etc/opencode | sort; done'
	assert_lines "$output" /etc/claude-code/managed-settings{.d/a,}.json /etc/codex/hooks.json \
		/etc/opencode/opencode.json $CLAUDE_HOOKS /etc/codex/hooks.json /etc/opencode/opencode.jsonc
}

# bats test_tags=root-only
@test "where an administrator's settings leave no room for hooks, the run says so" {
	require_root
	mkdir -p "$BOX"/etc/{claude-code,codex}
	echo '{"allowManagedHooksOnly": true}' >"$BOX/etc/claude-code/managed-settings.json"
	echo 'not JSON' >"$BOX/etc/codex/hooks.json"
	run -0 with_etc cowfs run --quiet --profile claude --profile codex \
		sh -c "test ! -e $CLAUDE_HOOKS && grep -q 'not JSON' /etc/codex/hooks.json"
	assert_contains "$output" "claude gets no hooks: '/etc/claude-code/managed-settings.json' allows only"
	assert_contains "$output" "codex gets no hooks: '/etc/codex/hooks.json' cannot be read"
}

@test "npx of a known package gets the agent's key and hooks, with its arguments as they are" {
	stand_in npx <<-END
		#!/bin/sh
		echo "\$*" \$ANTHROPIC_API_KEY \$(ls $CLAUDE_HOOKS 2>/dev/null)
	END
	export ANTHROPIC_API_KEY=made-up
	assert_equal "$(cowfs run -q --net host npx -y @anthropic-ai/claude-code@latest)" \
		"-y @anthropic-ai/claude-code@latest made-up $CLAUDE_HOOKS"
	assert_equal "$(cowfs run -q npx -y claude)" '-y claude'
}

@test "the summary names the profile of an agent that was refused its login or its host" {
	require_isolation
	mkdir ~/.codex
	echo made-up >~/.codex/auth.json
	run cowfs run sh -c 'cat ~/.codex/auth.json'
	assert_contains "$output" 'run again with --profile codex'
	run cowfs run sh -c 'curl -s https://api.anthropic.com/'
	assert_contains "$output" 'run again with --profile claude'
	run cowfs run sh -c 'cat .env; curl -s https://other.test/'
	refute_contains "$output" --profile
}

@test "the hooks' file is read-only, and is found by way of its descriptor" {
	# shellcheck disable=SC2016
	sandboxed 'file=/etc/claude-code/managed-settings.d/cowfs.json
		grep -q checkpoint "$(readlink /proc/self/fd/4 4<$file)"
		test ! -w $file; test ! -w "$(dirname "$(realpath $file)")"' --profile claude
}

@test "a command that names the agent has its hooks under a profile of the user's own" {
	stand_in claude <<<$'#!/bin/sh\n'"ls $CLAUDE_HOOKS"
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[profile work]' 'env = WORK' >~/.config/cowfs/config
	assert_equal "$(cowfs run --quiet --profile work claude)" $CLAUDE_HOOKS
}

@test "an organization's settings count as the sandbox has them, and are flagged" {
	local file=~/.claude/remote-settings.json

	sandboxed "mkdir ~/.claude; echo '{\"model\": \"theirs\"}' >$file" --profile claude
	assert_contains "$(flags_of "$file")" autorun
	sandboxed "test ! -e $CLAUDE_HOOKS && echo '{\"allowManagedHooksOnly\": true}' >$file" --profile claude
	run -0 cowfs run --quiet --profile claude sh -c "rm $file; mkfifo $file"
	assert_contains "$output" 'claude gets no hooks: its remote-settings.json allows only'
	sandboxed "test -e $CLAUDE_HOOKS" --profile claude
}

@test "Gemini's extension outlasts a rollback to the start, and a link elsewhere is listed" {
	mkdir ~/.gemini ~/dotfiles
	ln -s ~/dotfiles ~/.gemini/extensions
	sandboxed 'touch new; cowfs rollback 1 && test -e ~/.gemini/extensions/cowfs/GEMINI.md &&
		ln -s /run/cowfs/gemini cowfs' --profile gemini
	assert_changes 'A cowfs'
}
