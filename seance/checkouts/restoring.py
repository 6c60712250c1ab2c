"""Putting back what changed between two snapshots. A file is touched only while it is as the later one has it."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from seance.checkouts import on_disk
from seance.checkouts.blobs import NewContent, read_blobs
from seance.checkouts.changes import Change
from seance.checkouts.checkout import Checkout
from seance.checkouts.safe_git import SafeGit
from seance.checkouts.snapshots import Snapshot, folders_above, is_secret_shaped
from seance.checkouts.status import LINK, PROGRAM, Entry, is_inside
from seance.errors import UserError, reason
from seance.linux.birth import FILE_CLOCK_LAG, birth_time

CHANGED_SINCE = "it has changed since"
_TIMEOUT = 3600.0  # The user waits for this, and can interrupt it.
_READ_AT_ONCE = 50  # files


class FileUndo(NamedTuple):
    path: str
    now: Entry | None  # None is no file.
    wanted: Entry | None
    moved_from: str = ""  # The file stays unless this path comes back.


class Plan(NamedTuple):
    checkout: Checkout
    files: list[FileUndo]
    skipped: dict[str, str]  # why each of these paths is left as it is
    already_back: list[str]
    folders: list[str]  # those that came with the changes, and go with them if that leaves them empty


def plan_undo(before: Snapshot, changes: Sequence[Change]) -> Plan:
    """This only reads."""
    root = before.root
    if os.path.realpath(root) != root or not os.path.isdir(root):
        raise UserError(f"The checkout {root} is no longer there.")
    skipped = {change.path: f"no snapshot holds it ({change.left_out})" for change in changes if change.left_out}
    files, already_back, old_blobs = [], [], {change.before.blob for change in changes if change.before}
    with before.checkout.opened() as git:
        for file in _reversed(changes):
            try:
                now = on_disk.entry_at(git.root, file.path, git.algorithm)
            except OSError as error:
                skipped[file.path] = reason(error)
                continue
            if _is_alike(git, now, file.wanted):
                already_back.append(file.path)
            elif not _is_alike(git, now, file.now):
                skipped[file.path] = CHANGED_SINCE
            elif now and not (file.wanted or file.moved_from or now.blob in old_blobs) and _is_older(before, file.path):
                skipped[file.path] = "it was moved here, not made, so it may be the only copy"
            else:
                files.append(file._replace(now=now, wanted=_with_permissions(file.wanted, now)))
    deleted = {file.path for file in files if not file.wanted}
    skipped |= {file.path: why for file in files if file.wanted and (why := _obstacle(root, file.path, deleted))}
    skipped |= _stranded(files, skipped)
    files = [file for file in files if file.path not in skipped]
    return Plan(before.checkout, files, dict(sorted(skipped.items())), already_back, _new_folders(before, changes))


def carry_out(plan: Plan, keep: Callable[[Snapshot, Snapshot], None]) -> dict[str, str]:
    """Returns why each path that it could not put back is left as it is.

    Before anything is written, `keep` is given the plan's files as they are and as they will be. Undoing the change
    from the one snapshot to the other reverses this, however far it has got.
    """
    root, failed = plan.checkout.root, dict[str, str]()
    with plan.checkout.opened(_TIMEOUT) as git:
        if plan.files:
            keep(*_snapshots(git, plan))
        for folder in {os.path.dirname(path) for path in (*(file.path for file in plan.files), *plan.already_back)}:
            with suppress(OSError):
                on_disk.remove(root, os.path.join(folder, on_disk.DRAFT))
        for file, content in _with_content(git, _in_safe_order(plan.files)):
            try:
                if file.moved_from in failed:
                    failed |= _stranded([file], failed)
                else:
                    _put_back(git, file, content)
            except OSError as error:
                failed[file.path] = reason(error)
    for folder in plan.folders:
        on_disk.remove_if_empty(root, folder)
    return failed


def _reversed(changes: Iterable[Change]) -> Iterator[FileUndo]:
    for change in changes:
        if not change.left_out and is_inside(change.path) and is_inside(change.old_path or change.path):
            wanted = _with_permissions(change.before, change.after)
            if change.old_path:
                yield FileUndo(change.old_path, None, wanted)
            yield FileUndo(change.path, change.after, None if change.old_path else wanted, change.old_path)


def _with_permissions(old: Entry | None, new: Entry | None) -> Entry | None:
    """A commit keeps only whether a file can be run, so a private file stays private by its later permissions."""
    if not (old and new) or old.permissions is not None or old.mode == LINK or (bits := new.permissions) is None:
        return old
    if old.mode != new.mode:  # The turn has set the permissions, so they show at most that the file is private.
        if bits & stat.S_IROTH:
            return old
        bits = (bits & 0o644) | ((bits & 0o444) >> 2 if old.mode == PROGRAM else 0)
    return replace(old, permissions=bits)


def _is_alike(git: SafeGit, one: Entry | None, other: Entry | None) -> bool:
    """The exact permissions count where both are known, so a file that was made private since is left so."""
    if not (one and other):
        return one is other
    has_made_up_bits = git.settings.get("core.filemode") == "false" and LINK not in (one.mode, other.mode)
    has_same_bits = one.mode == other.mode and len({one.permissions, other.permissions} - {None}) < 2
    return one.blob == other.blob and (has_same_bits or has_made_up_bits)


def _is_older(before: Snapshot, path: str) -> bool:
    """Whether a file was neither made nor written after a snapshot, though that snapshot lacks it."""
    status = on_disk.status_at(before.root, path)
    if not status or stat.S_ISLNK(status.st_mode):
        return False
    return max(status.st_mtime, birth_time(os.path.join(before.root, path)) or 0.0) < before.began


def _obstacle(root: str, path: str, deleted: set[str]) -> str:
    """What would still be in a file's way after the deletions."""
    try:
        for place in (*folders_above(path), path):
            if place in deleted or not (status := on_disk.status_at(root, place)):
                return ""
            if not stat.S_ISDIR(status.st_mode):
                return "" if place == path else f"{place} is no longer a folder"
        others = (one for one in on_disk.files_below(root, path) if os.path.basename(one) != on_disk.DRAFT)
        return "" if deleted.issuperset(others) else "a folder with other files is in its place"
    except OSError as error:
        return reason(error)


