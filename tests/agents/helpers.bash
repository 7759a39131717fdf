# shellcheck shell=bash disable=SC2154 # bats sets $output
# The real agents, with made-up keys, against mock_api.py. ./run starts the tests.

load ../cli/helpers

readonly PORT=8200

setup() {
	require_sandbox
	require_isolation
	setup_box
	python3 "$BATS_TEST_DIRNAME/mock_api.py" $PORT "$BOX/requests" 2>/dev/null 3>&- &
	eventually curl -so /dev/null http://127.0.0.1:$PORT/

	# The agents' own hosts are denied, so that the proxy does not even look them up.
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[default]' "ro = $AGENTS" "allow-net = localhost:$PORT" 'default-hosts = false' \
		'deny-net = *.com' 'deny-net = *.ai' 'deny-net = *.dev' >~/.config/cowfs/config
}

# turn VARIABLE=VALUE... cowfs run AGENT...
turn() {
	run -0 env -i HOME="$HOME" XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" BOX="$BOX" \
		PATH="$AGENTS/node_modules/.bin:$PATH" "$@" </dev/null 3>&-
	assert_contains "$output" 'The edit is done.'
}

# use_mock AGENT: points the agent at the mock. Sets variables to what it needs in its environment,
# and arguments to those with which it acts on the prompt that follows them, without asking.
# shellcheck disable=SC2034
use_mock() {
	local url=http://127.0.0.1:$PORT

	case $1 in
	claude)
		variables=(ANTHROPIC_API_KEY=made-up "ANTHROPIC_BASE_URL=$url")
		arguments=(--dangerously-skip-permissions --print)
		;;
	codex)
		variables=(OPENAI_API_KEY=made-up)
		arguments=(exec --sandbox workspace-write)
		mkdir -p ~/.codex
		printf '%s\n' 'model = "mock"' 'model_provider = "mock"' '[model_providers.mock]' \
			'name = "mock"' "base_url = \"$url/v1\"" 'env_key = "OPENAI_API_KEY"' \
			>~/.codex/config.toml
		;;
	gemini)
		variables=(GEMINI_API_KEY=made-up "GOOGLE_GEMINI_BASE_URL=$url")
		arguments=(--skip-trust --yolo --model gemini-2.5-flash --prompt)
		mkdir -p ~/.gemini
		echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}}' >~/.gemini/settings.json
		;;
	opencode)
		variables=(ANTHROPIC_API_KEY=made-up "ANTHROPIC_BASE_URL=$url/v1")
		arguments=(run --model anthropic/claude-sonnet-4-5)
		;;
	esac
}
