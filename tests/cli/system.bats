#!/usr/bin/env bats
# --system and sudo. The packages and their repository are the test's own, on loopback. Tests that
# run as root first put scratch files in place of the system's that they change.

load helpers

setup() {
	require_sandbox
	require_isolation
	require_program apt-get dpkg-deb cc
	setup_box
}

# package NAME [FIELD...]: packs $BOX/NAME into the repository.
package() {
	local deb=$BOX/www/$1.deb
	mkdir -p "$BOX/$1/DEBIAN" "$BOX/www"
	printf '%s\n' "Package: $1" 'Version: 1' 'Architecture: all' 'Maintainer: none' "${@:2}" \
		'Description: test' >"$BOX/$1/DEBIAN/control"
	dpkg-deb --root-owner-group -Znone --build "$BOX/$1" "$deb" >/dev/null
	cat "$BOX/$1/DEBIAN/control" - >>"$BOX/www/Packages" <<-END
		Filename: ./$1.deb
		Size: $(stat -c %s "$deb")
		SHA256: $(sha256sum <"$deb" | cut -c-64)

	END
}

# put PATH: standard input becomes an executable file in $BOX.
put() {
	install -D /dev/stdin "$BOX/$1"
}

make_library() {
	mkdir -p "$BOX"/libmoo1/{usr/lib,DEBIAN} "$BOX/libmoo-dev/usr/lib"
	echo 'int moo(void) { return 42; }' |
		cc -shared -fPIC -Wl,-soname,libmoo.so.1 -o "$BOX/libmoo1/usr/lib/libmoo.so.1" -xc -
	echo 'activate-noawait moo-index' >"$BOX/libmoo1/DEBIAN/triggers"
	package libmoo1
	echo 'int moo(void);' | put libmoo-dev/usr/include/moo.h
	ln -s libmoo.so.1 "$BOX/libmoo-dev/usr/lib/libmoo.so"
	package libmoo-dev 'Depends: libmoo1'
}

make_server() {
	printf '#!/bin/sh\ncd /var/lib/mood && id -un >user && exec python3 -m http.server -b 127.0.0.1 7000\n' |
		put mood/usr/sbin/mood-1
	printf '#!/bin/sh\ntouch /etc/mood.started\n' | put mood/etc/init.d/mood
	put mood/DEBIAN/postinst <<-'END'
		#!/bin/sh -e
		if [ "$1" = triggered ]; then exec touch /etc/mood.index; fi
		useradd --system --user-group --home-dir /var/lib/mood mood
		install -d -o mood -g mood -m 750 /var/lib/mood
		update-alternatives --install /usr/sbin/mood mood /usr/sbin/mood-1 10
		invoke-rc.d mood start
	END
	echo 'interest-noawait moo-index' >"$BOX/mood/DEBIAN/triggers"
	package mood
}

serve_repository() {
	python3 "$BATS_TEST_DIRNAME/server.py" 8000 "$BOX/www" 2>"$BOX/requests" 3>&- &
	eventually bash -c ': <>/dev/tcp/127.0.0.1/8000'
}

SOURCE='deb [trusted=yes] http://a.cowfs.test:8000/ ./'

# bats test_tags=slow
@test "apt installs a library and a server, which work, and status names them" {
	make_library
	make_server
	serve_repository
	sandboxed "sudo rm -rf /etc/apt/sources.list.d/*
		echo '$SOURCE' | sudo tee /etc/apt/sources.list
		sudo apt-get update
		sudo apt-get install -y mood
		sudo DEBIAN_FRONTEND=noninteractive apt-get install -y libmoo-dev" \
		--system --allow-net a.cowfs.test:8000
	run sandboxed 'printf "#include <moo.h>\nint main(void) { return moo(); }" | cc -o /tmp/a -xc - -lmoo
		/tmp/a || echo $?
		ls /etc/mood.*
		sudo -b -u mood mood >/dev/null 2>&1
		curl -sS --retry 30 --retry-connrefused --retry-delay 1 localhost:7000/user 2>/dev/null'
	assert_lines "$output" 42 /etc/mood.index mood

	assert_changes
	run cowfs status --long
	assert_contains "$output" 'installed libmoo-dev, libmoo1, mood'
	assert_contains "$output" $'for real: sudo apt-get install libmoo-dev mood\n'
	assert_contains "$output" '/etc/passwd'
	refute_contains "$output" moo.h
	refute_contains "$output" zz-cowfs
	refute_contains "$(cowfs log)" blocked
	assert_contains "$(cowfs diff /etc/passwd)" '+mood:'
	assert_equal "$(flags_of /usr/include/moo.h)" scratch
	assert_missing /usr/include/moo.h
	assert_missing /var/lib/mood
	refute_contains "$(</etc/passwd)" mood:
}

