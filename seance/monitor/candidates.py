"""The logs that could be our agent's, and how much of each was there before it was launched."""

import os
from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest

from seance.linux.birth import birth_time
from seance.monitor.diagnostics import note
from seance.tail.folders import FolderWatch
from seance.tail.layout import Layout, Level

# Of thousands of old chats, only this many get a watch. A resume of any other is announced in the log.
_RECENT_LOGS = 100
_FILE_CLOCK_LAG = 0.02  # file times come from a clock that ticks this coarsely, at worst
_POLL_INTERVAL = 0.25


class Candidates:
    def __init__(self, layouts: Sequence[Layout], launched: float) -> None:
        self._layouts, self._launched = layouts, launched
        recent = nlargest(_RECENT_LOGS, filter(None, (_stamp(path) for layout in layouts for path in layout.walk())))
        self._sizes = {path: size for modified, size, path in recent if modified < launched - _FILE_CLOCK_LAG}
        self._recent_folders = {os.path.dirname(path) for *_, path in recent}
        self._has_many = len(recent) == _RECENT_LOGS
        self.watch = FolderWatch(layouts, note, _POLL_INTERVAL, self._is_stale)

    def start(self) -> list[str]:
        """Begin watching. Returns the files written since the launch, oldest first."""
        return self.written_since_launch(self.watch.scan())

    def written_since_launch(self, paths: list[str]) -> list[str]:
        stamps = sorted(filter(None, map(_stamp, paths)))
        return [path for modified, _, path in stamps if modified >= self._launched - _FILE_CLOCK_LAG]

    def holds(self, path: str) -> bool:
        return any(layout.holds(path) for layout in self._layouts)

    def is_new(self, path: str) -> bool:
        return path not in self._sizes and (birth_time(path) or 0.0) >= self._launched

    def history_of(self, path: str) -> int:
        """How many bytes may be older than the launch."""
        return 0 if self.is_new(path) else self._sizes.get(path) or os.path.getsize(path)

    def _is_stale(self, folder: str, level: Level) -> bool:
        if not (self._has_many and level.is_leaf) or folder in self._recent_folders:
            return False
        stamp = _stamp(folder)
        return stamp is not None and stamp[0] < self._launched - _FILE_CLOCK_LAG


def _stamp(path: str) -> tuple[float, int, str] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_mtime, status.st_size, path
    return None
