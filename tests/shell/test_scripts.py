"""What a script, a make target or a package's script is found to run, once its text is known."""

import json
import os

import pytest

from seance.shell.actions import Place
from seance.shell.scripts import read_script, texts_run_by
from seance.shell.walker import analyse

SHOP = "/home/dev/shop"
MAKEFILE = """
OUT := gen
OUT += docs
.PHONY: all tidy
all: build  # the default
build:
\t@cc -o app main.c
wipe: ; rm -r data
tidy: wipe
\t-cd src && \\
\t  rm -r old
\t$(RM) -r $(OUT) $@.log $(shell date) $$HOME/x
again:
\t$(MAKE) wipe again
deeper:
\tsh inner.sh
"""
JUSTFILE = 'out := "gen"\n\nbuild:\n  cc main.c\n\n@tidy kind="all": build\n  rm -r {{ out }} {{kind}}\n'
PACKAGE = {"scripts": {"pretidy": "rm -r gen", "tidy": "npm run wipe", "wipe": "rm -r data", "test": "vitest"}}
DEV = """#!/usr/bin/env bash
cd "$(dirname "${BASH_SOURCE[0]}")/.."
wipe() { rm -r "$1"; }
main() {
  case "${1:-build}" in
    build|b) cc main.c ;;
    reset) wipe data ;;
    *) wipe "$2" ;;
  esac
}
main "$@"
"""
FLAGS = """
FRESH=0
while [ $# -gt 0 ]; do
  case $1 in --fresh) FRESH=1 ;; --hard) MODE=hard ;; esac
  shift
done
if [ "$FRESH" = 1 ]; then rm -r data; elif [[ -z "" ]]; then echo kept; else rm -r never; fi
[ "$FRESH" != 0 ] && rm -r cache
if [ -d old ]; then rm -r old; fi
"""
SERVER = """import shutil
@app.post("/reset")
def reset():
    shutil.rmtree("data")
def main():
    tidy()
def tidy():
    shutil.rmtree("old")
if __name__ == "__main__":
    main()
"""
FILES = {
    "Makefile": MAKEFILE,
    "justfile": JUSTFILE,
    "package.json": json.dumps(PACKAGE),
    "web/package.json": json.dumps({"scripts": {"test": "rm -r web-data"}}),
    "bin/dev": DEV,
    "flags.sh": FLAGS,
    "inner.sh": "rm -r inner",
    "outer.sh": "sh inner.sh; rm -r outer",
    "endless.sh": "f() { f; f; }; f; sh endless.sh",
    "wide.sh": "".join(f"f{n}() {{ f{n + 1}; f{n + 1}; f{n + 1}; }}\n" for n in range(30)) + "f0",
    "tools/server.py": SERVER,
}
CASES = [
    ("make", ""),
    ("make tidy", "data src/old gen docs tidy.log $UNKNOWN /home/dev/x"),
    ("make -j 4 wipe OUT=x", "data"),
    ("make -n tidy", ""),
    ("make again", "data"),
    ("make deeper", ""),
    ("cd web && make -C .. wipe", "data"),
    ("just", ""),
    ("just tidy", "gen $UNKNOWN"),
    ("npm run tidy", "gen data"),
    ("pnpm wipe", "data"),
    ("npm install wipe", ""),
    ("npm test", ""),
    ("npm --prefix web test", "web/web-data"),
    ("bin/dev", ""),
    ("bin/dev b", ""),
    ("cd bin && ./dev reset", "data"),
    ("bash -e bin/dev other logs", "logs"),
    ("bash -n inner.sh", ""),
    ("sh flags.sh", "old"),
    ("sh flags.sh --hard --fresh", "data cache old"),
    ("timeout 5 sh outer.sh", "outer"),
    (". ./inner.sh", "inner"),
    ("cat inner.sh | sh", "inner"),
    ("cat inner.sh", ""),
    ("sh endless.sh", ""),
    ("sh wide.sh; rm -r after", "after"),
    ("uv run tools/server.py -p 80", "old"),
    ("python3 -m tools.server", "old"),
    ("pytest tools/server.py", ""),
]


def deleted_by(command):
    runs = analyse(command, SHOP, Place.of(SHOP)).runs
    files = tuple((path, FILES[name]) for path in runs if (name := os.path.relpath(path, SHOP)) in FILES)
    changes = analyse(command, SHOP, Place.of(SHOP), files=files).changes
    return " ".join(dict.fromkeys(change.path.removeprefix(f"{SHOP}/") for change in changes if not change.writes))


@pytest.mark.parametrize(("command", "deleted"), CASES)
def test_only_what_this_call_would_run_counts(command, deleted):
    assert deleted_by(command) == deleted


def test_the_quick_look_finds_every_text_that_parsing_does(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "bin/dev").chmod(0o755)
    found = {command: "".join(text for text, _ in texts_run_by(command, str(tmp_path))) for command, _ in CASES}
    assert [command for command, deleted in CASES if deleted and "rm" not in command + found[command]] == []
    assert [found[command] for command in ("pytest tools/server.py", "npm install wipe")] == ["", ""]


def test_only_a_regular_file_that_looks_like_a_script_is_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.sh")
    (tmp_path / "node_modules").mkdir()
    texts = {".env": "#!/bin/sh", "notes": "rm -r x", "node_modules/a.sh": "rm -r x", "sum.py": "print(1)"}
    for name, text in (texts | {"huge.sh": "#" * 200_000, "a.sh": "ls"}).items():
        (tmp_path / name).write_text(text)
    assert [
        name for name in (*texts, "pipe.sh", "huge.sh", "gone.sh", "a.sh") if read_script(f"{tmp_path}/{name}")
    ] == ["a.sh"]
