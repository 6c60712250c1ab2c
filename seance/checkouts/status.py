"""How a working tree differs from its commit, as `git status` tells it."""

import os
import re
from collections import deque
from enum import StrEnum
from typing import NamedTuple

import msgspec

from seance.checkouts.safe_git import SafeGit, fields, joined

FILE, PROGRAM, LINK, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o160000
_unmarked = deque[object](maxlen=64)  # the indexes that are known to hide no file, which saves starting git


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """One version of one file."""

    mode: int  # git's: FILE, PROGRAM or LINK
    blob: str
    permissions: int | None = None  # the exact bits, which a commit does not keep

    @classmethod
    def listed(cls, mode: str, blob: str) -> "Entry | None":
        """Git lists a file that is not there with a mode of zeros."""
        return cls(int(mode, 8), blob) if int(mode, 8) else None


def is_same(one: Entry | None, other: Entry | None) -> bool:
    return (one and (one.mode, one.blob)) == (other and (other.mode, other.blob))


class Status(StrEnum):
    CHANGED = "changed"  # It is in the index, and differs from the commit there or on disk.
    DELETED = "deleted"
    UNTRACKED = "untracked"
    IGNORED = "ignored"
    UNREADABLE = "unreadable"


class Listing(NamedTuple):
    commit: str  # empty before the first
    branch: str  # empty if it is detached
    paths: dict[str, Status]  # One that ends in a slash is a folder that git did not enter.
    committed: dict[str, Entry]  # the commit's version of each of those that it has


def list_status(git: SafeGit, untracked: str = "all") -> Listing:
    reveal_hidden_files(git)
    output = git.run(
        *("status", "--porcelain=v2", "-z", "--branch", "--no-renames", f"--untracked-files={untracked}"),
        "--ignored=matching",
        "--ignore-submodules=all",  # Git would run in each of them, with their own configuration.
    )
    headers, paths, committed = {}, {}, {}
    for line in fields(output):
        if line[0] == "#":
            _, name, headers[name] = line.split(" ", 2)
        elif line[0] in "?!":
            paths[line[2:]] = Status.UNTRACKED if line[0] == "?" else Status.IGNORED
        else:
            mode, on_disk, blob, path = _tracked(line)
            paths[path] = Status.CHANGED if int(on_disk, 8) else Status.DELETED
            if entry := Entry.listed(mode, blob):
                committed[path] = entry
    paths |= dict.fromkeys(re.findall(r"could not open directory '(.+/)'", git.warnings), Status.UNREADABLE)
    commit, branch = headers["branch.oid"].replace("(initial)", ""), headers["branch.head"].replace("(detached)", "")
    return Listing(commit, branch, {path: status for path, status in paths.items() if is_inside(path)}, committed)


def is_inside(path: str) -> bool:
    """An index or a commit can be made to name a file outside the working tree, or in `.git`."""
    return not {"", ".", "..", ".git"}.intersection(path.lower().removesuffix("/").split("/"))


def _tracked(line: str) -> tuple[str, str, str, str]:
    """The commit's mode, the mode on disk, the commit's blob, and the path. In a conflict, the commit is "ours"."""
    if line[0] == "u":
        words = line.split(" ", 10)
        return words[4], words[6], words[8], words[10]
    words = line.split(" ", 8)
    return words[3], words[5], words[6], words[8]


def reveal_hidden_files(git: SafeGit) -> None:
    """Clear the marks in our copy of the index that tell git not to look at a file. A sparse checkout keeps its own."""
    if (stamp := git.index_stamp()) in _unmarked:
        return
    index = git.run("ls-files", "-v", "-z")
    marked = [(tag, os.fsdecode(path)) for tag, path in re.findall(rb"\0([a-zS]) ([^\0]+)", b"\0" + index)]
    if not marked:
        _unmarked.append(stamp)
    assumed = [path for tag, path in marked if tag.islower()]
    skipped = [path for tag, path in marked if tag in b"sS" and os.path.lexists(os.path.join(git.root, path))]
    for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            git.run("update-index", option, "-z", "--stdin", stdin=joined(paths))
