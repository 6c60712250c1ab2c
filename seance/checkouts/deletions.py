"""When a snapshot's uncommitted files are deleted. A file that has gone keeps no time that would tell who did it."""

import os
import weakref
from contextlib import suppress
from threading import Thread

from inotify_simple import INotify, flags

from seance.checkouts.snapshots import Snapshot, folders_above, last_write

_MOST_FOLDERS = 200


class Deletions:
    """It listens on a thread until it is dropped. Making one may raise OSError."""

    def __init__(self, start: Snapshot) -> None:
        paths = {place for path in (*start.files, *start.left_out) for place in _with_folders(path)}
        inotify, folders, self._times = INotify(), dict[int, str](), dict.fromkeys(paths, 0.0)
        for folder in sorted(set(map(os.path.dirname, paths)), key=len)[:_MOST_FOLDERS]:
            with suppress(OSError):
                folders[inotify.add_watch(os.path.join(start.root, folder), flags.DELETE | flags.MOVED_FROM)] = folder
        weakref.finalize(self, _unwatch, inotify, list(folders))
        Thread(target=_listen, args=(inotify, start.root, folders, self._times), daemon=True).start()

    def time_of(self, path: str) -> float:
        """When it last went, by itself or with a folder. The result is 0 if that was not heard."""
        return max(self._times.get(place, 0.0) for place in _with_folders(path))


def _with_folders(path: str) -> list[str]:
    return folders_above(path.rstrip("/") + "/")


def _listen(inotify: INotify, root: str, folders: dict[int, str], times: dict[str, float]) -> None:
    with inotify:
        while folders:
            for event in inotify.read():
                if event.mask & flags.IGNORED:
                    del folders[event.wd]
                elif (path := os.path.join(folder := folders.get(event.wd, ""), event.name)) in times:
                    times[path] = last_write(os.path.join(root, folder))  # The event itself may be heard late.


def _unwatch(inotify: INotify, watches: list[int]) -> None:
    for watch in watches:
        with suppress(OSError, ValueError):  # Its folder has gone, or all have.
            inotify.rm_watch(watch)
