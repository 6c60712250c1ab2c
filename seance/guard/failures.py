"""The times that the guard failed, which `doctor` counts by cause."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from seance.paths import make_state_folder, open_private, replace_file, state_folder

_NAME = "guard-failures"  # The installed launcher appends to it too, in the same form: a time, a space and a cause.
_LARGEST = 256 * 1024
_REMEMBERED_FOR = 7 * 86400


class Failure(NamedTuple):
    time: float
    cause: str


def note_failure(cause: str) -> None:
    """The cause must not quote the payload. If even this cannot be written, the hook still answers."""
    with suppress(OSError):
        path = os.path.join(make_state_folder(), _NAME)
        with open(path, "a", encoding="utf-8", errors="replace", opener=open_private) as file:
            file.write(f"{time.time():.0f} {' '.join(cause.split())[:300]}\n")
        if os.path.getsize(path) > _LARGEST:
            lines = _lines()
            replace_file(path, "".join(lines[len(lines) // 2 :]), durable=False)


def recent_failures() -> list[Failure]:
    entries = (line.rstrip("\n").partition(" ") for line in _lines())
    failures = (Failure(float(when), cause) for when, _, cause in entries if when.isdecimal())
    return [failure for failure in failures if failure.time > time.time() - _REMEMBERED_FOR]


def _lines() -> list[str]:
    with suppress(OSError), open(os.path.join(state_folder(), _NAME), encoding="utf-8", errors="replace") as file:
        return file.readlines()
    return []
