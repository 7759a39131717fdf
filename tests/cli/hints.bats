#!/usr/bin/env bats
# After a failed command, a hint comes only if its cause was seen.

load helpers

setup() {
	require_sandbox
	require_isolation
	setup_box
}

# hints RUN-ARGUMENT...: what a run says, apart from its summary.
hints() {
	cowfs run "$@" 2>&1 | grep '^cowfs: ' | grep -v -e 'changed nothing' -e 'ran without' || true
}

@test "a failure without a sign gets no hint" {
	assert_equal "$(hints false)" ''
	assert_equal "$(hints --net none false)" ''
	assert_equal "$(hints false 'try; docker run, or apt install > /etc/hosts')" ''
	assert_equal "$(hints sh -c 'echo docker ps; cat /etc/hosts; false')" ''
}

@test "a refused connection gets the hint for localhost, if the command fails" {
	assert_contains "$(hints curl -s http://localhost:5432)" '--allow-net localhost:PORT'
	assert_equal "$(hints sh -c 'curl -s http://localhost:5432; true')" ''
	assert_equal "$(hints --net none curl -s http://localhost:5432)" 'cowfs: it had no network (--net none)'
}

@test "a browser that came too early is no sign" {
	mkfifo "$BOX/input"
	hints --publish 3000 sh -c 'read -r _; false' <"$BOX/input" >"$BOX/said" 3>&- &
	exec 5>"$BOX/input"
	eventually sh -c 'curl -s http://localhost:3000; test $? != 7'
	exec 5>&-
	wait $!
	assert_equal "$(<"$BOX/said")" ''
}

@test "a program that ignores the proxy gets the hint for that" {
	# The address is one for documentation, and the sandbox has no route.
	run hints bash -c ': <>/dev/tcp/192.0.2.1/22'
	assert_contains "$output" 'without the proxy'
	refute_contains "$output" allow-net
}

@test "apt, Docker, /etc/hosts and sudo each get their own hint" {
	local program
	mkdir ~/bin
	for program in apt-get docker sudo; do
		ln -s /bin/false ~/bin/$program
	done
	PATH=~/bin:$PATH
	assert_contains "$(hints sudo apt-get -y install jq)" 'system packages'
	assert_contains "$(hints sh -c 'cd . && docker ps')" "Docker's socket"
	assert_contains "$(hints sh -c 'echo 127.0.0.1 app >>/etc/hosts')" '/etc/hosts is read-only'
	assert_equal "$(hints sudo make)" 'cowfs: sudo works inside only with --system'
}

@test "a link out of the roots gets a hint once it was followed" {
	mkdir "$BOX/data"
	echo outside >"$BOX/data/file"
	ln -s "$BOX/data" data
	ln -s "$BOX/gone" gone
	ln -s /bin/sh shell
	assert_equal "$(hints sh -c './shell -c true; cat gone')" ''
	assert_contains "$(hints cat data/file)" "'$PWD/data' leads out"
	assert_contains "$(hints cat data/file)" "--ro $BOX/data)"
	assert_equal "$(hints --ro "$BOX/data" sh -c 'cat data/file; false')" ''
	assert_equal "$(cowfs run -q --ro "$BOX/data" cat data/file)" outside
}

@test "a known command leaves the hint for a refused connection" {
	mkdir ~/bin
	ln -s /bin/false ~/bin/docker
	PATH=~/bin:$PATH
	run hints sh -c 'docker ps; curl -s http://localhost:5432'
	assert_contains "$output" "Docker's socket"
	assert_contains "$output" 'a connection to localhost was refused'
}

@test "an unanswered query on loopback is no reason to leave the proxy" {
	run hints bash -c 'echo query >/dev/udp/127.0.0.53/53; false'
	assert_contains "$output" 'got no answer'
	refute_contains "$output" '--net host'
}
