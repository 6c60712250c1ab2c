"""A Git repository's worktrees. Its files are read, because git could run what the project configures."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from glob import escape, glob
from typing import NamedTuple

from seance.paths import is_under


class Worktree(NamedTuple):
    worktree: str = ""  # its top folder
    repository: str = ""  # the git folder that all its worktrees share


def checkout_of(folder: str) -> Worktree:
    """The result is empty for a folder that has gone, or is in no repository."""
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        return Worktree()
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return Worktree()
    if os.path.isfile(git):  # It points to a submodule's git folder, or to a worktree's entry in the shared one.
        git = _pointed_to(git)
        entries = os.path.dirname(git)
        git = os.path.dirname(entries) if os.path.basename(entries) == "worktrees" else git
    return Worktree(folder, os.path.realpath(git)) if git else Worktree()


def is_in_no_checkout(path: str) -> bool:
    """A home under version control tracks few of its files, so it does not count."""
    folder, home = os.path.dirname(path), os.path.expanduser("~")
    while folder.strip("/") and not is_under(home, folder):
        if os.path.lexists(os.path.join(folder, ".git")):
            return False
        folder = os.path.dirname(folder)
    return True


def git_folder_of(worktree: str) -> str:
    """The folder that has this worktree's own HEAD and index."""
    git = os.path.join(worktree, ".git")
    return _pointed_to(git) if os.path.isfile(git) else git


def worktrees_of(repository: str) -> set[str]:
    """Those that the repository still lists. A bare one has no worktree of its own."""
    entries = glob(os.path.join(escape(repository), "worktrees/*/gitdir")) if repository else []
    tops = map(os.path.split, (repository, *map(_pointed_to, entries)))
    return {top for top, name in tops if name == ".git"}


def other_worktrees(cwd: str) -> list[str]:
    """The worktrees of the repository at `cwd`, but for the one that holds `cwd`."""
    worktree, repository = checkout_of(cwd)
    return sorted(worktrees_of(repository) - {worktree, os.path.realpath(worktree)})


class Project(NamedTuple):
    """A folder, and the same folder in every worktree of its repository."""

    folders: tuple[str, ...] = ()
    repository: str = ""
    subfolder: str = ""  # the way from a worktree's top to the folder, with a slash in front

    @classmethod
    def at(cls, folder: str, remembered: Iterable[Worktree] = ()) -> "Project":
        """`remembered` names worktrees that may have been removed since. The folder may be in one of them."""
        gone = [known for known in remembered if not os.path.exists(os.path.join(known.worktree, ".git"))]
        around = (known for known in (checkout_of(folder), *gone) if is_under(folder, known.worktree))
        worktree, repository = max(around, key=lambda known: len(known.worktree), default=Worktree())
        tops = worktrees_of(repository) | {known.worktree for known in gone if known.repository == repository}
        subfolder = folder[len(worktree) :]
        return cls(tuple(sorted({folder, *(top + subfolder for top in tops)})), repository, subfolder)

    def holds(self, cwd: str) -> bool:
        """This also knows a worktree that was added after the project was looked up."""
        if any(is_under(cwd, folder) for folder in self.folders):
            return True
        worktree, repository = _first_checkout_of(cwd) if self.repository else Worktree()
        return bool(repository) and repository == self.repository and is_under(cwd, worktree + self.subfolder)


_first_checkout_of = lru_cache(maxsize=4096)(checkout_of)


def _pointed_to(path: str) -> str:
    """The path that one of git's one-line files names."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, errors="replace") as file:
                named = file.readline(4096).strip().removeprefix("gitdir: ").replace("\0", "")
            return named and os.path.normpath(os.path.join(os.path.dirname(path), named))
    return ""
