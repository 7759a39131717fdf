"""How costs grow: each is measured at two sizes."""

import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack

from inputs import Inputs, fill
from timing import Table, interleaved, sh
from verbs import LAYER, Trial, compare, inside, measure
from views import cpu_seconds, daemon, memory_mib, sandbox, workspace


def compare_layers(inputs: Inputs, rows: dict[str, Callable[[str], Trial]], rounds: int) -> None:
    """Each row in a workspace of 10 files, and in one of 100,000."""
    tree = inputs.small()
    with workspace(tree, "few") as few, workspace(tree, "many") as many:
        sh(f"{inside(few, fill('new', 10))}; {inside(many, fill('new', LAYER))}", tree)
        for row, trial in rows.items():
            compare(row, tree, {"10 in the layer": trial(few), "100,000": trial(many)}, rounds)


def compare_sizes(
    inputs: Inputs, scripts: Mapping[str, str], rows: Mapping[str, Trial], rounds: int
) -> None:
    """Each script fills one column's workspace, once for all rows."""
    states = inputs.scratch / "state/sizes"
    for name, tree in inputs.trees():
        # "list" reads every workspace, so each has a state directory of its own.
        export = f"export XDG_STATE_HOME={states}/{tree.name}"
        enter = {column: f"{export}-{n}" for n, column in enumerate(scripts)}
        table = Table(f"Work, {name}", list(scripts))
        for column, script in scripts.items():
            sh(f"{enter[column]}; cowfs run -q bash -ec {shlex.quote(script)}", tree)
        for row, (before, timed, after) in rows.items():
            trials = {
                column: (f"{enter[column]}; {before or 'true'}", timed, after) for column in scripts
            }
            measure(table, row, tree, trials, rounds)
        table.show()
    sh(f"rm -rf {states}", inputs.scratch)


def large_layer(inputs: Inputs, rounds: int) -> None:
    edit = "sed -i 1p app/main.c"
    quietly = inside("", edit)
    rows = {
        "`diff FILE`": (quietly, "cowfs diff app/main.c", ""),
        "`apply FILE`": (quietly, "cowfs apply -m next app/main.c", "cowfs undo"),
        "`list`": ("", "cowfs list", ""),
        "`status --since` one edit": (
            f"cowfs checkpoint turn$((++turn)); {quietly}",
            "cowfs status --since turn$turn",
            "",
        ),
        "a one-edit run, with its summary": ("", f"cowfs run {edit} 2>&1", ""),
    }
    scripts = {"1,000 in the layer": fill("new", 1000), "200,000": fill("new", 200_000)}
    compare_sizes(inputs, scripts, rows, rounds)


def commits(inputs: Inputs, rounds: int) -> None:
    def commit(count: int) -> str:
        """Leaves the loose objects and the reflog of so many "git commit", in much less time."""
        return f"""for n in $(seq {count}); do
            echo "commit refs/made"
            echo "committer bench <bench@example.invalid> $((1700000000 + n)) +0000"
            printf 'data <<.\\nturn %d\\n.\\n' $n
            if ((n == 1)); then echo "from $(git rev-parse HEAD)"; fi
            printf 'M 644 inline app/notes%d\\ndata <<.\\n%d\\n.\\n' $((n % 5)) $n
        done | git -c fastimport.unpackLimit=1000000 fast-import --quiet
        git rev-list --reverse HEAD..refs/made | xargs -n1 git update-ref -m commit HEAD
        git update-ref -d refs/made
        git reset -q --hard"""

    rows = {"`run true`": ("", "cowfs run true 2>&1", ""), "`status`": ("", "cowfs status", "")}
    compare_sizes(inputs, {"10 commits inside": commit(10), "1,000": commit(1000)}, rows, rounds * 3)


def checkpoints(inputs: Inputs, rounds: int) -> None:
    def trial(chosen: str) -> Trial:
        return inside(chosen, "touch new/0/0"), f"cowfs checkpoint {chosen}", ""

    compare_layers(inputs, {"`checkpoint`": trial}, rounds * 4)


def rollback(inputs: Inputs, rounds: int) -> None:
    def after(count: int) -> Callable[[str], Trial]:
        return lambda chosen: (inside(chosen, fill("more", count)), f"cowfs rollback {chosen}", "")

    compare_layers(inputs, {f"`rollback` of {n:,} files": after(n) for n in (1000, 10_000)}, rounds)


def long_history(inputs: Inputs, rounds: int) -> None:
    tree = inputs.small()
    table = Table("Work", ["no checkpoint", "1,000"])
    work = f"cat new/*/*; {fill('new', 5000)}; mv new old; rm -r old"
    for column in interleaved(table.columns, rounds):
        with workspace(tree) as chosen, sandbox(tree, chosen) as shell:
            shell.time(fill("new", 1000))
            for turn in range(1000):
                shell.time(f"echo {turn} >>new/0/{turn % 10}")
                sh(f"cowfs checkpoint {chosen}" if column == "1,000" else "true", tree)
            table.add("read, write and remove 5,000 files", column, shell.time(work))
    table.show()


