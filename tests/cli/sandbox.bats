#!/usr/bin/env bats
# What a command finds inside: identity, directories, variables and system calls.

load helpers

# errors_of PYTHON-EXPRESSION...: the name of the error with which each call of libc fails inside.
errors_of() {
	cowfs run -q python3 -c 'import ctypes, errno, os, socket, sys, termios
libc = ctypes.CDLL(None, use_errno=True)
for call in sys.argv[1:]:
    print(errno.errorcode[ctypes.get_errno()] if eval(call) < 0 else "none")' "$@"
}

# bats test_tags=root
@test "identity and place are as outside, without any capability" {
	cd src
	script='id -u; id -un; uname -n; pwd; umask; ulimit -n'
	assert_equal "$(sandboxed "$script")" "$(bash -c "$script")"
	assert_lines "$(sandboxed 'grep -E "^(CapPrm|CapEff|NoNewPrivs)" /proc/self/status | cut -f2')" \
		0000000000000000 0000000000000000 1
}

# bats test_tags=root
@test "outside the roots, files are read-only or absent" {
	echo private >"$BOX/private"
	sandboxed "test ! -e $BOX/private; test ! -e ~/.local/state/cowfs; test ! -e $XDG_RUNTIME_DIR
		test ! -s /etc/shadow -o ! -r /etc/shadow; test -r /etc/passwd"
	for path in /new /etc/new /usr/new "$BOX/new"; do
		run -1 cowfs run -q touch "$path"
		assert_contains "$output" "Read-only file system"
	done
}

@test "only the three streams are inherited" {
	assert_lines "$(cowfs run -q sh -c 'ls /proc/$$/fd; true' 7<notes.txt 200<notes.txt)" 0 1 2
}

@test "a directory is refused as a stream" {
	run -125 cowfs run -q true <"$BOX"
	assert_contains "$output" "Is a directory"
}

@test "processes outside are out of sight" {
	assert_lines "$(cowfs run -q ps -e -o comm=)" init ps
}

@test "home and the working directory can be spelled through their symlinks" {
	mkdir "$BOX/disk"
	mv "$HOME" "$BOX/disk/user"
	ln -s disk "$BOX/link"
	ln -s "$BOX/link/user" "$HOME"
	cd "$HOME/project"
	assert_lines "$(sandboxed 'pwd; pwd -P; cat ~/project/notes.txt')" \
		"$HOME/project" "$BOX/disk/user/project" notes
}

@test "home can be the project" {
	cd "$HOME"
	sandboxed 'echo x >>.bashrc'
	assert_changes 'M ~/.bashrc'
}

@test "a linked work tree finds its git directory" {
	make_project "$BOX/main"
	git worktree add --quiet "$BOX/linked"
	cd "$BOX/linked"
	sandboxed 'git commit --quiet --allow-empty --message=inside'
	assert_equal "$(sandboxed 'git log -1 --format=%s')" inside
	assert_equal "$(git log -1 --format=%s)" "Start the project"
}

@test "the whole file system is refused as a project" {
	cd /
	run -125 cowfs run -q true
	assert_contains "$output" "'/'"
}

@test "--ro brings in a directory from outside the roots" {
	mkdir "$BOX/data"
	echo data >"$BOX/data/file"
	assert_equal "$(sandboxed "cat $BOX/data/file" --ro "$BOX/data")" data
	run -1 cowfs run -q --ro "$BOX/data" touch "$BOX/data/new"
	assert_missing "$BOX/data/new"
}

@test "--hide also works in a system directory" {
	assert_equal "$(sandboxed 'cat /etc/group 2>/dev/null; ls /usr/share' --hide /etc/group \
		--hide /usr/share/ || true)" ""
	assert_contains "$(sandboxed 'cat /etc/group')" root
}

@test "--share passes directories through, in and outside the roots" {
	mkdir "$HOME/drop" "$BOX/drop"
	sandboxed "echo a >~/drop/file; echo b >$BOX/drop/file" --share "$HOME/drop" --share "$BOX/drop"
	assert_file "$HOME/drop/file" a
	assert_file "$BOX/drop/file" b
	assert_changes
}

@test "a socket can be reached only when it is shared" {
	python3 -c 'import signal, socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1]); server.listen(); signal.pause()' "$HOME/socket" 3>&- &
	eventually test -S "$HOME/socket"
	connect=(python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])')
	run -1 cowfs run -q "${connect[@]}" "$HOME/socket"
	run -0 cowfs run -q --share "$HOME/socket" "${connect[@]}" "$HOME/socket"
}

@test "a share is refused if it is missing, replaced in the layer, or holds the state" {
	mkdir "$HOME/drop"
	sandboxed 'rmdir ~/drop; ln -s project ~/drop'
	for path in "$HOME/missing" "$HOME/drop" "$HOME/.local"; do
		run -125 cowfs run -q --share "$path" true
		assert_contains "$output" "$path"
	done
	assert_missing "$HOME/missing"
}

