"""Keeping snapshots within their age and size. The store knows which there are, and their content is here."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from seance.checkouts.blobs import object_path
from seance.checkouts.safe_git import objects_folder, snapshots_folder
from seance.checkouts.snapshots import MB, Snapshot, pruned_mark
from seance.paths import remove_file
from seance.settings import SnapshotSettings

_HOUR, _DAY = 3600, 86400
_FULL = 0.9  # Pruning leaves a tenth of the limit free, for what comes before the next one.


def is_pruning_due() -> bool:
    try:
        return abs(time.time() - os.path.getmtime(pruned_mark())) > _HOUR
    except OSError:
        return os.path.isdir(objects_folder())


def expired(snapshots: Iterable[Snapshot], limits: SnapshotSettings) -> list[Snapshot]:
    """Those that are too old, that newer ones leave no room for, or that the settings no longer allow."""
    sizes, room, oldest = _object_sizes(), limits.max_total_mb * MB * _FULL, time.time() - limits.keep_days * _DAY
    gone = []
    for snapshot in sorted(snapshots, key=lambda snapshot: -snapshot.began):
        is_allowed = snapshot.began >= oldest and limits.covers(snapshot.root)
        if is_allowed:  # Its list of files counts too, since every snapshot repeats that.
            room -= len(snapshot.to_text()) + sum(sizes.pop(blob, 0) for blob in snapshot.blobs)
        if not is_allowed or room < 0:
            gone.append(snapshot)
    return gone


def delete_content(gone: Iterable[Snapshot], kept: Iterable[Snapshot], grace: float = _HOUR) -> None:
    """Delete what only `gone` needed, and any other content that no snapshot names and that is older than `grace`.

    A snapshot that is being taken renews the time of its content, so it loses none that it shares with one of `gone`.
    """
    needed, stale = {blob for snapshot in kept for blob in snapshot.blobs}, time.time() - grace
    last_needed = {blob: one.ended for one in sorted(gone, key=lambda one: one.ended) for blob in one.blobs}
    for blob in _object_sizes().keys() - needed:
        if _last_used(object_path(blob)) <= max(stale, last_needed.get(blob, stale)):
            remove_file(object_path(blob))
    for scratch in glob(f"{escape(snapshots_folder())}/scratch/*"):
        if _last_used(scratch) <= stale:
            shutil.rmtree(scratch, ignore_errors=True)
    with suppress(OSError):
        Path(pruned_mark()).touch(0o600)


def size_on_disk() -> int:
    return sum(_object_sizes().values())


def _object_sizes() -> dict[str, int]:
    sizes = {}
    for path in Path(objects_folder()).glob("??/*"):
        with suppress(FileNotFoundError):
            sizes[path.parent.name + path.name] = path.stat().st_blocks * 512
    return sizes


def _last_used(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except FileNotFoundError:
        return 0.0
