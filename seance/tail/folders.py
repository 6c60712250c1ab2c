"""Hearing which files changed: by inotify, and by polling wherever that cannot be had."""

import errno
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from inotify_simple import INotify, flags

from seance.errors import reason
from seance.paths import is_under
from seance.tail.layout import Layout, Level

_STRUCTURE = flags.CREATE | flags.MOVED_TO | flags.DELETE_SELF | flags.MOVE_SELF | flags.ONLYDIR | flags.MASK_ADD
_CONTENT = _STRUCTURE | flags.MODIFY | flags.MOVED_FROM | flags.DELETE


class FolderWatch:
    """Watches the files of some layouts, whose roots need not exist yet.

    Wait on `descriptors` for at most `timeout()` seconds, then call `changes`.
    """

    def __init__(
        self,
        layouts: Sequence[Layout],
        warn: Callable[[str], None],
        interval: float = 2.0,
        skip: Callable[[str, Level], bool] | None = None,
    ) -> None:
        self._layouts, self._warn, self._interval, self._skip = layouts, warn, interval, skip
        self._folders: dict[int, tuple[str, ...]] = {}  # links can give one watch several names
        self._polled: dict[str, dict[str, tuple[int, int, int]]] = {}
        self._next_poll = 0.0
        self._announced = False
        self._inotify: INotify | None = None
        try:
            self._inotify = INotify(nonblocking=True)
        except OSError as error:
            self._announce_polling(error)

    @property
    def descriptors(self) -> list[int]:
        return [self._inotify.fileno()] if self._inotify else []

    def timeout(self) -> float | None:
        return max(0.0, self._next_poll - time.monotonic()) if self._polled else None

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def scan(self) -> list[str]:
        """Watch everything, then list it: in that order, no write can fall between the two."""
        return [path for layout in self._layouts for path in self._enter(layout, layout.root)]

    def changes(self) -> list[str]:
        """The files worth a look, in the order in which they changed."""
        changed: list[str] = []
        for event in self._inotify.read(timeout=0) if self._inotify else ():
            if event.mask & flags.Q_OVERFLOW:
                self._warn("The kernel dropped file events. Looking at every log again.")
                changed += self.scan()
            for folder in self._folders.get(event.wd, ()):
                if event.mask & (flags.IGNORED | flags.MOVE_SELF):
                    changed += self._replace(folder, moved=bool(event.mask & flags.MOVE_SELF), watch=event.wd)
                elif event.name:
                    path = os.path.join(folder, event.name)
                    changed += self._look_at(path, is_new=bool(event.mask & (flags.CREATE | flags.MOVED_TO)))
        if self.timeout() == 0:
            changed += self._poll()
        return list(dict.fromkeys(changed))

    def add(self, folder: str) -> None:
        """Watch a folder that was skipped or forgotten."""
        self._watch(folder, _CONTENT)

    def forget(self, folder: str) -> None:
        """Stop watching a folder and all below it."""
        for watch, names in list(self._folders.items()):
            if self._inotify and all(is_under(name, folder) for name in names):
                del self._folders[watch]
                with suppress(OSError):  # the kernel drops a deleted folder's watch by itself
                    self._inotify.rm_watch(watch)
        self._polled.pop(folder, None)

    def _replace(self, folder: str, moved: bool, watch: int) -> list[str]:
        """A watched folder has gone. Another may already stand in its place."""
        if moved:
            self.forget(folder)
        self._folders.pop(watch, None)
        return self._look_at(folder, is_new=True)

    def _look_at(self, path: str, is_new: bool) -> list[str]:
        found = [path] if any(layout.holds(path) for layout in self._layouts) else []
        for layout in self._layouts if is_new else ():
            if is_under(layout.root, path):
                found += self._enter(layout, layout.root)
            elif layout.level_of(path) and os.path.isdir(path):
                found += self._enter(layout, path)
        return found

    def _enter(self, layout: Layout, top: str) -> list[str]:
        def enter(folder: str, level: Level) -> bool:
            if self._skip and self._skip(folder, level):
                return False
            return self._watch(folder, _CONTENT if level.has_files else _STRUCTURE)

        def complain(error: OSError) -> None:
            self._warn(f"Cannot list {error.filename}: {reason(error)}")

        # Wait for a missing root at its nearest ancestor, and look again in case it came meanwhile.
        watched = ""
        while top == layout.root and (nearest := _nearest_folder(top)) not in (top, watched):
            self._watch(nearest, _STRUCTURE)
            watched = nearest
        return list(layout.walk(top, enter, complain))

    def _watch(self, folder: str, mask: int) -> bool:
        try:
            if self._inotify is None:
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            watch = self._inotify.add_watch(folder, mask)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM, errno.EMFILE):
                self._announce_polling(error)
                self._polled.setdefault(folder, _stamps(folder))
            return os.path.isdir(folder)
        if folder not in (names := self._folders.get(watch, ())):
            self._folders[watch] = (*names, folder)
        self._polled.pop(folder, None)
        return True

    def _poll(self) -> list[str]:
        changed: list[str] = []
        for folder, before in list(self._polled.items()):
            self._polled[folder] = now = _stamps(folder)
            if not now and not os.path.isdir(folder):
                del self._polled[folder]
                changed += self._look_at(folder, is_new=True)
            for name in sorted(now.keys() | before.keys()):
                if now.get(name) != before.get(name):
                    changed += self._look_at(os.path.join(folder, name), is_new=True)
        self._next_poll = time.monotonic() + self._interval
        return changed

    def _announce_polling(self, error: OSError) -> None:
        if not self._announced:
            self._announced = True
            limit = "max_user_watches" if error.errno == errno.ENOSPC else "max_user_instances"
            self._warn(f"Out of inotify watches: polling every {self._interval:g} s. Raise fs.inotify.{limit}.")


def _nearest_folder(path: str) -> str:
    while not os.path.isdir(path) and path != "/":
        path = os.path.dirname(path)
    return path


def _stamps(folder: str) -> dict[str, tuple[int, int, int]]:
    stamps = {}
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                status = entry.stat()
                stamps[entry.name] = (
                    status.st_ino,
                    *((0, 0) if entry.is_dir() else (status.st_size, status.st_mtime_ns)),
                )
    return stamps
