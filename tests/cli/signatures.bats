#!/usr/bin/env bats
# --ssh, with a real sshd and ssh-agent of the test's own.

load helpers
load ssh
load watch

setup() {
	require_sandbox
	setup_box
	ssh_start
	# This names a file that is hidden inside.
	git config --global --unset core.sshCommand
	unset SSH_ASKPASS SSH_ASKPASS_REQUIRE
}

teardown() {
	ssh_stop
	teardown_box
}

# askpass STATUS: makes SSH_ASKPASS a program that notes each question in $BOX/asked.
askpass() {
	printf '#!/bin/sh\necho "$SSH_ASKPASS_PROMPT $1" >>"%s"\nexit %d\n' "$BOX/asked" "$1" \
		>"$BOX/askpass"
	chmod +x "$BOX/askpass"
	export SSH_ASKPASS=$BOX/askpass
}

key_text() {
	echo "with key test-key ($(ssh-keygen -lf "$BOX/sshd/key.pub" | cut -d' ' -f2))"
}

# bats test_tags=slow
@test "each push is confirmed in the watch, which names key, user and host" {
	git init --quiet --bare "$BOX/origin.git"
	git remote add origin "ssh://a.cowfs.test:2222$BOX/origin.git"
	askpass 0
	watch_start
	shell_start --ssh a.cowfs.test:2222 --allow-fetch
	answer 1 a
	shell 'git push --quiet origin main:one'
	watch_has "log in as '$(id -un)' to a.cowfs.test:2222 $(key_text)?"
	answer 2 n
	run -128 shell 'git push --quiet origin main:two'
	assert_equal "$(git -C "$BOX/origin.git" branch --format='%(refname:short)')" one
	assert_missing "$BOX/asked"
	assert_contains "$(cowfs log)" "$(key_text); allowed"
	watch_shows 'refused: you said no'
}

# bats test_tags=slow
@test "without a watch SSH_ASKPASS decides, and without that it is refused" {
	run -255 sandboxed 'ssh a.cowfs.test true' --ssh a.cowfs.test
	assert_contains "$output" 'refused 1 SSH signature: there was nobody to ask'
	askpass 1
	run -255 sandboxed 'ssh a.cowfs.test true' --ssh a.cowfs.test
	refute_contains "$(<"$BOX/sshd/log")" 'Accepted publickey'
	askpass 0
	assert_equal "$(sandboxed 'ssh a.cowfs.test echo in' --ssh a.cowfs.test --net host)" in
	assert_contains "$(<"$BOX/asked")" "confirm cowfs: let the sandbox log in as '$(id -un)' to a."
}

# bats test_tags=slow
@test "an alias and a hashed known_hosts work from the config, and other hosts stay blocked" {
	printf 'Host work\n\tHostName a.cowfs.test\n' >>~/.ssh/config
	ssh-keygen -q -H -f ~/.ssh/known_hosts >/dev/null 2>&1
	mkdir -p ~/.config/cowfs
	printf '[default]\nssh = work\n' >~/.config/cowfs/config
	askpass 0
	assert_equal "$(sandboxed 'ssh work echo in')" in
	run -255 sandboxed 'ssh -p 2222 b.cowfs.test true'
	assert_contains "$output" 'cowfs: the sandbox blocked b.cowfs.test:2222'
	run -255 sandboxed 'ssh work true' --deny-net a.cowfs.test
	assert_contains "$output" 'a deny-net rule forbids it'
	assert_contains "$(cowfs policy)" work
}

@test "ssh has its settings under --system too" {
	askpass 0
	assert_equal "$(sandboxed 'ssh a.cowfs.test echo in' --ssh a.cowfs.test --system)" in
}

@test "a login to a server with another key is refused without a question" {
	ssh-keygen -q -t ed25519 -N '' -f "$BOX/other"
	echo "[a.cowfs.test]:2222 $(<"$BOX/other.pub")" >~/.ssh/known_hosts
	askpass 0
	run -255 sandboxed 'ssh -o StrictHostKeyChecking=no -o GlobalKnownHostsFile=none \
		-o UserKnownHostsFile=/dev/null a.cowfs.test true' --ssh a.cowfs.test
	assert_missing "$BOX/asked"
	assert_contains "$(cowfs log)" "refused: known_hosts does not list the server's key"
}

@test "the agent lists keys and signs a commit, but is not changed or forwarded" {
	askpass 0
	sandboxed 'ssh-add -L >/tmp/key.pub
		git -c gpg.format=ssh -c user.signingKey=/tmp/key.pub commit -qS --allow-empty -m Signed
		git cat-file commit HEAD | grep -q "SSH SIGNATURE"
		ssh-keygen -q -t ed25519 -N "" -f /tmp/new
		if ssh-add /tmp/new || ssh-add -D || ssh -A a.cowfs.test ssh-add -l; then exit 1; fi' \
		--ssh a.cowfs.test
	assert_contains "$(<"$BOX/asked")" "sign a git commit or tag, for no host, $(key_text)?"
	assert_equal "$(ssh-add -L)" "$(<"$BOX/sshd/key.pub")"
}

@test "a binding that the agent rejects names no host, and another session is refused" {
	askpass 1
	cp "$BATS_TEST_DIRNAME/sign.py" "$BOX/sshd/key.pub" "$BOX/sshd/host.pub" .
	sandboxed 'python3 sign.py one "a b$(printf "\e")"; python3 sign.py two git' --ssh a.cowfs.test
	assert_file "$BOX/asked" \
		"confirm cowfs: let the sandbox log in as 'a%20b%1B' to AN UNVERIFIED HOST $(key_text)?"
	assert_contains "$(cowfs log)" 'refused: it is not for the session that ssh named'
}

@test "bad uses of --ssh are named before the run" {
	run -125 sandboxed true --ssh '*.cowfs.test'
	assert_contains "$output" 'wildcard'
	SSH_AUTH_SOCK='' run -125 sandboxed true --ssh a.cowfs.test
	assert_contains "$output" '--ssh needs an SSH agent'
	run -0 sandboxed true --ssh other.test
	assert_contains "$output" 'its key is not in your known_hosts'
	run -0 sandboxed 'test -z "${SSH_AUTH_SOCK:-}"' --ssh a.cowfs.test --net none
	assert_contains "$output" "'net = none' lets nothing in or out"
	printf '[default]\nssh = a.cowfs.test\n' >.cowfs
	run -125 sandboxed true
	assert_contains "$output" "cannot have 'ssh'"
}