def start_up(inputs: Inputs, rounds: int) -> None:
    def in_home(count: int) -> Trial:
        home = inputs.other_home(count)
        return f"cd {home}/project", f"HOME={home} cowfs run true 2>&1", ""

    homes = {"100,000 in home": in_home(100_000), "1,000,000": in_home(1_000_000)}
    compare("`run true`", inputs.home, homes, rounds * 4)
    rows: dict[str, Callable[[str], Trial]] = {
        "`run -q true`": lambda chosen: ("", inside(chosen, "true"), ""),
        "`run true`": lambda chosen: ("", f"cowfs run {chosen} true 2>&1", ""),
    }
    compare_layers(inputs, rows, rounds * 4)


def changes(inputs: Inputs, rounds: int) -> None:
    """A third each is edited, moved with an edit, and deleted beside a new file."""
    mix = """python3 -c 'import glob, os
for n, path in enumerate(glob.glob("files/*/*")):
    text = open(path).read()
    if n % 3: os.remove(path)
    open(path + "x" * (n % 3), "w").write("other %d\\n" % n * 9 if n % 3 == 2 else text + "more\\n")'"""
    with ExitStack() as stack:
        chosen = {}
        for count in (1000, 10_000):
            chosen[count] = stack.enter_context(workspace(inputs.filled(count), f"files{count}"))
            sh(inside(chosen[count], mix), inputs.filled(count))
        for verb in ("status", "diff"):
            trials = {f"{n:,} files changed": ("", f"cowfs {verb} {chosen[n]}", "") for n in chosen}
            compare(f"`{verb}`", inputs.home, trials, rounds)


def ignored(inputs: Inputs, rounds: int) -> None:
    tree = inputs.small()
    with workspace(tree, "few") as few, workspace(tree, "many") as many:
        sh(f"{inside(few, fill('build', 1))}; {inside(many, fill('build', LAYER))}", tree)
        trials = {
            "1 ignored file": ("", f"cowfs status {few}", ""),
            "100,000": ("", f"cowfs status {many}", ""),
        }
        compare("`status`", tree, trials, rounds)


def wide_directory(inputs: Inputs, rounds: int) -> None:
    tree = inputs.small()
    table = Table("One directory", ["20,000", "200,000"])
    for column in interleaved(table.columns, rounds):
        with workspace(tree) as chosen:
            with sandbox(tree, chosen) as shell:
                touch = f"mkdir wide; cd wide; seq {column.replace(',', '')} | xargs touch"
                table.add("fill", column, shell.time(touch))
            with sandbox(tree, chosen) as shell:
                table.add("list", column, shell.time("ls -U wide"))
    table.show()


def memory(inputs: Inputs, rounds: int) -> None:
    """One round is enough: these figures hardly vary."""
    print()
    for count in (100_000, 1_000_000):
        home = inputs.other_home(count)
        with workspace(home) as chosen, sandbox(home, chosen) as shell:
            process = daemon()
            at_start = memory_mib(process)
            shell.time("find . -size +1")
            held = memory_mib(process)
            time.sleep(1)
            before = cpu_seconds(process)
            time.sleep(2)
            idle = cpu_seconds(process) - before
            shell.time("rm -r [0-9]*")
            time.sleep(2)
            print(
                f"{count:,} inodes: {at_start:.1f} MiB at the start,"
                f" {(held - at_start) * 2**20 / count:.0f} bytes for each,"
                f" {memory_mib(process):.1f} MiB after their removal;"
                f" {idle * 1000:.1f} ms of CPU in 2 idle seconds"
            )


def large_file(inputs: Inputs, rounds: int) -> None:
    """One round is enough: these figures differ from a bad one by orders of magnitude."""
    tree = inputs.made("large", "head -c 2G /dev/urandom >large")
    with workspace(tree) as chosen:
        with sandbox(tree, chosen) as shell:
            moving = shell.time("mv large moved; chmod 600 moved; mv moved large")
            layer = sh("du -sm $XDG_STATE_HOME/cowfs/content | cut -f1", tree)
            shell.time("rm -f done; (echo more >>large; touch done) & true")
            waits = [shell.time(f"echo {turn} >other") for turn in range(1000)]
            shell.time("test ! -e done; wait")
        peaks = [
            int(sh(f"/usr/bin/time -f %M cowfs {verb} {chosen} large 2>&1 >/dev/null | tail -1", tree))
            for verb in ("diff", "apply")
        ]
    print(
        f"\n2 GiB file: two renames and a chmod take {moving * 1000:.0f} ms and {layer} MiB;"
        f" during its copy-up, another file is written in at most {max(waits) * 1000:.0f} ms;"
        f" diff peaks at {peaks[0] // 1024} MiB and apply at {peaks[1] // 1024} MiB"
    )
