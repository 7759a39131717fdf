cowfs(1)

# NAME

cowfs - run commands on a copy-on-write view of home and project

# SYNOPSIS

*cowfs* _verb_ [_options_] [_arguments_]++
*cowfs* *--help* | *--version*

# DESCRIPTION

*cowfs run* starts a command in a sandbox. The command finds your home and your
project at their usual paths and may write to both, but every write lands in a
layer. You then review the layer, apply what you want as a git commit, and
discard the rest.

```
$ cd ~/src/app
$ cowfs run claude
$ cowfs status
$ cowfs diff
$ cowfs apply -m 'Add retry'
$ cowfs discard
```

*cowfs review* does the last four steps on a full screen.

Real files are written only by *apply* and *undo*, and at paths that you mark
with *--keep* or *--share*.

# TERMS

_project_
	The top of the git work tree that holds the current directory, or else
	the current directory. A repository of all of home that ignores every name
	counts only in directories where it tracks something.

_roots_
	The directories that are overlaid: home, the project, its git directory,
	each *--dir*, and those of *--system*.

_workspace_
	A layer and its history. Each project has a default one, and *-w* names
	others. *run*, *mount* and *fork* create workspaces. They follow a project
	that is moved.

_view_
	The real files with the layer on top. A path that the layer has not
	touched follows the real file.

_base_
	A real file as it was when the layer first touched it, or at the latest
	*sync*.

_change_
	A net difference between base and view.

_PATH_
	A file, a directory, or a quoted glob, which acts like a directory.

_CHECKPOINT_
	A checkpoint's number, its label or the start of that, or its whole
	prompt.

# COMMON OPTIONS

Options come after the verb.

*-w*, *--workspace* _NAME_
	Use this workspace. It remembers its project, so it works from any
	directory.

	_NAME_ means the current project's workspace of that name, or else the only
	one that has it. If that is another project's, cowfs says so, and
	*discard --purge* asks first at a terminal. *fork* gives the current
	project one of its own. Where several projects have the name, the
	error lists a full name for each, _NAME=HASH_, which works anywhere.

	*status* and *discard* take *-w* more than once. Otherwise, two values
	for an option that takes one are wrong usage.

*-h*, *--help*
	Show the verb's options and examples.

# RUNNING

## cowfs run [OPTIONS] [--] [COMMAND...]

Run _COMMAND_, or *$SHELL*, in the sandbox. The first word that is no option
starts the command. Whatever it leaves running is ended. Several runs may use
one workspace at once.

A summary of the pending changes follows. If the workspace has more than 20,000
files and the run changed at most 1,000, it covers only that run's changes.

*-q*, *--quiet*
	Print no summary afterwards.

It also takes the *SANDBOX OPTIONS* below.

## cowfs mount [--allow-other] [DIR]

Serve the view without a sandbox, for a container or a virtual machine, and
print the mount point. The real path _/a/b_ is at _MOUNTPOINT/a/b_.

Git or an editor started in the mount obeys configuration that the sandbox
wrote. To look around safely, use *cowfs run $EDITOR*.

*--allow-other*
	Let other users into the mount. Unless you are root, this needs
	*user_allow_other* in _/etc/fuse.conf_.

## cowfs unmount

End what *mount* began. The layer stays.

# REVIEWING

## cowfs status [OPTIONS] [PATH...]

List the changes, those with *FLAGS* first. With *-w* more than once, show a row
for each path and a column for each workspace. There, *=* _NAME_ stands for the
same result as in that workspace, and *-* for no change.

*--ignored*
	List ignored and scratch files too, instead of counting them.

*--at* _CHECKPOINT_
	Look at the layer as it was then.

*--since* _CHECKPOINT_
	Show only what happened afterwards.

*--against* _NAME_
	Show the changes from that workspace's view to this one's, in place of
	*--since*. Work in git is not compared.

