"""The trees that are measured on. Each is made when it is first needed."""

import os
from collections.abc import Iterator
from pathlib import Path

from timing import sh

LINUX = "/usr/src/linux-source-6.1.tar.xz"
PARTS = "include kernel fs net lib mm scripts Documentation tools"
COMMIT = "git init -q && git add -Af && git commit -qm first"
GENERATE = f"python3 {Path(__file__).with_name('generate.py')}"
BUILD = "make -s -j2 -C app"
# Ends the making of a tree.
FINISH = f"{GENERATE} app; {COMMIT}; git tag first; {BUILD}"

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

    def made(self, name: str, script: str) -> Path:
        """The directory that script fills. It is made again if the script has changed."""
        path, mark = self.home / name, self.scratch / f"{name}.made"
        if not mark.exists() or mark.read_text() != script:
            mark.unlink(missing_ok=True)
            sh(f"rm -rf {name}; mkdir {name}; cd {name}; {script}; sync", self.home)
            mark.write_text(script)
        return path

    def linux(self) -> Path:
        """The whole source, without the rule by which Debian ignores all of it."""
        unpack = f"tar -xf {LINUX} --strip-components 1; sed -i '/^\\/\\*$/d' .gitignore"
        return self.made("linux", f"{unpack}; {COMMIT}")

    def tree(self) -> Path:
        """26,608 files of it, and a small program. Git's objects are loose."""
        return self.made("tree", f"cp -a {self.linux()}/{{{PARTS.replace(' ', ',')}}} .; {FINISH}")

    def deep(self) -> Path:
        """20,000 small files in deep directories, and the same program. Packed, as a clone is."""
        return self.made("deep", f"{GENERATE} deep; {FINISH}; git gc -q")

    def trees(self) -> Iterator[tuple[str, Path]]:
        """Both, each with its name, and just read into the page cache."""
        for name, tree in (("kernel tree", self.tree()), ("deep tree", self.deep())):
            sh("git status; git grep -c part7", tree)
            yield name, tree

    def archive(self, tree: Path) -> Path:
        """15,712 entries of the kernel tree, or all of the deep one."""
        parts = "src" if tree == self.deep() else "include Documentation"
        return self.made(f"{tree.name}-archive", f"tar -cf files.tar -C {tree} {parts}") / "files.tar"

    def npm(self) -> Path:
        return self.made("npm", f"cp -r {self.npm_download}/. .")

    def small(self) -> Path:
        return self.made("small", f"echo /build >.gitignore; {COMMIT}")

    def filled(self, count: int) -> Path:
        """A repository with so many small files."""
        return self.made(f"filled-{count}", f"{fill('files', count)}; {COMMIT}")

    def other_home(self, count: int) -> Path:
        """A home with so many empty files, and a small project."""
        touch = f"seq {count // 1000} | xargs -I@ sh -c 'mkdir @; cd @; seq 1000 | xargs touch'"
        return self.made(f"home-{count}", f"{touch}; mkdir project")
