#!/usr/bin/env bats

load helpers
load history

# bats test_tags=concurrent
@test "a fork of a running workspace starts from its state, and both go their own way" {
	shell_start
	shell 'exec 5>>log; echo shared >&5; git add log; git commit -qm Shared'
	cowfs fork other
	shell 'echo first >&5'
	assert_lines "$(sandboxed 'echo second >>log; cat log; git log -1 --format=%s' -w other)" \
		shared second Shared
	assert_shell 'cat log' shared first
	shell_stop
}

@test "forks share contents, which go with the last of them" {
	sandboxed 'head -c 3M /dev/urandom >large' -w one
	sum=$(sandboxed 'cksum large' -w one)
	cowfs fork -w one two
	cowfs fork -w two three
	(($(state_kilobytes) < 5000))
	cowfs discard --purge -w one
	cowfs discard --purge -w two
	assert_equal "$(sandboxed 'cksum large' -w three)" "$sum"
	cowfs discard --purge -w three
	(($(state_kilobytes) < 500))
}

@test "purging one frees its own space while its fork runs" {
	sandboxed 'echo shared >log'
	cowfs fork other
	sandboxed 'head -c 3M /dev/urandom >large'
	shell_start -w other
	cowfs discard --purge
	(($(state_kilobytes) < 2000))
	assert_shell 'cat log' shared
	shell_stop
}

@test "applying one leaves the other's own changes whole" {
	sandboxed 'sed -i "1s/.*/shared/" src/main.c; mv docs manual'
	cowfs fork other
	sandboxed 'sed -i "20s/.*/first/" src/main.c'
	sandboxed 'sed -i "40s/.*/second/" src/main.c' -w other
	cowfs apply -m First
	assert_lines "$(sandboxed 'grep -v ^line src/main.c; cat manual/guide.md' -w other)" shared second guide
	cowfs apply -w other -m Second
	assert_lines "$(grep -v ^line src/main.c)" shared first second
}

@test "a fork cannot undo what its source did" {
	sandboxed 'touch one two'
	cowfs apply -m One one
	cowfs fork other
	run -0 cowfs undo -w other
	assert_contains "$output" Nothing
	[[ -f one ]]
}

@test "a name that is taken or no name at all is refused, and no workspace gives an empty one" {
	cowfs fork empty
	sandboxed 'touch new' -w empty
	run -1 cowfs fork empty
	assert_contains "$output" empty
	run ! cowfs fork ../escape
	run -2 cowfs fork
	assert_equal "$(changes -w empty)" 'A new'
}

@test "list gives changes and true sizes, and goes on past a damaged workspace" {
	sandboxed 'head -c 2M /dev/urandom >large; truncate -s 1G sparse' -w sound
	assert_equal "$(listed changes) $(listed project) $(listed running)" "2 $PROJECT False"
	(($(listed size) >> 20 == 2 && $(listed history_size) >> 20 == 0))
	cowfs discard -w sound
	(($(listed history_size) >> 20 == 2))

	cowfs fork -w sound broken
	echo garbage | tee "$(find ~/.local/state -type d -name broken)"/layer.db*
	run -0 cowfs list
	assert_contains "$output" unreadable
	assert_equal "$(listed changes sound)" 0
	cowfs discard --purge -w broken
}

@test "a large file that two forks renamed alike is whole in the one after the other is applied" {
	head -c 17M /dev/urandom >large
	sum=$(cksum <large)
	sandboxed 'mv large moved'
	for name in read unread running; do cowfs fork $name; done
	shell_start -w running
	shell 'ls -l moved'
	cowfs apply --no-commit
	eventually assert_shell 'cksum <moved' "$sum"
	shell_stop
	refute_contains "$(cowfs status --porcelain -w unread)" conflict
	cowfs apply -w unread --no-commit
	assert_equal "$(changes -w unread)" ''
	assert_equal "$(sandboxed 'cksum <moved' -w read)" "$sum"
	cowfs sync -w read
	assert_equal "$(changes -w read)" ''
	sandboxed 'rm moved; test ! -e moved' -w running
	assert_equal "$(changes -w running moved)" 'D moved'
	assert_equal "$(cksum <moved)" "$sum"
}

@test "a large file that two forks moved into a new directory is whole in both" {
	head -c 17M /dev/urandom >large
	sum=$(cksum <large)
	sandboxed 'mkdir data; mv large data/'
	cowfs fork other
	cowfs apply --no-commit
	assert_equal "$(sandboxed 'cksum <data/large' -w other)" "$sum"
	refute_contains "$(cowfs status --porcelain -w other)" conflict
	cowfs apply -w other --no-commit
	assert_equal "$(changes -w other)" ''
	assert_equal "$(cksum <data/large)" "$sum"
}

@test "the file that a large one replaced does not pass for it, whatever its size and time" {
	echo 1 >shard1
	echo 2 >shard2
	truncate -s 17M shard1 shard2
	touch -r shard1 shard2
	sandboxed 'mv shard2 shard1'
	rm shard2
	assert_contains "$(cowfs status --porcelain)" conflict
	run ! sandboxed 'head -n 1 shard1'
	assert_contains "$output" 'Stale file handle'
}
