"""Finding changes by polling, at a cost that does not grow with the history."""

import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from seance.paths import is_under, modified_time
from seance.tail.layout import PathChange

_LOOKS_PER_SECOND = 750
_FEWEST_LOOKS = 100  # in one round, however short the interval
_AGES = (600.0, 86400.0, 7 * 86400.0)  # These seconds since the last change divide the groups.


class _PathState:
    """What stood at a path when it was last looked at."""

    __slots__ = ("changed", "content", "identity", "path")

    def __init__(self, path: str) -> None:
        self.path, self.changed = path, 0.0
        self.identity: tuple[int, int] | None = None
        self.content: str | tuple[int, int] | None = None  # a folder's names joined by "/", or a file's size and time
        with suppress(OSError):
            status = os.stat(path)
            self.identity, self.changed = (status.st_ino, status.st_mode), status.st_mtime
            # A folder is always listed, because its time is too coarse to trust, and some file systems never set it.
            is_folder = stat.S_ISDIR(status.st_mode)
            self.content = "/".join(sorted(os.listdir(path))) if is_folder else (status.st_size, status.st_mtime_ns)

    @property
    def names(self) -> set[str]:
        return set(self.content.split("/")) - {""} if isinstance(self.content, str) else set()


class Poller:
    """Looks at a bounded number of files and folders in each round.

    Paths of one age, depth and kind form a group, and the groups share the looks evenly. So a small group, such as
    today's logs or the project folders, is seen whole in every round, while a large one is gone through in turn.
    """

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._sightings: dict[str, _PathState] = {}
        self._groups: dict[tuple[int, int, bool], deque[_PathState]] = {}
        self._next_round = 0.0

    def __contains__(self, path: str) -> bool:
        return path in self._sightings

    def timeout(self) -> float | None:
        return max(0.0, self._next_round - time.monotonic()) if self._sightings else None

    def add(self, path: str) -> None:
        """Poll a path, which need not exist. Once it is reported as new, it must be added again."""
        if path not in self._sightings:
            self._keep(_PathState(path))

    def discard(self, path: str) -> None:
        self._sightings.pop(path, None)

    def forget(self, top: str) -> None:
        self._sightings = {path: seen for path, seen in self._sightings.items() if not is_under(path, top)}

    def changes(self) -> list[PathChange]:
        """The changes that one round finds, oldest first. There are none until a round is due."""
        if self.timeout() != 0:
            return []
        found = [timed for before in self._take_turns() if self._is_current(before) for timed in self._look(before)]
        self._next_round = time.monotonic() + self._interval
        return [change for _, change in sorted(found)]

    def _take_turns(self) -> list[_PathState]:
        groups = sorted(filter(None, self._groups.values()), key=len)
        looks = max(_FEWEST_LOOKS, int(_LOOKS_PER_SECOND * self._interval))
        due: list[_PathState] = []
        for served, group in enumerate(groups):
            share = max(1, (looks - len(due)) // (len(groups) - served))
            due += [group.popleft() for _ in range(min(share, len(group)))]
        return due

    def _is_current(self, sighting: _PathState) -> bool:
        return self._sightings.get(sighting.path) is sighting

    def _keep(self, sighting: _PathState) -> None:
        self._sightings[sighting.path] = sighting
        idle = time.time() - sighting.changed
        group = sum(idle > age for age in _AGES), sighting.path.count("/"), isinstance(sighting.content, str)
        self._groups.setdefault(group, deque()).append(sighting)

    def _look(self, before: _PathState) -> Iterator[tuple[float, PathChange]]:
        now = _PathState(path := before.path)
        if now.identity != before.identity or type(now.content) is not type(before.content):
            self.discard(path)
            if now.identity is None:
                self._remove_from_listing(path)
            yield now.changed, PathChange(path, is_new=True)
        elif now.content == before.content:
            self._keep(before)
        else:
            # Our own clock sets the age, because a file server's may be wrong.
            written, now.changed = now.changed, time.time()
            self._keep(now)
            if isinstance(now.content, tuple):
                yield written, PathChange(path, is_new=False)
            for name in now.names ^ before.names:
                self.discard(entry := os.path.join(path, name))
                yield modified_time(entry), PathChange(entry, is_new=True)

    def _remove_from_listing(self, path: str) -> None:
        """Without this, a name that came back before its folder's next turn would never seem new."""
        folder, name = os.path.split(path)
        if (parent := self._sightings.get(folder)) and isinstance(parent.content, str):
            parent.content = f"/{parent.content}/".replace(f"/{name}/", "/").strip("/")
