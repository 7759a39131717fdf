#!/usr/bin/env bats
# run --acp, between an editor and an agent that the tests play.
# shellcheck disable=SC2016,SC2154 # the scripts expand inside; bats sets $stderr

load helpers

readonly OFFER='{"id":0,"method":"initialize","params":{"clientCapabilities":{"terminal":true}}}'
readonly UPDATE='{"method":"session/update"}'

# agent_says LINE...: the agent sends these, and then a request that is refused. $output is what
# the editor got, and $answers what the agent got before that refusal. The editor stays silent.
agent_says() {
	printf '%s\n' "$@" '{"id":"last","method":"last"}' >"$HOME/lines"
	mkfifo "$BOX/silent"
	run -0 --separate-stderr sandboxed 'cat ~/lines; sed -n "/\"last\"/q; p" >/tmp/answers' \
		--acp <>"$BOX/silent"
	answers=$(sandboxed 'cat /tmp/answers')
}

# ids TEXT: the id and the error's code of each message.
ids() {
	python3 -c 'import json, sys
for line in filter(None, sys.argv[1].split("\n")):
    print(json.loads(line)["id"], json.loads(line)["error"]["code"])' "$1"
}

@test "the editor's offers and MCP servers do not reach the agent, and each is named once" {
	offers='"fs":{"readTextFile":true,"writeTextFile":true},"terminal":true,"auth":{"terminal":true}'
	offers+=',"elicitation":{"form":{},"url":{}},"_meta":{"terminal-auth":true,"terminal_output":true}'
	run -0 --separate-stderr sandboxed 'cat >seen' --acp < <(
		echo "{\"method\": \"initialize\", \"params\": {\"clientCapabilities\": {$offers}}}"
		printf '{"method":"session/%s","params":{"cwd":"/a","mcpServers":[{"name":"x"}]}}\n' new load
	)
	left='"fs":{"readTextFile":false,"writeTextFile":false},"terminal":false,"auth":{"terminal":false}'
	left+=',"elicitation":{"form":{}},"_meta":{"terminal-auth":false,"terminal_output":true}'
	assert_lines "$(sandboxed 'cat seen')" \
		"{\"method\":\"initialize\",\"params\":{\"clientCapabilities\":{$left}}}" \
		'{"method":"session/'{new,load}'","params":{"cwd":"/a","mcpServers":[]}}'
	assert_equal "$output" ''
	assert_contains "${stderr_lines[0]}" 'reading files, writing files, running commands'
	assert_contains "${stderr_lines[1]}" 'MCP servers'
	assert_equal "${#stderr_lines[@]}" 2
}

@test "version 2 of the protocol is filtered under its own keys" {
	run -0 --separate-stderr sandboxed 'cat >seen' --acp \
		<<<'{"params":{"capabilities":{"auth":{"terminal":{}}}}}'
	assert_equal "$(sandboxed 'cat seen')" '{"params":{"capabilities":{"auth":{}}}}'
	own='{"methodId":"a","type":"agent"}'
	agent_says "{\"id\":0,\"result\":{\"authMethods\":[$own,{\"methodId\":\"b\",\"type\":\"new\"}]}}"
	assert_equal "$output" "{\"id\":0,\"result\":{\"authMethods\":[$own]}}"
}

@test "the agent may show and ask, and gets an error for all else" {
	allowed=("$UPDATE" '{"id":1,"method":"session/request_permission","params":{"a":"\u0000"}}'
		'{"id":2,"method":"elicitation/create","params":{"mode":"form"}}' '{"id":3,"result":null}')
	agent_says "${allowed[@]}" '{"id":4,"method":"fs/write_text_file"}' \
		'{"id":"5","method":"terminal/create"}' '{"id":6,"method":"_editor/run"}' \
		'{"id":7,"method":"elicitation/create","params":{"mode":"url"}}' \
		'{"method":"fs/write_text_file"}'
	assert_lines "$output" "${allowed[@]}"
	assert_lines "$(ids "$answers")" {4..7}' -32601'
	assert_equal "$(grep -c fs/write_text_file <<<"$stderr")" 1
}

@test "no spelling gets a request past the filter" {
	agent_says '{"id":1,"method":"session/update","method":"fs\/read_text_file"}' \
		'{"method":"terminal/create","method":"session/update"}' \
		'{"id":2,"method":"session/update\u0000"}' \
		'{"id":3,"result":{},"Method":"terminal/create"}' \
		'[{"id":4,"method":"terminal/create"}]' \
		"$UPDATE"$'\r{"id":5,"method":"terminal/create"}' \
		'{"id":6,' '"method":"terminal/create"}' 'Starting...' \
		$'{"method":"session/update","params":"\xe2\x80\xa8 \\ud83d \\ud83d\\ude00"}'
	assert_lines "$output" "$UPDATE" '{"id":3,"result":{}}' \
		'{"method":"session/update","params":"\u2028 \uFFFD \uD83D\uDE00"}'
	assert_lines "$(ids "$answers")" '1 -32601' '2 -32601' 'None -32600'
	assert_contains "$stderr" 'dropped a line from the agent: it is not JSON-RPC'
}

