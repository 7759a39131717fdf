#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088 # scripts expand in the sandbox, and ~/ is printed text
# Comparing workspaces: --against, and status side by side.

load helpers

@test "a patch against another workspace turns its view into this one" {
	sandboxed 'mv src lib; echo a >>notes.txt; echo a >only-a; echo same >both; mkdir turns
		echo a >turns/file; git add --all; git commit -qm A' -w a
	sandboxed 'sed -i s/20/b/ src/main.c; rm -r docs; chmod +x notes.txt; echo same >both
		echo b >turns; git add --all; git commit -qm B' -w b
	echo later >>docs/guide.md
	run -0 --separate-stderr cowfs diff -w b --against a
	# shellcheck disable=SC2154 # run sets it
	assert_equal "$stderr" ''
	refute_contains "$output" both
	assert_contains "$output" -later
	sandboxed 'git apply' -w a <<<"$output"
	assert_equal "$(sandboxed 'snapshot .' -w a)" "$(sandboxed 'snapshot .' -w b)"
	assert_equal "$(changes -w a --against b)" ''
}

@test "status takes --against with paths, a checkpoint and a fork" {
	sandboxed 'echo 1 >first' -w a
	cowfs fork -w a b
	assert_equal "$(changes -w b --against a)" ''
	sandboxed 'echo 2 >second' -w a
	sandboxed 'mv first moved; echo 3 >third' -w b
	cowfs checkpoint -w b early
	sandboxed 'rm third' -w b
	assert_lines "$(changes -w b --against a)" 'R moved first' 'D second'
	assert_lines "$(changes -w b --against a --at early third)" 'A third'
	assert_contains "$(cowfs status -w b --against a)" "'cowfs diff -w b --against a'"
	run -1 cowfs status -w b --against absent
	assert_contains "$output" absent
	run -2 cowfs diff -w b --against a --since early
}

@test "several workspaces stand side by side, dangers first and agreement last" {
	sandboxed 'echo same >all; echo 1 >>notes.txt; mv src/util.c src/moved.c; touch x.o' -w a
	sandboxed 'echo same >all; echo 2 >notes.txt; rm src/util.c; echo x >.envrc' -w b
	sandboxed 'echo same >all; echo 1 >>notes.txt; git add all; git commit -qm All' -w c
	run -0 cowfs status -w a -w b -w c
	assert_lines "$(grep '^ ' <<<"$output")" \
		'                      a     b        c' \
		'  .envrc              -     A +1     -    autorun in b' \
		'  notes.txt           M +1  M +1 -1  = a' \
		'  src/moved.c         R     -        -' \
		'  src/util.c          D     = a      -' \
		'  all                 A +1  = a      = a' \
		'  (ignored, scratch)  1     0        0    --ignored lists them' \
		'  (work in git)       0     0        1    the status of one lists it'
}

@test "side by side fits a screen, unless it is --long" {
	sandboxed 'mkdir -p .many/deep; touch {1..100} .many/deep/{1..50}' -w a
	sandboxed 'echo x >>~/.bashrc; touch "$(printf "0\033[2J")"' -w b
	run -0 cowfs status -w a -w b
	((${#lines[@]} < 24))
	assert_contains "$output" '~/.bashrc'
	assert_contains "$output" 'more paths'
	assert_contains "$(tr -s ' ' <<<"$output")" '.many/ A 50 files -'
	refute_contains "$output" $'\e'
	assert_equal "$(cowfs status --long -w a -w b | grep -c '^  [0-9]')" 101
}

@test "inside, no other workspace is compared and no tool starts" {
	sandboxed 'echo private >theirs' -w other
	for call in 'status --against other' 'diff --against other' 'diff --tool'; do
		run -1 sandboxed "touch mine; cowfs $call"
		assert_contains "$output" 'inside the sandbox'
		refute_contains "$output" theirs
	done
}

@test "a discard is advised only after whole listings of one project" {
	for name in a b; do
		sandboxed "cowfs checkpoint early; echo $name >>notes.txt" -w $name
	done
	assert_contains "$(cowfs status -w a -w b)" 'cowfs discard -w b'
	for part in notes.txt --since=early; do
		run -0 cowfs status -w a -w b $part
		assert_contains "$output" 'All agree on'
		refute_contains "$output" discard
	done
	make_project ~/second
	sandboxed 'echo c >>notes.txt' -w c
	run -0 cowfs status -w c -w a
	assert_contains "$output" 'All agree on'
	refute_contains "$output" discard
}
