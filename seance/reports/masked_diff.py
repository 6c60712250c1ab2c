"""The diff between two snapshots, fit to be shown."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from seance.checkouts.blobs import read_blobs
from seance.checkouts.changes import Change, patch
from seance.checkouts.checkout import Checkout
from seance.checkouts.safe_git import SafeGit
from seance.checkouts.snapshots import is_secret_shaped
from seance.text import clean, clean_name
from seance.text.places import MASK

_AT_ONCE = 200  # files, so that a long diff starts at once and is never all in memory


class LineKind(StrEnum):
    HEADER = "header"
    HUNK = "hunk"
    ADDED = "added"
    REMOVED = "removed"
    CONTEXT = "context"


class DiffLine(NamedTuple):
    kind: LineKind
    text: str  # clean, with its sign


_SIGNS = {"+": LineKind.ADDED, "-": LineKind.REMOVED, " ": LineKind.CONTEXT}


def masked_diff(checkout: Checkout, changes: Sequence[Change]) -> Iterator[DiffLine]:
    shown = [change for change in changes if not why_not_shown(change)]
    for start in range(0, len(shown), _AT_ONCE):
        some = shown[start : start + _AT_ONCE]
        with checkout.opened() as git:
            diff, safe = patch(git, some), _safe_lines(git, some)
        yield from _lines(diff, safe)


def why_not_shown(change: Change) -> str:
    is_secret = is_secret_shaped(change.path) or is_secret_shaped(change.old_path)
    return change.left_out or ("secret-shaped" if is_secret else "")


def _safe_lines(git: SafeGit, changes: Sequence[Change]) -> set[str]:
    """Each file is masked whole, since a hunk may hold only the middle of a key."""
    blobs = read_blobs(git, (entry for change in changes for entry in (change.before, change.after)))
    texts = (content.decode(errors="replace") for content in blobs.values() if b"\0" not in content[:8000])
    return {line for text in texts for line in clean(text, lines=True).split("\n")}


def _lines(diff: str, safe: set[str]) -> Iterator[DiffLine]:
    in_hunk = False
    for line in diff.split("\n")[:-1]:
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        if line.startswith("@@"):  # Git quotes a line of the file after the numbers.
            yield DiffLine(LineKind.HUNK, line.partition(" @@")[0] + " @@")
        elif in_hunk and line[:1] in _SIGNS:
            yield DiffLine(_SIGNS[line[0]], line[0] + _masked(line[1:].removesuffix("\r"), safe))
        elif not line.startswith("index "):
            yield DiffLine(LineKind.CONTEXT if in_hunk else LineKind.HEADER, clean_name(line.rstrip("\t")))


def _masked(line: str, safe: set[str]) -> str:
    parts = [line] if line in safe else clean(line, lines=True).split("\n")
    return " ".join(parts) if safe.issuperset(parts) else MASK
