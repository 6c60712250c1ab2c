"""A snapshot: a commit's id, and the files that differ from it."""

import json
import os
import shutil
import stat
import time
from collections import Counter
from enum import StrEnum
from itertools import accumulate

import msgspec

from seance.checkouts.blobs import BLOCK, NewContent
from seance.checkouts.checkout import Checkout
from seance.checkouts.safe_git import TIMEOUT, GitError, SafeGit, snapshots_folder
from seance.checkouts.status import FILE, LINK, PROGRAM, SUBMODULE, Listing, Status, is_same, list_status
from seance.checkouts.status import Entry as Entry
from seance.paths import remove_file
from seance.settings import SnapshotSettings
from seance.text.secret_files import holds_secrets, is_secret_file

MB = 1_000_000


class Why(StrEnum):
    IGNORED = "ignored"
    SECRET = "secret-shaped"
    TOO_LARGE = "too large"
    NESTED = "a nested repository"
    UNREADABLE = "unreadable"
    FILTERED = "kept by a git filter"  # such as LFS, so that the commit does not hold its bytes
    OUTSIDE = "outside the checkout"
    HISTORY = "commits and committed files"  # The repository has lost the commit that a snapshot rests on.


class LeftOut(msgspec.Struct, frozen=True, array_like=True):
    why: Why
    stamp: str = ""  # It changes whenever the file does. It is empty for a folder, and for most ignored files.
    is_ignored: bool = False


