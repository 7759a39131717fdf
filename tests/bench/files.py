"""Everyday work on files, in each kind of view."""

import os
from collections.abc import Sequence
from pathlib import Path

from inputs import Inputs
from timing import Shell, Table, interleaved
from views import VIEWS, cpu_seconds, daemon, idle

DAEMON = "CPU of cowfsd"
GREP = "! grep -rq --exclude-dir=.git 'in no file at all' ."
FIND = "find . -size +100k"

# Each step is a row's title, or None if it is not timed, and a command.
# The disk is synced after each step that is not timed.
Steps = Sequence[tuple[str | None, str]]


def take_step(table: Table, view: str, shell: Shell, row: str, script: str) -> None:
    process = daemon() if view == "cowfs" else None
    before = cpu_seconds(process) if process else 0
    table.add(row, view, shell.time(script))
    if process:
        table.add(row, DAEMON, cpu_seconds(process) - before)


def compare(title: str, tree: Path, sessions: Sequence[Steps], rounds: int, wait: int = 0) -> None:
    """Each session has a fresh view, and starts after so many seconds in it."""
    table = Table(title, [*VIEWS, DAEMON])
    for steps in sessions:
        for view in interleaved(list(VIEWS), rounds):
            os.sync()
            with VIEWS[view](tree) as shell:
                idle(view, wait)
                for row, script in steps:
                    if row:
                        take_step(table, view, shell, row, script)
                    else:
                        shell.time(script)
                        os.sync()
    table.show()


def reads(inputs: Inputs, rounds: int) -> None:
    status: Steps = [
        ("`git status`, first", "git status"),
        (None, "git status"),
        ("`git status`, warm", "git status"),
    ]
    search: Steps = [
        ("`grep -r`, first", GREP),
        ("`grep -r`, second", GREP),
        ("`grep -r`, warm", GREP),
        (None, FIND),
        ("`find -size`, warm", FIND),
    ]
    late: list[Steps] = [[("`git status`, first", "git status")], [("`grep -r`, first", GREP)]]
    for name, tree in inputs.trees():
        compare(f"Reading at once, {name}", tree, [status, search], rounds)
        compare(f"Reading after 5 s, {name}", tree, late, rounds, wait=5)


def untar(inputs: Inputs, rounds: int) -> None:
    for name, tree in inputs.trees():
        archive = inputs.archive(tree)
        many: Steps = [
            (None, f"rm -rf new; mkdir new; cat {archive}"),
            ("untar", f"tar -xf {archive} -C new"),
            (None, "true"),
            ("`rm -rf` of that", "rm -rf new"),
        ]
        compare(f"Writing, {name}", tree, [many], rounds)


def writes(inputs: Inputs, rounds: int) -> None:
    large: Steps = [
        ("256 MiB in 1 MiB blocks", "dd if=/dev/zero of=large bs=1M count=256 status=none"),
        (None, "true"),
        ("64 MiB in 4 KiB blocks", "dd if=/dev/zero of=small bs=4K count=16K status=none"),
        (None, "rm large small"),
    ]
    compare("Writing", inputs.tree(), [large], rounds)


def builds(inputs: Inputs, rounds: int) -> None:
    kernel: Steps = [
        ("kernel `tinyconfig`, `-j2`", "make -s tinyconfig 2>&1 && make -s -j2 2>&1"),
        (None, "make -s mrproper"),
    ]
    compare("Building", inputs.linux(), [kernel], rounds)


def npm(inputs: Inputs, rounds: int) -> None:
    install: Steps = [
        ("`npm ci --offline`", "npm ci --offline --ignore-scripts --no-audit --cache .cache"),
        (None, "rm -r node_modules"),
    ]
    compare("Installing", inputs.npm(), [install], rounds)
