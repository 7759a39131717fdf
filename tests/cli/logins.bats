#!/usr/bin/env bats
# Logins that are no files.

load helpers

# start PROFILE [VARIABLE=VALUE...]: prints what a run with that profile says.
start() {
	env "${@:2}" cowfs run --quiet --profile "$1" true 2>&1 3>&-
}

@test "a run says what to do if Gemini CLI's login is in the keyring" {
	mkdir ~/.gemini
	echo '{"security": {"auth": {"selectedType": "oauth-personal"}}}' >~/.gemini/settings.json
	assert_equal "$(start gemini)" ''
	assert_contains "$(start gemini GEMINI_FORCE_ENCRYPTED_FILE_STORAGE=true)" keyring

	sed -i s/oauth-personal/gemini-api-key/ ~/.gemini/settings.json
	assert_contains "$(start gemini)" "'GEMINI_FORCE_FILE_STORAGE=true gemini'"
	assert_equal "$(start claude)$(start gemini GEMINI_API_KEY=made-up)" ''
	echo made-up >~/.gemini/gemini-credentials.json
	assert_equal "$(start gemini)" ''
}

@test "a run says what to do if Copilot's login is in the keyring" {
	local user='"loggedInUsers": [{"host": "https://github.com", "login": "me"}]'

	assert_equal "$(start copilot)" ''
	mkdir ~/.copilot
	printf '// A comment\n{%s}' "$user" >~/.copilot/config.json
	assert_contains "$(start copilot)" 'copilot login --device-code'
	assert_equal "$(start copilot COPILOT_GITHUB_TOKEN=made-up)" ''
	echo "{$user, \"copilotTokens\": {\"https://github.com:me\": \"made-up\"}}" >~/.copilot/config.json
	assert_equal "$(start copilot)" ''
}

@test "opencode may reach the hosts of its subscriptions" {
	run -0 cowfs policy --profile opencode
	assert_contains "$output" auth.openai.com
	assert_contains "$output" chatgpt.com
	assert_contains "$output" api.githubcopilot.com
}

@test "Gemini CLI's settings are looked for in GEMINI_CLI_HOME" {
	mkdir -p ~/other/.gemini
	echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' >~/other/.gemini/settings.json
	assert_contains "$(start gemini GEMINI_CLI_HOME="$HOME/other")" keyring
}
