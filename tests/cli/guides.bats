#!/usr/bin/env bats
# The steps of docs/dotfiles.md and docs/containers.md.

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
