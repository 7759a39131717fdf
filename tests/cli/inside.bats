#!/usr/bin/env bats
# status, diff and log inside the sandbox, and the requests that carry them.

load helpers

# request WORD...: a command that sends these words as cowfs would, and prints the raw answer.
request() {
	printf 'python3 -I -c %q' 'import socket, sys
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
    line.connect("/run/cowfs/socket")
    line.send(b"".join(word.encode() + b"\0" for word in sys.argv[1:]))
    for part in iter(lambda: line.recv(65536), b""):
        print("exit %d" % part[1] if part[:1] == b"c" else part[1:].decode())'
	printf ' %q' "$@"
}

# bats test_tags=slow
@test "status and diff print the same inside" {
	sandboxed 'echo more >>notes.txt; mv src/util.c src/tool.c; rm -r docs; echo x >>~/.bashrc'
	cowfs checkpoint reviewed
	sandboxed 'echo later >>src/main.c'
	cd src
	for verb in 'status --porcelain' 'status --json' diff 'diff --stat ../notes.txt' \
		'diff --since review' 'status --porcelain --at 1' 'diff --color=always .'; do
		# shellcheck disable=SC2086 # several words
		assert_equal "$(sandboxed "cowfs $verb")" "$(cowfs $verb)"
	done
	run -1 sandboxed 'cowfs diff --exit-code'
	run -0 sandboxed 'cowfs status'
	assert_contains "$output" ../notes.txt
	refute_contains "$output" 'cowfs apply'
}

@test "paths are relative to a directory that only the view has" {
	run -0 sandboxed 'mkdir new; cd new; echo a >a; echo b >b; cowfs status --porcelain a'
	assert_equal "$output" $'A\t-\t'"$PROJECT/new/a"
}

@test "a terminal inside gets colour" {
	require_program script
	run -0 sandboxed 'echo more >>notes.txt; TERM=xterm NO_COLOR= script -qec "cowfs diff" /dev/null'
	assert_contains "$output" $'\e[32m+more'
}

@test "nothing appears of files that an earlier run was shown" {
	mkdir ~/.ssh "$BOX/extra"
	echo s3cret | tee .env src/.env docs/.env ~/.ssh/config >"$BOX/extra/old"
	sandboxed "sed -i p .env; mv src/.env aside; echo s3cret >>aside; rm docs/.env
		echo s3cret | tee -a ~/.ssh/config ~/.ssh/fresh $BOX/extra/old >$BOX/extra/fresh
		cp .env copy; cowfs checkpoint 's3cret prompt'; rm copy" \
		--show .env --show ~/.ssh --dir "$BOX/extra"
	run -0 sandboxed 'echo x >>notes.txt; echo s3cret >/dev/null; cat .env 2>/dev/null || :'
	run -0 sandboxed 'for verb in status "status --json" "status --long --ignored" "diff --stat" \
		"diff --text --ignored" "diff --since 0" "diff --at 2" "diff --since 2" log "log --json" \
		"diff --since s3"; do cowfs $verb 2>&1 || :; done | grep -v "for verb in"'
	assert_contains "$output" notes.txt
	assert_contains "$output" 'other rules'
	for word in s3cret .env .ssh aside extra copy; do
		refute_contains "$output" "$word"
	done
}

@test "a hidden path is answered like a missing one" {
	mkdir ~/.ssh
	ln -s "$PROJECT/notes.txt" ~/.ssh/link
	echo s3cret >.env
	sandboxed 'sed -i p .env; ln -s "$PWD/notes.txt" ~/.ssh/fresh' --show .env --show ~/.ssh
	shell_start
	shell 'n=$(cowfs checkpoint); echo x >>notes.txt'
	for verb in 'status --porcelain' 'diff --since $n' log 'rollback $n'; do
		missing=$(shell "cowfs $verb $PROJECT/absent" || echo failed)
		for path in "$PROJECT/.env" ~/.ssh/link ~/.ssh/fresh; do
			said=$(shell "cowfs $verb $path" || echo failed)
			assert_equal "${said//$path/$PROJECT/absent}" "$missing"
		done
	done
	shell_stop
}

@test "a file that the run makes in a hidden one's place is its own, and tells nothing" {
	echo s3cret >.env
	run -0 sandboxed 'echo mine | tee .env >src/.env; cowfs status --porcelain'
	assert_lines "$output" $'A\tsecret\t'"$PROJECT/.env" $'A\tsecret\t'"$PROJECT/src/.env"
}

