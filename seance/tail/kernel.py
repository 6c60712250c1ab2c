"""Watching for changes through inotify."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress

from inotify_simple import INotify, flags

from seance.paths import is_under
from seance.tail.layout import PathChange

_ARRIVAL = flags.CREATE | flags.MOVED_TO
_DEPARTURE = flags.DELETE_SELF | flags.MOVE_SELF
_STRUCTURE = _ARRIVAL | _DEPARTURE | flags.ONLYDIR
_CONTENT = _STRUCTURE | flags.MODIFY | flags.MOVED_FROM | flags.DELETE | flags.ATTRIB
_ITSELF = ""  # An event about the watched thing itself carries no name.
_MAX_LINKS = 40  # The kernel gives up on a path after as many.


class EventsLostError(Exception):
    """The kernel's queue overflowed."""


class KernelWatch:
    """Watches folders for their entries, and paths for anything that changes where they lead.

    A method that adds a watch raises OSError if the kernel refuses it.
    """

    def __init__(self) -> None:
        self._inotify = INotify(nonblocking=True)
        self.descriptor: int = self._inotify.fileno()
        self._folders: dict[int, tuple[str, ...]] = {}  # Links can give one watch several names.
        self._dependents: dict[int, dict[str, set[str]]] = {}  # by watch, then by the name in the event
        self._ways: dict[str, set[tuple[int, str]]] = {}  # the same, by the dependent path

    def close(self) -> None:
        self._inotify.close()

    def watch_folder(self, folder: str, with_writes: bool) -> None:
        watch = self._inotify.add_watch(folder, (_CONTENT if with_writes else _STRUCTURE) | flags.MASK_ADD)
        if folder not in (names := self._folders.get(watch, ())):
            self._folders[watch] = (*names, folder)

    def watch_way(self, path: str, with_writes: bool) -> None:
        """Watch each folder and link on the way to `path`, as far as they exist and can be read.

        Each is asked only for what would change the way, so that writes in a folder such as home wake nobody.
        """
        end = os.path.realpath(path)
        for entry in _entries_passed(path):
            folder, name = os.path.split(entry)
            if os.path.isdir(entry) and not os.path.islink(entry):
                mask = _DEPARTURE
            else:  # A deleted file that is still open announces only its new link count, as an attribute.
                mask = _DEPARTURE | flags.ATTRIB | (flags.MODIFY if with_writes else 0)
            try:
                self._depend(path, entry, _ITSELF, mask)
            except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
                is_forbidden = isinstance(error, PermissionError)
                if is_forbidden and entry != end and os.access(entry, os.X_OK):
                    continue  # A folder on the way need not be readable.
                self._depend(path, folder, name, flags.ATTRIB if is_forbidden else _ARRIVAL)
                try:  # It may have come or opened before its folder was watched.
                    self._depend(path, entry, _ITSELF, mask)
                except (FileNotFoundError, NotADirectoryError, PermissionError):
                    return
            # A deleted folder that is still in use announces nothing, but its parent may announce its successor.
            with suppress(PermissionError):
                self._depend(path, folder, name, _DEPARTURE)

    def forget(self, top: str) -> None:
        """Stop watching a folder and all below it."""
        for path in [path for path in self._ways if is_under(path, top)]:
            self._forget_way(path)
        for watch, names in list(self._folders.items()):
            if kept := tuple(name for name in names if not is_under(name, top)):
                self._folders[watch] = kept
            else:
                del self._folders[watch]
                self._remove_if_unused(watch)

    def changes(self) -> Iterator[PathChange]:
        """Raises EventsLostError after the last change that is known. A way that changed must be watched again."""
        events = self._inotify.read(timeout=0)
        for event in events:
            yield from self._in_folders(event.wd, event.mask, event.name)
            yield from self._on_ways(event.wd, event.mask, event.name)
        if any(event.mask & flags.Q_OVERFLOW for event in events):
            raise EventsLostError

    def _in_folders(self, watch: int, mask: int, name: str) -> Iterator[PathChange]:
        folders = self._folders.pop(watch, ()) if mask & flags.IGNORED else self._folders.get(watch, ())
        for folder in folders:
            if name and not mask & flags.ATTRIB:
                yield PathChange(os.path.join(folder, name), is_new=bool(mask & _ARRIVAL))
            elif not name and mask & (flags.IGNORED | flags.MOVE_SELF | flags.ATTRIB):
                if mask & flags.MOVE_SELF:
                    self.forget(folder)
                yield PathChange(folder, is_new=True)

    def _on_ways(self, watch: int, mask: int, name: str) -> Iterator[PathChange]:
        for path in sorted(self._dependents.get(watch, {}).get(name, ())):
            if mask & flags.MODIFY:
                yield PathChange(path, is_new=False)
                continue
            only_permissions = mask & flags.ATTRIB and mask & flags.ISDIR
            if not only_permissions and any(path in names for names in self._folders.values()):
                self.forget(path)  # The watches below it are on what it used to lead to.
            self._forget_way(path)
            yield PathChange(path, is_new=True)

    def _depend(self, path: str, watched: str, name: str, mask: int) -> None:
        watch = self._inotify.add_watch(watched, mask | flags.DONT_FOLLOW | flags.MASK_ADD)
        self._dependents.setdefault(watch, {}).setdefault(name, set()).add(path)
        self._ways.setdefault(path, set()).add((watch, name))

    def _forget_way(self, path: str) -> None:
        for watch, name in self._ways.pop(path, ()):
            by_name = self._dependents[watch]
            by_name[name].remove(path)
            if not by_name[name]:
                del by_name[name]
            if not by_name:
                del self._dependents[watch]
                self._remove_if_unused(watch)

    def _remove_if_unused(self, watch: int) -> None:
        if watch not in self._folders and watch not in self._dependents:
            with suppress(OSError):  # The kernel drops the watch on a deleted folder by itself.
                self._inotify.rm_watch(watch)


def _entries_passed(path: str) -> Iterator[str]:
    """Every folder, link and file that resolving `path` meets. Each is yielded before it is looked at."""
    folder, links = "/" if os.path.isabs(path) else os.getcwd(), 0
    pending = path.split("/")[::-1]
    while pending and links <= _MAX_LINKS:
        name = pending.pop()
        entry = os.path.normpath(os.path.join(folder, name))
        if name in ("", os.curdir, os.pardir):
            folder = entry
            continue
        yield entry
        try:
            target = os.readlink(entry)
        except OSError as error:
            if error.errno != errno.EINVAL:  # EINVAL means that it exists and is no link.
                return
            folder = entry
        else:
            folder, links = "/" if os.path.isabs(target) else folder, links + 1
            pending += target.split("/")[::-1]
