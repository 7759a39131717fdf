#!/usr/bin/env bats
# Every server here is the test's own, and every name means loopback.

load helpers

setup() {
	require_sandbox
	require_isolation
	setup_box
	WWW=$BOX/www
	mkdir "$WWW"
	echo served >"$WWW/file"
	serve 8000
}

# serve PORT [CERTIFICATE]
serve() {
	python3 "$BATS_TEST_DIRNAME/server.py" "$1" "$WWW" "${@:2}" 2>>"$BOX/requests" 3>&- &
	eventually is_listening "$1"
}

is_listening() {
	: <>"/dev/tcp/127.0.0.1/$1"
}

configure() {
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[default]' "$@" >~/.config/cowfs/config
}

# logged TYPE: the hosts of such events.
logged() {
	cowfs log --json | python3 -c '
import json, sys
for event in json.load(sys.stdin):
    if event["type"] == sys.argv[1]:
        print(event.get("detail", event)["host"])' "$1"
}

@test "a refusal says what to ask for, and is logged once" {
	run sandboxed 'curl -s http://a.cowfs.test:8000/file; curl -sv https://a.cowfs.test:8000/ 2>&1'
	assert_contains "$output" 'cowfs: the sandbox blocked a.cowfs.test:8000'
	assert_contains "$output" '403 the sandbox blocked a.cowfs.test:8000; if you need it'
	assert_contains "$output" 'cowfs allow a.cowfs.test:8000'
	assert_equal "$(logged blocked)" a.cowfs.test:8000
	assert_equal "$(<"$BOX/requests")" ''
}

@test "an allowed host is reached through the proxy only, and on its port only" {
	serve 8001
	run sandboxed 'curl -fs http://a.cowfs.test:8000/file http://a.cowfs.test:8000/file
		curl -fs --proxytunnel http://a.cowfs.test:8000/file
		curl -fs --noproxy "*" http://a.cowfs.test:8000/file || echo direct
		curl -fs http://a.cowfs.test:8001/file || echo port' --allow-net a.cowfs.test:8000
	assert_lines "$output" served served served direct port
	assert_equal "$(logged network)" a.cowfs.test:8000
}

@test "a wildcard does not reach this machine, and deny wins" {
	run sandboxed 'curl -s http://a.cowfs.test:8000/file http://other.test:8000/file' \
		--allow-net '*.cowfs.test' --allow-net other.test --deny-net other.test
	assert_contains "$output" 'a.cowfs.test:8000, which has a local or private address'
	assert_contains "$output" 'a deny-net rule forbids it'
	assert_equal "$(<"$BOX/requests")" ''
}

@test "the log of refusals is bounded" {
	sandboxed 'curl -s "http://a.cowfs.test:[1001-1250]/" >/dev/null' --deny-net a.cowfs.test
	assert_equal "$(logged blocked | wc -l)" 200
}

@test "TLS passes through untouched" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a.cowfs.test \
		-keyout "$BOX/key" -out certificate 2>/dev/null
	cat certificate >>"$BOX/key"
	serve 8443 "$BOX/key"
	run sandboxed 'curl -fsS --cacert certificate https://a.cowfs.test:8443/file' \
		--allow-net a.cowfs.test
	assert_equal "$output" served
}

# bats test_tags=concurrent
@test "bodies arrive whole, sized or chunked, and responses stream" {
	head -c 3M /dev/urandom >data
	shell_start --allow-net a.cowfs.test
	shell 'curl -fsS --data-binary @data http://a.cowfs.test:8000/ | cmp - data'
	shell 'curl -fsS -X POST -T - http://a.cowfs.test:8000/echo <data | cmp - data'
	shell 'exec 5< <(curl -sN http://a.cowfs.test:8000/stream)'
	assert_shell 'head -n1 <&5' first
	touch "$WWW/continue"
	assert_shell 'cat <&5' second
	shell_stop
}

# bats test_tags=concurrent,slow
@test "more connections stay open at once than the usual descriptor limit allows" {
	run sandboxed 'for i in 1 2; do
			curl -s --no-progress-meter -Z --parallel-immediate --parallel-max 300 \
				$(printf "http://a.cowfs.test:8000/crowd %.0s" {1..300}) &
		done | grep -c together' --allow-net a.cowfs.test
	assert_equal "$output" 600
}

@test "bad requests and dead hosts get an answer, and the proxy goes on" {
	run sandboxed 'status() { curl -so /dev/null -w "%{http_code}\n" "$@"; }
		status -H "Big: $(printf "%070000d" 0)" http://a.cowfs.test:8000/file
		status "$http_proxy"
		status http://a.cowfs.test:8009/
		status http://a.cowfs.test:8000/file' --allow-net a.cowfs.test
	assert_lines "$output" 431 400 502 200
}

# bats test_tags=slow
@test "requests go on through the user's own proxy, whose password stays outside" {
	serve 3128
	export HTTPS_PROXY=http://me:pw@127.0.0.1:3128 http_proxy=127.0.0.1:3128 NO_PROXY=b.cowfs.test
	run sandboxed 'curl -fsS --proxytunnel http://a.cowfs.test:8000/file
		curl -fsS http://a.cowfs.test:8000/file http://b.cowfs.test:8000/file
		curl -fs http://other.test:8000/file || echo refused
		env | grep -c me:pw' --allow-net a.cowfs.test --allow-net b.cowfs.test
	assert_lines "$output" served "from the company's proxy" served refused 0
	assert_contains "$(<"$BOX/requests")" 'login: Basic bWU6cHc='
}

