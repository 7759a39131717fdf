"""Measures cowfs beside what it competes with. tests/bench/run starts it."""

import argparse
import os
import platform
import time
from collections.abc import Callable
from pathlib import Path

import agent
import files
import growth
import proxy
import system
import verbs
from inputs import Inputs
from views import OVERLAYS, VIEWS, cowfs, other_build

GROUPS: dict[str, list[Callable[[Inputs, int], None]]] = {
    "reads": [files.reads],
    "session": [agent.session],
    "untar": [files.untar],
    "npm": [files.npm],
    "start": [verbs.run],
    "layers": [growth.large_layer],
    "commits": [growth.commits],
    "writes": [files.writes],
    "hook": [verbs.hook],
    "report": [verbs.report],
    "verbs": [verbs.status, verbs.apply_many, verbs.apply_one, verbs.discard],
    "history": [verbs.fork, growth.checkpoints, growth.rollback, growth.long_history],
    "growth": [growth.start_up, growth.changes, growth.ignored, growth.wide_directory],
    "daemon": [growth.memory, growth.large_file],
    "secrets": [proxy.secrets],
    "system": [system.compile_warm, system.install],
    "builds": [files.builds],
}
TARGETS = ["reads", "session", "untar", "npm", "start", "commits", "layers"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="holds the inputs")
    parser.add_argument("groups", nargs="*", help=f"targets, or of {', '.join(GROUPS)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-overlays", action="store_true", help="other overlays in the session only")
    parser.add_argument("--baseline", type=Path, help="compare views with that installed cowfs only")
    options = parser.parse_args()
    named = options.groups or [name for name in GROUPS if name != "builds"]
    groups = [group for name in named for group in (TARGETS if name == "targets" else [name])]
    for group in set(groups) - set(GROUPS):
        parser.error(f"there is no group '{group}'")
    if options.no_overlays:
        del VIEWS["overlayfs"], VIEWS["fuse-overlayfs"]
    if options.baseline:
        OVERLAYS.clear()
        VIEWS.clear()
        VIEWS.update(baseline=other_build(options.baseline), cowfs=cowfs)

    print(f"Linux {platform.release()}, {os.cpu_count()} cores; medians of {options.rounds} rounds")
    inputs = Inputs(options.work)
    for group in groups:
        start = time.monotonic()
        for measure in GROUPS[group]:
            measure(inputs, options.rounds)
        print(f"\n({group}: {time.monotonic() - start:.0f} s)", flush=True)


main()
