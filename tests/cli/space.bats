#!/usr/bin/env bats
# --max-size, and freeing space while programs run.

load helpers
load history

# The contents of all workspaces take less than so many KiB.
contents_below() {
	local used
	used=$(du -sk ~/.local/state/cowfs/content | cut -f1)
	((used < $1)) || fail "the contents take $used KiB, expected less than $1"
}

# Makes the daemon close the descriptors that it has cached, so that it needs the files' names.
evict_descriptors() {
	shell 'for i in {1..600}; do echo >"filler$i"; done; rm filler*'
}

@test "writes past --max-size fail, until there is room again" {
	run -1 sandboxed 'head -c 3M /dev/zero >big' --max-size 1M
	assert_contains "$output" 'No space left'
	sandboxed 'rm big; head -c 500K /dev/zero >small' --max-size 1M
}

@test "--max-size counts the copies that a write to a real file takes" {
	head -c 3M /dev/zero >big
	run -1 sandboxed 'echo edit | dd of=big conv=notrunc' --max-size 1M
	assert_contains "$output" 'No space left'
	run -1 sandboxed 'mv big moved' --max-size 1M
	assert_changes
	contents_below 1024
	sandboxed 'echo short >big' --max-size 4M
}

@test "--max-size counts checkpoints' versions, and says how to go on" {
	run -1 sandboxed 'for i in {1..9}; do head -c 900K /dev/urandom >file; cowfs checkpoint; done' \
		--max-size 3M
	assert_contains "$output" 'No space left'
	assert_contains "$output" 'writes failed at --max-size'
	assert_contains "$output" "'cowfs discard --history'"
	contents_below 3200
	assert_equal "$(events '[e["max_size"] for e in events if e["type"] == "full"]')" '[3145728]'
	assert_contains "$(cowfs log)" 'writes failed at --max-size'
	assert_equal "$(sandboxed 'echo new >file' --max-size 3M 2>&1)" ''
}

@test "at the limit, reading and deleting work, and discarding the history makes room" {
	shell_start --max-size 2M
	shell 'echo work >notes.txt; head -c 900K /dev/urandom >file; cowfs checkpoint'
	shell 'head -c 900K /dev/urandom >file; cowfs checkpoint'
	run -1 shell 'head -c 900K /dev/urandom >file'
	assert_shell 'df --output=avail . | tail -1 | awk "{ print \$1 < 200 }"' 1
	assert_shell 'cat notes.txt; rm -r file docs .git' work
	cowfs discard --history
	shell 'head -c 1500K /dev/urandom >file'
	shell_stop
	assert_equal "$(sandboxed 'cat notes.txt; wc -c <file' | xargs)" 'work 1536000'
}

@test "--max-size counts deleted files that are open, and reserved space" {
	run -1 sandboxed 'for i in {1..5}; do exec {fd}>file; head -c 900K /dev/zero >&$fd; rm file; done' \
		--max-size 2M
	run -1 sandboxed 'for i in {1..5}; do touch $i; fallocate -n -l 900K $i; done' --max-size 2M
	contents_below 2200
}

@test "what is overwritten or deleted between checkpoints does not count" {
	run -0 sandboxed 'for i in {1..9}; do head -c 900K /dev/zero >a; cp a b; rm b; done' --max-size 2M
	assert_equal "$output" ''
}

@test "each run on a held mount has its own allowance" {
	cowfs mount
	for _ in 1 2 3; do sandboxed 'head -c 900K /dev/urandom >file' --max-size 1M; done
}

@test "a purge frees space during a run, apart from what is open" {
	shell_start
	shell 'mkdir -p new/deep; head -c 3M /dev/urandom >new/deep/large'
	shell 'seq 300000 >open; exec 7<open; cowfs checkpoint'
	cowfs discard --purge new open
	contents_below 2500
	evict_descriptors
	assert_shell 'dd iflag=direct bs=1M status=none <&7 | tail -1' 300000
	shell_stop
	contents_below 500
}

