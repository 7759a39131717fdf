#!/usr/bin/env bats
# The steps of docs/attempts.md, docs/dotfiles.md, containers.md, vscode.md and remote.md.

load helpers

@test "dotfiles are tried, held back, and applied when named" {
	cd ~
	sandboxed 'echo "alias gs=true" >>.bashrc'
	assert_contains "$(sandboxed 'bash -ic alias 2>&1')" gs=
	cowfs apply
	refute_contains "$(<~/.bashrc)" gs=
	cowfs apply -m 'Add an alias' ~/.bashrc
	assert_contains "$(git -C ~/.local/state/cowfs/history.git log -p)" '+alias gs=true'
}

@test "a dotfile that is a link into a repository is committed there, from an empty home too" {
	ln -sf project/notes.txt ~/.bashrc
	touch ~/private
	sandboxed 'test ! -e ~/private; echo more >>~/.bashrc' --empty-home --show ~/.bashrc
	cowfs apply -m 'Add more' ~/.bashrc
	assert_lines "$(git log -1 --format=%s; git show HEAD:notes.txt)" 'Add more' notes more
	[[ -L ~/.bashrc ]]
}

@test "a container's writes to the mount can be rolled back and applied" {
	echo secret >.env
	view=$(cowfs mount 3>&-)
	contained=(bwrap --unshare-all --uid 0 --ro-bind / / --bind "$view$PWD" "$PWD" --chdir "$PWD")
	"${contained[@]}" sh -c 'test ! -e .env && echo more >>notes.txt'
	cowfs checkpoint good
	"${contained[@]}" rm -r src
	cowfs rollback good
	cowfs unmount
	cowfs apply
	assert_equal "$(git show --format= --name-status)" $'M\tnotes.txt'
}

# fake PATH SCRIPT
fake() {
	mkdir -p "${1%/*}"
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
}

# shellcheck disable=SC2016
@test "VS Code's wrappers start the extension's copy of the agent, or else the one on PATH" {
	export ANTHROPIC_API_KEY=a OPENAI_API_KEY=o
	mkdir -p ~/.config/cowfs
	echo 'net = host' >~/.config/cowfs/config # so that the keys are no placeholders
	extensions=~/.vscode/extensions
	for agent in ~/bin/{claude,codex} "$extensions/anthropic.claude-code-2/claude"; do
		fake "$agent" 'echo "$0 $# $ANTHROPIC_API_KEY$OPENAI_API_KEY" | tee -a notes.txt; exit 3'
	done
	PATH=~/bin:$PATH
	run -3 cowfs-claude "$extensions/anthropic.claude-code-2/claude" --print 'a b' 3>&-
	assert_equal "$output" "$extensions/anthropic.claude-code-2/claude 2 a"
	assert_equal "$(cowfs-claude --help 3>&-)" "$HOME/bin/claude 1 a"
	assert_equal "$(cowfs-codex -c a=b app-server 3>&-)" "$HOME/bin/codex 3 o"
	for version in 9 10; do
		copy=$extensions/openai.chatgpt-26.$version-linux-x64/bin/linux-$(uname -m)/codex
		install -D ~/bin/codex "$copy"
	done
	assert_equal "$(cowfs-codex app-server 3>&-)" "$copy 1 o"
	assert_changes 'M notes.txt'
	assert_file notes.txt notes
}

# follow HEADING: runs the commands in that section of docs/remote.md.
follow() {
	bash -ec "$(sed -n "/^## $1/,/^\`\`\`\$/p" "$SOURCE_DIR/docs/remote.md" | sed '1,/^```sh/d; $d')" 3>&-
}

# Gives the other machine a home with a clone and an agent. Meanwhile the user commits here.
other_machine() {
	git clone --quiet . "$BOX/there/app"
	fake "$BOX/there/bin/claude" 'sed -i 1s/line/retry/ src/main.c; rm notes.txt; printf "\0" >new.bin
		echo make >.envrc'
	sed -i '4s/line/mine/' src/main.c
	git commit --quiet --all --message=Mine
	PATH=$BOX/there/bin:$PATH
}

assert_reviewed_here() {
	run -0 follow 'Review it here'
	assert_contains "$output" '+retry 1'
	assert_lines "$(git show --format=%s --name-status)" 'Add retry' '' $'A\tnew.bin' $'D\tnotes.txt' \
		$'M\tsrc/main.c'
	assert_lines "$(sed -n '1p; 4p' src/main.c)" 'retry 1' 'mine 4'
	assert_equal "$(changes -w remote)" 'A .envrc'
	assert_missing .envrc
	assert_equal "$(git -C "$BOX/there/app" status --porcelain)" ''
	cowfs discard --purge -w remote
}

@test "an agent's work on another machine is reviewed and applied here" {
	other_machine
	# shellcheck disable=SC2016
	fake "$BOX/there/bin/ssh" 'export HOME=$BOX/there; cd && exec sh -c "$2"'
	follow 'Over SSH'
	assert_reviewed_here
}

@test "an agent's work in CI is reviewed and applied here" {
	other_machine
	(cd "$BOX/there/app" && HOME=$BOX/there follow 'In CI')
	mv "$BOX/there/changes.patch" ..
	assert_reviewed_here
}

@test "three attempts are compared, one is applied, and the others are discarded" {
	sandboxed 'echo shared >>docs/guide.md; echo slow >>notes.txt' -w a
	sandboxed 'echo shared >>docs/guide.md; echo fast >>notes.txt' -w b
	sandboxed 'echo shared >>docs/guide.md; echo new >extra' -w c
	assert_contains "$(cowfs status -w a -w b -w c)" 'All agree on 1 of 3 paths.'
	assert_lines "$(cowfs diff -w b --against a | tail -n2)" -slow +fast
	cowfs run -q -w b grep fast notes.txt 3>&-
	cowfs apply -w b -m 'Make it fast'
	cowfs discard --purge -w a -w b -w c
	assert_lines "$(git show HEAD:notes.txt)" notes fast
	assert_missing extra
	assert_equal "$(cowfs list --json)" '[]'
}