# bats test_tags=concurrent,slow
@test "allow and allow --remove take effect in a running sandbox" {
	local url
	shell_start
	for url in a.cowfs.test:8000 localhost:8000; do
		run ! shell "curl -fs http://$url/file"
		cowfs allow "$url"
		eventually assert_shell "curl -fs http://$url/file" served
		cowfs allow --remove "$url"
		run ! shell "curl -fs http://$url/file"
	done
	shell_stop
}

@test "localhost:PORT connects that port and no other" {
	serve 8001
	run sandboxed 'curl -fs http://localhost:8000/file http://127.0.0.1:8000/file
		curl -fs http://localhost:8001/file || echo direct
		curl -fs --noproxy "" http://localhost:8001/file || echo proxied' --allow-net localhost:8000
	assert_lines "$output" served served direct proxied
}

# bats test_tags=root
@test "a published port reaches a server inside, while the run lasts" {
	shell_start --publish 3000
	shell 'python3 -m http.server -b 127.0.0.1 3000 >/dev/null 2>&1 &'
	eventually curl -fso "$BOX/got" http://localhost:3000/notes.txt
	assert_file "$BOX/got" notes
	shell_stop
	run ! is_listening 3000
}

@test "a taken port stops --publish, but only warns when the config names it" {
	run -125 sandboxed true --publish 8000
	assert_contains "$output" 'cannot publish port 8000'
	run -125 sandboxed true --publish 3000 --allow-net localhost:3000
	configure 'publish = 8000'
	run -0 cowfs run true
	assert_contains "$output" 'port 8000 is not published'
}

@test "none has only its own loopback, and host has everything" {
	local get='echo "${http_proxy:-direct}"; curl -fs http://localhost:8000/file || echo refused'
	assert_lines "$(sandboxed "$get" --net none --allow-net localhost:8000)" direct refused
	assert_lines "$(sandboxed "$get" --net host)" direct served
}

@test "Maven and Gradle are told of the proxy after the user's own options" {
	export MAVEN_OPTS=-Xmx1g
	run sandboxed 'echo "$MAVEN_OPTS"; echo "$GRADLE_OPTS"; echo "${JAVA_TOOL_OPTIONS-unset}"'
	assert_contains "${lines[0]}" '-Xmx1g -Dhttp.proxyHost=127.0.0.1'
	assert_contains "${lines[1]}" -Dhttps.proxyPort=28417
	assert_equal "${lines[2]}" "${JAVA_TOOL_OPTIONS-unset}"
	assert_equal "$(sandboxed 'echo "$MAVEN_OPTS"' --net host)" -Xmx1g
}

@test "git clones through the proxy" {
	git clone --quiet --bare . "$WWW/repo.git"
	git -C "$WWW/repo.git" update-server-info
	run sandboxed 'git clone -q http://a.cowfs.test:8000/repo.git /tmp/c; cat /tmp/c/notes.txt' \
		--allow-net a.cowfs.test:8000
	assert_equal "$output" notes
}

# bats test_tags=slow
@test "npm installs from the registry it is set to, and asking it changes nothing in home" {
	require_program npm
	mkdir "$BOX/package"
	echo '{"name": "tiny", "version": "1.0.0"}' >"$BOX/package/package.json"
	tar -C "$BOX" -czf "$WWW/tiny.tgz" package
	cat >"$WWW/tiny" <<-END
		{"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "tiny",
		"version": "1.0.0", "dist": {"tarball": "http://a.cowfs.test:8000/tiny.tgz"}}}}
	END
	printf '%s\n' registry=http://a.cowfs.test:8000/ audit=false update-notifier=false >~/.npmrc
	sandboxed 'npm install --silent tiny; test -f node_modules/tiny/package.json'
	assert_missing ~/.npm
	assert_contains "$(cowfs policy)" a.cowfs.test:8000
	configure 'default-hosts = false'
	run ! sandboxed 'curl -fs http://a.cowfs.test:8000/file'
}

@test "a hidden .npmrc still gives npm its registries, and nothing else" {
	local show='cat "${npm_config_userconfig:-/dev/null}"; test ! -e ~/.npmrc'
	printf '%s\n' registry=http://a.cowfs.test:8000/ '@corp:registry = https://b.cowfs.test/npm' \
		@other:registry=https://me:pw@other.test/ //b.cowfs.test/:_authToken=made-up >~/.npmrc
	assert_lines "$(sandboxed "$show")" registry=http://a.cowfs.test:8000/ \
		'@corp:registry = https://b.cowfs.test/npm'
	assert_equal "$(sandboxed "$show" --hide ~/.npmrc)" ''
}

# bats test_tags=slow
@test "pip installs from the index it is set to, also one on loopback" {
	local host info=tiny-1.0.dist-info
	require_program pip3
	mkdir -p "$WWW/tiny" "$BOX/$info" ~/.config/pip
	printf '%s\n' 'Metadata-Version: 2.1' 'Name: tiny' 'Version: 1.0' >"$BOX/$info/METADATA"
	printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' >"$BOX/$info/WHEEL"
	touch "$BOX/$info/RECORD"
	python3 -m zipfile -c "$WWW/tiny/tiny-1.0-py3-none-any.whl" "$BOX/$info"
	for host in a.cowfs.test localhost; do
		printf '%s\n' '[global]' "index-url = http://$host:8000/" "trusted-host = $host" \
			'disable-pip-version-check = true' >~/.config/pip/pip.conf
		sandboxed "pip3 install -q --no-cache-dir --target /tmp/$host tiny; test -d /tmp/$host/$info"
	done
}