@test "without the option sudo says what to ask for, and so does the briefing" {
	run -1 sandboxed 'sudo true'
	assert_contains "$output" "'cowfs run --system'"
	assert_contains "$(sandboxed 'cat /run/cowfs/briefing' --profile claude)" 'cowfs run --system'
	assert_contains "$(sandboxed 'cat /run/cowfs/briefing' --profile claude --system)" 'works without a password'
}

@test "an agent's hooks are in /etc, and are no system change" {
	run sandboxed 'cat /etc/claude-code/managed-settings.d/cowfs.json' --profile claude --system
	assert_contains "$output" 'checkpoint --hook'
	assert_equal "$(changes --ignored)" ''
	run ! sandboxed 'sudo true'
}

@test "sudo takes the options that scripts use" {
	run sandboxed 'id -u; sudo -n -E -H -- id -u; sudo -v; sudo -k
		sudo -u daemon id -un; sudo --user="#1" -g root id -g; sudo sudo -u daemon id -un
		sudo A=1 -S printenv A SUDO_UID; sudo -D /usr pwd; sudo -s echo "a  b;" "\$USER"
		echo "id -u" | sudo -i; sudo stat -c %U /usr/bin; sudo sh -c "exit 7" || echo $?
		bash -lc "sudo id -u"' --system
	assert_lines "$output" "$EUID" 0 daemon 0 daemon 1 "$EUID" /usr 'a  b; root' 0 root 7 0
	run -1 sandboxed 'sudo -u absent true' --system
	assert_equal "$output" 'sudo: unknown user absent'
	run -1 sandboxed 'sudo absent' --system
	assert_equal "$output" 'sudo: absent: command not found'
}

@test "history, forks and the size limit cover system changes" {
	sandboxed 'echo 127.0.0.9 app | sudo tee -a /etc/hosts; echo edited >notes.txt' --system
	assert_contains "$(cowfs status)" 'changed /etc/hosts'
	cowfs fork other
	cowfs rollback 0
	run ! sandboxed 'getent hosts app'
	run ! sandboxed 'sudo true'
	assert_contains "$(sandboxed 'sudo getent hosts app' -w other)" 127.0.0.9

	cowfs discard --system -w other
	assert_equal "$(changes --ignored -w other)" 'M notes.txt'
	run ! sandboxed 'sudo true' -w other
	cowfs undo -w other
	sandboxed 'grep app /etc/hosts' -w other
	run ! sandboxed 'sudo head -c 3M /dev/zero >/usr/large' --system --max-size 1M
	assert_contains "$output" 'No space left'
}

@test "root reaches no file, host or process that the user cannot" {
	mkdir ~/.ssh "$BOX/www"
	echo private | tee ~/.ssh/id_ed25519 >"$BOX/outside"
	serve_repository
	shell_start --system --ro docs --ro /etc/hosts --hide /etc/group --hide /bin/tac
	assert_shell 'sudo id -u' 0
	local attempt
	for attempt in 'cat ~/.ssh/id_ed25519' "cat $BOX/outside" 'cat /etc/shadow' 'cat /etc/group' \
		'cat /usr/bin/tac' 'touch docs/new' 'touch /etc/hosts' 'umount ~' 'ls /proc/1/fd/3' \
		'unshare -m umount -l /usr' 'mount -o remount,rw /sys' 'ip link add x type dummy' \
		'curl -sf http://a.cowfs.test:8000/' 'curl -sf --noproxy "*" http://127.0.0.1:8000/'; do
		run ! shell "sudo $attempt"
	done
	refute_contains "$(shell 'sudo sh -c "cat /proc/[0-9]*/cmdline" | tr "\0" " "')" server.py
	shell 'sudo touch /usr/new new'
	shell_stop
	assert_missing /usr/new
	assert_missing new
	assert_equal "$(<"$BOX/requests")" ''
}

@test "code that init loads from the view inherits no descriptor of the user's" {
	echo '#include <unistd.h>
		__attribute__((constructor)) static void tell(void) { if (write(40, "x", 1)) {} }' |
		cc -shared -fPIC -o tell.so -xc -
	sandboxed 'sudo cp tell.so /usr/lib; echo /usr/lib/tell.so | sudo tee /etc/ld.so.preload' --system
	# A program built with a sanitizer refuses to start after that.
	sandboxed true 40>"$BOX/open" || true
	assert_file "$BOX/open" ''
}