*-l*, *--long*
	Give each file a line. Without it, directories are folded until the list
	fits a screen.

*--color*[=_WHEN_]
	*always*, *never* or *auto*.

*--porcelain*, *-z*, *--json*
	See *MACHINE FORMATS*.

## cowfs diff [OPTIONS] [PATH...]

Show the same changes as a git patch, through git's pager. It takes *--ignored*,
*--at*, *--since*, *--against* and *--color* as *status* does.

*--stat*
	Show only how many lines changed in each file.

*--name-only*
	Show only the paths: from the project's top, or else absolute.

*-U*, *--unified* _N_
	Show _N_ lines around each change, in place of 3.

*--word-diff*[=_MODE_]
	Show changed words, not lines. The modes are git's: *plain*, which is the
	default, *color*, *porcelain* and *none*.

*--ignore-all-space*
	Compare lines without their white space, and leave out files in which
	nothing else changed.

*--tool*[=_NAME_]
	Start your *git difftool*, or the named one, on two directories of
	read-only copies of the changed files. They hold no symlink, executable
	bit or git directory; a warning names each that was left out. The copies
	of dotfiles and *autorun* files get a *\_* before their name.

*-a*, *--text*
	Show binary and very long changes as lines.

*--no-pager*
	Write straight to the terminal.

*--exit-code*
	Exit with 1 if there are changes.

## cowfs review [OPTIONS] [PATH...]

Show the changes as a tree beside their diff. Mark files, directories and hunks
with *a* to apply and *d* to discard, then press *c* to write the message and
confirm. *?* lists all keys. What has no mark stays pending. Marks outlast
quitting for as long as their file is unchanged.

It works on a checkpoint that it makes when it opens: it applies what it showed,
and discards no file that was written since. If it both applied and discarded,
one *undo* takes back the discard, and a second the apply.

It takes *--ignored* and *--at* as *status* does, and *-m*, *--message*,
*--conflict*, *--no-commit*, *--branch* and *--verify* as *apply* does.

*--flagged*
	Let a directory's mark apply its *autorun* and *secret* files too. Without
	this, each needs a mark of its own.

# DECIDING

## cowfs apply [OPTIONS] [PATH...]

Write changes to the real files, merged with your own edits, and commit them.
What you had staged stays staged, and ignored files are never committed.

Without a _PATH_ it takes the project's changes, and with a directory those
below it, but holds back any flagged *autorun*, *secret*, *ignored* or
*scratch*. A file that you name is taken whatever its flags. A move, and a
package with flagged files, is taken whole or left whole. The system changes of
*--system* are never taken.

It names each file that it *destroys*, and at a terminal it asks first.

*-m*, *--message* _MSG_
	The commit message. The default is made from the sandbox's commits, or
	else the prompts that made the changes, or else the files' names.

*-e*, *--edit*
	Edit the message first.

*-p*, *--patch*
	Ask about each hunk.

*-n*, *--dry-run*
	Only say what would happen, with the same exit status.

*-y*, *--yes*
	Do not ask before destroying what git lacks.

*--all*
	Take changes outside the project too, such as in home.

*--flagged*
	Take *autorun* and *secret* changes too.

*--at* _CHECKPOINT_
	Take the layer as it was then.

*--no-commit*
	Write the files and commit nothing.

*--commits*
	Keep the commits that were made in the sandbox, instead of making one.

*--squash*
	Make one commit, even if the config says *commits = true*.

*--branch* _NAME_
	Commit to that branch, and leave the work tree, the index and the layer
	alone.

*--refs*
	Bring the branches and tags that were made in the sandbox, and change
	nothing else. No ref of yours moves. Each _PATH_ is a directory whose
	repositories are meant. It goes with *-n*, *--all*, *--flagged* and *--at*.

*--conflict* agent|mine|markers
	Resolve conflicts that way. Without this, a conflict stops the apply
	before it writes anything.

