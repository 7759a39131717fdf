"""Measures cowfs beside what it competes with. tests/bench/run starts it."""

import argparse
import os
import platform
from collections.abc import Callable
from pathlib import Path

import files
import growth
import verbs
from inputs import Inputs
from views import VIEWS, cowfs, other_build

GROUPS: dict[str, list[Callable[[Inputs, int], None]]] = {
    "reads": [files.reads],
    "writes": [files.writes],
    "hook": [verbs.hook],
    "verbs": [verbs.run, verbs.status, verbs.apply_many, verbs.apply_one, verbs.discard],
    "history": [verbs.fork, growth.checkpoints, growth.rollback, growth.long_history],
    "growth": [growth.start_up, growth.changes, growth.ignored, growth.wide_directory],
    "daemon": [growth.memory, growth.large_file],
    "builds": [files.builds],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="holds the inputs")
    parser.add_argument("groups", nargs="*", help=f"of {', '.join(GROUPS)}; default: all but builds")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-overlays", action="store_true", help="compare with native only")
    parser.add_argument("--baseline", type=Path, help="compare views with that installed cowfs only")
    options = parser.parse_args()
    for group in set(options.groups) - set(GROUPS):
        parser.error(f"there is no group '{group}'")
    if options.no_overlays:
        del VIEWS["overlayfs"], VIEWS["fuse-overlayfs"]
    if options.baseline:
        VIEWS.clear()
        VIEWS.update(baseline=other_build(options.baseline), cowfs=cowfs)

    print(f"Linux {platform.release()}, {os.cpu_count()} cores; medians of {options.rounds} rounds")
    inputs = Inputs(options.work)
    for group in options.groups or [name for name in GROUPS if name != "builds"]:
        for measure in GROUPS[group]:
            measure(inputs, options.rounds)


main()