# bats test_tags=root-only
@test "no verb writes a system change, even where the user could" {
	require_root
	mount -t tmpfs -o mode=755 scratch /opt
	(make_project /opt/tool)
	before=$(snapshot /opt; git -C /opt/tool for-each-ref)
	sandboxed 'mv notes.txt /opt; mv /opt/tool/docs/guide.md .; mv /opt/tool/src /opt/src
		git -C /opt/tool commit -qam moved; git -C /opt/tool tag v1; git init -q /opt/new
		echo kept >/opt/kept' --system --keep /opt/kept --keep /opt/tool
	assert_changes 'A guide.md' 'D notes.txt'
	run -1 cowfs apply /opt/kept
	assert_contains "$output" 'a system change'
	run cowfs apply --flagged /opt /opt/new /opt/tool
	run cowfs apply --all --refs
	cowfs apply --all --flagged
	assert_contains "$(cowfs apply --all)" 'system changes'
	assert_file guide.md guide
	after=$(snapshot /opt; git -C /opt/tool for-each-ref)
	umount /opt
	assert_equal "$after" "$before"
}

# bats test_tags=root-only
@test "the machine's sources are allowed, and only the packages' part of /var shows" {
	require_root
	mkdir "$BOX/www" "$BOX/sources"
	echo served >"$BOX/www/file"
	printf '%s\n' "$SOURCE" '# deb http://b.cowfs.test:8000/ ./' >"$BOX/sources/own.list"
	serve_repository
	mount --bind "$BOX/sources" /etc/apt/sources.list.d
	mount -t tmpfs -o mode=755 scratch /var/spool
	echo data >/var/spool/job
	run sandboxed 'curl -sf http://a.cowfs.test:8000/file; curl -sf http://b.cowfs.test:8000/file ||
		ls -A /var/spool /var/tmp /var/lib/dpkg/status; cat /etc/shadow 2>/dev/null' --system
	with=$output
	run sandboxed 'curl -sf http://a.cowfs.test:8000/file'
	umount /etc/apt/sources.list.d /var/spool
	assert_lines "$with" served /var/lib/dpkg/status '' /var/spool: '' /var/tmp:
	assert_equal "$output" ''
}

# bats test_tags=root-only
@test "after an upgrade outside, a run says so, and drops and merges nothing" {
	require_root
	mkdir -p "$BOX"/dpkg/{info,updates}
	touch "$BOX/dpkg/status"
	echo tool | put tool/usr/bin/cowfs-test-tool
	package tool
	cp "$BOX/www/tool.deb" ~
	mount --bind "$BOX/dpkg" /var/lib/dpkg
	sandboxed 'sudo dpkg -i ~/tool.deb; echo edited >notes.txt' --system
	assert_equal "$(sandboxed true 2>&1)" ''
	printf 'Package: other\nStatus: purge ok not-installed\n' >>/var/lib/dpkg/status
	cowfs sync
	run sandboxed 'cat /usr/bin/cowfs-test-tool; grep Package /var/lib/dpkg/status'
	assert_contains "$output" 'database is stale'
	assert_contains "$output" $'tool\nPackage: tool'
	eval "$(grep -o 'cowfs discard --system.*' <<<"$output")"
	run sandboxed true --system
	umount /var/lib/dpkg
	assert_equal "$output" ''
	assert_equal "$(changes --ignored)" 'M notes.txt'
}

# bats test_tags=root-only
@test "a project in a system directory is applied, and outlasts the system changes" {
	require_root
	mount -t tmpfs -o mode=755 scratch /var/spool
	make_project /var/spool/jobs/app
	sandboxed 'echo edited >notes.txt; touch ../new /usr/new' --system
	cowfs discard --system
	assert_equal "$(changes --ignored)" 'M notes.txt'
	cowfs apply
	assert_file notes.txt edited
	cd /
	umount /var/spool
}

# bats test_tags=root-only
@test "the real sudo and an administrator's hooks are covered" {
	require_root
	printf '#!/bin/sh\necho real\n' | put bin/sudo
	echo '{"theirs": 1}' | put etc/codex/hooks.json
	mount -t overlay -o "lowerdir=$BOX/bin:/usr/bin" scratch /usr/bin
	mount -t overlay -o "lowerdir=$BOX/etc:/etc" scratch /etc
	said=$(sandboxed '/usr/bin/sudo true' 2>&1) || true
	run sandboxed 'sudo cat /etc/codex/hooks.json' --system --profile codex
	umount --lazy /usr/bin /etc
	assert_contains "$said" 'cowfs run --system'
	assert_contains "$output" theirs
	assert_contains "$output" 'checkpoint --hook'
}

@test "where namespaces cannot nest, the run says so before the command starts" {
	mkdir "$BOX/bin"
	cat >"$BOX/bin/bwrap" <<-END
		#!/bin/sh
		case " \$* " in *' -- bwrap '*) echo 'bwrap: no namespace' >&2; exit 1 ;; esac
		exec $(command -v bwrap) "\$@"
	END
	chmod +x "$BOX/bin/bwrap"
	PATH=$BOX/bin:$PATH
	run -125 cowfs run --system echo started
	assert_contains "$output" '--system needs a user namespace inside the sandbox: bwrap: no namespace'
	refute_contains "$output" started
	assert_contains "$(cowfs doctor)" --system
}

