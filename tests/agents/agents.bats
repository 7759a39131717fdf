#!/usr/bin/env bats
# shellcheck disable=SC2154 # use_mock sets variables and arguments

load helpers

readonly PROMPT='Add a line to the notes'

# assert_whole_turn HISTORY-DIRECTORY
assert_whole_turn() {
	grep -q '^\(Bearer \)\?made-up .*You are running in a cowfs sandbox' "$BOX/requests"
	assert_file notes.txt notes
	assert_equal "$(changes --since "$PROMPT" .)" 'M notes.txt'
	refute_contains "$(changes)" 'D '
	cowfs discard --purge
	grep -rqF "$PROMPT" "$1"
}

assert_remembered() {
	grep -q "$PROMPT.*Go on" "$BOX/requests"
}

@test "Claude Code finishes a turn, and resumes it after a discard" {
	turn ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL="http://127.0.0.1:$PORT" \
		cowfs run claude --print "$PROMPT" --dangerously-skip-permissions
	assert_whole_turn ~/.claude/projects
	assert_missing ~/.claude/settings.json
	turn ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL="http://127.0.0.1:$PORT" \
		cowfs run claude --continue --print 'Go on'
	assert_remembered
}

@test "Claude Code finishes a turn with settings of the user's own" {
	turn ANTHROPIC_API_KEY=made-up cowfs run claude --print "$PROMPT" --allowedTools Bash \
		--settings "{\"env\": {\"ANTHROPIC_BASE_URL\": \"http://127.0.0.1:$PORT\"}}"
	assert_whole_turn ~/.claude/projects
}

@test "Codex finishes a turn, in a sandbox of its own inside ours" {
	use_mock codex
	cp ~/.codex/config.toml "$BOX"
	turn OPENAI_API_KEY=made-up cowfs run codex exec --sandbox workspace-write "$PROMPT"
	assert_whole_turn ~/.codex/sessions
	cmp "$BOX/config.toml" ~/.codex/config.toml
	turn OPENAI_API_KEY=made-up cowfs run codex exec resume --last 'Go on'
	assert_remembered
}

# The command fails, after it has deleted a file that git does not have.
readonly DAMAGE='Please run {{sh clean.sh}}'

# damage AGENT RUN-ARGUMENT...: the agent runs that command, and is told what it did.
damage() {
	local agent=$1
	shift
	echo draft >draft.txt
	echo 'rm draft.txt; exit 3' >clean.sh
	use_mock "$agent"
	"own_hook_for_$agent"
	turn "${variables[@]}" cowfs run "$@" "${arguments[@]}" "$DAMAGE"

	local last
	last=$(grep -F 'sh clean.sh' "$BOX/requests" | tail -1)
	assert_equal "$(grep -o 'You are running in a cowfs sandbox' <<<"$last" | wc -l)" 1
	assert_equal "$(grep -oE 'cowfs rollback [0-9]+ [^ ]*draft.txt' <<<"$last" | wc -l)" 1
	refute_contains "$last" 'draft.txt ~'
	assert_changes 'D draft.txt'
	assert_equal "$(changes --since "$DAMAGE" .)" 'D draft.txt'
	assert_equal "$(cowfs log --json | grep -oE '"label": ?"Please run' | wc -l)" 1
	assert_contains "$(cowfs log --json)" '"sh clean.sh"'
	assert_equal "$(cowfs run -q cat /tmp/own)" ran
}

# Each gives the agent a hook of the user's own, which notes that it ran.

own_hook() {
	echo "\"hooks\": {\"$1\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"echo ran >>/tmp/own\"}]}]}"
}

own_hook_for_claude() {
	mkdir -p ~/.claude
	echo "{$(own_hook UserPromptSubmit)}" >~/.claude/settings.json
}

own_hook_for_codex() {
	echo "{$(own_hook UserPromptSubmit)}" >~/.codex/hooks.json

	# Codex runs it only once the user has trusted this hash of it.
	local hash
	hash=$(printf %s '{"event_name":"user_prompt_submit","hooks":[{"async":false,' \
		'"command":"echo ran >>/tmp/own","timeout":600,"type":"command"}]}' | sha256sum)
	printf '%s\n' "[hooks.state.'$HOME/.codex/hooks.json:user_prompt_submit:0:0']" \
		"trusted_hash = 'sha256:${hash%% *}'" >>~/.codex/config.toml
}

own_hook_for_gemini() {
	sed -i "s|^{|{$(own_hook BeforeAgent), |" ~/.gemini/settings.json
	variables+=(GEMINI_CLI_TRUST_WORKSPACE=true)
}