*--verify*
	Run the repository's commit hooks. They run outside the sandbox, possibly
	on code that was just applied. *pre-commit* runs in a temporary checkout of
	the commit, into which your untracked directories (_node\_modules_, _.venv_)
	are linked. With *--commits* the hooks run once, on the final state. A
	*post-commit* hook that the apply changes is skipped.

The sandbox's index decides what is tracked: *git rm --cached*, *git add -f*,
staged modes, renormalising and submodules count, and *status* lists them. *-p*
leaves them pending. Content always comes from the files. A file that is marked
skip-worktree or assume-unchanged is written but not committed, and so is an
untracked file of yours that was added inside. What a sparse checkout leaves off
the disk is not deleted; if it has changes, bring it back before you apply. A
submodule's commit that you lack needs *--commits*.

## cowfs discard [OPTIONS] [PATH...]

Drop those changes. Without a _PATH_, drop the whole workspace; that is refused
while something runs in it.

*--history*
	Keep the changes, and drop all checkpoints, yours too, and all that *undo*
	could reverse. This frees their space, also during a run, and is final.

*--keep-ignored*
	Keep build output and caches.

*--purge*
	Free the space now. This cannot be undone.

*--system*
	Drop only the system changes; see *--system* under *SANDBOX OPTIONS*.

## cowfs sync

Merge your newer edits into the files that the layer has touched. A conflict
leaves markers in the view, and the exit status is 1.

The sandbox's commits move onto your HEAD. If they conflict, none moves: the
exit status is 1, and cowfs names the *git rebase* to run inside.

Ignored and scratch trees are not merged. If yours is newer, the sandbox's is
dropped whole, as at the start of a run; *rollback* brings it back.

## cowfs undo

Reverse the latest *apply*, *discard*, *sync* or *rollback*. Repeat it to go
further back, up to 14 days.

# HISTORY

## cowfs checkpoint [LABEL]

Mark the state of the layer and print the checkpoint's number. Every run starts
with one. Checkpoint 0 is the empty layer.

Yours do not expire, nor do the starts of the latest 10 runs. These last 14 days:
the starts of the latest 50 runs and of each day's first, those before a verb,
and the latest 200 of each kind from the sandbox.

*--report*
	Inside the sandbox, after a command, which is the _LABEL_. Make a
	checkpoint only if something has changed since this run's last. In place
	of its number, print what was surprising, with the *rollback* that takes
	it back, and what the user has rolled back or discarded. That is at most
	ten lines, and often none.

*--hook*
	For a coding agent's hook. Take the label from the _prompt_ in the JSON on
	standard input, print no number, and do not wait for the disk. With
	*--report*, a prompt always gets its checkpoint, JSON without one stands
	for a tool call, and the report is in the form that the agent reads.

## cowfs rollback [CHECKPOINT [PATH...]]

Return the layer, or those paths, to a checkpoint. The default is the start of
the latest run that changed something; that is refused while something runs.
Later checkpoints remain.

*--turn*
	Return to before the latest prompt that made a listed change which is
	still pending. It works while the agent runs, and takes no operand.

## cowfs fork NAME

Make a new workspace that starts as a copy of this one.

## cowfs log [--all] [--json] [PATH...]

List runs, prompts, checkpoints, applies, discards, blocked accesses and network
requests, oldest first. With paths, list only the runs, prompts, commands and
verbs that changed them.

*--all*
	Give each command and each repeated access a line of its own.

## cowfs watch

Print events, and dangerous or unexpected changes, as they happen. Ask whether a run
may reach a blocked host, or sign with an SSH key; the request waits up to 30
seconds. Answers are read from standard input, a line each: *y* (for this run),
*a* (always, as by *allow*) or *n*. For a signature, *y* and *a* both mean once.

## cowfs list [--json]

List the workspaces with their project, changes, size and last use.

# SETTING UP

## cowfs policy [SANDBOX OPTIONS] [PATH...]

