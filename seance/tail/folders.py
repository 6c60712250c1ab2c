"""Watching for changed files: by inotify, and by polling wherever that cannot be had."""

import errno
import os
import stat
from collections.abc import Callable, Sequence

from seance.errors import PathProblem, reason
from seance.paths import is_under
from seance.tail.kernel import EventsLostError, KernelWatch
from seance.tail.layout import Layout, Level, PathChange, leads_down
from seance.tail.polling import Poller

_SHORTAGES = (errno.ENOSPC, errno.ENOMEM, errno.EMFILE)


class FolderWatch:
    """Watches the files of some layouts, whose roots need not exist yet.

    Wait on `descriptors` for at most `timeout()` seconds, then call `changes`.
    `force_polling` is for network file systems, where inotify misses another machine's writes.
    """

    def __init__(
        self,
        layouts: Sequence[Layout],
        warn: Callable[[str], None],
        interval: float = 2.0,
        skip: Callable[[str, Level], bool] | None = None,
        *,
        force_polling: bool = False,
    ) -> None:
        self._layouts, self._warn, self._interval, self._skip = list(layouts), warn, interval, skip
        self._poller = Poller(interval)
        self._announced = False
        self._kernel: KernelWatch | None = None
        try:
            self._kernel = None if force_polling else KernelWatch()
        except OSError as error:
            self._announce_polling(error)

    @property
    def descriptors(self) -> list[int]:
        return [self._kernel.descriptor] if self._kernel else []

    def timeout(self) -> float | None:
        return self._poller.timeout()

    def close(self) -> None:
        if self._kernel:
            self._kernel.close()

    def scan(self) -> list[str]:
        """Watch everything, then list it: in that order, no write can fall between the two."""
        return [path for layout in self._layouts for path in self._enter_root(layout)]

    def include(self, layout: Layout) -> list[str]:
        """Watch one more layout, and return its files. A layout that is already watched is only listed again."""
        if layout not in self._layouts:
            self._layouts.append(layout)
        return self._enter_root(layout)

    def changes(self) -> list[str]:
        """The files that may have changed, in the order in which they changed."""
        changed: list[str] = []
        try:
            for change in self._kernel.changes() if self._kernel else ():
                changed += self._follow(change)
        except EventsLostError:
            self._warn("The kernel dropped file events. Looking at every log again.")
            changed += self.scan()
        for change in self._poller.changes():
            changed += self._follow(change)
        return list(dict.fromkeys(changed))

    def add(self, folder: str) -> None:
        """Watch a folder that was skipped or forgotten."""
        for layout in self._layouts:
            self._enter(layout, folder, skip=lambda other, _: other != folder)

    def forget(self, folder: str) -> None:
        """Stop watching a folder and all below it."""
        if self._kernel:
            self._kernel.forget(folder)
        self._poller.forget(folder)

    def _follow(self, change: PathChange) -> list[str]:
        """The wanted files that a change concerns. Whatever is new gets watched."""
        files = [change.path] if self._is_wanted(change.path) else []
        if change.is_new:
            if files:
                self._watch_file(change.path)
            for layout in self._layouts:
                files += self._enter_new(layout, change.path)
        return files

    def _is_wanted(self, path: str) -> bool:
        return any(layout.holds(path) for layout in self._layouts)

    def _enter_new(self, layout: Layout, path: str) -> list[str]:
        if is_under(layout.root, path):
            return self._enter_root(layout)
        if not layout.level_of(path):
            return []
        if os.path.islink(path) or _is_forbidden(path):
            self._watch_way(path)
        return self._enter(layout, path, self._skip) if leads_down(path) else []

    def _enter_root(self, layout: Layout) -> list[str]:
        self._watch_way(layout.root)
        return self._enter(layout, layout.root, self._skip)

    def _enter(self, layout: Layout, top: str, skip: Callable[[str, Level], bool] | None) -> list[str]:
        def enter(folder: str, level: Level) -> bool:
            return not (skip and skip(folder, level)) and self._watch_folder(folder, level)

        def complain(error: OSError) -> None:
            self._warn(PathProblem.at(str(error.filename), f"Cannot list {error.filename}: {reason(error)}"))

        files = list(layout.walk(top, enter, complain, self._watch_way))
        for path in files:
            self._watch_file(path)
        return files

    def _watch_folder(self, folder: str, level: Level) -> bool:
        """Returns whether there is a folder to list."""
        try:
            if self._kernel:
                self._kernel.watch_folder(folder, with_writes=level.has_files)
                return True
        except PermissionError:
            self._watch_way(folder)  # Its parent reports a change of its permissions.
            if _is_forbidden(folder):
                return True  # The listing fails too, and that tells the user.
        except OSError as error:
            if error.errno not in _SHORTAGES:
                return False
            self._announce_polling(error)
        if is_folder := os.path.isdir(folder) or _is_forbidden(folder):
            self._poller.add(folder)
        return is_folder

    def _watch_file(self, path: str) -> None:
        """A link gets its own watch, because a folder's watch reports only writes made through that folder."""
        try:
            status = os.lstat(path)
        except OSError:
            return
        if os.path.dirname(path) in self._poller:
            self._poller.add(path)
        elif stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_nlink > 1):
            self._watch_way(path)

    def _watch_way(self, path: str) -> None:
        """Watch for `path` to be created, or to resolve to something else."""
        try:
            if self._kernel:
                self._kernel.watch_way(path, with_writes=self._is_wanted(path))
                return
        except OSError as error:
            if error.errno in _SHORTAGES:
                self._announce_polling(error)
        self._poller.add(path)

    def _announce_polling(self, error: OSError) -> None:
        if not self._announced:
            self._announced = True
            limit = "max_user_watches" if error.errno == errno.ENOSPC else "max_user_instances"
            self._warn(f"Out of inotify watches: polling every {self._interval:g} s. Raise fs.inotify.{limit}.")


def _is_forbidden(folder: str) -> bool:
    """Whether only permissions keep us from listing a folder."""
    try:
        os.close(os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
