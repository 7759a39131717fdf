#!/usr/bin/env bats
# Apply takes moves and packages whole, and names what it destroys and what it leaves.

load helpers

make_photos() {
	mkdir -p photos/empty
	seq 100 >photos/1.raw
	echo winter >photos/2.raw
}

# answering ANSWER COMMAND: runs it on a terminal.
answering() {
	TERM=dumb script -qec "$2" /dev/null <<<"$1"
}

# bats test_tags=slow
@test "a move into an ignored directory is shown as one, and waits for its destination" {
	make_photos
	sandboxed 'mkdir build; mv photos build/; echo more >>build/photos/2.raw; echo more >>notes.txt'
	assert_contains "$(cowfs status)" 'R photos/ => build/photos/'
	assert_contains "$(cowfs status --json)" "\"$PROJECT/build/photos/1.raw\""
	run -0 cowfs apply
	assert_contains "$output" 'photos/1.raw (moved to build/photos/1.raw)'
	cowfs apply photos
	assert_lines "$(ls photos)" 1.raw 2.raw empty
	refute_contains "$(cowfs apply build)" destroys
	assert_lines "$(ls build/photos)" 1.raw 2.raw empty
	assert_missing photos
	assert_lines "$(changes --ignored)"
}

@test "a move across the project's edge is left whole, and either name takes it" {
	echo draft >draft
	echo paper >~/paper
	truncate -s 20M large
	sandboxed 'mkdir ~/archive; mv draft large ~/archive; mv ~/paper .'
	cowfs apply
	assert_lines "$(ls draft large ~/paper)" "$HOME/paper" draft large
	assert_missing paper
	cowfs apply draft paper
	assert_lines "$(cat ~/archive/draft paper)" draft paper
	assert_missing ~/paper
	refute_contains "$(cowfs apply --all)" destroys
	assert_equal "$(stat -c %s ~/archive/large)" 20971520
	assert_changes
}

@test "what takes the old name of a move waits with it" {
	make_photos
	echo draft >draft
	sandboxed 'mkdir build; mv photos draft build; ln -s build/photos .; mkdir draft; touch draft/new'
	cowfs apply
	assert_file draft draft
	[ ! -L photos ]
	cowfs apply . build
	assert_lines "$(cat build/draft photos/2.raw)" draft winter
	assert_lines "$(changes --ignored)"
}

@test "a new file under the old name waits for the move, unless git has the old one" {
	mkdir out
	echo old | tee log out/result edited
	sandboxed 'mkdir build; mv log out notes.txt build; mkdir out; mv edited edited.o
		echo new | tee log out/result notes.txt edited'
	assert_contains "$(cowfs apply)" 'log (goes with build/log)'
	assert_lines "$(cat log out/result notes.txt edited)" old old new new
	refute_contains "$(cowfs apply . build)" destroys
	assert_lines "$(cat log out/result build/log build/out/result)" new new old old
}

@test "diff shows a move as one to people, and leaves the patch as git can apply it" {
	make_photos
	sandboxed 'mkdir build; mv photos/1.raw build; mv photos/2.raw ~; echo more >>~/2.raw'
	run -0 cowfs diff --color=always
	assert_contains "$output" 'rename to build/1.raw'
	assert_contains "$output" +more
	refute_contains "$output" 'deleted file'
	assert_contains "$(cowfs diff --stat)" '2 files changed, 1 insertion(+)'
	cowfs diff . | git apply --check
}

@test "a moved repository is left whole, and taken whole" {
	git clone --quiet . inner
	echo token >inner/.env
	sandboxed 'mkdir ~/archive; mv inner ~/archive'
	refute_contains "$(cowfs apply)" destroys
	assert_equal "$(git -C inner status --porcelain)" '?? .env'
	refute_contains "$(cowfs apply --all)" destroys
	assert_missing inner
	assert_equal "$(git -C ~/archive/inner status --porcelain)" '?? .env'
}

@test "a move out of an ignored directory takes its deletion along" {
	mkdir build
	echo result >build/result
	sandboxed 'mv build/result .'
	refute_contains "$(cowfs apply)" destroys
	assert_file result result
	assert_missing build/result
}

@test "a moved directory goes whole although its new name makes a file in it ignored" {
	echo /manual/guide.md >>.git/info/exclude
	echo other >docs/other.md
	sandboxed 'mv docs manual'
	cowfs apply
	assert_missing docs
	assert_file manual/guide.md guide
}

@test "a copy whose original is deleted is a move, unless it is a build's and git has the file" {
	make_photos
	sandboxed 'mkdir build; cp -r photos notes.txt build; rm -r photos notes.txt
		sed -i 1d build/photos/1.raw'
	cowfs apply
	assert_lines "$(ls photos)" 1.raw 2.raw
	assert_missing notes.txt
}