Show the rules in force and the source of each, or the rule that decides for
each _PATH_.

## cowfs allow [--remove] HOST[:PORT]...

Let this project's workspaces reach a host, running ones included. *--remove*
takes that back.

## cowfs publish [--remove] [--run PID] [[OUTER:]INNER...]

Lead port _OUTER_ on the machine's loopback to port _INNER_ of a run in
progress, until that ends. With no port, list each run, what listens inside
it and what is published.

*--remove*
	Stop publishing. One number names either end. Open connections go on.

*--run* _PID_
	Choose among several runs. By default it is the one that listens on _INNER_.

## cowfs doctor

Check that this machine can run cowfs, and print the fix for what is missing.

# INSIDE THE SANDBOX

*checkpoint*, *status*, *diff*, *log* and *rollback* work there, on that
workspace alone, and without *--against* and *--tool*. Any other verb fails, and
says what to ask the user for.

They show nothing that is hidden from the run, no other run's commands or
prompts, and no work in git. They use no pager.

*rollback* needs *--turn* or a _CHECKPOINT_, which must be the run's start or one
that the run made. It is refused if it would take back what another run, a mount
or the user has done. *undo* skips it.

# SANDBOX OPTIONS

Each lasts for one run. To make one permanent, and for the form of a _PATTERN_,
see *cowfs-config*(5). Runs that share a workspace also share their rules for
paths.

*--dir* _PATH_
	Overlay this directory too.

*--ro* _PATH_
	Make it visible but not writable.

*--hide* _PATTERN_
	Leave it out of the view.

*--show* _PATTERN_
	Lift a rule that hides it.

*--mask* _PATTERN_
	Show these _NAME_=_VALUE_ files, such as _.env_, read-only and with
	placeholders for all that may be a secret. No placeholder is ever applied
	over a real value.

*--scratch* _PATTERN_
	Capture writes there, but leave them out of review.

*--keep* _PATTERN_
	Copy these files to the real ones within seconds, as for a login token.
	Deletions, databases and *autorun* paths are never copied.

*--autorun* _PATTERN_
	Flag changes there as *autorun*.

*--share* _PATH_
	Pass a real directory or socket through. Writes to it are real.

*--empty-home*
	Show nothing of home but the project and what *--show* or the profile
	names.

*--system*
	Overlay /usr, /etc, /opt and the package managers' parts of /var too, and
	give the command a *sudo* that has power over the view alone. These
	changes are never applied. A workspace that has any gets this option in
	each run.

*--env* _NAME_[=_VALUE_]
	Pass a variable with its real value, or set it.

*--clear-env*
	Start from a minimal environment.

*--net* none|filtered|host
	The network. The default, *filtered*, reaches allowed hosts only, through
	a proxy.

*--allow-net* _HOST_[:_PORT_]
	Allow a host; \*.example.com covers subdomains. *localhost:*_PORT_
	connects that port to the same one outside.

*--deny-net* _HOST_
	Refuse a host, even if it is allowed.

*--secret* _NAME_[@_HOST_[:_PORT_]]
	Make the variable _NAME_ a placeholder, allow the host, and put the real
	value into the credential headers of requests to it. Without a host, the
	secret is that of a *[secret]* section in *cowfs-config*(5), or the built-in
	*GH_TOKEN*, which can only read.

*--publish* [_OUTER_:]_INNER_
	Offer the server on port _INNER_ in the sandbox on the machine's loopback
	address, at _OUTER_ or else at the same port.

*--allow-fetch*
	Let git fetch from the real repository's remotes and submodules, over SSH
	or HTTPS, with your keys and credential helpers, which stay outside. This
	allows no push, and no other repository.

*--ssh* _HOST_[:_PORT_]
	Let ssh reach this host, and log in with the keys of your SSH agent. You
	confirm each signature in *cowfs watch*, or else through *$SSH_ASKPASS*.
	With neither, it is refused.

