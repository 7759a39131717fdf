#!/usr/bin/env bats
# The workspace's /tmp, and what keeps a command from filling the disk.

load helpers

@test "/tmp lasts as long as the workspace, and is no change" {
	sandboxed 'echo one >/tmp/cowfs-test-note'
	assert_missing /tmp/cowfs-test-note
	assert_equal "$(sandboxed 'cat /tmp/cowfs-test-note')" one
	sandboxed 'test ! -e /tmp/cowfs-test-note' -w other
	assert_changes
}

@test "a symlink left in /tmp does not move a later run's mount" {
	extra=$(mktemp -d /tmp/cowfs-test.XXXXXX)
	mkdir "$extra/dir" "$HOME/elsewhere"
	echo here >"$extra/dir/file"
	sandboxed "ln -s ../${HOME#/}/elsewhere $extra"
	run sandboxed "test ! -L $extra; cat $extra/dir/file" --dir "$extra/dir"
	rm -r "$extra"
	assert_equal "$output" here
	assert_equal "$(ls "$HOME/elsewhere")$(changes)" ""
}

@test "/tmp behaves like a directory outside" {
	script='import ctypes, fcntl, mmap, os, socket, sys
os.chdir(sys.argv[1]); os.umask(0o002)
def show(*names):
    for name in names:
        st = os.fstat(name) if type(name) is int else os.lstat(name)
        print(oct(st.st_mode), st.st_nlink, st.st_size if st.st_mode >> 12 != 4 else "")

os.makedirs("a/b"); os.mkfifo("pipe"); os.symlink("/nowhere", "link")
server = socket.socket(socket.AF_UNIX); server.bind("socket"); server.listen()
socket.socket(socket.AF_UNIX).connect("socket")
os.utime("link", (1, 2), follow_symlinks=False)
show("a", "pipe", "link", "socket"); print(os.readlink("link"), os.lstat("link").st_mtime)

fd = os.open("a/b/sealed", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o444)
os.write(fd, b"one"); os.ftruncate(fd, 5); os.write(fd, b"two"); fcntl.flock(fd, fcntl.LOCK_EX)
with mmap.mmap(fd, 8) as pages: pages[0:1] = b"O"
os.link("a/b/sealed", "twin"); os.rename("a", "c"); os.unlink("twin"); os.fchmod(fd, 0o600)
show(fd); print(open("c/b/sealed", "rb").read())
open("new", "w").write("new"); os.rename("new", "c/b/sealed"); os.fchmod(fd, 0o640)
show(fd, "c/b/sealed"); print(open(f"/proc/self/fd/{fd}", "rb").read())

print(ctypes.CDLL(None).renameat2(-100, b"c/b", -100, b"pipe", 2))
os.chmod("c/b", 0o600); os.truncate("pipe/sealed", 1); show("c/b", "pipe/sealed")
try:
    for name in "user.a", "user.b": os.setxattr("c", name, b"value")
    os.removexattr("c", "user.a"); print(os.listxattr("c"), os.getxattr("c", "user.b"))
except OSError as error: print(error)

for i in range(1500): open(f"c/{i}", "w").close()
print(len(set(os.listdir("c"))))
for i in range(25): os.mkdir("d" * 200); os.chdir("d" * 200)
open("deep", "w").close(); print(os.listdir())'
	mkdir "$BOX/plain"
	sandboxed 'mkdir /tmp/work'
	run -0 cowfs run -q python3 -c "$script" /tmp/work
	assert_equal "$output" "$(python3 -c "$script" "$BOX/plain")"
}

