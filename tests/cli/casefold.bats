#!/usr/bin/env bats
# On a disk that ignores letter case, no other spelling of a path gets round its rule.
# bats file_tags=root-only

load helpers

setup() {
	require_sandbox
	require_root
	require_program mkntfs lowntfs-3g
	setup_box
	mkdir "$BOX/disk"
	truncate -s 8M "$BOX/image"
	mkntfs --quiet --fast --force "$BOX/image" 2>/dev/null
	lowntfs-3g -o ignore_case "$BOX/image" "$BOX/disk" 3>&-
	make_project "$BOX/disk/project"
}

@test "a hidden file is hidden in every spelling" {
	mkdir $'caf\xc3\xa9'
	echo s3cret | tee .env .env.local src/a.sqlite >$'caf\xc3\xa9/f'
	names=(.ENV .Env.LOCAL SRC/A.SQLITE DOCS/guide.md $'CAF\xc3\x89/f')
	cat "${names[@]}"
	run -0 sandboxed "cat ${names[*]} 2>/dev/null || cat NOTES.TXT" \
		--hide '*.sqlite' --hide ./Docs --hide $'cafe\xcc\x81'
	assert_equal "$output" notes
}

@test "a project's section holds however the project is spelled" {
	mkdir -p ~/.config/cowfs
	printf '[project %s]\nhide = notes.txt\n' "$BOX/disk/PROJECT" >~/.config/cowfs/config
	sandboxed 'test ! -e notes.txt'
}

@test "secrets in home and cowfs's state are hidden in every spelling" {
	export HOME=$BOX/disk
	mkdir ~/.aws
	echo s3cret >~/.aws/config
	sandboxed 'test -e ~/PROJECT/notes.txt -a -d ~/.LOCAL/state -a ! -e ~/.AWS/config -a ! -e ~/.LOCAL/state/COWFS'
}

@test "a read-only file can be neither changed nor moved in another spelling" {
	for change in 'echo x >>DOCS/GUIDE.MD' 'rm docs/Guide.md' 'mv DOCS manual'; do
		run -1 sandboxed "$change" --ro docs/guide.md
	done
	assert_changes
}

@test "autorun files, secrets and git's files are flagged in every spelling" {
	sandboxed 'mkdir -p .VSCODE new/.IDEA; echo {} | tee .VSCODE/tasks.json new/.IDEA/a.xml >.ENV
		echo true >.GIT/HOOKS/pre-commit; echo "gitdir: /x" >src/.GIT; echo "#" >>.Git/CONFIG'
	for path in .VSCODE/tasks.json new/.IDEA/a.xml src/.GIT; do
		assert_contains "$(flags_of "$path")" autorun
	done
	assert_contains "$(flags_of .ENV)" secret
	run cowfs apply
	for path in .vscode/tasks.json .env .git/hooks/pre-commit src/.git; do
		assert_missing "$path"
	done
	refute_contains "$(<.git/config)" '#'
}
