#!/usr/bin/env bats
# --allow-fetch, against an sshd and an HTTPS server of the test's own.

load helpers
load ssh

UNLISTED="only to fetch from the real repository's remotes"

setup() {
	require_sandbox
	require_isolation
	setup_box
	SERVED=$BOX/served
	git clone --quiet --bare . "$SERVED/app.git"
	git clone --quiet --bare . "$SERVED/private.git"
	NEWER=$(git -C "$SERVED/app.git" commit-tree -p main -m Newer 'main^{tree}')
	git -C "$SERVED/app.git" update-ref refs/heads/main "$NEWER"
}

teardown() {
	ssh_stop
	teardown_box
}

# The login is known only to a credential helper that lies outside the roots.
https_start() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
		-addext subjectAltName=DNS:a.cowfs.test -keyout "$BOX/key" -out ~/ca.crt 2>/dev/null
	cat "$BOX/key" ~/ca.crt >"$BOX/server.pem"
	python3 "$BATS_TEST_DIRNAME/git_server.py" 8443 "$SERVED" "$BOX/server.pem" \
		2>"$BOX/requests" 3>&- &
	printf '#!/bin/sh\necho username=me; echo password=hunter2; echo hunter2 >&2\n' >"$BOX/helper"
	chmod +x "$BOX/helper"
	git config --global credential.helper "$BOX/helper"
	git config --global http.sslCAInfo ~/ca.crt
	eventually git ls-remote https://a.cowfs.test:8443/app.git >/dev/null
}

# add_submodule PATH URL: commits one that is not checked out.
add_submodule() {
	git config --file .gitmodules "submodule.$1.path" "$1"
	git config --file .gitmodules "submodule.$1.url" "$2"
	git update-index --add --cacheinfo "160000,$(git rev-parse ':/Start'),$1"
	git add .gitmodules
	git commit --quiet --message="Add $1"
	mkdir "$1"
}

# pulls_and_no_more BASE [RUN-OPTION...]: origin is BASE/app.git.
pulls_and_no_more() {
	git remote add origin "$1/app.git"
	run ! sandboxed 'git fetch' "${@:2}"
	run -0 sandboxed 'git pull --quiet origin main; git rev-parse HEAD; git remote get-url origin' \
		--allow-fetch "${@:2}"
	assert_lines "$output" "$NEWER" "$1/app.git"
	assert_equal "$(git branch --remotes)" ''

	run ! sandboxed 'git push origin main:pushed' --allow-fetch "${@:2}"
	assert_contains "$output" "$UNLISTED"
	assert_equal "$(git -C "$SERVED/app.git" branch --list pushed)" ''
	run ! sandboxed "git remote set-url origin $1/private.git; git fetch" --allow-fetch "${@:2}"
	assert_contains "$output" "$UNLISTED"
	cowfs log --all | grep 'network .*fetch from .*://a.cowfs.test.*/app.git'
	cowfs log --all | grep 'blocked .*fetch from .*://a.cowfs.test.*/private.git'
}

# bats test_tags=slow
@test "over SSH, git pulls, and neither pushes nor reaches another repository" {
	ssh_start
	pulls_and_no_more "a.cowfs.test:$SERVED"
	assert_equal "$(grep -c Accepted "$BOX/sshd/log")" 1
}

# bats test_tags=slow
@test "over HTTPS, git pulls, and neither pushes nor reaches another repository" {
	https_start
	pulls_and_no_more https://a.cowfs.test:8443 --allow-net a.cowfs.test:8443
	refute_contains "$(grep -E 'receive-pack|private' "$BOX/requests")" ' 200 '
	run -1 grep -r hunter2 ~/.local/state/cowfs
}

# bats test_tags=slow
@test "submodules are updated, by relative and rewritten URLs, and only those that are real" {
	ssh_start
	https_start
	git clone --quiet --bare . "$SERVED/lib.git"
	git config --global url.https://a.cowfs.test:8443/.insteadOf work:
	git remote add origin "ssh://tester@a.cowfs.test:2222$SERVED/app.git"
	add_submodule near ../lib.git
	add_submodule far work:lib.git

	run -0 sandboxed 'git submodule --quiet update --init --jobs 2; cat {near,far}/notes.txt' \
		--allow-fetch
	assert_lines "$output" notes notes
	run ! sandboxed 'git submodule add ../private.git mine' --allow-fetch
	assert_contains "$output" "$UNLISTED"
}

