"""differential.py FIRST COUNT: plays the random git sessions with these seeds, below $BOX.

An agent makes each step twice: in the sandbox, and directly in a copy of the project. What cowfs
has to do is worked out from the copy, with plain git. See docs/testing.md.

All commits have one date, so the same commit has the same id wherever it is made.
"""

import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

BOX = Path(os.environ["BOX"])
DATE = "1700000000 +0000"
MAIN = "refs/heads/main"
MAX_REFUSED = 0.2  # of all sessions

GITCONFIG = """
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
templateDir =
[gc]
reflogExpire = never
reflogExpireUnreachable = never
[maintenance]
auto = false
[pack]
threads = 1
[protocol "file"]
allow = always
"""

TEMPLATES = """
git init -q plain/library && cd plain/library
echo library >code && git add . && git commit -qm Library
git init -q ../project && cd ../project
mkdir a b c
for file in one two a/three a/four b/five b/six c/seven user-{draft,list}; do
    seq -f "$file %g" 9 >$file
done
git add . && git commit -qm Start
git switch -qc spare && echo spare >spare && git add . && git commit -qm Spare && git switch -q main
git gc -q
cp -a ../../plain ../../nested && cd ../../nested/project
git submodule -q add ../library lib && git commit -qm Submodule
"""

# None of this writes, so it does not pin the sandbox.
STATE = r"""
for top in . lib new; do
    [[ -e $top/.git ]] || continue
    while read -r id name; do
        [[ $name == refs/remotes/*/HEAD ]] || echo "ref $top $name $id"
    done < <(git -C $top show-ref --head)
done
read -r head <.git/HEAD; echo "head $head"
if [[ -e .git/logs/refs/stash ]]; then
    while read -r _ id _; do echo "stash $id"; done <.git/logs/refs/stash
fi
git ls-files --stage -t
"""