def _stranded(files: Iterable[FileUndo], skipped: dict[str, str]) -> dict[str, str]:
    return {file.path: f"it cannot go back to {file.moved_from}" for file in files if file.moved_from in skipped}


def _new_folders(before: Snapshot, changes: Iterable[Change]) -> list[str]:
    """The deepest come first. Git records no folder, so a new one is known by its birth, or by its files' move."""
    root, moved, above = before.root, set[str](), set[str]()
    for change in (change for change in changes if change.after):
        above.update(folders := folders_above(change.path))
        gone = sum(not os.path.isdir(os.path.join(root, folder)) for folder in folders_above(change.old_path))
        moved.update(folders[::-1][:gone])
    born = {folder for folder in above if (birth_time(os.path.join(root, folder)) or 0.0) >= before.began}
    return sorted(moved | born, reverse=True)


def _snapshots(git: SafeGit, plan: Plan) -> tuple[Snapshot, Snapshot]:
    """They hold all that a reversal needs, but for a secrets file that the repository has a copy of."""
    began, content = time.time() - FILE_CLOCK_LAG, NewContent(git)
    committed = read_blobs(git, (file.now for file in plan.files if is_secret_shaped(file.path)), skip_lost=True)
    for file in plan.files:
        if file.now and file.now not in committed:
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):  # It will be skipped.
                content.add(on_disk.content_at(git.root, file.path))
    now = Snapshot(plan.checkout, "", "", began, time.time(), {file.path: file.now for file in plan.files}, {}, {})
    return now, replace(now, files={file.path: file.wanted for file in plan.files})


def _in_safe_order(files: Sequence[FileUndo]) -> list[FileUndo]:
    """Files are written before any is deleted, but for those in their way, so that a moved file is never missing."""
    written = {file.path for file in files if file.wanted}
    needed = {folder for path in written for folder in folders_above(path)}

    def rank(file: FileUndo) -> int:
        is_in_the_way = file.path in needed or not written.isdisjoint(folders_above(file.path))
        return 1 if file.wanted else 0 if is_in_the_way else 2

    return sorted(files, key=rank)


def _with_content(git: SafeGit, files: Sequence[FileUndo]) -> Iterator[tuple[FileUndo, bytes | None]]:
    for start in range(0, len(files), _READ_AT_ONCE):
        some = files[start : start + _READ_AT_ONCE]
        contents = read_blobs(git, (file.wanted for file in some), skip_lost=True)
        yield from ((file, contents.get(file.wanted)) for file in some)


def _put_back(git: SafeGit, file: FileUndo, content: bytes | None) -> None:
    """The file is looked at again at the last moment, since the user may have thought long over the plan."""

    def check() -> None:
        if not _is_alike(git, on_disk.entry_at(git.root, file.path, git.algorithm), file.now):
            raise OSError(CHANGED_SINCE)

    if not file.wanted:
        check()
        on_disk.remove(git.root, file.path)
    elif content is None:
        raise OSError("its old content has gone from the repository")
    else:
        with on_disk.replacing(git.root, file.path, file.wanted, content):
            check()