@test "a URL in .gitmodules needs a gitlink, and is logged once and without its login" {
	local url=https://me:hunter2@a.cowfs.test:8443/private.git
	git config --file .gitmodules submodule.bare.url "$url"
	git config --file .gitmodules submodule.src.url "$url"
	git config --file .gitmodules submodule.src.path src
	run ! sandboxed 'for i in 1 2; do git ls-remote "$(git config -f .gitmodules submodule.src.url)"; done' \
		--allow-fetch
	assert_contains "$output" "$UNLISTED"
	assert_equal "$(cowfs log --all --json | grep -o 'https://[^"]*')" https://a.cowfs.test:8443/private.git
}

@test "the remotes of a real submodule count, and more fetches than run at once wait their turn" {
	ssh_start
	add_submodule lib ./elsewhere
	git init --quiet lib
	git -C lib remote add fork "b.cowfs.test:$SERVED/app.git"
	run -0 sandboxed 'seq 10 | xargs -P10 -I{} git -C lib ls-remote fork main | uniq -c' --allow-fetch
	assert_contains "$output" "10 $NEWER"
}

@test "the sandbox's settings start nothing outside" {
	ssh_start
	git remote add origin "a.cowfs.test:$SERVED/app.git"
	sandboxed "git config core.sshCommand 'touch $BOX/ran; ssh'; git fetch --quiet" --allow-fetch
	run ! sandboxed "git fetch --upload-pack='touch $BOX/ran; git-upload-pack'" --allow-fetch
	assert_missing "$BOX/ran"

	run -125 sandboxed true --allow-fetch --share .git
	assert_contains "$output" 'could change what'
}

# bats test_tags=slow
@test "a failure names its cause, with no prompt and no text from outside" {
	https_start
	git remote add origin https://a.cowfs.test:8443/app.git
	git remote add old https://a.cowfs.test:8443/old/app.git
	git remote add gone https://a.cowfs.test:8443/gone.git
	run ! sandboxed 'git fetch old' --allow-fetch
	assert_contains "$output" 'lacks version 2'
	GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 run ! sandboxed 'git fetch gone' --allow-fetch
	assert_contains "$output" 'no such repository'
	refute_contains "$output" hunter2
	refute_contains "$output" Authorization

	git config --global --unset credential.helper
	run ! script -qec 'cowfs run -q --allow-fetch git fetch' /dev/null </dev/null
	assert_contains "$output" 'no login is at hand'
	refute_contains "$output" Username

	ssh_start
	git remote set-url origin "other.test:$SERVED/app.git"
	run ! script -qec 'cowfs run -q --allow-fetch git fetch' /dev/null </dev/null
	assert_contains "$output" 'is not trusted'
	refute_contains "$output" fingerprint
}

@test "deny-net and a stronger 'net = none' hold, and a project cannot allow fetching" {
	ssh_start
	git remote add origin "a.cowfs.test:$SERVED/app.git"
	run ! sandboxed 'git fetch' --allow-fetch --deny-net '*.cowfs.test'
	assert_contains "$output" 'a deny-net rule'

	mkdir -p ~/.config/cowfs
	printf '[default]\nallow-fetch = true\n' >~/.config/cowfs/config
	sandboxed 'git fetch'
	run ! sandboxed 'git fetch' --net none
	sandboxed 'git fetch' --net none --allow-fetch

	echo 'allow-fetch = true' >.cowfs
	run -125 sandboxed true
	assert_contains "$output" "'allow-fetch'"
}

@test "a transport that hangs ends with the git that asked for it" {
	git config --global core.sshCommand 'exec sleep 600 #'
	git remote add origin a.cowfs.test:app.git
	shell_start --allow-fetch
	shell 'setsid git fetch &>/dev/null &'
	sleeps() { [[ $(box_program sleep | wc -l) == "$1" ]]; }
	eventually sleeps 1
	shell 'kill -- -$!'
	eventually sleeps 0
	shell_stop
}