class Mismatch(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise Mismatch(complaint)


def require_same(what, actual, expected):
    """Both are sets of lines."""
    lines = [f"  only expected: {line}" for line in sorted(expected - actual)]
    lines += [f"  only found:    {line}" for line in sorted(actual - expected)]
    require(not lines, "\n".join([f"{what}:", *lines]))


def run(directory, *command, **variables):
    return subprocess.run(command, cwd=directory, env={**os.environ, **variables}, text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, timeout=120)


def git(directory, *arguments, **variables):
    done = run(directory, "git", *arguments, **variables)
    require(done.returncode == 0, f"git {' '.join(arguments)} in {directory}: {done.stdout}")
    return done.stdout.strip()


class Shell:
    """A bash that stays, in the sandbox or outside."""

    def __init__(self, directory, *prefix):
        self.process = subprocess.Popen([*prefix, "bash"], cwd=directory, text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.STDOUT)
        self.greeting = self.ask(f"export GIT_{{AUTHOR,COMMITTER}}_DATE='{DATE}'")[1]

    def ask(self, script):
        """Returns the exit status and the output."""
        print(f"{{ {script}\n}} </dev/null; echo \"@@$?\"", file=self.process.stdin, flush=True)
        output = ""
        for line in self.process.stdout:
            text, mark, status = line.partition("@@")
            output += text
            if mark:
                return int(status), output
        raise Mismatch(f"the shell has ended: {output}")

    def lines(self, script):
        status, output = self.ask(script)
        require(status == 0, f"{script}: {output}")
        return set(output.splitlines())

    def files(self):
        return self.lines(r"find . -name .git -prune -o -type f -printf 'mode %p %m\n' "
                          "-exec cksum {} +")

    def state(self):
        return self.lines(STATE) | self.files()

    def close(self):
        output = self.process.communicate("exit 0\n", timeout=120)[0]
        require(self.process.returncode == 0, f"the shell has failed: {output}")
        return output


def stamp(path):
    return path.stat().st_ctime_ns


def refs_in(state, top="."):
    return dict(line.split()[2:] for line in state if line.startswith(f"ref {top} "))


class Agent:
    """Chooses steps by looking at the copy. A step may fail, if it does so on both sides."""

    WEIGHTS = dict(edit=5, create=3, delete=1, chmod=2, add=3, rm=2, untrack=2, mv=3, commit=9,
                   amend=1, stash=3, switch=4, reset=3, tag=2, branch=1, sparse=1, notes=1, gc=1,
                   status=1, submodule=1)

    def __init__(self, session):
        self.session, self.copy, self.pick = session, session.copy, session.random.choice
        self.serial = 0
        self.branches = ["main"]

    def step(self):
        self.serial += 1
        weights = dict(self.WEIGHTS)
        if (self.copy / "lib").exists():
            weights["submodule"] = 5
        if self.is_sparse():
            weights["sparse"] = 6
        kind, = self.session.random.choices(list(weights), weights.values())
        return getattr(self, kind)()

    def old_file(self):
        paths = [path for pattern in ("*", "[abc]/*") for path in self.copy.glob(pattern)
                 if path.is_file() and not path.name.startswith((".", "user"))]
        return self.pick(sorted(str(path.relative_to(self.copy)) for path in paths) or ["one"])

    def new_file(self):
        directories = [f"{name}/" for name in "abc" if (self.copy / name).is_dir()]
        return f"{self.pick(['', *directories])}file{self.serial}"

    def is_sparse(self):
        return not all((self.copy / name).exists() for name in "abc")

    def is_on_own_commit(self):
        return git(self.copy, "rev-parse", "HEAD") not in self.session.users_commits

    def edit(self):
        return f"echo {self.serial} >>{self.old_file()}"

    def create(self):
        return f"echo {self.serial} >{self.new_file()}"

    def delete(self):
        return f"rm {self.old_file()}"

    def chmod(self):
        return f"chmod {self.pick(['+x', '+x', '-x'])} {self.old_file()}"

    def add(self):
        return f"{self.pick([self.edit, self.create])()}; git add {self.pick(['-A', '-u', 'a'])}"

    def rm(self):
        return f"git rm -qf {self.old_file()}"

    def untrack(self):
        return f"git rm -q --cached {self.old_file()}"

    def mv(self):
        return f"git mv {self.old_file()} {self.new_file()}"

    def commit(self):
        path = self.pick([self.old_file, self.new_file])()
        added = self.pick([path, path, path, "-u", "-A"])
        return f"echo {self.serial} >>{path}; git add {added}; git commit -qm 'Step {self.serial}'"

    def amend(self):
        if not self.is_on_own_commit():
            return self.commit()
        return f"git commit -qa --amend -m 'Step {self.serial}'"

    def stash(self):
        push = f"{self.edit()}; git stash -q"
        # A conflict is given up, since apply would only refuse.
        pop = "git stash pop -q || { [[ $(git ls-files -u) ]] && git reset -q --hard; }"
        if (self.copy / ".git/logs/refs/stash").exists():
            return self.pick([pop, pop, pop, push, "git stash drop -q"])
        return self.pick([push, push, push + " -u"])

    def switch(self):
        target = self.pick(["-c", "-c", "--detach", *self.branches, *self.branches])
        if target == "-c":
            self.branches.append(f"topic{self.serial}")
            target = f"-c {self.branches[-1]}"
        return f"git switch -q {target}"

    def reset(self):
        mode = self.pick(["--soft", "--mixed", "--hard"])
        return f"git reset -q {mode} {'HEAD~' if self.is_on_own_commit() else 'HEAD'}"

    def tag(self):
        return f"git tag {self.pick(['', '-m Tag '])}v{self.serial}"

    def branch(self):
        return self.pick([f"git branch kept{self.serial} spare",
                          f"git branch -qD {self.pick(self.branches[1:] or ['none'])}"])

    def sparse(self):
        # Apply refuses a changed file that is off the disk, so most sessions bring all back.
        cones = ["set a", "set a b", "set a c", "set b c"]
        return f"git sparse-checkout {self.pick(cones + ['disable'] * 12 * self.is_sparse())}"

    def notes(self):
        return f"git notes append -m 'Note {self.serial}'"

    def gc(self):
        return "git gc -q --prune=now"

    def status(self):
        return "git status -s"

    def submodule(self):
        if not (self.copy / "lib").exists():
            return "git submodule -q add ../library new && git commit -qm 'Add a submodule'"
        return (f"echo {self.serial} >>lib/code; git -C lib commit -qam 'Step {self.serial}'" +
                self.pick(["", "; git add lib", f"; git commit -qm 'Step {self.serial}' lib"]))


class Session:
    def __init__(self, seed, counts):
        self.random, self.counts = random.Random(seed), counts
        self.log = []
        self.said = ""  # by cowfs
        self.refusal = None  # what apply said, without names and numbers
        self.dir = BOX / f"seed{seed}"
        self.real, self.copy = self.dir / "home/project", self.dir / "copy/project"
        template = BOX / self.random.choice(["plain"] * 5 + ["nested"])
        self.dir.mkdir()
        for name in "home", "copy":
            shutil.copytree(template, self.dir / name)
        (self.dir / "home/.gitconfig").write_text(GITCONFIG)
        os.environ["HOME"] = str(self.dir / "home")
        self.user, self.direct, self.inside = Shell(self.real), Shell(self.copy), None
        self.agent = Agent(self)
        self.users_files = {}  # from name to text; the agent changes them only through git
        self.stamps = {"user-list": stamp(self.copy / "user-list")}
        self.first_stamps = {str(path.relative_to(self.copy)): stamp(path)
                             for path in self.copy.glob("[abc]/*")}
        if self.random.random() < 0.15:
            self.user_writes("user-draft", "unfinished\n")
            self.give("user-draft")
        self.users_state = self.user.state()
        self.users_commits = self.user.lines("git rev-list --all")
        self.followed = refs_in(self.users_state)  # the user's refs, as the copy last took them
        self.sync_status = None  # of a sync since the last run
        self.view = set()  # the state at the end of the last run
        self.is_unsettled = False

    def close(self):
        for shell in self.user, self.direct, self.inside:
            if shell and shell.process.poll() is None:
                shell.close()
        shutil.rmtree(self.dir, ignore_errors=True)

    def note_said(self, text):
        self.said += text
        self.log += [f"    | {line}" for line in text.splitlines()]

    def cowfs(self, *arguments):
        self.log.append(f"cowfs {' '.join(arguments)}")
        done = run(self.real, "cowfs", *arguments)
        self.note_said(done.stdout)
        require(done.returncode in (0, 1), f"cowfs ended with status {done.returncode}")
        return done

    def users_head(self):
        return refs_in(self.users_state)["HEAD"]

    def check_user_untouched(self):
        require_same("the user's repository has changed", self.user.state(), self.users_state)

    # The user

    def user_does(self, script):
        self.log.append(f"user: {script}")
        self.user.lines(script)

    def user_writes(self, name, text):
        self.log.append(f"user: writes {name}")
        self.users_files[name] = text
        (self.real / name).write_text(text)

    def give(self, name):
        """The user's version of a file goes into the copy."""
        (self.copy / name).write_text(self.users_files[name])
        self.stamps[name] = stamp(self.copy / name)

    def user_commits(self):
        serial = len(self.users_commits)
        name = self.random.choice([f"user{serial}", f"user{serial}", "user-list"])
        is_new = name != "user-list"
        lines = [""] * 9 if is_new else (self.real / name).read_text().splitlines()
        lines[serial % 3 * 4] = f"edit {serial}"  # far enough from the last to merge
        self.user_writes(name, "\n".join(lines) + "\n")
        self.user_does(f"git add {name}; git commit -qm 'User {serial}'")
        # The view shows the real file until the sandbox has written its own.
        if is_new or self.stamps[name] == stamp(self.copy / name):
            self.give(name)

    def between_runs(self, sync_chance):
        chance = self.random.random
        commits, prunes, syncs = chance() < 0.45, chance() < 0.25, chance() < sync_chance
        if commits or prunes:
            self.check_user_untouched()
            if commits:
                self.user_commits()
            if prunes and chance() < 0.5 and "refs/heads/spare" in refs_in(self.users_state):
                self.user_does("git branch -qD spare; git reflog expire --expire=now --all")
            if prunes:
                self.user_does("git gc -q --prune=now")
            self.users_state = self.user.state()
            self.users_commits.add(self.users_head())
        if syncs and self.users_head() != self.followed["HEAD"]:
            self.sync_status = self.cowfs("sync").returncode
            self.counts["syncs refused" if self.sync_status else "syncs"] += 1

    # What plain git makes of the user's commits, in the copy

    def fetch(self):
        git(self.copy, "fetch", "-q", "--no-tags", "--no-recurse-submodules", str(self.real),
            self.users_head())

    def own_commits(self, *tips):
        return set(git(self.copy, "rev-list", *tips).split()) - self.users_commits

    def rebased(self, tip):
        """tip on top of the user's HEAD, or None after a conflict."""
        if self.users_head() in git(self.copy, "rev-list", tip):
            return tip
        self.fetch()
        scratch = self.dir / "scratch"
        objects = dict(GIT_OBJECT_DIRECTORY=str(self.copy / ".git/objects"))
        shutil.rmtree(scratch, ignore_errors=True)
        git(self.dir, "init", "-q", "scratch")
        git(scratch, "checkout", "-q", tip, **objects)
        if run(scratch, "git", "rebase", self.users_head(), **objects).returncode:
            return None
        return (scratch / ".git/HEAD").read_text().strip()

    def take_users_refs(self, refs):
        """Those that the agent has not moved."""
        theirs = refs_in(self.users_state)
        for name, old in self.followed.items():
            if name != "HEAD" and refs.get(name) == old != theirs.get(name):
                git(self.copy, "update-ref", name, theirs.get(name, "0" * 40))
        self.followed = theirs

    def is_behind(self):
        return self.followed != refs_in(self.users_state)

    def holds_work(self):
        """Whether HEAD, a branch, a stash or the index has something that following would lose."""
        return (self.own_commits("HEAD", "--branches", "--glob=refs/stas[h]") or
                git(self.copy, "diff-index", "--cached", "HEAD") or
                re.search("^S", git(self.copy, "ls-files", "-t"), re.M))

    def follow(self, refs):
        self.log.append("  (the copy follows the user)")
        self.fetch()
        self.take_users_refs(refs)
        git(self.copy, "update-ref", MAIN, self.users_head())
        git(self.copy, "symbolic-ref", "HEAD", MAIN)
        git(self.copy, "reset", "-q")
        # The index is now the user's. Until a refresh, git takes a file that the agent has written
        # for changed, even with the same bytes, and a sparse checkout leaves it on the disk.
        for name in self.inside.lines("git diff-files --name-only --diff-filter=M -- a b c"):
            if self.first_stamps.get(name) != stamp(self.copy / name):
                os.utime(self.copy / name, (1, 1))

    def prepare_rebase(self):
        """A sync that leaves the rebase to git stages the user's new files."""
        self.fetch()
        added = git(self.copy, "diff", "--name-only", "--diff-filter=A", self.followed["HEAD"],
                    self.users_head()).split()
        git(self.copy, "update-index", "--add", *[n for n in added if (self.copy / n).exists()])

    def rebase(self, refs):
        self.log.append("  (the copy is rebased)")
        self.fetch()
        tip = self.rebased(refs["HEAD"])
        require(tip, "sync went through where git has a conflict")
        self.take_users_refs(refs)
        if run(self.copy, "git", "read-tree", "-i", "-m", refs["HEAD"], tip).returncode:
            # The agent has staged a file that the user has changed since, so that is merged too.
            tree = git(self.copy, "write-tree")
            staged = self.rebased(git(self.copy, "commit-tree", "-m", "Index", "-p", "HEAD", tree))
            require(staged, "sync went through where what is staged has a conflict")
            git(self.copy, "read-tree", "-i", "-m", tree, staged)
        git(self.copy, "update-ref", "HEAD", tip)

    def catch_up(self):
        """Where the manual lets the sandbox keep its pin or follow, the copy does as it did."""
        found, synced, self.sync_status = self.inside.state(), self.sync_status, None
        self.is_unsettled = False
        if found == self.view and not self.is_behind():
            return
        state, refs = self.view, refs_in(self.view)
        for name in self.users_files.keys() - {"user-draft"}:
            users = {line for line in self.users_state if line.endswith(f" ./{name}")}
            if synced is not None and users <= found:
                self.give(name)
        on_main = "head ref: " + MAIN
        if self.holds_work():
            if synced == 0:
                self.rebase(refs)
            elif synced and "git rebase --autostash" in self.said:
                self.prepare_rebase()
        elif on_main in state or on_main in found:
            self.follow(refs)
        elif synced == 0:
            self.rebase(refs)
        require_same("at the start of a run", found, self.direct.state())

    # Runs

    def start_run(self):
        self.log.append("cowfs run")
        self.inside = Shell(self.real, "cowfs", "run", "--quiet", "--")
        self.note_said(self.inside.greeting)

    def play_run(self, steps):
        self.start_run()
        if self.agent.serial:
            self.catch_up()
        for _ in range(steps):
            step = self.agent.step()
            status, output = self.direct.ask(step)
            self.log.append(f"  {step}" + (f"  # fails with {status}" if status else ""))
            inner_status, inner_output = self.inside.ask(step)
            require(inner_status == status,
                    f"inside, status {inner_status}: {inner_output}\ndirectly: {output}")
            # The sandbox may now follow at any moment. The next run compares, once it has.
            self.is_unsettled = self.is_behind() and not self.holds_work()
            if self.is_unsettled:
                break
        self.view = self.direct.state()
        if steps and not self.is_unsettled:
            require_same("at the end of a run", self.inside.state(), self.view)
        self.note_said(self.inside.close())

    # The end

    def finish_copy(self):
        """Commits the rest, as apply has to. Returns the commit that the user must end up with."""
        # What the agent has untracked stays so, and a submodule's commit counts once it is staged.
        known = [line.split()[-1] for line in self.users_state if line[:2] == "H "] + ["new/"]
        others = git(self.copy, "ls-files", "--others").split()
        git(self.copy, "add", "-u", "--sparse", "--", ".",
            *[f":!{top}" for top in ("lib", "new") if (self.copy / top).exists()])
        if "user-draft" in self.users_files:
            git(self.copy, "reset", "-q", "--", "user-draft")
        git(self.copy, "update-index", "--add", *set(others) - set(known))
        run(self.copy, "git", "commit", "-qm", "Rest")
        if any(line.startswith("S ") for line in self.view):
            git(self.copy, "sparse-checkout", "disable")
        for name in self.users_files:
            self.give(name)
        return self.rebased(git(self.copy, "rev-parse", "HEAD"))

    def apply(self, *options):
        """Returns what cowfs said, or None if it refused."""
        done = self.cowfs("apply", *options)
        if done.returncode:
            self.check_user_untouched()
            reason = re.sub(r".*(Beyond the net|go on your).*", "", done.stdout)
            reason = re.sub(r"'[^']*'|\b[0-9a-f]{7,}\b|\S*\d\S*", "_", reason)
            self.refusal = " ".join(reason.split())[:150]
            return None
        return done.stdout

    def apply_commits(self):
        last = self.finish_copy()
        said = self.apply("--commits", "-m", "Rest")
        if said is None:
            return
        require(last, "apply went through where git has a conflict")
        if "destroys user-draft" in said and self.has_dropped_draft():
            git(self.copy, "checkout", last, "--", "user-draft")
        refs = refs_in(self.users_state) | {"HEAD": last, MAIN: last}
        expected = {f"ref . {name} {commit}" for name, commit in refs.items()}
        expected |= {f"head ref: {MAIN}"} | self.direct.files()
        for line in git(self.copy, "ls-tree", "-r", last).splitlines():
            mode, _, content, path = line.split()
            expected.add(f"H {mode} {content} 0\t{path}")
        for top in "lib", "new":
            theirs, ours = refs_in(self.users_state, top), refs_in(self.view, top)
            refs = theirs | {name: ours["HEAD"] for name in ("HEAD", MAIN)} if theirs else ours
            expected |= {f"ref {top} {name} {commit}" for name, commit in refs.items()}
        self.users_state = self.user.state()
        require_same("after apply --commits", self.users_state, expected)

    def has_dropped_draft(self):
        """Whether the agent threw the user's uncommitted edit away, and did not put it aside."""
        return not git(self.copy, "log", "--all", "--format=%h", "-Sunfinished", "-m", "-s")

    def apply_refs(self):
        said = self.apply("--refs")
        if said is None:
            return
        made = {f"ref . {name} {commit}" for name, commit in refs_in(self.view).items()
                if re.match("refs/(heads/(topic|kept)|tags/)", name)}
        self.users_state |= made
        self.check_user_untouched()

    def check_nothing_lost(self, reached, users_reached):
        tops = [top for top in (".", "lib", "new") if refs_in(self.view, top)]
        self.start_run()
        files = [{line for line in state if re.search(r" \./(?!user)", line)}
                 for state in (self.inside.files(), self.view)]
        require_same("the agent's files in the view, after the applies", *files)
        for top in tops:
            for side in self.inside, self.user:
                if side is self.inside or (self.real / top / ".git").exists():
                    complaints = side.lines(f"git -C {top} fsck --strict --no-dangling")
                    require_same(f"git fsck in {top}", complaints, set())
        real = self.user.lines("git rev-list --all --reflog")
        require_same("the user's commits", users_reached & real, users_reached)
        lost = reached - real - self.inside.lines("git rev-list --all --reflog")
        self.note_said(self.inside.close())
        for named in [commit for commit in lost if commit[:7] in self.said]:
            lost -= self.own_commits(named)
        require_same("commits that are unreachable and were not named", lost, set())

    def play(self):
        for left in reversed(range(self.random.choice([2, 2, 2, 3]))):
            self.play_run(self.random.randint(2, 7))
            self.between_runs(0.5 if left else 0.15)
        if self.sync_status is not None or self.is_unsettled:
            self.play_run(0)
        reached = self.own_commits("--all", "--reflog")
        users_reached = self.user.lines("git rev-list --all --reflog")
        applies = [self.apply_commits, self.apply_refs]
        if self.random.random() < 0.3:
            applies.reverse()
        for apply in applies:
            apply()
        self.check_nothing_lost(reached, users_reached)


def main(first, count):
    os.umask(0o022)
    os.environ.update(GIT_AUTHOR_DATE=DATE, GIT_COMMITTER_DATE=DATE, HOME=str(BOX))
    (BOX / ".gitconfig").write_text(GITCONFIG)
    subprocess.run(["bash", "-ec", TEMPLATES], cwd=BOX, check=True)
    counts, refusals = Counter(), defaultdict(list)
    for seed in range(first, first + count):
        session, failure = Session(seed, counts), None
        try:
            session.play()
        except (Mismatch, subprocess.TimeoutExpired) as error:
            failure = error
        outcome = "failed" if failure else "refused" if session.refusal else "applied"
        counts[outcome] += 1
        if outcome == "refused":
            refusals[session.refusal].append(seed)
        if failure or count == 1:
            print(f"== seed {seed}", *session.log, f"== seed {seed} {outcome}: {failure or ''}",
                  sep="\n", flush=True)
        session.close()
    kinds = "applied", "refused", "failed", "syncs", "syncs refused"
    print(f"seeds {first} to {seed}:", ", ".join(f"{counts[kind]} {kind}" for kind in kinds))
    for reason, seeds in refusals.items():
        print(f"{len(seeds)} refused, first seed {seeds[0]}: {reason}")
    if counts["refused"] > max(2, MAX_REFUSED * count):
        sys.exit(f"more than {MAX_REFUSED:.0%} of the sessions ended in a refusal")
    sys.exit(counts["failed"] > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