@test "a file that was deleted inside and is still open survives gc" {
	shell_start
	shell 'exec 7>open 8<open; rm open; seq 1000 >&7'
	cowfs discard --history
	evict_descriptors
	assert_shell 'echo last >&7; wc -l <&8' 1001
}

@test "what only the sandbox's expired checkpoint held is freed during the run" {
	shell_start
	shell 'head -c 5M /dev/urandom >large; cowfs checkpoint --hook; rm large; cowfs checkpoint --hook'
	in_database "$(for _ in {1..198}; do
		echo 'INSERT INTO checkpoint SELECT NULL, generation, time, kind, NULL, 0
			FROM checkpoint ORDER BY id DESC LIMIT 1;'
	done)"
	run ! contents_below 5000
	shell 'cowfs checkpoint --hook'
	eventually contents_below 500
}

@test "gc on a held mount spares what a checkpoint, an undo and a fork need" {
	cowfs mount
	sandboxed 'echo forked >a'
	cowfs fork other
	cowfs discard --history
	sandboxed 'echo marked >a'
	cowfs checkpoint mine
	sandboxed 'echo dropped >a; head -c 3M /dev/urandom >large'
	cowfs discard --purge large
	contents_below 500
	cowfs discard a
	sandboxed 'echo x >small'
	cowfs discard --purge small
	run -1 cowfs undo
	cowfs undo
	assert_equal "$(sandboxed 'cat a')" dropped
	cowfs rollback mine
	assert_equal "$(sandboxed 'cat a')" marked
	cowfs discard --history
	assert_equal "$(sandboxed 'cat a' -w other)" forked
}

@test "gc waits for a verb that is reading" {
	sandboxed 'seq 200000 >first; seq 200000 >second'
	mkfifo "$BOX/patch"
	cowfs diff >"$BOX/patch" 3>&- &
	exec {patch}<"$BOX/patch"
	read -r -u "$patch"
	sandboxed 'rm first second'
	assert_contains "$(cowfs discard --history)" 'freed later'
	assert_equal "$(grep -cx +200000 <&"$patch")" 2
	wait $!
	sandboxed true
	contents_below 500
}

@test "list says how to free the history, and that keeps the changes" {
	sandboxed 'echo pending >new; git add new; git commit -qm New; echo more >>new'
	assert_equal "$(cowfs list 2>&1 >/dev/null)" ''
	fallocate -l 20M real
	sandboxed 'rm real'
	cowfs apply real
	sandboxed 'fallocate -l 20M large'
	cowfs checkpoint mine
	sandboxed 'rm large'
	hint=$(cd / && cowfs list 2>&1 >/dev/null | sed -E 's/.*: (cowfs .*)\)$/\1/')
	assert_contains "$hint" 'cowfs discard --history'
	(cd / && eval "$hint")
	(($(state_kilobytes) < 3000))
	assert_equal "$(cowfs list 2>&1 >/dev/null)" ''
	assert_changes 'A new'
	assert_equal "$(sandboxed 'cat new; git log -1 --format=%s' | xargs)" 'pending more New'
	assert_contains "$(cowfs undo)" Nothing
	assert_contains "$(cowfs log)" 'all history'
	run -1 cowfs rollback mine
	run -2 cowfs discard --history new
}

@test "--max-size counts earlier versions at their packed size" {
	sandboxed 'head -c 2M /dev/urandom >log; for i in {1..10}; do echo $i >>log; cowfs checkpoint; done' \
		--max-size 9M
}

@test "a write through a mapping is not lost at the limit" {
	cat >mapper.py <<-'END'
		import mmap, os
		with open("file", "r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
		    os.system("cowfs checkpoint >/dev/null; head -c 900K /dev/zero >filler")
		    pages[:6] = b"mapped"
	END
	sandboxed 'head -c 900K /dev/zero >file; python3 mapper.py' --max-size 2M
	assert_equal "$(sandboxed 'head -c 6 file')" mapped
}