@test "flags do not tell whether a hidden file is there" {
	script='echo mine >server.pem; rm -r docs; cowfs status --json; cowfs status --long'
	without=$(sandboxed "$script")
	cowfs discard
	printf -- '-----BEGIN %s KEY-----\n' PRIVATE | tee docs/.env >server.pem
	assert_equal "$(sandboxed "$script")" "$without"
	assert_contains "$(flags_of server.pem)" secret
}

@test "history does not show a file that was applied and is hidden now" {
	sandboxed 'echo s3cret >.env'
	number=$(cowfs checkpoint)
	cowfs apply --no-commit .env
	run -0 sandboxed "cowfs diff --at $number; cowfs diff --since $number"
	assert_equal "$output" ''
}

@test "the log has the run's own words and the user's labels, but no other run's" {
	sandboxed 'cowfs checkpoint "first prompt"; echo x >>notes.txt'
	cowfs checkpoint 'tests pass'
	cowfs apply -m 'my message'
	cowfs fork sibling
	echo 'cowfs checkpoint "own label"; cowfs log; cowfs log --json; cowfs log notes.txt' >script
	run -0 sandboxed '. ./script'
	assert_contains "$output" 'own label'
	assert_contains "$output" 'tests pass'
	assert_contains "$output" apply
	for word in first 'my message' sibling; do
		refute_contains "$output" "$word"
	done
}

@test "no other workspace, verb or option is in reach" {
	sandboxed 'touch theirs' -w other
	run -0 sandboxed 'touch mine; cd /; COWFS_WORKSPACE=other cowfs status --porcelain'
	assert_equal "$output" $'A\t-\t'"$PROJECT/mine"
	run -1 sandboxed 'cowfs status -w other'
	assert_contains "$output" "'status --workspace' inside the sandbox"
	run -1 sandboxed 'cowfs apply'
	assert_contains "$output" "Ask the user to run 'cowfs apply'"
	run -125 sandboxed 'cowfs run true'

	for words in apply 'discard --purge' 'diff -w other' 'checkpoint label'; do
		# shellcheck disable=SC2086 # several words
		run -0 sandboxed "$(request verb "$PROJECT" '' $words)"
		assert_contains "$output" 'exit 1'
	done
	assert_changes 'A mine'
	assert_missing mine
}

# bats test_tags=slow
@test "arguments and output have limits" {
	run -1 sandboxed 'cowfs status $(seq 20000)'
	assert_contains "$output" '64 KiB of arguments'
	run -1 sandboxed 'printf "%01000d\n" $(seq 15000) >0
		for name in 1 2 3 4; do ln 0 $name; done; cowfs diff >/dev/null'
	assert_contains "$output" '64 MiB'
}

# bats test_tags=slow
@test "garbage, silence and a flood stall neither the user nor the end of the run" {
	cat >flood.py <<-'EOF'
		import random, socket, sys, time
		def ask(message):
		    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
		    line.connect("/run/cowfs/socket")
		    if message is not None:
		        line.send(message)
		    return line
		random.seed(1)
		words = [b"", b"/", b"..", b"-", b"--", b"0", b"9" * 30, b"\xff", b"*", b"--since", b"--at"]
		for _ in range(40):
		    verb = random.choice([b"status", b"diff", b"log", b"rollback"])
		    parts = [b"verb", random.choice(words[:2]), random.choice(words), verb]
		    line = ask(b"\0".join(parts + random.choices(words, k=random.randrange(4))) + b"\0")
		    assert list(iter(lambda: line.recv(65536), b""))[-1][:1] == b"c"
		for message in b"", b"verb", b"verb\0", b"verb\0../x\0\0log\0", random.randbytes(70000):
		    assert not ask(message).recv(1)
		unread = [ask(b"verb\0/\0\0diff\0") for _ in range(20)]
		assert b"others are running" in unread[-1].recv(65536)
		silent = ask(None)
		print("flooded", flush=True)
		time.sleep(600)
	EOF
	cowfs run --quiet sh -c 'seq 200000 >large; exec python3 -I flood.py' >"$BOX/said" 3>&- &
	run_pid=$!
	eventually grep -q flooded "$BOX/said"
	timeout 20 cowfs discard large
	assert_changes
	kill "$run_pid"
	wait "$run_pid" || assert_equal $? 143
	eventually nothing_is_left
	assert_equal "$(box_program exe)" ''
}

# bats test_tags=slow
@test "a request that waits behind a silent connection is answered" {
	cat >silent.py <<-'EOF'
		import socket, subprocess
		line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
		line.connect("/run/cowfs/socket")
		subprocess.run(["cowfs", "checkpoint"], check=True)
		assert not line.recv(1)
	EOF
	assert_equal "$(sandboxed 'python3 -I silent.py')" 2
}
