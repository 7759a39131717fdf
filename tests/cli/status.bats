#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2088 # scripts expand in the sandbox, and ~/ is printed text

load helpers

@test "only net changes are listed, each with its kind" {
	echo link >retyped
	sandboxed 'echo new >new; echo more >>src/main.c; rm docs/guide.md; chmod +x src/util.c
		ln -sf new retyped; echo notes >notes.txt; touch .gitignore; touch gone; rm gone; git status'
	assert_changes 'D docs/guide.md' 'A new' 'T retyped' 'M src/main.c' 'M src/util.c'
}

@test "a directory is listed only when empty, and may swap with a file" {
	mkdir hollow
	sandboxed 'rmdir hollow; mkdir -p a/b; chmod 700 src; rm -r docs notes.txt
		echo file >docs; mkdir notes.txt; echo x >notes.txt/x; echo y >a.y'
	assert_changes 'A a.y' 'A a/b/' 'A docs' 'D docs/guide.md' 'D hollow/' 'D notes.txt' 'A notes.txt/x'
}

@test "moved, copied and edited files are renames, but not out of the project" {
	sandboxed 'mv docs manual; cp src/main.c app.c; sed s/10/ten/ src/util.c >tools.c; rm -r src
		mv notes.txt ~'
	assert_changes 'A ~/notes.txt' 'R app.c src/main.c' 'R manual/guide.md docs/guide.md' \
		'D notes.txt' 'R tools.c src/util.c'
}

# bats test_tags=slow
@test "a PATH is a file, a directory, a glob, or a symlink to one" {
	ln -s src link
	sandboxed 'echo x | tee -a src/main.c src/new.h notes.txt "[a].c"; mv docs/guide.md guide.md'
	assert_lines "$(changes link)" 'M src/main.c' 'A src/new.h'
	assert_lines "$(changes '*.c')" 'A [a].c' 'M src/main.c'
	assert_lines "$(changes '[a].c' 'src/**/*.h')" 'A [a].c' 'A src/new.h'
	assert_lines "$(cd src && changes ../docs)" 'R guide.md docs/guide.md'
	assert_lines "$(changes '' unknown)"
}

@test "in a removed directory, a relative PATH names nothing" {
	sandboxed 'touch new' -w job
	mkdir removed
	cd removed
	rmdir ../removed
	assert_lines "$(changes -w job . ..)"
	assert_lines "$(changes -w job "$PROJECT")" 'A new'
}

@test "ignored files go by the view's rules, and show when asked for" {
	echo tracked >kept.o
	git add --force kept.o
	sandboxed 'mkdir -p build/deep out env ~/.cache; echo out/ >>.gitignore; echo "!own.o" >src/.gitignore
		echo "*" >env/.gitignore; echo x | tee build/deep/a out/b env/c src/own.o src/d.o kept.o ~/.cache/e'
	assert_changes 'M .gitignore' 'M kept.o' 'A src/.gitignore' 'A src/own.o'
	assert_lines "$(changes build/deep env)" 'A build/deep/a' 'A env/.gitignore' 'A env/c'
	assert_lines "$(changes --ignored src)" 'A src/.gitignore' 'A src/d.o' 'A src/own.o'
	assert_equal "$(flags_of out/b) $(flags_of ~/.cache/e)" 'ignored scratch'
}

@test "a repository in the project has its own ignore rules" {
	git init --quiet inner
	echo '*.log' >inner/.gitignore
	sandboxed 'echo x | tee inner/a.o inner/b.log c.log'
	assert_changes 'A c.log' 'A inner/a.o'
}

@test "so has one in a project that is no repository, also if the sandbox made it" {
	cd "$HOME"
	PROJECT=$(pwd -P)
	sandboxed 'git init -q new; echo "*.log" >new/.gitignore; touch new/a.log project/b.o c.o'
	assert_changes 'A c.o' 'A new/.git/config' 'A new/.gitignore'
}

@test "autorun covers git's settings, bare repositories and the targets of symlinks" {
	sandboxed 'git init -q --bare --template= data; echo x | tee script .git/hooks/pre-push build.o
		ln -s "$PWD/script" ~/.profile; git config alias.x status; git commit -qm x --allow-empty'
	for path in data/config data/HEAD script .git/hooks/pre-push .git/config; do
		assert_contains "$(flags_of "$path")" autorun
	done
	assert_lines "$(changes .git)" 'M .git/config' 'A .git/hooks/pre-push'
}

@test "a file that mixes settings with state is flagged only for its settings" {
	echo '{"numStartups": 1}' >~/.claude.json
	sandboxed 'echo "{\"numStartups\": 2}" >~/.claude.json' --show ~/.claude.json
	assert_equal "$(flags_of ~/.claude.json)" scratch
	sandboxed 'echo "{\"mcpServers\": {\"a\": 1}}" >~/.claude.json' --show ~/.claude.json
	assert_contains "$(flags_of ~/.claude.json)" autorun
}

@test "destroys means that git has no copy of what goes" {
	echo only | tee untracked moved ~/cut ~/grown
	echo mine | tee -a src/main.c src/util.c
	sandboxed 'rm untracked notes.txt; mv moved docs/guide.md; git checkout -q src/main.c
		sed -i 1d src/util.c; : >~/cut; sed -i "1i first" ~/grown'
	assert_lines "$(cowfs status --porcelain | grep destroys | cut -f3)" \
		"$HOME/cut" "$PROJECT/src/main.c" "$PROJECT/untracked"
}

