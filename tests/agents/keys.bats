#!/usr/bin/env bats
# shellcheck disable=SC2154 # use_mock sets variables and arguments

load helpers

readonly KEY=sk-made-up-0123456789abcdefghijklmnopqrstuv
readonly GATEWAY=https://a.cowfs.test:8243

serve_tls() {
	local new=(req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)

	openssl "${new[@]}" -subj /CN=test -keyout "$BOX/key" -out ~/ca.crt 2>/dev/null
	openssl "${new[@]}" -subj /CN=mock -CA ~/ca.crt -CAkey "$BOX/key" -keyout - >"$BOX/mock.pem" \
		-addext subjectAltName=DNS:a.cowfs.test -addext basicConstraints=CA:FALSE 2>/dev/null
	python3 "$BATS_TEST_DIRNAME/mock_api.py" "${GATEWAY##*:}" "$BOX/requests" "$BOX/mock.pem" 2>/dev/null 3>&- &
	eventually curl -so /dev/null --cacert ~/ca.crt $GATEWAY
}

# turn_over_tls VARIABLE VARIABLE=VALUE... cowfs run ARGUMENT...: the agent saves its environment.
turn_over_tls() {
	serve_tls
	echo 'allow-net = a.cowfs.test' >>~/.config/cowfs/config
	echo 'cat /proc/[0-9]*/environ | xargs -0 -n1 >env.txt' >save.sh
	turn SSL_CERT_FILE="$HOME/ca.crt" "$1=$KEY" "${@:2}" "${arguments[@]}" 'Please run {{sh save.sh}}'
	grep -q "^\(Bearer \)\?$KEY " "$BOX/requests"
	assert_contains "$(cowfs run -q cat env.txt)" "$1=sk-cowfs"
	run -1 grep -rla "$KEY" ~
}

@test "Claude Code streams a turn over TLS with a placeholder for its key" {
	use_mock claude
	turn_over_tls ANTHROPIC_API_KEY ANTHROPIC_BASE_URL=$GATEWAY cowfs run claude
}

@test "Codex streams a turn over TLS with a placeholder, to the gateway that --secret names" {
	use_mock codex
	sed -i "s|http://[^/]*|$GATEWAY|" ~/.codex/config.toml
	arguments=(exec --sandbox danger-full-access)
	turn_over_tls OPENAI_API_KEY cowfs run --secret OPENAI_API_KEY@a.cowfs.test codex
}

@test "Gemini CLI streams a turn over TLS with a placeholder for its key" {
	use_mock gemini
	turn_over_tls GEMINI_API_KEY GOOGLE_GEMINI_BASE_URL=$GATEWAY cowfs run gemini
}

@test "opencode streams a turn over TLS with a placeholder for its key" {
	use_mock opencode
	turn_over_tls ANTHROPIC_API_KEY ANTHROPIC_BASE_URL=$GATEWAY/v1 cowfs run opencode
}
