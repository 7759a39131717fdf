"""Verbs, each beside the plain commands that do a like job."""

import os
from collections.abc import Mapping
from pathlib import Path

from inputs import Inputs, fill
from timing import Shell, Table, interleaved, sh
from views import VIEWS, sandbox, workspace

LAYER = 100_000

# What is run before, timed, and run after.
Trial = tuple[str, str, str]


def measure(table: Table, row: str, cwd: Path, trials: Mapping[str, Trial], rounds: int) -> None:
    with Shell([], cwd) as shell:
        for column in interleaved(list(trials), rounds):
            before, timed, after = trials[column]
            shell.time(before or "true")
            os.sync()
            table.add(row, column, shell.time(timed))
            shell.time(after or "true")


def compare(row: str, cwd: Path, trials: Mapping[str, Trial], rounds: int) -> None:
    table = Table("Work", list(trials))
    measure(table, row, cwd, trials, rounds)
    table.show()


def inside(chosen: str, script: str) -> str:
    return f"cowfs run -q {chosen} {script}"


def run(inputs: Inputs, rounds: int) -> None:
    bare = "bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc true"
    for name, tree in inputs.trees():
        with workspace(tree) as chosen:
            sh(inside(chosen, "true"), tree)
            trials = {
                "bubblewrap": ("", bare, ""),
                "`cowfs run`": ("", f"cowfs run {chosen} true 2>&1", ""),
            }
            compare(f"start `true`, {name}", tree, trials, rounds * 10)


def hook(inputs: Inputs, rounds: int) -> None:
    checkpoint = """cowfs checkpoint --hook <<<'{"prompt": "next"}'"""
    commands = {"native": "git status", "baseline": checkpoint, "cowfs": checkpoint}
    table = Table("Work", [view for view in VIEWS if view in commands])
    for view in interleaved(table.columns, rounds):
        with VIEWS[view](inputs.tree()) as shell:
            for _ in range(20):
                shell.time("seq 1000 >edited")
                table.add("a hook's checkpoint after an edit", view, shell.time(commands[view]))
            shell.time("rm edited")
    table.show()


def report(inputs: Inputs, rounds: int) -> None:
    """The hook after a tool call, with a large layer, beside git status outside."""
    tree = inputs.tree()
    call = """cowfs checkpoint --hook --report <<<'{"tool_name": "Bash"}'"""
    rows = {
        "nothing changed": "true",
        "one file edited": "sed -i 1p $(git ls-files 'fs/*.c' | shuf -n 1)",
        "one file outside the project edited": "echo 1 >>~/outside",
    }
    table = Table(f"Report, {LAYER:,} files in the layer", ["`git status`", "the hook"])
    with workspace(tree) as chosen:
        sh(inside(chosen, fill("new", LAYER)), tree)
        with sandbox(tree, chosen) as shell, Shell([], tree) as native:
            for row, edit in rows.items():
                for _ in range(rounds * 4):
                    shell.time(edit)
                    table.add(row, "the hook", shell.time(call))
                    table.add(row, "`git status`", native.time("git status"))
    table.show()


def status(inputs: Inputs, rounds: int) -> None:
    with workspace(inputs.tree()) as chosen:
        edit = "sed -i '1s/^/ /' $(git ls-files 'fs/*.c' | head -100)"
        sh(f"git status; {inside(chosen, edit)}", inputs.tree())
        trials = {
            "`git status`": ("", "git status", ""),
            "`cowfs status`": ("", f"cowfs status {chosen}", ""),
        }
        compare("100 changes", inputs.tree(), trials, rounds * 4)


def apply_many(inputs: Inputs, rounds: int) -> None:
    tree = inputs.filled(10_000)
    # Each trial has contents of its own, so that git has none of the objects yet.
    edit = 'find files -type f -exec sed -i "1s/^/$RANDOM$RANDOM/" {} +'
    copy = f"rm -rf ../edited; mkdir ../edited; cp -a files ../edited; (cd ../edited; {edit})"
    trials = {
        "`cp -a`, `git add`, `git commit`": (
            copy,
            "cp -a ../edited/files . && git add -A && git commit -qm next",
            "",
        ),
        "`cowfs apply`": (inside("", edit), "cowfs apply -m next", "cowfs discard --purge"),
    }
    compare("10,000 changed files", tree, trials, rounds)


def apply_one(inputs: Inputs, rounds: int) -> None:
    edit = "sed -i 1p README"
    trials = {
        "`git commit -a`": (f"{edit}; git status", "git commit -qam next", ""),
        "`cowfs apply`": (f"{inside('', edit)}; git status", "cowfs apply -m next", "cowfs discard --purge"),
    }
    compare("one of 78,000 files", inputs.linux(), trials, rounds)


def discard(inputs: Inputs, rounds: int) -> None:
    trials = {
        "`rm -rf`": (fill("new", LAYER), "rm -rf new", ""),
        "`cowfs discard`": (inside("", fill("new", LAYER)), "cowfs discard", "cowfs discard --purge"),
    }
    compare("drop 100,000 files", inputs.small(), trials, rounds)


def fork(inputs: Inputs, rounds: int) -> None:
    with workspace(inputs.small()) as chosen:
        sh(inside(chosen, fill("new", LAYER)), inputs.small())
        trials = {
            "`cp -a`": ("", f"cp -a {inputs.filled(LAYER)}/files ../copy", "rm -r ../copy"),
            "`cowfs fork`": ("", f"cowfs fork {chosen} copy", "cowfs discard --purge -w copy"),
        }
        compare("copy 100,000 files", inputs.small(), trials, rounds)