@test "staged work, and a file that is moved where no apply follows, are destroyed too" {
	echo only | tee staged to-build to-git to-home
	git add staged
	sandboxed 'mkdir build; mv to-build build; mv to-git .git; mv to-home ~; rm staged'
	assert_lines "$(cowfs status --porcelain | grep destroys | cut -f3)" \
		"$PROJECT"/{staged,to-git}
}

@test "an outside edit is a conflict only if it does not merge, and sync is suggested" {
	sandboxed 'sed -i 1s/$/-agent/ src/main.c src/util.c'
	sed -i 1s/$/-mine/ src/main.c
	echo mine >>src/util.c
	assert_equal "$(flags_of src/main.c) $(flags_of src/util.c)" 'conflict -'
	assert_contains "$(cowfs status)" "You changed 2 files too: 'cowfs sync'"
}

@test "unusual names are quoted, raw with -z, and exact in JSON" {
	require_program python3
	sandboxed 'touch "$(printf "a\tb\377")" é'
	assert_lines "$(cowfs status --porcelain | cut -f3)" "\"$PROJECT/a\\tb\\377\"" "$PROJECT/é"
	assert_equal "$(cowfs status --porcelain -z | tr '\0' '|')" \
		$'A|-|'"$PROJECT"$'/a\tb\377|A|-|'"$PROJECT/é|"
	cowfs status --json | python3 -c '
import base64, json, sys
odd, plain = json.load(sys.stdin)["changes"]
assert odd["path"].endswith("/a\tb\ufffd") and odd["flags"] == [] and odd["kind"] == "A"
assert base64.b64decode(odd["path_base64"]).endswith(b"/a\tb\xff") and "path_base64" not in plain'
}

@test "the screen puts danger first and folds whole directories" {
	sandboxed 'mv src lib; mkdir new build; seq 3 | tee new/a new/b build/c; echo more >>notes.txt
		echo x | tee -a ~/.bashrc ~/note'
	assert_lines "$(cowfs status | tail -n+2 | tr -s ' ' | grep .)" \
		'Check first' \
		' M ~/.bashrc +1 autorun: runs in every new shell' \
		'Project (~/project)' \
		' R src/ => lib/ 2 files' \
		' A new/ +6 2 files' \
		' M notes.txt +1' \
		'Home' \
		' A ~/note +1' \
		'Left out (--ignored lists them)' \
		' ignored: 1 file, 6 bytes build/' \
		"Next: 'cowfs diff', then 'cowfs apply' or 'cowfs discard'"
	assert_contains "$(cowfs status new)" 'A new/a'
	assert_contains "$(cd docs && cowfs status)" 'M ../notes.txt'
}

@test "many changes fit a screen without losing a dangerous one" {
	sandboxed 'touch {src/,docs/,,~/}f{1..60} zz; echo x | tee .envrc ~/.zshrc'
	run -0 cowfs status
	((${#lines[@]} <= 24))
	assert_contains "$output" .envrc
	assert_contains "$output" .zshrc
	assert_contains "$output" '--long lists all'
	assert_equal "$(cowfs status --long | grep -c '^  A ')" 243
}

@test "--at and --since see the layer as it stood at a checkpoint" {
	sandboxed 'echo one | tee early dropped moved; echo one >>notes.txt'
	cowfs checkpoint turn
	sandboxed 'echo two >>notes.txt; rm dropped docs/guide.md; mv moved renamed'
	assert_lines "$(changes --at turn)" 'A dropped' 'A early' 'A moved' 'M notes.txt'
	assert_lines "$(changes --since turn)" 'D docs/guide.md' 'D dropped' 'M notes.txt' 'R renamed moved'
	assert_lines "$(cowfs diff --since turn notes.txt | tail -n2)" ' one' '+two'
	assert_lines "$(cowfs diff --at turn notes.txt | tail -n2)" ' notes' '+one'
}

# bats test_tags=slow
@test "a tree far deeper than PATH_MAX is one short row" {
	require_program python3
	cowfs run -q python3 -c '
import os
for _ in range(3000):
	os.mkdir("dir")
	os.chdir("dir")
open("end", "w").write("bottom")'
	assert_changes "A $(printf 'dir/%.0s' {1..3000})end"
	assert_contains "$(cowfs diff)" +bottom
	(($(cowfs status | wc -L) < 300))
}

@test "a run ends with a summary on standard error" {
	assert_equal "$(cowfs run true 2>&1)" 'cowfs: this run changed nothing'
	run -0 --separate-stderr cowfs run -w job sh -c 'echo x | tee -a notes.txt >>~/.bashrc'
	# shellcheck disable=SC2154 # run sets it
	assert_lines "$output$stderr" \
		'cowfs: 1 change in the project, 1 in home' \
		'cowfs: check first: ~/.bashrc (autorun: runs in every new shell)' \
		"cowfs: next: 'cowfs status -w job', then 'cowfs apply -w job' or 'cowfs discard -w job'"
}

@test "a project without a workspace has no changes, and wrong usage is refused" {
	assert_contains "$(cowfs status)" 'no changes'
	assert_changes
	run -2 cowfs status --porcelain --json
	run -2 cowfs status --color=sometimes
	run -1 cowfs status --at never-made
}
