"""Which files under a root are wanted, and which folders can lead to them."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from seance.paths import is_under

_MAX_DEPTH = 12
_Step = tuple[str, ...]  # what is left of one pattern


class PathChange(NamedTuple):
    """What inotify and polling both report."""

    path: str
    is_new: bool  # Something else may stand at the path now, so it must be watched and listed afresh.


class Layout:
    """Glob patterns below one root. `**` stands for any number of folders."""

    def __init__(self, root: str, patterns: Sequence[str]) -> None:
        self.root = root.rstrip("/") or root
        self._top = _level(frozenset(tuple(pattern.split("/")) for pattern in patterns))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and (self.root, self._top) == (other.root, other._top)

    def __hash__(self) -> int:
        return hash((self.root, self._top))

    def holds(self, path: str) -> bool:
        folder, name = os.path.split(path)
        level = self.level_of(folder)
        return level is not None and level.wants(name)

    def level_of(self, folder: str) -> "Level | None":
        """What is wanted in `folder`. None if nothing in or below it is."""
        if not is_under(folder, self.root):
            return None
        level: Level | None = self._top
        for name in filter(None, folder[len(self.root) :].split("/")):
            level = level.below(name) if level else None
        return level

    def walk(
        self,
        top: str = "",
        enter: Callable[[str, "Level"], bool] | None = None,
        on_error: Callable[[OSError], None] | None = None,
        on_link: Callable[[str], None] | None = None,
    ) -> Iterator[str]:
        """The wanted files.

        `enter` is told of each folder before it is listed, and may refuse it.
        `on_link` is told of each link that could lead to a wanted folder, now or later, before it is followed.
        """
        top = top or self.root
        level = self.level_of(top)
        pending = [(top, level, 0)] if level else []
        while pending:
            folder, level, depth = pending.pop()
            if enter and not enter(folder, level):
                continue
            for entry in _entries(folder, on_error):
                if level.wants(entry.name):
                    yield entry.path
                if depth < _MAX_DEPTH and (below := level.below(entry.name)):
                    if on_link and entry.is_symlink():
                        on_link(entry.path)
                    if leads_down(entry.path) if entry.is_symlink() else entry.is_dir():
                        pending.append((entry.path, below, depth + 1))


class Level:
    """What the patterns want of one folder's entries."""

    def __init__(self, steps: frozenset[_Step]) -> None:
        steps |= {step[1:] for step in steps if step[0] == "**" and len(step) > 1}
        files = [translate(step[0]) for step in steps if len(step) == 1]
        self._files = re.compile("|".join(files)) if files else None
        self._folders = [
            (re.compile(translate(step[0])), step if step[0] == "**" else step[1:])
            for step in steps
            if len(step) > 1 or step[0] == "**"
        ]
        self.has_files = bool(files)
        self.is_leaf = not self._folders

    def wants(self, name: str) -> bool:
        return self._files is not None and self._files.match(name) is not None

    def below(self, name: str) -> "Level | None":
        steps = frozenset(rest for pattern, rest in self._folders if pattern.match(name))
        return _level(steps) if steps else None


_level = cache(Level)


def _entries(folder: str, on_error: Callable[[OSError], None] | None) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        if on_error:
            on_error(error)


def leads_down(path: str) -> bool:
    """Whether `path` is a folder, or a link to one that does not lead back up to the link."""
    return os.path.isdir(path) and not is_under(os.path.realpath(os.path.dirname(path)), os.path.realpath(path))
