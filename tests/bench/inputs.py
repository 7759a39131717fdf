"""The trees that are measured on. Each is made when it is first needed."""

import os
from collections.abc import Callable
from pathlib import Path

from timing import sh

LINUX = "/usr/src/linux-source-6.1.tar.xz"
PARTS = "include kernel fs net lib mm scripts Documentation tools"
COMMIT = "git init -q && git add -Af && git commit -qm first"

GIT_CONFIG = """\
[user]
name = bench
email = bench@example.invalid
[gc]
auto = 0
"""


def fill(directory: str, count: int, per_directory: int = 100) -> str:
    """A command that writes so many small files, each different from the others."""
    return f"""python3 -c 'import os
for n in range({count}):
    below = "{directory}/%d" % (n // {per_directory})
    if n % {per_directory} == 0: os.makedirs(below, exist_ok=True)
    with open("%s/%d" % (below, n), "w") as file: file.write("line %d of {directory}\\n" % n * 20)'"""


class Inputs:
    def __init__(self, work: Path) -> None:
        self.npm_download = work / "npm"
        self.scratch = work / "scratch"
        self.home = self.scratch / "home"
        sh("rm -rf state run home/.cache; mkdir -p home run", self.scratch)
        (self.home / ".gitconfig").write_text(GIT_CONFIG)
        os.environ["HOME"] = str(self.home)
        os.environ["XDG_STATE_HOME"] = str(self.scratch / "state")
        os.environ["XDG_RUNTIME_DIR"] = str(self.scratch / "run")

    def made(self, name: str, script: Callable[[], str]) -> Path:
        path, mark = self.home / name, self.scratch / f"{name}.made"
        if not mark.exists():
            sh(f"rm -rf {name}; mkdir {name}; cd {name}; {script()}; sync", self.home)
            mark.touch()
        return path

    def linux(self) -> Path:
        """The whole source, without the rule by which Debian ignores all of it."""
        unpack = f"tar -xf {LINUX} --strip-components 1; sed -i '/^\\/\\*$/d' .gitignore"
        return self.made("linux", lambda: f"{unpack}; {COMMIT}")

    def tree(self) -> Path:
        """26,608 files of it."""
        return self.made("tree", lambda: f"cp -a {self.linux()}/{{{PARTS.replace(' ', ',')}}} .; {COMMIT}")

    def archive(self) -> Path:
        """15,712 entries."""
        pack = f"tar -cf files.tar -C {self.tree()} include Documentation"
        return self.made("archive", lambda: pack) / "files.tar"

    def npm(self) -> Path:
        return self.made("npm", lambda: f"cp -r {self.npm_download}/. .")

    def small(self) -> Path:
        return self.made("small", lambda: f"echo /build >.gitignore; {COMMIT}")

    def filled(self, count: int) -> Path:
        """A repository with so many small files."""
        return self.made(f"filled-{count}", lambda: f"{fill('files', count)}; {COMMIT}")

    def other_home(self, count: int) -> Path:
        """A home with so many empty files, and a small project."""
        touch = f"seq {count // 1000} | xargs -I@ sh -c 'mkdir @; cd @; seq 1000 | xargs touch'"
        return self.made(f"home-{count}", lambda: f"{touch}; mkdir project")
