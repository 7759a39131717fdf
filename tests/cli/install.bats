#!/usr/bin/env bats
# make install, uninstall, dist and deb.

load helpers

setup() {
	setup_box
	# With the finished programs in place, make has nothing to compile.
	cp -r "$SOURCE_DIR" "$BOX/checkout"
	mkdir "$BOX/checkout/build"
	cp "$INSTALL_DIR"/bin/* "$INSTALL_DIR"/libexec/cowfs/* "$BOX/checkout/build"
}

make_there() {
	make --silent --no-print-directory -C "$BOX/checkout" SANITIZE= "$@"
}

# main_job_runs PREFIX
main_job_runs() {
	require_sandbox
	rm -r "$BOX/checkout"
	PATH=$1/bin:${PATH#"$INSTALL_DIR/bin:"}
	sandboxed 'echo more | tee -a notes.txt >>~/.bashrc; cowfs checkpoint'
	cowfs apply -m 'Add a note'
	cowfs discard
	assert_equal "$(git log -1 --format=%s)" 'Add a note'
	refute_contains "$(<~/.bashrc)" more
}

@test "the installed program works with the checkout gone" {
	make_there install PREFIX="$BOX/my prefix"
	main_job_runs "$BOX/my prefix"
}

@test "a packager's build stops at no warning, and keeps its own _FORTIFY_SOURCE" {
	run make_there --dry-run --always-make build/obj/cli/main.o CPPFLAGS=-D_FORTIFY_SOURCE=3
	assert_equal "$(grep -oE -- '-Werror|-[DU]_FORTIFY_SOURCE[=0-9]*' <<<"$output")" \
		-D_FORTIFY_SOURCE=3
}

@test "install honours DESTDIR, and uninstall takes back every file but no other" {
	make_there install DESTDIR="$BOX/root" PREFIX=/opt
	cd "$BOX/root/opt"
	ls bin/cowfs share/man/man1/cowfs.1 share/man/man5/cowfs-{config,format}.5 \
		share/{bash-completion/completions/cowfs,zsh/site-functions/_cowfs} \
		share/fish/vendor_completions.d/cowfs.fish
	touch bin/other
	make_there uninstall DESTDIR="$BOX/root" PREFIX=/opt
	assert_equal "$(find . ! -type d)" ./bin/other
}

@test "the source archive is the whole checkout, without what was built" {
	archive=$(make_there dist)
	tar -xf "$BOX/checkout/$archive" -C "$BOX"
	cd "$BOX/$(cowfs --version | tr ' ' -)"
	assert_missing build
	for part in .ci .packaging Makefile README.md cli cowfs docs libworkspace tests; do
		diff -r "$SOURCE_DIR/$part" "$part"
	done
}

@test "a tilde that the shell left in PREFIX means home" {
	# shellcheck disable=SC2088
	make_there install PREFIX='~/.local'
	~/.local/bin/cowfs --version
	assert_missing "$BOX/checkout/~"
}

# bats test_tags=slow
@test "the Debian package names what it needs, and its program works" {
	require_program dpkg-shlibdeps
	package=$BOX/checkout/$(make_there deb)
	depends=$(dpkg-deb --field "$package" Depends)
	for needed in bubblewrap ' fuse3' 'git (>= 1:2.34)' libfuse3 libgit2 libsqlite3; do
		assert_contains "$depends" "$needed"
	done
	dpkg-deb --extract "$package" "$BOX/root"
	ls "$BOX"/root/usr/share/{man/man1/cowfs.1.gz,zsh/vendor-completions/_cowfs}
	main_job_runs "$BOX/root/usr"
}

# Leaves out what differs from one machine or day to the next.
generalise() {
	sed -E "s/\b[0-9a-f]{8,}\b/ID/g; s/[0-9.]+.KiB/SIZE/; s,'/[^']*/app',PROJECT,"
}

@test "the README's transcript is what its commands print" {
	require_sandbox
	real=$("$SOURCE_DIR/tests/demo" "$INSTALL_DIR/bin" 2>&1 3>&- | grep -v '^#' | grep . | generalise)
	told=$(sed -n '/^```console/,/^```$/{/^```/!p}' "$SOURCE_DIR/README.md" | grep . | generalise)
	mapfile -d '' steps < <(sed '2,$s/^\$ /\x00&/' <<<"$told")
	((${#steps[@]} >= 4))
	for step in "${steps[@]}"; do assert_contains "$real" "$step\$ "; done
}

# bats test_tags=slow
@test "the README links to every page of the manual, and no link is dead" {
	cd "$SOURCE_DIR"
	for page in docs/*.md; do assert_contains "$(<README.md)" "]($page)"; done
	grep -oE '\]\([^):#]+' README.md docs/*.md | while IFS=: read -r page link; do
		ls "$(dirname "$page")/${link:2}"
	done
}

@test "the demo commits the source edit and leaves the rest untouched" {
	require_sandbox
	run -0 "$SOURCE_DIR/tests/demo" "$INSTALL_DIR/bin" 3>&-
	assert_contains "$output" '+	puts("bar");'
	assert_contains "$output" ' src/main.c | 2 +-'
	assert_lines "$(tail -n 2 <<<"$output")" 'export EDITOR=vi' 'Run ./app.'
}