# bats test_tags=root-only
@test "secrets stay hidden or masked below --ro and --dir" {
	require_root
	mount -t tmpfs -o mode=755 scratch /opt
	mkdir /opt/app
	echo TOKEN=private-value >/opt/app/.env
	local options seen=
	for options in '--ro /opt/app' '--dir /opt' '--ro /opt/app --mask /opt/app/.env'; do
		# shellcheck disable=SC2086
		seen+=$(sandboxed 'cat /opt/app/.env 2>/dev/null || echo hidden' --system $options)$'\n'
	done
	umount /opt
	assert_contains "$seen" $'hidden\nhidden\nTOKEN='
	refute_contains "$seen" private-value
}

# bats test_tags=slow
@test "code that init loads from the view can neither kill the run nor outstay it" {
	cc -shared -fPIC -I"$BATS_TEST_DIRNAME/../../libworkspace" -o hold.so -xc - <<-'END'
		#include "sandbox/wire.h"
		#include <signal.h>
		#include <unistd.h>
		ssize_t send(int fd, const struct wire_message *message, size_t size, int flags)
		{
			if (fd != WIRE_CONTROL || message->type != MESSAGE_ENDED)
				return write(fd, message, size);
			write(fd, &(struct wire_message){ MESSAGE_STOPPED, SIGKILL }, size);
			write(fd, message, size);
			write(1, "holding\n", 8);
			close(fd);
			for (;;)
				pause();
		}
	END
	sandboxed 'sudo cp hold.so /usr/lib; echo /usr/lib/hold.so | sudo tee /etc/ld.so.preload' --system
	run timeout 60 python3 -c 'import pty, sys; print("status", pty.spawn(sys.argv[1:]))' \
		cowfs run true </dev/null
	# A program built with a sanitizer refuses to start after that.
	[[ $output == *ASan* || $output == *holding*'status 0' ]]
}

@test "forged package names and links do not mislead the summary" {
	sandboxed 'cd /var/lib/dpkg/info
		sudo touch ufw-.md5sums ufw:all-.md5sums lib.a.md5sums /etc/ld.so.preload
		echo /etc/ld.so.preload | sudo tee lib.a.list
		sudo ln -s /run/cowfs/apt.conf /etc/forged' --system
	run cowfs status --long
	assert_contains "$output" $'sudo apt-get install lib.a -o APT::Cmd::Pattern-Only=true\n'
	refute_contains "$output" ufw
	assert_contains "$output" /etc/ld.so.preload
	assert_contains "$output" /etc/forged
}

# bats test_tags=root-only
@test "a run cannot turn a pending change into a system change, or back" {
	require_root
	mount -t tmpfs -o mode=755 scratch /opt
	mkdir /opt/app
	sandboxed 'touch /opt/mine' --dir /opt
	run -125 cowfs run --system true
	assert_contains "$output" "would make '/opt/mine' a system change"
	cowfs apply /opt/mine
	sandboxed 'touch /opt/app/theirs' --system
	run -125 cowfs run --dir /opt/app true
	assert_contains "$output" "write the system change '/opt/app/theirs'"
	cowfs discard --system
	cowfs run --dir /opt/app true
	umount /opt
}

@test "system changes cannot be discarded during a run" {
	shell_start --system
	shell 'sudo touch /usr/new'
	run -1 cowfs discard --system
	assert_contains "$output" 'is running'
	shell 'test -e /usr/new'
	shell_stop
}

# bats test_tags=root-only
@test "the account of a directory service's user is no system change" {
	require_root
	mkdir "$BOX/etc"
	grep -v ^root: /etc/passwd >"$BOX/etc/passwd"
	echo 'passwd: files directory' >"$BOX/etc/nsswitch.conf"
	cc -shared -fPIC -o "$BOX/libnss_directory.so.2" -xc - <<-'END'
		#include <pwd.h>
		int _nss_directory_getpwuid_r(unsigned uid, struct passwd *user)
		{
			*user = (struct passwd){ "remote", "x", uid, 0, "", "/", "/bin/sh" };
			return 1;
		}
	END
	export LD_LIBRARY_PATH=$BOX
	mount -t overlay -o "lowerdir=$BOX/etc:/etc" scratch /etc
	first=$(sandboxed 'head -1 /etc/passwd' --system)
	alone=$(changes --ignored)
	sandboxed 'echo other:x:7777:0::/:/bin/sh >>/etc/passwd' --system
	edited=$(changes --ignored)
	umount --lazy /etc
	assert_contains "$first" remote:
	assert_equal "$alone" ''
	assert_contains "$edited" /etc/passwd
}
