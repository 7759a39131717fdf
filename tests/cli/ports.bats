#!/usr/bin/env bats
# Servers inside a sandbox: publishing them, and reaching them from inside.

load helpers

setup() {
	require_sandbox
	require_isolation
	setup_box
}

# listen ADDRESS PORT: serves the working directory, and returns once it does.
listen() {
	python3 -m http.server -b "$1" "$2" >/dev/null 2>&1 3>&- &
	until (: <>"/dev/tcp/$1/$2") 2>/dev/null; do sleep 0.02; done
}
export -f listen

fetch() {
	curl -fs -m 10 "http://localhost:$1/notes.txt"
}

# other_run SCRIPT [RUN-OPTION...]: runs the script and stays. $OTHER_PID is the cowfs process.
other_run() {
	cowfs run -q "${@:2}" -- bash -c "$1; echo ready; exec sleep 60" >"$BOX/other" 3>&- &
	OTHER_PID=$!
	eventually grep -q ready "$BOX/other"
}

@test "publish lists, opens and closes the ports of a run in progress" {
	shell_start
	assert_lines "$(cowfs publish)" "Run $SHELL_PID: bash" '  Nothing listens, and nothing is published.'
	shell 'listen 127.0.0.2 3000'
	assert_contains "$(cowfs publish)" '3000   listens, not published'
	assert_contains "$(cowfs status)" "port 3000, inside only: 'cowfs publish 3000'"

	cowfs publish 3001:3000 3002
	cowfs publish 3001:3000
	assert_equal "$(fetch 3001)" notes
	assert_lines "$(cowfs publish)" "Run $SHELL_PID: bash" \
		'  3000   listens, published at localhost:3001' \
		'  3002   nothing listens yet, published at localhost:3002'
	refute_contains "$(cowfs status)" 'inside only'

	cowfs publish --remove 3000
	run -7 fetch 3001
	run -1 cowfs publish --remove 3001
	assert_contains "$output" 'it is not published'
	cowfs publish 3001:3000
	assert_equal "$(fetch 3001)" notes
	shell_stop
	run -7 fetch 3001
}

@test "attempts listen on one port, and one reaches the other through its published port" {
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[default]' 'publish = 3001:3000' >~/.config/cowfs/config
	other_run 'echo first >notes.txt; listen 127.0.0.1 3000' -w first
	rm ~/.config/cowfs/config
	shell_start --publish 3002:3000 --allow-net localhost:3001
	shell 'listen 127.0.0.1 3000'
	assert_lines "$(fetch 3001 && fetch 3002)" first notes
	assert_shell 'curl -fs http://localhost:3001/notes.txt' first
	shell_stop
}

@test "of several runs, publish takes the one that listens, or the one that is named" {
	shell_start
	other_run 'listen 127.0.0.1 3000'
	cowfs publish 3000
	assert_equal "$(fetch 3000)" notes
	run -1 cowfs publish 3001
	assert_contains "$output" '2 runs are in progress, and none listens'
	cowfs publish --run "$SHELL_PID" 3001
	assert_contains "$(cowfs publish --run "$SHELL_PID")" 3001
	refute_contains "$(cowfs publish --run "$OTHER_PID")" 3001

	kill -KILL "$OTHER_PID"
	wait "$OTHER_PID" || true
	cowfs publish 3002
	assert_lines "$(printf '%s\n' "$XDG_RUNTIME_DIR"/cowfs/*.socket.* | sed 's/.*\.//')" "$SHELL_PID"
	shell_stop
}

@test "publish says why it cannot" {
	local bad
	for bad in 0 1: :1 1:2:3 70000 web; do
		run -2 cowfs publish "$bad"
		assert_contains "$output" 'is not a port'
	done
	run -1 cowfs publish 3000
	assert_contains "$output" 'no run is in progress'
	other_run true --net host
	run -1 cowfs publish 3000
	assert_contains "$output" 'the run has --net host'

	listen ::1 3000
	shell_start --allow-net localhost:5432
	run -1 cowfs publish 3000
	assert_contains "$output" 'already in use'
	assert_contains "$output" 3001:3000
	run -1 cowfs publish 3001:5432
	assert_contains "$output" 'it also leads out'
	run -1 cowfs publish "$(shell 'echo "${http_proxy##*:}"')"
	assert_contains "$output" "the sandbox's proxy"

	kill -STOP "$SHELL_PID"
	eventually grep -q '^State:.T' "/proc/$SHELL_PID/status"
	run -1 cowfs publish 3001
	kill -CONT "$SHELL_PID"
	assert_contains "$output" suspended
	shell_stop
}

@test "the sandbox cannot publish" {
	local socket
	shell_start
	run -1 shell 'cowfs publish 3000'
	assert_contains "$output" 'Ask the user'
	socket=$(echo "$XDG_RUNTIME_DIR"/cowfs/*.socket."$SHELL_PID")
	test -S "$socket"
	shell "test ! -e '$socket'"
	run -7 fetch 3000
	shell_stop
}

# bats test_tags=slow
@test "the summary names a server that was not published, also one that has ended" {
	run -0 cowfs run --publish 3001 --allow-net localhost:5432 bash -c \
		'listen 127.0.0.1 3001; listen 127.0.0.1 40000; listen ::1 3000'
	assert_contains "$output" 'listened on port 3000, inside only (to reach it: --publish 3000)'
	run -0 cowfs run bash -c 'listen 127.0.0.1 3000; sleep 2.5; kill $!; wait'
	assert_contains "$output" 'port 3000'
	refute_contains "$(cowfs run true 2>&1)" publish
}

@test "every name of loopback is the sandbox's own, with or without the proxy" {
	mkdir "$BOX/outer"
	echo outer >"$BOX/outer/notes.txt"
	(cd "$BOX/outer" && listen 127.0.0.3 3000)
	run sandboxed 'listen 127.0.0.3 3000; listen ::1 3001
		for host in 127.0.0.3:3000 app.localhost:3001 "[::]:3001"; do
			curl -fsS "http://$host/notes.txt"
			curl -fsS --noproxy "" --proxytunnel "http://$host/notes.txt"
		done
		curl -s --noproxy "" http://app.localhost:3002/' --allow-net '*'
	assert_lines "$output" notes notes notes notes notes notes \
		'cowfs: cannot connect to app.localhost:3002 inside the sandbox: Connection refused' \
		'if the server is outside, ask the user to run there: cowfs allow app.localhost:3002'
	assert_equal "$(sandboxed 'curl -fs http://127.0.0.3:3000/notes.txt' --allow-net 127.0.0.3:3000)" outer
}

@test "a port that was allowed while it was published leads out once it is removed" {
	other_run 'listen 127.0.0.1 3000' -w first --publish 3000
	shell_start --publish 3001:3000
	cowfs allow localhost:3000 localhost:3002
	eventually shell '(: <>/dev/tcp/127.0.0.1/3002)'
	cowfs publish --remove 3001
	assert_shell 'curl -fs http://localhost:3000/notes.txt' notes
	shell_stop
}
