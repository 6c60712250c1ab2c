"""Uncommitted work that one snapshot holds, and that is nowhere to be found in a later one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from seance.checkouts.blobs import read_blobs
from seance.checkouts.changes import Change
from seance.checkouts.commits import put_away
from seance.checkouts.snapshots import Snapshot, Why

_MOST_FILES, _MOST_LINES = 200, 500
_LAYOUT = b" \t\r\n\"'`,;()"  # what a formatter changes
_NOT_KEPT = (Why.SECRET, Why.TOO_LARGE, Why.NESTED)


class Loss(NamedTuple):
    path: str
    lines: list[bytes]  # those that are gone, without their layout; none if no snapshot holds the file

    def is_within(self, text: bytes) -> bool:
        """Whether the text, however it is laid out, holds all that is gone."""
        return bool(self.lines) and not _missing(self.lines, _bare(text))


def lost_work(before: Snapshot, after: Snapshot, changes: Sequence[Change]) -> list[Loss]:
    """Work that was committed, stashed, staged, moved to another file, reformatted or edited is not lost."""
    at_risk = [change for change in changes if _held_work(change, before, after)][:_MOST_FILES]
    if not at_risk:
        return []
    with after.checkout.opened() as git:
        versions = {c.path: (c.before, before.committed.get(c.path), c.after) for c in at_risk if not c.left_out}
        blobs = read_blobs(git, (entry for entries in versions.values() for entry in entries), skip_lost=True)
        texts = {path: [blobs.get(entry, b"") for entry in entries] for path, entries in versions.items()}
        work = {c.path: [] if c.left_out else _work_removed(*texts[c.path]) for c in at_risk}
        if not (paths := [change.path for change in at_risk if change.left_out or work[change.path]]):
            return []
        saved = put_away(git, before, paths)
        gained = [change.after for change in changes if change.added or change.change != "modified"][:_MOST_FILES]
        elsewhere = _bare(b"".join([*saved.values(), *read_blobs(git, gained).values()]))
    gone = {path: _missing(work[path], elsewhere) for path in paths if work[path] or path not in saved}
    return [Loss(path, lines) for path, lines in gone.items() if 2 * len(lines) > len(work[path]) or not work[path]]


def lines_gained(after: Snapshot, changes: Sequence[Change]) -> bytes:
    """The lines that these changes wrote, and did not only lay out anew."""
    with after.checkout.opened() as git:
        blobs = read_blobs(git, (entry for change in changes for entry in (change.before, change.after)))
    gained = (_missing([*map(_bare, blobs[one.after].splitlines())], _bare(blobs[one.before])) for one in changes)
    return b"".join(line for lines in gained for line in lines)


def _held_work(change: Change, before: Snapshot, after: Snapshot) -> bool:
    if not change.left_out:
        return change.change != "renamed" and before.files.get(change.path) is not None
    was = before.left_out.get(change.path)
    is_untracked = was and was.why in _NOT_KEPT and change.path.rstrip("/") not in before.committed
    has_moved = any(now == was and path not in before.left_out for path, now in after.left_out.items())
    return bool(is_untracked) and change.change == "deleted" and not has_moved


def _work_removed(was: bytes, committed: bytes, now: bytes) -> list[bytes]:
    """The file's uncommitted lines, unless the change is an ordinary edit of them."""
    if was.startswith(b"\x7fELF"):  # A compiler made it.
        return []
    lines = set(was.splitlines()).difference(committed.splitlines())
    work = _missing(sorted(filter(None, map(_bare, lines)))[:_MOST_LINES], _bare(committed))
    if _bare(now) in (b"", _bare(committed)):  # It was deleted, emptied or put back as it was committed.
        return work
    # An edit leaves some lines of the work, or most of its words. One changed line is too little to tell by.
    words = _words(was) - _words(committed)
    is_replaced = len(_missing(work, _bare(now))) == len(work) > 1 and 2 * len(words & _words(now)) < len(words)
    return work if is_replaced else []


def _bare(text: bytes) -> bytes:
    return text.translate(None, _LAYOUT)


def _missing(lines: Sequence[bytes], text: bytes) -> list[bytes]:
    return [line for line in lines if line not in text]


def _words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"[^\s!-/:-@\[-^`{-~]+", text))
