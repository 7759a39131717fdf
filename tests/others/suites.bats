#!/usr/bin/env bats
# Other people's tests, each compared with its result outside the sandbox. `make test-others`.

load ../cli/helpers

# differences SCRIPT: the lines that it prints only outside (<) or only inside (>).
differences() {
	mkdir work
	bash -c "cd work; $1" >"$BOX/outside" 3>&- 4>&-
	[[ -s $BOX/outside ]] || fail "no result outside"
	chmod -R u+rwx work && rm -r work && mkdir work
	sandboxed "set +e +o pipefail; cd work; $1" >"$BOX/inside"
	echo "# $(wc -l <"$BOX/outside") results" >&3
	diff "$BOX/outside" "$BOX/inside" | grep '^[<>]' || true
}

python_results() {
	TMPDIR=$PWD /usr/bin/python3 -m test --tempdir "$PWD" --junit-xml results.xml "$@" >/dev/null 2>&1
	/usr/bin/python3 -c 'import xml.etree.ElementTree as tree
for case in tree.parse("results.xml").iter("testcase"):
    marks = [part.tag for part in case if not part.tag.startswith("system-")]
    print(case.get("name"), *marks or ["ok"])' | sort
}

stress_results() {
	for stressor; do
		stress-ng "--$stressor" 2 --verify --timeout 2 --temp-path . >/dev/null 2>&1
		echo "$stressor $?"
	done
}

fio_results() {
	for engine in psync mmap libaio 'psync --direct=1' 'psync --fsync=16'; do
		# shellcheck disable=SC2086 # some carry an option
		fio --name=verify --ioengine=$engine --rw=randrw --bsrange=4k-64k --size=32m --numjobs=2 \
			--verify=crc32c --verify_fatal=1 --unlink=1 >/dev/null
		echo "$engine $?"
	done
}
export -f python_results stress_results fio_results

@test "Python's tests of the file system" {
	run -0 differences 'python_results test_os test_posix test_shutil test_tarfile test_mmap \
		test_fcntl test_glob test_pathlib test_tempfile'
	# The sandbox knows no other user: see docs/posix.md.
	chown=test.test_os.ChownFileTests.test_chown_without_permission
	assert_lines "$output" "< $chown ok" "> $chown error"
}

@test "stress-ng's file system stressors" {
	run -0 differences 'stress_results access chattr chdir chmod chown copy-file dentry dir dirdeep \
		dirmany dnotify dup fallocate fcntl fiemap file-ioctl filename flock fpunch fsize handle hdd \
		inode-flags inotify iomix lease link locka lockf lockofd mknod open rename symlink \
		sync-file touch utime xattr'
	assert_lines "$output" '< chown 0' '> chown 2'
}

@test "fio with verification" {
	run -0 differences fio_results
	assert_equal "$output" ''
}
