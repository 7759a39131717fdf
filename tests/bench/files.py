"""Everyday work on files, in each kind of view."""

import os
from collections.abc import Sequence
from pathlib import Path

from inputs import Inputs
from timing import Shell, Table, interleaved
from views import VIEWS, cpu_seconds, daemon

DAEMON = "CPU of cowfsd"
GREP = "! grep -rq --exclude-dir=.git 'in no file at all' ."
FIND = "find . -size +100k"

# Each step is a row's title, or None if it is not timed, and a command.
Steps = Sequence[tuple[str | None, str]]


def take_step(table: Table, view: str, shell: Shell, row: str, script: str) -> None:
    os.sync()
    process = daemon() if view == "cowfs" else None
    before = cpu_seconds(process) if process else 0
    table.add(row, view, shell.time(script))
    if process:
        table.add(row, DAEMON, cpu_seconds(process) - before)


def compare(title: str, sessions: Sequence[tuple[Path, Steps]], rounds: int) -> None:
    table = Table(title, [*VIEWS, DAEMON])
    for tree, steps in sessions:
        for view in interleaved(list(VIEWS), rounds):
            with VIEWS[view](tree) as shell:
                for row, script in steps:
                    if row:
                        take_step(table, view, shell, row, script)
                    else:
                        shell.time(script)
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
    with Shell([], inputs.tree()) as shell:
        shell.time(f"git status; {GREP}")
    compare("Reading", [(inputs.tree(), status), (inputs.tree(), search)], rounds)


def writes(inputs: Inputs, rounds: int) -> None:
    many: Steps = [
        (None, f"rm -rf new; mkdir new; cat {inputs.archive()}"),
        ("untar 15,712 entries", f"tar -xf {inputs.archive()} -C new"),
        ("`rm -rf` of those", "rm -rf new"),
    ]
    # In views of their own: after a removal, cowfs frees the contents in the background.
    large: Steps = [
        ("256 MiB in 1 MiB blocks", "dd if=/dev/zero of=large bs=1M count=256 status=none"),
        ("64 MiB in 4 KiB blocks", "dd if=/dev/zero of=small bs=4K count=16K status=none"),
        (None, "rm large small"),
    ]
    compare("Writing", [(inputs.tree(), many), (inputs.tree(), large)], rounds)


def builds(inputs: Inputs, rounds: int) -> None:
    kernel: Steps = [
        ("kernel `tinyconfig`, `-j2`", "make -s tinyconfig 2>&1 && make -s -j2 2>&1"),
        (None, "make -s mrproper"),
    ]
    npm: Steps = [
        ("`npm ci --offline`", "npm ci --offline --ignore-scripts --no-audit --cache .cache"),
        (None, "rm -r node_modules"),
    ]
    compare("Building", [(inputs.npm(), npm), (inputs.linux(), kernel)], rounds)