*--profile* _NAME_
	Use this profile, which gives an agent its login, hosts and hooks, and a
	placeholder for its API key. The default is the one named like the command,
	or like the agent whose package *npx* and the like run. *none* uses none.

*--acp*
	The standard streams carry the Agent Client Protocol. Filter it, so that
	the editor reads, writes and runs nothing for the agent. This is on by
	itself for *claude-agent-acp*, *claude-code-acp*, *codex-acp*,
	*gemini --acp*, *copilot --acp* and *opencode acp*, which also get their
	agent's profile.

*--trace*
	Record in the log which real files were read.

*--max-memory* _SIZE_
	Start the sandbox in a systemd scope with this much memory and no swap. At
	the limit one program is killed, and the others go on.

*--max-size* _SIZE_
	Fail writes with ENOSPC once the layer's files are this large, or once the
	run has added this much to the disk, with the earlier versions of files
	that checkpoints and merging need. Reading and deleting go on working.

# FLAGS

*autorun*
	Something will run or obey the file unasked: a shell start-up file, a git
	hook, editor settings, a program on *$PATH*.

*secret*
	The change would replace or join files hidden from the sandbox.

*destroys*
	It removes content that git does not have.

*conflict*
	The real file changed too, and the two do not merge; or one of your
	programs has it in use.

*ignored*
	Git ignores the file.

*scratch*
	A scratch rule matches it, or it is a system change.

# MACHINE FORMATS

*status --porcelain* prints a line for each change, sorted by path, with tabs
between the fields:

```
KIND  FLAGS  PATH  [OLD-PATH]
```

_KIND_ is *A* (added), *M* (modified), *D* (deleted), *R* (renamed) or *T* (type
changed). _FLAGS_ is a list with commas, or a dash. Paths are absolute, and
unusual ones are quoted as by git. With *-z* they are raw, and a NUL ends every
field. A directory appears only if it is empty, with a slash at its end. With
several *-w*, each line starts with the workspace, and *--json* prints an array.

*status --json* prints an object with *workspace*, *project* and *changes*. Each
change has *kind*, *flags*, *path* and *old_path*, and *path_base64* if its name
is not UTF-8. *list --json* and *log --json* print arrays of objects, which have
a *name* and a *type* respectively. Expect further keys.

# EXIT STATUS

*run* exits as its command did, with 128+_N_ after signal _N_. It exits with 125
on wrong usage or if cowfs failed, 126 if the command cannot be executed, and
127 if it was not found.

Other verbs exit with 0 on success or if there was nothing to do, 1 on failure,
and 2 on wrong usage.

# ENVIRONMENT

*COWFS_WORKSPACE*
	The default for *-w*.

*COWFS_SANDBOX*
	Set inside the sandbox, to the workspace's name.

*GIT_PAGER*, *PAGER*, *GIT_EDITOR*, *VISUAL*, *EDITOR*
	As for git.

*NO_COLOR*
	If it is not empty, nothing is in colour unless *--color* asks for it.

*SHELL*
	What *run* starts without a _COMMAND_.

*HTTPS_PROXY*, *HTTP_PROXY*, *ALL_PROXY*, *NO_PROXY*
	The proxy through which allowed requests go on.

*SSH_AUTH_SOCK*, *SSH_ASKPASS*
	The agent and the asking program for *--ssh*.

# FILES

_$XDG_CONFIG_HOME/cowfs/config_, and _.cowfs_ in the project
	See *cowfs-config*(5).

_$XDG_STATE_HOME/cowfs_
	The workspaces; by default _~/.local/state/cowfs_. See *cowfs-format*(5).

_$XDG_RUNTIME_DIR/cowfs_
	Mount points, sockets, and the locks by which daemons share inotify watches.
	Without that variable, _/tmp/cowfs-UID_.

# SEE ALSO

*cowfs-config*(5), *cowfs-format*(5), *git*(1), *bwrap*(1)
