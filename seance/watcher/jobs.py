"""The work of reading one log, as it passes between the store and the scanning processes."""

import os
from contextlib import suppress
from functools import cache
from glob import escape, glob
from typing import NamedTuple
from zlib import crc32

from seance.agents.base import Log
from seance.alerts import Alert, SessionSummary
from seance.settings import Settings


class Job(NamedTuple):
    log: Log
    stamp: str
    size: int  # read no further: what came later has a stamp of its own
    modified: float
    state: str = ""  # JSON, where reading resumes
    revision: int = 0  # of the stored row that `state` came from
    unread_bytes: int = 0
    rules_changed: bool = False  # read it all again; `state` only tells whether it is the same file


class Scan(NamedTuple):
    job: Job
    state: str
    session: SessionSummary
    not_understood: dict[str, int]
    alerts: list[Alert]
    withdrawn: set[str]
    restarted: bool  # the file was replaced or cut short
    finished: bool


def store_key(log: Log) -> str:
    """A file name need not be valid UTF-8, and SQLite's text must be."""
    return log.key if log.key.isascii() else log.key.encode(errors="backslashreplace").decode()


def plan(log: Log) -> Job:
    """May raise OSError."""
    status = os.stat(log.path)
    if log.chat_stamp:
        return Job(log, log.chat_stamp, 0, status.st_mtime)
    return Job(log, f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}", status.st_size, status.st_mtime)


def rules_fingerprint(settings: Settings) -> str:
    """Changes with the code or the settings that decide what is an alert."""
    return f"{_code_checksum():08x}{crc32(repr(settings.rules).encode()):08x}"


@cache
def _code_checksum() -> int:
    package, checksum = escape(os.path.dirname(os.path.dirname(__file__))), 0
    for pattern in ("*.py", "agents/**/*.py", "rules/**/*.py", "watcher/scan.py"):
        for path in sorted(glob(f"{package}/{pattern}", recursive=True)):
            with suppress(OSError), open(path, "rb") as source:
                checksum = crc32(source.read(), checksum)
    return checksum
