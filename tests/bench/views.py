"""The four ways to work on a tree. Each gives a shell in a fresh view of it."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from timing import Shell, sh

View = Callable[[Path], AbstractContextManager[Shell]]


@contextmanager
def overlay_options(tree: Path) -> Iterator[str]:
    sh("mkdir upper work", tree.parent)
    yield f"lowerdir={tree},upperdir={tree.parent}/upper,workdir={tree.parent}/work"
    sh("chmod -R u+rwx work; rm -rf upper work", tree.parent)


def native(tree: Path) -> Shell:
    return Shell([], tree)


@contextmanager
def overlayfs(tree: Path) -> Iterator[Shell]:
    with overlay_options(tree) as options:
        mount = f'mount -t overlay overlay -o userxattr,{options} "$PWD" && cd "$PWD" && exec "$0"'
        with Shell(["unshare", "-cm", "--keep-caps", "sh", "-c", mount], tree) as shell:
            yield shell


@contextmanager
def fuse_overlayfs(tree: Path) -> Iterator[Shell]:
    with overlay_options(tree) as options:
        sh(f"mkdir -p merged; fuse-overlayfs -o {options} merged", tree.parent)
        with Shell([], tree.parent / "merged") as shell:
            yield shell
        sh("fusermount3 -u merged", tree.parent)


@contextmanager
def workspace(tree: Path, name: str = "bench") -> Iterator[str]:
    """The option that names a workspace, which is removed afterwards."""
    yield f"-w {name}"
    sh(f"cowfs discard --purge -w {name}", tree)


def sandbox(tree: Path, chosen: str) -> Shell:
    return Shell(["cowfs", "run", "-q", *chosen.split()], tree)


@contextmanager
def cowfs(tree: Path) -> Iterator[Shell]:
    with workspace(tree) as chosen, sandbox(tree, chosen) as shell:
        yield shell


def other_build(program: Path) -> View:
    """The view of another installed cowfs, in a workspace that only that one opens."""

    @contextmanager
    def view(tree: Path) -> Iterator[Shell]:
        with Shell([str(program), "run", "-q", "-w", "baseline"], tree) as shell:
            yield shell
        sh(f"{shlex.quote(str(program))} discard --purge -w baseline", tree)

    return view


OVERLAYS: dict[str, View] = {"overlayfs": overlayfs, "fuse-overlayfs": fuse_overlayfs}
VIEWS: dict[str, View] = {"native": native, **OVERLAYS, "cowfs": cowfs}


def idle(view: str, seconds: float) -> None:
    """Lets time pass in a view that works in the background. The others would gain nothing."""
    if view in ("cowfs", "baseline"):
        time.sleep(seconds)


def daemon() -> Path:
    """The place in /proc of the one cowfsd that serves this state directory."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_text().split("\0")
        except OSError:
            continue
        if words[0].endswith("/cowfsd") and words[1].startswith(os.environ["XDG_STATE_HOME"]):
            return process
    raise SystemExit("no cowfsd is running")


def cpu_seconds(process: Path) -> float:
    return sum(int(task.read_text().split()[0]) for task in process.glob("task/*/schedstat")) / 1e9


def memory_mib(process: Path) -> float:
    return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
