"""The files in a receipt, and how several changes of one file add up."""

from collections.abc import Iterable
from enum import StrEnum
from operator import methodcaller
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from seance.events import ChangeKind
from seance.paths import is_under
from seance.turns.standing import Tree

FILES_KEPT = 1000
SOMEONE_ELSE = "someone else"
Basis = Literal["checkout", "log"]


class ChangedFile(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str  # In a receipt it is relative to the project, if it is inside.
    added: int
    removed: int
    change: ChangeKind
    old_path: str = ""  # of a renamed file
    left_out: str = ""  # why the snapshots do not hold it
    by: str = ""  # who else changed it: another agent's pin, or `SOMEONE_ELSE`
    overwritten_by: str = ""  # the pin of another agent that replaced or deleted the whole file soon afterwards


class Sign(StrEnum):
    """How a log shows an edit."""

    NAMED = "named"  # The call names the file.
    REPLACED = "replaced"  # It does, and keeps nothing of what the file held.
    SEEN = "seen"  # The client found the file changed after a command, so anyone may have changed it.


class Edit(NamedTuple):
    """One call's change of one file, as its log shows it."""

    path: str  # absolute
    began: float
    ended: float
    sign: str


class FileFacts(msgspec.Struct, frozen=True):
    """What snapshots and other agents' logs add to a turn's own log. Its paths are absolute, and have been cleaned."""

    basis: Basis = "log"
    files: tuple[ChangedFile, ...] = ()
    other_files: tuple[ChangedFile, ...] = ()
    replaces: frozenset[str] = frozenset()  # the log's files that these facts speak for
    more_files: int = 0
    no_snapshot: str = ""  # why there is none
    made_by: dict[str, str] = {}  # of the log's files, those that another agent's log explains, each with its pin
    overwritten_by: dict[str, str] = {}
    tree: Tree = Tree()
    undated_turn: tuple[int, ...] = ()  # its `Work.fingerprint`, if its log has no times to find it by


def add_change(files: dict[str, ChangedFile], file: ChangedFile) -> None:
    """Add a later change to the earlier ones, which are by path. What was added and then deleted is no change."""
    earlier = files.pop(file.old_path, None) or files.get(file.path)
    if file.change == "deleted":
        for path in [file.path, *filter(methodcaller("startswith", f"{file.path}/"), files)]:
            files.pop(path, None)
        if earlier and earlier.change == "added":
            return
        file = replace(file, path=earlier.old_path) if earlier and earlier.old_path else file
    elif earlier:
        change, old_path = earlier.change, earlier.old_path
        if change == "deleted":
            change = "modified"
        elif change != "added" and file.old_path:
            old_path = old_path or file.old_path
            change, old_path = ("modified", "") if old_path == file.path else ("renamed", old_path)
        added, removed = earlier.added + file.added, earlier.removed + file.removed
        file = replace(file, added=added, removed=removed, change=change, old_path=old_path, by=file.by or earlier.by)
    files[file.path] = file


def total_files(changes: Iterable[ChangedFile]) -> tuple[ChangedFile, ...]:
    """Each file once, with the lines of all its changes."""
    files: dict[str, ChangedFile] = {}
    for file in changes:
        add_change(files, file)
    return tuple(files.values())


def sorted_out(logged: Iterable[ChangedFile], facts: FileFacts) -> tuple[list[ChangedFile], list[ChangedFile]]:
    """The turn's own files, and those that others changed."""
    own, others = list(facts.files), list(facts.other_files[:FILES_KEPT])
    for file in (file for file in logged if file.path not in facts.replaces):
        (others if file.path in facts.made_by else own).append(replace(file, by=facts.made_by.get(file.path, "")))
    return [replace(file, overwritten_by=facts.overwritten_by.get(file.path, "")) for file in own], others


def in_project(path: str, project: str) -> str:
    """The path from the project on, if it is inside."""
    return path[len(project) :].lstrip("/") if is_under(path, project) and path != project else path


def seen_from(project: str, file: ChangedFile) -> ChangedFile:
    return replace(file, path=in_project(file.path, project), old_path=in_project(file.old_path, project))
