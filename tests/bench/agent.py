"""A scripted agent's session, in each kind of view."""

import os
from pathlib import Path

from inputs import BUILD, Inputs
from timing import Table, interleaved, sh
from views import OVERLAYS, VIEWS, idle

FIRST_WAIT = 5
LATER_WAIT = 0.5

TEST = "(cd app && python3 -m unittest -q 2>&1)"
# The real repository keeps the objects of native rounds, so each round needs new contents.
EDIT = 'sed -i "1i /* $RANDOM$RANDOM */"'

# The agent waits for the model before each turn. A turn is commands, each with its kind.
TURNS = [
    [
        ("git", "git status && git log --oneline -5"),
        ("searches", "find . -name .git -prune -o -name 'part1*' -print"),
        ("searches", "grep -rn --exclude-dir=.git part7 ."),
    ],
    [
        ("edits", f"cat app/part7.[ch] && {EDIT} app/part7.[ch]"),
        ("builds", BUILD),
        ("tests", TEST),
        ("git", "git diff"),
    ],
    [
        ("searches", "git grep -n 'part3[0-9]('"),
        ("edits", f"cat app/part3?.c && {EDIT} app/part3?.c && echo $RANDOM >app/NOTES"),
        ("builds", BUILD),
        ("tests", TEST),
    ],
    [
        ("searches", "grep -rl --exclude-dir=.git part7 ."),
        ("git", "git status && git add -A && git commit -qm next && git show --stat"),
    ],
]


def restore(tree: Path) -> None:
    """Takes back a native round, which changes the real files."""
    sh(f"git reset -q --hard first; git clean -qfd app; {BUILD}; git status", tree)
    os.sync()


def play(table: Table, view: str, tree: Path) -> None:
    seconds = dict.fromkeys(["searches", "edits", "git", "builds", "tests"], 0.0)
    with (OVERLAYS | VIEWS)[view](tree) as shell:
        for number, turn in enumerate(TURNS):
            idle(view, LATER_WAIT if number else FIRST_WAIT)
            for kind, script in turn:
                seconds[kind] += shell.time(script)
    table.add("the whole session", view, sum(seconds.values()))
    for kind, spent in seconds.items():
        table.add(f"its {kind}", view, spent)


def session(inputs: Inputs, rounds: int) -> None:
    first, *others = VIEWS
    views = list(dict.fromkeys([first, *OVERLAYS, *others]))
    for name, tree in inputs.trees():
        table = Table(f"An agent, {name}", views)
        restore(tree)
        for view in interleaved(views, rounds):
            play(table, view, tree)
            if view == "native":
                restore(tree)
        table.show()
