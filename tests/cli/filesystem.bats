#!/usr/bin/env bats
# The view as a program meets it. tests/model covers the plain calls in every mixture.

load helpers

# Runs the Python on standard input in the sandbox. fails() names the errno of a call.
sandboxed_python() {
	cowfs run --quiet -- python3 -I -c '
import errno, os
from typing import Callable

def fails(call: Callable[..., object], *arguments: object) -> str:
    try:
        call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "no error"
'"$(cat)" 3>&-
}

# bats test_tags=root
@test "no kind of write reaches the real files, and the next run sees them all" {
	before=$(snapshot "$HOME")
	inside=$(sandboxed '
		echo more >>~/.bashrc; : >notes.txt; chmod 700 src/main.c; rm src/util.c
		mv docs manual; mkdir new; ln -s ../notes.txt new/link; mkfifo new/pipe
		snapshot ~')
	assert_equal "$(snapshot "$HOME")" "$before"
	assert_contains "$inside" './project/manual/guide.md f'
	assert_equal "$(sandboxed 'snapshot ~')" "$inside"
}

@test "a real directory is renamed in one call, and keeps its inode numbers" {
	numbers=$(stat -c %i src src/main.c)
	sandboxed_python <<-'END'
		os.rename("src", "docs/code")
		open("docs/code/main.c", "a").write("more\n")
		assert not os.path.exists("src")
		assert fails(os.rename, "docs", "docs/code/inner") == "EINVAL"
	END
	assert_equal "$(sandboxed 'stat -c %i docs/code docs/code/main.c')" "$numbers"
}

@test "a directory made in place of a removed one starts empty" {
	sandboxed 'rm -r src; mkdir src'
	assert_equal "$(sandboxed 'ls -A src')" ''
}

@test "a write through one name of a real hard link shows through the other" {
	ln notes.txt docs/twin
	sandboxed 'echo more >>notes.txt; ln notes.txt third'
	assert_lines "$(sandboxed 'cat docs/twin; stat -c %h third')" notes more 3
	assert_file docs/twin notes
}

@test "shared mappings, reads and other processes agree, also after the run" {
	sandboxed_python <<-'END'
		import mmap
		fd = os.open("notes.txt", os.O_RDWR)
		mapped = mmap.mmap(fd, 0)
		if os.fork() == 0:
		    mapped[0:1] = b"N"
		    os._exit(0)
		os.wait()
		os.pwrite(fd, b"O", 1)
		assert mapped[:] == os.pread(fd, 9, 0) == b"NOtes\n"
	END
	assert_equal "$(sandboxed 'cat notes.txt')" NOtes
	assert_file notes.txt notes
}

@test "a lock on a real file holds against another run, also after the first write" {
	shell_start
	shell 'exec 7<notes.txt; flock 7; echo more >>notes.txt'
	run -1 sandboxed 'flock --nonblock notes.txt true'
	shell 'exec 7<&-'
	sandboxed 'flock --nonblock notes.txt true'
	shell_stop
}

@test "a SQLite database in WAL mode serves two connections" {
	sandboxed_python <<-'END'
		import sqlite3
		first, second = (sqlite3.connect("data.db", isolation_level=None) for _ in range(2))
		first.executescript("pragma journal_mode = wal; create table t(x); insert into t values(7)")
		assert second.execute("select x from t").fetchall() == [(7,)]
	END
}

@test "a real file's attributes survive its first write" {
	setfattr -n user.tag -v real notes.txt || skip "no extended attributes here"
	sandboxed 'echo more >>notes.txt; setfattr -n user.new -v inside notes.txt'
	assert_lines "$(sandboxed 'getfattr -d notes.txt | grep = | sort')" \
		'user.new="inside"' 'user.tag="real"'
	refute_contains "$(getfattr -d notes.txt)" inside
}

@test "a huge sparse file takes no space, and its holes can be sought" {
	truncate -s 100G image
	sandboxed_python <<-'END'
		fd = os.open("image", os.O_RDWR)
		os.pwrite(fd, b"x", 1 << 35)
		assert os.lseek(fd, 0, os.SEEK_DATA) == 1 << 35
		assert os.fstat(fd).st_blocks < 10000
	END
	assert_changes 'M image'
	(($(du -sk ~/.local/state | cut -f1) < 10000))
}

@test "FIFOs and sockets connect processes" {
	assert_equal "$(sandboxed 'mkfifo pipe; echo through >pipe & cat pipe')" through
	sandboxed_python <<-'END'
		import socket
		server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
		server.bind("socket")
		server.listen()
		client.connect("socket")
		client.send(b"hello")
		assert server.accept()[0].recv(9) == b"hello"
	END
}

@test "a deleted file lives on while it is open, real or new" {
	sandboxed_python <<-'END'
		for name, start in ("notes.txt", b"notes\n"), ("new", b""):
		    fd = os.open(name, os.O_RDWR | os.O_CREAT | os.O_APPEND)
		    os.unlink(name)
		    os.write(fd, b"more")
		    os.fchmod(fd, 0o600)
		    assert os.pread(fd, 99, 0) == start + b"more"
		    assert os.fstat(fd).st_nlink == 0
	END
	assert_changes 'D notes.txt'
}

@test "modes that shut the owner out hold, and can be lifted in a later run" {
	((EUID != 0)) || skip "root passes every permission check"
	chmod 555 docs
	sandboxed 'echo secret >src/new; chmod 0 src/new src'
	sandboxed_python <<-'END'
		assert fails(os.mkdir, "docs/new") == fails(os.listdir, "src") == "EACCES"
		os.chmod("src", 0o755)
		assert fails(open, "src/new") == "EACCES"
		os.chmod("src/new", 0o400)
		assert open("src/new").read() == "secret\n"
	END
}

@test "a name may hold any byte, up to 255 of them" {
	sandboxed_python <<-'END'
		os.mkdir("odd")
		for name in b"\xff\xfe", b"a\nb", b".wh.x", b"n" * 255:
		    open(b"odd/" + name, "w").close()
		assert fails(os.mkdir, "n" * 256) == "ENAMETOOLONG"
	END
	sandboxed_python <<<'assert sorted(os.listdir(b"odd")) == [b".wh.x", b"a\nb", b"n" * 255, b"\xff\xfe"]'
}

@test "a tree deeper than PATH_MAX is made, listed and removed" {
	sandboxed_python <<-'END'
		for _ in range(300):
		    os.mkdir("d" * 30)
		    os.chdir("d" * 30)
		open("leaf", "w").write("deep\n")
	END
	assert_contains "$(changes)" ddd/leaf
	sandboxed 'rm -r ddd*'
	assert_changes
}

@test "a listing misses nothing while its entries are being deleted" {
	mkdir many && touch many/real-{1..600}
	sandboxed_python <<-'END'
		for number in range(600):
		    open(f"many/new-{number}", "w").close()
		for entry in os.scandir("many"):
		    os.unlink(entry.path)
		os.rmdir("many")
	END
}

@test "a directory can be removed only with the last of its files" {
	mkdir many && touch many/{1..200}
	sandboxed_python <<-'END'
		for number in range(1, 201):
		    assert fails(os.rmdir, "many") == "ENOTEMPTY"
		    os.unlink(f"many/{number}")
		os.rmdir("many")
	END
}

@test "statfs tells of the space that the layer has, and fsync works on anything" {
	sandboxed_python <<-'END'
		space = os.statvfs(".")
		assert space.f_bavail > 0 and space.f_namemax == 255
		for name in "notes.txt", "src":
		    os.fsync(os.open(name, os.O_RDONLY))
	END
}

@test "a program that was just built runs, and git finds the tree clean" {
	assert_equal "$(sandboxed '
		mkdir build; echo "int main(void) { return 7; }" | cc -x c -o build/app -
		git status --porcelain; build/app || echo $?')" 7
}

# bats test_tags=concurrent
@test "processes that race in one directory lose no write" {
	sandboxed '
		for worker in 1 2 3 4; do
			for step in {1..25}; do
				echo "$worker" >>notes.txt
				echo "$step" >"src/$worker" && mv "src/$worker" src/main.c
				ls src >/dev/null
			done &
		done
		wait'
	assert_lines "$(sandboxed 'wc -l <notes.txt; cat src/main.c; ls src')" 101 25 main.c util.c
}

# bats test_tags=root-only
@test "a mount below home shows through, with inode numbers of its own" {
	require_root
	mkdir ~/one ~/two
	mount -t tmpfs one ~/one && mount -t tmpfs two ~/two
	echo 1 >~/one/file && echo 2 >~/two/file
	assert_lines "$(sandboxed '
		echo more >>~/one/file; cat ~/{one,two}/file
		stat -c %i ~/{one,two}{,/file} | sort -u | wc -l')" 1 more 2 4
	assert_file ~/one/file 1
}

@test "writing, truncating and chown each clear setuid and setgid bits" {
	run -0 sandboxed 'for change in "tee -a" "truncate -s 1" "chown $(id -u)"; do
		chmod 6755 notes.txt
		$change notes.txt <<<more >/dev/null
		stat -c %a notes.txt
	done'
	assert_lines "$output" 755 755 755
}
