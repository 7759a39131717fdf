"""Running commands, timing them, and printing medians."""

import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")


def sh(script: str, cwd: Path) -> str:
    done = subprocess.run(["bash", "-ec", script], cwd=cwd, text=True, capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"'{script}' failed in {cwd}:\n{done.stderr}")
    return done.stdout.strip()


class Shell:
    """A shell that stays, so that starting it is no part of any time."""

    def __init__(self, launcher: Sequence[str], cwd: Path) -> None:
        self.process = subprocess.Popen(
            [*launcher, "bash"], cwd=cwd, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.time("true")

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()

    def time(self, script: str) -> float:
        assert self.process.stdin and self.process.stdout
        start = time.perf_counter()
        print(f"{{ {script}; }} </dev/null >/dev/null; echo $?", file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != "0\n":
            raise SystemExit(f"'{script}' failed in {self.process.args!r}")
        return time.perf_counter() - start


def interleaved(items: Sequence[Item], rounds: int) -> Iterator[Item]:
    """Each item once a round, with another one first each time."""
    for turn in range(rounds):
        for place in range(len(items)):
            yield items[(turn + place) % len(items)]


class Table:
    """Times by row and column. The first column is what the others are compared with."""

    def __init__(self, title: str, columns: Sequence[str]) -> None:
        self.title = title
        self.columns = columns
        self.times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, row: str, column: str, seconds: float) -> None:
        self.times[row][column].append(seconds)

    def show(self) -> None:
        print(f"\n| {self.title} | {' | '.join(self.columns)} |")
        print("|---" * (len(self.columns) + 1) + "|")
        for row, times in self.times.items():
            first, *others = (statistics.median(times[column]) for column in self.columns)
            cells = (f"{other * 1000:,.0f} ms ({other / first:.2f})" for other in others)
            print(f"| {row} | {first * 1000:,.1f} ms | {' | '.join(cells)} |", flush=True)
