"""Whether snapshots can be taken, and how much room they use."""

import os
import shutil

from seance.checkouts.pruning import size_on_disk
from seance.checkouts.snapshots import MB
from seance.paths import state_folder
from seance.settings import SnapshotSettings
from seance.setup.doctor.check import NOTE, OK, PROBLEM, Check


def check_snapshots(limits: SnapshotSettings) -> Check:
    size = f"{size_on_disk() / MB:.1f} of {limits.max_total_mb:g} MB used"
    if not limits.enabled:
        return Check("Snapshots", NOTE, f"turned off, so nothing can be undone; {size}")
    if not shutil.which("git"):
        return Check("Snapshots", NOTE, "git is not installed, so none are taken", "Install git.")
    if os.path.isdir(state_folder()) and shutil.disk_usage(state_folder()).free < limits.min_free_mb * MB:
        finding = f"none are taken while the disk has less than {limits.min_free_mb:g} MB free; {size}"
        return Check("Snapshots", PROBLEM, finding, "Free some space, or lower min_free_mb under [snapshots].")
    return Check("Snapshots", OK, f"{size}; kept {limits.keep_days:g} days")