@test "/tmp holds more files than the daemon has descriptors" {
	ulimit -n 256
	run -0 sandboxed 'mkdir /tmp/a /tmp/b; cd /tmp/a; touch {1..600}; ln -- * ../b; rm -- *
		chmod 600 ../b/*; find ../b -perm 600 -links 1 | wc -l'
	assert_equal "$output" 600
}

@test "/tmp and the view both work within 1,024 descriptors" {
	ulimit -n 1024
	sandboxed 'for n in {1..700}; do echo $n >$n; done; echo draft >/tmp/note'
	assert_equal "$(sandboxed 'cat {1..700} /tmp/note | tail -n 2')" $'700\ndraft'
}

@test "joined runs meet at a FIFO in /tmp" {
	sandboxed 'mkfifo /tmp/pipe'
	sandboxed 'echo hello >/tmp/pipe' 3>&- &
	assert_equal "$(sandboxed 'cat /tmp/pipe')" hello
	wait $!
}

@test "a discard empties /tmp, and undo refills it, while the view stays mounted" {
	cowfs mount
	sandboxed 'mkdir /tmp/dir; echo draft >/tmp/dir/note; echo new >new'
	cowfs discard
	sandboxed 'test ! -e /tmp/dir; echo later >/tmp/later'
	cowfs undo
	assert_lines "$(sandboxed 'cat /tmp/dir/note /tmp/later')" draft later
	cowfs unmount
	nothing_is_left
}

# small_disk MOUNT-OPTIONS
small_disk() {
	require_root
	export XDG_STATE_HOME=$BOX/disk
	mkdir "$BOX/disk"
	mount -t tmpfs -o "$1" none "$BOX/disk"
}

# bats test_tags=root-only,slow
@test "a runaway writer gets ENOSPC before the disk is full, in the layer and in /tmp" {
	small_disk size=32m
	for writer in 'cat /dev/zero >big' 'cat /dev/zero >/tmp/big' 'fallocate -l 30M /tmp/big' \
		'echo first >big; cat /dev/zero >/tmp/big || cat /dev/zero >>big'; do
		run -1 sandboxed "$writer"
		assert_contains "$output" "No space left"
		head -c 2M /dev/zero >"$BOX/disk/mine"
		rm "$BOX/disk/mine"
		sandboxed 'rm -f /tmp/big'
		cowfs discard --purge
	done
}

# bats test_tags=root-only
@test "space that a file has can be written at the reserve, and a hole cannot" {
	small_disk size=32m
	script='import mmap, os, sys
os.chdir(sys.argv[1])
whole, holed, filler = (os.open(name, os.O_RDWR | os.O_CREAT) for name in "abc")
os.posix_fallocate(whole, 0, 1 << 20); os.ftruncate(holed, 1 << 20)
def fill(fd):
    try:
        while True: os.write(fd, bytes(4096))
    except OSError as error: print(error.strerror, end=", ")
fill(filler); fill(holed)
os.pwrite(whole, b"x" * 65536, 0)
with mmap.mmap(whole, 0) as pages: pages[65536:] = b"y" * (len(pages) - 65536); pages.flush()
os.posix_fadvise(whole, 0, 0, os.POSIX_FADV_DONTNEED)
print(os.pread(whole, 2, 65535), os.lseek(holed, 0, os.SEEK_CUR) < 1 << 19)
for name in "abc": os.unlink(name)'
	for dir in . /tmp; do
		run -0 cowfs run -q python3 -c "$script" "$dir"
		assert_equal "$output" "No space left on device, No space left on device, b'xy' True"
		cowfs discard --purge
	done
}

# bats test_tags=root-only,slow
@test "a runaway maker of files leaves the disk some inodes" {
	small_disk size=128m,nr_inodes=5000
	for dir in . /tmp; do
		run sandboxed "i=0; while echo >$dir/\$((++i)); do :; done"
		assert_contains "$output" "No space left"
		touch "$BOX"/disk/mine{1..20}
		rm "$BOX"/disk/mine*
		cowfs discard --purge
	done
}

@test "runs do not have the same process ids, after which files are named" {
	[[ -e /proc/sys/kernel/ns_last_pid ]] || skip "this kernel cannot choose process ids"
	for _ in 1 2 3; do sandboxed 'touch /tmp/lock.$$'; done
	(($(sandboxed 'ls /tmp/lock.* | wc -l') > 1))
}