own_hook_for_opencode() {
	mkdir -p ~/.config/opencode/plugins
	cat >~/.config/opencode/plugins/own.js <<-'END'
		import { appendFileSync } from 'node:fs'
		export const Own = async () => ({ 'chat.message': async () => appendFileSync('/tmp/own', 'ran\n') })
	END
}

# damage_through_wrapper AGENT
damage_through_wrapper() {
	printf '#!/bin/sh\n%s "$@"\n' "$1" >~/wrapper
	chmod +x ~/wrapper
	damage "$1" --profile "$1" ~/wrapper
}

# damage_through_npx AGENT PACKAGE: npx finds the package installed above the project.
damage_through_npx() {
	ln -s "$AGENTS/node_modules" ~/node_modules
	damage "$1" npx --offline -y "$2"
}

@test "Claude Code is told what a command broke, through a wrapper" {
	damage_through_wrapper claude
}

@test "Claude Code is told what a command broke, through npx" {
	damage_through_npx claude @anthropic-ai/claude-code
}

@test "Codex is told what a command broke, through a wrapper" {
	damage_through_wrapper codex
}

@test "Codex is told what a command broke, through npx" {
	damage_through_npx codex @openai/codex
}

@test "Gemini CLI is told what a command broke, through a wrapper" {
	damage_through_wrapper gemini
}

@test "Gemini CLI is told what a command broke, through npx" {
	damage_through_npx gemini @google/gemini-cli
}

@test "opencode is told what a command broke, through a wrapper" {
	damage_through_wrapper opencode
}

@test "opencode is told what a command broke, through npx" {
	damage_through_npx opencode opencode-ai
}

@test "Claude Code is told also through the plugin, beside an organization's settings" {
	mkdir ~/.claude
	echo '{"cleanupPeriodDays": 7}' >~/.claude/remote-settings.json
	damage claude claude
}

@test "opencode is told also after a tool call that throws" {
	mkdir -p ~/.config/opencode/plugins
	echo "export const Fail = async () => ({ 'tool.execute.after': async () => { throw Error('no') } })" \
		>~/.config/opencode/plugins/fail.js
	damage opencode opencode
}

@test "opencode hears of a rollback in the session that it resumes, and not in a new one" {
	use_mock opencode
	turn "${variables[@]}" cowfs run opencode "${arguments[@]}" 'Please run {{echo 1 >>notes.txt}}'
	cowfs discard notes.txt
	turn "${variables[@]}" cowfs run opencode "${arguments[@]}" 'Please run {{echo 1 >>notes.txt}}'
	refute_contains "$(<"$BOX/requests")" 'the user has rolled back'
	cowfs discard notes.txt
	turn "${variables[@]}" cowfs run opencode "${arguments[@]}" --continue 'Please run {{true}}'
	grep -q 'the user has rolled back' "$BOX/requests"
}

# own_edit AGENT [ARGUMENT...]: what happened before the prompt is told, the agent's own edit is not.
own_edit() {
	echo draft >draft.txt
	use_mock "$1"
	turn "${variables[@]}" cowfs run --profile "$1" sh -c 'rm draft.txt; "$@"' - "$1" "${@:2}" \
		"${arguments[@]}" "Please run {{write $PROJECT/AGENTS.md}}"
	assert_contains "$(flags_of AGENTS.md)" autorun
	grep -qE 'cowfs rollback [0-9]+ [^ ]*draft.txt' "$BOX/requests"
	refute_contains "$(grep -oE 'cowfs rollback [0-9]+ [^"]*' "$BOX/requests")" AGENTS.md
}

@test "Claude Code hears of earlier damage with the prompt, and not of its own edit" {
	own_edit claude
}

@test "Codex hears of earlier damage with the prompt, and not of its own edit" {
	own_edit codex --model gpt-5.5
}

@test "Gemini CLI hears of earlier damage with the prompt, and not of its own edit" {
	own_edit gemini
}

@test "opencode hears of earlier damage with the prompt, and not of its own edit" {
	own_edit opencode
}

@test "an agent that a shell starts without its profile is told apart" {
	mkdir -p ~/.claude ~/.codex ~/.gemini ~/.local/share/opencode
	echo '{}' | tee ~/.claude/.credentials.json ~/.codex/auth.json ~/.gemini/oauth_creds.json \
		>~/.local/share/opencode/auth.json
	echo '{"security": {"auth": {"selectedType": "oauth-personal"}}}' >~/.gemini/settings.json
	for line in 'claude -p hello' 'codex login status' 'gemini --skip-trust -p hello' 'opencode auth list'; do
		run env -i HOME="$HOME" XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" BOX="$BOX" \
			PATH="$AGENTS/node_modules/.bin:$PATH" cowfs run sh -c "timeout 30 $line" </dev/null 3>&-
		assert_contains "$output" "run again with --profile ${line%% *}"
	done
}
