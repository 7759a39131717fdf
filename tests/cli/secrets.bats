#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # the sandbox expands the scripts
# The secret proxy. Every server here is the test's own, and every name means loopback.

load helpers

readonly VALUE=ghp_madeUp0123456789madeUp0123456789
readonly API=https://a.cowfs.test:8443
readonly RULE=(--secret API_TOKEN@a.cowfs.test:8443)
readonly ASK='curl -sS -H "Authorization: Bearer $API_TOKEN"'

setup() {
	require_sandbox
	require_isolation
	setup_box
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-keyout "$BOX/key" -out "$BOX/ca.crt" 2>/dev/null -addext \
		subjectAltName=DNS:a.cowfs.test,DNS:b.cowfs.test,DNS:github.com,DNS:api.github.com,IP:127.0.0.1
	cat "$BOX/key" "$BOX/ca.crt" >"$BOX/server.pem"
	touch "$BOX/seen"
	python3 "$BATS_TEST_DIRNAME/api_server.py" "$BOX" 2>/dev/null 3>&- &
	eventually bash -c ': <>/dev/tcp/127.0.0.1/8080'
	export SSL_CERT_FILE=$BOX/server.pem API_TOKEN=$VALUE
	configure
}

configure() {
	mkdir -p ~/.config/cowfs
	printf '%s\n' 'default-hosts = false' "$@" >~/.config/cowfs/config
}

# assert_seen LINE...: the requests since the last call, with words for the value and the placeholder.
assert_seen() {
	assert_lines "$(sed "s/$VALUE/VALUE/g; s/ghp_cowfs[0-9a-f]*/INSIDE/g" "$BOX/seen")" "$@"
	: >"$BOX/seen"
}