@test "the old name of a move does not bring a flagged file along" {
	echo 'echo hello' >greeting
	sandboxed 'mv greeting ~/.zshrc'
	cowfs apply --all
	run -1 cowfs apply greeting
	assert_contains "$output" "without '$HOME/.zshrc'"
	assert_missing ~/.zshrc
	cowfs apply ~/.zshrc
	assert_missing greeting
}

@test "discarding either half drops the move" {
	echo only | tee one two
	sandboxed 'mkdir build; mv one build; mv two ~'
	cowfs discard build/one two
	assert_lines "$(changes --ignored | grep -v /$)"
	assert_lines "$(sandboxed 'cat one two')" only only
}

@test "-p asks once for a move, and never takes half of one" {
	echo first >one
	echo second >two
	echo old >~/two
	sandboxed 'mv one two ~'
	printf '%s\n' y n y | cowfs apply -p --all
	assert_file ~/one first
	assert_missing one
	assert_lines "$(cat two ~/two)" second old
}

@test "a move whose destination stays the user's keeps its source" {
	echo draft >draft
	sandboxed 'mv draft ~'
	echo mine >~/draft
	cowfs apply --all --conflict=mine
	assert_lines "$(cat draft ~/draft)" draft mine
}

@test "apply and -n name what goes that git lacks, and the way back" {
	echo only | tee draft cut gone-to-tmp >/dev/null
	sandboxed 'rm draft notes.txt; echo new >cut; mv gone-to-tmp /tmp; sed -i 1d src/main.c'
	for option in -n --no-commit; do
		run -0 cowfs apply "$option"
		assert_lines "$(grep -o 'destroys [^ ]*' <<<"$output")" destroys\ {cut,draft,gone-to-tmp}
		assert_contains "$output" "For 14 days, 'cowfs undo'"
	done
	cowfs undo
	assert_lines "$(cat draft cut gone-to-tmp)" only only only
}

@test "what --conflict=agent overrides is named, and a merge destroys nothing" {
	sandboxed 'echo agent >notes.txt; sed -i 1d src/main.c; echo agent >new; rm docs/guide.md'
	echo mine | tee notes.txt new
	echo mine | tee -a src/main.c docs/guide.md
	refute_contains "$(cowfs apply -n --conflict=mine)" destroys
	assert_lines "$(cowfs apply --conflict=agent | grep -o 'destroys [^ ]*')" \
		destroys\ {docs/guide.md,new,notes.txt}
}

# bats test_tags=slow
@test "on a terminal, apply asks before it destroys" {
	require_program script
	echo only | tee one two three
	sandboxed 'rm one two three; echo more >>notes.txt'
	refute_contains "$(answering n 'cowfs apply notes.txt; cowfs apply -n')" 'Go ahead'
	run -1 answering '' 'cowfs apply'
	assert_contains "$output" 'destroys one'
	assert_file one only
	answering y 'cowfs apply one'
	answering n 'cowfs apply --yes two'
	refute_contains "$(answering y 'cowfs apply -p')" 'Go ahead'
	assert_changes
}

@test "-p brings a new repository only with a file of its own" {
	sandboxed 'git clone -q . vendor/lib; echo more >>notes.txt; git commit -qm Inside notes.txt'
	local before
	sandboxed 'git log --oneline' >"$BOX/commits"
	before=$(snapshot .; cowfs log)
	cowfs apply -p <<<q
	yes n | cowfs apply -p --commits
	assert_equal "$(snapshot .; cowfs log)" "$before"
	assert_file "$BOX/commits" "$(sandboxed 'git log --oneline')"
	printf '%s\n' y q | cowfs apply -p
	assert_lines "$(<notes.txt)" notes more
	assert_missing vendor
}

@test "what only the sandbox's .gitignore hides is shown apart from build output" {
	sandboxed 'echo results.csv >>.gitignore; mkdir build env; echo "*" | tee env/.gitignore docs/.gitignore
		echo x | tee results.csv build/a docs/new.md'
	run -0 cowfs status
	assert_contains "$(grep "sandbox's edit" <<<"$output")" 'docs/, results.csv'
	assert_contains "$(grep ' ignored:' <<<"$output")" 'build/, env/'
	run -0 cowfs apply
	assert_contains "$(grep -A1 "sandbox's edit" <<<"$output")" 'docs/, results.csv'
	assert_contains "$(grep -A1 'ignored or scratch' <<<"$output")" 'build/, env/'
}

@test "a package with a flagged file is taken whole or left whole" {
	echo deps/ >>.git/info/exclude
	sandboxed 'mkdir -p deps/odd deps/plain
		echo x | tee deps/odd/index.js deps/odd/.envrc deps/plain/index.js'
	assert_contains "$(cowfs apply --flagged)" deps/
	assert_missing deps
	assert_contains "$(cowfs apply deps)" 'deps/odd/index.js (goes with deps/odd/.envrc)'
	assert_lines "$(ls deps)" plain
	cowfs apply --flagged deps
	assert_lines "$(ls -A deps/odd)" .envrc index.js
}
