"""Whether tmux and SQLite are new enough."""

import os
import re
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing

from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check
from seance.terminals.tmux import OLDEST_VERSION

_OLDEST_SQLITE = (3, 35)


def check_tmux() -> Iterator[Check]:
    """Nothing is said where tmux is not installed."""
    try:
        answer = subprocess.run(["tmux", "-V"], capture_output=True, text=True, errors="replace", timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return
    if not (version := re.search(r"(\d+)\.(\d+)\w*", answer)):
        yield Check("tmux", NOTE, f"it names no version, and {_dotted(OLDEST_VERSION)} or later is needed")
    elif (int(version[1]), int(version[2])) >= OLDEST_VERSION:
        yield Check("tmux", OK, f"{version[0]} is new enough")
    else:
        verdict, remedy = PROBLEM if os.environ.get("TMUX") else NOTE, f"Install {_dotted(OLDEST_VERSION)} or later."
        yield Check("tmux", verdict, f"{version[0]} is too old to show a notice or a flag", remedy)


def check_sqlite() -> Check:
    version = _dotted(sqlite3.sqlite_version_info)
    remedy = f"Use a Python whose SQLite is {_dotted(_OLDEST_SQLITE)} or later, with FTS5."
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        return Check("SQLite", PROBLEM, f"{version} is too old for the store", remedy)
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
    except sqlite3.OperationalError:
        return Check("SQLite", PROBLEM, f"{version} was built without FTS5", remedy)
    return Check("SQLite", OK, f"{version} is new enough, and has FTS5")


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
