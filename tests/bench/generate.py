"""Writes files for the inputs into the current directory. The same ones each time."""

import random
import sys
from pathlib import Path

DEEP_FILES = 20_000
APP_PARTS = 50

MAKEFILE = """\
OBJECTS := $(patsubst %.c,build/%.o,$(wildcard *.c))

build/app: $(OBJECTS)
\t$(CC) -o $@ $^

build/%.o: %.c
\t@mkdir -p build
\t$(CC) -O1 -MMD -c -o $@ $<

-include $(OBJECTS:.o=.d)
"""

MAIN = """\
#include <stdio.h>

int main(void)
{
\tfor (int byte; (byte = getchar()) != EOF;)
\t\tputchar(byte);
}
"""

TESTS = """\
import pathlib, subprocess, tempfile, unittest

class Copying(unittest.TestCase):
    def test_each_source(self):
        for source in pathlib.Path().glob("*.[ch]"):
            with tempfile.TemporaryDirectory(dir="build") as scratch:
                copy = pathlib.Path(scratch, "copy")
                subprocess.run(f"build/app <{source} >{copy}", shell=True, check=True)
                self.assertEqual(copy.read_text(), source.read_text())
"""


def deep() -> None:
    """Files of about 1 KiB, some four to a directory, mostly 6 to 12 directories down."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(2000)]
    directories = [Path("src")]
    while len(directories) < DEEP_FILES // 4:
        directories.append(chance.choice(directories) / chance.choice(words))
    for number in range(DEEP_FILES):
        directory = chance.choice(directories)
        directory.mkdir(parents=True, exist_ok=True)
        lines = (" ".join(chance.choices(words, k=6)) + "\n" for _ in range(chance.randint(2, 48)))
        (directory / f"{chance.choice(words)}{number}.txt").write_text("".join(lines))


def app() -> None:
    """A C program with tests, for the agent's session to work on."""
    files = {
        ".gitignore": "build\n__pycache__\n",
        "Makefile": MAKEFILE,
        "main.c": MAIN,
        "test_app.py": TESTS,
    }
    for part in range(APP_PARTS):
        files[f"part{part}.h"] = f"#include <stdlib.h>\n\nint part{part}(const char *text);\n"
        files[f"part{part}.c"] = (
            f'#include "part{part}.h"\n#include "part{part // 5}.h"\n\n'
            f"int part{part}(const char *text)\n{{\n\treturn atoi(text) + {part};\n}}\n"
        )
    Path("app").mkdir()
    for name, text in files.items():
        Path("app", name).write_text(text)


if __name__ == "__main__":
    {"deep": deep, "app": app}[sys.argv[1]]()
