#!/usr/bin/env bats
# What a power cut leaves of the layer: docs/durability.md.
# bats file_tags=root-only

load helpers
load power

setup() {
	require_root
	require_sandbox
	setup_box
	seq 2000 >numbers
	mkdir -p ~/.claude
	seq 1000 >~/.claude/history.jsonl
	home_on_disk
}

# Makes the rows of all that was written durable, but none of its contents.
sync_rows() {
	cowfs checkpoint --hook <<<'{}'
	sync ~/.local/state/cowfs/workspaces/*/layer.db*
}

reboot() {
	sync_disk
	power_cut
}

assert_no_repair() {
	refute_contains "$(cowfs status 2>&1)" 'power cut'
}

# bats test_tags=slow
@test "a finished run is whole, with its bases and its commits" {
	sandboxed 'echo new >new; git add new; git commit -qm New; echo last >>src/main.c'
	power_cut uncommitted
	assert_no_repair
	sed -i 1d src/main.c
	cowfs apply
	assert_file new new
	assert_equal "$(sed -n '1p;$p' src/main.c | xargs)" 'line 2 last'
	assert_contains "$(git log --format=%s)" New
}

# bats test_tags=slow
@test "a checkpoint that the user asked for is whole, from outside and from inside" {
	shell_start
	shell 'mkdir build; echo one >build/out'
	cowfs checkpoint
	power_cut uncommitted
	shell_start
	shell 'echo two >>numbers; cowfs checkpoint good; echo three >>numbers'
	sync_rows
	power_cut
	cowfs rollback good
	assert_lines "$(sandboxed 'cat build/out; tail -n2 numbers')" one 2000 two
}

# bats test_tags=slow
@test "a fork, and the way back from a discard, are whole" {
	shell_start
	shell 'echo forked >forked'
	cowfs fork other
	shell 'echo discarded >discarded'
	cowfs discard discarded
	power_cut uncommitted
	cowfs undo
	assert_equal "$(sandboxed 'cat discarded')" discarded
	assert_equal "$(sandboxed 'cat forked' -w other)" forked
}

@test "a rename and a change of mode keep the real bytes" {
	shell_start
	shell 'mv numbers moved; chmod +x notes.txt'
	sync_rows
	power_cut
	assert_no_repair
	cowfs apply
	assert_equal "$(cat moved)" "$(seq 2000)"
	assert_file notes.txt notes
}

@test "an fsync covers the base and the bytes that were copied up" {
	shell_start
	shell 'echo last >>numbers; sync numbers; echo lost >>numbers'
	sync_rows
	power_cut
	sed -i 1d numbers
	cowfs apply
	assert_equal "$(cat numbers)" "$(seq 2 2000 && echo last)"
}

@test "what was fsynced outlasts being emptied or renamed over" {
	shell_start
	shell 'echo one | tee emptied >replaced; sync emptied replaced'
	shell 'echo two | tee emptied >temporary; mv temporary replaced'
	sync_rows
	power_cut
	cowfs apply
	assert_file emptied one
	assert_file replaced two
}

@test "a file that missed the disk goes back to its earlier state, and is named once" {
	sandboxed 'echo first | tee appended >replaced'
	shell_start
	shell 'echo x >>appended; sed -i s/first/x/ replaced; echo x >>numbers; sed -i 1d src/main.c'
	sync_rows
	power_cut
	run cowfs status
	assert_contains "$output" '4 files went back to an earlier state'
	assert_contains "$(cowfs log)" src/main.c
	assert_no_repair
	assert_changes 'A appended' 'A replaced'
	cowfs apply
	assert_file appended first
	assert_file replaced first
}

@test "a file too large for a base follows the real one again" {
	head -c 17M /dev/urandom >large
	sync_disk
	shell_start
	shell 'echo x >>large'
	sync_rows
	power_cut
	assert_equal "$(sandboxed 'cksum large')" "$(cksum large)"
	assert_changes
}

@test "a copy too large for a checksum is whole once it is synced, and else goes back" {
	mkdir build
	truncate -s 300M build/finished fsynced frozen unsynced
	sync_disk
	sandboxed 'echo x >>build/finished'
	shell_start
	shell 'echo x | tee -a fsynced frozen unsynced; sync fsynced'
	sync_rows
	shell 'sync frozen'
	power_cut
	assert_contains "$(cowfs status 2>&1)" '1 file went back'
	assert_lines "$(sandboxed 'tail -qc2 build/finished fsynced frozen')" x x x
	assert_changes 'M frozen' 'M fsynced'
}

@test "a file without an earlier state is damaged until it is discarded" {
	sandboxed 'echo whole >whole; rm notes.txt'
	shell_start
	shell 'mkdir build; seq 9 | tee new notes.txt >build/out; mv numbers moved'
	sync_rows
	power_cut
	echo outside >numbers
	cowfs log
	run cowfs status
	assert_contains "$output" '4 files are damaged'
	assert_contains "$output" build/out
	run ! sandboxed 'cat new'
	assert_contains "$output" 'Input/output error'
	run ! cowfs apply
	assert_contains "$output" damaged
	assert_missing new
	assert_missing moved
	cowfs discard new notes.txt moved numbers build
	assert_no_repair
	cowfs apply
	assert_file whole whole
	assert_file numbers outside
}

@test "a file of the right size that holds NULs is not whole" {
	shell_start
	shell 'truncate -s 8K holes; echo x | dd of=holes conv=notrunc status=none'
	sync_rows
	power_cut
	run ! cowfs apply
	assert_missing holes
}

@test "a torn file stays readable inside, and is not applied" {
	shell_start
	shell 'seq 5000 >data; sync data; echo a | dd of=data conv=notrunc status=none'
	sync_disk
	shell 'echo b | dd of=data bs=8K seek=1 conv=notrunc status=none'
	sync_rows
	power_cut
	run ! cowfs apply
	assert_missing data
	assert_lines "$(sandboxed 'sed -n "1p;\$p" data; cp data saved; rm data')" a 5000
	cowfs apply
}

@test "a kept file is never replaced by bytes that missed the disk" {
	echo login >~/.claude/.credentials.json
	sync_disk
	shell_start --profile claude
	shell 'echo x >>~/.claude/history.jsonl; echo fresh >~/.claude/.credentials.json'
	sync_rows
	power_cut
	sandboxed true --profile claude
	cowfs discard
	assert_equal "$(grep -vx x ~/.claude/history.jsonl)" "$(seq 1000)"
	grep -qxE 'login|fresh' ~/.claude/.credentials.json
}

@test "build output is not waited for, and is whole after a clean reboot" {
	local write='mkdir -p build; cd build; seq 90000 >out; cp ../numbers copy; echo x >>../numbers
		echo middle | dd of=out bs=1 seek=4093 conv=notrunc status=none
		fallocate --punch-hole -o 9000 -l 20000 out; truncate -s 400001 out; truncate -s 99 copy
		python3 -c "import mmap; f = open(\"out\", \"r+b\"); mmap.mmap(f.fileno(), 0)[5:7] = b\"ab\""
		truncate -s 1M out; cksum out copy'
	sums=$(sandboxed "$write")
	reboot
	assert_no_repair
	assert_equal "$(sandboxed 'cd build; cksum out copy')" "$sums"
	sandboxed 'seq 9 >build/late'
	power_cut
	assert_contains "$(cowfs status 2>&1)" '1 file is damaged'
}

# bats test_tags=slow
@test "checksums follow random writes, truncations and mapped pages" {
	cat >"$PROJECT/shuffle.py" <<-'END'
		import fcntl, mmap, os, random
		random.seed(1)
		for step in range(3000):
		    fd = os.open(f"build/{random.randrange(8)}", os.O_RDWR | os.O_CREAT)
		    at, data = random.randrange(300000), random.randbytes(random.randrange(1, 9000))
		    kind = random.randrange(40)
		    # On any file system, a mapped page that the other process cuts off raises SIGBUS.
		    if 0 < kind < 16:
		        fcntl.flock(fd, fcntl.LOCK_EX if kind < 6 else fcntl.LOCK_SH)
		    if kind == 0:
		        os.fsync(fd)
		    elif kind < 6:
		        os.ftruncate(fd, at if kind > 1 else 0)
		    elif kind < 16 and os.fstat(fd).st_size > at + len(data):
		        with mmap.mmap(fd, 0) as pages:
		            pages[at : at + len(data)] = data
		    else:
		        os.pwrite(fd, data, at)
		    os.close(fd)
	END
	sums=$(sandboxed 'mkdir build; python3 shuffle.py & python3 shuffle.py; wait; cksum build/*')
	reboot
	assert_no_repair
	assert_equal "$(sandboxed 'cksum build/*')" "$sums"
}

@test "a killed daemon is no power cut" {
	shell_start
	shell 'echo one >new; cowfs checkpoint --hook </dev/null; echo two >>new'
	cowfs status
	shell 'echo ONE | dd of=new conv=notrunc status=none'
	kill -KILL "$(box_program cowfsd)"
	wait "$SHELL_PID" || true
	assert_no_repair
	power_cut uncommitted
	assert_lines "$(sandboxed 'cat new')" ONE two
}

@test "a commit that missed the disk does not reach the repository" {
	shell_start
	shell 'echo x >>notes.txt; git commit -qam Lost'
	sync_rows
	power_cut
	cowfs apply
	git fsck --strict
	refute_contains "$(git log --format=%s)" Lost
	sandboxed 'echo x >>notes.txt; git commit -qam Again; git show'
}

@test "gc during a run does not drop the only synced version of a file" {
	shell_start
	shell 'seq 3000 >file; sync file; echo junk >junk; cowfs checkpoint --hook; echo last >>file'
	cowfs discard --purge junk
	power_cut
	assert_no_repair
	assert_lines "$(sandboxed 'tail -n2 file')" 3000 last
}