class Snapshot(msgspec.Struct, frozen=True):
    checkout: Checkout
    commit: str  # empty before the first
    branch: str
    began: float
    ended: float
    files: dict[str, Entry | None]  # None is a file of the commit that has been deleted.
    left_out: dict[str, LeftOut]  # A path that ends in a slash stands for everything below it.
    committed: dict[str, Entry]  # the commit's version of each path in those two that it has

    @property
    def root(self) -> str:
        return self.checkout.root

    @property
    def blobs(self) -> set[str]:
        """The content that it needs from our store."""
        return {entry.blob for entry in self.files.values() if entry}

    def leaves_out(self, path: str) -> LeftOut | None:
        return next(filter(None, map(self.left_out.get, (path, *_as_folders(path)))), None) if self.left_out else None

    def last_write(self) -> float:
        """When the newest of its files was last changed, as the disk has it now."""
        return max((last_write(os.path.join(self.root, path)) for path in self.files), default=0.0)

    def to_text(self) -> str:
        """The standard library writes it, since msgspec refuses a file name that is not UTF-8."""
        return json.dumps(msgspec.to_builtins(self), separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> "Snapshot":
        return msgspec.convert(json.loads(text), cls)


def look(checkout: Checkout, limits: SnapshotSettings, timeout: float = TIMEOUT) -> Snapshot:
    """A snapshot that stores no content, and so is good only for comparing with at once."""
    return take(checkout, limits, timeout, keeps_content=False)


def take(
    checkout: Checkout, limits: SnapshotSettings, timeout: float = TIMEOUT, keeps_content: bool = True
) -> Snapshot:
    """Raises GitError, and then there is no snapshot."""
    began = time.time()
    with checkout.opened(timeout) as git:
        if keeps_content and shutil.disk_usage(git.scratch).free < limits.min_free_mb * MB:
            raise GitError(f"The disk has less than {limits.min_free_mb:g} MB free")
        listing = list_status(git)
        left_out, sizes = _sort_out(checkout.root, listing, limits)
        if sum(sizes.values()) > limits.max_snapshot_mb * MB:
            left_out |= _shed_largest_folders(git, sizes, limits)
        content = NewContent(git, keeps_content)
        files: dict[str, Entry | None] = {path: _read(content, path, listing.committed.get(path)) for path in sizes}
    if content.size > limits.max_total_mb * MB / 100:
        remove_file(pruned_mark())  # Pruning is due at once, and not only at the next hour.
    files |= {path: None for path, status in listing.paths.items() if status is Status.DELETED}
    files = {path: entry for path, entry in files.items() if not is_same(entry, listing.committed.get(path))}
    return Snapshot(checkout, listing.commit, listing.branch, began, time.time(), files, left_out, listing.committed)


def left_out_stamp(file: os.stat_result) -> str:
    return f"{file.st_size} {file.st_mtime_ns}"


def last_write(path: str) -> float:
    """A program cannot set this time, as it can a file's other one. The folder's stands for a file that has gone."""
    try:
        return os.lstat(path).st_ctime
    except OSError:
        return last_write(os.path.dirname(path))


def pruned_mark() -> str:
    """An empty file, whose time is that of the last pruning."""
    return os.path.join(snapshots_folder(), "pruned")


def is_secret_shaped(path: str) -> bool:
    return is_secret_file(path) or holds_secrets(path)


def _sort_out(root: str, listing: Listing, limits: SnapshotSettings) -> tuple[dict[str, LeftOut], dict[str, int]]:
    """What is left out, and the size of each file that is to be kept."""
    left_out, sizes = {}, {}
    for path, status in listing.paths.items():
        is_ignored = status is Status.IGNORED
        if path.endswith("/") or (is_ignored and not is_secret_shaped(path)):
            left_out[path] = LeftOut(Why.NESTED if status is Status.UNTRACKED else Why(status), "", is_ignored)
        elif status is not Status.DELETED:
            try:
                file = os.lstat(os.path.join(root, path))
            except (FileNotFoundError, NotADirectoryError):
                raise GitError(f"{path} went while the snapshot was taken") from None
            if why := _why_left_out(root, path, file, limits):
                left_out[path] = LeftOut(why, left_out_stamp(file), is_ignored)
            else:
                sizes[path] = max(file.st_size, BLOCK)
    return left_out, sizes


def _why_left_out(root: str, path: str, file: os.stat_result, limits: SnapshotSettings) -> Why | None:
    if stat.S_ISDIR(file.st_mode):
        return Why.NESTED
    if stat.S_ISLNK(file.st_mode):
        return None
    if is_secret_shaped(path):
        return Why.SECRET
    if not (stat.S_ISREG(file.st_mode) and os.access(os.path.join(root, path), os.R_OK)):
        return Why.UNREADABLE
    return Why.TOO_LARGE if file.st_size > limits.max_file_mb * MB else None


def _shed_largest_folders(git: SafeGit, sizes: dict[str, int], limits: SnapshotSettings) -> dict[str, LeftOut]:
    """Take the largest untracked folders out of `sizes` until the rest fits, as a stray node_modules calls for."""
    untracked = list_status(git, untracked="normal").paths
    group_of = {path: next(filter(untracked.get, _as_folders(path)), "") for path in sizes}
    weights = Counter[str]()
    for path, size in sizes.items():
        weights[group_of[path]] += size
    shed, room = {}, limits.max_snapshot_mb * MB - weights.pop("", 0)
    if room < 0:
        raise GitError(f"More than {limits.max_snapshot_mb:g} MB of the checkout differs from its commit")
    for folder, weight in reversed(weights.most_common()):
        if (room := room - weight) < 0:
            shed[folder] = LeftOut(Why.TOO_LARGE)
    for path in [path for path in sizes if group_of[path] in shed]:
        del sizes[path]
    return shed


def _read(content: NewContent, path: str, committed: Entry | None) -> Entry:
    full_path = os.path.join(content.git.root, path)
    if os.path.islink(full_path):
        return Entry(LINK, content.add(os.readlink(os.fsencode(full_path))))
    with open(full_path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        blob = content.add(file.read(status.st_size))
    if content.git.settings.get("core.filemode") == "false":  # The file system makes the bits up.
        return Entry(committed.mode if committed and committed.mode != SUBMODULE else FILE, blob)
    return Entry(PROGRAM if status.st_mode & stat.S_IXUSR else FILE, blob, status.st_mode & 0o777)


def folders_above(path: str) -> list[str]:
    """The outermost comes first."""
    return [*accumulate(path.split("/")[:-1], os.path.join)]


def _as_folders(path: str) -> list[str]:
    """Those above it as git lists them, with a slash at the end."""
    return [f"{folder}/" for folder in folders_above(path)]