@test "no run can remove or replace what another run mounts" {
	local command
	mkdir -p ~/drop "$BOX/outer/inner"
	echo real >~/file
	shell_start --share ~/drop --share ~/file --dir "$BOX/outer/inner"
	sandboxed 'mkdir ~/empty; ln -s project ~/link'
	for command in 'rmdir drop' 'mv -T empty drop' 'rm file' 'mv file moved' 'mv -T link file' \
		"rmdir $BOX/outer/inner"; do
		run -1 sandboxed "cd; $command" --dir "$BOX/outer"
		assert_contains "$output" 'Device or resource busy'
	done
	shell 'echo shared | tee ~/drop/new ~/file'
	shell_stop
	assert_file ~/drop/new shared
	assert_file ~/file shared
	sandboxed 'rm -r ~/drop ~/file'
}

@test "the project and other roots in home can be removed" {
	mkdir ~/other
	assert_equal "$(sandboxed 'cd; rm -rf project other; ls' --dir ~/other)" ''
	assert_file notes.txt notes
}

@test "--empty-home shows only the project, and still takes writes" {
	assert_equal "$(sandboxed 'ls -A ~; echo x >~/new' --empty-home)" project
	assert_changes 'A ~/new'
}

@test "credentials leave the environment, unless they are passed" {
	export SERVICE_TOKEN=made-up PLAIN=plain
	seen=$(sandboxed 'cat /proc/*/environ /proc/*/cmdline 2>/dev/null | tr "\0" "\n" || true')
	assert_contains "$seen" PLAIN=plain
	refute_contains "$seen" made-up
	assert_equal "$(sandboxed 'echo "$SERVICE_TOKEN $NEW"' --env SERVICE_TOKEN --env NEW=a=b)" \
		"made-up a=b"
	assert_equal "$(sandboxed 'echo "${PLAIN-none} $HOME"' --clear-env)" "none $HOME"
}

@test "git works after a credential has left its numbered settings" {
	export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_KEY_1=user.name
	export GIT_CONFIG_VALUE_0='Authorization: made-up' GIT_CONFIG_VALUE_1=Other
	run -0 sandboxed 'git config --list'
	assert_contains "$output" user.name=Other
	refute_contains "$output" made-up
}

@test "variables for the command do not act on the programs that build the sandbox" {
	run -0 cowfs run -q --env LD_SHOW_AUXV=1 true
	assert_equal "$(grep -c AT_EXECFN <<<"$output")" 1
}

@test "variables that name private directories name usable ones" {
	TMPDIR=$BOX sandboxed 'mktemp; touch "$XDG_RUNTIME_DIR/file"'
	assert_changes
}

@test "the workspace's name and cowfs itself are at hand inside" {
	assert_lines "$(sandboxed 'echo "$COWFS_SANDBOX"; cowfs --version' -w named --env PATH=/bin)" \
		named "$(cowfs --version)"
}

@test "risky system calls are refused" {
	io_uring_setup=425 # on every architecture
	run -0 errors_of "libc.syscall($io_uring_setup, 0, 0)" 'libc.klogctl(10, None, 0)' \
		'libc.ioctl(os.openpty()[1], termios.TIOCSTI, b"x")' \
		'libc.ioctl(-1, ctypes.c_ulong(termios.TIOCSTI | 1 << 32), 0)' \
		'libc.socket(socket.AF_VSOCK, socket.SOCK_STREAM, 0)' \
		'libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0)'
	assert_lines "$output" ENOSYS EPERM EPERM EPERM EAFNOSUPPORT none
}

@test "debuggers and nested sandboxes work" {
	require_program strace
	assert_contains "$(sandboxed 'strace -e trace=execve true 2>&1')" execve
	assert_equal "$(sandboxed 'bwrap --unshare-all --ro-bind / / --proc /proc cat notes.txt')" notes
}

@test "with the machine's network, an abstract socket outside stays out of reach" {
	cowfs doctor | grep -q '^ok *Landlock' || skip "this kernel has no Landlock scopes"
	run -0 python3 -c 'import socket, subprocess, sys
name = "\0" + sys.argv[1]
server = socket.socket(socket.AF_UNIX)
server.bind(name); server.listen()
probe = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({name!r}) == 0)"
for prefix in [], ["cowfs", "run", "-q", "--net", "host"]:
    subprocess.run(prefix + ["python3", "-c", probe])' "$BOX"
	assert_lines "$output" True False
}

@test "a shell's history lasts, and is no change" {
	echo private >~/.bash_history
	echo ': first' | cowfs run -q bash -i
	assert_equal "$(echo 'history | grep -c -e "firs[t]" -e "privat[e]"' | cowfs run -q bash -i)" 1
	assert_changes
}