@test "a login that the editor would run is taken out" {
	logins='[{"id":"own","_meta":{"x":1}},{"id":"a","type":"terminal","env":{"A":"b"}},'
	logins+='{"id":"b","_meta":{"terminal-auth":{"command":"true"}}},["c"]]'
	agent_says "{\"id\":0,\"result\":{\"agentCapabilities\":{\"nes\":{}},\"authMethods\":$logins}}" \
		"{\"id\":1,\"error\":{\"data\":{\"AUTHMETHODS\":$logins}}}"
	assert_lines "$output" '{"id":0,"result":{"agentCapabilities":{},"authMethods":[{"id":"own"}]}}' \
		'{"id":1,"error":{"data":{"AUTHMETHODS":[{"id":"own"}]}}}'
	assert_contains "$stderr" 'log in outside first'
}

@test "standard error is no way around the filter when it joins the output" {
	run -0 sandboxed 'echo "{\"method\":\"terminal/create\"}" >&2' --acp </dev/null
	assert_equal "$output" "cowfs: --acp: refused the agent's call of 'terminal/create'"
}

# bats test_tags=slow
@test "a message past a limit becomes an error for whoever waits, and the next one passes" {
	agent_says "$(python3 -c 'print("{\"id\":1,\"result\":\"" + "x" * 2**25 + "\"}")
print("{\"id\":2,\"method\":\"session/update\",\"params\":[" + "0," * 500000 + "0]}")')" "$UPDATE"
	assert_equal "$(ids "${lines[0]}") ${lines[1]}" "1 -32600 $UPDATE"
	assert_contains "${lines[0]}" 'longer than 32 MiB'
	assert_equal "$(ids "$answers")" '2 -32600'
	assert_contains "$answers" 'more than 500000 values'
}

@test "the exit code stands, and the output is the agent's messages to the last" {
	echo "{\"id\":1,\"result\":\"$(printf %0300000d 0)\"}" >~/large
	run -7 --separate-stderr cowfs run --acp sh -c 'touch new; head -c -1 ~/large; exit 7' </dev/null 3>&-
	[[ $output == "$(<~/large)" ]]
	assert_contains "$stderr" '1 change'
	run -127 cowfs run --acp no-such-agent </dev/null 3>&-
}

@test "an agent that does not read is still heard" {
	script='yes "{\"id\":1,\"method\":\"x\"}" | head -5000; echo "$1"'
	run -0 --separate-stderr cowfs run -q --acp sh -c "$script" - "$UPDATE" < <(yes "$OFFER" 3>&-) 3>&-
	assert_equal "$output" "$UPDATE"
}

# bats test_tags=slow
@test "an editor that does not read is still heard, and does not hold up the end" {
	mkfifo "$BOX/unread"
	echo "{\"id\":1,\"result\":\"$(printf %0300000d 0)\"}" >~/large
	code=0
	sandboxed 'cat ~/large; read -r line; exit 3' --acp <<<"$OFFER" 1<>"$BOX/unread" 2>"$BOX/errors" ||
		code=$?
	assert_equal "$code" 3
	assert_contains "$(<"$BOX/errors")" "did not read the agent's last messages"
}

@test "an editor that goes away breaks the agent's pipe" {
	cowfs run -q --acp yes "$UPDATE" </dev/null 3>&- | head -1
	assert_equal "${PIPESTATUS[0]}" 141
}

# started COMMAND...: whether the command is filtered, and its keys, which are real on the host's network.
started() {
	ANTHROPIC_API_KEY=claude OPENAI_API_KEY=codex GEMINI_API_KEY=gemini PATH=~/bin:$PATH \
		cowfs run -q --net host "$@" <<<"$OFFER" 2>&1 >/dev/null 3>&- | grep -v '^cowfs: '
}

# bats test_tags=slow
@test "known adapters get the filter and their agent's profile unasked" {
	mkdir -p ~/bin ~/.config/cowfs
	printf '%s\n' '#!/bin/sh' 'grep -q false && printf "filtered " >&2' \
		'echo "$ANTHROPIC_API_KEY$OPENAI_API_KEY$GEMINI_API_KEY$OWN." >&2' |
		tee ~/bin/{claude-code-acp,codex-acp,gemini,opencode,npx,other} >/dev/null
	chmod +x ~/bin/*
	printf '%s\n' '[profile codex-acp]' 'env = OWN=+own' '[profile other]' 'acp = true' \
		>~/.config/cowfs/config
	assert_equal "$(started ~/bin/claude-code-acp)" 'filtered claude.'
	assert_equal "$(started codex-acp)" 'filtered codex+own.'
	assert_equal "$(started npx -y @agentclientprotocol/claude-agent-acp@latest)" 'filtered claude.'
	assert_equal "$(started npx @stranger/codex-acp@1)" 'filtered .'
	assert_equal "$(started npx @google/gemini-cli --model x --acp)" 'filtered gemini.'
	assert_contains "$(started opencode acp)" filtered
	assert_equal "$(started other)" 'filtered .'
	assert_equal "$(started gemini)" gemini.
	assert_equal "$(started claude-code-acp --version)" claude.
	refute_contains "$(started opencode run explain acp)" filtered
	printf '%s\n' '[default]' 'acp = false' >~/.config/cowfs/config
	assert_equal "$(started codex-acp)" codex.
}

@test "an integer beyond 64 bits goes on as a floating-point number" {
	agent_says '{"id":1,"result":{"a":[18446744073709551615,-20000000000000000000,9223372036854775807,"18446744073709551615"]}}'
	assert_equal "$output" '{"id":1,"result":{"a":[1.8446744073709552e19,-2e19,9223372036854775807,"18446744073709551615"]}}'
}