@test "curl, wget, Python and Node send the value, and no place inside or in the store has it" {
	require_program wget node
	cat >get.js <<-'END'
		const headers = { authorization: process.env.API_TOKEN }, host = 'a.cowfs.test';
		const { hostname, port } = new URL(process.env.https_proxy);
		require('http').request({ hostname, port, method: 'CONNECT', path: host + ':8443' })
			.on('connect', (_, socket) => require('https').get(process.argv[2], {
				headers, createConnection: () => require('tls').connect({ socket, servername: host }),
			}, (response) => response.pipe(process.stdout))).end();
	END
	cat >get.py <<-'END'
		import os, ssl, sys, urllib.request as u
		context = ssl.create_default_context()
		context.verify_flags |= ssl.VERIFY_X509_STRICT
		request = u.Request(sys.argv[1], headers={"X-Api-Key": os.environ["API_TOKEN"]})
		print(u.urlopen(request, context=context).read().decode(), end="")
	END
	COPY="a $VALUE b" run -0 cowfs run "${RULE[@]}" bash -ec "$ASK $API/1 $API/2
		curl -sS -u me:\$API_TOKEN $API/basic
		wget -qO- --header \"Authorization: \$API_TOKEN\" $API/wget
		python3 get.py $API/python
		node get.js $API/node
		env | tee env.txt
		cat /proc/[0-9]*/{environ,cmdline} | tr '\\0' '\\n'
		grep -rhsa 'ghp_[m]\\|PRIVATE [K]EY' /run/cowfs/*.pem /run/user /tmp ~ || true" 3>&-
	assert_seen 'GET /1 Bearer VALUE' 'GET /2 Bearer VALUE' 'GET /basic me:VALUE' 'GET /wget VALUE' \
		'GET /python X-Api-Key=VALUE' 'GET /node VALUE'
	assert_contains "$output" 'COPY=a ghp_cowfs'
	refute_contains "$output$(cowfs log --json; cowfs diff; cowfs policy "${RULE[@]}")" "$VALUE"
	refute_contains "$output" 'PRIVATE KEY'
	run -1 grep -rla "$VALUE" ~ "$XDG_RUNTIME_DIR"
	assert_contains "$(cowfs log)" 'API_TOKEN at a.cowfs.test:8443; 6 uses'
	assert_equal "$(box_program cowfs-secrets)" ''
}

@test "the value goes only to its host, in a credential header, over verified TLS" {
	run -0 sandboxed "$ASK -H \"X-Other: \$API_TOKEN\" -d \$API_TOKEN $API/\$API_TOKEN
		$ASK https://b.cowfs.test:8443/other
		$ASK http://a.cowfs.test:8080/plain
		$ASK --proxytunnel http://a.cowfs.test:8080/tunnelled
		$ASK -H 'Host: b.cowfs.test' $API/host
		$ASK -k --connect-to ::a.cowfs.test:8443 -H 'Host: a.cowfs.test' https://b.cowfs.test/name
		$ASK -X TRACE $API/trace
		$ASK https://other.test:8443/unverified" \
		--secret API_TOKEN@a.cowfs.test --secret API_TOKEN@other.test --allow-net b.cowfs.test
	assert_seen 'POST /INSIDE Bearer VALUE X-Other=INSIDE INSIDE' 'GET /other Bearer INSIDE' \
		'GET /plain Bearer INSIDE' 'GET /tunnelled Bearer INSIDE'
	assert_contains "$output" 'the Host header does not name a.cowfs.test'
	assert_contains "$output" 'the name in TLS is not a.cowfs.test'
	assert_contains "$output" 'cannot verify other.test, so it gets no request: hostname mismatch'
	assert_contains "$(cowfs log)" 'API_TOKEN at a.cowfs.test; 1 use; 3 refusals'

	SSL_CERT_FILE='' run -0 sandboxed "$ASK -k $API/" "${RULE[@]}"
	assert_contains "$output" 'cannot verify a.cowfs.test'
	assert_seen
}

@test "a port on loopback gets the value with TLS or without" {
	sandboxed "$ASK http://localhost:8080/direct https://127.0.0.1:8443/tls
		$ASK --noproxy '' -d body http://127.0.0.1:8080/proxied" \
		--secret API_TOKEN@localhost:8080 --secret API_TOKEN@127.0.0.1:8443
	assert_seen 'GET /direct Bearer VALUE' 'GET /tls Bearer VALUE' 'POST /proxied Bearer VALUE body'
}

@test "events arrive as they come, large bodies whole, and a WebSocket is relayed" {
	head -c 5000000 /dev/urandom >large
	cat >talk.py <<-'END'
		import http.client, os
		for path, more in ("/events", {}), ("/socket", {"Upgrade": "websocket"}):
		    client = http.client.HTTPSConnection(os.environ["https_proxy"][7:], timeout=20)
		    client.set_tunnel("a.cowfs.test", 8443)
		    client.request("GET", path, headers={"Authorization": os.environ["API_TOKEN"]} | more)
		    answer = client.sock.makefile("rb")
		    while answer.readline().strip():
		        pass
		    client.sock.sendall(b"\x81frame\n" if more else b"")
		    print(answer.readline()[-6:].decode(), end="")
	END
	run -0 sandboxed "python3 talk.py
		$ASK --data-binary @large $API/echo | cmp - large
		$ASK -X POST -T - $API/echo <large | cmp - large" "${RULE[@]}"
	assert_lines "$output" first frame
	assert_equal "$(grep -ac "$VALUE" "$BOX/seen")" 4
}

@test "a section's secret comes from a command or a hidden file, in its own header" {
	echo "$VALUE" >~/token
	configure 'secret = ONE' '[secret ONE]' 'host = a.cowfs.test:8443' 'command = cat token' \
		'read-only = true' '[secret TWO]' 'host = a.cowfs.test:8443' 'file = ~/token' 'header = X-Own'
	run -0 sandboxed "test ! -e ~/token
		curl -sS -H \"Authorization: \$ONE\" $API/read --next -X DELETE -H \"Authorization: \$ONE\" $API/
		curl -sS -X DELETE -H \"Authorization: \$TWO\" -H \"X-Own: \$TWO\" $API/own" --secret TWO
	assert_contains "$output" 'the secret ONE is read-only'
	assert_seen 'GET /read VALUE' 'DELETE /own INSIDE X-Own=VALUE'
	assert_contains "$(cowfs policy)" ': a read-only placeholder for a.cowfs.test:8443'
	assert_contains "$(sandboxed 'echo $ONE' --net none)" ghp_cowfs
	assert_equal "$(ONE=outer sandboxed 'echo $ONE' --env ONE)" outer
}

# bats test_tags=slow
@test "with the built-in GH_TOKEN, gh reads and git clones, and neither writes" {
	require_program gh
	git clone -q --bare . "$BOX/repo.git"
	mkdir ~/.config/gh
	printf 'github.com:\n  oauth_token: %s\n' "$VALUE" >~/.config/gh/hosts.yml

	# Exact names behind an upstream proxy are not looked up.
	https_proxy=http://127.0.0.1:8081 GH_NO_UPDATE_NOTIFIER=1 run -0 sandboxed '
		gh pr view 7 --repo owner/repo --json title
		gh api graphql -f query="mutation { a }" || gh api -X DELETE repos/owner/repo || true
		git clone -q https://github.com/repo.git /tmp/clone
		cat /tmp/clone/notes.txt
		git -C /tmp/clone push -q origin main:pushed || echo not pushed' \
		--secret GH_TOKEN --allow-net api.github.com --allow-net github.com
	assert_contains "$output" 'A private title'
	assert_contains "$output" 'the secret GH_TOKEN is read-only'
	assert_contains "$output" notes
	assert_contains "$output" 'not pushed'
	assert_contains "$(<"$BOX/seen")" "POST /graphql token $VALUE"
	assert_contains "$(<"$BOX/seen")" "POST /repo.git/git-upload-pack x-access-token:$VALUE"
	run -1 grep -E 'mutation|DELETE|POST.*receive-pack' "$BOX/seen"
}

# assert_refused MESSAGE RUN-OPTION...
assert_refused() {
	run cowfs run "${@:2}" touch ran 3>&-
	assert_contains "$output" "$1"
	refute_contains "$output" "$VALUE"
	((status == 2 || status == 125))
}

@test "bad input is refused before the run starts" {
	assert_refused 'the secret NONE: it has no value' --secret NONE@a.cowfs.test
	assert_refused 'the secret NONE has no host' --secret NONE
	assert_refused 'is a wildcard' --secret 'API_TOKEN@*.cowfs.test'
	assert_refused 'needs the name of a variable' --secret "API_TOKEN=$VALUE@a.cowfs.test"
	assert_refused 'with --net host' "${RULE[@]}" --net host
	assert_refused 'both --secret and --env' "${RULE[@]}" --env API_TOKEN
	API_TOKEN=$'a\r\nb' assert_refused 'must be one line' "${RULE[@]}"
	configure '[secret A]' 'host = a.cowfs.test' 'command = echo locked >&2 && exit 3' \
		'[secret B]' 'host = a.cowfs.test' 'file = ~/missing'
	assert_refused 'its command failed with status 3: locked' --secret A
	assert_refused "cannot read '$HOME/missing'" --secret B
	printf '[secret C]\nhost = a.cowfs.test\n' >.cowfs
	assert_refused 'can only tighten'
	echo 'secret = API_TOKEN@a.cowfs.test' >.cowfs
	assert_refused 'can only tighten'
	rm .cowfs
	refute_contains "$(cowfs log)" 'touch ran'
}

@test "a profile's key is a placeholder, the same in each run, and reaches the gateway" {
	export ANTHROPIC_API_KEY=$VALUE ANTHROPIC_BASE_URL=$API
	script='curl -sS -o /dev/null -H "X-Api-Key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1
		echo $ANTHROPIC_API_KEY'
	first=$(sandboxed "$script" --profile claude --allow-net a.cowfs.test)
	assert_equal "${first:0:9} ${#first}" "ghp_cowfs ${#VALUE}"
	assert_equal "$(ANTHROPIC_BASE_URL=http://127.0.0.1:8080 sandboxed "$script" --profile claude \
		--allow-net localhost:8080)" "$first"
	assert_seen 'GET /v1 X-Api-Key=VALUE' 'GET /v1 X-Api-Key=VALUE'
	assert_contains "$(cowfs policy --profile claude)" \
		'secret ANTHROPIC_API_KEY  (profile claude: a placeholder for api.anthropic.com, a.cowfs.test:8443)'
}

# assert_real REASON RUN-OPTION...
assert_real() {
	assert_equal "$(sandboxed 'echo $ANTHROPIC_API_KEY' --profile claude "${@:2}")" "$VALUE"
	assert_contains "$(cowfs policy --profile claude "${@:2}")" "the real value is inside, since $1"
}

@test "no file of a project makes a profile's key real" {
	export ANTHROPIC_API_KEY=$VALUE
	echo 'net = none' >.cowfs
	echo "ANTHROPIC_BASE_URL=$API" >.env
	run -0 sandboxed 'echo $ANTHROPIC_API_KEY' --profile claude
	assert_contains "$output" ghp_cowfs
	refute_contains "$output" gateway
	run -0 sandboxed true --profile claude --show .env
	assert_contains "$output" ".env' names a gateway"
	rm .cowfs
	mkdir .claude
	echo "{\"env\": {\"ANTHROPIC_BASE_URL\": \"$API\"}}" >.claude/settings.json
	run -0 sandboxed 'echo $ANTHROPIC_API_KEY' --profile claude
	assert_contains "$output" ghp_cowfs
	assert_contains "$output" '--secret ANTHROPIC_API_KEY@HOST, or --env ANTHROPIC_API_KEY'
}

@test "a gateway is verified with the authority that --env gives the agent" {
	unset SSL_CERT_FILE
	export ANTHROPIC_API_KEY=$VALUE ANTHROPIC_BASE_URL=$API
	for variable in SSL_CERT_FILE NODE_EXTRA_CA_CERTS; do
		sandboxed 'curl -sS -H "X-Api-Key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1' \
			--profile claude --allow-net a.cowfs.test --env "$variable=$BOX/ca.crt"
		assert_seen 'GET /v1 X-Api-Key=VALUE'
	done
}

@test "GH_TOKEN stays read-only at a host of its own, unless a section defines it" {
	assert_contains "$(cowfs policy --secret GH_TOKEN@a.cowfs.test)" 'a read-only placeholder'
	configure '[secret GH_TOKEN]' 'read-only = false'
	assert_contains "$(cowfs policy --secret GH_TOKEN@a.cowfs.test)" ': a placeholder'
}

log_has() {
	cowfs log --json | grep -q "$1"
}

# bats test_tags=slow
@test "the log has the uses of an open connection, and says once that cowfs-secrets has died" {
	mkfifo "$BOX/go"
	exec 4<>"$BOX/go"
	cowfs run --secret API_TOKEN@localhost:8080 bash -c 'exec 5<>/dev/tcp/127.0.0.1/8080
		printf "GET / HTTP/1.1\r\nHost: localhost:8080\r\nAuthorization: $API_TOKEN\r\n\r\n" >&5
		read -rt 60; curl -s localhost:8080 localhost:8080; true' <&4 3>&- &
	local runner=$!
	eventually log_has '"uses": *1'
	kill -KILL "$(box_program cowfs-secrets)"
	eventually bash -c "! ls /proc/$(box_program cowfs-secrets)/fd/3"
	echo >&4
	wait "$runner"
	assert_equal "$(cowfs log --json | grep -o 'cannot reach cowfs-secrets')" 'cannot reach cowfs-secrets'
}

# bats test_tags=slow
@test "a profile's key stays real where no swap is possible, and policy says why" {
	export ANTHROPIC_API_KEY=$VALUE
	assert_real '--env passes it' --env ANTHROPIC_API_KEY
	assert_real 'the network is not filtered' --net host
	assert_real 'ANTHROPIC_BASE_URL is plain HTTP' --env ANTHROPIC_BASE_URL=http://a.cowfs.test:8080
	assert_real 'ANTHROPIC_BASE_URL names a port inside' --env ANTHROPIC_BASE_URL=http://localhost:8080
	run -0 cowfs run --profile claude true --database-url DATABASE_URL=http://a 3>&-
	refute_contains "$output" 'the real'
	mkdir -p ~/.claude
	echo '{"env": {"SUPABASE_URL": "a"}}' >~/.claude/settings.json
	assert_contains "$(cowfs policy --profile claude)" 'a placeholder for api.anthropic.com'
	echo "{\"env\": {\"ANTHROPIC_BASE_URL\": \"$API\"}}" >~/.claude/settings.json
	assert_real "'$HOME/.claude/settings.json' names a gateway"
	rm ~/.claude/settings.json
	run -0 cowfs run --profile claude true --openai-api-base "$API" 3>&-
	assert_contains "$output" 'the sandbox gets the real ANTHROPIC_API_KEY'
}

@test "a secret takes its value from the nearest masked file, whose placeholder works" {
	unset API_TOKEN
	echo API_TOKEN=further-away >.env
	printf 'export API_TOKEN="%s"\nPORT=3000\n' "$VALUE" >src/.env
	cd src
	sandboxed "unset API_TOKEN; . ./.env; $ASK $API/a" --mask .env "${RULE[@]}"
	assert_contains "$(<"$BOX/seen")" "Bearer $VALUE"
	run -125 sandboxed true --mask .env --secret PORT@a.cowfs.test:8443
}
